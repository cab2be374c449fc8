//! Generates the book's tables, charts, diagrams and checker reports.

mod chart;
mod grid;
mod table;
mod times;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use svg::Document;
use svg::node::element::{Rectangle, Text};
use warpmat::Device;
use warpmat_simt::emulator::{Action, Space};
use warpmat_variants::{barriers, edges};

use self::times::Times;
use crate::problem::Problem;
use crate::series::{self, row_block_solver};
use crate::solver::Solver;
use crate::tasks;

/// Writes the files below, and each variant's least efficient request as `SERIES-VARIANT-global.svg` and `-shared.svg`:
///
/// | File | Contents |
/// |---|---|
/// | `SERIES.md`, `SERIES.svg` | the series' table and chart |
/// | `grid.svg`, `ragged-grid.svg` | the thread-to-element mapping |
/// | `KERNEL.txt` | the checker's report on a broken kernel |
pub fn write(output_directory: &Path) -> Result<()> {
    fs::create_dir_all(output_directory)?;
    let save = |name: &str, text: String| fs::write(output_directory.join(name), text);
    let (device, times) = (Device::emulator(), Times::load()?);

    for series in series::all() {
        let (name, problem) = (series.name, Problem::new(&device, series.task, series.profiled_shape)?);
        let mut all_profiles = Vec::new();
        for variant in &series.variants {
            let profiles = problem.profile(&variant.solver)?;
            variant.check_launched(&Vec::from_iter(profiles.iter().map(|profile| profile.kernel)))?;
            for space in [Space::Global, Space::Shared] {
                let lines = profiles.iter().flat_map(|profile| &profile.lines);
                let lines = lines.filter(|line| line.site.space == space);
                if let Some(line) =
                    lines.max_by_key(|line| (line.worst.counts().excess(), line.site.action == Action::Read))
                {
                    save(&format!("{name}-{}-{space}.svg", variant.name), line.worst.svg())?;
                }
            }
            all_profiles.push(profiles);
        }
        save(&format!("{name}.md"), table::render(&series, &all_profiles, &times)?)?;
        save(&format!("{name}.svg"), chart::render(&series, &times)?)?;
    }
    save("method.md", times.method())?;
    save("grid.svg", grid::render(&device, (32, 48))?)?;
    save("ragged-grid.svg", grid::render(&device, (21, 38))?)?;

    let broken = [
        ("no_guard", tasks::TRIPLE, (21, 38), Solver::tiled(edges::no_guard::kernel(), (16, 16))),
        ("raw_hazard", tasks::ROW_SUMS, (128, 32), row_block_solver(barriers::raw_hazard::kernel())),
        ("war_hazard", tasks::ROW_SUMS, (128, 64), row_block_solver(barriers::war_hazard::kernel())),
        ("divergent_barrier", tasks::ROW_SUMS, (100, 32), row_block_solver(barriers::divergent_barrier::kernel())),
    ];
    for (name, task, shape, solver) in broken {
        let result = solver.prepare(&Problem::new(&Device::checker(), task, shape)?)?.run();
        let report = result.err().with_context(|| format!("the checker reported no error for {name}"))?;
        save(&format!("{name}.txt"), report.to_string())?;
    }
    Ok(())
}

const WIDTH: f64 = 750.0;
const TEXT_COLOR: &str = "#1c2128";

/// An SVG document with an opaque background, so that it looks the same in light and dark themes.
fn new_document(height: f64) -> Document {
    let document = Document::new().set("viewBox", (0.0, 0.0, WIDTH, height)).set("width", WIDTH);
    let document = document.set("font-family", "monospace").set("font-size", 13).set("fill", TEXT_COLOR);
    document.add(rectangle((0.0, 0.0), (WIDTH, height), "#fbfbf8").set("stroke", "#8c959f"))
}

fn rectangle((x, y): (f64, f64), (width, height): (f64, f64), fill: &str) -> Rectangle {
    let rectangle = Rectangle::new().set("x", x).set("y", y);
    rectangle.set("width", width).set("height", height).set("fill", fill)
}

fn text((x, y): (f64, f64), anchor: &str, content: impl Into<String>) -> Text {
    Text::new(content).set("x", x).set("y", y).set("text-anchor", anchor)
}

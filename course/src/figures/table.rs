//! A Markdown table of a series' profiler counts and times.

use anyhow::Result;
use warpmat_simt::emulator::Space;
use warpmat_simt::emulator::profile::{Counts, Profile};

use super::times::Times;
use crate::series::{Ceiling, OptimizationSeries};

impl Ceiling {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Copy => "a copy",
            Self::Sgemm => "cuBLAS",
            Self::TenInt8Gemms => "cuBLAS, 10 × i8",
        }
    }
}

/// `profiles[i]` holds the profiles of variant `i`'s launches.
pub fn render(series: &OptimizationSeries, profiles: &[Vec<Profile>], times: &Times) -> Result<String> {
    let mut lines = vec![
        "| Variant | Global requests | Sectors | Utilisation | Shared requests | Wavefronts | Active lanes \
         | Time, µs |"
            .into(),
        "|---|--:|--:|--:|--:|--:|--:|--:|".into(),
    ];
    let time = |variant| times.microseconds(series, variant).map(format_microseconds);
    for (variant, profiles) in series.variants.iter().zip(profiles) {
        let [global, shared] = [Space::Global, Space::Shared]
            .map(|space| profiles.iter().map(|profile| profile.total(space)).sum::<Counts>());
        let star = if variant.is_library_kernel { "&nbsp;★" } else { "" };
        let cells = [
            format!("`{}`{star}", variant.name),
            format_thousands(global.requests),
            format_thousands(global.sectors),
            format!("{:.0}%", 100.0 * global.sector_utilization()),
            format_thousands(shared.requests),
            format_thousands(shared.wavefronts),
            format!("{:.0}", (global + shared).lanes_per_request()),
            time(variant.name)?,
        ];
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    lines.push(format!("| {} | | | | | | | {} |", series.ceiling.name(), time("ceiling")?));

    let [profiled, timed] = [series.profiled_shape, series.timed_shape].map(|(rows, cols)| format!("{rows}×{cols}"));
    let (table, name) = (lines.join("\n"), series.name);
    Ok(format!(
        "{table}\n\nCounts are for {profiled}, and times for {timed}. ★ marks a library kernel.\n\n\
         ![The speed of each variant, as a fraction of the ceiling's](generated/{name}.svg)\n"
    ))
}

fn format_microseconds(time: f64) -> String {
    if time < 100.0 { format!("{time:.1}") } else { format_thousands(time.round() as u64) }
}

/// Formats `number` with thousands separators.
fn format_thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", format_thousands(thousands), number % 1000),
    }
}

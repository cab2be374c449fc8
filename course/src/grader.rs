//! Grades an exercise: its correctness under the checker, then its memory accesses under the profiler.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use warpmat::Device;
use warpmat_simt::emulator::Space;
use warpmat_simt::emulator::profile::{BANKS, Counts, Profile, Request, SECTOR_BYTES};

use crate::problem::{Problem, RAGGED_SHAPES};
use crate::solver::Solver;
use crate::syllabus::{self, Budget, Exercise};

/// The shape of `a` under the profiler. It has no partial tiles, which would distort the counts.
const PROFILED_SHAPE: (usize, usize) = (64, 256);

pub enum Verdict {
    Passed(Profile),
    /// The result is incorrect, or the checker has aborted the kernel.
    Incorrect(String),
    /// The result is correct, but the memory accesses are inefficient. Holds the least efficient request.
    Inefficient(String, Box<(Profile, Request)>),
}

pub fn list() -> Result<()> {
    for Exercise { name, chapter, .. } in syllabus::all() {
        println!("chapter {chapter}: {name}");
    }
    println!("\nEdit course/src/exercises/NAME.rs, and run `cargo xtask learn NAME`.");
    Ok(())
}

pub fn learn(name: &str, use_solution: bool) -> Result<()> {
    let exercises = syllabus::all();
    let index = exercises.iter().position(|exercise| exercise.name == name);
    let index = index.with_context(|| format!("there is no exercise `{name}`: `cargo xtask learn` lists them"))?;
    let exercise = &exercises[index];
    let solver = if use_solution { &exercise.solution } else { &exercise.answer };

    let failure = match grade(exercise, solver)? {
        Verdict::Passed(profile) => {
            println!("{profile}\n\n{name} passes: it is correct and race-free, and its memory accesses are efficient.");
            if let Some(next) = exercises.get(index + 1) {
                println!("Next, from chapter {}: course/src/exercises/{}.rs", next.chapter, next.name);
            }
            return Ok(());
        }
        Verdict::Incorrect(report) => report,
        Verdict::Inefficient(reason, details) => {
            let (profile, request) = *details;
            let image_path = Path::new("target/learn").join(name).with_extension("svg");
            fs::create_dir_all("target/learn")?;
            fs::write(&image_path, request.svg())?;
            println!("{profile}\n\n{}image: {}\n", format_request(&request), image_path.display());
            format!("the result is correct, but {reason}")
        }
    };
    bail!("{name} fails: {failure}\n\nhint: {}\nedit: course/src/exercises/{name}.rs", exercise.hint)
}

pub fn grade(exercise: &Exercise, solver: &Solver) -> Result<Verdict> {
    let device = Device::checker();
    for (rows, cols) in RAGGED_SHAPES.into_iter().chain([PROFILED_SHAPE]) {
        if let Err(error) = Problem::new(&device, exercise.task, (rows, cols))?.check(solver) {
            return Ok(Verdict::Incorrect(format!("where `a` is {rows}×{cols}, {error}")));
        }
    }
    let profile = Problem::new(&device, exercise.task, PROFILED_SHAPE)?.profile(solver)?.remove(0);
    let Some((space, reason)) = find_inefficiency(&profile, exercise.budget) else {
        return Ok(Verdict::Passed(profile));
    };
    let lines = profile.lines.iter().filter(|line| line.site.space == space);
    let worst = lines.max_by_key(|line| (line.counts.excess(), line.counts.requests));
    let request = worst.ok_or_else(|| anyhow!("the profile has no access to {space} memory"))?.worst.clone();
    Ok(Verdict::Inefficient(reason, Box::new((profile, request))))
}

/// The memory space that is accessed inefficiently and the reason, or `None` if `profile` passes.
fn find_inefficiency(profile: &Profile, budget: Budget) -> Option<(Space, String)> {
    let (global, shared) = (profile.total(Space::Global), profile.total(Space::Shared));
    let Counts { sectors, excess_sectors, requests, .. } = global;
    if 3 * excess_sectors > sectors {
        let min_sectors = sectors - excess_sectors;
        return Some((Space::Global, format!("it transfers {sectors} sectors where {min_sectors} would suffice")));
    }
    if shared.conflicts > 0 {
        return Some((Space::Shared, format!("it has {} bank conflicts", shared.conflicts)));
    }
    match budget {
        Budget::GlobalRequests(limit) if requests > limit => {
            Some((Space::Global, format!("it makes {requests} global memory requests, and the limit is {limit}")))
        }
        Budget::NoSharedMemory if shared.requests > 0 => Some((Space::Shared, "it uses shared memory".into())),
        _ => None,
    }
}

/// Formats the sector or bank of each lane of `request`, for a terminal.
fn format_request(request: &Request) -> String {
    let (unit, unit_index): (_, fn(usize) -> usize) = match request.site.space {
        Space::Global => ("sector", |byte| byte / SECTOR_BYTES),
        Space::Shared => ("bank", |byte| byte / 4 % BANKS),
    };
    let (mut lanes, mut unit_indices) = (String::new(), String::new());
    for (lane, access) in request.lanes.iter().enumerate() {
        let cell = access.map_or("-".into(), |access| unit_index(access.byte).to_string());
        let _ = (write!(lanes, "{lane:3}"), write!(unit_indices, "{cell:>3}"));
    }
    let site = request.site;
    format!("one warp's {site}, at {}:\n  lane{lanes}\n{unit:>6}{unit_indices}\n", site.line)
}

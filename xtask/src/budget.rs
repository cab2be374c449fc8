//! The size budget: what warpmat costs a small dependent, which is the README's example.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::project::Project;
use crate::shell::{self, get_workspace_root};
use crate::{install, tools};

const MAX_BUILD_CPU_SECONDS: f64 = 150.0;
const MAX_BINARY_MEGABYTES: f64 = 12.0;
/// For `cargo xtask test`, from an empty target directory on two cores.
pub const MAX_TEST_MINUTES: u32 = 30;

pub fn check() -> Result<()> {
    tools::ensure_cuda_dependencies()?;
    let temp_directory = tempfile::tempdir()?;
    let source = format!("path = '{}'", get_workspace_root().join("host-crate").display());
    let project = install::create_readme_project(&temp_directory.path().join("project"), &source, "")?;
    shell::run(&mut project.create_cargo_command("fetch"))?;

    let target_directory = temp_directory.path().join("target");
    let start_seconds = get_children_cpu_seconds()?;
    build_release(&project, &target_directory, "")?;
    let build_seconds = get_children_cpu_seconds()? - start_seconds;
    build_release(&project, &target_directory, "--features cuda")?;
    let binary_megabytes = fs::metadata(target_directory.join("release/reader"))?.len() as f64 / 1e6;

    let rows = [
        ("cold release build, default features", build_seconds, MAX_BUILD_CPU_SECONDS, "CPU-seconds"),
        ("stripped binary with `cuda`", binary_megabytes, MAX_BINARY_MEGABYTES, "MB"),
    ];
    for (name, value, limit, unit) in rows {
        println!("{name}: {value:.1} {unit}, of a budget of {limit}");
    }
    for (name, value, limit, unit) in rows {
        ensure!(value < limit, "{name} is over its budget of {limit} {unit}");
    }
    Ok(())
}

fn build_release(project: &Project, target_directory: &Path, options: &str) -> Result<()> {
    let mut command = project.create_cargo_command(&format!("build --release --quiet {options}"));
    // An empty wrapper turns off any compiler cache.
    command.env("CARGO_TARGET_DIR", target_directory).env("RUSTC_WRAPPER", "");
    shell::run(command.env("CARGO_PROFILE_RELEASE_STRIP", "true"))
}

/// The user and system time of all descendant processes that have been waited for. It needs Linux.
fn get_children_cpu_seconds() -> Result<f64> {
    /// Linux's `USER_HZ`.
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").context("cannot read /proc/self/stat")?;
    // Field 2 is the program's name in parentheses. Fields 16 and 17 are `cutime` and `cstime`.
    let (_, fields) = stat.rsplit_once(')').context("/proc/self/stat has no program name")?;
    let ticks = fields.split_whitespace().skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / TICKS_PER_SECOND)
}

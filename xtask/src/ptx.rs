//! Builds the committed PTX, and runs the checks on it that need no GPU.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use warpmat_builder::{CudaBuilder, Module};
use warpmat_simt::emulator::Arch;

use crate::shell::{create_command, get_workspace_root};
use crate::tools;

const KERNELS_CRATE: &str = "kernels-crate";
const SAMPLES_CRATE: &str = "tests/kernels";
pub const COURSE_VARIANTS_CRATE: &str = "course/variants";
pub const BARRIER_PATTERNS_CRATE: &str = "xtask/barrier-shapes";

/// The GPUs that each module is assembled for, with the newest `arch` that each supports.
const GPUS: [(&str, Arch); 7] = [
    ("sm_75", Arch::Sm75),
    ("sm_80", Arch::Sm80),
    ("sm_86", Arch::Sm80),
    ("sm_89", Arch::Sm80),
    ("sm_90a", Arch::Sm90a),
    ("sm_100", Arch::Sm90),
    ("sm_120", Arch::Sm90),
];

/// Each kernel of `BARRIER_PATTERNS_CRATE`, and the instruction that it must contain exactly once.
const ASM_PATTERN: (&str, &str) = ("mma_between_guards", "mma.sync");
pub const INTRINSIC_PATTERNS: [(&str, &str); 3] = [
    ("barrier_between_guards", "bar.sync"),
    ("barrier_between_options", "bar.sync"),
    ("shuffle_between_guards", "shfl.sync"),
];

/// The number of `sync_threads` calls in the source of each shipped kernel that has any, by entry name prefix.
const BARRIER_COUNTS: [(&str, usize); 17] = [
    ("dmma_ring_", 1),
    ("dmma_", 2),
    ("euclidean_product", 2),
    ("filter_tiled", 3),
    ("fma_", 2),
    ("imma_", 8), // Two for each pairing of signs.
    ("manhattan_product", 2),
    ("matvec_", 1),
    ("merge_states", 1),
    ("minplus_product", 2),
    ("minplussm80_product", 2),
    ("reduce_staged", 2),
    ("reduce_u", 4),
    ("split_", 4), // Two for each operand.
    ("transpose_packed", 1),
    ("transpose_tiled", 1),
    ("wgmma_", 1),
];

fn get_committed_directory() -> PathBuf {
    get_workspace_root().join("host-crate/ptx")
}

pub fn create_builder(directory: &str) -> Result<CudaBuilder> {
    Ok(CudaBuilder::new(get_workspace_root().join(directory)).toolchain(tools::get_pinned_toolchain()?))
}

pub fn update() -> Result<()> {
    let modules = create_builder(KERNELS_CRATE)?.copy_to(get_committed_directory()).build()?;
    eprintln!("{} modules in {}", modules.len(), get_committed_directory().display());
    Ok(())
}

/// Lints the code that only the GPU target compiles.
pub fn clippy() -> Result<()> {
    for directory in ["simt", KERNELS_CRATE, SAMPLES_CRATE, COURSE_VARIANTS_CRATE, BARRIER_PATTERNS_CRATE] {
        create_builder(directory)?.clippy()?;
    }
    Ok(())
}

pub fn check() -> Result<()> {
    let modules = create_builder(KERNELS_CRATE)?.build()?;
    check_up_to_date(&modules, &get_committed_directory())?;
    for module in &modules {
        let expected_count =
            BARRIER_COUNTS.iter().find(|(name, _)| module.entry.starts_with(name)).map_or(0, |&(_, count)| count);
        check_instruction_count(&module.entry, &module.ptx, "bar.sync", expected_count)?;
    }

    let pattern_modules = create_builder(BARRIER_PATTERNS_CRATE)?.build()?;
    for (entry, instruction) in INTRINSIC_PATTERNS.into_iter().chain([ASM_PATTERN]) {
        let module = pattern_modules
            .iter()
            .find(|module| module.entry == entry)
            .with_context(|| format!("no module for entry {entry}"))?;
        check_instruction_count(entry, &module.ptx, instruction, 1)?;
    }

    let ptxas = tools::find_ptxas()?;
    let mut failures = Vec::new();
    // One crate at a time, since a sample may share its name, and so its output files, with a shipped kernel.
    for set in [
        &modules,
        &create_builder(SAMPLES_CRATE)?.report_panics(true).build()?,
        &create_builder(COURSE_VARIANTS_CRATE)?.build()?,
    ] {
        let results =
            set.par_iter().map(|module| assemble_for_each_gpu(&ptxas, &module.entry, module.target, &module.ptx));
        failures.par_extend(results.filter_map(|result| result.err().map(|error| error.to_string())));
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    eprintln!("{} modules are up to date, duplicate no barrier, and assemble without spills", modules.len());
    Ok(())
}

fn check_up_to_date(modules: &[Module], directory: &Path) -> Result<()> {
    let mut expected_files = warpmat_builder::files(modules);
    let mut stale = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if expected_files.remove(&name) != Some(fs::read_to_string(entry.path())?) {
            stale.push(name);
        }
    }
    stale.extend(expected_files.into_keys());
    ensure!(stale.is_empty(), "the PTX is stale; run `cargo xtask ptx`: {}", stale.join(", "));
    Ok(())
}

pub fn check_instruction_count(entry: &str, ptx: &str, instruction: &str, expected: usize) -> Result<()> {
    let actual = ptx.matches(instruction).count();
    ensure!(actual == expected, "{entry}: expected {expected} `{instruction}` in the PTX, found {actual}");
    Ok(())
}

/// Assembles a module as each GPU that supports its `target` would load it.
pub fn assemble_for_each_gpu(ptxas: &Path, entry: &str, target: &str, ptx: &str) -> Result<()> {
    // The lexicographic order of the names of `Arch` is oldest first.
    let mut gpus = GPUS.into_iter().filter(|(_, arch)| *arch.to_string() >= *target);
    gpus.try_for_each(|(gpu, arch)| assemble(ptxas, entry, gpu, &warpmat_simt::adapt_module(ptx, arch)))
}

fn assemble(ptxas: &Path, entry: &str, gpu: &str, ptx: &str) -> Result<()> {
    let [source, binary] =
        ["ptx", "cubin"].map(|extension| get_workspace_root().join(format!("target/ptx/{entry}.{gpu}.{extension}")));
    fs::write(&source, ptx)?;
    let mut command = create_command(ptxas, &format!("--verbose --warning-as-error --gpu-name {gpu} --output-file"));
    let output = command.arg(binary).arg(source).output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    // Printing and reporting a panic pass their text on the stack.
    let has_system_call = ptx.contains(".extern .func");
    if !output.status.success() || !(uses_only_registers(&report) || has_system_call) || report.contains("(C75") {
        bail!(
            "{entry} fails to assemble for {gpu}, uses local memory, or has a `wgmma` slowdown note (C75xx):\n{report}"
        );
    }
    Ok(())
}

/// Whether ptxas reports on at least one function, and finds no stack frame and no spill in any.
fn uses_only_registers(report: &str) -> bool {
    let mut frames = report.lines().filter(|line| line.contains("stack frame")).peekable();
    frames.peek().is_some()
        && frames.all(|line| line.trim() == "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spill_or_a_stack_frame_is_detected() {
        let report =
            |frame, spill| format!("    {frame} bytes stack frame, {spill} bytes spill stores, 0 bytes spill loads");
        assert!(uses_only_registers(&report(0, 0)));
        assert!(!uses_only_registers(&report(80, 0)));
        assert!(!uses_only_registers(&report(0, 40)));
        assert!(!uses_only_registers(""));
    }

    #[test]
    fn a_duplicated_barrier_is_detected() {
        let ptx = "bar.sync 0;\nbra L;\nbar.sync 0;";
        assert!(check_instruction_count("k", ptx, "bar.sync", 2).is_ok());
        assert!(check_instruction_count("k", ptx, "bar.sync", 1).is_err());
    }

    #[test]
    fn changed_missing_and_extra_files_are_stale() {
        let module =
            |entry: &str| Module { entry: entry.into(), source: "k:1".into(), target: "sm_75", ptx: "changed".into() };
        let message = check_up_to_date(&[module("fill_u32"), module("novel")], &get_committed_directory())
            .unwrap_err()
            .to_string();
        for name in ["fill_u32.ptx", "novel.ptx", "fill_u64.ptx"] {
            assert!(message.contains(name), "{message}");
        }
    }
}

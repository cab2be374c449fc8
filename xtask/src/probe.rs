//! Tests the device half of `warpmat-simt` on the toolchain in use, which may have no `rust-src`.
//!
//! A `#![no_core]` crate compiles for the GPU without it. That covers the feature gates, the ABI of an entry, the
//! builder's flags and its PTX parser, every intrinsic, and the barrier patterns.

use std::{env, fs};

use anyhow::{Context, Result};
use warpmat_builder::{RUSTFLAGS, TARGET, Toolchain};

use crate::shell::{self, create_command, get_workspace_root};
use crate::{ptx, tools};

/// Each kernel of the probe, and an instruction that it must contain exactly once.
const KERNELS: [(&str, &str); 5] = [
    ("barrier_between_guards", "bar.sync"),
    ("warp_barrier_between_guards", "bar.warp.sync"),
    ("shuffle_between_guards", "shfl.sync"),
    ("mma_between_guards", "mma.sync"),
    ("call_other_intrinsics", "fma.rn.f64"),
];

pub fn check() -> Result<()> {
    let source = fs::read_to_string(get_workspace_root().join("simt/src/lib.rs"))?;
    let (features, _) = source
        .split_once("feature(")
        .and_then(|(_, rest)| rest.split_once(')'))
        .context("simt/src/lib.rs has no feature gates")?;
    let assembly = get_workspace_root().join("target/ptx/probe.s");
    fs::create_dir_all(get_workspace_root().join("target/ptx"))?;

    let options = format!("xtask/probe/device.rs --edition 2024 --crate-type lib --target {TARGET} -Copt-level=3");
    let mut rustc = create_command(env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()), &options);
    rustc.args(["--deny=warnings", "-Ccodegen-units=1", "--emit=asm", "-o"]).arg(&assembly).args(RUSTFLAGS);
    shell::run(rustc.arg(format!("-Zcrate-attr=feature({features})")).env("RUSTC_BOOTSTRAP", "1"))?;

    let (modules, ptxas) = (warpmat_builder::split_assembly(&fs::read_to_string(assembly)?)?, tools::find_ptxas()?);
    for (entry, instruction) in KERNELS {
        let module = modules
            .iter()
            .find(|module| module.entry == entry)
            .with_context(|| format!("no module for entry {entry}"))?;
        ptx::check_instruction_count(entry, &module.ptx, instruction, 1)?;
        ptx::assemble_for_each_gpu(&ptxas, entry, module.target, &module.ptx)?;
    }
    eprintln!("{} compiles the device code of warpmat-simt", Toolchain::current().get_version()?);
    Ok(())
}

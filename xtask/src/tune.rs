//! Regenerates the cost models' parameters from timings on this machine's GPU.

use anyhow::Result;

use crate::shell::{self, create_cargo_command};

pub fn run() -> Result<()> {
    shell::run(&mut create_cargo_command("run --release --features cuda --bin tune -- host-crate/src/plan/tuned.rs"))
}

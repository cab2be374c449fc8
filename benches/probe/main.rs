//! Launches the kernels of `tests/kernels` through warpmat's public API, for the scripts that measure them on a GPU.
//!
//! Each command has a module, which documents its output.

mod custom;
mod patterns;
#[cfg(feature = "cuda")]
mod seeded_bugs;
mod speed;

use std::env;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["custom", ref args @ ..] => custom::run(args),
        ["patterns"] => patterns::run(),
        #[cfg(feature = "cuda")]
        ["seeded-bugs", ref args @ ..] => seeded_bugs::run(args),
        ["speed", ref args @ ..] => speed::run(args),
        _ => bail!("expected the command `custom`, `patterns`, `speed` or, with the `cuda` feature, `seeded-bugs`"),
    }
}

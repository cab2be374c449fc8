//! Every check that needs no GPU.

use std::time::Instant;

use anyhow::Result;

use crate::shell::{self, create_cargo_command, create_command};
use crate::{book, budget, imports, install, probe, ptx, template, tools};

pub fn run() -> Result<()> {
    let start = Instant::now();
    run_checks()?;
    let minutes = start.elapsed().as_secs_f64() / 60.0;
    eprintln!("all checks passed in {minutes:.1} min; the budget for a cold run is {} min", budget::MAX_TEST_MINUTES);
    Ok(())
}

fn run_checks() -> Result<()> {
    shell::run(&mut create_cargo_command("fmt --all --check"))?;
    shell::run(&mut create_cargo_command("fmt --all --check --manifest-path template/Cargo.toml"))?;
    shell::run(&mut create_command(tools::find_python_tool("ruff")?, "check --no-cache"))?;
    shell::run(&mut create_command(tools::find_python_tool("ruff")?, "format --check --no-cache"))?;
    shell::run(&mut create_command(tools::find_python_tool("mypy")?, ""))?;
    imports::check()?;

    tools::ensure_cuda_dependencies()?;
    shell::run(&mut create_cargo_command("clippy --workspace --all-targets --locked -- --deny warnings"))?;
    shell::run(&mut create_cargo_command(
        "clippy --workspace --all-targets --locked --features cuda -- --deny warnings",
    ))?;
    ptx::clippy()?;
    ptx::check()?;
    probe::check()?;
    template::check()?;
    install::check()?;
    book::build()?;

    shell::run(create_cargo_command("doc --workspace --no-deps --locked").env("RUSTDOCFLAGS", "--deny warnings"))?;
    shell::run(
        create_cargo_command("test --workspace --locked").env_remove("WARPMAT_DEVICE").env_remove("WARPMAT_TIER"),
    )?;
    // Optimised, since `cust` reads each result as an enum that lacks some of the codes that the fake driver returns.
    let driver_test = "test --release --package warpmat-tests --locked --features cuda --test driver";
    shell::run(create_cargo_command(driver_test).env_remove("WARPMAT_TIER"))?;
    // The run above selects every kernel by name. This one lets the highest tier's planner select among them.
    shell::run(create_cargo_command("test --workspace --locked --test suite product").env("WARPMAT_TIER", "hopper"))?;
    // Every kernel of every tier again, under the checker. The large cases add no kernel, and would take minutes.
    shell::run(
        create_cargo_command("test --workspace --locked --test suite -- --skip large::")
            .env("WARPMAT_DEVICE", "checker"),
    )
}

//! Builds the course in `docs/book`, and checks its links.

use std::fs;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use crate::shell::{self, create_cargo_command, create_command, get_workspace_root};
use crate::{ptx, tools};

const GENERATED_DIRECTORY: &str = "docs/book/src/generated";

/// The kernel whose PTX the book lists.
const LISTED_ENTRY: &str = "full_grid";

/// Runs the course's program, and returns whether it succeeded. The program prints its own diagnostics.
pub fn run_course(args: &[&str]) -> Result<bool> {
    Ok(create_cargo_command("run --package warpmat-course --").args(args).status()?.success())
}

pub fn build() -> Result<()> {
    ensure!(run_course(&["figures", GENERATED_DIRECTORY])?, "generating the figures failed");
    let modules = ptx::create_builder(ptx::COURSE_VARIANTS_CRATE)?.build()?;
    let listed_module = modules
        .iter()
        .find(|module| module.entry == LISTED_ENTRY)
        .with_context(|| format!("no module for entry {LISTED_ENTRY}"))?;
    fs::write(
        get_workspace_root().join(GENERATED_DIRECTORY).join(LISTED_ENTRY).with_extension("ptx"),
        listed_module.ptx.replace("\n\n", "\n"),
    )?;

    // mdbook only logs a failed include, so treat any log output as an error.
    let mut mdbook = create_command(tools::find_book_tool("mdbook")?, "build docs/book");
    let output = mdbook.env("MDBOOK_LOG", "warn").stdout(Stdio::inherit()).output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && log.is_empty(), "mdbook failed:\n{log}");

    let mut lychee =
        create_command(tools::find_book_tool("lychee")?, "--offline --include-fragments --no-progress --root-dir");
    shell::run(lychee.arg(get_workspace_root().join("target/book")).args(["target/book/*.html", "*.md", "docs/*.md"]))?;
    eprintln!("open {}", get_workspace_root().join("target/book/index.html").display());
    Ok(())
}

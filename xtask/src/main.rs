//! The project's development tasks.

mod book;
mod budget;
mod bundle;
mod excerpts;
mod imports;
mod install;
mod probe;
mod project;
mod ptx;
mod shell;
mod template;
mod test;
mod tools;
mod tune;

use std::env;
use std::process::ExitCode;

const USAGE: &str = "usage: cargo xtask COMMAND

  learn [NAME] list the course's exercises, or grade one; with --solution, grade its solution
  book         build the course into target/book
  test         formatting, lints, the PTX checks and every test that needs no GPU
  ptx          compile the kernels, and update host-crate/ptx
  ptx --check  check that host-crate/ptx is up to date and valid
  probe        check that the toolchain in use compiles the device code of warpmat-simt
  imports      check that no modules of a library crate import each other in a cycle
  new DIR      start a project with kernels of your own, from template/
  template     check that such a project builds and runs
  install      check that the packages, and a git URL, work in a project of their own
  budget       report a small dependent's cold build time and binary size, against their limits
  bundle       build target/bundle: the suite, examples and benchmarks for a GPU machine without Rust
  tune         fit the cost models to this machine's GPU, and update host-crate/src/plan/tuned.rs
  setup        fetch the tools that this machine lacks (the other commands do so on demand)";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ref args @ ["learn", ..] => match book::run_course(args) {
            Ok(has_passed) => return ExitCode::from(u8::from(!has_passed)),
            Err(error) => Err(error),
        },
        ["book"] => book::build(),
        ["excerpts"] => excerpts::run(),
        ["excerpts", "supports", _] => Ok(()),
        ["test"] => test::run(),
        ["ptx"] => ptx::update(),
        ["ptx", "--check"] => ptx::check(),
        ["imports"] => imports::check(),
        ["probe"] => probe::check(),
        ["new", directory] => template::create(directory.as_ref()).map(drop),
        ["template"] => template::check(),
        ["install"] => install::check(),
        ["budget"] => budget::check(),
        ["bundle"] => bundle::build(),
        ["tune"] => tune::run(),
        ["setup"] => tools::set_up(),
        _ => Err(anyhow::anyhow!(USAGE)),
    };
    if let Err(error) = &result {
        eprintln!("{error:#}");
    }
    ExitCode::from(u8::from(result.is_err()))
}

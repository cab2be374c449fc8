//! The program behind the course in `docs/book`: it grades exercises, generates figures and times kernel variants.

#[allow(unused, reason = "a skeleton does not use all its arguments and imports yet")]
mod exercises;
mod figures;
mod grader;
mod launches;
#[cfg(feature = "cuda")]
mod manual_launch;
mod problem;
mod series;
mod solutions;
mod solver;
mod syllabus;
mod tasks;
#[cfg(test)]
mod tests;
mod timing;

use std::env;
use std::process::ExitCode;

const USAGE: &str = "usage: course COMMAND

  learn [NAME [--solution]]  list the exercises, or grade one
  figures DIRECTORY          write the book's tables, images and reports
  time                       check and time every kernel variant, for benches/ceilings.py";

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["learn"] => grader::list(),
        ["learn", name] => grader::learn(name, false),
        ["learn", name, "--solution"] => grader::learn(name, true),
        ["figures", output_directory] => figures::write(output_directory.as_ref()),
        ["time"] => timing::run(),
        _ => Err(anyhow::anyhow!(USAGE)),
    };
    let report = |error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    };
    result.map_or_else(report, |()| ExitCode::SUCCESS)
}

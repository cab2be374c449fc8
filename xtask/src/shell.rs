//! Running programs from the root of the workspace.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub fn get_workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a subdirectory of the workspace")
}

/// Creates `directory`, removing any previous contents.
pub fn recreate_directory(directory: &Path) -> Result<()> {
    if directory.exists() {
        fs::remove_dir_all(directory)?;
    }
    Ok(fs::create_dir_all(directory)?)
}

/// A command that runs `program` in the workspace root, with `args` split at whitespace.
pub fn create_command(program: impl AsRef<OsStr>, args: &str) -> Command {
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).current_dir(get_workspace_root());
    command
}

pub fn create_cargo_command(args: &str) -> Command {
    create_command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), args)
}

/// Prints `command` and runs it.
pub fn run(command: &mut Command) -> Result<()> {
    capture_output(command.stdout(Stdio::inherit())).map(drop)
}

/// Prints `command`, runs it, and returns its standard output.
pub fn capture_output(command: &mut Command) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let line = [program].into_iter().chain(command.get_args()).collect::<Vec<_>>().join(OsStr::new(" "));
    let line = line.to_string_lossy().into_owned();
    eprintln!("$ {line}");
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed ({})", output.status);
    Ok(output.stdout)
}

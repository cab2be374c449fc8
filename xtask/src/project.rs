//! A user's project, outside the workspace.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{create_cargo_command, get_workspace_root};

pub struct Project(pub PathBuf);

impl Project {
    /// Creates `directory`, with this workspace's lock file and toolchain file.
    pub fn new(directory: &Path) -> Result<Self> {
        ensure!(!directory.exists(), "{} already exists", directory.display());
        fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))?;
        for file in ["Cargo.lock", "rust-toolchain.toml"] {
            fs::copy(get_workspace_root().join(file), directory.join(file))?;
        }
        Ok(Self(directory.into()))
    }

    pub fn edit_file(&self, file: &str, transform: impl FnOnce(String) -> String) -> Result<()> {
        let file = self.0.join(file);
        Ok(fs::write(&file, transform(fs::read_to_string(&file)?))?)
    }

    /// Uses the workspace's target directory, so that later runs reuse the compiled dependencies.
    pub fn create_cargo_command(&self, args: &str) -> Command {
        let mut command = create_cargo_command(args);
        command.current_dir(&self.0).env("CARGO_TARGET_DIR", get_workspace_root().join("target"));
        command
    }

    /// Runs cargo on the emulator, and checks that it prints `expected` and no warning.
    pub fn expect_output(&self, args: &str, expected: &str) -> Result<()> {
        eprintln!("$ cargo {args}");
        let output =
            self.create_cargo_command(args).env_remove("WARPMAT_DEVICE").env("CARGO_TERM_COLOR", "never").output()?;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        let has_warning = stderr.lines().any(|line| line.starts_with("warning"));
        ensure!(
            output.status.success() && stdout.contains(expected) && !has_warning,
            "`cargo {args}` in {} printed:\n{stderr}{stdout}",
            self.0.display()
        );
        Ok(())
    }
}

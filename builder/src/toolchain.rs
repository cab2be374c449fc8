//! The compiler of the device build.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{Error, FALLBACK_VARIABLE};

/// The `rustc` that compiles kernels.
///
/// The cargo in use always drives it, since an older cargo might not read the crate's manifest or lock file.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// `None` for the toolchain in use.
    bin_directory: Option<PathBuf>,
}

impl Toolchain {
    /// The toolchain that runs this build script, or else the one on the `PATH`.
    pub fn current() -> Self {
        Self { bin_directory: None }
    }

    /// The [current](Self::current) toolchain if it has `rust-src`. Otherwise the one in the directory that the
    /// environment variable `WARPMAT_TOOLCHAIN` names, if that directory exists.
    pub fn find() -> Self {
        let fallback = env::var_os(FALLBACK_VARIABLE).map(PathBuf::from).filter(|bin| bin.is_dir());
        Self { bin_directory: fallback.filter(|_| Self::current().check().is_err()) }
    }

    /// The toolchain whose executables are in the directory `bin`.
    pub fn at(bin: &Path) -> Self {
        Self { bin_directory: Some(bin.to_owned()) }
    }

    /// Checks that this toolchain can compile kernels.
    ///
    /// # Errors
    ///
    /// `rustc` does not run, or has no `rust-src`.
    pub fn check(&self) -> Result<(), Error> {
        let sysroot = PathBuf::from(self.query_rustc("--print=sysroot")?);
        if sysroot.join("lib/rustlib/src/rust/library/core").is_dir() { Ok(()) } else { Err(Error::NoRustSrc(sysroot)) }
    }

    /// The output of `rustc --version`.
    ///
    /// # Errors
    ///
    /// `rustc` does not run.
    pub fn get_version(&self) -> Result<String, Error> {
        self.query_rustc("--version")
    }

    /// `cargo SUBCOMMAND`, compiling with this toolchain.
    pub(crate) fn create_cargo_command(&self, subcommand: &str) -> Command {
        let program = match &self.bin_directory {
            // Cargo would run its own clippy, whose driver is a different compiler.
            Some(bin) if subcommand == "clippy" => bin.join("cargo-clippy"),
            _ => get_cargo_path(),
        };
        let mut command = self.create_command(&program);
        command.arg(subcommand).env("CARGO", get_cargo_path()).env("RUSTC", self.get_rustc_path());
        command
    }

    fn get_rustc_path(&self) -> PathBuf {
        match &self.bin_directory {
            Some(bin) => bin.join("rustc"),
            None => env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()).into(),
        }
    }

    fn query_rustc(&self, option: &str) -> Result<String, Error> {
        let rustc = self.get_rustc_path();
        let output = self.create_command(&rustc).arg(option).output().map_err(Error::from_io(&rustc))?;
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn create_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if self.bin_directory.is_some() {
            // The parent cargo points this at its own toolchain, whose libraries would shadow this one's.
            command.env_remove("LD_LIBRARY_PATH");
        }
        command
    }
}

/// The cargo that runs this build script, or else the one on the `PATH`.
pub(crate) fn get_cargo_path() -> PathBuf {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into()).into()
}

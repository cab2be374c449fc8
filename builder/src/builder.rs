//! The settings of a device build.

use std::path::PathBuf;

use crate::cargo::{self, Options};
use crate::{Error, Module, Toolchain, output};

/// A kernel crate, and how to compile it.
#[derive(Clone, Debug)]
pub struct CudaBuilder {
    options: Options,
    copy_to: Option<PathBuf>,
}

impl CudaBuilder {
    /// Builds the crate in the directory `path`, with [`Toolchain::find`].
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { options: Options::new(path.into()), copy_to: None }
    }

    /// Sets the toolchain to compile with.
    pub fn toolchain(self, toolchain: Toolchain) -> Self {
        Self { options: Options { toolchain, ..self.options }, ..self }
    }

    /// Sets the directory for intermediate files. The default is `ptx` in the crate's own target directory.
    pub fn target_dir(self, directory: impl Into<PathBuf>) -> Self {
        Self { options: Options { target_dir: Some(directory.into()), ..self.options }, ..self }
    }

    /// Sets whether a panic prints its location and its message, as it does after [`embed`](crate::embed()). By default it
    /// is a bare `trap`, which needs no stack frame.
    pub fn report_panics(self, reports_panics: bool) -> Self {
        Self { options: Options { reports_panics, ..self.options }, ..self }
    }

    /// Makes [`build`](Self::build) write the modules' [`files`](crate::files) to `directory`, and remove stale modules
    /// that an earlier build wrote there.
    pub fn copy_to(self, directory: impl Into<PathBuf>) -> Self {
        Self { copy_to: Some(directory.into()), ..self }
    }

    /// Compiles the crate, and returns a module for each entry, sorted by name.
    ///
    /// The driver JIT-compiles a whole module on load, so with one per entry a program compiles only what it launches.
    /// Each module targets the `arch` of its kernel.
    ///
    /// # Errors
    ///
    /// The toolchain lacks `rust-src`, the crate does not compile (the compiler's messages go to standard error), or
    /// a file cannot be written.
    pub fn build(&self) -> Result<Vec<Module>, Error> {
        let modules = cargo::compile(&self.options)?.read_modules()?;
        if let Some(directory) = &self.copy_to {
            output::write_modules(directory, &modules)?;
        }
        Ok(modules)
    }

    /// Runs clippy on the crate for the NVPTX target, with warnings denied.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build), and if clippy reports a warning.
    pub fn clippy(&self) -> Result<(), Error> {
        cargo::clippy(&self.options)
    }
}

//! The builder's error type.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// The environment variable that names the `bin` directory of a fallback toolchain.
pub(crate) const FALLBACK_VARIABLE: &str = "WARPMAT_TOOLCHAIN";

/// Why a build failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The toolchain cannot rebuild `core` for the GPU.
    #[error(
        "{} has no rust-src, which compiling kernels for a GPU needs: run `rustup component add rust-src`, or set \
         {FALLBACK_VARIABLE} to the `bin` directory of a toolchain that has it",
        .0.display()
    )]
    NoRustSrc(PathBuf),
    /// Cargo could not read the crate's manifest.
    #[error(transparent)]
    Metadata(#[from] cargo_metadata::Error),
    /// Cargo failed, and printed its diagnostics.
    #[error("cargo failed on the kernel crate ({0})")]
    Cargo(ExitStatus),
    /// A kernel needs a function that its crates do not define. The driver would reject the module.
    #[error("kernel {entry} calls `{function}`, which is undefined: device code has no C library")]
    Undefined {
        /// The kernel's entry.
        entry: String,
        /// The function's symbol.
        function: String,
    },
    /// A kernel has an instruction that the GPUs of its `arch` lack. Their drivers would reject the module.
    #[error(
        "kernel {entry} is built for {target}, but uses `{instruction}`: add `arch = \"{required}\"` to its `#[kernel]`"
    )]
    UnsupportedInstruction {
        /// The kernel's entry.
        entry: String,
        /// The kernel's `arch`.
        target: &'static str,
        /// The PTX instruction.
        instruction: &'static str,
        /// The oldest `arch` that has it.
        required: &'static str,
    },
    /// The function of a safe operation can reach what only a kernel may.
    #[error(
        "the function of the operation {operation} has `{instruction}`, but must not reach shared memory, a view, a \
         barrier or a warp operation: use a `#[kernel]` for those"
    )]
    ImpureFunction {
        /// The operation's name, in lower case.
        operation: String,
        /// The PTX instruction or symbol.
        instruction: String,
    },
    /// The compiler's output is missing or unexpected.
    #[error("unexpected compiler output: {0}")]
    Output(String),
    /// A file operation failed, or a program could not be started.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file or program.
        path: PathBuf,
        /// The underlying I/O error.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn from_io(path: &Path) -> impl Fn(io::Error) -> Self {
        |source| Self::Io { path: path.to_owned(), source }
    }
}

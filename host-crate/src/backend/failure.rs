//! The errors of a backend.

use std::fmt::Display;

#[cfg(feature = "cuda")]
use warpmat_simt::Entry;

#[cfg(feature = "cuda")]
use super::cuda::DriverError;
use crate::{Error, host};

/// An [`Error`] without the name of its operation.
#[derive(Debug)]
pub(crate) enum Failure {
    OutOfMemory {
        bytes: usize,
        free: Option<usize>,
    },
    HostOutOfMemory {
        bytes: usize,
    },
    #[cfg(feature = "cuda")]
    Driver(DriverError),
    #[cfg(feature = "cuda")]
    NoPtx(&'static Entry),
    /// The driver cannot load a kernel. `log` is the JIT compiler's error log, if any.
    #[cfg(feature = "cuda")]
    Compile {
        kernel: &'static str,
        error: DriverError,
        log: String,
    },
    /// The stream is being captured into a graph.
    #[cfg(feature = "cuda")]
    Capturing,
    /// The device was opened before this process was forked.
    Forked,
    Emulator(warpmat_simt::emulator::Error),
}

impl Failure {
    /// Converts the `error` of an operation that pins `bytes` of host memory.
    #[cfg(feature = "cuda")]
    pub fn from_pinning(error: DriverError, bytes: usize) -> Self {
        if error.is_out_of_memory() { Self::HostOutOfMemory { bytes } } else { error.into() }
    }

    #[cold]
    pub fn into_error(self, operation: &'static str, device: &dyn Display) -> Error {
        match self {
            Self::OutOfMemory { bytes, free } => {
                Error::OutOfMemory { operation, place: device.to_string(), bytes, free }
            }
            Self::HostOutOfMemory { bytes } => host::create_out_of_memory_error(operation, bytes),
            #[cfg(feature = "cuda")]
            Self::Compile { kernel, error, log } => {
                Error::Driver { operation, message: format!("cannot load {kernel}: {error}\n{log}").trim_end().into() }
            }
            #[cfg(feature = "cuda")]
            Self::Driver(error) => Error::Driver { operation, message: error.to_string() },
            #[cfg(feature = "cuda")]
            Self::NoPtx(entry) => Error::CannotLaunch {
                kernel: entry.name,
                reason: format!(
                    "{} was not compiled for the GPU: a kernel belongs in the module that build.rs passes to \
                     `warpmat_builder::embed_module`, or in a library whose build.rs calls \
                     `warpmat_builder::embed()`, and that crate's `cuda` feature must be on",
                    entry.source
                ),
            },
            #[cfg(feature = "cuda")]
            Self::Capturing => Error::StreamCapturing { operation, device: device.to_string() },
            Self::Forked => Error::Forked { operation, device: device.to_string() },
            Self::Emulator(source) => Error::Emulator { operation, source },
        }
    }
}

#[cfg(feature = "cuda")]
impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

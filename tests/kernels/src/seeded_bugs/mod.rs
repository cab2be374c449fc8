//! Kernels with a seeded bug each, for the checker's tests and for compute-sanitizer.

#[expect(missing_docs, reason = "each kernel is named after its bug")]
pub mod blind;
#[cfg(not(target_arch = "nvptx64"))]
mod cases;
#[expect(missing_docs, reason = "each kernel is named after its bug")]
pub mod kernels;

#[cfg(not(target_arch = "nvptx64"))]
pub use cases::{CASES, Case, SHAPE};

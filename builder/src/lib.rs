//! Compiles a crate of `warpmat-simt` kernels to PTX.
//!
//! It needs a Rust toolchain with the `rust-src` component, and neither a CUDA toolkit nor a linker.
//!
//! A program's `build.rs` calls [`embed_module`], and a kernel crate's [`embed()`].
//! [`CudaBuilder`] is for a tool that needs the PTX itself:
//!
//! ```no_run
//! let modules = warpmat_builder::CudaBuilder::new("kernels-crate").copy_to("ptx").build()?;
//! for module in &modules {
//!     println!("{}: {} lines of PTX", module.entry, module.ptx.lines().count());
//! }
//! # Ok::<(), warpmat_builder::Error>(())
//! ```
//!
//! Loops with a constant trip count are unrolled, up to an LLVM unroll threshold of 20,000. So an array that only
//! such loops index stays in registers.

cfg_select! {
    warpmat_device_build => {
        /// The device build runs the kernel crate's build script again, and needs nothing from it.
        pub fn embed() {}

        /// As `embed`.
        pub fn embed_module(_file: &str) {}
    }
    _ => {
        mod builder;
        mod cargo;
        mod embed;
        mod error;
        mod output;
        mod ptx;
        mod toolchain;
        mod wrapper;

        pub use builder::CudaBuilder;
        #[doc(hidden)]
        pub use cargo::{RUSTFLAGS, TARGET};
        pub use embed::{embed, embed_module};
        pub use error::Error;
        pub use output::files;
        pub use ptx::Module;
        #[doc(hidden)]
        pub use ptx::split as split_assembly;
        pub use toolchain::Toolchain;
    }
}

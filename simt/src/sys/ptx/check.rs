//! Stand-ins for assembly, with which a host target can type-check device code. `warpmat-builder` does so in a build
//! without a GPU, which may have no `rust-src`. No code is generated from them.

/// It diverges, so that its outputs count as assigned.
macro_rules! diverge {
    ($($tokens:tt)*) => {
        unreachable!()
    };
}

pub(crate) use diverge as asm;

#[doc(hidden)]
#[macro_export]
macro_rules! ptx_entry {
    ($name:literal, [$($bounds:expr),*], ($($arg:ident: $type:ty),*) $body:block) => {
        fn __entry($($arg: $type),*) $body
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! ptx_constant {
    ($name:literal) => {
        // SAFETY: it never runs.
        unsafe { $crate::Constant::new(0) }
    };
}

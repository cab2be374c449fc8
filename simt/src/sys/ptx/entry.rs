//! What `#[kernel]` expands to on the GPU. These macros enable the unstable features that they need, so that a kernel
//! crate names none.

/// The PTX entry `$name`.
///
/// It opens with a comment, from which `warpmat-builder` makes `.maxntid`, `.minnctapersm` and `.target`, and reads
/// the kernel's source location.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx, asm_experimental_arch)]
macro_rules! ptx_entry {
    ($name:literal, [$threads:expr, $min_blocks:expr, $min_blocks_sm90a:expr, $target:literal], ($($arg:ident: $type:ty),*) $body:block) => {
        #[allow(improper_ctypes_definitions, reason = "a `Param` has one layout, and an array is passed whole")]
        #[unsafe(export_name = $name)]
        extern "ptx-kernel" fn __entry($($arg: $type),*) {
            // SAFETY: the assembly is only a comment.
            unsafe {
                ::core::arch::asm!(concat!("// launch_bounds {} {} {} ", $target, " ", $crate::source!()),
                    const $threads, const $min_blocks, const $min_blocks_sm90a, options(nomem, nostack));
            }
            $body
        }
    };
}

/// The running entry's parameter `$name`, as a `Constant`.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! ptx_constant {
    ($name:literal) => {{
        let address: usize;
        // SAFETY: reads a symbol's address, which is that of an argument of the running kernel.
        unsafe {
            ::core::arch::asm!(concat!("mov.u64 {}, ", $name, ";"), out(reg64) address, options(pure, nomem, nostack));
            $crate::Constant::new(address)
        }
    }};
}

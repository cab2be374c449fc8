//! Printing from a kernel, which has no `std`.

/// Prints a line to standard output, as `std`'s does. Every thread that reaches it prints, in no particular order unless
/// the checker runs them.
///
/// A GPU's lines appear when the host next waits for it. The driver buffers a limited amount of them, and then drops the
/// oldest. Formatting takes many registers, so remove the call before timing a kernel.
///
/// ```
/// use warpmat_simt::{Grid, kernel, println, thread};
///
/// #[kernel(block(4))]
/// fn greet() {
///     println!("hello from thread {}", thread::rank());
/// }
///
/// // SAFETY: the kernel accesses no memory.
/// unsafe { greet::kernel().on(Grid::new(1, 1), ()).emulate() }?;
/// # Ok::<(), warpmat_simt::emulator::Error>(())
/// ```
#[macro_export]
macro_rules! println {
    () => { $crate::println!("") };
    ($($format:tt)+) => { $crate::print_line(::core::format_args!($($format)+)) };
}

#[doc(hidden)]
#[inline(always)]
#[track_caller]
pub fn print_line(line: core::fmt::Arguments<'_>) {
    crate::sys::print_line(line);
}

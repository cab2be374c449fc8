//! Launch tracing, for tests and benchmarks.

use std::cell::RefCell;

use warpmat_simt::Entry;

thread_local! {
    static TRACE: RefCell<Option<Vec<&'static str>>> = const { RefCell::new(None) };
}

/// Runs `calls`, and returns the names of the kernels that they launched from this thread, in order.
///
/// ```
/// # use warpmat::{Device, Matrix};
/// let a = Matrix::<f32>::zeros(&Device::auto()?, (64, 64))?;
/// let (result, kernels) = warpmat::trace(|| a.transpose());
/// assert_eq!((result?.shape(), kernels), ((64, 64), vec!["transpose_tiled_u32_aligned"]));
/// # Ok::<(), warpmat::Error>(())
/// ```
pub fn trace<R>(calls: impl FnOnce() -> R) -> (R, Vec<&'static str>) {
    /// Restores the enclosing trace, if any, even when `calls` panics.
    struct TraceGuard(Option<Vec<&'static str>>);

    impl Drop for TraceGuard {
        fn drop(&mut self) {
            let inner = TRACE.take().unwrap_or_default();
            TRACE.set(self.0.take().map(|outer| [outer, inner].concat()));
        }
    }

    let _guard = TraceGuard(TRACE.replace(Some(Vec::new())));
    (calls(), TRACE.with_borrow(Clone::clone).unwrap_or_default())
}

pub(crate) fn record_launch(entry: &Entry) {
    // A matrix may be used while this thread's thread-local variables are being destroyed.
    let _ = TRACE.try_with(|trace| trace.borrow_mut().as_mut().map(|names| names.push(entry.name)));
}

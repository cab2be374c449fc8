//! Which branches of its source a thread is in.
//!
//! Two threads can reach one barrier in a helper function from different branches, which is barrier divergence. The
//! barrier's source location is the same for both, and return addresses cannot tell them apart either, since the host's
//! compiler merges and duplicates calls. So `#[kernel]` opens a [`Branch`] in each arm and loop body.

use crate::instrument::is_any_launch_observed;
use crate::thread::try_with_current;

/// The running thread is in a branch until this is dropped. It does nothing in plain emulation.
#[derive(Debug)]
#[must_use]
pub struct Branch {
    outer_path: Option<u64>,
}

impl Branch {
    /// Enters the branch `id`, which is unique in the kernel's source.
    #[inline(always)]
    pub fn enter(id: u64) -> Self {
        // FNV-1a's step, on a whole word.
        let extend = move |path: u64| (path ^ id).wrapping_mul(0x100_0000_01b3);
        Self { outer_path: if is_any_launch_observed() { replace_path(extend) } else { None } }
    }
}

impl Drop for Branch {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(outer_path) = self.outer_path {
            replace_path(move |_| outer_path);
        }
    }
}

/// Returns the previous path, if the running thread has one.
#[cold]
#[inline(never)]
fn replace_path(change: impl FnOnce(u64) -> u64) -> Option<u64> {
    try_with_current(|thread| thread.block.branch_paths.get(thread.rank).map(|path| path.replace(change(path.get()))))?
}

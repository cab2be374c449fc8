//! Running a closure in a forked child.

use std::panic::{self, AssertUnwindSafe};

/// A child that hangs is killed after this long, which fails the test.
const TIMEOUT_SECONDS: u32 = 120;

/// Forks, runs `body` in the child, and asserts that it succeeds. The parent drops `body` without running it.
#[track_caller]
pub fn run_in_fork(body: impl FnOnce() -> warpmat::Result<()>) {
    // SAFETY: the child exits through `_exit`, and the parent waits for it.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0, "fork failed");
        if child == 0 {
            libc::alarm(TIMEOUT_SECONDS);
            let result = panic::catch_unwind(AssertUnwindSafe(|| body().unwrap()));
            libc::_exit(result.is_err().into());
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        assert_eq!(status, 0, "the wait status of the child");
    }
}

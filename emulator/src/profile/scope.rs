//! The scope of a call to [`profile()`], which collects the profiles of this thread's launches.

use std::cell::RefCell;

use super::report::Profile;

scoped_tls::scoped_thread_local!(static PROFILES: RefCell<Vec<Profile>>);

/// Runs `calls`, and profiles each kernel that they run to completion on the emulator, from this thread, in order.
///
/// A kernel that runs under the checker is checked too. If there is no such kernel, the profiles are an error.
pub fn profile<R>(calls: impl FnOnce() -> R) -> (R, Result<Vec<Profile>, NothingProfiled>) {
    let profiles = RefCell::default();
    let result = PROFILES.set(&profiles, calls);
    let profiles = profiles.into_inner();
    if is_enabled() {
        profiles.iter().cloned().for_each(record_profile); // To the enclosing call.
    }
    (result, if profiles.is_empty() { Err(NothingProfiled) } else { Ok(profiles) })
}

/// Whether this thread is inside [`profile()`].
pub(crate) fn is_enabled() -> bool {
    PROFILES.is_set()
}

pub(crate) fn record_profile(profile: Profile) {
    PROFILES.with(|profiles| profiles.borrow_mut().push(profile));
}

/// [`profile()`] saw no kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "nothing was profiled: a kernel must run to its end on the emulator, not a GPU, and be launched by this thread"
)]
#[non_exhaustive]
pub struct NothingProfiled;

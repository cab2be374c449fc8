//! Emulated device memory.
//!
//! A load or a store moves 1, 2, 4, 8 or 16 bytes: see [`Bits`]. Memory is little-endian, and consists of relaxed
//! atomic 32-bit words. So a kernel that races is not undefined behaviour on the CPU.

pub use crate::access::AccessLocation;
pub use crate::allocation::{Allocation, upload};
use crate::error::{Action, Space};
pub use crate::instrument::{check_alignment, record_masked_access};
use crate::instrument::{observe_access, observe_implicit_access};
pub use crate::storage::{Bits, POISON};

/// Reads a `T` in one access. Faults unless the address is a multiple of the size of the access.
///
/// # Safety
///
/// The bytes lie inside a live [`Allocation`].
#[inline(always)]
#[track_caller]
pub unsafe fn load<T: Bits>(space: Space, location: impl Into<AccessLocation>) -> T {
    let location = location.into();
    observe_access(Action::Read, space, location, size_of::<T>());
    // SAFETY: the caller guarantees that the address is valid, and its alignment was checked.
    unsafe { T::read(location.address) }
}

/// As [`load`] from shared memory, for a `wgmma` operand. It is not a warp's request, so the profiler ignores it.
///
/// # Safety
///
/// As [`load`].
#[inline]
#[track_caller]
pub unsafe fn load_operand<T: Bits>(address: usize) -> T {
    observe_implicit_access(Action::Read, address, size_of::<T>());
    // SAFETY: the caller guarantees that the address is valid, and its alignment was checked.
    unsafe { T::read(address) }
}

/// Writes `value` in one access. Faults unless the address is a multiple of the size of the access.
///
/// # Safety
///
/// The bytes lie inside a live [`Allocation`].
#[inline(always)]
#[track_caller]
pub unsafe fn store<T: Bits>(space: Space, location: impl Into<AccessLocation>, value: T) {
    let location = location.into();
    observe_access(Action::Write, space, location, size_of::<T>());
    // SAFETY: the caller guarantees that the address is valid, and its alignment was checked.
    unsafe { value.write(location.address) }
}

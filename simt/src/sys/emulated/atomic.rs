//! Atomic accesses and fences. The caller of each `unsafe` function must pass a valid address.

use warpmat_emulator::Space;
use warpmat_emulator::atomic::{self, Atomic, Scope};
use warpmat_emulator::memory::AccessLocation;

use super::AtomicOp;
use super::memory::StateSpace;
use crate::{DType, Scalar};

impl<const SHARED: bool> StateSpace<SHARED> {
    unsafe fn locate_atomic<T>(address: usize, at: (usize, usize)) -> Atomic {
        // SAFETY: guaranteed by the caller.
        unsafe { Atomic::new(Self::SPACE, AccessLocation::new(address, at), size_of::<T>()) }
    }

    #[track_caller]
    pub unsafe fn atomic_update<T: Scalar>(address: usize, at: (usize, usize), op: AtomicOp, value: T) -> T {
        let change = |previous| Some(apply_op(op, T::from_raw(previous), value, Self::SPACE).to_raw());
        // SAFETY: guaranteed by the caller.
        T::from_raw(unsafe { Self::locate_atomic::<T>(address, at) }.update(&change))
    }

    #[track_caller]
    pub unsafe fn compare_exchange<T: Scalar>(address: usize, at: (usize, usize), expected: T, new: T) -> T {
        let change = |previous| (previous == expected.to_raw()).then_some(new.to_raw());
        // SAFETY: guaranteed by the caller.
        T::from_raw(unsafe { Self::locate_atomic::<T>(address, at) }.update(&change))
    }

    #[track_caller]
    pub unsafe fn atomic_load<T: Scalar, const ACQUIRES: bool>(address: usize, at: (usize, usize)) -> T {
        // SAFETY: guaranteed by the caller.
        T::from_raw(unsafe { Self::locate_atomic::<T>(address, at) }.load(ACQUIRES))
    }

    #[track_caller]
    pub unsafe fn atomic_store<T: Scalar, const RELEASES: bool>(address: usize, at: (usize, usize), value: T) {
        // SAFETY: guaranteed by the caller.
        unsafe { Self::locate_atomic::<T>(address, at) }.store(value.to_raw(), RELEASES);
    }
}

fn apply_op<T: Scalar>(op: AtomicOp, previous: T, value: T, space: Space) -> T {
    let (a, b) = (previous.to_raw(), value.to_raw());
    T::from_raw(match (op, T::DTYPE) {
        // PTX's `atom.add.f32` flushes subnormals in global memory, and keeps them in shared memory.
        (AtomicOp::Add, DType::F32) if space == Space::Global => {
            let flush = |x: f32| if x.is_subnormal() { 0.0_f32.copysign(x) } else { x };
            flush(flush(f32::from_raw(a)) + flush(f32::from_raw(b))).to_raw()
        }
        (AtomicOp::Add, DType::F32 | DType::F64) => (previous + value).to_raw(),
        (AtomicOp::Add, _) => a.wrapping_add(b),
        (AtomicOp::Min, _) if value < previous => b,
        (AtomicOp::Max, _) if value > previous => b,
        (AtomicOp::Min | AtomicOp::Max, _) => a,
        (AtomicOp::And, _) => a & b,
        (AtomicOp::Or, _) => a | b,
        (AtomicOp::Xor, _) => a ^ b,
        (AtomicOp::Exchange, _) => b,
    })
}

#[track_caller]
pub fn fence<const IS_DEVICE_WIDE: bool>() {
    atomic::fence(if IS_DEVICE_WIDE { Scope::Device } else { Scope::Block });
}

#[track_caller]
pub unsafe fn store_relaxed(address: usize, value: u32) {
    // SAFETY: guaranteed by the caller.
    unsafe { super::global::atomic_store::<u32, false>(address, (0, 0), value) }
}

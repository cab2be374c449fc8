//! The CPU backend of `sys`: each GPU instruction of `ptx` as a call into the emulator.

mod atomic;
#[path = "../atomic_op.rs"]
mod atomic_op;
mod memory;
pub mod pipeline;
pub mod tensor;
mod truncating;

pub use core::convert::identity as black_box;

pub use atomic::{fence, store_relaxed};
pub use atomic_op::AtomicOp;
pub use memory::{global, shared, skip_load, skip_store};
use warpmat_emulator::profile::{self, Unit};
pub use warpmat_emulator::thread::{barrier, run_pure, warp_barrier};
use warpmat_emulator::{Arch, Dim3, Problem, WARP_SIZE, thread};

use crate::{DType, f16};

#[inline(always)]
pub fn count_operations(dtype: DType, count: usize) {
    let unit = match dtype {
        DType::F16 | DType::BF16 | DType::F32 => Unit::F32,
        DType::F64 => Unit::F64,
        DType::U8 | DType::U16 | DType::I32 | DType::U32 | DType::I64 | DType::U64 => Unit::Integer,
    };
    profile::count_operations(unit, count);
}

#[track_caller]
pub fn print_line(line: core::fmt::Arguments<'_>) {
    if thread::should_print() {
        std::println!("{line}");
    }
}

/// The GPU's instruction is an approximation, whose bits are not specified. This is within its error bound.
#[inline]
pub fn rsqrt_f32(value: f32) -> f32 {
    f64::from(value).sqrt().recip() as f32
}

#[inline]
#[track_caller]
pub fn minimum_f32(a: f32, b: f32) -> f32 {
    thread::require_arch(Arch::Sm80, "min.NaN");
    if a.is_nan() || b.is_nan() { f32::NAN } else { core::cmp::min_by(a, b, f32::total_cmp) }
}

#[inline]
pub fn widen_f16(value: f16) -> f32 {
    value.to_f32()
}

#[inline]
pub fn round_to_f16(value: f32) -> f16 {
    f16::from_f32(value)
}

#[inline]
pub unsafe fn load_argument<T>(address: usize) -> T {
    // SAFETY: the caller guarantees that `address` holds a `T`.
    unsafe { core::ptr::with_exposed_provenance::<T>(address).read() }
}

#[inline]
fn to_array(Dim3 { x, y, z }: Dim3) -> [u32; 3] {
    [x, y, z]
}

#[inline]
pub fn thread_idx() -> [u32; 3] {
    to_array(thread::position())
}

#[inline]
pub fn block_dim() -> [u32; 3] {
    to_array(thread::config().block)
}

#[inline]
pub fn block_idx() -> [u32; 3] {
    to_array(thread::block_position())
}

#[inline]
pub fn grid_dim() -> [u32; 3] {
    to_array(thread::config().grid)
}

#[inline]
#[track_caller]
pub fn check_shuffle_operand(operand: usize) {
    if operand >= WARP_SIZE {
        thread::fault(Problem::InvalidShuffle { operand });
    }
}

#[inline]
#[track_caller]
pub fn shuffle_up(value: u32, distance: u32) -> u32 {
    let lane = crate::warp::lane_id() as u32;
    shuffle_from(value, lane.checked_sub(distance).unwrap_or(lane))
}

#[inline]
#[track_caller]
pub fn shuffle_down(value: u32, distance: u32) -> u32 {
    let lane = crate::warp::lane_id() as u32;
    shuffle_from(value, if lane + distance < WARP_SIZE as u32 { lane + distance } else { lane })
}

#[inline]
#[track_caller]
pub fn ballot(predicate: bool) -> u32 {
    thread::exchange(&[predicate.into()], |lanes| lanes.iter().rfold(0, |mask, words| mask << 1 | words[0]))
}

#[inline]
#[track_caller]
pub fn shuffle_xor(value: u32, mask: u32) -> u32 {
    shuffle_from(value, crate::thread::rank() as u32 ^ mask)
}

#[inline]
#[track_caller]
pub fn shuffle_from(value: u32, lane: u32) -> u32 {
    thread::exchange(&[value], |lanes| lanes[lane as usize % WARP_SIZE][0])
}

/// The address and size of the block's shared memory.
#[inline]
#[track_caller]
pub fn shared_memory() -> (usize, usize) {
    (thread::shared_address(), thread::config().shared_bytes)
}

#[inline]
pub fn shared_offset(address: usize, bytes: usize) -> usize {
    address + bytes
}

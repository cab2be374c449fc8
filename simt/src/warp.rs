//! Warp-level primitives: the warp barrier, votes, and shuffles between the registers of a warp's 32 lanes.

use crate::{Scalar, ScalarMap, Value, sys, thread};

/// The number of threads in a warp.
pub const SIZE: usize = 32;

/// The warp barrier: CUDA's `__syncwarp`. It orders the warp's memory accesses as
/// [`sync_threads`](crate::thread::sync_threads) does a block's.
///
/// It is almost free, and ptxas moves no access across it. So it also keeps a prefetching load far ahead of its use,
/// where ptxas would otherwise sink the load to save a register.
#[inline(always)]
#[track_caller]
pub fn sync() {
    sys::warp_barrier();
}

/// This thread's index in its warp.
#[inline(always)]
pub fn lane_id() -> usize {
    thread::rank() % SIZE
}

/// Called by the whole warp. Bit `i` of the result is the `predicate` of lane `i`.
#[inline(always)]
#[track_caller]
pub fn ballot(predicate: bool) -> u32 {
    sys::ballot(predicate)
}

/// Called by the whole warp. Whether `predicate` is true in any lane.
#[inline(always)]
#[track_caller]
pub fn any(predicate: bool) -> bool {
    ballot(predicate) != 0
}

/// Called by the whole warp. Whether `predicate` is true in every lane.
#[inline(always)]
#[track_caller]
pub fn all(predicate: bool) -> bool {
    !any(!predicate)
}

/// Called by the whole warp. Lane `i` gets the `value` of lane `i ^ mask`, where `mask` is under 32.
#[inline(always)]
#[track_caller]
pub fn shuffle_xor<V: Value>(value: V, mask: usize) -> V {
    sys::check_shuffle_operand(mask);
    value.map_scalars(&mut Shuffle { mode: Mode::Xor, operand: mask as u32 })
}

/// Called by the whole warp. Each lane gets the `value` of the `lane` that it names, modulo 32.
#[inline(always)]
#[track_caller]
pub fn shuffle_from<V: Value>(value: V, lane: usize) -> V {
    value.map_scalars(&mut Shuffle { mode: Mode::Indexed, operand: lane as u32 })
}

/// Called by the whole warp. Lane `i` gets the `value` of lane `i - distance`, or its own if there is no such lane.
/// `distance` is under 32.
#[inline(always)]
#[track_caller]
pub fn shuffle_up<V: Value>(value: V, distance: usize) -> V {
    sys::check_shuffle_operand(distance);
    value.map_scalars(&mut Shuffle { mode: Mode::Up, operand: distance as u32 })
}

/// As [`shuffle_up`], from lane `i + distance`.
#[inline(always)]
#[track_caller]
pub fn shuffle_down<V: Value>(value: V, distance: usize) -> V {
    sys::check_shuffle_operand(distance);
    value.map_scalars(&mut Shuffle { mode: Mode::Down, operand: distance as u32 })
}

#[derive(Clone, Copy)]
enum Mode {
    Xor,
    Indexed,
    Up,
    Down,
}

struct Shuffle {
    mode: Mode,
    operand: u32,
}

impl Shuffle {
    #[inline(always)]
    #[track_caller]
    fn shuffle_word(&self, word: u32) -> u32 {
        match self.mode {
            Mode::Xor => sys::shuffle_xor(word, self.operand),
            Mode::Indexed => sys::shuffle_from(word, self.operand),
            Mode::Up => sys::shuffle_up(word, self.operand),
            Mode::Down => sys::shuffle_down(word, self.operand),
        }
    }
}

impl ScalarMap for Shuffle {
    /// A shuffle moves 32 bits, so an 8-byte scalar takes two.
    #[inline(always)]
    fn apply<T: Scalar>(&mut self, scalar: T) -> T {
        let low = self.shuffle_word(scalar.to_raw() as u32);
        let high = if size_of::<T>() == 8 { self.shuffle_word((scalar.to_raw() >> 32) as u32) } else { 0 };
        T::from_raw(u64::from(high) << 32 | u64::from(low))
    }
}

//! Occupancy: how many of a kernel's warps an SM can hold at once, to hide their latencies.

use super::report::Profile;
use crate::config::WARP_SIZE;

/// Registers are allocated to a warp in multiples of this many per thread.
const REGISTER_GRANULARITY: usize = 8;
const MAX_REGISTERS_PER_THREAD: usize = 255;
/// An SM's warps and registers are divided equally among this many schedulers.
const SCHEDULER_COUNT: usize = 4;

/// The resources of one SM.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiprocessor {
    /// The most resident warps.
    pub max_warps: usize,
    /// The most resident blocks.
    pub max_blocks: usize,
    /// Its 32-bit registers.
    pub register_count: usize,
    /// Its shared memory.
    pub shared_bytes: usize,
    /// The shared memory that the system reserves for each block.
    pub reserved_shared_bytes: usize,
    /// A block's shared memory is rounded up to a multiple of this.
    pub shared_granularity: usize,
}

impl Multiprocessor {
    /// That of compute capability 9.0.
    pub const H100: Self = Self {
        max_warps: 64,
        max_blocks: 32,
        register_count: 65_536,
        shared_bytes: 228 << 10,
        reserved_shared_bytes: 1 << 10,
        shared_granularity: 128,
    };
}

/// The resource that bounds the number of resident blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limiter {
    /// [`Multiprocessor::max_warps`].
    Warps,
    /// [`Multiprocessor::max_blocks`].
    Blocks,
    /// [`Multiprocessor::shared_bytes`].
    SharedMemory,
}

/// The theoretical occupancy of a launch. Only ptxas knows a kernel's registers, so it is an upper bound.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Occupancy {
    /// The blocks that are resident on an SM.
    pub blocks_per_sm: usize,
    /// Their warps, over the most that an SM can hold.
    pub fraction: f64,
    /// The resource that admits no further block.
    pub limiter: Limiter,
    /// The most registers per thread with which a kernel reaches it.
    pub max_registers: usize,
}

impl Profile {
    /// Its theoretical occupancy on `multiprocessor`.
    pub fn occupancy(&self, multiprocessor: &Multiprocessor) -> Occupancy {
        let warps_per_block = (self.config.block.count() as usize).div_ceil(WARP_SIZE);
        let shared_bytes = (self.config.shared_bytes + multiprocessor.reserved_shared_bytes)
            .next_multiple_of(multiprocessor.shared_granularity.max(1));
        let limits = [
            (multiprocessor.max_warps / warps_per_block, Limiter::Warps),
            (multiprocessor.max_blocks, Limiter::Blocks),
            (multiprocessor.shared_bytes.checked_div(shared_bytes).unwrap_or(usize::MAX), Limiter::SharedMemory),
        ];
        let (blocks_per_sm, limiter) = limits.into_iter().min_by_key(|&(blocks, _)| blocks).expect("there are limits");
        let warp_count = blocks_per_sm * warps_per_block;
        let registers =
            multiprocessor.register_count / (warp_count.max(1).next_multiple_of(SCHEDULER_COUNT) * WARP_SIZE);
        Occupancy {
            blocks_per_sm,
            fraction: warp_count as f64 / multiprocessor.max_warps as f64,
            limiter,
            max_registers: (registers - registers % REGISTER_GRANULARITY).min(MAX_REGISTERS_PER_THREAD),
        }
    }
}

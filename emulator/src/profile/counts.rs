//! The profiler's counters.

use std::iter::Sum;
use std::ops::Add;

/// Global memory is transferred in aligned sectors of this many bytes.
pub const SECTOR_BYTES: usize = 32;

/// The cost of some requests. A ratio is NaN if there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The number of times that a warp executed the instruction with at least one active lane.
    pub requests: u64,
    /// The number of active lanes.
    pub lanes: u64,
    /// The bytes requested. Those that several lanes of a request share count once.
    pub bytes: u64,
    /// The sectors of global memory accessed.
    pub sectors: u64,
    /// The sectors beyond the minimum that could hold `bytes`.
    pub excess_sectors: u64,
    /// The shared-memory wavefronts.
    pub wavefronts: u64,
    /// The extra wavefronts that bank conflicts caused.
    pub conflicts: u64,
    /// The atomic read-modify-writes, one per lane.
    pub atomics: u64,
    /// Those that had to wait for another lane of their request, which updates the same address.
    pub atomic_conflicts: u64,
}

impl Counts {
    /// The sectors, wavefronts and serialised atomics that a better layout would save.
    pub fn excess(self) -> u64 {
        self.excess_sectors + self.conflicts + self.atomic_conflicts
    }

    /// The bytes transferred: 32 per sector.
    pub fn bytes_moved(self) -> u64 {
        self.sectors * SECTOR_BYTES as u64
    }

    /// The bytes requested over the bytes transferred, up to 1. For global memory.
    pub fn sector_utilization(self) -> f64 {
        self.bytes as f64 / self.bytes_moved() as f64
    }

    /// 4 for a coalesced access of a whole warp to consecutive, aligned words, and 32 at worst.
    pub fn sectors_per_request(self) -> f64 {
        self.sectors as f64 / self.requests as f64
    }

    /// The wavefronts over the ideal: 1 without conflicts, and *n* for an *n*-way conflict.
    pub fn ways(self) -> f64 {
        self.wavefronts as f64 / (self.wavefronts - self.conflicts) as f64
    }

    /// 32, unless warps diverge.
    pub fn lanes_per_request(self) -> f64 {
        self.lanes as f64 / self.requests as f64
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests + other.requests,
            lanes: self.lanes + other.lanes,
            bytes: self.bytes + other.bytes,
            sectors: self.sectors + other.sectors,
            excess_sectors: self.excess_sectors + other.excess_sectors,
            wavefronts: self.wavefronts + other.wavefronts,
            conflicts: self.conflicts + other.conflicts,
            atomics: self.atomics + other.atomics,
            atomic_conflicts: self.atomic_conflicts + other.atomic_conflicts,
        }
    }
}

impl Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), Add::add)
    }
}

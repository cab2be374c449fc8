//! One instruction of one warp, and the hardware's rules for what it costs.

use std::ops::Range;

use super::counts::{Counts, SECTOR_BYTES};
use crate::access::Site;
use crate::config::{Dim3, WARP_SIZE};
use crate::error::{Action, Space};

/// Consecutive 4-byte words of shared memory are interleaved across this many banks.
pub const BANKS: usize = 32;

/// One instruction of one warp.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The instruction.
    pub site: Site,
    /// The block's position in the grid.
    pub block: Dim3,
    /// The warp's index in the block.
    pub warp: usize,
    /// Each lane's access, or `None` for an inactive lane.
    pub lanes: [Option<LaneAccess>; WARP_SIZE],
}

/// Where one lane's access starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaneAccess {
    /// The byte offset in the block's shared memory, or in the request's sectors, concatenated in lane order.
    pub byte: usize,
    /// The row and column in its view, or 0 and the index in its shared array.
    pub at: Option<(usize, usize)>,
}

impl Request {
    /// The cost of this request.
    pub fn counts(&self) -> Counts {
        // Accesses are aligned, so each covers whole segments of this size.
        let segment_bytes = self.site.bytes.clamp(1, 4);
        let bytes = segment_bytes * self.accessed_segments(0..WARP_SIZE, segment_bytes).len();
        let lanes = self.lanes.iter().flatten().count();
        let mut counts = Counts { requests: 1, lanes: lanes as u64, bytes: bytes as u64, ..Counts::default() };
        if self.site.action == Action::Atomic {
            (counts.atomics, counts.atomic_conflicts) = (lanes as u64, (lanes - bytes / self.site.bytes) as u64);
        }
        match self.site.space {
            Space::Global => {
                counts.sectors = self.accessed_segments(0..WARP_SIZE, SECTOR_BYTES).len() as u64;
                counts.excess_sectors = counts.sectors - bytes.div_ceil(SECTOR_BYTES) as u64;
            }
            Space::Shared => self.lane_groups().for_each(|lanes| {
                let words = self.accessed_segments(lanes, 4);
                let wavefronts = assign_wavefronts(&words).max().map_or(0, |last| last + 1);
                counts.wavefronts += wavefronts as u64;
                counts.conflicts += (wavefronts - words.len().div_ceil(BANKS)) as u64;
            }),
        }
        counts
    }

    /// The groups of lanes that shared memory serves together. Only lanes of one group can have a bank conflict.
    ///
    /// A wavefront carries 128 bytes: a whole warp's accesses of up to 4 bytes, a half-warp's 8-byte accesses, or a
    /// quarter-warp's vectors. A read serves twice as many lanes if every lane shares its address with `lane ^ 1`, or
    /// every lane with `lane ^ 2`.
    pub(super) fn lane_groups(&self) -> impl Iterator<Item = Range<usize>> {
        let shares_address = |lane_mask: usize| {
            (0..WARP_SIZE)
                .all(|lane| self.lanes[lane].zip(self.lanes[lane ^ lane_mask]).is_none_or(|(a, b)| a.byte == b.byte))
        };
        let broadcast_factor =
            if self.site.action.is_load() && (shares_address(1) || shares_address(2)) { 2 } else { 1 };
        // Each bulk copy is its own group.
        let width = if self.site.bytes > 16 {
            1
        } else {
            (broadcast_factor * 4 * BANKS / self.site.bytes.max(4)).min(WARP_SIZE)
        };
        (0..WARP_SIZE).step_by(width).map(move |first| first..first + width)
    }

    /// The indices of the aligned segments of `size` bytes that `lane` accesses.
    pub(super) fn segment_range(&self, lane: usize, size: usize) -> Range<usize> {
        self.lanes[lane].map_or(0..0, |access| access.byte / size..(access.byte + self.site.bytes).div_ceil(size))
    }

    /// The indices of the segments that any of `lanes` accesses, sorted and deduplicated.
    pub(super) fn accessed_segments(&self, lanes: Range<usize>, size: usize) -> Vec<usize> {
        let mut segments = Vec::with_capacity(WARP_SIZE * 4);
        lanes.for_each(|lane| segments.extend(self.segment_range(lane, size)));
        segments.sort_unstable();
        segments.dedup();
        segments
    }

    /// Renumbers global sectors as [`LaneAccess::byte`] says. Their addresses differ from run to run.
    pub(super) fn normalize_addresses(mut self) -> Self {
        if self.site.space == Space::Global {
            let mut seen = Vec::new();
            for lane in 0..WARP_SIZE {
                let sectors = self.segment_range(lane, SECTOR_BYTES);
                let Some(access) = &mut self.lanes[lane] else { continue };
                let index = seen.iter().position(|&sector| sector == sectors.start).unwrap_or(seen.len());
                access.byte = index * SECTOR_BYTES + access.byte % SECTOR_BYTES;
                seen.extend(sectors.skip(seen.len() - index));
            }
        }
        self
    }
}

/// The wavefront index of each of `words`: the number of earlier words in the same bank.
pub(super) fn assign_wavefronts(words: &[usize]) -> impl Iterator<Item = usize> {
    let mut bank_counts = [0; BANKS];
    words.iter().map(move |word| {
        bank_counts[word % BANKS] += 1;
        bank_counts[word % BANKS] - 1
    })
}

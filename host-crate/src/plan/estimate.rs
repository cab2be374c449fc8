//! What the cost models and the heuristics of all plans share.

use warpmat_kernels::SECTOR_BYTES;

/// The host's overhead for one kernel launch.
pub(super) const LAUNCH_MICROSECONDS: f32 = 3.5;

/// The total time of concurrent activities, as their 4-norm: the longest, plus up to 19% for a second that is nearly as
/// long, since overlap is never perfect.
pub(super) fn get_overlapped_time<const N: usize>(times: [f32; N]) -> f32 {
    times.into_iter().map(|time| f64::from(time * time) * f64::from(time * time)).sum::<f64>().sqrt().sqrt() as f32
}

/// The first of the `candidates` with the minimum time.
pub(super) fn select_fastest<C>(candidates: impl Iterator<Item = (C, f32)>) -> (C, f32) {
    candidates.reduce(|best, next| if next.1 < best.1 { next } else { best }).expect("`candidates` is not empty")
}

/// Whether all rows start on a sector boundary, given the first row's `address` and a `stride` in bytes.
pub(super) fn is_sector_aligned(address: usize, stride: usize) -> bool {
    (address | stride).is_multiple_of(SECTOR_BYTES)
}

/// Whether a dimension of `len` fills at least 7/8 of the tiles that cover it.
pub(super) fn fills_tiles(len: usize, tile: usize) -> bool {
    8 * len >= 7 * len.next_multiple_of(tile)
}

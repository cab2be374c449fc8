//! The profiler's counts for one warp's sub-word request.

use warpmat_emulator::profile::Counts;
use warpmat_emulator::{Space, profile};

use crate::harness::{Buffer, run_plain};

/// The counts of a request in which lane `i` accesses `size` bytes at `i * stride`. A load and a store must cost the
/// same.
fn count_request(space: Space, size: usize, stride: usize) -> Counts {
    let buffer = Buffer::new(space);
    let (faults, profiles) = profile(|| {
        [
            run_plain(1, 32, |lane| _ = buffer.load(lane * stride, size)),
            run_plain(1, 32, |lane| buffer.store(lane * stride, size, 0)),
        ]
    });
    assert_eq!(faults, [None, None]);
    let profiles = profiles.unwrap();
    assert_eq!(profiles[0].total(space), profiles[1].total(space));
    profiles[0].total(space)
}

#[test]
fn global_request_counts_only_the_bytes_that_lanes_access() {
    // (size, stride) and (bytes, sectors, excess sectors).
    let cases = [
        ((1, 0), (1, 1, 0)),
        ((1, 1), (32, 1, 0)),
        ((1, 4), (32, 4, 3)),
        ((1, 32), (32, 32, 31)),
        ((2, 2), (64, 2, 0)),
        ((2, 4), (64, 4, 2)),
        ((4, 4), (128, 4, 0)),
    ];
    for ((size, stride), expected) in cases {
        let counts = count_request(Space::Global, size, stride);
        assert_eq!((counts.bytes, counts.sectors, counts.excess_sectors), expected, "size {size}, stride {stride}");
    }
}

#[test]
fn lanes_conflict_on_words_of_one_bank_but_not_on_bytes_of_one_word() {
    // (size, stride) and (bytes, wavefronts, conflicts).
    let cases = [
        ((1, 0), (1, 1, 0)),
        ((1, 1), (32, 1, 0)),
        ((1, 4), (32, 1, 0)),
        ((1, 8), (32, 2, 1)),
        ((1, 128), (32, 32, 31)),
        ((2, 2), (64, 1, 0)),
        ((2, 64), (64, 16, 15)),
        ((2, 132), (64, 1, 0)),
    ];
    for ((size, stride), expected) in cases {
        let counts = count_request(Space::Shared, size, stride);
        assert_eq!((counts.bytes, counts.wavefronts, counts.conflicts), expected, "size {size}, stride {stride}");
    }
}

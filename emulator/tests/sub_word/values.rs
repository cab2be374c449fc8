//! The values that loads return.

use warpmat_emulator::{Space, thread};

use crate::harness::{ACCESS_SIZES, BUFFER_BYTES, Buffer, SPACES, run_plain};

#[test]
fn poison_is_a_nan_or_a_large_integer_at_every_aligned_offset() {
    // The size and the bits of infinity of `f16`, `bf16`, `f32` and `f64`. A NaN has a greater magnitude.
    let formats = [(2, 0x7c00), (2, 0x7f80), (4, 0x7f80_0000), (8, 0x7ff0 << 48)];
    for buffer in SPACES.map(Buffer::new) {
        let kernel = |offset: usize| {
            assert!(buffer.load(offset, 1) >= 127);
            for (size, infinity) in formats {
                let (bits, signed_max) = (buffer.load(offset * size, size), (1 << (8 * size - 1)) - 1);
                assert!(bits & signed_max > infinity, "{bits:#x} is not a NaN");
                assert!((signed_max - signed_max / 500..=signed_max).contains(&bits), "{bits:#x} is not large");
            }
        };
        assert_eq!(run_plain(1, 16, kernel), None);
    }
}

#[test]
fn store_changes_only_its_own_bytes_in_little_endian_order() {
    let value = u128::from_le_bytes(std::array::from_fn(|index| index as u8 + 1));
    for (buffer, size) in SPACES.into_iter().flat_map(|space| ACCESS_SIZES.map(|size| (Buffer::new(space), size))) {
        let kernel = |_| {
            for offset in (0..16).step_by(size) {
                let mut expected = [0xff; 16];
                expected[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
                buffer.store(0, 16, u128::MAX);
                buffer.store(offset, size, value);
                assert_eq!(buffer.load(0, 16).to_le_bytes(), expected);
            }
        };
        assert_eq!(run_plain(1, 1, kernel), None);
    }
}

#[test]
fn parallel_blocks_keep_each_others_bytes_of_a_word() {
    const ROUND_COUNT: u128 = 100;
    let buffer = Buffer::new(Space::Global);
    let kernel = |_| {
        let byte_index = thread::block_position().x as usize;
        for offset in (0..BUFFER_BYTES).step_by(4).map(|word_offset| word_offset % 64 + byte_index) {
            for round in 0..ROUND_COUNT {
                buffer.store(offset, 1, round);
                assert_eq!(buffer.load(offset, 1), round);
            }
        }
    };
    assert_eq!(run_plain(4, 1, kernel), None);
}

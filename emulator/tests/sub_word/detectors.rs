//! For each detector, a kernel with a sub-word bug and its fixed version.

use std::ptr;

use warpmat_emulator::atomic::Atomic;
use warpmat_emulator::copies::{self, Transfer};
use warpmat_emulator::memory::{self, Allocation, POISON};
use warpmat_emulator::{Problem, Space, thread};

use crate::harness::{Buffer, SPACES, run_checked, run_plain};

/// Asserts that `kernel(buffer, rank, has_bug)` passes without its bug, and that `expected` is its problem with it.
#[track_caller]
fn assert_detects(space: Space, grid: (u32, u32), expected: &str, kernel: impl Fn(&Buffer, usize, bool) + Sync) {
    let run = |has_bug| {
        let buffer = Buffer::new(space);
        run_checked(grid.0, grid.1, |rank| kernel(&buffer, rank, has_bug))
    };
    assert_eq!(run(false), None);
    assert_eq!(run(true).expect("a report").problem.to_string(), expected);
}

#[test]
fn writes_race_on_one_byte_but_not_on_adjacent_bytes() {
    for space in SPACES {
        let expected = format!("a write of {} (byte 5) races with another thread", format_element(space, 5));
        assert_detects(space, (1, 2), &expected, |buffer, rank, has_bug| {
            buffer.store(if has_bug { 5 } else { 5 + rank }, 1, 0);
        });
    }
}

#[test]
fn blocks_race_on_one_half_word_but_not_on_adjacent_ones() {
    let expected = "a write of global element (0, 1) (byte 2) races with another thread";
    assert_detects(Space::Global, (2, 1), expected, |buffer, _, has_bug| {
        buffer.store(if has_bug { 2 } else { 2 * thread::block_position().x as usize }, 2, 0);
    });
}

#[test]
fn byte_access_races_with_an_overlapping_word_access_in_either_order() {
    for (space, word_rank) in SPACES.into_iter().flat_map(|space| [(space, 0), (space, 1)]) {
        let element = format_element(space, if word_rank == 0 { 6 } else { 1 });
        let expected = format!("a write of {element} (byte 6) races with another thread");
        assert_detects(space, (1, 2), &expected, |buffer, rank, has_bug| {
            if rank == word_rank {
                buffer.store(4, 4, 0);
            }
            if !has_bug {
                thread::barrier();
            }
            if rank != word_rank {
                buffer.store(6, 1, 0);
            }
        });
    }
}

#[test]
fn byte_write_races_with_an_atomic_on_its_word() {
    let expected = "a write of global element (0, 3) (byte 3) races with another thread";
    assert_detects(Space::Global, (1, 2), expected, |buffer, rank, has_bug| {
        if rank == 0 {
            buffer.store(0, 4, 0);
        }
        thread::barrier();
        // SAFETY: the word lies in `buffer`.
        unsafe { Atomic::new(Space::Global, buffer.get_address(0), 4) }.update(&|value| Some(value | 1));
        if rank == 1 {
            buffer.store(if has_bug { 3 } else { 4 }, 1, 0);
        }
    });
}

#[test]
fn vector_read_reports_its_one_unwritten_byte() {
    for space in SPACES {
        let expected = format!("a read of {} (byte 27), which nothing has written", format_element(space, 1));
        assert_detects(space, (1, 32), &expected, |buffer, rank, has_bug| {
            if rank != 27 || !has_bug {
                buffer.store(rank, 1, 0);
            }
            thread::barrier();
            buffer.load(16, 16);
        });
    }
}

#[test]
fn shared_byte_of_an_earlier_block_is_unwritten() {
    let expected = "a read of shared element 1 (byte 1), which nothing has written";
    assert_detects(Space::Shared, (2, 1), expected, |buffer, _, has_bug| {
        if thread::block_position().x == 0 || !has_bug {
            buffer.store(1, 1, 0);
        }
        buffer.load(1, 1);
    });
}

#[test]
fn byte_read_needs_a_wait_for_its_copy() {
    let expected = "a read of shared element 3 (byte 3), whose copy has not been waited for";
    for is_refined in [false, true] {
        assert_detects(Space::Shared, (1, 1), expected, |buffer, _, has_bug| {
            if is_refined {
                buffer.store(0, 1, 1);
            }
            // SAFETY: the target lies in shared memory, and there is no source.
            unsafe { copies::start(Transfer { target: buffer.get_address(0), source: None, bytes: 4 }) };
            copies::commit();
            copies::wait(usize::from(has_bug));
            assert_eq!(buffer.load(3, 1), 0);
        });
    }
}

#[test]
fn spin_on_a_byte_names_that_byte() {
    let expected = "waits for ever for shared element 2 (byte 2) to change";
    assert_detects(Space::Shared, (1, 1), expected, |buffer, _, has_bug| {
        buffer.store(2, 1, u128::from(!has_bug));
        while buffer.load(2, 1) == 0 {}
    });
}

#[test]
fn each_access_is_aligned_to_its_size_without_the_checker_too() {
    for (space, size) in SPACES.into_iter().flat_map(|space| [2, 4, 8, 16].map(|size| (space, size))) {
        let buffer = Buffer::new(space);
        for offset in 0..=size {
            let expected =
                || (offset % size != 0).then_some(Problem::Misaligned { space, bytes: size, excess: offset });
            assert_eq!(run_plain(1, 1, |_| buffer.store(offset, size, 0)).map(|fault| fault.problem), expected());
            assert_eq!(run_plain(1, 1, |_| _ = buffer.load(offset, size)).map(|fault| fault.problem), expected());
        }
    }
}

#[test]
fn allocation_can_end_inside_a_word() {
    let allocation = Allocation::watched(5).unwrap();
    let address = allocation.address();
    // SAFETY: the checker stops an access outside `allocation` before it is made.
    let faults = unsafe {
        [
            run_checked(1, 1, |_| memory::store(Space::Global, address + 4, 0_u8)),
            run_checked(1, 1, |_| memory::store(Space::Global, address + 5, 0_u8)),
            run_checked(1, 1, |_| memory::store(Space::Global, address + 4, 0_u16)),
        ]
    };
    let expected = [None, Some(Problem::OutsideAllocations), Some(Problem::OutsideAllocations)];
    assert_eq!(faults.map(|fault| fault.map(|fault| fault.problem)), expected);
}

#[test]
fn upload_initializes_exactly_its_bytes_even_with_poison() {
    let poison = [POISON.to_le_bytes(); 4];
    for (start, end) in (0..12).flat_map(|start| (start..=12).map(move |end| (start, end))) {
        let buffer = Buffer::new(Space::Global);
        // SAFETY: the bytes fit in `buffer`, which no kernel is using.
        unsafe { memory::upload(buffer.get_address(start), &poison.as_flattened()[start..end]) };
        let initialized = (0..16).filter(|&offset| run_checked(1, 1, |_| _ = buffer.load(offset, 1)).is_none());
        assert_eq!(Vec::from_iter(initialized), Vec::from_iter(start..end));
    }
}

#[test]
fn raw_write_initializes_a_word_that_shares_bytes_with_poison() {
    let buffer = Buffer::new(Space::Global);
    // SAFETY: the word lies in `buffer`, which no kernel is using.
    unsafe { ptr::with_exposed_provenance_mut::<u32>(buffer.get_address(0)).write(POISON ^ 1) };
    let kernel = |_| {
        buffer.store(0, 1, 0);
        assert_eq!(buffer.load(0, 4), u128::from(POISON & !0xff));
    };
    assert_eq!(run_checked(1, 1, kernel), None);
}

fn format_element(space: Space, index: usize) -> String {
    if space == Space::Shared { format!("shared element {index}") } else { format!("global element (0, {index})") }
}

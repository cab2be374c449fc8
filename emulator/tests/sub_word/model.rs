//! Compares the checker, on seeded random programs, with a naive model that keeps every access to every byte.

use warpmat_emulator::{Problem, Space, thread};

use crate::harness::{ACCESS_SIZES, Buffer, SPACES, run_checked};

const SEED_COUNT: u64 = 1000;
const BLOCK_COUNT: usize = 2;
const PHASE_COUNT: usize = 3;
/// The threads that access memory: two in one warp, and one in another.
const RANKS: [usize; 3] = [0, 1, 32];
/// The accessed bytes start here, so they span two pages of word records and two elements of the refinement bit set.
const FIRST_OFFSET: usize = 240;
const BYTE_COUNT: usize = 32;

/// A linear congruential generator.
struct Rng(u64);

impl Rng {
    /// A pseudo-random number below `limit`.
    fn generate_below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

/// One access of a program.
#[derive(Clone, Copy, Debug)]
struct Access {
    block: usize,
    /// The number of block barriers before it.
    phase: usize,
    rank: usize,
    is_write: bool,
    offset: usize,
    size: usize,
    value: u128,
}

/// The derived order is the checker's priority within one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Detector {
    Race,
    Unwritten,
}

/// The detector, the block, the thread and the byte offset of a report.
type Report = (Detector, usize, usize, usize);

/// The accesses so far, all of them valid.
struct Model {
    space: Space,
    accesses: Vec<Access>,
}

impl Model {
    /// The earlier accesses to the byte at `offset` that are in the same memory as those of `block`.
    fn find_accesses(&self, block: usize, offset: usize) -> impl Iterator<Item = &Access> {
        let is_visible = move |access: &&Access| self.space == Space::Global || access.block == block;
        self.accesses
            .iter()
            .filter(is_visible)
            .filter(move |access| (access.offset..access.offset + access.size).contains(&offset))
    }

    fn get_value(&self, block: usize, offset: usize) -> Option<u8> {
        let write = self.find_accesses(block, offset).filter(|access| access.is_write).last()?;
        Some(write.value.to_le_bytes()[offset - write.offset])
    }

    fn check_access(&self, access: Access) -> Option<Report> {
        let races = |earlier: &Access| {
            let is_ordered =
                earlier.block == access.block && (earlier.phase < access.phase || earlier.rank == access.rank);
            (earlier.is_write || access.is_write) && !is_ordered
        };
        let problems = (access.offset..access.offset + access.size).filter_map(|offset| {
            if self.find_accesses(access.block, offset).any(races) {
                return Some((offset / 4, Detector::Race, offset));
            }
            let is_unwritten = !access.is_write && self.get_value(access.block, offset).is_none();
            is_unwritten.then_some((offset / 4, Detector::Unwritten, offset))
        });
        problems.min().map(|(_, detector, offset)| (detector, access.block, access.rank, offset))
    }
}

/// A program of valid accesses, which may end in an invalid one, and its report. A read's `value` is its expected
/// result.
fn generate_program(space: Space, rng: &mut Rng) -> (Vec<Access>, Option<Report>) {
    let generate_access = |rng: &mut Rng| {
        let (size, rank) =
            (ACCESS_SIZES[rng.generate_below(ACCESS_SIZES.len())], RANKS[rng.generate_below(RANKS.len())]);
        let (block, phase) = (rng.generate_below(BLOCK_COUNT), rng.generate_below(PHASE_COUNT));
        let offset = FIRST_OFFSET + size * rng.generate_below(BYTE_COUNT / size);
        let value = u128::from_le_bytes(std::array::from_fn(|_| rng.generate_below(256) as u8));
        Access { block, phase, rank, is_write: rng.generate_below(2) == 0, offset, size, value }
    };
    let mut candidates: Vec<_> = (0..60).map(|_| generate_access(rng)).collect();
    // The emulator runs them in this order.
    candidates.sort_by_key(|access| (access.block, access.phase, access.rank));

    let mut model = Model { space, accesses: Vec::new() };
    for mut access in candidates {
        let report = model.check_access(access);
        // Most invalid accesses are dropped, so that programs reach long histories.
        if report.is_some() && rng.generate_below(24) != 0 {
            continue;
        }
        if !access.is_write {
            let bytes =
                (access.offset..access.offset + access.size).map(|offset| model.get_value(access.block, offset));
            access.value = bytes.rfold(0, |value, byte| value << 8 | u128::from(byte.unwrap_or(0)));
        }
        model.accesses.push(access);
        if report.is_some() {
            return (model.accesses, report);
        }
    }
    (model.accesses, None)
}

fn check_program(space: Space, program: &[Access]) -> Option<Report> {
    let buffer = Buffer::new(space);
    let fault = run_checked(BLOCK_COUNT as u32, 33, |rank| {
        let block = thread::block_position().x as usize;
        for phase in 0..PHASE_COUNT {
            for access in
                program.iter().filter(|access| (access.block, access.phase, access.rank) == (block, phase, rank))
            {
                if access.is_write {
                    buffer.store(access.offset, access.size, access.value);
                } else {
                    assert_eq!(buffer.load(access.offset, access.size), access.value);
                }
            }
            thread::barrier();
        }
    })?;
    let (detector, element) = match fault.problem {
        Problem::Race { element, .. } => (Detector::Race, element),
        Problem::Unwritten { element } => (Detector::Unwritten, element),
        _ => panic!("{fault}\n{program:#?}"),
    };
    Some((detector, fault.block.x as usize, fault.thread.x as usize, element.byte))
}

#[test]
fn checker_agrees_with_a_per_byte_model() {
    for space in SPACES {
        let mut outcomes = Vec::new();
        for seed in 0..SEED_COUNT {
            let (program, expected) = generate_program(space, &mut Rng(seed));
            assert_eq!(check_program(space, &program), expected, "{space} memory, seed {seed}: {program:#?}");
            outcomes.push(expected.map(|(detector, ..)| detector));
        }
        for outcome in [None, Some(Detector::Race), Some(Detector::Unwritten)] {
            let count = outcomes.iter().filter(|&&other| other == outcome).count();
            assert!(count >= 50, "only {count} programs in {space} memory end in {outcome:?}");
        }
    }
}

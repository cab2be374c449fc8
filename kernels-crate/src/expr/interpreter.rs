//! The interpreter's dispatch loop and its shared-memory slots. Its branches are uniform, so they cause no divergence.

use warpmat_simt::math::Half;
use warpmat_simt::{Constant, Scalar, Shared, Vector, ViewMut, bf16, f16, math, thread};

use super::fragment::{ThreadFragment, VECTORS_PER_THREAD, Words};
use super::ops::{self, Value};
use super::program::{NO_SLOT, ProgramSize, SLOT_BYTES, Source, Step, Steps, WORD_BYTES};
use crate::THREADS;

/// Runs the program on this thread's `fragment`. A result whose fault flag is set raises `zero_divisor`.
#[inline(always)]
pub fn run_program<W: Scalar, const EXTENDED: bool, const MATH: bool>(
    steps: Constant<Steps>,
    program_size: ProgramSize,
    fragment: ThreadFragment<W>,
    zero_divisor: ViewMut<u32>,
) -> Words<W> {
    // Without `black_box`, LLVM peels the first iteration, duplicating the whole loop body.
    let mut accumulator = Value::from_words([math::black_box(W::ZERO); _]);
    for index in 0..program_size.len {
        let step = steps.get(index as usize);
        if step.save_slot != NO_SLOT {
            store_slot(step.save_slot.into(), accumulator);
        }
        let operand = match step.source {
            Source::Slot => load_slot(step.load_slot.into()),
            Source::Scalar | Source::None => Value::from_words([W::from_raw(step.scalar); _]),
            Source::Index if MATH => Value::from_words(fragment.black_box().compute_addresses(step.matrix)),
            _ => Value::from_words(load_operand::<W, EXTENDED>(step, fragment.black_box())),
        };
        accumulator = ops::apply::<W, EXTENDED, MATH>(step, accumulator, operand);
    }
    // Out-of-bounds zeros are not divisors.
    if accumulator.flags & fragment.valid_mask != 0 {
        zero_divisor.raise();
    }
    accumulator.words
}

/// Loads the matrix operand of `step`.
#[inline(always)]
pub fn load_operand<W: Scalar, const EXTENDED: bool>(step: Step, fragment: ThreadFragment<W>) -> Words<W> {
    match step.source {
        Source::MatrixU8 if EXTENDED => fragment.load_narrow::<u8>(step.matrix),
        Source::MatrixU16 | Source::MatrixF16 | Source::MatrixBF16 if EXTENDED => {
            let bits = fragment.load_narrow::<u16>(step.matrix);
            match step.source {
                Source::MatrixF16 => ops::words_from_fn(|item| f16::from_raw(bits[item].to_raw()).widen()),
                Source::MatrixBF16 => ops::words_from_fn(|item| bf16::from_raw(bits[item].to_raw()).widen()),
                _ => bits,
            }
        }
        Source::Matrix64 if size_of::<W>() == 8 => fragment.load::<u64>(step.matrix),
        _ => fragment.load::<u32>(step.matrix),
    }
}

/// This thread's first vector of a slot, and its flags. No other thread touches them, so slots need no barrier.
#[inline(always)]
fn thread_slot<W: Scalar>(slot: u32) -> (Shared<W>, Shared<u32>) {
    let (words, flags) = Shared::<u32>::all().skip(slot as usize * SLOT_BYTES / 4).split_at(WORD_BYTES / 4);
    (words.cast().skip(thread::rank() * W::LANES), flags.skip(thread::rank()))
}

#[inline(always)]
fn store_slot<W: Scalar>(slot: u32, value: Value<W>) {
    let (words, flags) = thread_slot(slot);
    for vector in 0..VECTORS_PER_THREAD {
        words.store_vector(vector * THREADS * W::LANES, Vector::from_slice(&value.words[vector * W::LANES..]));
    }
    flags.store(0, value.flags);
}

#[inline(always)]
fn load_slot<W: Scalar>(slot: u32) -> Value<W> {
    let (words, flags) = thread_slot(slot);
    let mut value = Value { words: [W::ZERO; _], flags: flags.load(0) };
    for vector in 0..VECTORS_PER_THREAD {
        words.load_vector(vector * THREADS * W::LANES).write_to(&mut value.words[vector * W::LANES..]);
    }
    value
}

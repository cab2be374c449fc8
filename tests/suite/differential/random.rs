//! Random shapes, layouts and operands.

use fastrand::Rng;
use warpmat::{Shape, Slice};
use warpmat_tests::{HostMatrix, Layout};

use crate::element_types::model::Modelled;

pub fn pick<C>(rng: &mut Rng, choices: impl IntoIterator<Item = C, IntoIter: ExactSizeIterator>) -> C {
    rng.choice(choices).expect("there is a choice")
}

/// From 1 to `max_len`, and a multiple of 4 more often than by chance.
pub fn pick_length(rng: &mut Rng, max_len: usize) -> usize {
    let len = rng.usize(1..=max_len.max(1));
    if len > 4 && rng.bool() { len / 4 * 4 } else { len }
}

/// Mostly small, since the emulator is slow. The others reach the kernels for large, narrow and empty matrices.
pub fn pick_shape(rng: &mut Rng) -> Shape {
    let (rows, cols) = match rng.usize(..200) {
        0 => (rng.usize(17_000..34_000), pick_length(rng, 10)),
        1..3 => (pick_length(rng, 8000), pick_length(rng, 12)),
        3..8 => (pick_length(rng, 200), pick_length(rng, 200)),
        8..12 => (0, rng.usize(..5)),
        12..50 => (pick_length(rng, 70), pick_length(rng, 70)),
        _ => (pick_length(rng, 20), pick_length(rng, 20)),
    };
    if rng.bool() { (rows, cols) } else { (cols, rows) }
}

pub fn pick_layout(rng: &mut Rng) -> Layout {
    if rng.bool() { Layout::CONTIGUOUS } else { pick(rng, Layout::VIEWS) }
}

/// Some operands hold small integers, and some an infinity, a NaN or a negative zero.
pub fn generate_operand<T: Modelled>(rng: &mut Rng, shape: Shape) -> HostMatrix<T> {
    let limit = 1 << rng.u32(1..18);
    let mut host = match rng.usize(..3) {
        0 => HostMatrix::from_fn(shape, |_, _| rng.i32(-limit..limit).convert()),
        _ => HostMatrix::random(shape, rng.u64(..)),
    };
    if rng.usize(..16) == 0
        && let Some(element) = rng.choice(&mut host.elements)
    {
        *element = pick(rng, [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, -0.0]).convert();
    }
    host.with_layout(pick_layout(rng))
}

/// A slice over most of `0..len`, possibly reversed or strided, and the indices that it selects.
pub fn pick_slice(rng: &mut Rng, len: usize) -> (Slice, Vec<usize>) {
    let range = rng.usize(..=len / 4)..len - rng.usize(..=len / 4);
    let step: isize = pick(rng, [1, 1, 1, -1, 2, -3]);
    let indices: Vec<_> = if step > 0 { range.clone().collect() } else { range.clone().rev().collect() };
    (Slice::from(range).step_by(step), indices.into_iter().step_by(step.unsigned_abs()).collect())
}

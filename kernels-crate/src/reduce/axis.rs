//! Reducing the rows, the columns or all of an expression, without materialising it.
//!
//! Block `(x, y)` reduces partition `y` of the `x`th row or column of tiles. Iterating down the matrix gives one result
//! per column, and iterating across it one per row; the loads are coalesced in both cases. If several blocks contribute
//! to a result, each stores its partial state, and [`merge_states()`] combines them.
//!
//! Tiles are visited last to first. Other kernels finish at the end of a matrix, so that part may still be in the L2
//! cache.

use core::array::from_fn;

use warpmat_simt::reduce::{block_reduce, block_reduce_bytes};
use warpmat_simt::thread::{self, Index2};
use warpmat_simt::{Constant, DType, Param, Scalar, Shared, Vector, View, ViewMut, kernel};

use super::op::{self, ReduceOp, State};
use crate::expr::fragment::{ThreadFragment, TileMap, VECTORS_PER_THREAD, Words};
use crate::expr::output::OutputMatrix;
use crate::expr::program::{ProgramSize, Source, Step, Steps};
use crate::expr::{interpreter, ops};
use crate::fast_divmod::FastDivmod;
use crate::thread_group::ThreadGroup;
use crate::{Number, THREADS, black_box_index};

/// The reduction to compute, and its output.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Reduction {
    /// One row of results.
    pub out: OutputMatrix,
    /// The number of results.
    pub result_count: usize,
    /// The number of elements reduced into each result.
    pub term_count: usize,
    /// The index of the first element, where this launch reduces one part of a larger matrix.
    pub first_index: u64,
    /// The kind of reduction.
    pub op: ReduceOp,
    /// The compute type of the elements.
    pub dtype: DType,
    /// The flag that is raised if an integer sum overflows its output type, or an empty view.
    pub overflow: ViewMut<u32>,
}

/// How the reduced dimension is partitioned among blocks.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct ReductionSplit {
    /// The number of tiles along the reduced dimension.
    pub tile_count: u32,
    /// The number of partitions, to which those tiles are assigned round-robin.
    pub partition_count: u32,
    /// Whether the whole matrix is reduced to one result.
    pub is_full_reduction: bool,
    /// The row stride of an element's index.
    pub index_row_stride: u32,
    /// The column stride of an element's index.
    pub index_col_stride: u32,
    /// The number of matrix rows concatenated into each row of the tile map. Each yields its own partial state.
    pub concatenated_rows: u32,
    /// The number of results.
    pub result_count: FastDivmod,
}

/// Reduces the result of a program. With `PLAIN`, the program is one matrix or the element-wise product of two, and
/// bypasses the interpreter.
///
/// Unless `states` is empty, it receives one column per result, and three rows per partial state.
#[kernel(
    types(u32, u64),
    block(THREADS),
    min_blocks = if PLAIN { 3 } else { 2 },
    min_blocks_sm90a = if PLAIN { 4 - EXTENDED as usize } else { 2 },
    shared = program_size.shared_bytes().max(THREADS * W::LANES * state_words::<W>() * 8)
)]
pub fn reduce<W: Scalar, const PLAIN: bool, const EXTENDED: bool>(
    reduction: Reduction,
    states: ViewMut<u64>,
    steps: Constant<Steps>,
    program_size: ProgramSize,
    tile_map: TileMap,
    split: ReductionSplit,
    zero_divisor: ViewMut<u32>,
) {
    let (block, Reduction { op, dtype, .. }) = (thread::block_idx(), reduction);
    // One state per element of a vector.
    let mut thread_states = [op.identity(); 4];
    let mut tile = split.tile_count as i32 - 1 - block.y as i32;
    while tile >= 0 {
        let (x, y) = if tile_map.is_vertical { (block.x, tile as usize) } else { (tile as usize, block.x) };
        let tile_map = if EXTENDED && !PLAIN { tile_map.black_box() } else { tile_map };
        let fragment = ThreadFragment::<W>::new(tile_map, Index2 { x, y }, |_| 0);
        let words = if PLAIN {
            load_product::<W, EXTENDED>(steps, program_size, fragment)
        } else {
            interpreter::run_program::<W, EXTENDED, false>(steps, program_size, fragment, zero_divisor)
        };
        let op = if PLAIN && !EXTENDED { op } else { op.rematerialize() };
        accumulate::<W, EXTENDED>(&mut thread_states, words, fragment, Reduction { op, ..reduction }, split);
        tile -= split.partition_count as i32;
    }

    let rank = black_box_index(thread::thread_idx().x);
    let (position, (height, group_size)) = (tile_map.group.position_of(rank), tile_map.group.tile_shape(THREADS));
    let (merge, width) = (|a, b| clear_unused_words::<W>(op.merge(dtype, a, b)), group_size * W::LANES);
    thread::sync_threads(); // The scratch aliases the interpreter's slots.
    // The mask of the threads that share a result, this thread's first result, and its result count.
    let (thread_mask, mut result, result_count) = match (split.is_full_reduction, tile_map.is_vertical) {
        (true, _) => (THREADS - 1, 0, 1),
        (false, false) => (group_size - 1, block.x * height + position.y, 1),
        (false, true) => {
            thread_states = blocked_to_striped::<W>(thread_states);
            (THREADS - width.min(THREADS), block.x * width + (rank & (width - 1)), width.div_ceil(THREADS))
        }
    };
    if result_count < 4 && W::LANES == 4 {
        (thread_states[0], thread_states[1]) =
            (merge(thread_states[0], thread_states[2]), merge(thread_states[1], thread_states[3]));
    }
    if result_count < 2 {
        thread_states[0] = merge(thread_states[0], thread_states[1]);
    }
    let partial_index =
        if split.is_full_reduction { block.x * split.partition_count as usize + block.y } else { block.y };

    // A thread with several results shares none of them with other threads.
    let Some(block_state) = block_reduce::<THREADS, _>(Shared::all(), thread_states[0], thread_mask, &merge) else {
        return;
    };
    thread_states[0] = block_state;
    for _ in 0..result_count {
        if states.rows() == 0 {
            reduction.write_result::<EXTENDED>(result, thread_states[0]);
        } else {
            split.store_partial(states, (partial_index, result), thread_states[0], reduction);
        }
        // Rotate the array: dynamic indexing would move it to local memory.
        thread_states = from_fn(|item| thread_states[(item + 1) % W::LANES]);
        result += THREADS;
    }
}

/// Called by the whole block. Exchanges the states from a blocked to a striped arrangement, with stride [`THREADS`].
///
/// Before, a thread's states belong to adjacent columns. Afterwards they belong to one column, unless the tile has more
/// columns than the block has threads. So one block reduction suffices, instead of one per element of a vector.
#[inline(always)]
fn blocked_to_striped<W: Scalar>(states: [State; 4]) -> [State; 4] {
    let (scratch, tid, len) = (Shared::<u64>::all(), thread::thread_idx().x, THREADS * W::LANES);
    let mut striped = [State::default(); 4];
    for word in 0..state_words::<W>() {
        for pair in 0..W::LANES / 2 {
            let vector = Vector::from_slice(&[states[2 * pair][word], states[2 * pair + 1][word]]);
            scratch.skip(tid * W::LANES).store_vector(word * len + 2 * pair, vector);
        }
    }
    thread::sync_threads();
    for word in 0..state_words::<W>() {
        (0..W::LANES).for_each(|item| striped[item][word] = scratch.skip(tid).load(word * len + item * THREADS));
    }
    thread::sync_threads(); // The scratch is free again.
    striped
}

/// Merges the partial `states` that [`reduce()`] stored. A block computes `group.size()` results.
#[kernel(block(THREADS), shared = block_reduce_bytes::<State>(THREADS))]
pub fn merge_states<const EXTENDED: bool>(reduction: Reduction, states: View<u64>, group: ThreadGroup) {
    /// The states that a thread loads before merging any, to keep several loads in flight.
    const BATCH: usize = 4;

    let (position, (height, width)) = (group.position_of(thread::rank()), group.tile_shape(THREADS));
    let (result, identity) = (thread::block_idx().x * width + position.x, reduction.op.identity());
    let merge = |a, b| reduction.op.merge(reduction.dtype, a, b);

    let (mut thread_state, mut remaining) = (identity, states.index32().skip(position.y * 3, result));
    while remaining.rows() > 0 {
        let batch: [State; BATCH] = from_fn(|index| {
            from_fn(|word| remaining.index32().get(index * height * 3 + word, 0).unwrap_or(identity[word]))
        });
        thread_state = batch.into_iter().fold(thread_state, merge);
        remaining = remaining.index32().skip(BATCH * height * 3, 0);
    }
    if let Some(state) = block_reduce::<THREADS, _>(Shared::all(), thread_state, THREADS - width, &merge) {
        reduction.write_result::<EXTENDED>(result, state);
    }
}

impl ReductionSplit {
    /// Stores a block's partial `state` for `result`, unless `result` is out of bounds.
    #[inline(always)]
    fn store_partial(
        self,
        states: ViewMut<u64>,
        (partial_index, result): (usize, usize),
        mut state: State,
        reduction: Reduction,
    ) {
        let index = self.result_count.div_mod(result);
        if reduction.op.returns_index() {
            state[1] += reduction.first_index + index.y as u64;
        }
        if result < self.concatenated_rows as usize * self.result_count.get() {
            (0..3).for_each(|word| {
                states.index32().set(
                    (partial_index * self.concatenated_rows as usize + index.y) * 3 + word,
                    index.x,
                    state[word],
                )
            });
        }
    }
}

impl Reduction {
    #[inline(always)]
    pub(super) fn write_result<const EXTENDED: bool>(self, result: usize, state: State) {
        if result < self.result_count {
            let word = self.op.finish::<EXTENDED>(self.dtype, state, self.term_count, self.out, self.overflow);
            self.out.store::<EXTENDED>(result, self.result_count, word);
        }
    }
}

/// The first operand of a program, times the second if there is one. 4-byte operands in 8-byte words are an `i32`
/// `vdot`. With `EXTENDED`, a program of 8-byte words has one operand.
#[inline(always)]
fn load_product<W: Scalar, const EXTENDED: bool>(
    steps: Constant<Steps>,
    program_size: ProgramSize,
    fragment: ThreadFragment<W>,
) -> Words<W> {
    let (first, second) = (steps.get(0), steps.get(1));
    let pair = |accumulator, operand| ops::Operands { accumulator, operand, swapped: false };
    if size_of::<W>() == 8 && !EXTENDED && first.source == Source::Matrix32 {
        return pair(fragment.load::<u32>(first.matrix), fragment.load::<u32>(second.matrix))
            .apply_commutative(ops::widening_mul);
    }
    let left = load_factor::<W, EXTENDED>(first, fragment);
    if program_size.len == 1 || size_of::<W>() == 8 && EXTENDED {
        return left;
    }
    let pair = pair(left, load_factor::<W, EXTENDED>(second, fragment));
    match second.dtype {
        _ if size_of::<W>() == 8 => pair.apply_commutative(f64::multiplies),
        DType::F32 => pair.apply_commutative(f32::multiplies),
        _ => pair.apply_commutative(i32::multiplies),
    }
}

#[inline(always)]
fn load_factor<W: Scalar, const EXTENDED: bool>(step: Step, fragment: ThreadFragment<W>) -> Words<W> {
    if const { EXTENDED && size_of::<W>() == 4 } {
        interpreter::load_operand::<W, true>(step, fragment.black_box())
    } else {
        fragment.load::<W>(step.matrix)
    }
}

/// Accumulates a tile's words into this thread's states.
#[inline(always)]
fn accumulate<W: Scalar, const EXTENDED: bool>(
    states: &mut [State; 4],
    words: Words<W>,
    fragment: ThreadFragment<W>,
    reduction: Reduction,
    split: ReductionSplit,
) {
    let (op, is_wide) = (reduction.op, size_of::<W>() == 8);
    let words = if fragment.valid_mask == ThreadFragment::<W>::FULL_MASK {
        words
    } else {
        let identity_element = W::from_raw(op.identity_element::<EXTENDED>(reduction.dtype));
        ops::words_from_fn(|item| if fragment.is_valid(item) { words[item] } else { identity_element })
    };
    if op.selects_element() {
        return match reduction.dtype {
            DType::F32 => select::<W, f32>(states, words, fragment, op, split),
            DType::F64 if is_wide => select::<W, f64>(states, words, fragment, op, split),
            DType::I64 if EXTENDED && is_wide => select::<W, i64>(states, words, fragment, op, split),
            _ => select::<W, i32>(states, words, fragment, op, split),
        };
    }
    match (reduction.dtype, op == ReduceOp::Norm) {
        (DType::F32, false) => add::<W, f32>(states, words, false),
        (DType::F32, true) => add::<W, f32>(states, words, true),
        (DType::F64, false) if is_wide => add::<W, f64>(states, words, false),
        (DType::F64, true) if is_wide => add::<W, f64>(states, words, true),
        (DType::I64, _) if is_wide => add::<W, i64>(states, words, false),
        _ => add::<W, i32>(states, words, false),
    }
}

#[inline(always)]
fn add<W: Scalar, T: Number>(states: &mut [State; 4], words: Words<W>, squared: bool) {
    update_states(
        states,
        words,
        #[inline(always)]
        |state, terms: [T; VECTORS_PER_THREAD], _| op::add_terms(state, terms, squared),
    );
}

#[inline(always)]
fn select<W: Scalar, T: Number>(
    states: &mut [State; 4],
    words: Words<W>,
    fragment: ThreadFragment<W>,
    op: ReduceOp,
    split: ReductionSplit,
) {
    let linear_index = |(rows, cols): (isize, isize)| {
        u64::from(rows as u32) * u64::from(split.index_row_stride)
            + u64::from(cols as u32) * u64::from(split.index_col_stride)
    };
    update_states(
        states,
        words,
        #[inline(always)]
        |state, elements: [T; VECTORS_PER_THREAD], item| {
            let index = |vector| {
                linear_index(fragment.origin)
                    + linear_index((0, item as isize))
                    + vector as u64 * linear_index(fragment.step)
            };
            op.select(state, elements, index)
        },
    );
}

/// Sets `states[item]` to `next(state, elements, item)`, where `elements` holds element `item` of each vector.
#[inline(always)]
fn update_states<W: Scalar, T: Scalar>(
    states: &mut [State; 4],
    words: Words<W>,
    next: impl Fn(State, [T; VECTORS_PER_THREAD], usize) -> State,
) {
    for item in 0..W::LANES {
        let elements = from_fn(|vector| T::from_raw(words[vector * W::LANES + item].to_raw()));
        states[item] = next(states[item], elements, item);
    }
}

/// The words of a state that are in use. Only `f64` needs the third, so other types save its registers and shuffles.
#[inline(always)]
const fn state_words<W>() -> usize {
    if size_of::<W>() == 8 { 3 } else { 2 }
}

#[inline(always)]
fn clear_unused_words<W>(state: State) -> State {
    from_fn(|word| if word < state_words::<W>() { state[word] } else { 0 })
}

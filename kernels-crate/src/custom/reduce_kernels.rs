//! The kernels of a [`Reduce`].
//!
//! **Bottleneck:** memory bandwidth. **Optimisation:** each thread has 64 bytes of each input in flight, and each *line*
//! that is reduced is cut into *segments*, so that even a single line fills the GPU. [`MergeProblem`] then combines the
//! segments' states.
//!
//! The operation may not be commutative, so every thread, warp and block takes consecutive elements of a line.

use core::hint::black_box;

use warpmat_simt::elements::Elements;
use warpmat_simt::expansion::run_pure;
use warpmat_simt::reduce::{block_reduce, block_reduce_bytes, warp_reduce};
use warpmat_simt::{Cursor, Param, Scalar, ScalarMap, Shared, Value, thread, warp};

use super::body::{Body, create_opaque_bits};
use super::operands::{Fragments, Operands, for_each_operand, with_bits_type};
use super::traits::Reduce;
use crate::THREADS;
use crate::expr::fragment::{ThreadFragment, VECTORS_PER_THREAD};
use crate::strided::Strided;
use crate::thread_group::ThreadGroup;

/// The most states that a thread merges.
pub const STATES_PER_THREAD: usize = 8;

const MAX_STATE_BYTES: usize = 128;

/// The states of the segments of some lines, line by line. Each scalar of a state has a row of `u64`s.
#[derive(Clone, Copy, Debug, Default, Param)]
#[repr(C)]
pub struct States {
    pub address: usize,
    /// The number of states in all.
    pub count: usize,
    pub segment_count: usize,
}

/// Where the state of each segment goes.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Sink {
    /// If it has no states, each line has one segment, whose results are written to `outputs`.
    pub states: States,
    /// Each is a row, with an element per line.
    pub outputs: Operands,
    pub line_count: usize,
}

/// Reduces each row of the inputs, or in its variant each column. Block `(x, y)` takes segment `y` of some lines.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct ReduceProblem {
    pub inputs: Operands,
    pub shape: [usize; 2],
    /// The threads that share a row of the inputs.
    pub group: ThreadGroup,
    /// The fragments that each thread loads.
    pub iteration_count: u32,
    pub sink: Sink,
}

/// Combines runs of `group.size() * STATES_PER_THREAD` states of each line. Block `(x, y)` takes run `y` of some lines.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct MergeProblem {
    pub states: States,
    /// The threads that share a line.
    pub group: ThreadGroup,
    pub sink: Sink,
}

impl<Op: Reduce<I>, I: Elements> Body<Op, I> for ReduceProblem {
    const SHARED_BYTES: usize = {
        assert!(Op::State::BYTES <= MAX_STATE_BYTES, "the `State` of a reduction has at most 128 bytes");
        block_reduce_bytes::<Op::State>(THREADS)
    };

    #[inline(always)]
    fn run<const REDUCES_COLUMNS: bool>(self, operation: Op) {
        if const { REDUCES_COLUMNS && I::IS_WIDE } {
            self.reduce_columns::<u64, Op, I>(operation);
        } else if const { REDUCES_COLUMNS } {
            self.reduce_columns::<u32, Op, I>(operation);
        } else if const { I::IS_WIDE } {
            self.reduce_rows::<u64, Op, I>(operation);
        } else {
            self.reduce_rows::<u32, Op, I>(operation);
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        let [identity, state] = black_box([operation.identity(), operation.map(I::from_fn(|_| create_opaque_bits()))]);
        black_box((operation.combine(identity, state), operation.finish(state)));
    }
}

impl ReduceProblem {
    /// Each warp of a group takes a consecutive part of the segment, and combines its lanes after each fragment.
    #[inline(always)]
    fn reduce_rows<W: Scalar, Op: Reduce<I>, I: Elements>(self, operation: Op) {
        let (shape, block, position) = (self.shape.into(), thread::block_idx(), self.group.position_of(thread::rank()));
        let (item_count, lane_mask) = (ThreadFragment::<W>::ITEM_COUNT, (self.group.size() - 1) % warp::SIZE);
        let row = block.x * self.group.tile_shape(THREADS).0 + position.y;
        let first_lane = block.y * self.group.size() + (position.x & !lane_mask);
        let mut col = (first_lane * self.iteration_count as usize + (position.x & lane_mask)) * item_count;

        let (identity, combine) = (run_pure(|| operation.identity()), get_combine(operation));
        let mut total = identity;
        for _ in 0..self.iteration_count {
            let fragment = ThreadFragment::<W>::at(shape, (row, col), (0, W::LANES));
            let mut states = [identity];
            accumulate(operation, fragment, &self.inputs, &mut states, |_| 0);
            total = combine(total, warp_reduce(states[0], lane_mask, &combine));
            col += (lane_mask + 1) * item_count;
        }
        let warp_mask = self.group.size() - 1 - lane_mask;
        if let Some(total) = block_reduce::<THREADS, _>(Shared::all(), total, warp_mask, &combine)
            && position.x == 0
        {
            self.sink.write(operation, (row, block.y), total);
        }
    }

    /// Each thread takes a vector of columns, and each group a consecutive part of the segment's rows.
    #[inline(always)]
    fn reduce_columns<W: Scalar, Op: Reduce<I>, I: Elements>(self, operation: Op) {
        let (shape, block, position) = (self.shape.into(), thread::block_idx(), self.group.position_of(thread::rank()));
        let col = (block.x * self.group.size() + position.x) * W::LANES;
        let part = block.y * self.group.tile_shape(THREADS).0 + position.y;
        let mut row = part * self.iteration_count as usize * VECTORS_PER_THREAD;

        let mut states = [run_pure(|| operation.identity()); 4];
        for _ in 0..self.iteration_count {
            let fragment = ThreadFragment::<W>::at(shape, (row, col), (1, 0));
            accumulate(operation, fragment, &self.inputs, &mut states, |item| item % W::LANES);
            row += VECTORS_PER_THREAD;
        }
        for lane in 0..W::LANES {
            let group_mask = THREADS - self.group.size();
            if let Some(total) =
                block_reduce::<THREADS, _>(Shared::all(), states[lane], group_mask, &get_combine(operation))
            {
                self.sink.write(operation, (col + lane, block.y), total);
            }
            thread::sync_threads();
        }
    }
}

/// Loads `fragment`, and appends each of its items to the state at `get_index(item)`.
#[inline(always)]
fn accumulate<W: Scalar, Op: Reduce<I>, I: Elements, const N: usize>(
    operation: Op,
    fragment: ThreadFragment<W>,
    inputs: &Operands,
    states: &mut [Op::State; N],
    get_index: impl Fn(usize) -> usize,
) {
    let inputs = Fragments::load::<I>(fragment, inputs);
    run_pure(
        #[inline(always)]
        || {
            for item in 0..ThreadFragment::<W>::ITEM_COUNT {
                if fragment.is_valid(item) {
                    let state = &mut states[get_index(item)];
                    *state = operation.combine(*state, operation.map(inputs.get(item)));
                }
            }
        },
    );
}

#[inline(always)]
fn get_combine<Op: Reduce<I>, I: Elements>(operation: Op) -> impl Fn(Op::State, Op::State) -> Op::State {
    #[inline(always)]
    move |left, right| run_pure(|| operation.combine(left, right))
}

impl<Op: Reduce<I>, I: Elements> Body<Op, I> for MergeProblem {
    const SHARED_BYTES: usize = block_reduce_bytes::<Op::State>(THREADS);

    #[inline(always)]
    fn run<const VARIANT: bool>(self, operation: Op) {
        let (block, position) = (thread::block_idx(), self.group.position_of(thread::rank()));
        let line = block.x * self.group.tile_shape(THREADS).0 + position.y;
        let first_segment = (block.y * self.group.size() + position.x) * STATES_PER_THREAD;
        let (identity, combine) = (run_pure(|| operation.identity()), get_combine(operation));

        let mut states = [identity; STATES_PER_THREAD];
        for offset in 0..STATES_PER_THREAD {
            if (line < self.sink.line_count) & (first_segment + offset < self.states.segment_count) {
                let mut load = self.states.locate::<Op::State, false>((line, first_segment + offset));
                states[offset] = identity.map_scalars(&mut load);
            }
        }
        let mut total = states[0];
        for offset in 1..STATES_PER_THREAD {
            total = combine(total, states[offset]);
        }
        if let Some(total) = block_reduce::<THREADS, _>(Shared::all(), total, self.group.size() - 1, &combine) {
            self.sink.write(operation, (line, block.y), total);
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        <ReduceProblem as Body<Op, I>>::probe(operation);
    }
}

impl Sink {
    /// Does nothing for a line or a segment that is out of bounds.
    #[inline(always)]
    fn write<Op: Reduce<I>, I: Elements>(self, operation: Op, (line, segment): (usize, usize), state: Op::State) {
        if (line >= self.line_count) | (segment >= self.states.segment_count) {
            return;
        }
        if self.states.count > 0 {
            state.map_scalars(&mut self.states.locate::<Op::State, true>((line, segment)));
            return;
        }
        let results = run_pure(|| operation.finish(state));
        for_each_operand!(Op::Output, |index, dtype| with_bits_type!(dtype, |Bits| {
            let row = self.outputs[index].cursor((1, self.line_count));
            row.moved(0, line as isize).store(Bits::from_raw(results.get_bits(index)));
        }));
    }
}

impl States {
    #[inline(always)]
    fn locate<V: Value, const IS_STORE: bool>(self, (line, segment): (usize, usize)) -> StateAccess<IS_STORE> {
        let slot_bytes = size_of::<u64>() as isize;
        let matrix =
            Strided { address: self.address, row_stride: self.count as isize * slot_bytes, col_stride: slot_bytes };
        let index = line * self.segment_count + segment;
        StateAccess(matrix.cursor((V::SCALAR_COUNT, self.count)).moved(0, index as isize))
    }
}

/// Loads or stores each scalar of a state in turn.
struct StateAccess<const IS_STORE: bool>(Cursor<u64>);

impl<const IS_STORE: bool> ScalarMap for StateAccess<IS_STORE> {
    #[inline(always)]
    fn apply<T: Scalar>(&mut self, scalar: T) -> T {
        let slot = self.0;
        self.0 = slot.moved(1, 0);
        if IS_STORE {
            slot.store(scalar.to_raw());
            scalar
        } else {
            T::from_raw(slot.load())
        }
    }
}

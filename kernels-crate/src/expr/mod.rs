//! Kernel fusion without a JIT compiler: a whole expression in one pass over memory.
//!
//! **Bottleneck:** memory bandwidth. One launch per operator would write and reread every intermediate result.
//! **Optimisation:** one kernel interprets a short [`program`], and keeps intermediates in registers. Decoding a step
//! costs a few dozen instructions, which each thread amortises over 64 bytes of elements, so the kernel stays
//! memory-bound.
//!
//! A program may mix types, so the kernel holds untyped *words*: `u64` if any step has an 8-byte type, otherwise `u32`.
//!
//! Each operation and element type adds code and registers to the kernel. So those of `i64` and of the narrow types are
//! only in its `EXTENDED` instances, and the rarer functions only in its `MATH` instances.

pub mod fragment;
pub(crate) mod interpreter;
mod math_ops;
pub(crate) mod ops;
pub mod output;
pub mod program;

use warpmat_simt::{Constant, Scalar, ViewMut, kernel, thread};

use self::fragment::{ThreadFragment, TileMap};
use self::output::OutputMatrix;
use self::program::{ProgramSize, Steps};
use crate::BLOCK_DIM;
use crate::fast_divmod::FastDivmod;

/// Runs a program for each element, and writes the results to `out` unless `dry_run`. A block covers one tile of
/// `tile_map`.
///
/// An operand may be `out` itself. An integer division by zero that reaches a result raises `zero_divisor`.
///
/// With `FLATTENED`, `tile_map` treats a matrix of `cols` columns as one row, so no thread is idle however narrow it
/// is. `out` must be [contiguous](crate::strided::Strided::is_contiguous); a non-contiguous operand costs one division
/// per element.
#[kernel(
    instances(
        u32, u32 + FLATTENED, u32 + EXTENDED, u32 + FLATTENED + EXTENDED, u32 + MATH, u32 + EXTENDED + MATH,
        u64, u64 + FLATTENED, u64 + EXTENDED, u64 + FLATTENED + EXTENDED, u64 + MATH, u64 + EXTENDED + MATH,
    ),
    block(BLOCK_DIM, BLOCK_DIM),
    min_blocks = if size_of::<W>() == 4 { 4 } else { 3 } - (EXTENDED || MATH) as usize,
    shared = program_size.shared_bytes()
)]
pub fn evaluate<W: Scalar, const FLATTENED: bool, const EXTENDED: bool, const MATH: bool>(
    out: OutputMatrix,
    steps: Constant<Steps>,
    program_size: ProgramSize,
    tile_map: TileMap,
    cols: FastDivmod,
    dry_run: bool,
    zero_divisor: ViewMut<u32>,
) {
    let mut fragment = ThreadFragment::<W>::new(tile_map, thread::block_idx(), |row| {
        if tile_map.skewed { out.sector_offset::<EXTENDED>(row) } else { 0 }
    });
    fragment.unflattened_cols = FLATTENED.then_some(cols);
    let words = interpreter::run_program::<W, EXTENDED, MATH>(steps, program_size, fragment, zero_divisor);
    if !dry_run {
        fragment.store::<EXTENDED>(out, words);
    }
}

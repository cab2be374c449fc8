//! The plan for filling a matrix with random numbers.

use warpmat_kernels::random::{ELEMENTS_PER_BLOCK, Generation, Stream};
use warpmat_simt::{Args, Grid, Launch, Scalar};

use super::{Queue, Region, copy};
use crate::Result;

/// Fills `out` in row-major order, through scratch memory unless it is contiguous.
pub(crate) fn generate_random<T: Scalar, A: Args>(
    queue: &mut impl Queue,
    out: Region<T>,
    stream: Stream,
    create_launch: impl FnOnce(Grid, Generation) -> Launch<A>,
) -> Result<()> {
    let target = out.dense().map_or_else(|| queue.scratch(out.shape), Ok)?;
    let generation = Generation { address: target.address(), len: target.len(), stream };
    queue.launch(create_launch(Grid::new(target.len().div_ceil(ELEMENTS_PER_BLOCK), 1), generation))?;
    if out.dense().is_some() { Ok(()) } else { copy(queue, out, target.into()) }
}

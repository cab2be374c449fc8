//! Plans that move elements of 1 or 2 bytes, as `u8` or `u16`.
//!
//! Rows of whole aligned 32-bit words move as words. The interpreter copies any other layout.

use warpmat_kernels::geometry::Mirrored;
use warpmat_kernels::geometry::packed::{flip_packed, output_tile_shape, transpose_packed};
use warpmat_simt::{Grid, Scalar};

use super::words::{
    MIN_TILED_TRANSPOSE_SIZE, concatenate_words, copy_dense_words, copy_words, fills_elementwise_tiles,
    to_mirrored_view,
};
use crate::Result;
use crate::plan::elementwise::get_grid;
use crate::plan::{Dense, NO_FLAG, Program, Queue, Region, interpret};

/// Copies `source` to `out`, which has the same shape, is not empty and does not overlap it.
pub(super) fn copy_narrow<T: Scalar>(queue: &mut impl Queue, out: Region<T>, source: Region<T>) -> Result<()> {
    let [dense_out, dense_source] = [out, source].map(|region| region.dense().and_then(Dense::to_words::<u32>));
    if let (Some(out), Some(source)) = (dense_out, dense_source) {
        return copy_dense_words(queue, out, source);
    }
    let out_words = out.to_words::<u32>();
    if let (Some(out), Some(source)) = (out_words, source.to_words()) {
        return copy_words(queue, out, source);
    }
    match (out_words.and_then(Region::pitched), to_mirrored_words(source), to_mirrored_words(source.transposed())) {
        (Some(words), Some(source), _) if fills_elementwise_tiles(words.shape()) => {
            let kernel = flip_packed::kernel::<T>(words.is_aligned() && source.view.is_aligned());
            queue.launch(kernel.on(get_grid(words, 0), (words, source)))
        }
        (Some(words), _, Some(source)) if out.shape.0.min(out.shape.1) >= MIN_TILED_TRANSPOSE_SIZE => {
            let grid = Grid::covering(words.shape(), output_tile_shape::<T>());
            queue.launch(transpose_packed::kernel::<T>().on(grid, (words, source)))
        }
        _ => interpret(queue, Some(out.target()), out.shape, Program::from_operand(source), NO_FLAG),
    }
}

/// Concatenates `sources`, none of which is empty, into `out`: vertically if `is_vertical`, else horizontally.
pub(super) fn concatenate_narrow<T: Scalar>(
    queue: &mut impl Queue,
    out: Dense<T>,
    mut sources: impl Iterator<Item = Region<T>> + Clone,
    is_vertical: bool,
) -> Result<()> {
    if let Some(words) = Region::from(out).to_words::<u32>().and_then(Region::dense)
        && sources.clone().all(|source| source.to_words::<u32>().is_some())
    {
        return concatenate_words(queue, words, sources.filter_map(Region::to_words), is_vertical);
    }
    let mut start = (0, 0);
    sources.try_for_each(|source| {
        let window = out.view_mut().window(start, source.shape);
        start = if is_vertical { (start.0 + source.shape.0, 0) } else { (0, start.1 + source.shape.1) };
        copy_narrow(queue, window.into(), source)
    })
}

/// The words that hold the elements of `region`. If its columns are reversed, so are the elements within each word.
fn to_mirrored_words<T: Scalar>(region: Region<T>) -> Option<Mirrored<u32>> {
    let reverse_cols = region.strides.1 < 0;
    let words = if reverse_cols { region.cols_reversed() } else { region }.to_words()?;
    Some(Mirrored { reverse_cols, ..to_mirrored_view(words)? })
}

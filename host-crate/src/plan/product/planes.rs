//! The plan for a product whose operands are split into planes first.

use warpmat_kernels::elementwise::Operand;
use warpmat_kernels::expr::program::Op;
use warpmat_kernels::gemm::mainloop::fma::fma_fallback;
use warpmat_kernels::gemm::ozaki::split::Planes;
use warpmat_kernels::gemm::problem::Matrices;
use warpmat_kernels::geometry::tiled::TILE as SPLIT_TILE;
use warpmat_simt::wgmma::ROW_WORDS;
use warpmat_simt::{Grid, View, ViewMut};

use super::split_k::run_split_k;
use super::table::{PlaneKernels, Products};
use super::{GemmKernel, GemmShape, cost};
use crate::Result;
use crate::plan::elementwise::combine_views;
use crate::plan::{NO_FLAG, Queue, create_view, fill};

/// The maximum size of one panel's planes. With the split-K workspace, a call stays under 2 GiB.
const MAX_PLANE_BYTES: usize = 13 << 27;

/// The K dimension is halved only for an output up to this size, since each halving allocates another copy of the
/// output.
const MAX_K_HALVING_OUTPUT_BYTES: usize = 16 << 20;

/// Recursively halves the product into *panels* until their planes fit [`MAX_PLANE_BYTES`]. The split depends only on
/// the shape, so rounding is reproducible.
pub(super) fn multiply_in_panels<T: Products>(
    queue: &mut impl Queue,
    gemm: &GemmKernel<T>,
    kernels: &PlaneKernels<T>,
    out: ViewMut<T>,
    a: View<T>,
    b: View<T>,
) -> Result<()> {
    let shape @ GemmShape { m, k, n } = GemmShape::from_operands(a, b);
    let (shape_a, shape_b) = get_plane_shapes(gemm, kernels, shape);
    if (shape_a.0 * (shape_a.1 + shape_b.1)).saturating_mul(4) <= MAX_PLANE_BYTES {
        return queue.scope(|queue| multiply_panel(queue, gemm, kernels, out, a, b));
    }

    let halve = |len: usize| len.div_ceil(2).next_multiple_of(gemm.tile.1);
    if k > m.max(n) && m * n * size_of::<T>() <= MAX_K_HALVING_OUTPUT_BYTES {
        multiply_in_panels(
            queue,
            gemm,
            kernels,
            out,
            a.window((0, 0), (m, halve(k))),
            b.window((0, 0), (halve(k), n)),
        )?;
        queue.scope(|queue| {
            let second_partial = queue.scratch((m, n))?.view_mut();
            multiply_in_panels(queue, gemm, kernels, second_partial, a.skip(0, halve(k)), b.skip(halve(k), 0))?;
            combine_views::<T>(queue, (out, 0), Op::Add, [*out, *second_partial].map(Operand::matrix), NO_FLAG)
        })
    } else if m >= n {
        [0, halve(m)].into_iter().try_for_each(|top| {
            multiply_in_panels(
                queue,
                gemm,
                kernels,
                out.window((top, 0), (halve(m), n)),
                a.window((top, 0), (halve(m), k)),
                b,
            )
        })
    } else {
        [0, halve(n)].into_iter().try_for_each(|left| {
            multiply_in_panels(
                queue,
                gemm,
                kernels,
                out.window((0, left), (m, halve(n))),
                a,
                b.window((0, left), (k, halve(n))),
            )
        })
    }
}

/// The shapes, in words, of the planes of A and of B.
fn get_plane_shapes<T: Products>(
    gemm: &GemmKernel<T>,
    kernels: &PlaneKernels<T>,
    GemmShape { m, k, n }: GemmShape,
) -> ((usize, usize), (usize, usize)) {
    let rows = k.next_multiple_of(gemm.tile_k) * kernels.bits / (ROW_WORDS * 32);
    ((rows, m.next_multiple_of(gemm.tile.0) * ROW_WORDS), (rows, n.next_multiple_of(gemm.tile.1) * ROW_WORDS))
}

fn multiply_panel<T: Products>(
    queue: &mut impl Queue,
    gemm: &GemmKernel<T>,
    kernels: &PlaneKernels<T>,
    out: ViewMut<T>,
    a: View<T>,
    b: View<T>,
) -> Result<()> {
    let shape = GemmShape::from_operands(a, b);
    let (shape_a, shape_b) = get_plane_shapes(gemm, kernels, shape);
    let (planes_a, planes_b) = (queue.scratch(shape_a)?.view_mut(), queue.scratch(shape_b)?.view_mut());
    let ranges = queue.scratch::<i32>((1, 2))?;
    fill(queue, ranges.into(), 0)?;
    let ranges = create_view(ranges.address(), (1, 2), 2);

    let padded = ((shape_a.1 + shape_b.1) / ROW_WORDS, shape.k.next_multiple_of(gemm.tile_k));
    let split = (kernels.split)(a.is_aligned() && b.is_aligned());
    queue.launch(split.on(Grid::covering(padded, (SPLIT_TILE, SPLIT_TILE)), (planes_a, planes_b, ranges, a, b)))?;

    let aligned = out.is_aligned() && a.is_aligned() && b.is_aligned();
    let (split_k, _) = cost::choose_split_k(&queue.get_profile(), gemm, shape, aligned);
    let grid = |tile| Grid::new(shape.count_tiles(tile), split_k.count);
    let planes = Planes { a: *planes_a, b: *planes_b, ranges: *ranges, rows: shape.m };
    run_split_k(queue, out, split_k.count, |queue, partials| {
        queue.launch((kernels.multiply)().on(grid(gemm.tile), (split_k.describe_problem(partials, planes),)))?;
        let fallback = kernels.fallback.map(|select_variant| {
            select_variant(aligned)
                .on(grid(fma_fallback::TILE), (split_k.describe_problem(partials, Matrices { a, b }), *ranges))
        });
        fallback.map_or(Ok(()), |launch| queue.launch(launch))
    })
}

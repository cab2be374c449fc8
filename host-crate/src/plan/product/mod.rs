//! Plans for matrix products (GEMM).
//!
//! A product with few outputs and a long K dimension would leave most SMs idle. *Split-K* then divides K into
//! partitions, whose partial products are summed in a fixed order.

mod cost;
mod matvec;
mod planes;
mod problem;
mod split_k;
mod table;
#[cfg(feature = "tuning")]
pub(super) mod tuning;

use warpmat_kernels::gemm::problem::Matrices;
use warpmat_simt::{Grid, View, ViewMut};

pub(super) use self::problem::{GemmShape, SplitK};
use self::split_k::run_split_k;
pub(crate) use self::table::GemmKernel;
use self::table::Method;
pub use self::table::Products;
use super::arena::Arena;
use super::geometry::{to_pitched_view, write_pitched};
use super::{Queue, Region, fill, is_sector_aligned};
use crate::{Result, Tier};

/// Which kernel computes a product.
#[derive(Clone, Copy)]
pub(crate) enum KernelSelection<'a, T: Products> {
    /// The kernel of this tier or a lower one that the cost model predicts to be fastest.
    Fastest(Tier),
    Forced(&'a GemmKernel<T>),
}

pub(crate) fn product<T: Products>(
    queue: &mut impl Queue,
    out: Region<T>,
    a: Region<T>,
    b: Region<T>,
    selection: KernelSelection<'_, T>,
) -> Result<()> {
    match selection {
        _ if a.shape.1 == 0 => fill(queue, out, T::ZERO),
        KernelSelection::Fastest(_) if b.shape.1 == 1 => matvec::plan_matvec(queue, out, a, b),
        _ => {
            let (a, b) = (to_pitched_view(queue, a)?, to_pitched_view(queue, b)?);
            write_pitched(queue, out, |queue, out| multiply(queue, out, a, b, selection))
        }
    }
}

fn multiply<T: Products>(
    queue: &mut impl Queue,
    out: ViewMut<T>,
    a: View<T>,
    b: View<T>,
    selection: KernelSelection<'_, T>,
) -> Result<()> {
    let (shape, aligned) = (GemmShape::from_operands(a, b), is_vectorized(out, a, b));
    let kernel = match selection {
        KernelSelection::Forced(kernel) => kernel,
        KernelSelection::Fastest(tier) => cost::select_kernel(&queue.get_profile().capped_at(tier), shape, aligned),
    };
    match kernel.method {
        Method::Direct(select_variant) => {
            let (split_k, _) = cost::choose_split_k(&queue.get_profile(), kernel, shape, aligned);
            let grid = Grid::new(shape.count_tiles(kernel.tile), split_k.count);
            run_split_k(queue, out, split_k.count, |queue, partials| {
                queue.launch(select_variant(aligned).on(grid, (split_k.describe_problem(partials, Matrices { a, b }),)))
            })
        }
        Method::Planes(kernels) => {
            Arena::run(queue, |queue| planes::multiply_in_panels(queue, kernel, kernels, out, a, b))
        }
    }
}

/// Whether vectorised accesses are possible, and faster. Vectors of `f64` bypass the L1 cache, which is slower than
/// scalar copies through it unless each row starts on a sector boundary.
fn is_vectorized<T: Products>(out: ViewMut<T>, a: View<T>, b: View<T>) -> bool {
    let should_vectorize = |operand: View<T>| {
        operand.is_aligned()
            && (size_of::<T>() == 4 || is_sector_aligned(operand.address(), operand.pitch() * size_of::<T>()))
    };
    out.is_aligned() && should_vectorize(a) && should_vectorize(b)
}

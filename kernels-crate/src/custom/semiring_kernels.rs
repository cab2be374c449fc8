//! The kernels of a [`Semiring`]: the [register-tiled main loop](crate::gemm::mainloop::fma), and the split-K reduction.

use core::hint::black_box;

use warpmat_simt::expansion::run_pure;
use warpmat_simt::{Param, Scalar, View, ViewMut, thread};

use super::body::{Body, create_opaque_bits};
use super::traits::Semiring;
use crate::gemm::mainloop::block_tile::{Arithmetic, BlockTile};
use crate::gemm::problem::Problem;

type NarrowTile<T> = BlockTile<T, 16, 2, 2>;
type WideTile<T> = BlockTile<T, 16, 2, 1>;

/// The rows and columns that a block computes.
pub const fn get_tile_shape<T: Scalar>() -> (usize, usize) {
    assert!(size_of::<T>() >= 4, "a semiring's elements have 4 or 8 bytes");
    if size_of::<T>() == 4 { NarrowTile::<T>::SIZE } else { WideTile::<T>::SIZE }
}

pub use crate::gemm::mainloop::block_tile::TILE_K;

/// A semiring as the main loop's arithmetic.
#[derive(Clone, Copy)]
struct Custom<Op> {
    operation: Op,
    /// Whether the sums are complete, since there is one split-K partition.
    is_complete: bool,
}

impl<T: Scalar, Op: Semiring<T>> Arithmetic<T> for Custom<Op> {
    const ACCEPTS_ZEROS: bool = false;
    const ROUNDS_SUMS: bool = false;

    #[inline(always)]
    fn get_identity(self) -> T {
        run_pure(|| self.operation.identity())
    }

    #[inline(always)]
    fn add(self, left: T, right: T) -> T {
        run_pure(|| self.operation.add(left, right))
    }

    #[inline(always)]
    fn accumulate(self, sum: T, a: T, b: T) -> T {
        run_pure(
            #[inline(always)]
            || self.operation.accumulate(sum, a, b),
        )
    }

    #[inline(always)]
    fn finish(self, sum: T) -> T {
        if self.is_complete { run_pure(|| self.operation.finish(sum)) } else { sum }
    }
}

/// The kernel's variant is `ALIGNED`.
impl<T: Scalar, Op: Semiring<T>> Body<Op, T> for Problem<T> {
    const SHARED_BYTES: usize =
        if size_of::<T>() == 4 { NarrowTile::<T>::SHARED_BYTES } else { WideTile::<T>::SHARED_BYTES };
    /// 0 sets no bound. Under a bound of 1, ptxas for `sm_120` hoists `f64` arithmetic until it spills.
    const MIN_BLOCKS: usize = if size_of::<T>() == 4 { 1 } else { 0 };

    #[inline(always)]
    fn run<const ALIGNED: bool>(self, operation: Op) {
        let arithmetic = Custom { operation, is_complete: self.partition_len >= self.operands.a.cols() };
        if const { get_tile_shape::<T>().1 == NarrowTile::<T>::SIZE.1 } {
            NarrowTile::<T>::gemm::<_, ALIGNED>(self, arithmetic);
        } else {
            WideTile::<T>::gemm::<_, ALIGNED>(self, arithmetic);
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        let [sum, a, b] = [(); 3].map(|()| T::from_raw(create_opaque_bits()));
        black_box([operation.identity(), operation.add(a, b), operation.accumulate(sum, a, b), operation.finish(sum)]);
    }
}

/// Adds partial products, which are stacked vertically. Thread `(x, y)` of the grid takes element `(y, x)` of `out`.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct PartialProducts<T> {
    pub out: ViewMut<T>,
    pub partials: View<T>,
    pub count: usize,
}

impl<T: Scalar, Op: Semiring<T>> Body<Op, T> for PartialProducts<T> {
    #[inline(always)]
    fn run<const VARIANT: bool>(self, operation: Op) {
        let (index, arithmetic) = (thread::index_2d(), Custom { operation, is_complete: true });
        if self.out.contains(index.y, index.x) {
            let terms =
                (0..self.count).map(|partition| self.partials.load(partition * self.out.rows() + index.y, index.x));
            let sum = terms.fold(arithmetic.get_identity(), |sum, term| arithmetic.add(sum, term));
            self.out.store(index.y, index.x, arithmetic.finish(sum));
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        <Problem<T> as Body<Op, T>>::probe(operation);
    }
}

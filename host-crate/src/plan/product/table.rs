//! The GEMM kernels of each element type.

use warpmat_kernels::Number;
use warpmat_kernels::gemm::mainloop::{dmma, fma, imma, wgmma};
use warpmat_kernels::gemm::ozaki::scheme::SplitScheme;
use warpmat_kernels::gemm::ozaki::split::{self, Planes};
use warpmat_kernels::gemm::problem::Problem;
use warpmat_kernels::geometry::tiled::TILE as SPLIT_TILE;
use warpmat_simt::{Kernel, View, ViewMut};

use crate::Tier;
use crate::device_profile::Unit;
use crate::plan::cost_parameters::KernelCost;
use crate::plan::tuned;

const SPLIT_K_WAVES: &[usize] = &[0, 1, 2, 3];

/// An element type's GEMM kernels. Other crates cannot name this trait, which seals `Element`.
pub trait Products: Number {
    #[doc(hidden)]
    const TABLE: &[GemmKernel<Self>];
}

/// A GEMM kernel, with its tile shape and its cost.
#[derive(Clone, Copy)]
pub struct GemmKernel<T: 'static> {
    /// The kernel's name, without type or flags.
    pub(crate) name: &'static str,
    /// The lowest tier that has it.
    pub(crate) tier: Tier,
    /// The unit that bounds its throughput.
    pub(super) unit: Unit,
    pub(super) tile: (usize, usize),
    /// The size of a K tile. Split-K partitions start on multiples of it.
    pub(super) tile_k: usize,
    pub(super) method: Method<T>,
    /// Occupancy, in resident blocks per SM. That many on every SM are one *wave*.
    pub(super) blocks_per_sm: usize,
    /// The wave counts that split-K may fill. A count of 0 means no split.
    pub(super) split_k_waves: &'static [usize],
    pub(crate) cost: KernelCost,
}

#[derive(Clone, Copy)]
pub(super) enum Method<T: 'static> {
    Direct(VariantSelector<DirectArgs<T>>),
    Planes(&'static PlaneKernels<T>),
}

/// Selects a kernel variant by whether all its views are aligned.
type VariantSelector<A> = fn(bool) -> Kernel<A>;

/// The arguments of a kernel that reads the operands directly, without splitting them into planes.
type DirectArgs<T> = (Problem<T>,);
type SplitArgs<T> = (ViewMut<u32>, ViewMut<u32>, ViewMut<u32>, View<T>, View<T>);
type PlaneArgs<T> = (Problem<T, Planes>,);
type FallbackArgs<T> = (Problem<T>, View<u32>);

pub(super) struct PlaneKernels<T> {
    /// The total bit width of an element's parts.
    pub bits: usize,
    pub split: VariantSelector<SplitArgs<T>>,
    pub multiply: fn() -> Kernel<PlaneArgs<T>>,
    /// The kernel that computes the product when the input cannot be split.
    pub fallback: Option<VariantSelector<FallbackArgs<T>>>,
}

macro_rules! direct {
    ($module:ident::$name:ident, $tier:ident, $unit:ident, $blocks_per_sm:literal, $cost:ident) => {
        GemmKernel {
            name: stringify!($name),
            tier: Tier::$tier,
            unit: Unit::$unit,
            tile: $module::$name::TILE,
            tile_k: $module::$name::TILE_K,
            method: Method::Direct($module::$name::kernel),
            blocks_per_sm: $blocks_per_sm,
            split_k_waves: SPLIT_K_WAVES,
            cost: tuned::$cost,
        }
    };
}

macro_rules! planes {
    ($module:ident::$name:ident, $tier:ident, $fallback:expr, $blocks_per_sm:literal, $cost:ident) => {
        GemmKernel {
            name: stringify!($name),
            tier: Tier::$tier,
            unit: Unit::TensorByte,
            tile: $module::$name::TILE,
            tile_k: Self::TILE_K.next_multiple_of(SPLIT_TILE),
            method: Method::Planes(&PlaneKernels {
                bits: Self::PARTS * Self::PART_BITS,
                split: split::split::kernel,
                multiply: $module::$name::kernel,
                fallback: $fallback,
            }),
            blocks_per_sm: $blocks_per_sm,
            split_k_waves: SPLIT_K_WAVES,
            cost: tuned::$cost,
        }
    };
}

impl Products for i32 {
    const TABLE: &[GemmKernel<Self>] = &[
        planes!(wgmma::wgmma_128x256, Hopper, None, 1, I32_WGMMA_128X256),
        planes!(imma::imma_128x256, Portable, None, 1, I32_IMMA_128X256),
        direct!(fma::fma_128x256, Baseline, I32, 1, I32_FMA_128X256),
        direct!(fma::fma_128x64, Baseline, I32, 2, I32_FMA_128X64),
        direct!(fma::fma_64x64, Baseline, I32, 2, I32_FMA_64X64),
        direct!(fma::fma_16x256, Baseline, I32, 2, I32_FMA_16X256),
        direct!(fma::fma_256x16, Baseline, I32, 2, I32_FMA_256X16),
    ];
}

impl Products for f32 {
    const TABLE: &[GemmKernel<Self>] = &[
        planes!(wgmma::wgmma_128x256, Hopper, Some(fma::fma_fallback::kernel), 1, F32_WGMMA_128X256),
        planes!(wgmma::wgmma_128x128, Hopper, Some(fma::fma_fallback::kernel), 1, F32_WGMMA_128X128),
        direct!(fma::fma_128x256, Baseline, F32, 1, F32_FMA_128X256),
        direct!(fma::fma_128x64, Baseline, F32, 2, F32_FMA_128X64),
        direct!(fma::fma_96x128, Baseline, F32, 2, F32_FMA_96X128),
        direct!(fma::fma_128x96, Baseline, F32, 2, F32_FMA_128X96),
        direct!(fma::fma_128x32, Baseline, F32, 2, F32_FMA_128X32),
        direct!(fma::fma_64x192, Baseline, F32, 2, F32_FMA_64X192),
        direct!(fma::fma_64x128, Baseline, F32, 2, F32_FMA_64X128),
        direct!(fma::fma_64x64, Baseline, F32, 2, F32_FMA_64X64),
        direct!(fma::fma_32x256, Baseline, F32, 2, F32_FMA_32X256),
        direct!(fma::fma_16x256, Baseline, F32, 2, F32_FMA_16X256),
        direct!(fma::fma_256x16, Baseline, F32, 2, F32_FMA_256X16),
    ];
}

impl Products for f64 {
    const TABLE: &[GemmKernel<Self>] = &[
        direct!(dmma::dmma_ring_128x128, Hopper, TensorF64, 1, F64_DMMA_RING_128X128),
        direct!(dmma::dmma_ring_96x128, Hopper, TensorF64, 1, F64_DMMA_RING_96X128),
        direct!(dmma::dmma_ring_128x64, Hopper, TensorF64, 1, F64_DMMA_RING_128X64),
        direct!(dmma::dmma_ring_32x128, Hopper, TensorF64, 1, F64_DMMA_RING_32X128),
        direct!(dmma::dmma_ring_64x64, Hopper, TensorF64, 2, F64_DMMA_RING_64X64),
        direct!(dmma::dmma_64x128, Sm90, TensorF64, 2, F64_DMMA_64X128),
        direct!(dmma::dmma_64x64, Sm90, TensorF64, 3, F64_DMMA_64X64),
        direct!(dmma::dmma_32x128, Sm90, TensorF64, 3, F64_DMMA_32X128),
        direct!(dmma::dmma_64x32, Sm90, TensorF64, 4, F64_DMMA_64X32),
        direct!(dmma::dmma_32x32, Sm90, TensorF64, 7, F64_DMMA_32X32),
        direct!(fma::fma_128x64, Baseline, F64, 1, F64_FMA_128X64),
        direct!(fma::fma_64x64, Baseline, F64, 2, F64_FMA_64X64),
    ];
}

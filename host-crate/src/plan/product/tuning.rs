//! Each kernel and split-K factor that the GEMM cost model chooses among, as a candidate for the tuner.

use std::slice;

use warpmat_simt::{View, ViewMut};

use super::cost::{choose_split_k, estimate_time};
use super::{GemmKernel, GemmShape, KernelSelection, Products, SplitK, is_vectorized, multiply};
use crate::plan::Queue;
use crate::plan::cost_parameters::{GemmCost, KernelCost};
use crate::{DeviceProfile, Result};

/// A product with one fixed kernel and split-K factor.
#[derive(Clone, Copy)]
pub(crate) struct GemmCandidate<T: Products> {
    /// Of its kernel, in `T::TABLE`.
    pub table_index: usize,
    kernel: GemmKernel<T>,
    split_k: SplitK,
    profile: DeviceProfile,
    views: (ViewMut<T>, View<T>, View<T>),
}

impl<T: Products> GemmCandidate<T> {
    /// The distinct candidates for a product that is not empty.
    pub fn list(profile: DeviceProfile, views @ (out, a, b): (ViewMut<T>, View<T>, View<T>)) -> Vec<Self> {
        let (shape, aligned) = (GemmShape::from_operands(a, b), is_vectorized(out, a, b));
        let kernels = T::TABLE.iter().enumerate().filter(|(_, kernel)| kernel.tier <= profile.tier);
        let mut candidates = Vec::from_iter(kernels.flat_map(|(table_index, kernel)| {
            kernel.split_k_waves.iter().map(move |waves| {
                let kernel = GemmKernel { split_k_waves: slice::from_ref(waves), ..*kernel };
                Self {
                    table_index,
                    kernel,
                    split_k: choose_split_k(&profile, &kernel, shape, aligned).0,
                    profile,
                    views,
                }
            })
        }));
        candidates.dedup_by_key(|candidate| (candidate.table_index, candidate.split_k.count));
        candidates
    }

    pub fn estimate_time(&self, shared_cost: &GemmCost, cost: KernelCost) -> f32 {
        let ((out, a, b), kernel) = (self.views, GemmKernel { cost, ..self.kernel });
        estimate_time(
            shared_cost,
            &self.profile,
            &kernel,
            GemmShape::from_operands(a, b),
            self.split_k,
            is_vectorized(out, a, b),
        )
    }

    pub fn run(&self, queue: &mut impl Queue) -> Result<()> {
        let (out, a, b) = self.views;
        multiply(queue, out, a, b, KernelSelection::Forced(&self.kernel))
    }
}

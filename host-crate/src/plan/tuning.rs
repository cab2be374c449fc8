//! All cost parameters as one vector, which the tuner fits: those of the reduction, of GEMM, and of each GEMM kernel.

use std::fmt::Debug;
use std::ops::Range;

use warpmat_simt::DType;

use super::cost_parameters::{GemmCost, KernelCost, ReductionCost};
pub(crate) use super::product::tuning::GemmCandidate;
pub(crate) use super::reduce::tuning::ReductionCandidate;
use super::{Products, tuned};

const GEMM_START: usize = ReductionCost::LEN;
const KERNELS_START: usize = GEMM_START + GemmCost::LEN;

/// An estimate in microseconds, as a function of the parameter vector.
pub struct Estimator {
    /// Computes the estimate.
    pub estimate_time: Box<EstimateTime>,
    /// The indices of the parameters that it reads.
    pub parameter_indices: Vec<usize>,
}

type EstimateTime = dyn Fn(&[f32]) -> f32;

impl Estimator {
    pub(crate) fn from_reduction(estimate_time: impl Fn(&ReductionCost) -> f32 + 'static) -> Self {
        Self {
            estimate_time: Box::new(move |values| estimate_time(&ReductionCost::from_prefix(values))),
            parameter_indices: (0..GEMM_START).collect(),
        }
    }

    pub(crate) fn from_gemm<T: Products>(candidate: GemmCandidate<T>) -> Self {
        let first_of_type = list_kernels().position(|(dtype, ..)| dtype == T::DTYPE).expect("the type has kernels");
        let range = locate_kernel(first_of_type + candidate.table_index);
        Self {
            parameter_indices: (GEMM_START..KERNELS_START).chain(range.clone()).collect(),
            estimate_time: Box::new(move |values| {
                candidate.estimate_time(
                    &GemmCost::from_prefix(&values[GEMM_START..]),
                    KernelCost::from_prefix(&values[range.start..]),
                )
            }),
        }
    }
}

/// The parameter vector that plans use.
pub fn get_parameters() -> Vec<f32> {
    let shared = tuned::REDUCTION.to_array().into_iter().chain(tuned::GEMM.to_array());
    shared.chain(list_kernels().flat_map(|(.., cost)| cost.to_array())).collect()
}

/// The text of `plan/tuned.rs` for the parameter vector `values`.
pub fn format_parameters(values: &[f32]) -> String {
    fn format_constant(name: &str, type_name: &str, value: impl Debug) -> String {
        format!("\npub(super) const {name}: {type_name} = {value:#?};\n")
    }
    let mut text =
        String::from("//! The values of the cost models' parameters. `cargo xtask tune` generates this file.\n\n");
    text += "use super::cost_parameters::{GemmCost, KernelCost, ReductionCost};\n";
    text += &format_constant("REDUCTION", "ReductionCost", ReductionCost::from_prefix(values));
    text += &format_constant("GEMM", "GemmCost", GemmCost::from_prefix(&values[GEMM_START..]));
    for (index, (dtype, name, _)) in list_kernels().enumerate() {
        let cost = KernelCost::from_prefix(&values[locate_kernel(index)]);
        text += &format_constant(&format!("{dtype:?}_{name}").to_uppercase(), "KernelCost", cost);
    }
    text
}

fn locate_kernel(index: usize) -> Range<usize> {
    let start = KERNELS_START + index * KernelCost::LEN;
    start..start + KernelCost::LEN
}

fn list_kernels() -> impl Iterator<Item = (DType, &'static str, KernelCost)> {
    fn list<T: Products>() -> impl Iterator<Item = (DType, &'static str, KernelCost)> {
        T::TABLE.iter().map(|kernel| (T::DTYPE, kernel.name, kernel.cost))
    }
    list::<i32>().chain(list::<f32>()).chain(list::<f64>())
}

#[test]
fn formatting_the_parameters_reproduces_their_file() {
    assert_eq!(format_parameters(&get_parameters()), include_str!("tuned.rs"));
}

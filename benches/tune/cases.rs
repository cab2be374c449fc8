//! Products and reductions of random shapes.

use fastrand::Rng;
use warpmat::tuning::{Candidate, list_gemm_candidates, list_reduction_candidates};
use warpmat::{Axis, Device, Element, Expr, Float, MatmulElement, Matrix, Result, Shape};
use warpmat_benches::{generate_matrix, hash_to_uniform};

/// The largest dimension of a product. A reduction has up to its square of elements.
pub const MAX_SIZE: usize = 8192;
const MIN_SIZE: usize = 16;

type Visitor<'a> = &'a mut dyn FnMut(Vec<Candidate<'_>>) -> Result<()>;

/// Creates one case up to a maximum size, and passes its candidates to the visitor.
type CaseGenerator = fn(&Device, &mut Rng, usize, Visitor<'_>) -> Result<()>;

pub const CASE_GENERATORS: [CaseGenerator; 5] = [
    generate_product::<i32>,
    generate_product::<f32>,
    generate_product::<f64>,
    generate_reduction::<f32>,
    generate_reduction::<f64>,
];

fn generate_product<T: MatmulElement>(
    device: &Device,
    rng: &mut Rng,
    max_size: usize,
    visit: Visitor<'_>,
) -> Result<()> {
    let alignment = pick_alignment(rng);
    let [m, k, n] = [(); 3].map(|()| pick_log_uniform(rng, MIN_SIZE, max_size).next_multiple_of(alignment));
    let (a, b) = (generate_operand::<T>(device, (m, k), 1)?, generate_operand(device, (k, n), 2)?);
    visit(list_gemm_candidates(&mut Matrix::zeros(device, (m, n))?, &a, &b)?)
}

fn generate_reduction<T: Float>(device: &Device, rng: &mut Rng, max_size: usize, visit: Visitor<'_>) -> Result<()> {
    let len = pick_log_uniform(rng, MIN_SIZE.pow(2), max_size.pow(2));
    let cols = pick_log_uniform(rng, 1, len).next_multiple_of(pick_alignment(rng));
    let (shape, axis) = ((len.div_ceil(cols), cols), [Axis(0), Axis(1), Axis::BOTH][rng.usize(..3)]);
    let (a, b) = (generate_operand::<T>(device, shape, 1)?, generate_operand(device, shape, 2)?);
    let terms = if rng.usize(..4) == 0 { &a * &b } else { Expr::from(&a) };
    visit(list_reduction_candidates(&mut terms.sum_axis(axis)?, &terms, axis, rng.bool())?)
}

fn pick_alignment(rng: &mut Rng) -> usize {
    if rng.bool() { 8 } else { 1 }
}

fn pick_log_uniform(rng: &mut Rng, min: usize, max: usize) -> usize {
    (min as f64 * (max as f64 / min as f64).powf(rng.f64())).round() as usize
}

/// Elements with all the bits of an `i32`, since tensor cores skip the planes that small integers leave empty.
fn generate_operand<T: Element>(device: &Device, shape: Shape, seed: u32) -> Result<Matrix<T>> {
    generate_matrix(device, shape, seed, |hash| hash_to_uniform(hash) * f64::from(i32::MAX))?.cast().eval()
}

#[cfg(test)]
mod tests {
    use warpmat::DeviceProfile;

    use super::*;

    #[test]
    fn every_candidate_computes_the_result() -> Result<()> {
        let device = Device::emulator_with_profile(DeviceProfile::H100);
        let (a, b) = (generate_operand::<i32>(&device, (9, 600), 1)?, generate_operand(&device, (600, 10), 2)?);
        let c = (a.cast::<f32>() / 1e7).round().eval()?;
        let (mut product, mut sums, terms) = (a.matmul(&b)?, c.sum_axis(Axis(1))?, Expr::from(&c));
        let (expected_product, expected_sums) = (product.to_vec()?, sums.to_vec()?);

        let candidate_count = list_gemm_candidates(&mut product, &a, &b)?.len();
        assert!(candidate_count > device.matmul_kernels::<i32>().len(), "some candidates use split-K");
        for index in 0..candidate_count {
            product.fill(0)?;
            (list_gemm_candidates(&mut product, &a, &b)?[index].run)()?;
            assert_eq!(product.to_vec()?, expected_product, "candidate {index}");
        }

        let candidate_count = list_reduction_candidates(&mut sums, &terms, Axis(1), false)?.len();
        assert!(candidate_count > 1);
        for index in 0..candidate_count {
            (list_reduction_candidates(&mut sums, &terms, Axis(1), false)?[index].run)()?;
            assert_eq!(sums.to_vec()?, expected_sums, "candidate {index}");
        }
        Ok(())
    }
}

//! Edge cases of splitting `i32` into bytes, and `f32` into `bf16`.

use fastrand::Rng;
use warpmat_tests::HostMatrix;

use crate::product::{check_each_family, select_kernel_per_family};

/// Each range needs a different byte count, or a different sign for the top byte, than the previous range.
const RANGES: [(i32, i32); 9] = [
    (0, 0),
    (0, 255),
    (-128, 127),
    (-129, 5),
    (0, 256),
    (0, 65_535),
    (-(1 << 23), 9),
    (0, 1 << 24),
    (i32::MIN, i32::MAX),
];

/// Random values in `low..=high`, including both bounds.
pub fn generate_in_range((low, high): (i32, i32), shape: (usize, usize), seed: u64) -> HostMatrix<i32> {
    let mut rng = Rng::with_seed(seed);
    let mut host = HostMatrix::from_fn(shape, |_, _| rng.i32(low..=high));
    let last = host.elements.len() - 1;
    [host.elements[0], host.elements[last]] = [low, high];
    host
}

#[test]
fn every_pair_of_i32_ranges_is_exact() {
    for left in RANGES {
        RANGES.into_iter().for_each(|right| {
            check_each_family(&generate_in_range(left, (3, 70), 1), &generate_in_range(right, (70, 5), 2))
        });
    }
}

/// Scales on both sides of every limit of the tensor-core path.
#[test]
fn f32_of_any_magnitude_is_within_the_error_bound() {
    let scaled = |shape, exponent, seed| {
        let mut rng = Rng::with_seed(seed);
        HostMatrix::from_fn(shape, |_, _| {
            (rng.f32() + 1.0) * if rng.bool() { 0.5 } else { -0.5 } * 2.0_f64.powi(exponent) as f32
        })
    };
    let small = [(-125, 110), (-112, 40), (-109, 40), (-104, 30), (-101, 30), (-39, -38), (-55, -55)];
    let large = [(48, 48), (56, 56), (60, 60), (112, -60), (114, -60), (120, -60), (127, -20)];
    for (left, right) in small.into_iter().chain(large) {
        check_each_family(&scaled((5, 70), left, 1), &scaled((70, 6), right, 2));
    }
}

/// Most elements have ordinary magnitude, but in one row and column the low-order passes are subnormal.
#[test]
fn subnormal_partial_terms_keep_the_error_bound() {
    let (a, b) = generate_tiny_row_and_column();
    check_each_family(&a, &b);
}

/// A large first row and column keep the product on tensor cores. The other results are normal, but only just.
#[test]
fn products_near_the_smallest_normal_keep_the_error_bound() {
    for (k_len, exponent) in [(1, -36), (1, -33), (4, -36), (40, -36)] {
        let mut rng = Rng::with_seed(k_len as u64);
        let mut sample =
            |is_large: bool, exponent| if is_large { 2.0 } else { (1.0 + rng.f32()) * 2_f32.powi(exponent) };
        let a = HostMatrix::from_fn((30, k_len), |row, _| sample(row == 0, -90));
        let b = HostMatrix::from_fn((k_len, 30), |_, col| sample(col == 0, exponent));
        for kernel in select_kernel_per_family::<f32>() {
            let product = HostMatrix::download(&a.upload().matmul_with(&b.upload(), kernel).unwrap());
            product.assert_each(kernel, |y, x, actual| {
                let exact: f64 = (0..k_len).map(|k| f64::from(a.at(y, k)) * f64::from(b.at(k, x))).sum();
                (f64::from(actual) - exact).abs() <= (k_len + 2) as f64 * 2_f64.powi(-24) * exact
            });
        }
    }
}

pub fn generate_tiny_row_and_column() -> (HostMatrix<f32>, HostMatrix<f32>) {
    let (a, b) = (HostMatrix::<f32>::random((4, 200), 1), HostMatrix::<f32>::random((200, 4), 2));
    let shrink = |value: f32, index| if index == 0 { value * 2.0_f32.powi(-60) } else { value };
    (
        HostMatrix::from_fn(a.shape, |y, x| shrink(a.at(y, x), y)),
        HostMatrix::from_fn(b.shape, |y, x| shrink(b.at(y, x), x)),
    )
}

/// Freed planes are reused without clearing, so a product must overwrite every element it reads, padding included.
#[test]
fn stale_scratch_does_not_reach_a_result() {
    for _ in 0..2 {
        check_each_family(
            &HostMatrix::from_fn((128, 64), |_, _| f32::NAN),
            &HostMatrix::from_fn((64, 256), |_, _| f32::NAN),
        );
        check_each_family(&HostMatrix::<f32>::random((100, 50), 1), &HostMatrix::random((50, 200), 2));
    }
}

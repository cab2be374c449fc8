//! Sums.

use warpmat::Matrix;
use warpmat_tests::{HostMatrix, TestElement, device, edge_case_shapes, for_each_type};

for_each_type!(is_within_the_error_bound, is_deterministic_and_preserves_its_input);
for_each_type!(floats: small_terms_are_not_absorbed_by_a_large_one, infinities_and_nans_propagate);

fn is_within_the_error_bound<T: TestElement>() {
    let block_boundary_shapes = [8191, 8192, 8193, 2 * 8192 + 3].map(|len| (1, len));
    edge_case_shapes().chain(block_boundary_shapes).for_each(|shape| HostMatrix::<T>::random(shape, 1).check_sum());
}

fn is_deterministic_and_preserves_its_input<T: TestElement>() {
    let host = HostMatrix::<T>::random((300, 301), 1);
    let matrix = host.upload();
    let first = matrix.sum().unwrap();
    assert!((0..5).all(|_| matrix.sum().unwrap() == first));
    HostMatrix::download(&matrix).assert_bits_eq("input", &host);
}

/// Sequential summation loses all of these small terms, and pairwise summation loses a few.
fn small_terms_are_not_absorbed_by_a_large_one<T: TestElement>() {
    let below_half_ulp = T::from_f64(if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON } * 0.49);
    for len in [32, 1000, 100_000] {
        HostMatrix::from_fn((1, len), |_, col| if col == 0 { T::ONE } else { below_half_ulp }).check_sum();
    }
}

fn infinities_and_nans_propagate<T: TestElement>() {
    for specials in [[f64::INFINITY, 0.0], [f64::INFINITY, f64::NEG_INFINITY], [0.0, f64::NAN]] {
        let mut host = HostMatrix::<T>::random((100, 100), 1);
        [host.elements[5], host.elements[9999]] = specials.map(T::from_f64);
        host.check_sum();
    }
}

#[test]
fn an_i32_total_does_not_wrap() {
    for value in [i32::MIN, i32::MAX] {
        assert_eq!(Matrix::full(device(), (100, 1000), value).unwrap().sum().unwrap(), i64::from(value) * 100_000);
    }
}

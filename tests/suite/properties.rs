//! Property tests on random shapes, from a fixed seed.

use approx::assert_abs_diff_eq;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warpmat_tests::{HostMatrix, TestElement, for_each_type};

use crate::BORDERS;

for_each_type!(
    arithmetic_and_sums_match_the_reference,
    geometry_matches_the_reference,
    products_match_the_reference,
    filters_match_the_reference
);

/// Runs `property` on 24 values. A failure is shrunk to a small one.
fn for_all<S: Strategy>(strategy: S, property: impl Fn(S::Value)) {
    let config = Config { cases: 24, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&strategy, |value| {
        property(value);
        Ok(())
    });
    result.unwrap();
}

/// Tiny, arbitrary or aligned, each a third of the time.
fn any_length(max_len: usize) -> impl Strategy<Value = usize> {
    prop_oneof![0..6_usize, 0..=max_len, (0..=max_len / 4).prop_map(|multiple| multiple * 4)]
}

fn arithmetic_and_sums_match_the_reference<T: TestElement>() {
    for_all(((any_length(300), any_length(300)), 0..1000_u64), |(shape, seed)| {
        let a = HostMatrix::<T>::random(shape, seed);
        a.check_arithmetic(&HostMatrix::random(shape, seed + 1));
        a.check_sum();
    });
}

fn geometry_matches_the_reference<T: TestElement>() {
    for_all(((any_length(300), any_length(300)), any_length(100)), |(shape, extra)| {
        let a = HostMatrix::<T>::random(shape, 1);
        a.check_geometry();
        a.check_concatenation(extra);
    });
}

fn products_match_the_reference<T: TestElement>() {
    for_all((any_length(140), any_length(400), any_length(140)), crate::product::check_random_product::<T>);
}

fn filters_match_the_reference<T: TestElement>() {
    for_all(
        ((any_length(150), any_length(150)), (1..12_usize, 1..12_usize), select(&BORDERS[..])),
        |(shape, filter, border)| {
            HostMatrix::<T>::random(shape, 1).check_filter(&HostMatrix::random(filter, 2), border);
        },
    );
}

/// The two sides use different kernels, so this cross-checks `matmul`, `matvec` and `transpose`.
#[test]
fn the_transposed_product_is_associative() {
    for_all((any_length(80), any_length(80), any_length(80)), |(m, k, n)| {
        let [a, b, v] = [(m, k), (k, n), (m, 1)].map(|shape| HostMatrix::<f64>::random(shape, 3).upload());
        let direct = a.matmul(&b).unwrap().transpose().unwrap().matvec(&v).unwrap();
        let stepwise = b.transpose().unwrap().matvec(&a.transpose().unwrap().matvec(&v).unwrap()).unwrap();
        // Each side has m·k terms under 1, and m + k + 4 roundings of half an epsilon.
        let bound = (m * k * (m + k + 4)) as f64 * f64::EPSILON;
        assert_abs_diff_eq!(&direct.to_vec().unwrap()[..], &stepwise.to_vec().unwrap()[..], epsilon = bound);
    });
}

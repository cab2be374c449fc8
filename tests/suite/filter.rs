//! Correlation and convolution.

use warpmat::Shape;
use warpmat_tests::{HostMatrix, Layout, TestElement, for_each_type, run_and_download};

use crate::BORDERS;
use crate::product::{generate_wide_range, generate_with_special_values};

for_each_type!(
    every_filter_width_matches_the_reference,
    thin_matrices_match_the_reference,
    edge_case_shapes_match_the_reference,
    interior_tiles_match_the_reference,
    multi_patch_filters_match_the_reference,
    separable_filter_equals_two_passes
);
for_each_type!(
    floats:
    wide_dynamic_range_is_within_the_error_bound,
    infinities_and_nans_propagate_as_in_the_reference,
);

/// A layout that the small-filter kernel does not support.
const STRIDED: Layout = Layout { steps: (1, 2), ..Layout::CONTIGUOUS };

fn check_all_borders<T: TestElement>(shape: Shape, filter: Shape) {
    BORDERS
        .into_iter()
        .for_each(|border| HostMatrix::<T>::random(shape, 1).check_filter(&HostMatrix::random(filter, 2), border));
}

/// Both kernels are specialised for each width. Interior tiles are read as vectors.
fn every_filter_width_matches_the_reference<T: TestElement>() {
    for (width, border) in (1..=18).zip(BORDERS.into_iter().cycle()) {
        let filter = HostMatrix::random((1 + width % 3, width), 2);
        HostMatrix::<T>::random((90, 260), 1).check_filter(&filter, border);
        HostMatrix::<T>::random((9, 200), 1).with_layout(STRIDED).check_filter(&filter, border);
    }
}

/// The tile shape adapts to a thin matrix, and each of these spans several tiles.
fn thin_matrices_match_the_reference<T: TestElement>() {
    for (shape, border) in [(1, 16_000), (3, 5200), (3, 5201), (17, 900), (40, 400)].into_iter().zip(BORDERS) {
        for filter in [(1, 12), (3, 10), (17, 2)] {
            HostMatrix::<T>::random(shape, 1).check_filter(&HostMatrix::random(filter, 2), border);
            HostMatrix::<T>::random((shape.1, shape.0), 1)
                .check_filter(&HostMatrix::random((filter.1, filter.0), 2), border);
        }
    }
}

fn edge_case_shapes_match_the_reference<T: TestElement>() {
    for shape in [(0, 5), (5, 0), (1, 1), (1, 300), (300, 1), (4, 70), (5, 5), (31, 65), (64, 64), (65, 131)] {
        [(1, 1), (3, 3), (2, 4), (9, 6), (2, 11)].into_iter().for_each(|filter| check_all_borders::<T>(shape, filter));
    }
}

/// A tile whose halo is entirely in bounds needs no border handling.
fn interior_tiles_match_the_reference<T: TestElement>() {
    for filter in [(1, 1), (3, 3), (2, 5), (16, 3), (2, 32), (32, 2)] {
        HostMatrix::<T>::random((150, 260), 1).check_filter(&HostMatrix::random(filter, 2), BORDERS[0]);
    }
}

fn multi_patch_filters_match_the_reference<T: TestElement>() {
    for (shape, filter) in
        [((7, 9), (33, 33)), ((6, 5), (70, 40)), ((2, 3), (40, 70)), ((70, 168), (1, 67)), ((170, 68), (67, 1))]
    {
        check_all_borders::<T>(shape, filter);
    }
}

fn separable_filter_equals_two_passes<T: TestElement>() {
    for (shape, border) in [(40, 70), (3, 2)].into_iter().flat_map(|shape| BORDERS.map(|border| (shape, border))) {
        let [a, vertical, horizontal] =
            [(shape, 1), ((6, 1), 2), ((1, 5), 3)].map(|(shape, seed)| HostMatrix::<T>::random(shape, seed).upload());
        let expected = run_and_download(shape, || a.correlate(&vertical, border)?.correlate(&horizontal, border));
        run_and_download(shape, || a.correlate_separable(&vertical, &horizontal, border))
            .assert_bits_eq("separable", &expected);
        run_and_download(shape, || a.correlate_separable(&vertical.t(), &horizontal.t(), border))
            .assert_bits_eq("transposed", &expected);
        if T::IS_INTEGER {
            run_and_download(shape, || a.correlate(&vertical.matmul(&horizontal)?, border))
                .assert_bits_eq("outer product", &expected);
        }
    }
}

fn wide_dynamic_range_is_within_the_error_bound<T: TestElement>() {
    generate_wide_range::<T>((40, 40), 40, 1).check_filter(&generate_wide_range((5, 5), 40, 2), BORDERS[1]);
}

/// The filter has a zero tap, which must still multiply, and a size that a kernel might pad with zeros.
fn infinities_and_nans_propagate_as_in_the_reference<T: TestElement>() {
    for (shape, border) in [(40, 44), (3, 50)].into_iter().flat_map(|shape| BORDERS.map(|border| (shape, border))) {
        let mut filter = HostMatrix::<T>::random((5, 3), 2);
        filter.elements[4] = T::ZERO;
        generate_with_special_values::<T>(shape, 1).check_filter(&filter, border);
        filter.elements[0] = T::from_f64(f64::INFINITY);
        HostMatrix::<T>::random(shape, 1).check_filter(&filter, border);
    }
}

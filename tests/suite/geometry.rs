//! Transposing, flipping, rotating and concatenating.

use warpmat_tests::{HostMatrix, TestValue, edge_case_shapes, for_each_type};

for_each_type!(
    all:
    transpose_flips_and_rotations_match_the_reference,
    concatenation_matches_the_reference,
    special_values_are_preserved
);

fn transpose_flips_and_rotations_match_the_reference<T: TestValue>() {
    edge_case_shapes().for_each(|shape| HostMatrix::<T>::random(shape, 1).check_geometry());
}

fn concatenation_matches_the_reference<T: TestValue>() {
    for shape in edge_case_shapes() {
        [0, 1, 36, 65].into_iter().for_each(|extra| HostMatrix::<T>::random(shape, 1).check_concatenation(extra));
    }
}

fn special_values_are_preserved<T: TestValue>() {
    HostMatrix::from_fn((40, 44), |row, col| T::SPECIAL[(row * 3 + col) % T::SPECIAL.len()]).check_geometry();
}

//! Known-answer tests: small cases that matrix libraries have got wrong.

use warpmat::{Border, Matrix};
use warpmat_tests::{HostMatrix, TestElement, device, for_each_type, run_and_download};

use crate::BORDERS;

for_each_type!(
    rotations_are_counter_clockwise,
    even_filters_are_anchored_as_in_scipy,
    a_filter_may_be_wider_than_the_matrix,
    a_product_with_empty_k_is_zero,
    an_empty_matrix_can_be_concatenated
);

fn create_2x3<T: TestElement>() -> Matrix<T> {
    HostMatrix::from_rows(&[[1, 2, 3], [4, 5, 6]]).upload()
}

fn assert_result<T: TestElement, const COLS: usize>(
    operation: impl FnOnce() -> warpmat::Result<Matrix<T>>,
    rows: &[[i16; COLS]],
) {
    assert_eq!(run_and_download((rows.len(), COLS), operation).elements, HostMatrix::<T>::from_rows(rows).elements);
}

fn rotations_are_counter_clockwise<T: TestElement>() {
    assert_result(|| create_2x3::<T>().rotate90(), &[[3, 6], [2, 5], [1, 4]]);
    assert_result(|| create_2x3::<T>().rotate270(), &[[4, 1], [5, 2], [6, 3]]);
}

fn even_filters_are_anchored_as_in_scipy<T: TestElement>() {
    let (horizontal, vertical) =
        (HostMatrix::<T>::from_rows(&[[1, 10]]).upload(), HostMatrix::<T>::from_rows(&[[1], [10], [100]]).upload());
    assert_result(|| create_2x3::<T>().correlate(&horizontal, Border::Zero), &[[10, 21, 32], [40, 54, 65]]);
    assert_result(|| create_2x3::<T>().convolve(&horizontal, Border::Zero), &[[12, 23, 30], [45, 56, 60]]);
    assert_result(|| create_2x3::<T>().correlate(&vertical, Border::Zero), &[[410, 520, 630], [41, 52, 63]]);
}

fn a_filter_may_be_wider_than_the_matrix<T: TestElement>() {
    let (row, ones) = (HostMatrix::<T>::from_rows(&[[1, 2, 3]]).upload(), HostMatrix::from_rows(&[[1; 9]]).upload());
    for (border, expected) in
        BORDERS.into_iter().zip([[6, 6, 6], [16, 18, 20], [18, 18, 18], [20, 18, 16], [17, 18, 19]])
    {
        assert_result(|| row.correlate(&ones, border), &[expected]);
    }
}

fn a_product_with_empty_k_is_zero<T: TestElement>() {
    let empty = |shape| Matrix::<T>::zeros(device(), shape).unwrap();
    assert_result(|| empty((2, 0)).matmul(&empty((0, 3))), &[[0; 3]; 2]);
    assert_result(|| empty((2, 0)).matvec(&empty((0, 1))), &[[0]; 2]);
}

fn an_empty_matrix_can_be_concatenated<T: TestElement>() {
    let (empty, column) = (Matrix::zeros(device(), (10, 0)).unwrap(), HostMatrix::<T>::random((10, 1), 1));
    run_and_download((10, 1), || empty.hconcat(&column.upload())).assert_bits_eq("hconcat", &column);
}

#[test]
fn f32_products_keep_full_precision() {
    for n in [1, 200] {
        let matrix = Matrix::full(device(), (n, n), 1024.5_f32).unwrap();
        let product = run_and_download((n, n), || matrix.matmul(&Matrix::identity(device(), n)?));
        product.assert_each("1024.5 · 1", |_, _, value| value == 1024.5);
    }
}

#[test]
fn i32_products_are_not_rounded_through_floats() {
    for (value, square) in [(4097, 16_785_409), (65_537, 131_073)] {
        for n in [1, 70] {
            let (column, row) =
                (Matrix::full(device(), (n, 1), value).unwrap(), Matrix::full(device(), (1, n), value).unwrap());
            run_and_download((n, n), || column.matmul(&row)).assert_each("square", |_, _, value| value == square);
        }
    }
}

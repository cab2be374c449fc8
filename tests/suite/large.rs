//! Matrices that exceed a grid's limit of 65,535 blocks in y, so that the grid is folded.

use warpmat::{Axis, Border, Matrix};
use warpmat_tests::{HostMatrix, TestElement, device, for_each_type, run_and_download};

use crate::product::select_kernel_per_family;

/// One more than 65,535 blocks of 16.
const LONG_DIMENSION: usize = 1_048_561;

for_each_type!(
    tall_matrices_match_the_reference,
    wide_matrices_match_the_reference,
    unaligned_matrices_match_the_reference,
    column_reduction_over_merged_rows_handles_the_remainder
);

fn check_every_operation<T: TestElement>((rows, cols): (usize, usize)) {
    let a = HostMatrix::<T>::random((rows, cols), 1);
    a.check_arithmetic(&HostMatrix::random(a.shape, 2));
    a.check_sum();
    crate::reductions::check_reductions(&a);
    crate::expressions::check_with_row_and_column(&a);
    a.check_geometry();
    a.check_concatenation(1);
    a.check_product(&HostMatrix::random((cols, 1), 2));
    a.check_filter(&HostMatrix::random((3, 2), 2), Border::Wrap);

    let mut filled = a.upload();
    filled.fill(T::ONE).unwrap();
    HostMatrix::download(&filled).assert_each("fill", |_, _, value| value == T::ONE);
}

fn tall_matrices_match_the_reference<T: TestElement>() {
    check_every_operation::<T>((LONG_DIMENSION, 4));
    crate::product::check_random_product::<T>((LONG_DIMENSION, 4, 2));
}

fn wide_matrices_match_the_reference<T: TestElement>() {
    check_every_operation::<T>((4, LONG_DIMENSION));
    crate::product::check_random_product::<T>((4, LONG_DIMENSION, 2));
}

fn unaligned_matrices_match_the_reference<T: TestElement>() {
    check_every_operation::<T>((1025, 1103));
}

/// A column reduction of a tall matrix merges several rows into one. The remainder rows get a separate launch.
fn column_reduction_over_merged_rows_handles_the_remainder<T: TestElement>() {
    let (rows, cols) = (130_011, 33);
    // Every column contains its maximum twice. In some columns, the first occurrence is in the remainder rows.
    let argmax_row = |x: usize| if x.is_multiple_of(3) { rows - 2 - x / 3 } else { x * 4001 };
    let element = |y: usize, x| if y == argmax_row(x) || y == rows - 1 { 99 } else { ((y + x) % 7) as i16 };
    let a = HostMatrix::from_fn((rows, cols), |y, x| T::from(element(y, x))).upload();

    let (indices, kernels) = warpmat::trace(|| a.argmax_axis(Axis(0)).unwrap());
    assert_eq!(kernels.len(), 3, "{kernels:?}");
    HostMatrix::download(&indices).assert_each("argmax", |_, x, index| index as usize == argmax_row(x));
    let total = |x| T::from_f64((0..rows).map(|y| f64::from(element(y, x))).sum());
    HostMatrix::download(&a.sum_axis(Axis(0)).unwrap()).assert_each("sum", |_, x, sum| sum == total(x));
}

/// 40,000 × 255² exceeds 2³¹, so a single pass wraps. Only a GPU can run enough outputs for the plan to avoid split-K
/// at that K. On the emulator, the sums wrap when a pass starts from the previous pass's shifted accumulators.
#[test]
fn i32_accumulators_wrap_and_do_not_saturate() {
    let (k, size) = if device().is_gpu() { (40_000, 3000) } else { (3000, 2) };
    for value in [255, -1, i32::MIN + 255, i32::MAX] {
        let [a, b] = [(size, k), (k, size)].map(|shape| Matrix::full(device(), shape, value).unwrap());
        let expected = value.wrapping_mul(value).wrapping_mul(k as i32);
        for kernel in select_kernel_per_family::<i32>() {
            run_and_download((size, size), || a.matmul_with(&b, kernel))
                .assert_each(kernel, |_, _, actual| actual == expected);
        }
    }
}

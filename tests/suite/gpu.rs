//! Tests that need a GPU: agreement with the emulator, and sizes that would take the emulator hours.

use warpmat::{Border, Device, Matrix, Result};
use warpmat_tests::{HostMatrix, TestElement, create_matching_emulator, device, for_each_type};

use crate::product::{generate_wide_range, select_kernel_per_family};
use crate::splitting::{generate_in_range, generate_tiny_row_and_column};

for_each_type!(results_are_bit_identical_to_the_emulator, tensor_cores_match_their_models);

fn results_are_bit_identical_to_the_emulator<T: TestElement>() {
    let compute_results = |device: &Device| -> Result<_> {
        let create_matrix = |shape| Matrix::from_slice(device, shape, &HostMatrix::<T>::random(shape, 5).elements);
        let (a, filter) = (create_matrix((130, 4100))?, create_matrix((9, 4))?);
        let (singles, doubles) =
            ((a.cast::<f32>() * 30.0).tanh().exp().ln(), (a.cast::<f64>() * 700.0).exp().ln().tanh());
        let matrices = [
            ((&a + T::ONE) * &a / &a).eval()?,
            (singles.cast::<f64>() * doubles.abs().sqrt() * 1e6).cast().eval()?,
            a.matvec(&create_matrix((4100, 1))?)?,
            a.t().matvec(&create_matrix((130, 1))?)?,
            a.convolve(&filter, Border::Clamp)?,
        ];
        Ok((a.sum()?, matrices.each_ref().map(HostMatrix::download)))
    };
    let (gpu, emulator) =
        (compute_results(&Device::cuda(0).unwrap()).unwrap(), compute_results(&create_matching_emulator()).unwrap());
    assert_eq!(gpu.0, emulator.0);
    gpu.1.iter().zip(&emulator.1).for_each(|(gpu, emulator)| gpu.assert_bits_eq("GPU and emulator", emulator));
}

/// Together, the kernels use every `mma`, `wgmma`, copy and mbarrier instruction that the emulator models.
fn assert_kernels_agree<T: TestElement>(a: &HostMatrix<T>, b: &HostMatrix<T>) {
    let emulator = create_matching_emulator();
    let [emulated_a, emulated_b] =
        [a, b].map(|host| Matrix::from_slice(&emulator, host.shape, &host.elements).unwrap());
    let is_supported = |kernel: &&str| emulator.matmul_kernels::<T>().contains(kernel);
    for kernel in select_kernel_per_family::<T>().into_iter().filter(is_supported) {
        let expected = HostMatrix::download(&emulated_a.matmul_with(&emulated_b, kernel).unwrap());
        HostMatrix::download(&a.upload().matmul_with(&b.upload(), kernel).unwrap()).assert_bits_eq(kernel, &expected);
    }
}

fn tensor_cores_match_their_models<T: TestElement>() {
    for k in [100, 1001] {
        assert_kernels_agree::<T>(&HostMatrix::random((130, k), 1), &HostMatrix::random((k, 258), 2));
        assert_kernels_agree::<T>(&generate_wide_range((64, k), 30, 1), &generate_wide_range((k, 64), 30, 2));
    }
}

#[test]
fn models_match_on_signed_bytes_and_on_subnormal_sums() {
    for (left, right) in [((-128, 127), (-300, 0)), ((-128, 127), (0, 255)), ((0, 255), (-128, 127))] {
        assert_kernels_agree(&generate_in_range(left, (20, 200), 1), &generate_in_range(right, (200, 20), 2));
    }
    let (a, b) = generate_tiny_row_and_column();
    assert_kernels_agree(&a, &b);
}

mod large {
    use super::*;

    for_each_type!(
        products_are_correct_at_sampled_elements,
        products_split_into_panels_are_correct,
        grids_extended_in_z_are_correct
    );

    /// Many K tiles through every kernel, with and without split-K.
    fn products_are_correct_at_sampled_elements<T: TestElement>() {
        for (m, k, n) in [(2048, 2048, 2048), (2049, 1027, 2047), (512, 8192, 512)] {
            let (a, b) = (HostMatrix::<T>::random((m, k), 1), HostMatrix::<T>::random((k, n), 2));
            for kernel in device().matmul_kernels::<T>() {
                HostMatrix::download(&a.upload().matmul_with(&b.upload(), kernel).unwrap())
                    .assert_each(kernel, |y, x, value| {
                        (y * n + x) % 2003 != 0 || value.is_dot_of((0..k).map(|i| (a.at(y, i), b.at(i, x))))
                    });
            }
        }
    }

    /// The planes exceed the scratch limit, so each of M, N and K is halved in one case.
    fn products_split_into_panels_are_correct<T: TestElement>() {
        for (m, k, n) in [(70_001, 7001, 300), (300, 7001, 70_001), (100, 1_300_001, 101)] {
            // Each operand is the product of a column and a row of small integers, so the result has rank 1 too.
            let generate_small_integers = |len, seed| generate_in_range((-1, 2), (len, 1), seed).elements;
            let (rows, left, right, cols) = (
                generate_small_integers(m, 1),
                generate_small_integers(k, 2),
                generate_small_integers(k, 3),
                generate_small_integers(n, 4),
            );
            let upload =
                |values: &[i32]| HostMatrix::from_fn((values.len(), 1), |y, _| T::from(values[y] as i16)).upload();
            let outer = |column, row| upload(column).matmul(&upload(row).transpose()?);
            let dot: i32 = left.iter().zip(&right).map(|(a, b)| a * b).sum();

            let (a, b) = (outer(&rows, &left).unwrap(), outer(&right, &cols).unwrap());
            let product = a.matmul_with(&b, device().matmul_kernels::<T>()[0]).unwrap();
            HostMatrix::download(&product)
                .assert_each("panels", |y, x, value| value == T::from_f64((rows[y] * dot * cols[x]).into()));
        }
    }

    /// Too tall for the grid's y dimension, even in tiles of 64 rows.
    fn grids_extended_in_z_are_correct<T: TestElement>() {
        let tall = HostMatrix::<T>::random((4 * 1_048_561, 5), 1);
        tall.check_filter(&HostMatrix::random((2, 1), 2), Border::Clamp);
        HostMatrix::<T>::random((1_048_561, 36), 1).check_concatenation(1);
    }

    #[test]
    fn outer_product_may_exceed_i32_max_elements() -> Result<()> {
        let (n, ones) = (46_341, |shape| Matrix::full(device(), shape, 1));
        let product = ones((n, 1))?.matmul(&ones((1, n))?)?;
        assert_eq!(product.equal(1).sum()?, (n * n) as i64);
        Ok(())
    }
}

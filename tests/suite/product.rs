//! Matrix products.

use fastrand::Rng;
use warpmat::Matrix;
use warpmat_tests::{HostMatrix, Layout, TestElement, device, edge_case_shapes, for_each_type, run_and_download};

for_each_type!(
    matmul_matches_the_reference_on_edge_case_shapes,
    every_kernel_matches_the_reference,
    multiple_tile_bands_match_the_reference,
    split_k_matches_the_reference,
    matvec_matches_the_reference,
    multiplication_by_identity_is_exact
);
for_each_type!(
    floats:
    wide_dynamic_range_is_within_the_error_bound,
    integer_valued_products_are_exact,
    infinities_and_nans_propagate_as_in_the_reference,
);

pub fn check_random_product<T: TestElement>((m, k, n): (usize, usize, usize)) {
    HostMatrix::<T>::random((m, k), 1).check_product(&HostMatrix::random((k, n), 2));
}

fn matmul_matches_the_reference_on_edge_case_shapes<T: TestElement>() {
    for (m, n) in [(0, 5), (5, 0), (1, 2), (3, 68), (63, 65), (64, 64), (131, 4), (68, 132)] {
        [0, 1, 4, 15, 16, 17, 35, 36].into_iter().for_each(|k| check_random_product::<T>((m, k, n)));
    }
}

/// Selects each kernel explicitly, whatever the tier and the shape, to cover its aligned and unaligned tile edges.
fn every_kernel_matches_the_reference<T: TestElement>() {
    let shapes = [(1, 1, 1), (5, 16, 4), (132, 36, 260), (261, 33, 67), (20, 300, 28), (19, 1031, 9)];
    for kernel in device().matmul_kernels::<T>() {
        for (m, k, n) in shapes {
            let (a, b) = (HostMatrix::<T>::random((m, k), 1), HostMatrix::random((k, n), 2));
            let ((), launched) = warpmat::trace(|| a.check_kernel(&b, kernel));
            assert!(launched.iter().any(|name| name.starts_with(kernel)), "{kernel}: {launched:?}");
        }
    }
}

/// Tiles are numbered in bands of 2,048 rows.
fn multiple_tile_bands_match_the_reference<T: TestElement>() {
    for kernel in select_kernel_per_family::<T>() {
        HostMatrix::<T>::random((2200, 3), 1).check_kernel(&HostMatrix::random((3, 257), 2), kernel);
    }
}

/// Kernels of one family differ only in the size of their tiles.
pub fn select_kernel_per_family<T: TestElement>() -> Vec<&'static str> {
    let mut kernels = device().matmul_kernels::<T>();
    kernels.dedup_by_key(|name| name.rsplit_once('_').map(|(family, _)| family));
    kernels
}

fn split_k_matches_the_reference<T: TestElement>() {
    [(5, 256, 8), (66, 1001, 3), (2, 40_000, 4)].into_iter().for_each(check_random_product::<T>);
}

fn matvec_matches_the_reference<T: TestElement>() {
    let long_rows = [(9, 511), (9, 512), (20, 1540), (3, 4099), (1, 40_000), (2, 70_001), (5, 4095), (5, 4096)];
    edge_case_shapes().chain(long_rows).for_each(|(m, k)| check_random_product::<T>((m, k, 1)));
    HostMatrix::<T>::random((2100, 3), 1).with_layout(Layout::VIEWS[6]).check_product(&HostMatrix::random((3, 1), 2));
}

/// Random values with magnitudes across 2^±`exponent`.
pub fn generate_wide_range<T: TestElement>(shape: (usize, usize), exponent: i32, seed: u64) -> HostMatrix<T> {
    let mut rng = Rng::with_seed(seed);
    HostMatrix::from_fn(shape, |_, _| T::from_f64((rng.f64() - 0.5) * 2.0_f64.powi(rng.i32(-exponent..=exponent))))
}

fn multiplication_by_identity_is_exact<T: TestElement>() {
    // 2^±127 reaches from the subnormals of f32 to its largest values; 2^±70 stays on the tensor cores.
    for (n, exponent) in [(1, 127), (67, 127), (67, 70), (300, 70)] {
        let a = generate_wide_range::<T>((35, n), exponent, 1);
        let (m, identity) = (a.upload(), |n| Matrix::identity(device(), n));
        let equals_a = |row, col, value| value == a.at(row, col);
        run_and_download(a.shape, || m.matmul(&identity(n)?)).assert_each("A · I", equals_a);
        for kernel in select_kernel_per_family::<T>() {
            run_and_download(a.shape, || m.matmul_with(&identity(n)?, kernel)).assert_each(kernel, equals_a);
            run_and_download(a.shape, || identity(35)?.matmul_with(&m, kernel)).assert_each(kernel, equals_a);
        }
    }
}

/// Checks the product with `matmul`'s own kernel selection, and through one kernel of each family.
pub fn check_each_family<T: TestElement>(a: &HostMatrix<T>, b: &HostMatrix<T>) {
    a.check_product(b);
    select_kernel_per_family::<T>().into_iter().for_each(|kernel| a.check_kernel(b, kernel));
}

fn wide_dynamic_range_is_within_the_error_bound<T: TestElement>() {
    for n in [1, 33] {
        check_each_family(&generate_wide_range::<T>((20, 600), 40, 1), &generate_wide_range((600, n), 40, 2));
    }
}

fn integer_valued_products_are_exact<T: TestElement>() {
    // In each case, k × limits[0] × limits[1] < 2²³, so every partial sum is exact.
    for (k, limits) in [(500, [127, 127]), (2, [2047, 2047]), (70, [100_000, 1]), (1, [2896, 2896])] {
        let integer_at = |operand: usize, y: usize, x: usize| {
            (y * 7919 + x * 104_729) as i32 % (2 * limits[operand] + 1) - limits[operand]
        };
        let matrix =
            |operand, shape| HostMatrix::from_fn(shape, |y, x| T::from_f64(integer_at(operand, y, x).into())).upload();
        let (a, b) = (matrix(0, (20, k)), matrix(1, (k, 20)));
        let exact = |y, x| T::from_f64((0..k).map(|i| integer_at(0, y, i) * integer_at(1, i, x)).sum::<i32>().into());
        for kernel in select_kernel_per_family::<T>() {
            run_and_download((20, 20), || a.matmul_with(&b, kernel))
                .assert_each(kernel, |y, x, value| value == exact(y, x));
        }
    }
}

/// Random values with NaN, zero and infinities. The last row and column matter most: they are next to tile padding.
pub fn generate_with_special_values<T: TestElement>(shape: (usize, usize), seed: u64) -> HostMatrix<T> {
    let mut host = HostMatrix::<T>::random(shape, seed);
    let len = host.elements.len();
    for (index, value) in [(0, f64::NAN), (len / 3, 0.0), (len / 2, f64::NEG_INFINITY), (len - 1, f64::INFINITY)] {
        host.elements[index] = T::from_f64(value);
    }
    host
}

fn infinities_and_nans_propagate_as_in_the_reference<T: TestElement>() {
    for (m, k, n) in [(33, 17, 35), (32, 20, 36), (9, 301, 7), (9, 301, 1), (9, 4100, 1)] {
        check_each_family(&generate_with_special_values::<T>((m, k), 1), &HostMatrix::random((k, n), 2));
        check_each_family(&HostMatrix::<T>::random((m, k), 1), &generate_with_special_values((k, n), 2));
    }
}

//! Semiring products: a user's, min-plus, and pairwise distances.

use warpmat::{Device, DeviceProfile, Error, Matrix, Metric, Result};
use warpmat_kernels::custom::Semiring;
use warpmat_sample_kernels::operations::LastShift;
use warpmat_tests::{HostMatrix, Layout, TestElement, device, for_each_type, run_and_download, run_into_view};

for_each_type!(min_plus_matches_a_plain_loop);

/// Empty, ragged, aligned, and with split-K, as (m, k, n).
const SIZES: [(usize, usize, usize); 8] =
    [(0, 3, 2), (3, 0, 4), (1, 1, 1), (5, 17, 3), (129, 15, 131), (132, 32, 68), (4, 300, 8), (7, 259, 2)];

#[test]
fn a_custom_semiring_keeps_the_order_of_k_and_sees_no_padding() {
    let semiring = LastShift { offset: 1 };
    for ((m, k, n), layout) in
        SIZES.into_iter().flat_map(|size| [Layout::CONTIGUOUS, Layout::VIEWS[size.1 % 9]].map(|it| (size, it)))
    {
        let a = HostMatrix::from_fn((m, k), |y, x| (1 + (y * 31 + x * 17) % 1000) as i32).with_layout(layout);
        let b = HostMatrix::from_fn((k, n), |y, x| (1 + (y * 7 + x * 3) % 30) as i32).with_layout(layout);
        let sum = |y, x| (0..k).fold(0, |sum, inner| semiring.accumulate(sum, a.at(y, inner), b.at(inner, x)));
        run_into_view(layout, (m, n), |out| {
            a.upload_padded().view().matmul_semiring_into(&b.upload_padded().view(), semiring, out)
        })
        .assert_each("product", |y, x, actual| actual == sum(y, x) + 1);
    }
}

fn min_plus_matches_a_plain_loop<T: TestElement>() {
    for (m, k, n) in SIZES {
        let (a, b) = (HostMatrix::<T>::random((m, k), 1), HostMatrix::random((k, n), 2));
        run_and_download((m, n), || a.upload().matmul_min_plus(&b.upload())).assert_each("min-plus", |y, x, actual| {
            let terms = (0..k).map(|inner| T::OPERATORS[0](a.at(y, inner), b.at(inner, x)));
            actual == terms.fold(T::from_f64(f64::INFINITY), |least, term| if term < least { term } else { least })
        });
    }
}

#[test]
fn min_plus_propagates_nans_with_either_minimum() -> Result<()> {
    for device in [
        device(),
        &Device::emulator_with_profile(DeviceProfile::T4),
        &Device::emulator_with_profile(DeviceProfile::A100),
    ] {
        let a = Matrix::from_slice(device, (4, 2), &[f32::NAN, 0.0, 0.0, f32::NAN, f32::INFINITY, 1.0, 5.0, -2.0])?;
        let result = a.matmul_min_plus(&Matrix::full(device, (2, 1), 1.0)?)?.to_vec()?;
        assert!(result[0].is_nan() && result[1].is_nan() && result[2..] == [2.0, -1.0], "{result:?}");
    }
    Ok(())
}

macro_rules! distance_tests {
    ($($name:ident: $type:ty),*) => {$(
        /// The points are far from the origin, and multiples of 2⁻⁶ apart, so that each sum is exact.
        #[test]
        fn $name() {
            for ((m, k, n), metric) in SIZES.into_iter().flat_map(|size| METRICS.map(|metric| (size, metric))) {
                let generate = |len, factor| HostMatrix::from_fn((len, k), |y, x| 1e5 + ((y * factor + x * x) % 61) as $type / 64.0);
                let (x, y) = (generate(m, 7), generate(n, 11));
                run_and_download((m, n), || x.upload().cdist(&y.upload(), metric)).assert_each("cdist", |row, col, actual| {
                    let differences = (0..k).map(|inner| x.at(row, inner) - y.at(col, inner));
                    actual == match metric {
                        Metric::SquaredEuclidean => differences.map(|it| it * it).sum::<$type>(),
                        Metric::Euclidean => differences.map(|it| it * it).sum::<$type>().sqrt(),
                        _ => differences.map(<$type>::abs).sum(),
                    }
                });
            }
        }
    )*};
}

const METRICS: [Metric; 3] = [Metric::SquaredEuclidean, Metric::Euclidean, Metric::Manhattan];

distance_tests!(nearby_f32_points_keep_their_precision: f32, nearby_f64_points_keep_their_precision: f64);

#[test]
fn mismatched_shapes_are_errors() -> Result<()> {
    let (a, mut out) = (Matrix::<f32>::zeros(device(), (2, 3))?, Matrix::zeros(device(), (3, 3))?);
    let message = a.cdist(&a.t(), Metric::Euclidean).unwrap_err().to_string();
    assert_eq!(message, "cdist: cannot combine 2×3 with 3×2: the points must have equally many columns");
    assert!(matches!(a.matmul_min_plus(&a), Err(Error::InnerMismatch { .. })));
    assert!(matches!(a.cdist_into(&a, Metric::Manhattan, &mut out), Err(Error::WrongTarget { .. })));
    Ok(())
}

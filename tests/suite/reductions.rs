//! Full and per-axis reductions. `sum.rs` has more tests of the full sum.

use warpmat::{Axis, Error, Float, Matrix, Result};
use warpmat_tests::{HostMatrix, Layout, TestElement, TestValue, device, edge_case_shapes, for_each_type};

for_each_type!(
    edge_case_shapes_match_the_reference,
    multi_block_reductions_match_the_reference,
    short_rows_use_the_staged_kernel,
    views_match_the_reference,
    ties_and_special_values_match_the_reference,
    empty_input_gives_the_identity_or_an_error,
    vdot_matches_the_reference
);
for_each_type!(floats: means_and_norms_are_within_one_rounding, means_and_norms_avoid_intermediate_overflow);

pub const AXES: [Axis; 3] = [Axis(0), Axis(1), Axis::BOTH];

/// The elements that go into each result.
pub fn collect_lines<T: TestValue>(a: &HostMatrix<T>, axis: Axis) -> Vec<Vec<T>> {
    let (rows, cols) = a.shape;
    match axis {
        Axis(0) => (0..cols).map(|x| (0..rows).map(|y| a.at(y, x)).collect()).collect(),
        Axis(1) => (0..rows).map(|y| (0..cols).map(|x| a.at(y, x)).collect()).collect(),
        _ => vec![a.elements.clone()],
    }
}

#[track_caller]
fn assert_lines<T: TestElement, R: TestElement>(
    label: &str,
    a: &HostMatrix<T>,
    axis: Axis,
    result: Result<Matrix<R>>,
    is_correct: impl Fn(&[T], R) -> bool,
) {
    let (result, lines) = (HostMatrix::download(&result.unwrap()), collect_lines(a, axis));
    assert_eq!(result.shape, if axis == Axis(0) { (1, lines.len()) } else { (lines.len(), 1) });
    let label = format!("{label} of {:?} in {:?} along {axis:?}", a.shape, a.layout);
    result.assert_each(&label, |y, x, value| is_correct(&lines[y + x], value));
}

/// The index of the first NaN, or else of the first extremum under `compare`.
pub fn find_extremum<T: TestValue>(line: &[T], compare: fn(&T, &T) -> bool) -> usize {
    let extremum = || {
        (0..line.len()).fold(0, |extremum, index| if compare(&line[index], &line[extremum]) { index } else { extremum })
    };
    line.iter().position(|value| value.partial_cmp(value).is_none()).unwrap_or_else(extremum)
}

fn check_extrema<T: TestElement>(a: &HostMatrix<T>) {
    let padded = a.upload_padded();
    let (m, equal) = (padded.view(), |a: T, b: T| a == b || a.bits_eq(b));
    for axis in AXES {
        assert_lines("min", a, axis, m.min_axis(axis), |line, value| equal(value, line[find_extremum(line, T::lt)]));
        assert_lines("argmax", a, axis, m.argmax_axis(axis), |line, index| {
            index as usize == find_extremum(line, T::gt)
        });
    }
    let (min_index, max_index) = (find_extremum(&a.elements, T::lt), find_extremum(&a.elements, T::gt));
    assert_eq!(m.argmin().unwrap(), (min_index / a.shape.1, min_index % a.shape.1));
    assert!(equal(m.max().unwrap(), a.elements[max_index]));
}

pub fn check_reductions<T: TestElement>(a: &HostMatrix<T>) {
    if !a.elements.is_empty() {
        check_extrema(a);
    }
    // Small enough that an integer sum fits.
    let small = |y, x| if T::IS_INTEGER { T::from_f64(a.at(y, x).casts().2 % 1000.0) } else { a.at(y, x) };
    let a = HostMatrix::from_fn(a.shape, small).with_layout(a.layout);
    let padded = a.upload_padded();
    for axis in AXES {
        assert_lines("sum", &a, axis, padded.view().sum_axis(axis), |line, total: T| T::is_sum(total.as_total(), line));
    }
}

fn edge_case_shapes_match_the_reference<T: TestElement>() {
    edge_case_shapes().step_by(2).for_each(|shape| check_reductions(&HostMatrix::<T>::random(shape, 1)));
}

/// Several blocks contribute to each result.
fn multi_block_reductions_match_the_reference<T: TestElement>() {
    for shape in [(20_000, 3), (3, 40_001), (1100, 100), (40, 4100), (9000, 6), (1, 50_000), (50_000, 1)] {
        check_reductions(&HostMatrix::<T>::random(shape, 1));
    }
}

/// One thread reduces each row, staged through one or more shared-memory tiles.
fn short_rows_use_the_staged_kernel<T: TestElement>() {
    for (layout, cols) in [(Layout::CONTIGUOUS, 6), (Layout::VIEWS[2], 19)] {
        let a = HostMatrix::from_fn((17_000, cols), |y, x| T::from(((y * 31 + x * x) % 23) as i16 - 11))
            .with_layout(layout);
        let (padded, total) =
            (a.upload_padded(), |line: &[T], power| line.iter().map(|x| x.casts().2.powi(power)).sum());
        let (m, axis) = (padded.view(), Axis(1));
        let ((), kernels) = warpmat::trace(|| {
            assert_lines("argmin", &a, axis, m.argmin_axis(axis), |line, index| {
                index as usize == find_extremum(line, T::lt)
            });
            assert_lines("max", &a, axis, m.max_axis(axis), |line, value| value == line[find_extremum(line, T::gt)]);
            assert_lines("sum", &a, axis, m.sum_axis(axis), |line, value| value == T::from_f64(total(line, 1)));
            assert_lines("vdot", &a, axis, m.vdot_axis(m, axis), |line, value| value == T::from_f64(total(line, 2)));
        });
        assert!(kernels.iter().all(|name| name.starts_with("reduce_staged")), "{kernels:?}");
    }
}

fn views_match_the_reference<T: TestElement>() {
    for (layout, shape) in Layout::VIEWS
        .into_iter()
        .flat_map(|layout| [(37, 70), (2, 300), (600, 9), (2100, 4)].map(|shape| (layout, shape)))
    {
        check_reductions(&HostMatrix::<T>::random(shape, 1).with_layout(layout));
    }
}

fn ties_and_special_values_match_the_reference<T: TestElement>() {
    let count = T::SPECIAL.len();
    for (layout, shape) in [
        (Layout::CONTIGUOUS, (70, 301)),
        (Layout::VIEWS[6], (301, 70)),
        (Layout::VIEWS[4], (5, 7)),
        (Layout::CONTIGUOUS, (4, 2100)),
    ] {
        let check = |element: &dyn Fn(usize, usize) -> T| {
            check_extrema(&HostMatrix::from_fn(shape, element).with_layout(layout))
        };
        check(&|y, x| T::SPECIAL[(y * y + 3 * x + 1) % count]);
        check(&|y, x| T::SPECIAL[(y * y + 3 * x + 1) % (count - 1)]);
        check(&|y, x| if (y + x) % 3 == 0 { T::ZERO.negated() } else { T::ZERO });
        [0, count - 2, count - 1].into_iter().for_each(|index| check(&|_, _| T::SPECIAL[index]));
    }
}

fn empty_input_gives_the_identity_or_an_error<T: TestElement>() {
    let empty = Matrix::<T>::zeros(device(), (0, 3)).unwrap();
    assert_eq!(empty.min().unwrap_err().to_string(), "min: a 0×3 matrix has no elements to reduce");
    assert!(matches!(empty.argmax(), Err(Error::NoElements { .. })));
    assert!(matches!(empty.max_axis(Axis(0)), Err(Error::NoElements { .. })));
    assert_eq!(empty.max_axis(Axis(1)).unwrap().shape(), (0, 1));
    assert_eq!((&empty + T::ONE).sum_axis(Axis(0)).unwrap().to_vec().unwrap(), [T::ZERO; 3]);
    assert_eq!(
        Matrix::<T>::zeros(device(), (0, 3000)).unwrap().sum_axis(Axis(0)).unwrap().to_vec().unwrap(),
        [T::ZERO; 3000]
    );
    assert!(empty.cast::<f32>().mean().unwrap().is_nan());
    assert_eq!(empty.cast::<f64>().norm().unwrap(), 0.0);
}

fn vdot_matches_the_reference<T: TestElement>() {
    for shape in [(1, 1), (33, 70), (30_000, 1), (3, 2100)] {
        let create_integers =
            |seed| HostMatrix::from_fn(shape, |y, x| T::from(((y * 31 + x * 7 + seed) % 23) as i16 - 11));
        let (a, b) = (create_integers(1), create_integers(5).with_layout(Layout::VIEWS[7]));
        let products = HostMatrix::from_fn(shape, |y, x| T::OPERATORS[2](a.at(y, x), b.at(y, x)));
        let (a, b, total) =
            (a.upload(), b.upload_padded(), |line: &[T]| T::from_f64(line.iter().map(|x| x.casts().2).sum()));
        assert_eq!(a.vdot(b.view()).unwrap(), total(&products.elements).as_total());
        assert_eq!((&a * T::from(2)).sum().unwrap(), (&a + &a).sum().unwrap());
        for axis in AXES {
            assert_lines("vdot", &products, axis, a.vdot_axis(b.view(), axis), |line, value| value == total(line));
            assert_lines("fused", &products, axis, (-&a).vdot_axis(-b.view(), axis), |line, value| {
                value == total(line)
            });
        }
    }
}

#[test]
fn no_i32_total_wraps_silently() {
    let full = |shape, value| Matrix::full(device(), shape, value).unwrap();
    let overflows = |outcome: Result<Matrix<i32>>| matches!(outcome, Err(Error::Overflow { .. }));
    assert_eq!(full((1, 3), 100_000).vdot(full((1, 3), -100_000)).unwrap(), -30_000_000_000);
    assert_eq!(
        full((1, 2), i32::MIN).vdot(full((1, 2), i32::MAX)).unwrap(),
        2 * i64::from(i32::MIN) * i64::from(i32::MAX)
    );
    let message = full((1, 2), i32::MIN).vdot(full((1, 2), i32::MIN)).unwrap_err().to_string();
    assert_eq!(message, "vdot: an integer result does not fit its type");

    assert_eq!(full((2, 1), -1 << 30).sum_axis(Axis(0)).unwrap().to_vec().unwrap(), [i32::MIN]);
    assert!(overflows(full((2, 1), 1 << 30).sum_axis(Axis(0))));
    assert!(overflows(full((2, 3000), 1 << 30).sum_axis(Axis(0))));
    assert!(overflows(full((2, 3000), 65_536).vdot_axis(full((2, 3000), 65_536), Axis(0))));
    assert_eq!((full((2, 3000), 65_536) * full((2, 3000), 65_536)).sum_axis(Axis(0)).unwrap().max().unwrap(), 0);
    assert!(overflows(full((2, 70_000), 40_000).sum_axis(Axis(1))));
    assert!(overflows(full((1, 1), 65_536).vdot_axis(full((1, 1), 65_536), Axis::BOTH)));
    // Only the total must fit, not the partial sums.
    let cancelling = HostMatrix::from_fn((1, 50_000), |_, x| if x < 25_000 { i32::MAX } else { -i32::MAX }).upload();
    assert_eq!(cancelling.sum_axis(Axis(1)).unwrap().to_vec().unwrap(), [0]);
    assert_eq!(cancelling.vdot(cancelling.abs()).unwrap(), 0);
}

fn unit_roundoff<T>() -> f64 {
    if size_of::<T>() == 4 { f64::from(f32::EPSILON) / 2.0 } else { f64::EPSILON / 2.0 }
}

/// Integer values, so that the reference's sums are exact.
fn means_and_norms_are_within_one_rounding<T: TestElement + Float>() {
    for shape in [(1, 1), (17, 300), (9000, 5), (2100, 3), (17_000, 5)] {
        let a = HostMatrix::from_fn(shape, |y, x| T::from(((y * 7919 + x * 104_729) % 2001) as i16 - 900));
        let sum = |line: &[T], power| line.iter().map(|x| x.casts().2.powi(power)).sum::<f64>();
        let is_close = |value: T, exact: f64| (value.casts().2 - exact).abs() <= unit_roundoff::<T>() * exact.abs();
        for axis in AXES {
            assert_lines("mean", &a, axis, a.upload().mean_axis(axis), |line, mean| {
                is_close(mean, sum(line, 1) / line.len() as f64)
            });
            assert_lines("norm", &a, axis, a.upload().norm_axis(axis), |line, norm| {
                is_close(norm, sum(line, 2).sqrt())
            });
        }
    }
}

fn means_and_norms_avoid_intermediate_overflow<T: TestElement + Float>() {
    let (max_exponent, min_exponent) = if size_of::<T>() == 4 { (127, -149) } else { (1023, -1074) };
    let matrix = |values: &[f64], scale: f64| {
        HostMatrix::from_fn((1, values.len()), |_, x| <T as Float>::from_f64(values[x] * scale)).upload()
    };
    for scale in (min_exponent..=max_exponent - 3)
        .step_by(7)
        .chain([max_exponent - 3])
        .map(|exponent| f64::from(exponent).exp2())
    {
        assert_eq!(matrix(&[3.0, 0.0, -4.0], scale).norm().unwrap(), <T as Float>::from_f64(5.0 * scale), "{scale:e}");
        assert_eq!(matrix(&[6.0; 100], scale).mean().unwrap(), <T as Float>::from_f64(6.0 * scale), "{scale:e}");
    }
    let inf = f64::INFINITY;
    assert_eq!(matrix(&[1.0, -inf], 1.0).norm().unwrap(), <T as Float>::from_f64(inf));
    assert_eq!(matrix(&[1.0, -inf], 1.0).mean().unwrap(), <T as Float>::from_f64(-inf));
    assert!(
        matrix(&[inf, f64::NAN], 1.0).norm().unwrap().is_nan() && matrix(&[inf, -inf], 1.0).mean().unwrap().is_nan()
    );
}

#[test]
fn min_and_max_order_signed_zeros_but_argmin_and_argmax_tie() -> warpmat::Result<()> {
    for zeros in [[-0.0_f32, 0.0], [0.0, -0.0]] {
        let row = Matrix::from_slice(device(), (1, 2), &zeros)?;
        assert_eq!([row.min()?, row.max()?].map(f32::to_bits), [-0.0, 0.0].map(f32::to_bits));
        let along_row = [row.min_axis(Axis(1))?.get(0, 0)?, row.max_axis(Axis(1))?.get(0, 0)?];
        assert_eq!(along_row.map(f32::to_bits), [-0.0, 0.0].map(f32::to_bits));
        assert_eq!([row.argmin()?, row.argmax()?], [(0, 0); 2]);
    }
    Ok(())
}

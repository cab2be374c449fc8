//! Sums, means and norms of the narrow types and of `i64`.

use warpmat::{Axis, Error, Float, Matrix, Result, bf16, f16};
use warpmat_tests::{HostMatrix, Layout, device, for_each_type, run_and_download};

use super::model::{Modelled, Value};
use super::upload_row;
use crate::reductions::{AXES, collect_lines};

for_each_type!(all: sums_and_extrema_match_the_model);

fn sums_and_extrema_match_the_model<T: Modelled<AxisTotal: Modelled, Total: Modelled>>() {
    let shapes = [(1, 1), (3, 70), (300, 3), (64, 64), (2, 9001)];
    let layouts = [Layout::CONTIGUOUS, Layout::VIEWS[1], Layout::VIEWS[5], Layout::VIEWS[6]];
    for (shape, layout) in shapes.into_iter().flat_map(|shape| layouts.map(|layout| (shape, layout))) {
        // Small integers, so that every partial sum is exact.
        let integers = HostMatrix::<u8>::random(shape, 1);
        let host = HostMatrix::from_fn(shape, |y, x| integers.at(y, x).convert::<T>()).with_layout(layout);
        let padded = host.upload_padded();
        let matrix = padded.view();
        let sum = |line: &[u8], power| Value::Integer(line.iter().map(|&term| i64::from(term).pow(power)).sum());
        assert_eq!(matrix.sum().unwrap(), Modelled::from_value(sum(&integers.elements, 1)), "{shape:?} {layout:?}");

        for axis in AXES {
            let lines = collect_lines(&integers, axis);
            let expect = |total: &dyn Fn(&[u8]) -> Value| Vec::from_iter(lines.iter().map(|line| total(line)));
            assert_values(matrix.sum_axis(axis), expect(&|line| sum(line, 1)));
            assert_values(matrix.vdot_axis(matrix, axis), expect(&|line| sum(line, 2)));
            assert_values(matrix.min_axis(axis), expect(&|line| line.iter().min().unwrap().to_value()));
        }
    }
}

#[track_caller]
fn assert_values<T: Modelled>(actual: Result<Matrix<T>>, expected: Vec<Value>) {
    assert_eq!(actual.unwrap().to_vec().unwrap(), Vec::from_iter(expected.into_iter().map(T::from_value)));
}

#[test]
fn integer_totals_that_do_not_fit_are_errors() -> Result<()> {
    assert!(matches!(upload_row(&[i64::MAX, 1]).sum(), Err(Error::Overflow { .. })));
    assert!(matches!(upload_row(&[i64::MIN, -1]).sum_axis(Axis(1)), Err(Error::Overflow { .. })));
    assert_eq!(upload_row(&[i64::MAX, i64::MAX, i64::MIN, -5]).sum()?, i64::MAX - 6);

    let bright = Matrix::full(device(), (1, 40_000), 255_u8)?;
    assert_eq!(bright.vdot(&bright)?, 40_000 * 255 * 255);
    assert!(matches!(bright.vdot_axis(&bright, Axis(1)), Err(Error::Overflow { .. })));
    Ok(())
}

#[test]
fn i64_extrema_use_all_bits() -> Result<()> {
    let a = upload_row(&[i64::MAX - 1, i64::MAX, i64::MIN + 1, i64::MIN, i64::MAX]);
    assert_eq!((a.max()?, a.argmax()?, a.min()?, a.argmin()?), (i64::MAX, (0, 1), i64::MIN, (0, 3)));
    assert_eq!(upload_row(&[i64::MAX; 3]).argmin()?, (0, 0));
    Ok(())
}

#[test]
fn half_reductions_do_not_overflow_or_round_in_between() {
    fn check<T: Modelled + Float>() {
        let to_element = |float| T::from_value(Value::Float(float));
        let large = Matrix::full(device(), (64, 64), to_element(60_000.0)).unwrap();
        assert_eq!(large.mean().unwrap(), to_element(60_000.0));
        assert_eq!(upload_row(&[384.0, 512.0].map(to_element)).norm().unwrap(), to_element(640.0));
        run_and_download((1, 1), || Matrix::full(device(), (1, 4096), T::ONE)?.sum_axis(Axis(1)))
            .assert_each("sum", |_, _, sum| sum == to_element(4096.0));
    }
    check::<f16>();
    check::<bf16>();
    // The exact sum is just above a tie, and its nearest `f32` is that tie.
    let terms = upload_row(&[2048.0, 1.0, 2_f32.powi(-24)].map(f16::from_f32));
    assert_eq!(terms.sum().unwrap().to_f32(), 2050.0);
}

//! Expressions that share nodes or take many passes, and the argument of `update`.

use std::thread;

use warpmat::{Axis, Error, Expr, Matrix, Result, Shape, trace};
use warpmat_tests::{HostMatrix, device};

#[test]
fn launches_are_linear_in_the_steps_of_the_logistic_map() -> Result<()> {
    let start_values = [0.3_f32, 0.9, 0.01];
    let start = Matrix::from_slice(device(), (1, 3), &start_values)?;
    for step_count in [7_usize, 100, 1000] {
        let expression = (0..step_count).fold(Expr::from(&start), |x, _| 3.9 * &x * (1.0 - &x));
        let (actual, launches) = trace(|| expression.eval());
        let expected = start_values.map(|value| (0..step_count).fold(value, |x, _| 3.9 * x * (1.0 - x)));
        assert_eq!(actual?.to_vec()?, expected);
        // A step of the map takes four of the 31 steps of a launch.
        assert!(launches.len() <= step_count.div_ceil(7), "{} launches for {step_count} steps", launches.len());
    }
    Ok(())
}

#[test]
fn a_long_chain_is_built_by_reference_and_dropped_without_recursion() -> Result<()> {
    let start = Matrix::from_slice(device(), (1, 2), &[1, 2])?;
    let build_chain = |len| (0..len).fold(Expr::from(&start), |chain, _| &chain * 3 + 1);
    let expected = [1_i32, 2].map(|value| (0..2000).fold(value, |x, _| x.wrapping_mul(3).wrapping_add(1)));
    assert_eq!(build_chain(2000).eval()?.to_vec()?, expected);

    let (result, launches) = trace(|| build_chain(warpmat::MAX_EXPRESSION_OPERATIONS / 2 + 1).sum());
    assert!(matches!(result, Err(Error::ExpressionTooLarge { operation: "sum" })) && launches.is_empty());
    Ok(())
}

/// Each term is used twice, far apart, so all are live at once. Their spills need more than the scratch limit.
fn build_wide_expression(operand: Expr<'_, i32>) -> Expr<'_, i32> {
    let terms = Vec::from_iter((1..=TERM_COUNT).map(|term| &operand * term + 1));
    let sum = terms.iter().fold(Expr::scalar(0), |sum, term| sum + term);
    terms.iter().fold(sum, |hash, term| hash * 3 + term) & 0xfff
}

fn compute_wide_expression(operand: i32) -> i32 {
    let terms = (1..=TERM_COUNT).map(|term| operand * term + 1);
    terms.clone().fold(terms.sum(), |hash: i32, term| hash.wrapping_mul(3).wrapping_add(term)) & 0xfff
}

const TERM_COUNT: i32 = 24;

/// The shapes are tiled by rows, by columns, and within a single row or column.
const TILED_SHAPES: [Shape; 4] = [(131, 101), (2, 13_001), (13_001, 2), (1, 13_001)];

fn create_operand(shape: Shape) -> HostMatrix<i32> {
    HostMatrix::from_fn(shape, |row, col| ((row * 7919 + col * 104_729) % 5003) as i32)
}

#[test]
fn a_tiled_expression_is_evaluated_and_reduced_like_a_stored_one() -> Result<()> {
    for shape in TILED_SHAPES {
        let host = create_operand(shape);
        let (operand, expected) =
            (host.upload(), HostMatrix::from_fn(shape, |y, x| compute_wide_expression(host.at(y, x))));
        let (expression, stored) = (build_wide_expression(Expr::from(&operand)), expected.upload());
        let count_launches = |expression: Expr<'_, i32>| trace(|| expression.eval()).1.len();
        let untiled_launches = count_launches(build_wide_expression(operand.slice(..1, ..1)?.into()));
        assert!(count_launches(expression.clone()) >= 2 * untiled_launches, "{shape:?} is not tiled");

        HostMatrix::download(&expression.clone().eval()?).assert_bits_eq("eval", &expected);
        assert_eq!((expression.clone().sum()?, expression.clone().argmax()?), (stored.sum()?, stored.argmax()?));
        assert_eq!(expression.clone().cast::<f32>().mean()?, stored.cast::<f32>().mean()?);
        for axis in [Axis(0), Axis(1)] {
            assert_eq!(expression.clone().sum_axis(axis)?.to_vec()?, stored.sum_axis(axis)?.to_vec()?);
            assert_eq!(expression.clone().argmin_axis(axis)?.to_vec()?, stored.argmin_axis(axis)?.to_vec()?);
        }
    }
    Ok(())
}

#[test]
fn a_tiled_expression_updates_in_place_and_broadcasts_to_its_target() -> Result<()> {
    let host = create_operand((1, 13_001));
    let (mut operand, mut target) = (host.upload(), Matrix::zeros(device(), (3, 13_001))?);
    target.assign(build_wide_expression(Expr::from(&operand)))?;
    HostMatrix::download(&target).assert_each("assign", |_, x, value| value == compute_wide_expression(host.at(0, x)));

    // Only the last tile divides by zero.
    let divisor = Matrix::from_fn(device(), host.shape, |_, col| i32::from(col < 13_000))?;
    assert!(matches!(operand.update(|x| build_wide_expression(x / &divisor)), Err(Error::DivisionByZero)));
    HostMatrix::download(&operand).assert_bits_eq("after the error", &host);
    operand.update(|x| build_wide_expression(x / divisor.maximum(1)))?;
    HostMatrix::download(&operand).assert_each("update", |_, x, value| value == compute_wide_expression(host.at(0, x)));
    Ok(())
}

#[test]
fn an_argument_of_update_that_outlives_the_call_keeps_the_old_elements() -> Result<()> {
    let (mut matrix, mut escaped) = (HostMatrix::<f64>::from_rows(&[[1, 2, 3], [4, 5, 6]]).upload(), Vec::new());
    let mut view = matrix.slice_mut(.., 1..)?;
    view.update(|old| {
        // The second is long enough to be shared with the result, and not copied.
        let shifted = (0..20).fold(old.clone(), |sum, _| sum + 1.0);
        escaped.extend([old, shifted.clone()]);
        shifted * 10.0
    })?;
    let elements = escaped.into_iter().map(|expression| expression.eval()?.to_vec()).collect::<Result<Vec<_>>>()?;
    assert_eq!(elements, [[2.0, 3.0, 5.0, 6.0], [22.0, 23.0, 25.0, 26.0]]);
    assert_eq!(matrix.to_vec()?, [1.0, 220.0, 230.0, 4.0, 250.0, 260.0]);
    Ok(())
}

#[test]
fn another_thread_reads_the_old_elements_during_an_update() -> Result<()> {
    for _ in 0..20 {
        let mut matrix = Matrix::full(device(), (64, 64), 1)?;
        thread::scope(|scope| {
            let mut reader = None;
            matrix.update(|old| {
                let clone = old.clone();
                reader = Some(scope.spawn(move || clone.sum()));
                old * 10
            })?;
            reader.unwrap().join().unwrap().map(|sum| assert_eq!(sum, 64 * 64))
        })?;
    }
    Ok(())
}

#[test]
fn an_argument_of_update_that_is_used_inside_the_call_is_not_copied() -> Result<()> {
    let mut matrix = HostMatrix::<f32>::from_rows(&[[1, 2, 4]]).upload();
    let (result, launches) = trace(|| matrix.update(|old| &old / old.clone().max().unwrap()));
    result?;
    assert_eq!((matrix.to_vec()?, launches.len()), (vec![0.25, 0.5, 1.0], 2));
    Ok(())
}

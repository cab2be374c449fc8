//! Fused expressions, against the same trees computed element by element on the host.

use fastrand::Rng;
use warpmat::{Error, Expr, Matrix, Shape};
use warpmat_tests::{HostMatrix, TestElement, device, edge_case_shapes, for_each_type, run_and_download};

for_each_type!(
    random_graphs_match_the_reference,
    random_trees_match_the_reference,
    rows_and_columns_broadcast,
    fused_expression_is_one_launch
);

/// An expression, and each element's expected value: `None` if it depends on a division by zero.
#[derive(Clone)]
struct Case<T> {
    expr: Expr<'static, T>,
    values: Vec<Option<T>>,
}

impl<T: TestElement> Case<T> {
    fn map<U>(self, build: impl FnOnce(Expr<'static, T>) -> Expr<'static, U>, op: impl Fn(T) -> U) -> Case<U> {
        Case { expr: build(self.expr), values: self.values.into_iter().map(|value| value.map(&op)).collect() }
    }

    fn zip<U>(
        self,
        right: Self,
        build: impl FnOnce(Expr<'static, T>, Expr<'static, T>) -> Expr<'static, U>,
        op: impl Fn(T, T) -> Option<U>,
    ) -> Case<U> {
        let values = self.values.into_iter().zip(right.values).map(|(a, b)| op(a?, b?)).collect();
        Case { expr: build(self.expr, right.expr), values }
    }

    fn divide(self, right: Self) -> Self {
        self.zip(right, |a, b| a / b, |a, b| (!T::IS_INTEGER || b != T::ZERO).then(|| T::OPERATORS[3](a, b)))
    }

    fn cast<U: TestElement>(self) -> Case<U> {
        self.map(Expr::cast, |value| U::from_f64(value.casts().2))
    }

    fn select(condition: Case<i32>, if_true: Self, if_false: Self) -> Self {
        let pick = |(index, is_true): (usize, Option<i32>)| {
            if is_true? != 0 { if_true.values[index] } else { if_false.values[index] }
        };
        let values = condition.values.into_iter().enumerate().map(pick).collect();
        Self { expr: condition.expr.select(if_true.expr, if_false.expr), values }
    }
}

struct TreeGenerator {
    rng: Rng,
    shape: Shape,
}

impl TreeGenerator {
    /// Small values, so that zeros and ties are common.
    /// Unless `is_full_shape`, it may be a scalar, a row, a column or a 1×1.
    fn generate_leaf<T: TestElement>(&mut self, is_full_shape: bool) -> Case<T> {
        let (rows, cols) = self.shape;
        let choice = if is_full_shape { 0 } else { self.rng.usize(..6) };
        let shape = [(rows, cols), (rows, cols), (1, cols), (rows, 1), (1, 1), (1, 1)][choice];
        let host = HostMatrix::from_fn(shape, |_, _| T::from_f64(f64::from(self.rng.i32(-14..=14)) / 4.0));
        let values = (0..rows * cols).map(|i| Some(host.at(i / cols % shape.0, i % cols % shape.1))).collect();
        Case { expr: if choice == 5 { Expr::scalar(host.at(0, 0)) } else { host.upload().into() }, values }
    }

    /// Two operands of `size` operations in all. One of them has the full shape.
    fn generate_pair<T: TestElement>(&mut self, size: usize) -> (Case<T>, Case<T>) {
        let right_size = if self.rng.bool() { size / 2 } else { self.rng.usize(..=size) };
        let (a, b) = (
            self.generate_tree(size - right_size),
            if right_size == 0 { self.generate_leaf(false) } else { self.generate_tree(right_size) },
        );
        if self.rng.bool() { (a, b) } else { (b, a) }
    }

    fn generate_condition<T: TestElement>(&mut self, size: usize) -> Case<i32> {
        let (a, b) = self.generate_pair::<T>(size);
        match self.rng.usize(..6) {
            0 => a.zip(b, Expr::equal, |a, b| Some((a == b).into())),
            1 => a.zip(b, Expr::not_equal, |a, b| Some((a != b).into())),
            2 => a.zip(b, Expr::less, |a, b| Some((a < b).into())),
            3 => a.zip(b, Expr::less_equal, |a, b| Some((a <= b).into())),
            4 => a.zip(b, Expr::greater, |a, b| Some((a > b).into())),
            _ => a.zip(b, Expr::greater_equal, |a, b| Some((a >= b).into())),
        }
    }

    /// A tree of about `size` operations, of the full shape.
    fn generate_tree<T: TestElement>(&mut self, size: usize) -> Case<T> {
        let Some(size) = size.checked_sub(1) else { return self.generate_leaf(true) };
        let (choice, [add, sub, mul, _]) = (self.rng.usize(..14), T::OPERATORS);
        match choice {
            0 => self.generate_tree::<i32>(size).cast(),
            1 => self.generate_tree::<f32>(size).cast(),
            2 if size % 4 == 0 => self.generate_tree::<f64>(size).cast(),
            2 | 3 => self.generate_tree::<T>(size).map(|x| -x, T::negated),
            4 => {
                let (condition, (if_true, if_false)) =
                    (self.generate_condition::<T>(size / 3), self.generate_pair(size - size / 3));
                Case::select(condition, if_true, if_false)
            }
            5 | 6 => {
                // The division is selected where its divisor is not zero, in either branch, and may be deep inside it.
                let (divisor, (dividend, rest)) = (self.generate_leaf::<T>(true), self.generate_pair::<T>(size));
                let quotient = rest.zip(dividend.divide(divisor.clone()), |a, b| a - b, |a, b| Some(sub(a, b)));
                let (is_zero, other) =
                    (divisor.map(|x| x.equal(T::ZERO), |x| (x == T::ZERO).into()), self.generate_leaf(false));
                match choice {
                    5 => Case::select(is_zero, other, quotient),
                    _ => Case::select(is_zero.map(|x| 1 - x, |x| 1 - x), quotient, other),
                }
            }
            _ => {
                let (a, b) = self.generate_pair::<T>(size);
                match choice {
                    7 if !T::IS_INTEGER || self.rng.usize(..8) == 0 => a.divide(b),
                    8 => a.zip(b, Expr::minimum, |a, b| Some(if a <= b || a.is_nan() { a } else { b })),
                    9 => a.zip(b, Expr::maximum, |a, b| Some(if a >= b || a.is_nan() { a } else { b })),
                    10 => a.zip(b, |a, b| a * b, |a, b| Some(mul(a, b))),
                    11 => a.zip(b, |a, b| a - b, |a, b| Some(sub(a, b))),
                    _ => a.zip(b, |a, b| a + b, |a, b| Some(add(a, b))),
                }
            }
        }
    }
}

/// Each operation takes its operands from the earlier results, so nodes are shared at short and long distances.
fn random_graphs_match_the_reference<T: TestElement>() {
    let (mut result_count, mut error_count) = (0, 0);
    for seed in 0..60 {
        let mut generator = TreeGenerator { rng: Rng::with_seed(seed as u64), shape: [(5, 19), (2, 70)][seed % 2] };
        let mut cases = vec![generator.generate_leaf::<T>(true), generator.generate_leaf(true)];
        let (max_distance, [add, sub, ..]) = ([2, 4, 1000][seed % 3], T::OPERATORS);
        for _ in 0..3 + 2 * seed {
            let mut pick = || cases[cases.len() - 1 - generator.rng.usize(..max_distance.min(cases.len()))].clone();
            let (a, b, c) = (cases[cases.len() - 1].clone(), pick(), pick());
            let is_zero = |case: Case<T>| case.map(|x| x.equal(T::ZERO), |x| (x == T::ZERO).into());
            cases.push(match generator.rng.usize(..200) {
                0 => a.divide(b),
                1..20 => Case::select(is_zero(b.clone()), c, a.divide(b)),
                20..40 => Case::select(is_zero(c), a, b),
                40..80 => generator.generate_tree::<T>(0).zip(a, |a, b| a - b, |a, b| Some(sub(a, b))),
                80..120 => b.zip(a, |a, b| a - b, |a, b| Some(sub(a, b))),
                120..150 => a.zip(b, Expr::minimum, |a, b| Some(if a <= b || a.is_nan() { a } else { b })),
                _ => a.zip(b, |a, b| a + b, |a, b| Some(add(a, b))),
            });
        }
        let (Case { expr, values }, shape) = (cases.pop().unwrap(), generator.shape);
        match (expr.eval(), values.into_iter().collect::<Option<Vec<T>>>()) {
            (Ok(actual), Some(elements)) => {
                let expected = HostMatrix::from_fn(shape, |y, x| elements[y * shape.1 + x]);
                HostMatrix::download(&actual).assert_bits_eq(&format!("graph {seed}"), &expected);
                result_count += 1;
            }
            (Err(Error::DivisionByZero), None) => error_count += 1,
            (actual, expected) => panic!("graph {seed}: {actual:?}, expected {expected:?}"),
        }
    }
    assert!(result_count >= 40 && (error_count >= 2 || !T::IS_INTEGER), "{result_count}, {error_count}");
}

/// From one operation up to trees large and deep enough to need several launches.
fn random_trees_match_the_reference<T: TestElement>() {
    let (mut result_count, mut error_count, mut max_launch_count) = (0, 0, 0);
    for seed in 0..90 {
        let shape = [(5, 19), (33, 8), (2, 70)][seed % 3];
        let Case { expr, values } =
            TreeGenerator { rng: Rng::with_seed(seed as u64), shape }.generate_tree::<T>(1 + seed * seed / 60);
        let (argmax_result, (result, launches)) = (expr.clone().argmax(), warpmat::trace(|| expr.eval()));
        max_launch_count = max_launch_count.max(launches.len());
        if let Some(elements) = values.into_iter().collect::<Option<Vec<T>>>() {
            let expected = HostMatrix::from_fn(shape, |y, x| elements[y * shape.1 + x]);
            HostMatrix::download(&result.unwrap()).assert_bits_eq(&format!("tree {seed}"), &expected);
            assert_eq!(argmax_result.unwrap(), expected.upload().argmax().unwrap(), "tree {seed}");
            result_count += 1;
        } else {
            assert!(
                matches!((result, argmax_result), (Err(Error::DivisionByZero), Err(Error::DivisionByZero))),
                "tree {seed}"
            );
            error_count += 1;
        }
    }
    assert!(
        result_count >= 60 && error_count >= 2 && max_launch_count >= 10,
        "{result_count}, {error_count}, {max_launch_count}"
    );
}

pub fn check_with_row_and_column<T: TestElement>(a: &HostMatrix<T>) {
    let (row, col, one) = (
        HostMatrix::<T>::random((1, a.shape.1), 2),
        HostMatrix::<T>::random((a.shape.0, 1), 3),
        HostMatrix::<T>::from_rows(&[[5]]),
    );
    let [add, sub, mul, _] = T::OPERATORS;
    run_and_download(a.shape, || (one.upload() - (row.upload() + a.upload()) * col.upload()).eval())
        .assert_each("broadcast", |y, x, value| {
            value == sub(T::from(5), mul(add(row.at(0, x), a.at(y, x)), col.at(y, 0)))
        });
}

fn rows_and_columns_broadcast<T: TestElement>() {
    edge_case_shapes().for_each(|shape| check_with_row_and_column(&HostMatrix::<T>::random(shape, 1)));

    let (row, col) =
        (HostMatrix::<T>::from_rows(&[[1, 2, 3]]).upload(), HostMatrix::<T>::from_rows(&[[10], [20]]).upload());
    let table = run_and_download((2, 3), || (&row + col.broadcast((2, 3))?).eval());
    table.assert_bits_eq("outer sum", &HostMatrix::from_rows(&[[11, 12, 13], [21, 22, 23]]));
    // One full-shape operand of the three is enough.
    run_and_download((2, 3), || row.greater(T::ONE).select(&col, table.upload()).eval())
        .assert_bits_eq("select", &HostMatrix::from_rows(&[[11, 10, 10], [21, 20, 20]]));
    assert!(matches!(row.greater(T::ONE).select(&col, T::ZERO).eval(), Err(Error::ShapeMismatch { .. })));
}

fn fused_expression_is_one_launch<T: TestElement>() {
    let [a, b] = [1, 2].map(|seed| HostMatrix::<T>::random((40, 50), seed).upload());
    let expr =
        ((&a + &b) * T::from(2) - &a * &b).abs().greater(a.t().t()).select(a.minimum(&b), b.cast::<f32>().exp().cast());
    assert_eq!(warpmat::trace(|| expr.clone().eval()).1.len(), 1);
    assert_eq!(warpmat::trace(|| expr.max()).1.len(), 1);
}

#[test]
fn division_by_scalar_zero_fails_only_where_selected() {
    let a = HostMatrix::<i32>::from_rows(&[[1, 2]]).upload();
    assert_eq!(a.less(0).select(&a / 0, 9).eval().unwrap().to_vec().unwrap(), [9, 9]);
    assert!(matches!(a.less(2).select(&a / 0, 9).eval(), Err(Error::DivisionByZero)));
    assert!(matches!((&a / (&a - 1)).select(1, 1).eval(), Err(Error::DivisionByZero)));
    assert_eq!(((a.equal(1) | a.equal(5)) + (&a & 2)).eval().unwrap().to_vec().unwrap(), [1, 2]);
}

#[test]
fn a_column_and_a_row_combine_when_an_operand_or_the_target_has_the_full_shape() -> warpmat::Result<()> {
    let column = Matrix::from_slice(device(), (2, 1), &[10, 20])?;
    let row = Matrix::from_slice(device(), (1, 3), &[1, 2, 3])?;
    let mut full = Matrix::full(device(), (2, 3), 1)?;
    let expected = [10, 11, 12, 20, 21, 22];
    assert_eq!((&column + &row - &full).eval()?.to_vec()?, expected);
    assert_eq!((-&full + (&row + &column)).eval()?.to_vec()?, expected);
    assert_eq!((&column + &row).vdot(&full)?, 102);
    for unconfirmed in [&column + &row, (&column + &row) * &row, (&column + &row) - (&row + &column)] {
        assert!(unconfirmed.sum().unwrap_err().to_string().contains("to pair a column with a row"));
    }
    assert!(Matrix::zeros(device(), (2, 4))?.assign(&column + &row).is_err());

    full.assign(&column + &row - 1)?;
    assert_eq!(full.to_vec()?, expected);
    Ok(())
}

#[test]
fn an_expression_outlives_a_temporary_view_and_its_reductions() -> warpmat::Result<()> {
    let a = Matrix::from_slice(device(), (2, 2), &[-1, 2, 3, -4])?;
    let magnitudes = a.row(1)?.t().abs();
    assert_eq!((magnitudes.sum()?, magnitudes.max()?), (7, 4));
    assert_eq!(magnitudes.eval()?.to_vec()?, [3, 4]);
    Ok(())
}

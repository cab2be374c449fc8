//! Constructors, and `+ - * /`. Results must be bit-identical to those of Rust's operators.

use warpmat::{Error, Expr, Matrix};
use warpmat_simt::{DType, Scalar};
use warpmat_tests::{HostMatrix, TestElement, TestValue, device, edge_case_shapes, for_each_type, run_and_download};

for_each_type!(all: matrix_operators_match_the_reference, special_values_match_the_reference);
for_each_type!(
    constructors_set_every_element,
    scalar_operands_work_on_either_side,
    negation_flips_the_sign_of_special_values,
    compound_expressions_round_after_each_step,
    an_owned_operand_gives_the_same_result,
);

fn constructors_set_every_element<T: TestElement>() {
    for shape in edge_case_shapes() {
        run_and_download(shape, || Matrix::full(device(), shape, T::from(7)))
            .assert_each("full", |_, _, value| value == T::from(7));
        run_and_download(shape, || Matrix::<T>::zeros(device(), shape))
            .assert_each("zeros", |_, _, value| value.bits_eq(T::ZERO));

        let host = HostMatrix::<T>::random(shape, 1);
        let mut matrix = host.upload();
        HostMatrix::download(&matrix).assert_bits_eq("round trip", &host);
        matrix.fill(T::from(-3)).unwrap();
        HostMatrix::download(&matrix).assert_each("fill", |_, _, value| value == T::from(-3));
    }
    for n in [0, 1, 3, 64, 131] {
        run_and_download((n, n), || Matrix::<T>::identity(device(), n))
            .assert_each("identity", |y, x, value| value == T::from((y == x).into()));
    }
}

fn matrix_operators_match_the_reference<T: TestValue>() {
    for shape in edge_case_shapes() {
        HostMatrix::<T>::random(shape, 1).check_arithmetic(&HostMatrix::random(shape, 2));
    }
}

fn scalar_operands_work_on_either_side<T: TestElement>() {
    for shape in [(1, 1), (17, 63), (16, 68)] {
        let (host, s) = (HostMatrix::<T>::random(shape, 1), T::from(-7));
        let m = host.upload();
        let on_right = [&m + s, &m - s, &m * s, &m / s];
        let on_left = [Expr::scalar(s) + &m, Expr::scalar(s) - &m, Expr::scalar(s) * &m, Expr::scalar(s) / &m];
        for ((right, left), op) in on_right.into_iter().zip(on_left).zip(T::OPERATORS) {
            run_and_download(shape, || right.eval())
                .assert_each("m op s", |y, x, value| value.bits_eq(op(host.at(y, x), s)));
            run_and_download(shape, || left.eval())
                .assert_each("s op m", |y, x, value| value.bits_eq(op(s, host.at(y, x))));
        }
    }
}

/// Overflow, `MIN / -1`, subnormals, infinities and the sign of zero, in every pairing.
fn special_values_match_the_reference<T: TestValue>() {
    let divisors: Vec<T> = T::SPECIAL
        .iter()
        .copied()
        .filter(|&value| value != T::ZERO || T::Compute::DTYPE == DType::F32 || T::DTYPE == DType::F64)
        .collect();
    let shape = (T::SPECIAL.len(), divisors.len());
    let left = HostMatrix::from_fn(shape, |row, _| T::SPECIAL[row]);
    left.check_arithmetic(&HostMatrix::from_fn(shape, |_, col| divisors[col]));
}

fn negation_flips_the_sign_of_special_values<T: TestElement>() {
    let host = HostMatrix::from_fn((1, T::SPECIAL.len()), |_, col| T::SPECIAL[col]);
    run_and_download(host.shape, || (-&host.upload()).eval())
        .assert_each("negation", |y, x, value| value.bits_eq(host.at(y, x).negated()));
}

fn compound_expressions_round_after_each_step<T: TestElement>() {
    let shape = (33, 65);
    let (x, y, two) = (HostMatrix::<T>::random(shape, 1), HostMatrix::<T>::random(shape, 2), T::from(2));
    let (a, b, [add, sub, mul, div]) = (x.upload(), y.upload(), T::OPERATORS);
    let check = |expr: Expr<'_, T>, reference: &dyn Fn(T, T) -> T| {
        run_and_download(shape, || expr.eval())
            .assert_each("compound", |r, c, value| value.bits_eq(reference(x.at(r, c), y.at(r, c))));
    };
    check((&a + &b) * two - &a * &b, &|a, b| sub(mul(add(a, b), two), mul(a, b)));
    check(&a - (&b - (&a * &b + &a) / &b), &|a, b| sub(a, sub(b, div(add(mul(a, b), a), b))));
    check((Expr::scalar(two) - T::from(9)) * &a, &|a, _| mul(T::from(-7), a));
    check(Expr::from(&b), &|_, b| b);
    HostMatrix::download(&a).assert_bits_eq("the operand is unchanged", &x);
}

fn an_owned_operand_gives_the_same_result<T: TestElement>() {
    let (x, y) = (HostMatrix::<T>::random((20, 30), 1), HostMatrix::<T>::random((20, 30), 2));
    let expected = HostMatrix::from_fn(x.shape, |r, c| T::OPERATORS[1](x.at(r, c), y.at(r, c)));
    let (a, b) = (x.upload(), y.upload());
    for expr in [x.upload() - &b, &a - y.upload(), x.upload() - y.upload(), x.upload() - Expr::from(&b)] {
        run_and_download(x.shape, || expr.eval()).assert_bits_eq("owned", &expected);
    }
}

#[test]
fn literals_work_on_the_left() {
    let (ints, floats) =
        (HostMatrix::<i32>::from_rows(&[[1, 4]]).upload(), HostMatrix::<f32>::from_rows(&[[1, 4]]).upload());
    assert_eq!((10 - 8 / &ints).eval().unwrap().to_vec().unwrap(), [2, 8]);
    assert_eq!((1.0 / floats).eval().unwrap().to_vec().unwrap(), [1.0, 0.25]);
}

#[test]
fn a_zero_divisor_at_any_position_is_an_error() {
    for shape in [(1, 1), (17, 63), (16, 68)] {
        let dividend = HostMatrix::<i32>::random(shape, 1);
        let a = dividend.upload();
        for zero in [(0, 0), (shape.0 / 2, shape.1 / 2), (shape.0 - 1, shape.1 - 1)] {
            let b = HostMatrix::from_fn(shape, |row, col| i32::from((row, col) != zero)).upload();
            for expr in [&a / &b, 5 / &b, &a / (&b * 3) + 1] {
                assert!(matches!(expr.eval(), Err(Error::DivisionByZero)));
            }
        }
        assert!(matches!((&a / 0).eval(), Err(Error::DivisionByZero)));
        assert!(matches!((&a + Expr::scalar(1) / 0).eval(), Err(Error::DivisionByZero)));
        // The error flag is cleared for the next call.
        run_and_download(shape, || (&a / &a).eval()).assert_each("a / a", |_, _, value| value == 1);
    }
}

#[test]
fn a_very_deep_expression_does_not_overflow_the_stack() {
    let one = HostMatrix::<i32>::from_rows(&[[1]]).upload();
    let nested = (0..50_000).fold(Expr::scalar(0), |inner, _| Expr::scalar(1) + inner);
    assert_eq!((nested * &one).eval().unwrap().to_vec().unwrap(), [50_000]);
}

//! Element-wise functions. Each is a method of both `Expr` and `Matrix`, and returns an `Expr`.

use warpmat_kernels::expr::program::Op;
use warpmat_simt::Scalar;

use super::dag::{Dag, Source};
use crate::{Axis, Element, Expr, Float, Integer, Matrix, Storage};

/// Defines each method on `Expr` and on `Matrix`. Its example applies `[call]` to `[inputs]`, and expects `[outputs]`.
macro_rules! functions {
    (impl[$($generics:tt)*] $type:ty {$(
        $(#[$doc:meta])*
        [$inputs:literal $call:literal $outputs:literal]
        fn $name:ident $(<$param:ident>)? ($this:ident $(, $arg:ident: $arg_type:ty)*) -> $output:ty $body:block
    )*}) => {
        impl<'a, $($generics)*> Expr<'a, $type> {$(
            $(#[$doc])*
            #[doc = functions!(@example $inputs, "Expr::from(&x)", $call, $outputs)]
            pub fn $name $(<$param: Element>)? (self $(, $arg: impl Into<Expr<'a, $arg_type>>)*) -> Expr<'a, $output> {
                let ($this, $($arg,)*) = (self, $($arg.into(),)*);
                $body
            }
        )*}

        impl<S: Storage, $($generics)*> Matrix<$type, S> {$(
            $(#[$doc])*
            #[doc = functions!(@example $inputs, "x", $call, $outputs)]
            pub fn $name<'a, 's $(, $param: Element)?>(&'s self $(, $arg: impl Into<Expr<'a, $arg_type>>)*) -> Expr<'a, $output>
            where
                S::Lent<'s>: 'a,
            {
                <Expr<'a, $type> as From<&'s Self>>::from(self).$name $(::<$param>)? ($($arg),*)
            }
        )*}
    };
    (@example $inputs:literal, $receiver:literal, $call:literal, $outputs:literal) => {
        example!(
            concat!("let x = Matrix::from_slice(&dev, (1, 3), &[", $inputs, "])?;"),
            concat!("assert_eq!(", $receiver, ".", $call, ".eval()?.to_vec()?, [", $outputs, "]);"),
        )
    };
}

functions!(impl[T: Element] T {
    /// The absolute value. That of the minimum of a signed integer type wraps to itself.
    ["-2, 0, 3" "abs()" "2, 0, 3"]
    fn abs(x) -> T { x.unary(Op::Abs) }

    /// The lesser of the two at each position, or a NaN if either is one. Of equal ones it is the first.
    ["-2, 0, 3" "minimum(1)" "-2, 0, 1"]
    fn minimum(x, other: T) -> T { x.binary("minimum", Op::Minimum, other) }

    /// The greater of the two at each position, or a NaN if either is one. Of equal ones it is the first.
    ["-2, 0, 3" "maximum(1)" "1, 1, 3"]
    fn maximum(x, other: T) -> T { x.binary("maximum", Op::Maximum, other) }

    /// At least `low`, and then at most `high`, as `np.clip`. A NaN propagates.
    ["-2, 0, 3" "clamp(-1, 1)" "-1, 0, 1"]
    fn clamp(x, low: T, high: T) -> T { x.ternary("clamp", (Op::Maximum, low), (Op::Minimum, high)) }

    /// `==`, as 1 or 0. Comparisons can be joined with `&` and `|`, counted with `sum`, and used to `select`.
    ["-2, 0, 3" "equal(0)" "0, 1, 0"]
    fn equal(x, other: T) -> i32 { x.binary("equal", Op::Equal, other) }

    /// `!=`, as 1 or 0. It is the one comparison that holds of a NaN.
    ["-2, 0, 3" "not_equal(0)" "1, 0, 1"]
    fn not_equal(x, other: T) -> i32 { x.binary("not_equal", Op::NotEqual, other) }

    /// `<`, as 1 or 0.
    ["-2, 0, 3" "less(0)" "1, 0, 0"]
    fn less(x, other: T) -> i32 { x.binary("less", Op::Less, other) }

    /// `<=`, as 1 or 0.
    ["-2, 0, 3" "less_equal(0)" "1, 1, 0"]
    fn less_equal(x, other: T) -> i32 { x.binary("less_equal", Op::LessEqual, other) }

    /// `>`, as 1 or 0.
    ["-2, 0, 3" "greater(0)" "0, 0, 1"]
    fn greater(x, other: T) -> i32 { other.binary("greater", Op::Less, x) }

    /// `>=`, as 1 or 0.
    ["-2, 0, 3" "greater_equal(0)" "0, 1, 1"]
    fn greater_equal(x, other: T) -> i32 { other.binary("greater_equal", Op::LessEqual, x) }

    /// Each element `as U`. A float becomes an integer by truncating and saturating, and a NaN becomes 0. An integer
    /// becomes a narrower one by wrapping. A conversion to a float rounds once, to nearest.
    ["-2.9, 0.5, 1e10" "cast::<i32>()" "-2, 0, i32::MAX"]
    fn cast<U>(x) -> U { x.lower_cast() }

    /// x².
    ["-2, 0, 3" "square()" "4, 0, 9"]
    fn square(x) -> T { &x * &x }

    /// −1, 0 or 1 for an integer. For a float it is −1 or 1 by the sign bit, even of a zero, or a NaN.
    ["-2, 0, 3" "signum()" "-1, 0, 1"]
    fn signum(x) -> T { x.unary(Op::Signum) }

    /// 1 where it is zero, and else 0.
    ["-2, 0, 3" "logical_not()" "0, 1, 0"]
    fn logical_not(x) -> i32 { x.equal(T::ZERO) }

    /// The row of each element. The elements themselves are not read.
    ["-2, 0, 3" "row_index()" "0, 0, 0"]
    fn row_index(x) -> i32 { Expr::from_dag(x.dag.to_indices(Axis(0))) }

    /// The column of each element. The elements themselves are not read.
    ["-2, 0, 3" "col_index()" "0, 1, 2"]
    fn col_index(x) -> i32 { Expr::from_dag(x.dag.to_indices(Axis(1))) }
});

functions!(impl[T: Integer] T {
    /// Each bit inverted: Rust's `!`.
    ["-2, 0, 3" "bit_not()" "1, -1, -4"]
    fn bit_not(x) -> T { Expr::scalar(T::from_raw(u64::MAX)) - x }
});

functions!(impl[] i32 {
    /// `chosen` where this is not zero, and `otherwise` where it is, as `np.where`.
    ///
    /// A division by zero is no error in an element that is not selected.
    ["-2, 0, 3" "select(6 / &x, 99)" "-3, 99, 2"]
    fn select<U>(x, chosen: U, otherwise: U) -> U { x.ternary("select", (Op::Mask, chosen), (Op::Merge, otherwise)) }
});

functions!(impl[T: Float] T {
    /// The square root, correctly rounded.
    ["0.0, 2.25, 9.0" "sqrt()" "0.0, 1.5, 3.0"]
    fn sqrt(x) -> T { x.unary(Op::Sqrt) }

    /// eˣ, to within 1.5 ulps.
    ["f64::NEG_INFINITY, 0.0, 1000.0" "exp()" "0.0, 1.0, f64::INFINITY"]
    fn exp(x) -> T { x.unary(Op::Exp) }

    /// The natural logarithm, to within 1.5 ulps.
    ["0.0, 1.0, 2.0" "ln()" "f64::NEG_INFINITY, 0.0, std::f64::consts::LN_2"]
    fn ln(x) -> T { x.unary(Op::Ln) }

    /// The hyperbolic tangent, to within 3 ulps.
    ["-50.0, 0.0, 50.0" "tanh()" "-1.0, 0.0, 1.0"]
    fn tanh(x) -> T { x.unary(Op::Tanh) }

    /// The nearest integer. Ties round away from zero, as in Rust; NumPy rounds them to even.
    ["-2.5, 0.4, 2.5" "round()" "-3.0, 0.0, 3.0"]
    fn round(x) -> T { x.unary(Op::Round) }

    /// Rounds towards −∞.
    ["-2.5, 0.4, 2.0" "floor()" "-3.0, 0.0, 2.0"]
    fn floor(x) -> T { x.unary(Op::Floor) }

    /// Rounds towards +∞.
    ["-2.5, 0.4, 2.0" "ceil()" "-2.0, 1.0, 2.0"]
    fn ceil(x) -> T { x.unary(Op::Ceil) }

    /// 1 / x, correctly rounded.
    ["-2.0, 0.0, 4.0" "recip()" "-0.5, f64::INFINITY, 0.25"]
    fn recip(x) -> T { Expr::scalar(T::ONE) / x }

    /// 1 where it is a NaN, and else 0.
    ["f64::NAN, 0.0, f64::INFINITY" "is_nan()" "1, 0, 0"]
    fn is_nan(x) -> i32 { x.clone().not_equal(x) }

    /// 1 where it is neither infinite nor a NaN, and else 0.
    ["f64::NAN, 0.0, f64::INFINITY" "is_finite()" "0, 1, 0"]
    fn is_finite(x) -> i32 { x.abs().less(T::from_f64(f64::INFINITY)) }

    /// eˣ − 1, to within 2.5 ulps, even near zero.
    ["-100.0, 0.0, 1e-30" "exp_m1()" "-1.0, 0.0, 1e-30"]
    fn exp_m1(x) -> T { x.unary(Op::ExpM1) }

    /// ln(1 + x), to within 1.5 ulps, even near zero.
    ["-1.0, 0.0, 1e-30" "ln_1p()" "f64::NEG_INFINITY, 0.0, 1e-30"]
    fn ln_1p(x) -> T { x.unary(Op::Ln1p) }

    /// The logarithm to base 2, to within 2.5 ulps. It is exact for a power of two.
    ["0.25, 1.0, 8.0" "log2()" "-2.0, 0.0, 3.0"]
    fn log2(x) -> T { x.unary(Op::Log2) }

    /// x to the power `exponent`, to within 1.5 ulps.
    ["0.0, 4.0, 9.0" "powf(1.5)" "0.0, 8.0, 27.0"]
    fn powf(x, exponent: T) -> T { x.binary("powf", Op::Powf, exponent) }

    /// √(x² + other²) without intermediate overflow, to within 1.5 ulps.
    ["0.0, 3.0, 1e300" "hypot(4.0)" "4.0, 5.0, 1e300"]
    fn hypot(x, other: T) -> T { x.binary("hypot", Op::Hypot, other) }

    /// The sine of an angle of any magnitude, to within 2 ulps.
    ["0.0, 1e-30, std::f64::consts::FRAC_PI_2" "sin()" "0.0, 1e-30, 1.0"]
    fn sin(x) -> T { x.unary(Op::Sin) }

    /// The cosine of an angle of any magnitude, to within 2 ulps.
    ["0.0, 1e-30, std::f64::consts::PI" "cos()" "1.0, 1.0, -1.0"]
    fn cos(x) -> T { x.unary(Op::Cos) }

    /// The tangent of an angle of any magnitude, to within 4 ulps.
    ["-1e-30, 0.0, 1e-30" "tan()" "-1e-30, 0.0, 1e-30"]
    fn tan(x) -> T { x.unary(Op::Tan) }

    /// The angle of the point `(other, self)`, from −π to π, to within 2.5 ulps.
    ["-1.0, 0.0, 1.0" "atan2(1.0)" "-std::f64::consts::FRAC_PI_4, 0.0, std::f64::consts::FRAC_PI_4"]
    fn atan2(y, other: T) -> T { y.binary("atan2", Op::Atan2, other) }

    /// The error function, to within 2 ulps.
    ["-10.0, 0.0, 10.0" "erf()" "-1.0, 0.0, 1.0"]
    fn erf(x) -> T { x.unary(Op::Erf) }
});

impl<T: Float> Expr<'_, T> {
    /// x to an integer power, to within 2.5 ulps.
    #[doc = example!("let x = Matrix::from_slice(&dev, (1, 2), &[-2.0, 4.0])?;", "assert_eq!((&x * 1.0).powi(-3).eval()?.to_vec()?, [-0.125, 0.015625]);")]
    pub fn powi(self, exponent: i32) -> Self {
        let exponent = Dag::from_leaf(T::Compute::DTYPE, (1, 1), Source::Scalar(exponent.to_raw()));
        self.binary("powi", Op::Powi, Self::from_dag(exponent))
    }
}

impl<T: Float, S: Storage> Matrix<T, S> {
    /// x to an integer power, to within 2.5 ulps.
    #[doc = example!("let x = Matrix::from_slice(&dev, (1, 2), &[-2.0, 4.0])?;", "assert_eq!(x.powi(3).eval()?.to_vec()?, [-8.0, 64.0]);")]
    pub fn powi<'a, 's>(&'s self, exponent: i32) -> Expr<'a, T>
    where
        S::Lent<'s>: 'a,
    {
        <Expr<'a, T> as From<&'s Self>>::from(self).powi(exponent)
    }
}

impl<'a, T: Element> Expr<'a, T> {
    /// `(self op second) op third`, where it is enough that any one of the three has the full shape.
    fn ternary<U: Element>(
        self,
        operation: &'static str,
        (first_op, second): (Op, Expr<'a, U>),
        (second_op, third): (Op, Expr<'a, U>),
    ) -> Expr<'a, U> {
        let (mut first, second, third) = (self.into_wrapped_dag(), second.into_wrapped_dag(), third.into_wrapped_dag());
        let shape = first.broadcast_shapes(operation, &[&second, &third]);
        let partial = first.apply_binary(first_op, second, U::Compute::DTYPE, shape);
        Expr::from_dag(partial.apply_binary(second_op, third, U::Compute::DTYPE, shape))
    }
}

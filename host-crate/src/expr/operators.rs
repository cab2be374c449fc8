//! `+ - * / %` and unary `-` for every pairing of matrix, view, expression and scalar, and `& | ^ << >>` for integers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Shl, Shr, Sub};

use warpmat_kernels::Number;
use warpmat_kernels::expr::program::Op;

use crate::{Element, Expr, Integer, Matrix, MatrixCow, MatrixView, Storage, bf16, f16};

/// One `impl` of a binary operator.
macro_rules! operator {
    ($trait:ident $method:ident $name:literal $op:ident, [$($generics:tt)*] $left:ty, $right:ty => $output:ty) => {
        impl<$($generics)*> $trait<$right> for $left {
            type Output = $output;

            fn $method(self, right: $right) -> $output {
                <$output>::from(self).binary($name, Op::$op, right.into())
            }
        }
    };
}

macro_rules! arithmetic {
    ($($signature:tt)*) => {
        operator!(Add add "add" Add, $($signature)*);
        operator!(Sub sub "subtract" Subtract, $($signature)*);
        operator!(Mul mul "multiply" Multiply, $($signature)*);
        operator!(Div div "divide" Divide, $($signature)*);
        operator!(Rem rem "remainder" Remainder, $($signature)*);
    };
}

/// Calls `$callback` with the generics and the type of each operand of element `$type` that has a lifetime.
macro_rules! for_each_borrowed_operand {
    ($callback:ident, $type:ty, $($extra:tt)*) => {
        $callback!(['a, S: Storage, $($extra)*] &'a Matrix<$type, S>, $type);
        $callback!(['a, $($extra)*] MatrixView<'a, $type>, $type);
        $callback!(['a, $($extra)*] MatrixCow<'a, $type>, $type);
        $callback!(['a, $($extra)*] Expr<'a, $type>, $type);
        $callback!(['a, $($extra)*] &Expr<'a, $type>, $type);
    };
}

macro_rules! negation {
    ([$($generics:tt)*] $operand:ty => $output:ty) => {
        impl<$($generics)*> Neg for $operand {
            type Output = $output;

            /// Multiplies by −1, which unlike subtracting from 0 flips the sign of a float zero.
            fn neg(self) -> $output {
                self * T::from_compute(T::Compute::convert_from(-1))
            }
        }
    };
}

macro_rules! impl_operand_operators {
    ([$($generics:tt)*] $operand:ty, $type:ty) => {
        arithmetic!([$($generics)*, R: Into<Expr<'a, $type>>] $operand, R => Expr<'a, $type>);
        negation!([$($generics)*] $operand => Expr<'a, $type>);
        // An owned matrix has no lifetime to give the result, so each right operand type needs its own `impl`.
        arithmetic!([$($generics)*] Matrix<$type>, $operand => Expr<'a, $type>);
    };
}

for_each_borrowed_operand!(impl_operand_operators, T, T: Element);
arithmetic!([T: Element] Matrix<T>, T => Expr<'static, T>);
arithmetic!([T: Element] Matrix<T>, Matrix<T> => Expr<'static, T>);
negation!([T: Element] Matrix<T> => Expr<'static, T>);

macro_rules! impl_scalar_operators {
    ([$($generics:tt)*] $operand:ty, $type:ty) => {
        arithmetic!([$($generics)*] $type, $operand => Expr<'a, $type>);
    };
}

/// The orphan rule forbids a generic scalar on the left.
macro_rules! impl_left_scalar {
    ($($type:ty),*) => {$(
        for_each_borrowed_operand!(impl_scalar_operators, $type,);
        arithmetic!([] $type, Matrix<$type> => Expr<'static, $type>);
    )*};
}

impl_left_scalar!(u8, i32, i64, f16, bf16, f32, f64);

macro_rules! bitwise {
    ($($signature:tt)*) => {
        operator!(BitAnd bitand "and" And, $($signature)*);
        operator!(BitOr bitor "or" Or, $($signature)*);
        operator!(BitXor bitxor "xor" Xor, $($signature)*);
        operator!(Shl shl "shift left" ShiftLeft, $($signature)*);
        operator!(Shr shr "shift right" ShiftRight, $($signature)*);
    };
}

macro_rules! impl_bitwise_operators {
    ([$($generics:tt)*] $operand:ty, $type:ty) => {
        bitwise!([$($generics)* R: Into<Expr<'a, $type>>] $operand, R => Expr<'a, $type>);
    };
}

macro_rules! impl_scalar_bitwise_operators {
    ([$($generics:tt)*] $operand:ty, $type:ty) => {
        bitwise!([$($generics)*] $type, $operand => Expr<'a, $type>);
    };
}

for_each_borrowed_operand!(impl_bitwise_operators, T, T: Integer,);
for_each_borrowed_operand!(impl_scalar_bitwise_operators, u8,);
for_each_borrowed_operand!(impl_scalar_bitwise_operators, i32,);
for_each_borrowed_operand!(impl_scalar_bitwise_operators, i64,);

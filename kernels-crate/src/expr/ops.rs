//! What each [`Op`] computes.

use warpmat_simt::math::{self, Half, Real};
use warpmat_simt::{DType, Scalar, bf16, f16};

use super::fragment::{ThreadFragment, Words};
use super::math_ops::apply_math_op;
use super::program::{Op, Step};
use crate::{Float, Number, narrow};

/// A thread's part of an intermediate result.
#[derive(Clone, Copy)]
pub struct Value<W> {
    pub words: Words<W>,
    /// Bit `item` is that item's fault flag, and bit `MASKED_SHIFT + item` its masked flag.
    pub flags: u32,
}

const MASKED_SHIFT: usize = 16;

impl<W> Value<W> {
    #[inline(always)]
    pub fn from_words(words: Words<W>) -> Self {
        Self { words, flags: 0 }
    }
}

/// The words that a step combines.
#[derive(Clone, Copy)]
pub struct Operands<W> {
    pub accumulator: Words<W>,
    pub operand: Words<W>,
    pub swapped: bool,
}

/// Executes one step, and returns the new accumulator.
#[inline(always)]
pub fn apply<W: Scalar, const EXTENDED: bool, const MATH: bool>(
    Step { op, dtype, swapped, .. }: Step,
    accumulator: Value<W>,
    operand: Value<W>,
) -> Value<W> {
    let operands = Operands { accumulator: accumulator.words, operand: operand.words, swapped };
    let (left, right) = if swapped { (operand.flags, accumulator.flags) } else { (accumulator.flags, operand.flags) };
    match (op, dtype) {
        _ if MATH && op.is_math() => {
            let (left_words, right_words) = (operands.apply_binary(|a: W, _| a), operands.apply_binary(|_, b: W| b));
            let can_fault = op == Op::Remainder && matches!(dtype, DType::I32 | DType::I64);
            // An `i32` is zero-extended in a wider word.
            let faults =
                if can_fault { ThreadFragment::<W>::item_mask(|item| right_words[item] == W::ZERO) } else { 0 };
            Value {
                words: apply_math_op::<W, EXTENDED>(op, dtype, left_words, right_words),
                flags: left | right | faults,
            }
        }
        (Op::Load, _) => {
            Value { words: words_from_fn(|item| math::black_box(operand.words[item])), flags: operand.flags }
        }
        (Op::Mask, _) => {
            let masked = ThreadFragment::<W>::item_mask(|item| operands.get::<W>(item).0 == W::ZERO);
            Value { words: operands.apply_binary(|_, b: W| b), flags: left | right & !masked | masked << MASKED_SHIFT }
        }
        (Op::Merge, _) => {
            let masked = left >> MASKED_SHIFT;
            let words = words_from_fn(|item| {
                if (masked >> item & 1 == 1) == swapped { accumulator.words[item] } else { operand.words[item] }
            });
            Value { words, flags: left & ThreadFragment::<W>::FULL_MASK | right & masked }
        }
        (Op::Flags, _) => Value::from_words(words_from_fn(|item| accumulator.flags >> item & (1 << MASKED_SHIFT | 1))),
        (Op::WithFlags, _) => {
            let flags =
                (0..ThreadFragment::<W>::ITEM_COUNT).fold(0, |flags, item| flags | operands.get::<u32>(item).1 << item);
            Value { words: operands.map(math::black_box::<W>), flags }
        }
        (Op::Divide, DType::I32) => {
            let flags = left | right | ThreadFragment::<W>::item_mask(|item| operands.get::<i32>(item).1 == 0);
            Value { words: operands.apply_binary(i32::divides), flags }
        }
        (Op::Divide, DType::I64) if EXTENDED && size_of::<W>() == 8 => {
            let flags = left | right | ThreadFragment::<W>::item_mask(|item| operands.get::<i64>(item).1 == 0);
            Value { words: operands.apply_binary(i64::divides), flags }
        }
        (Op::RoundToF16, _) if EXTENDED => {
            Value { words: operands.map(|x| f16::round_from(x).widen()), flags: left | right }
        }
        (Op::RoundToBF16, _) if EXTENDED => {
            Value { words: operands.map(|x| bf16::round_from(x).widen()), flags: left | right }
        }
        (_, DType::I64) if EXTENDED && size_of::<W>() == 8 => {
            Value { words: apply_integer_op::<W, i64, EXTENDED>(op, operands), flags: left | right }
        }
        (_, DType::F32) => Value { words: apply_float_op::<W, f32, EXTENDED>(op, operands), flags: left | right },
        (_, DType::F64) if size_of::<W>() == 8 => {
            Value { words: apply_float_op::<W, f64, EXTENDED>(op, operands), flags: left | right }
        }
        _ => Value { words: apply_integer_op::<W, i32, EXTENDED>(op, operands), flags: left | right },
    }
}

#[inline(always)]
fn apply_float_op<W: Scalar, F: Float, const EXTENDED: bool>(op: Op, operands: Operands<W>) -> Words<W> {
    match op {
        Op::Divide => operands.apply_binary(F::divides),
        Op::Abs => operands.map(F::abs),
        Op::Sqrt => operands.map(<F as Real>::sqrt),
        Op::Exp => operands.map(F::exp),
        Op::Ln => operands.map(F::ln),
        Op::Tanh => operands.map(F::tanh),
        Op::Round => operands.map(<F as Real>::round),
        Op::Floor => operands.map(<F as Real>::floor),
        Op::Ceil => operands.map(<F as Real>::ceil),
        _ => apply_numeric_op::<W, F, EXTENDED>(op, operands),
    }
}

#[inline(always)]
fn apply_integer_op<W: Scalar, T: Number, const EXTENDED: bool>(op: Op, operands: Operands<W>) -> Words<W> {
    match op {
        Op::And => operands.apply_commutative(|a: T, b| T::from_raw(a.to_raw() & b.to_raw())),
        Op::Or => operands.apply_commutative(|a: T, b| T::from_raw(a.to_raw() | b.to_raw())),
        Op::WideMultiply if size_of::<W>() > size_of::<T>() => operands.apply_commutative(widening_mul),
        Op::Abs => operands.map(|x: T| if x < T::ZERO { T::ZERO.minus(x) } else { x }),
        _ => apply_numeric_op::<W, T, EXTENDED>(op, operands),
    }
}

#[inline(always)]
fn apply_numeric_op<W: Scalar, T: Number, const EXTENDED: bool>(op: Op, operands: Operands<W>) -> Words<W> {
    match op {
        Op::Add => operands.apply_commutative(T::plus),
        Op::Subtract => operands.apply_binary(T::minus),
        Op::Multiply => operands.apply_commutative(T::multiplies),
        Op::Minimum => operands.apply_binary(|a: T, b| if (a <= b) | a.is_nan() { a } else { b }),
        Op::Maximum => operands.apply_binary(|a: T, b| if (a >= b) | a.is_nan() { a } else { b }),
        Op::Equal => operands.apply_commutative(|a: T, b| i32::from(a == b)),
        Op::NotEqual => operands.apply_commutative(|a: T, b| i32::from(a != b)),
        Op::Less => operands.apply_binary(|a: T, b| i32::from(a < b)),
        Op::LessEqual => operands.apply_binary(|a: T, b| i32::from(a <= b)),
        Op::ToI32 if T::DTYPE != DType::I32 => operands.map(i32::convert_from::<T>),
        Op::ToF32 if T::DTYPE != DType::F32 => operands.map(f32::convert_from::<T>),
        Op::ToF64 if T::DTYPE != DType::F64 && size_of::<W>() == 8 => operands.map(f64::convert_from::<T>),
        Op::ToI64 if EXTENDED && T::DTYPE != DType::I64 && size_of::<W>() == 8 => operands.map(i64::convert_from::<T>),
        Op::ToF32Odd if EXTENDED && T::DTYPE != DType::F32 => operands.map(narrow::round_to_odd::<T>),
        _ => unreachable!("the host emits no other `op` for this element type"),
    }
}

#[inline(always)]
pub fn widening_mul(a: i32, b: i32) -> i64 {
    i64::from(a) * i64::from(b)
}

/// The words whose item `i` is `value(i)`.
#[inline(always)]
pub fn words_from_fn<W: Scalar, T: Scalar>(value: impl Fn(usize) -> T) -> Words<W> {
    let mut words = [W::ZERO; _];
    for item in 0..ThreadFragment::<W>::ITEM_COUNT {
        words[item] = W::from_raw(value(item).to_raw());
    }
    words
}

impl<W: Scalar> Operands<W> {
    /// The left and right operands of `item`.
    #[inline(always)]
    fn get<T: Scalar>(self, item: usize) -> (T, T) {
        let [accumulator, operand] =
            [self.accumulator[item], self.operand[item]].map(|word| T::from_raw(word.to_raw()));
        if self.swapped { (operand, accumulator) } else { (accumulator, operand) }
    }

    #[inline(always)]
    fn apply_binary<T: Scalar, U: Scalar>(self, op: impl Fn(T, T) -> U) -> Words<W> {
        words_from_fn(
            #[inline(always)]
            |item| {
                let (left, right) = self.get(item);
                op(left, right)
            },
        )
    }

    /// For a commutative `op`: ignoring `swapped` saves two instructions per item.
    #[inline(always)]
    pub fn apply_commutative<T: Scalar, U: Scalar>(self, op: impl Fn(T, T) -> U) -> Words<W> {
        Self { swapped: false, ..self }.apply_binary(op)
    }

    /// Applies a unary `op` to the accumulator.
    #[inline(always)]
    fn map<T: Scalar, U: Scalar>(self, op: impl Fn(T) -> U) -> Words<W> {
        self.apply_commutative(
            #[inline(always)]
            |accumulator, _| op(accumulator),
        )
    }
}

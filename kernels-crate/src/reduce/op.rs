//! The accumulator *state* of each reduction, and the operator that merges two states.
//!
//! A state has more range and precision than an element, so the number and order of the terms have little effect:
//!
//! | Reduction | Word 0 | Word 1 | Word 2 |
//! |---|---|---|---|
//! | sum of integers | low half of an `i128` | high half | |
//! | sum of floats | the sum, in `f64` | its compensation term | the sum scaled down, in case it overflows |
//! | norm | the sum of squares, in `f64` | that scaled up, in case it underflows | that scaled down |
//! | minimum or maximum | the minimum *key* | its index | |
//!
//! A key is an unsigned integer whose order puts NaNs first, and then the element to select.

use core::array::from_fn;

use warpmat_simt::math::{self, Real};
use warpmat_simt::math::{power_of_two, sign_bit};
use warpmat_simt::reduce::thread_reduce;
use warpmat_simt::{DType, Param, Scalar, ViewMut};

use crate::expr::output::OutputMatrix;
use crate::{Number, narrow};

/// A reduction's accumulator. The module documentation gives its layout.
pub type State = [u64; 3];

/// The power of two that scales any square or sum of `f64` values into range.
const SCALE: i32 = 600;

/// A kind of reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Param)]
#[repr(u32)]
#[expect(missing_docs, reason = "each is the method of `Matrix` with that name")]
pub enum ReduceOp {
    Sum,
    Mean,
    Norm,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

impl ReduceOp {
    /// Whether it selects one element, and so requires a non-empty input.
    #[inline(always)]
    pub fn selects_element(self) -> bool {
        !matches!(self, Self::Sum | Self::Mean | Self::Norm)
    }

    /// Whether its result is an index.
    #[inline(always)]
    pub fn returns_index(self) -> bool {
        matches!(self, Self::ArgMin | Self::ArgMax)
    }

    /// The same value, opaque to LLVM, which would otherwise hoist its predicates out of a loop and spill registers.
    #[inline(always)]
    pub(super) fn rematerialize(self) -> Self {
        match math::black_box(self as u32) {
            0 => Self::Sum,
            1 => Self::Mean,
            2 => Self::Norm,
            3 => Self::Min,
            4 => Self::Max,
            5 => Self::ArgMin,
            _ => Self::ArgMax,
        }
    }

    /// The identity of `merge`: the state of an empty input.
    #[inline(always)]
    pub(super) fn identity(self) -> State {
        if self.selects_element() { [u64::MAX, u64::MAX, 0] } else { [0; 3] }
    }

    /// The state of the elements of both `a` and `b`.
    #[inline(always)]
    pub(super) fn merge(self, dtype: DType, a: State, b: State) -> State {
        if self.selects_element() {
            if (b[0], b[1]) < (a[0], a[1]) { b } else { a }
        } else if is_integer(dtype) {
            add_i128(a, to_i128(b))
        } else {
            let (a, b) = (a.map(f64::from_bits), b.map(f64::from_bits));
            let (sum, error) = two_sum(a[0], b[0]);
            [sum, a[1] + b[1] + if self == Self::Norm { 0.0 } else { error }, a[2] + b[2]].map(f64::to_bits)
        }
    }

    /// The result for `count` elements, as the bits of the compute type of `out`. An integer sum that overflows that
    /// type raises `overflow`, unless that view is empty.
    #[inline(always)]
    pub(super) fn finish<const EXTENDED: bool>(
        self,
        dtype: DType,
        state: State,
        count: usize,
        out: OutputMatrix,
        overflow: ViewMut<u32>,
    ) -> u64 {
        if self.returns_index() {
            return state[1];
        }
        if self.selects_element() {
            return self.decode_key::<EXTENDED>(dtype, state[0]);
        }
        if is_integer(dtype) {
            let total = to_i128(state);
            let fits = if out.is_wide { i64::try_from(total).is_ok() } else { i32::try_from(total).is_ok() };
            if !fits {
                overflow.raise();
            }
            return state[0];
        }

        let ([unscaled, second, scaled_down], is_scaled) = (state.map(f64::from_bits), dtype == DType::F64);
        let (value, exponent) = match self {
            Self::Norm if is_scaled && unscaled == f64::INFINITY => (scaled_down, SCALE),
            Self::Norm if is_scaled && unscaled < power_of_two(-SCALE - 200) => (second, -SCALE),
            Self::Norm => (unscaled, 0),
            _ if (unscaled + second).is_finite() => (unscaled + second, 0),
            _ if is_scaled => (scaled_down, SCALE),
            _ => (unscaled, 0),
        };
        let value = match self {
            Self::Norm => Real::sqrt(value),
            Self::Mean => value / count as f64,
            _ => value,
        } * power_of_two::<f64>(exponent);
        if is_scaled {
            value.to_raw()
        } else if EXTENDED && out.dtype.is_narrow() {
            narrow::round_to_odd(value).to_raw()
        } else {
            (value as f32).to_raw()
        }
    }

    /// The bits of the identity element, which replaces out-of-bounds elements. If it ties with the selected element,
    /// all elements are equal, and the lowest index wins.
    #[inline(always)]
    pub(super) fn identity_element<const EXTENDED: bool>(self, dtype: DType) -> u64 {
        if self.selects_element() { self.decode_key::<EXTENDED>(dtype, u64::MAX) } else { 0 }
    }

    /// Accumulates `elements`, where element `i` has index `index(i)`. The indices must ascend, and be lower than all
    /// those already accumulated.
    #[inline(always)]
    pub(super) fn select<T: Number, const N: usize>(
        self,
        state: State,
        elements: [T; N],
        index: impl Fn(usize) -> u64,
    ) -> State {
        let ranks = elements.map(|element| self.rank(element));
        let min_rank = thread_reduce(ranks, &min_key::<T>);
        let min_rank = if is_key_le::<T>(min_rank, max_nan_rank::<T>()) { max_nan_rank::<T>() } else { min_rank };
        let key = (min_rank - max_nan_rank::<T>()) & all_bits::<T>();
        if !self.returns_index() {
            return [min_key::<T>(key, state[0]), 0, 0];
        }
        let position =
            (0..N).rfold(0, |first, position| if is_key_le::<T>(ranks[position], min_rank) { position } else { first });
        if is_key_le::<T>(key, state[0]) { [key, index(position), 0] } else { [state[0], state[1], 0] }
    }

    /// The key of `element`, except that NaNs have distinct ranks.
    ///
    /// In bit order, the NaNs of one sign come first and those of the other last. The addition wraps the latter to the
    /// front, which is cheaper than a NaN test per element.
    #[inline(always)]
    fn rank<T: Number>(self, element: T) -> u64 {
        // Adding 0 turns −0 into 0, so that the two tie. Adding −0 changes nothing.
        let zero = if T::IS_INTEGER || self.returns_index() { T::ZERO } else { T::from_raw(sign_bit::<T>()) };
        let bits = element.plus(zero).to_raw();
        let sorted = bits ^ sort_mask::<T>(bits & sign_bit::<T>() != 0) ^ self.descending_mask::<T>();
        sorted.wrapping_add(nan_count::<T>()) & all_bits::<T>()
    }

    /// The bits of the element with `key`, which is clamped to the maximum key.
    #[inline(always)]
    fn decode_key<const EXTENDED: bool>(self, dtype: DType, key: u64) -> u64 {
        match dtype {
            DType::F32 => self.decode_key_as::<f32>(key),
            DType::F64 => self.decode_key_as::<f64>(key),
            DType::I64 if EXTENDED => self.decode_key_as::<i64>(key),
            _ => self.decode_key_as::<i32>(key),
        }
    }

    #[inline(always)]
    fn decode_key_as<T: Number>(self, key: u64) -> u64 {
        let rank = key.saturating_add(max_nan_rank::<T>()).min(all_bits::<T>());
        // Key 0 decodes to a quiet NaN.
        let ascending = if key == 0 { 0 } else { rank - nan_count::<T>() } ^ self.descending_mask::<T>();
        ascending ^ sort_mask::<T>(ascending & sign_bit::<T>() == 0)
    }

    #[inline(always)]
    fn descending_mask<T>(self) -> u64 {
        if matches!(self, Self::Max | Self::ArgMax) { all_bits::<T>() } else { 0 }
    }
}

/// `a <= b` on the low `size_of::<T>()` bytes. A 64-bit comparison takes twice the instructions.
#[inline(always)]
fn is_key_le<T>(a: u64, b: u64) -> bool {
    if size_of::<T>() == 4 { math::black_box(a as u32) <= math::black_box(b as u32) } else { a <= b }
}

#[inline(always)]
fn min_key<T>(a: u64, b: u64) -> u64 {
    if size_of::<T>() == 4 { math::black_box(a as u32).min(math::black_box(b as u32)).into() } else { a.min(b) }
}

/// Accumulates `terms` of any compute type, or if `squared` the squares of floats.
#[inline(always)]
pub(super) fn add_terms<T: Number, const N: usize>(state: State, terms: [T; N], squared: bool) -> State {
    let bits = terms.map(T::to_raw);
    match T::DTYPE {
        DType::F32 => add_f32(state, bits.map(f32::from_raw), squared),
        DType::F64 if squared => add_squares(state, bits.map(f64::from_raw)),
        DType::F64 => add_f64(state, bits.map(f64::from_raw)),
        DType::I64 => add_i64(state, bits.map(i64::from_raw)),
        _ => add_i32(state, bits.map(i32::from_raw)),
    }
}

/// Accumulates `i32` terms, whose sum fits an `i64`.
#[inline(always)]
fn add_i32<const N: usize>(state: State, terms: [i32; N]) -> State {
    add_i64(state, [math::black_box(thread_reduce(terms.map(i64::from), &i64::wrapping_add))])
}

/// Accumulates `i64` terms.
#[inline(always)]
fn add_i64<const N: usize>(state: State, terms: [i64; N]) -> State {
    add_i128(state, thread_reduce(terms.map(i128::from), &i128::wrapping_add))
}

/// Accumulates `f32` terms, or if `squared` their squares, in `f64`, where they neither overflow nor underflow.
#[inline(always)]
fn add_f32<const N: usize>(state: State, terms: [f32; N], squared: bool) -> State {
    let add = |sum, term: f64| Real::mul_add(term, if squared { term } else { 1.0 }, sum);
    [terms.map(f64::from).into_iter().fold(f64::from_bits(state[0]), add).to_bits(), 0, 0]
}

/// Accumulates `f64` terms with compensated summation.
#[inline(always)]
fn add_f64<const N: usize>(state: State, terms: [f64; N]) -> State {
    let [sum, error, scaled_down] = state.map(f64::from_bits);
    let (sum, new_error) = two_sum(sum, thread_reduce(terms, &f64::plus));
    let scaled_down = terms.into_iter().fold(scaled_down, |sum, term| term.multiply_add(power_of_two(-SCALE), sum));
    [sum, error + new_error, scaled_down].map(f64::to_bits)
}

/// Accumulates the squares of `f64` terms.
#[inline(always)]
fn add_squares<const N: usize>(state: State, terms: [f64; N]) -> State {
    from_fn(|word| {
        let scaled = terms.map(|term| term * power_of_two::<f64>([0, SCALE, -SCALE][word]));
        scaled.into_iter().fold(f64::from_bits(state[word]), |sum, term| term.multiply_add(term, sum)).to_bits()
    })
}

/// Knuth's TwoSum: the rounded sum `a + b`, and its exact rounding error.
#[inline(always)]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_virtual = sum - a;
    (sum, (a - (sum - b_virtual)) + (b - b_virtual))
}

#[inline(always)]
fn is_integer(dtype: DType) -> bool {
    !matches!(dtype, DType::F32 | DType::F64)
}

#[inline(always)]
fn to_i128(state: State) -> i128 {
    i128::from(state[1]) << 64 | i128::from(state[0])
}

#[inline(always)]
fn add_i128(state: State, term: i128) -> State {
    let sum = to_i128(state).wrapping_add(term);
    [sum as u64, (sum >> 64) as u64, 0]
}

#[inline(always)]
const fn all_bits<T>() -> u64 {
    u64::MAX >> (64 - size_of::<T>() * 8)
}

/// The number of NaN bit patterns of one sign.
#[inline(always)]
fn nan_count<T: Number>() -> u64 {
    match T::DTYPE {
        DType::F32 => (1 << f32::FRACTION_BITS) - 1,
        DType::F64 => (1 << f64::FRACTION_BITS) - 1,
        _ => 0,
    }
}

/// The highest rank that has key 0.
#[inline(always)]
fn max_nan_rank<T: Number>() -> u64 {
    (2 * nan_count::<T>()).saturating_sub(1)
}

/// The XOR mask that makes elements sort as unsigned integers. A negative float increases as its bits decrease.
#[inline(always)]
fn sort_mask<T: Number>(is_negative: bool) -> u64 {
    if !T::IS_INTEGER && is_negative { all_bits::<T>() } else { sign_bit::<T>() }
}

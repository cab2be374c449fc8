//! A reference model of the values of all seven types, which shares no code with the library.

use std::cmp::Ordering;

use warpmat::{bf16, f16};
use warpmat_tests::TestValue;

/// The exact value of an element, or of an intermediate result.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Value {
    Integer(i64),
    Float(f64),
}

pub trait Modelled: TestValue {
    fn to_value(self) -> Value;

    /// `value as Self`, with one rounding.
    fn from_value(value: Value) -> Self;

    /// `self as U`, with one rounding.
    fn convert<U: Modelled>(self) -> U {
        U::from_value(self.to_value())
    }

    /// The exact result of an operator, in the precision in which this type is computed.
    fn round_intermediate(value: Value) -> Value {
        Self::from_value(value).to_value()
    }
}

macro_rules! impl_primitive {
    ($($type:ty: $variant:ident;)*) => {$(
        impl Modelled for $type {
            fn to_value(self) -> Value {
                Value::$variant(self.into())
            }

            fn from_value(value: Value) -> Self {
                match value {
                    Value::Integer(integer) => integer as Self,
                    Value::Float(float) => float as Self,
                }
            }
        }
    )*};
}

impl_primitive! {
    u8: Integer;
    i32: Integer;
    i64: Integer;
    f32: Float;
    f64: Float;
}

macro_rules! impl_half {
    ($($type:ty),*) => {$(
        impl Modelled for $type {
            fn to_value(self) -> Value {
                Value::Float(self.to_f64())
            }

            fn from_value(value: Value) -> Self {
                let float = f64::from_value(value);
                if float.is_nan() {
                    return Self::NAN;
                }
                let bits = find_nearest_bits(value, Self::INFINITY.to_bits(), |bits| Self::from_bits(bits).to_f64());
                Self::from_bits(bits | u16::from(float.is_sign_negative()) << 15)
            }

            fn round_intermediate(value: Value) -> Value {
                f32::round_intermediate(value)
            }
        }
    )*};
}

impl_half!(f16, bf16);

/// The bits of the 16-bit float nearest to the magnitude of `value`, by binary search among the midpoints.
fn find_nearest_bits(value: Value, infinity_bits: u16, decode: impl Fn(u16) -> f64) -> u16 {
    let (mut low, mut high) = (0, infinity_bits);
    while low < high {
        let bits = low.midpoint(high);
        let spacing =
            if bits + 1 < infinity_bits { decode(bits + 1) - decode(bits) } else { decode(bits) - decode(bits - 1) };
        let midpoint = decode(bits) + spacing / 2.0;
        let order = match value {
            Value::Integer(integer) if midpoint >= 2_f64.powi(53) => {
                u128::from(integer.unsigned_abs()).cmp(&(midpoint as u128))
            }
            _ => f64::from_value(value).abs().total_cmp(&midpoint),
        };
        (low, high) = match order {
            Ordering::Less => (low, bits),
            Ordering::Equal => return bits + bits % 2,
            Ordering::Greater => (bits + 1, high),
        };
    }
    low
}

/// Operator `index` of `+ - * /`, on intermediate results of type `T`. An `f64` has more than twice the precision of an
/// `f32`, so rounding its result equals rounding once.
pub fn apply_operator<T: Modelled>(index: usize, left: Value, right: Value) -> Value {
    T::round_intermediate(match (left, right) {
        (Value::Integer(left), Value::Integer(right)) => Value::Integer(i64::OPERATORS[index](left, right)),
        _ => Value::Float(f64::OPERATORS[index](f64::from_value(left), f64::from_value(right))),
    })
}

/// The intermediate result of casting `value` from `T` to `U`.
pub fn apply_cast<T: Modelled, U: Modelled>(value: Value) -> Value {
    if T::DTYPE == U::DTYPE { value } else { U::from_value(value).to_value() }
}

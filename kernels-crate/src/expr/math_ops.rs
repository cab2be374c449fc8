//! The operations of the `MATH` instances. Most are long, so each is compiled for one vector of a thread's four.

use warpmat_simt::math::{self, Real};
use warpmat_simt::{DType, Scalar, Vector};

use super::fragment::{ThreadFragment, VECTORS_PER_THREAD, Words};
use super::program::Op;
use crate::Number;

/// `left op right` for each item, in the compute type `dtype`.
#[inline(always)]
pub fn apply_math_op<W: Scalar, const EXTENDED: bool>(
    op: Op,
    dtype: DType,
    mut left: Words<W>,
    mut right: Words<W>,
) -> Words<W> {
    // A register array cannot be indexed at run time. So each iteration computes the first vector, and rotates.
    for _ in 0..math::black_box(VECTORS_PER_THREAD as u32) {
        let first = Operands { left, right };
        let results = match dtype {
            DType::F32 => first.apply_float_op::<f32>(op),
            DType::F64 if size_of::<W>() == 8 => first.apply_float_op::<f64>(op),
            DType::I64 if EXTENDED && size_of::<W>() == 8 => first.apply_integer_op(op, i64::wrapping_rem),
            _ => first.apply_integer_op(op, i32::wrapping_rem),
        };
        let rest_len = ThreadFragment::<W>::ITEM_COUNT - W::LANES;
        for item in 0..rest_len {
            (left[item], right[item]) = (left[item + W::LANES], right[item + W::LANES]);
        }
        Vector::from_slice(&results).write_to(&mut left[rest_len..]);
    }
    left
}

#[derive(Clone, Copy)]
struct Operands<W> {
    left: Words<W>,
    right: Words<W>,
}

impl<W: Scalar> Operands<W> {
    #[inline(always)]
    fn apply_float_op<F: Real>(self, op: Op) -> [W; 4] {
        macro_rules! map {
            (|$x:pat_param, $y:pat_param| $result:expr) => {
                self.map_first_vector(
                    #[inline(always)]
                    |$x: F, $y| $result,
                )
            };
        }
        match op {
            Op::Remainder => map!(|x, y| x.fmod(y)),
            Op::Signum => map!(|x, _| x.signum()),
            Op::Sin | Op::Cos | Op::Tan => map!(|x, _| match (x.sin_cos(), op) {
                ((sine, _), Op::Sin) => sine,
                ((_, cosine), Op::Cos) => cosine,
                ((sine, cosine), _) => sine / cosine,
            }),
            Op::Atan2 => map!(|y, x| y.atan2(x)),
            Op::Powf => map!(|x, y| x.powf(y)),
            Op::Powi => map!(|x, y| x.powi(i32::from_raw(y.to_raw()))),
            Op::Erf => map!(|x, _| x.erf()),
            Op::ExpM1 => map!(|x, _| x.exp_m1()),
            Op::Ln1p => map!(|x, _| x.ln_1p()),
            Op::Log2 => map!(|x, _| x.log2()),
            _ => map!(|x, y| x.hypot(y)),
        }
    }

    #[inline(always)]
    fn apply_integer_op<T: Number>(self, op: Op, remainder: impl Fn(T, T) -> T) -> [W; 4] {
        let get_shift = |amount: T| amount.to_raw() % (8 * size_of::<T>() as u64);
        match op {
            Op::Remainder => self.map_first_vector(|a, b| if b == T::ZERO { b } else { remainder(a, b) }),
            Op::Xor => self.map_first_vector(|a: T, b| T::from_raw(a.to_raw() ^ b.to_raw())),
            Op::ShiftLeft => self.map_first_vector(|a: T, b| T::from_raw(a.to_raw() << get_shift(b))),
            Op::ShiftRight => self.map_first_vector(|a, b| T::convert_from(i64::convert_from(a) >> get_shift(b))),
            _ => self.map_first_vector(|a: T, _| T::convert_from(i32::from(a > T::ZERO) - i32::from(a < T::ZERO))),
        }
    }

    #[inline(always)]
    fn map_first_vector<T: Scalar>(self, op: impl Fn(T, T) -> T) -> [W; 4] {
        let mut results = [W::ZERO; 4];
        for lane in 0..W::LANES {
            let (left, right) = (T::from_raw(self.left[lane].to_raw()), T::from_raw(self.right[lane].to_raw()));
            results[lane] = W::from_raw(op(left, right).to_raw());
        }
        results
    }
}

//! The binary operators that collectives take.

use crate::{DType, Scalar};

/// A function of two `V`s: one of this module's, or any closure. A closure's parameters need type annotations.
///
/// With the default `R` it is the operator of a reduction or a scan, and with `bool` the ordering of a sort.
pub trait Operator<V, R = V> {
    /// `left` comes before `right` in the input.
    fn apply(&self, left: V, right: V) -> R;
}

impl<V, R, F: Fn(V, V) -> R> Operator<V, R> for F {
    #[inline(always)]
    fn apply(&self, left: V, right: V) -> R {
        self(left, right)
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident: |$left:ident, $right:ident| -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl<T: Scalar> Operator<T, $result> for $name {
            #[inline(always)]
            fn apply(&self, $left: T, $right: T) -> $result $body
        }
    )*};
}

operators! {
    /// Addition. Integers wrap.
    Sum: |left, right| -> T {
        match T::DTYPE {
            DType::F16 | DType::BF16 | DType::F32 | DType::F64 => left + right,
            _ => T::from_raw(left.to_raw().wrapping_add(right.to_raw())),
        }
    }

    /// The lesser operand, or a NaN if either is one. Of equal ones it is the left.
    Min: |left, right| -> T { if (left <= right) | is_nan(left) { left } else { right } }

    /// The greater operand, or a NaN if either is one. Of equal ones it is the left.
    Max: |left, right| -> T { if (left >= right) | is_nan(left) { left } else { right } }

    /// Ascending order, with NaNs last.
    Less: |left, right| -> bool { (left < right) | is_nan(right) & !is_nan(left) }

    /// Descending order, with NaNs first.
    Greater: |left, right| -> bool { Less.apply(right, left) }
}

#[inline(always)]
fn is_nan<T: Scalar>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

//! The trait shared by `f32` and `f64`, and casts between compute types.

use core::fmt::LowerExp;

use warpmat_simt::Scalar;
use warpmat_simt::math::Real;

/// `f32` or `f64`.
pub trait Float: Real + LowerExp {
    /// `value as Self`.
    fn cast_from<T: Scalar>(value: T) -> Self;
}

/// `value as Target`, where `value` has a generic type that is `i32`, `i64`, `f32` or `f64`.
macro_rules! cast_scalar {
    ($value:ident: $source:ident as $target:ty) => {{
        use warpmat_simt::DType;
        let raw = $value.to_raw();
        match $source::DTYPE {
            DType::I32 => i32::from_raw(raw) as $target,
            DType::I64 => i64::from_raw(raw) as $target,
            DType::F32 => f32::from_raw(raw) as $target,
            DType::F64 => f64::from_raw(raw) as $target,
            _ => unreachable!("only compute types are cast"),
        }
    }};
}

pub(crate) use cast_scalar;

macro_rules! float {
    ($($type:ident)*) => {$(
        impl Float for $type {
            #[inline(always)]
            fn cast_from<T: Scalar>(value: T) -> Self {
                cast_scalar!(value: T as Self)
            }
        }
    )*};
}

float!(f32 f64);

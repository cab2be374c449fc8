//! Lowers a cast between element types to operations on their compute types.

use warpmat_kernels::expr::program::Op;
use warpmat_simt::{DType, Scalar};

use crate::{Element, Expr};

impl<'a, T: Element> Expr<'a, T> {
    pub(super) fn lower_cast<U: Element>(self) -> Expr<'a, U> {
        let (source, target) = (T::Compute::DTYPE, U::DTYPE);
        match target {
            _ if T::DTYPE == target => Expr { is_unwrapped: self.is_unwrapped, ..Expr::from_dag(self.dag) },
            DType::U8 if matches!(source, DType::I32 | DType::I64) => {
                Expr { is_unwrapped: true, ..Expr::from_dag(self.convert::<i32>(Op::ToI32).dag) }
            }
            DType::U8 => Expr::from_dag(self.convert::<i32>(Op::ToI32).clamp(0, 255).dag),
            // A `u8` is exact in both.
            DType::F16 | DType::BF16 if T::DTYPE == DType::U8 => self.unary(Op::ToF32),
            DType::F16 => self.convert::<f32>(Op::ToF32Odd).unary(Op::RoundToF16),
            DType::BF16 => self.convert::<f32>(Op::ToF32Odd).unary(Op::RoundToBF16),
            DType::I32 => self.convert(Op::ToI32),
            DType::I64 => self.convert(Op::ToI64),
            DType::F32 => self.convert(Op::ToF32),
            DType::F64 => self.convert(Op::ToF64),
            DType::U16 | DType::U32 | DType::U64 => unreachable!("{target:?} is not an element type"),
        }
    }

    /// Each element rounded to the nearest integer and saturated, with a NaN as 0.
    pub(crate) fn round_to_u8(self) -> Expr<'a, u8> {
        match T::DTYPE {
            DType::U8 => self.lower_cast(),
            DType::I32 => Expr::from_dag(self.lower_cast::<i32>().clamp(0, 255).dag),
            DType::I64 => self.lower_cast::<i64>().clamp(0, 255).lower_cast(),
            _ => self.unary::<T>(Op::Round).lower_cast(),
        }
    }

    /// Applies the conversion `op` to the compute type `U`, unless the value already has that type.
    fn convert<U: Element>(self, op: Op) -> Expr<'a, U> {
        if T::Compute::DTYPE == U::DTYPE { Expr::from_dag(self.into_wrapped_dag()) } else { self.unary(op) }
    }
}

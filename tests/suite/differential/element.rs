//! The element types of a random program.

use warpmat::{bf16, f16};
use warpmat_tests::device;

use super::operations::Step;
use crate::element_types::model::Modelled;

/// An array of `$function` at each element type.
macro_rules! at_each_type {
    ($($function:ident)::+) => {
        [
            $($function)::+::<u8>,
            $($function)::+::<i32>,
            $($function)::+::<i64>,
            $($function)::+::<warpmat::f16>,
            $($function)::+::<warpmat::bf16>,
            $($function)::+::<f32>,
            $($function)::+::<f64>,
        ]
    };
}

pub(super) use at_each_type;

pub trait ProgramElement: Modelled<Weight: Modelled, AxisTotal = <Self as ProgramElement>::Sum> {
    /// Its `AxisTotal`, from which a program can continue.
    type Sum: ProgramElement;

    /// `None` for a type without matrix products.
    const PRODUCTS: Option<Products<Self>> = None;
}

/// The functions that exist only for a type with matrix products.
pub struct Products<T> {
    pub list_kernels: fn() -> Vec<&'static str>,
    pub check: fn(Step<'_, '_, T>, usize, Option<&str>),
}

macro_rules! impl_program_element {
    ($($type:ty: $sum:ty),*; $($matmul_type:ty),*) => {
        $(impl ProgramElement for $type {
            type Sum = $sum;
        })*

        $(impl ProgramElement for $matmul_type {
            type Sum = Self;

            const PRODUCTS: Option<Products<Self>> = Some(Products {
                list_kernels: || device().matmul_kernels::<Self>(),
                check: |step, cols, kernel| step.check_product(cols, kernel),
            });
        })*
    };
}

impl_program_element!(u8: i32, i64: Self, f16: Self, bf16: Self; i32, f32, f64);

//! Raw driver calls, for what `cust` does not wrap.
//!
//! They use the declarations of `cust::sys`, except for the result. That is an enum of CUDA 11.4's codes there, and a
//! later driver has more, so it is read as an integer here.

use std::ffi::c_int;
use std::{hint, mem};

use cust::sys::CUresult;

/// Calls a function of `cust::sys`, and gives a [`Result`](super::error::Result). It needs an `unsafe` block.
macro_rules! call {
    (@infer $argument:expr) => { _ };
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let function: unsafe extern "C" fn($($crate::backend::cuda::driver::call!(@infer $argument)),*) -> _ =
            cust::sys::$name;
        let code = $crate::backend::cuda::driver::DriverFunction::with_integer_result(function)($($argument),*);
        $crate::backend::cuda::error::DriverError::check(stringify!($name), code)
    }};
}

pub(super) use call;

/// A pointer to a function of `cust::sys`.
pub(super) trait DriverFunction {
    type WithIntegerResult;

    fn with_integer_result(self) -> Self::WithIntegerResult;
}

macro_rules! impl_driver_function {
    ($(($($argument:ident),*))*) => {$(
        impl<$($argument),*> DriverFunction for unsafe extern "C" fn($($argument),*) -> CUresult {
            type WithIntegerResult = unsafe extern "C" fn($($argument),*) -> c_int;

            #[inline]
            fn with_integer_result(self) -> Self::WithIntegerResult {
                // SAFETY: that is the function's type in C. `black_box` hides the range of the enum from the optimiser.
                unsafe { mem::transmute::<Self, Self::WithIntegerResult>(hint::black_box(self)) }
            }
        }
    )*};
}

impl_driver_function!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));

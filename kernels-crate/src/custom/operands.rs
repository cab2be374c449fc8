//! Accessing the operands of an operation.
//!
//! Kernels hold their elements as untyped words, as the [interpreter](crate::expr) does. The types are constants, so the
//! code for each operand reduces to typed accesses.

use warpmat_simt::elements::Elements;
use warpmat_simt::{DType, Scalar};

use crate::expr::fragment::{ThreadFragment, Words};
use crate::strided::Strided;

/// The most inputs, and the most outputs, of an operation.
pub const MAX_OPERANDS: usize = 6;

/// The address and strides of each input, or of each output. The unused ones are zeros.
pub type Operands = [Strided; MAX_OPERANDS];

/// Evaluates `$body` with `$bits` as the unsigned type of the size of `$dtype`.
macro_rules! with_bits_type {
    ($dtype:expr, |$bits:ident| $body:expr) => {
        with_bits_type!(@match $dtype, $bits, $body, 1 u8, 2 u16, 4 u32, _ u64)
    };
    (@match $dtype:expr, $bits:ident, $body:expr, $($bytes:tt $type:ty),*) => {
        match $dtype.bytes() {
            $($bytes => {
                type $bits = $type;
                $body
            })*
        }
    };
}

pub(super) use with_bits_type;

/// Runs `$body` with `$index` as each index of `$elements` in turn. Unlike a loop's, the index is a constant before
/// optimisation, so the code for the other types is never generated.
macro_rules! for_each_operand {
    ($elements:ty, |$index:ident, $dtype:ident| $body:expr) => {
        for_each_operand!(@unroll $elements, $index, $dtype, $body, 0 1 2 3 4 5)
    };
    (@unroll $elements:ty, $index:ident, $dtype:ident, $body:expr, $($value:literal)*) => {$(
        if const { <$elements>::DTYPES.len() > $value } {
            let ($index, $dtype) = ($value as usize, <$elements>::DTYPES[$value]);
            $body
        }
    )*};
}

pub(super) use for_each_operand;

/// A thread's fragment of each operand.
pub(super) struct Fragments<W>(pub [Words<W>; MAX_OPERANDS]);

impl<W: Scalar> Fragments<W> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[W::ZERO; _]; _])
    }

    #[inline(always)]
    pub fn load<I: Elements>(fragment: ThreadFragment<W>, inputs: &Operands) -> Self {
        let mut fragments = Self::new();
        for_each_operand!(I, |index, dtype| fragments.0[index] =
            load_fragment(fragment.black_box(), inputs[index], dtype));
        fragments
    }

    #[inline(always)]
    pub fn get<I: Elements>(&self, item: usize) -> I {
        I::from_fn(|index| self.0[index][item].to_raw())
    }
}

#[cfg_attr(target_arch = "nvptx64", inline(always))]
fn load_fragment<W: Scalar>(fragment: ThreadFragment<W>, matrix: Strided, dtype: DType) -> Words<W> {
    with_bits_type!(dtype, |Bits| if dtype.is_narrow() {
        fragment.load_narrow::<Bits>(matrix)
    } else {
        fragment.load::<Bits>(matrix)
    })
}

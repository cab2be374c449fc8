//! The run-time tag of a scalar type.

/// Identifies a [`Scalar`](crate::Scalar) type, as NumPy's `dtype` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each variant is named after its type")]
#[repr(u32)]
pub enum DType {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    U8,
    U16,
    F16,
    BF16,
}

impl DType {
    /// The size of the type.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is narrower than a 32-bit register.
    #[inline(always)]
    pub const fn is_narrow(self) -> bool {
        self.bytes() < 4
    }

    /// The type that holds its values in a register: `I32` or `F32` for a narrow type, and else itself.
    #[inline(always)]
    pub const fn compute_type(self) -> Self {
        match self {
            Self::U8 | Self::U16 => Self::I32,
            Self::F16 | Self::BF16 => Self::F32,
            Self::I32 | Self::U32 | Self::I64 | Self::U64 | Self::F32 | Self::F64 => self,
        }
    }
}

//! The description of a memory access: its instruction and its address.

use crate::error::{Action, Line, Space};

/// A memory instruction of a kernel: its source location and its kind of access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The source location.
    pub line: Line,
    /// The memory space.
    pub space: Space,
    /// The kind of access.
    pub action: Action,
    /// The access size per thread.
    pub bytes: usize,
}

/// The start address of an access, and optionally its element index. A plain address converts into one.
#[derive(Clone, Copy, Debug)]
pub struct AccessLocation {
    pub(crate) address: usize,
    /// The row in the high 32 bits and the column in the low 32, or all ones. Packed, it stays in a register.
    at: u64,
}

impl AccessLocation {
    /// An address with its row and column in a view or array, modulo 2³², for diagnostics and diagrams.
    #[inline(always)]
    pub fn new(address: usize, (row, col): (usize, usize)) -> Self {
        Self { address, at: (row as u64) << 32 | u64::from(col as u32) }
    }

    pub(crate) fn at(self) -> Option<(usize, usize)> {
        (self.at != u64::MAX).then_some(((self.at >> 32) as usize, self.at as u32 as usize))
    }
}

impl From<usize> for AccessLocation {
    #[inline(always)]
    fn from(address: usize) -> Self {
        Self { address, at: u64::MAX }
    }
}

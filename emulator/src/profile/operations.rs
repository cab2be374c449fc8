//! Counts arithmetic.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

/// A kind of arithmetic unit. Each has its own peak throughput.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Unit {
    /// On integers.
    Integer,
    /// On `f32`.
    F32,
    /// On `f64`.
    F64,
    /// On bytes, in tensor cores.
    TensorI8,
    /// On `bf16`, in tensor cores.
    TensorBf16,
    /// On `f64`, in tensor cores.
    TensorF64,
}

const UNITS: [Unit; 6] = [Unit::Integer, Unit::F32, Unit::F64, Unit::TensorI8, Unit::TensorBf16, Unit::TensorF64];

thread_local! {
    static COUNTS: [Cell<u64>; UNITS.len()] = const { [const { Cell::new(0) }; UNITS.len()] };
}

/// Tells the profiler that this thread does `count` operations. A multiply-add is two.
#[inline(always)]
pub fn count_operations(unit: Unit, count: usize) {
    // Unconditional, even without a profiler: with no branch, the compiler merges a loop's increments into one
    // addition.
    COUNTS.with(|counts| counts[unit as usize].update(|total| total.wrapping_add(count as u64)));
}

/// Returns and resets this CPU thread's counters.
pub(super) fn take() -> BTreeMap<Unit, u64> {
    let counts = COUNTS.with(|counts| UNITS.map(|unit| (unit, counts[unit as usize].take())));
    counts.into_iter().filter(|&(_, count)| count > 0).collect()
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Integer => "integer",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::TensorI8 => "tensor-core i8",
            Self::TensorBf16 => "tensor-core bf16",
            Self::TensorF64 => "tensor-core f64",
        })
    }
}

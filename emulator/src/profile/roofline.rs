//! The roofline model: a kernel's time is at least its memory time, and at least its compute time.

use super::operations::Unit;
use super::report::Profile;
use crate::error::Space;

/// A GPU's peak throughput. The fields after `bandwidth` are operations per second, for each [`Unit`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "each peak is named after its unit")]
pub struct Machine {
    /// The GPU's name.
    pub name: &'static str,
    /// Global memory bandwidth, in bytes per second.
    pub bandwidth: f64,
    pub integer: f64,
    pub f32: f64,
    pub f64: f64,
    pub tensor_i8: f64,
    pub tensor_bf16: f64,
    pub tensor_f64: f64,
}

impl Machine {
    /// The published peaks of the H100 SXM5, without sparsity.
    pub const H100: Self = Self {
        name: "H100",
        bandwidth: 3.35e12,
        integer: 33.5e12,
        f32: 66.9e12,
        f64: 33.5e12,
        tensor_i8: 1978.9e12,
        tensor_bf16: 989.4e12,
        tensor_f64: 66.9e12,
    };

    fn peak(&self, unit: Unit) -> f64 {
        match unit {
            Unit::Integer => self.integer,
            Unit::F32 => self.f32,
            Unit::F64 => self.f64,
            Unit::TensorI8 => self.tensor_i8,
            Unit::TensorBf16 => self.tensor_bf16,
            Unit::TensorF64 => self.tensor_f64,
        }
    }
}

/// A kernel's position in a machine's roofline model, assuming no cache hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Roofline {
    /// The arithmetic intensity: operations per byte transferred.
    pub intensity: f64,
    /// The ridge point: the intensity above which this operation mix is compute-bound. NaN without operations.
    pub ridge: f64,
    /// The transfer time at peak bandwidth.
    pub memory_seconds: f64,
    /// The compute time of the busiest unit at its peak throughput.
    pub arithmetic_seconds: f64,
}

impl Roofline {
    /// Whether the *counted* operations put the kernel left of the ridge point. That makes it memory-bound only if it
    /// has stated all of its plain arithmetic with [`count_operations`](super::count_operations).
    pub fn is_memory_bound(self) -> bool {
        self.memory_seconds >= self.arithmetic_seconds
    }
}

impl Profile {
    /// Its position in the roofline model of `machine`.
    pub fn roofline(&self, machine: &Machine) -> Roofline {
        let bytes = self.total(Space::Global).bytes_moved() as f64;
        let operations = self.operations.values().sum::<u64>() as f64;
        let times = self.operations.iter().map(|(&unit, &count)| count as f64 / machine.peak(unit));
        let arithmetic_seconds = times.fold(0.0, f64::max);
        Roofline {
            intensity: operations / bytes,
            ridge: operations / arithmetic_seconds / machine.bandwidth,
            memory_seconds: bytes / machine.bandwidth,
            arithmetic_seconds,
        }
    }
}

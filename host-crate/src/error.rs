//! The error type.

use warpmat_simt::emulator;

use crate::{Axis, MAX_EXPRESSION_OPERATIONS, MAX_SIDE, Shape, Slice};

/// The result of a warpmat call.
#[doc = example_on_a!("let total: Result<i64> = a.sum();", "assert_eq!(total?, 21);")]
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`Error::Driver`] and [`Error::Forked`], the device is usable and the
/// operands are intact.
///
/// ```
/// # use warpmat::{Device, Matrix};
/// let dev = Device::auto()?;
/// let (a, b) = (Matrix::<f32>::zeros(&dev, (3, 4))?, Matrix::zeros(&dev, (5, 2))?);
/// let message = a.matmul(&b).unwrap_err().to_string();
/// assert_eq!(message, "matmul: cannot multiply 3×4 by 5×2: inner sizes 4 and 5 differ");
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The shapes of two operands are incompatible.
    #[error("{operation}: cannot combine {}×{} with {}×{}: {rule}", left.0, left.1, right.0, right.1)]
    ShapeMismatch {
        /// The call that failed.
        operation: &'static str,
        /// The shape of its first operand.
        left: Shape,
        /// The shape of its second operand.
        right: Shape,
        /// The constraint that they violate.
        rule: &'static str,
    },
    /// The column count of a product's left operand differs from the row count of its right operand.
    #[error(
        "{operation}: cannot multiply {}×{} by {}×{}: inner sizes {} and {} differ",
        left.0, left.1, right.0, right.1, left.1, right.0
    )]
    InnerMismatch {
        /// The call that failed.
        operation: &'static str,
        /// The shape of the first factor.
        left: Shape,
        /// The shape of the second factor.
        right: Shape,
    },
    /// A slice's length differs from the matrix's element count.
    #[error("{operation}: a {}×{} matrix cannot be made of {len} elements", shape.0, shape.1)]
    LengthMismatch {
        /// The call that failed.
        operation: &'static str,
        /// The shape of the matrix.
        shape: Shape,
        /// The length of the slice.
        len: usize,
    },
    /// A dimension exceeds [`MAX_SIDE`], or the size in bytes overflows.
    #[error(
        "{operation}: {}×{} is too large: a dimension is at most {MAX_SIDE}, and the size at most {} bytes",
        shape.0, shape.1, isize::MAX
    )]
    TooLarge {
        /// The call that failed.
        operation: &'static str,
        /// The shape that its result would have.
        shape: Shape,
    },
    /// A filter has no taps.
    #[error("{operation}: the filter is {}×{}, and needs at least one tap", shape.0, shape.1)]
    EmptyFilter {
        /// The call that failed.
        operation: &'static str,
        /// The shape of the filter.
        shape: Shape,
    },
    /// Two operands live on different devices.
    #[error("{operation}: one operand is on {left} and the other on {right}")]
    DeviceMismatch {
        /// The call that failed.
        operation: &'static str,
        /// The device of its first operand.
        left: String,
        /// The device of its second operand.
        right: String,
    },
    /// An integer divisor is zero.
    #[error("divide: an integer divisor is zero")]
    DivisionByZero,
    /// An integer result does not fit its type.
    #[error("{operation}: an integer result does not fit its type")]
    Overflow {
        /// The call that failed.
        operation: &'static str,
    },
    /// No operand is a matrix, so nothing gives the result a shape and a device.
    #[error("{operation}: no operand is a matrix, so the result has no shape")]
    NoMatrix {
        /// The call that failed.
        operation: &'static str,
    },
    /// An expression has more than [`MAX_EXPRESSION_OPERATIONS`] distinct operations.
    #[error(
        "{operation}: the expression has more than {MAX_EXPRESSION_OPERATIONS} operations: `eval` part of it first"
    )]
    ExpressionTooLarge {
        /// The call that failed.
        operation: &'static str,
    },
    /// A minimum or maximum was requested of zero elements.
    #[error("{operation}: a {}×{} matrix has no elements to reduce", shape.0, shape.1)]
    NoElements {
        /// The call that failed.
        operation: &'static str,
        /// The shape of its operand.
        shape: Shape,
    },
    /// An axis is neither 0 nor 1.
    #[error("{operation}: cannot operate along {}: a matrix has the axes 0 and 1", if *axis == Axis::BOTH { "both axes".into() } else { format!("axis {}", axis.0) })]
    NoSuchAxis {
        /// The call that failed.
        operation: &'static str,
        /// The axis that it was given.
        axis: Axis,
    },
    /// An index or a range is out of bounds.
    #[error("{operation}: cannot index [{rows}, {cols}] of a {}×{} matrix", shape.0, shape.1)]
    OutOfBounds {
        /// The call that failed.
        operation: &'static str,
        /// The requested rows.
        rows: Slice,
        /// The requested columns.
        cols: Slice,
        /// The shape of the matrix.
        shape: Shape,
    },
    /// The output matrix does not have the shape of the result.
    #[error("{operation}: cannot write a {}×{} result to a {}×{} matrix", result.0, result.1, target.0, target.1)]
    WrongTarget {
        /// The call that failed.
        operation: &'static str,
        /// The shape of its result.
        result: Shape,
        /// The shape of its target.
        target: Shape,
    },
    /// A scalar argument is outside its domain.
    #[error("{operation}: {reason}")]
    InvalidArgument {
        /// The call that failed.
        operation: &'static str,
        /// The argument, its value and the constraint that it violates.
        reason: String,
    },
    /// A raw address is null or misaligned.
    #[error("from_raw_parts: the address {address:#x} is null, or no multiple of the element's {bytes} bytes")]
    BadAddress {
        /// The address.
        address: u64,
        /// The size of an element.
        bytes: usize,
    },
    /// An allocation failed on the device or on the host.
    #[error("{operation}: {place} is out of memory: cannot allocate {bytes} bytes{}", free.map_or(String::new(), |free| format!(", with {free} free")))]
    OutOfMemory {
        /// The call that failed.
        operation: &'static str,
        /// The device, or the host.
        place: String,
        /// The size of the allocation.
        bytes: usize,
        /// The free bytes after all cached memory was released. For the host, this is known only on Linux.
        free: Option<usize>,
    },
    /// An environment variable has an invalid value.
    #[error("{variable} is {value:?}, but must be {expected}")]
    BadSetting {
        /// The variable's name.
        variable: &'static str,
        /// Its value.
        value: String,
        /// The valid values.
        expected: &'static str,
    },
    /// [`Matrix::matmul_with`](crate::Matrix::matmul_with) was given a name that the device does not have.
    #[error("matmul_with: no kernel {name:?} for this type and device; there are {}", known.join(", "))]
    NoSuchKernel {
        /// The name given.
        name: String,
        /// The available kernel names.
        known: Vec<&'static str>,
    },
    /// [`Device::launch`](crate::Device::launch) cannot run a kernel with these arguments, on this grid or on this
    /// device. Nothing has run.
    #[error("cannot launch {kernel}: {reason}")]
    CannotLaunch {
        /// The kernel's entry.
        kernel: &'static str,
        /// The cause, and what to do about it.
        reason: String,
    },
    /// The requested GPU cannot be used.
    #[error("cannot use GPU {ordinal}: {reason}")]
    NoGpu {
        /// The GPU's ordinal.
        ordinal: usize,
        /// The cause.
        reason: String,
    },
    /// The program is capturing the device's stream into a CUDA graph. Nothing was recorded, and the capture is still
    /// valid.
    #[error(
        "{operation}: the stream of {device} is being captured into a CUDA graph, which cannot hold warpmat's calls"
    )]
    StreamCapturing {
        /// The call that failed.
        operation: &'static str,
        /// The device.
        device: String,
    },
    /// The device was opened before this process was forked. Dropping it and its matrices is safe, and frees nothing.
    #[error("{operation}: {device} was opened before this process was forked: open devices after the fork")]
    Forked {
        /// The call that failed.
        operation: &'static str,
        /// The device.
        device: String,
    },
    /// The CUDA driver reported a failure. Work is queued, so an earlier call may be the cause.
    ///
    /// If a kernel has panicked or made an illegal access, the error is sticky: for the rest of the process,
    /// [`Device::synchronize`](crate::Device::synchronize) always fails. Dropping matrices is still safe.
    #[error("{operation}: {message}")]
    Driver {
        /// The call that detected the failure.
        operation: &'static str,
        /// The driver function, its error, and a fix if one is known.
        message: String,
    },
    /// The emulator aborted a kernel.
    #[error("{operation}: {source}")]
    Emulator {
        /// The call that failed.
        operation: &'static str,
        /// The kernel, the thread and the fault.
        source: emulator::Error,
    },
}

//! Keeps the argument of `update` at the old elements, even if a clone of it outlives the call.
//!
//! The argument reads the matrix in place. Only if a clone is still alive when the matrix is about to be written are
//! the old elements copied, and the clone reads the copy from then on.

use std::cell::Cell;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use warpmat_kernels::expr::output::OutputMatrix;
use warpmat_kernels::strided::Strided;
use warpmat_simt::DType;

use crate::buffer::Buffer;
use crate::job::Job;
use crate::plan::{self, NO_FLAG, Operand, Program};
use crate::{Device, Result, Shape};

thread_local! {
    /// One that no expression refers to, so that an ordinary `update` takes no heap memory.
    static UNUSED: Cell<Option<Arc<Snapshot>>> = const { Cell::new(None) };
}

/// A copy of a matrix's elements, made on demand.
pub(super) struct Snapshot {
    /// The thread that runs the `update`.
    writer: ThreadId,
    copy: Mutex<Option<(Strided, Arc<Buffer>)>>,
}

/// The matrix that an `update` writes.
#[derive(Clone, Copy)]
pub(super) struct Original<'a> {
    pub device: &'a Device,
    pub dtype: DType,
    pub shape: Shape,
    pub matrix: Strided,
}

impl Snapshot {
    /// For an `update` on this thread.
    pub fn acquire() -> Arc<Self> {
        let unused = UNUSED.try_with(Cell::take).ok().flatten();
        unused.unwrap_or_else(|| Arc::new(Self { writer: thread::current().id(), copy: Mutex::new(None) }))
    }

    /// Called before `original` is written. Copies it if an expression can still read it.
    pub fn release(mut self: Arc<Self>, original: Original<'_>) -> Result<()> {
        let Some(unique) = Arc::get_mut(&mut self) else { return self.get_copy(original, true).map(drop) };
        unique.copy = Mutex::new(None);
        let _ = UNUSED.try_with(|unused| unused.set(Some(self)));
        Ok(())
    }

    /// The copy that a reader must use, or `None` if it can read `original`.
    pub fn resolve(&self, original: Original<'_>) -> Result<Option<(Strided, Arc<Buffer>)>> {
        // Another thread's launch could be queued after the write.
        self.get_copy(original, thread::current().id() != self.writer)
    }

    fn get_copy(&self, original: Original<'_>, is_required: bool) -> Result<Option<(Strided, Arc<Buffer>)>> {
        let mut copy = self.copy.lock().unwrap_or_else(PoisonError::into_inner);
        let Original { device, dtype, shape, matrix } = original;
        if is_required && copy.is_none() && shape.0 * shape.1 > 0 {
            let job = &mut Job::new(device, "update");
            let buffer = job.allocate(shape.0 * shape.1 * dtype.bytes())?;
            let col_stride = dtype.bytes() as isize;
            let strides = [(shape.0, shape.1 as isize * col_stride), (shape.1, col_stride)];
            // As in `Region::strided`, a dimension of size 1 has a stride of 0.
            let [row_stride, col_stride] = strides.map(|(len, stride)| if len > 1 { stride } else { 0 });
            let target = OutputMatrix::new(Strided { address: buffer.address(), row_stride, col_stride }, dtype);
            plan::interpret(job, Some(target), shape, Program::from_operand(Operand::Matrix(dtype, matrix)), NO_FLAG)?;
            *copy = Some((target.matrix, Arc::new(buffer)));
        }
        Ok(copy.clone())
    }
}

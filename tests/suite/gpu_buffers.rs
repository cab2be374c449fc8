//! Buffers and streams pass from and to `cust` and `cudarc` without a copy, and their contexts stay current.

use std::error::Error;

use cudarc::driver::result::ctx;
use cudarc::driver::{CudaContext, DevicePtrMut};
use cust::context::legacy;
use cust::memory::{CopyDestination, DeviceBuffer};
use cust::stream::{Stream, StreamFlags};
use warpmat::{Device, Matrix, MatrixViewMut};

type TestResult = Result<(), Box<dyn Error>>;

#[test]
fn warpmat_works_in_a_buffer_and_a_stream_of_cudarc() -> TestResult {
    let stream = CudaContext::new(0)?.new_stream()?;
    let mut buffer = stream.clone_htod(&Vec::from_iter(0..600))?;
    {
        let (address, _in_use) = buffer.device_ptr_mut(&stream);
        // SAFETY: the stream is of the primary context, and outlives the device.
        let dev = unsafe { Device::cuda_on_stream(0, stream.cu_stream().cast()) }?;
        assert_eq!(dev.stream(), Some(stream.cu_stream().cast()));
        // SAFETY: the buffer holds 20×30 elements, and all its other work is on this stream.
        let mut view = unsafe { MatrixViewMut::<i32>::from_raw_parts_mut(&dev, address, (20, 30), (30, 1)) }?;
        view.update(|x| x * 2 + 1)?;
    }
    assert_eq!(stream.clone_dtoh(&buffer)?, Vec::from_iter((0..600).map(|x| 2 * x + 1)));
    Ok(())
}

#[test]
fn warpmat_works_in_a_buffer_and_a_stream_of_cust() -> TestResult {
    let _context = cust::quick_init()?;
    let (stream, buffer) =
        (Stream::new(StreamFlags::DEFAULT, None)?, DeviceBuffer::from_slice(&[1.0_f64, 2.0, 3.0, 4.0])?);
    // SAFETY: the stream is of the primary context, and outlives the device.
    let dev = unsafe { Device::cuda_on_stream(0, stream.as_inner().cast()) }?;
    // SAFETY: the buffer holds 2×2 elements, in column-major order, and is not used again until the stream is idle.
    let mut view =
        unsafe { MatrixViewMut::<f64>::from_raw_parts_mut(&dev, buffer.as_device_ptr().as_raw(), (2, 2), (1, 2)) }?;
    view.assign(view.matmul(&view)?)?;
    stream.synchronize()?;

    let mut result = [0.0; 4];
    buffer.copy_to(&mut result)?;
    assert_eq!(result, [7.0, 10.0, 15.0, 22.0]);
    Ok(())
}

/// The three steps are not synchronised: only stream order sequences them.
#[test]
fn cudarc_works_in_a_matrix_on_warpmats_stream() -> TestResult {
    let context = CudaContext::new(0)?;
    context.bind_to_thread()?;
    let dev = Device::cuda(0)?;
    let (sevens, mut target) = (Matrix::full(&dev, (1000, 1000), 7)?, Matrix::full(&dev, (1000, 1000), 1)?);
    let stream = dev.stream().ok_or("a GPU has a stream")?.cast();
    // SAFETY: both matrices are larger than the copy, and are freed in this stream's order.
    unsafe { cudarc::driver::result::memcpy_dtod_async(target.as_mut_ptr(), sevens.as_ptr(), 4 * 500_000, stream) }?;
    assert_eq!(target.sum()?, 4_000_000);
    Ok(())
}

/// Opens a device, works on it and closes it, and calls `check_context` after each step.
fn run_device_lifecycle(check_context: impl Fn() -> TestResult) -> TestResult {
    // SAFETY: null is the default stream, which is never destroyed.
    let dev = unsafe { Device::cuda_on_stream(0, std::ptr::null_mut()) }?;
    check_context()?;
    let matrix = Matrix::from_slice(&dev, (1200, 1000), &vec![1; 1_200_000])?;
    assert_eq!(matrix.transpose()?.sum()?, 1_200_000);
    check_context()?;
    drop((dev, matrix));
    check_context()
}

/// Runs on a new thread, which has no current context.
#[test]
fn the_callers_current_context_is_preserved() {
    let check_context_is_preserved = || -> TestResult {
        let before = ctx::get_current()?;
        run_device_lifecycle(|| ctx::get_current().map(|now| assert_eq!(now, before)).map_err(Into::into))
    };
    let with_each_context = || -> TestResult {
        cust::init(cust::CudaFlags::empty())?;
        assert_eq!(ctx::get_current()?, None);
        check_context_is_preserved()?;

        let primary = CudaContext::new(0)?;
        primary.bind_to_thread()?;
        check_context_is_preserved()?;

        let _own_context =
            legacy::Context::create_and_push(legacy::ContextFlags::SCHED_AUTO, cust::device::Device::get_device(0)?)?;
        assert_ne!(ctx::get_current()?, Some(primary.cu_ctx()));
        let buffer = DeviceBuffer::from_slice(&[1, 2, 3])?;
        check_context_is_preserved()?;
        assert_eq!(buffer.as_host_vec()?, [1, 2, 3]);
        Ok(())
    };
    std::thread::scope(|scope| scope.spawn(|| with_each_context().unwrap()).join().unwrap());
}

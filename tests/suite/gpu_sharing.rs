//! A stream that the program captures into a graph, and memory that another process maps.

use std::error::Error as StdError;
use std::{env, ptr};

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL};
use warpmat::{Device, Error, Matrix, MatrixView, MatrixViewMut, PinnedBuffer};

use crate::child::run_in_child;

type TestResult = Result<(), Box<dyn StdError>>;

/// Runs `body` while `stream` is captured, and asserts that the capture stays valid and records nothing.
fn capture_stream(stream: sys::CUstream, body: impl FnOnce()) -> TestResult {
    let (mut graph, mut node_count) = (ptr::null_mut(), usize::MAX);
    // SAFETY: the stream is live, and so is the graph until it is destroyed.
    unsafe {
        sys::cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL).result()?;
        body();
        sys::cuStreamEndCapture(stream, &mut graph).result()?;
        sys::cuGraphGetNodes(graph, ptr::null_mut(), &mut node_count).result()?;
        sys::cuGraphDestroy(graph).result()?;
    }
    assert_eq!(node_count, 0);
    Ok(())
}

fn check_capture(device: &Device) -> TestResult {
    let (mut small, large) = (Matrix::full(device, (8, 8), 1)?, Matrix::full(device, (4096, 4096), 1)?);
    let (exportable, pinned) =
        (Matrix::<i32>::zeros_exportable(device, (8, 8))?, PinnedBuffer::<i32>::zeros(device, 9)?);
    drop((&small + 1).eval()?); // Its buffer is now cached.
    capture_stream(device.stream().ok_or("a GPU has a stream")?.cast(), || {
        let results = [
            (&small + 1).eval().map(drop),
            large.transpose().map(drop),
            small.fill(2),
            small.copy_from_slice(&[3; 64]),
            small.to_vec().map(drop),
            small.sum().map(drop),
            device.synchronize(),
            device.release_unused_memory(),
        ];
        assert!(results.iter().all(|outcome| matches!(outcome, Err(Error::StreamCapturing { .. }))), "{results:?}");
        drop((large, exportable, pinned));
    })?;
    assert_eq!((small.sum()?, device.memory_use().current), (64, 256));
    Ok(device.release_unused_memory()?)
}

/// In a child process, since a global capture restricts every thread.
#[test]
fn calls_during_a_capture_are_rejected_and_frees_are_deferred() {
    let check_each_stream = || -> TestResult {
        let stream = CudaContext::new(0)?.new_stream()?;
        // SAFETY: the stream is of the primary context, and outlives each device.
        let open_device = || unsafe { Device::cuda_on_stream(0, stream.cu_stream().cast()) };
        check_capture(&Device::cuda(0)?)?;
        check_capture(&open_device()?)?;

        let last_reference = Matrix::full(&open_device()?, (8, 8), 1)?;
        capture_stream(stream.cu_stream(), || {
            assert!(matches!(open_device(), Err(Error::NoGpu { .. })));
            drop(last_reference);
        })?;
        assert_eq!(Matrix::full(&open_device()?, (8, 8), 1)?.sum()?, 64);
        Ok(())
    };
    run_in_child(&[], || {
        check_each_stream().unwrap();
        Ok(())
    });
}

const HANDLE_VARIABLE: &str = "TEST_IPC_HANDLE";

#[test]
fn another_process_reads_and_writes_an_exportable_matrix() -> TestResult {
    let (context, device) = (CudaContext::new(0)?, Device::cuda(0)?);
    context.bind_to_thread()?;
    if let Ok(handle) = env::var(HANDLE_VARIABLE) {
        run_in_child(&[(HANDLE_VARIABLE, &handle)], || double_imported_matrix(&device, &handle));
        return Ok(());
    }
    let mut matrix = Matrix::zeros_exportable(&device, (2, 3))?;
    matrix.row_mut(1)?.fill(7)?;
    device.synchronize()?;
    let mut handle = sys::CUipcMemHandle { reserved: [0; 64] };
    // SAFETY: the matrix is an allocation of the current context.
    unsafe { sys::cuIpcGetMemHandle(&mut handle, matrix.as_ptr()) }.result()?;
    let handle = handle.reserved.map(|byte| byte.to_string()).join(" ");
    run_in_child(&[(HANDLE_VARIABLE, &handle)], || unreachable!("only the child has the variable"));
    assert_eq!(matrix.to_vec()?, [0, 0, 0, 14, 14, 14]);
    Ok(())
}

fn double_imported_matrix(device: &Device, handle: &str) -> warpmat::Result<()> {
    let reserved = Vec::from_iter(handle.split(' ').map(|byte| byte.parse().unwrap())).try_into().unwrap();
    let (mut address, flags) = (0, sys::CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32);
    // SAFETY: the parent waits, and keeps its 2×3 matrix until this process has ended.
    unsafe {
        sys::cuIpcOpenMemHandle_v2(&mut address, sys::CUipcMemHandle { reserved }, flags).result().unwrap();
        assert_eq!(MatrixView::<i32>::from_raw_parts(device, address, (2, 3), (3, 1))?.sum()?, 21);
        MatrixViewMut::<i32>::from_raw_parts_mut(device, address, (2, 3), (3, 1))?.update(|x| x * 2)?;
        device.synchronize()?;
        sys::cuIpcCloseMemHandle(address).result().unwrap();
    }
    Ok(())
}

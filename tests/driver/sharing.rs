//! Sharing a stream, memory or the process with others: graph capture, peer access, IPC and `fork`.

use std::ptr;

use warpmat::{Device, Error, Matrix, PinnedBuffer, Result};

use crate::child::run_in_child;
use crate::fork::run_in_fork;
use crate::state::{FakeDriver, Fault, ResourceKind, lock_driver};
use crate::{assert_error_contains, h100, mixed, with_fake_driver};

fn open_on_foreign_stream() -> Result<Device> {
    // SAFETY: the fake driver takes any stream.
    unsafe { Device::cuda_on_stream(0, ptr::without_provenance_mut(0x100)) }
}

fn count_allocations() -> [usize; 3] {
    [ResourceKind::Pooled, ResourceKind::Direct, ResourceKind::Pinned]
        .map(|kind| lock_driver().resources_of_kind(kind).count())
}

/// The fake driver reports each call that a capture would record, or that would invalidate it.
#[test]
fn during_a_capture_calls_are_rejected_and_frees_are_deferred() -> Result<()> {
    let open_and_share = || Device::cuda(0).inspect(|device| assert!(device.stream().is_some()));
    [open_on_foreign_stream, open_and_share].into_iter().try_for_each(|open| {
        with_fake_driver(h100(None), || {
            let device = open()?;
            let mut matrix = Matrix::from_slice(&device, (1, 2), &[1, 2])?;
            drop(matrix.try_clone()?); // Its buffer is now cached.
            let before = count_allocations();
            let large = Matrix::full(&device, (1100, 1000), 1)?;
            let others = (Matrix::<i32>::zeros_exportable(&device, (1, 1))?, PinnedBuffer::<i32>::zeros(&device, 9)?);

            lock_driver().is_capturing = true;
            let results = [
                matrix.try_clone().map(drop),
                large.transpose().map(drop),
                matrix.fill(0),
                matrix.copy_from_slice(&[3, 4]),
                matrix.to_vec().map(drop),
                matrix.sum().map(drop),
                PinnedBuffer::<i32>::zeros(&device, 9).map(drop),
                device.synchronize(),
                device.release_unused_memory(),
            ];
            assert!(results.iter().all(|result| matches!(result, Err(Error::StreamCapturing { .. }))), "{results:?}");
            drop((large, others));

            lock_driver().is_capturing = false;
            assert_eq!(matrix.to_vec()?, [1, 2]);
            device.synchronize()?;
            // The download has taken one more staging buffer.
            assert_eq!(count_allocations(), [before[0], before[1], before[2] + 1]);
            Ok(())
        })
    })
}

#[test]
fn a_device_that_is_dropped_during_a_capture_is_freed_by_the_next_open() -> Result<()> {
    with_fake_driver(h100(None), || {
        let last_reference = Matrix::full(&open_on_foreign_stream()?, (1100, 1000), 1)?;
        lock_driver().is_capturing = true;
        assert_error_contains(open_on_foreign_stream(), &["being captured"]);
        drop(last_reference);
        lock_driver().is_capturing = false;
        Device::cuda(0).map(drop)
    })
}

#[test]
fn the_default_stream_is_rejected_while_another_is_captured() -> Result<()> {
    const STREAM_CAPTURE_IMPLICIT: i32 = 906;
    with_fake_driver(h100(None), || {
        // SAFETY: null is the default stream, which is never destroyed.
        let device = unsafe { Device::cuda_on_stream(0, ptr::null_mut()) }?;
        lock_driver().fault = Some(Fault::Function("cuStreamIsCapturing", STREAM_CAPTURE_IMPLICIT));
        assert!(matches!(device.synchronize(), Err(Error::StreamCapturing { .. })));
        lock_driver().fault = None;
        Ok(())
    })
}

#[test]
fn unexposed_stream_is_not_queried_for_capture() -> Result<()> {
    with_fake_driver(h100(Some(Fault::Function("cuStreamIsCapturing", 999))), || {
        mixed::run_round(&Device::cuda(0)?, 3).map(drop)
    })
}

#[test]
fn peer_capable_gpus_are_granted_pool_access() -> Result<()> {
    const DEVICE_LOCATION: i32 = 1;
    const READ_WRITE: i32 = 3;
    let create_driver = |fault| FakeDriver { peers: vec![true, false, true], ..h100(fault) };
    let grants =
        with_fake_driver(create_driver(None), || Device::cuda(0).map(|_device| lock_driver().access_grants.clone()))?;
    assert_eq!(grants, [1, 3].map(|peer| [DEVICE_LOCATION, peer, READ_WRITE]));
    with_fake_driver(create_driver(Some(Fault::Function("cuMemPoolSetAccess", 711))), || {
        mixed::run_round(&Device::cuda(0)?, 3).map(drop)
    })
}

#[test]
fn exportable_matrix_has_a_dedicated_2_mib_allocation() -> Result<()> {
    with_fake_driver(h100(None), || {
        let matrix = Matrix::<f32>::zeros_exportable(&Device::cuda(0)?, (3, 5))?;
        assert_eq!(
            Vec::from_iter(lock_driver().resources_of_kind(ResourceKind::Direct)),
            [(matrix.as_ptr() as usize, 2 << 20)]
        );
        Ok(())
    })
}

#[test]
fn a_forked_child_makes_no_driver_call() {
    run_in_child(&[], || {
        with_fake_driver(h100(None), || {
            let device = Device::cuda(0)?;
            let (matrix, pinned) = (Matrix::full(&device, (1100, 1000), 1)?, PinnedBuffer::<i32>::zeros(&device, 9)?);
            run_in_fork(move || {
                let call_count = lock_driver().call_count;
                assert_error_contains(matrix.to_vec(), &["to_vec: cuda:0", "forked"]);
                assert_error_contains(Device::cuda(0), &["cannot use GPU 0", "forked"]);
                drop((matrix, pinned, device));
                assert_eq!(lock_driver().call_count, call_count);
                Ok(())
            });
            Ok(())
        })
    });
}

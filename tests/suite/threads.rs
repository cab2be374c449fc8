//! Sharing devices and matrices among threads. compute-sanitizer's racecheck cannot follow these tests.

use std::cell::RefCell;
use std::sync::mpsc;
use std::{mem, thread};

use rayon::prelude::*;
use warpmat::{Device, Error, Expr, Matrix, MatrixCow, MatrixView, MatrixViewMut, PinnedBuffer, Result};
use warpmat_tests::device;

const _: () = {
    const fn assert_send_sync<T: Send + Sync>() {}
    assert_send_sync::<(Device, Error, PinnedBuffer<f32>, Expr<f32>)>();
    assert_send_sync::<(Matrix<i32>, MatrixView<f32>, MatrixViewMut<f64>, MatrixCow<i32>)>();
};

/// Sums and divisions report through one status buffer, and must not read another thread's result.
fn check_results_are_isolated(ones: &Matrix<i32>, factor: i32) {
    let scaled = (ones * factor).eval().unwrap();
    assert_eq!(scaled.sum().unwrap(), ones.len() as i64 * i64::from(factor));
    assert_eq!(matches!((ones / &scaled).eval(), Err(Error::DivisionByZero)), factor == 0);
}

#[test]
fn sixteen_threads_share_a_device() -> Result<()> {
    let (ones, round_count) = (&Matrix::full(device(), (20, 20), 1)?, if device().is_gpu() { 200 } else { 10 });
    thread::scope(|scope| {
        for factor in 0..16 {
            scope.spawn(move || (0..round_count).for_each(|_| check_results_are_isolated(ones, factor)));
        }
    });
    Ok(())
}

/// A rayon thread that waits for another pool steals its own pool's tasks meanwhile, unless that is prevented.
#[test]
fn calls_are_not_reentered_by_the_callers_rayon_pool() -> Result<()> {
    thread_local!(static IN_CALL: RefCell<()> = const { RefCell::new(()) });
    let (ones, large) = (Matrix::full(device(), (20, 20), 1)?, vec![1; 1 << 19]);
    let task = |factor| {
        IN_CALL.with_borrow_mut(|()| {
            check_results_are_isolated(&ones, factor);
            Matrix::from_slice(device(), (1, large.len()), &large).map(drop)
        })
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    pool.install(|| (0..32).into_par_iter().try_for_each(task))
}

/// Each thread reads its predecessor's matrix, drops it, and sends a new one. No thread synchronises the device.
#[test]
fn matrices_are_created_used_and_dropped_on_different_threads() -> Result<()> {
    let (first, mut receiver) = mpsc::channel::<Matrix<i32>>();
    for _ in 0..16 {
        let (sender, next) = mpsc::channel();
        let input = mem::replace(&mut receiver, next);
        thread::spawn(move || input.iter().try_for_each(|matrix| sender.send((&matrix.t() + 1).eval().unwrap())));
    }
    for value in 0..8 {
        first.send(Matrix::full(device(), (33, 33), value)?).unwrap();
    }
    drop(first);
    let sums: Result<Vec<_>> = receiver.iter().map(|matrix| matrix.sum()).collect();
    assert_eq!(sums?, Vec::from_iter((16..24).map(|value| 33 * 33 * value)));
    Ok(())
}

/// A device of the same kind as the suite's, which no other test holds.
fn open_private_device() -> Result<Device> {
    // SAFETY: null is the default stream, which is never destroyed.
    if device().is_gpu() { unsafe { Device::cuda_on_stream(0, std::ptr::null_mut()) } } else { Ok(Device::emulator()) }
}

#[test]
fn a_matrix_outlives_its_device_handle_and_its_thread() -> Result<()> {
    let matrix = thread::spawn(|| Matrix::full(&open_private_device()?, (3, 3), 2)).join().unwrap()?;
    // The device is dropped on that thread too.
    assert_eq!(thread::spawn(move || matrix.sum()).join().unwrap()?, 18);
    Ok(())
}

#[test]
fn handles_are_compatible_only_for_the_same_device() -> Result<()> {
    let ones = |device: Result<Device>| Matrix::full(&device?, (3, 3), 1);
    let (a, b) = (ones(Device::auto())?, thread::spawn(move || ones(Device::auto())).join().unwrap()?);
    assert!(matches!((&a + ones(open_private_device())?).sum(), Err(Error::DeviceMismatch { .. })));
    assert_eq!((&a + &b).sum()?, 18);
    Ok(())
}

#[test]
fn source_is_reusable_after_a_leaked_upload() -> Result<()> {
    let device = open_private_device()?;
    let (mut pageable, mut pinned) = (vec![0; 1 << 19], PinnedBuffer::zeros(&device, 1 << 19)?);
    for source in [&mut pageable[..], &mut pinned[..]] {
        source.fill(7);
        let leaked = Box::leak(Box::new(Matrix::from_slice(&device, (512, 1024), source)?));
        source.fill(-1);
        assert!(leaked.to_vec()?.iter().all(|&element| element == 7));
    }
    Ok(())
}

#[test]
fn errors_can_be_sent_between_threads() {
    let error = Matrix::from_slice(device(), (1, 2), &[1]).unwrap_err();
    let boxed: Box<dyn std::error::Error + Send + Sync> = error.into();
    assert!(thread::spawn(move || boxed.is::<Error>()).join().unwrap());
}

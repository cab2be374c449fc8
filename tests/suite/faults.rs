//! Faults of the environment and of a user's kernel, each in a child process.
//!
//! A test whose name starts with `provoked_` makes the driver fail on purpose, which compute-sanitizer would report.

#[path = "../common/mixed.rs"]
mod mixed;

use warpmat::{Device, Error, Matrix, PinnedBuffer};
use warpmat_sample_kernels::corners;

use crate::child::run_in_child;

#[test]
fn invalid_environment_variable_error_lists_the_valid_values() {
    let cases = [
        ("WARPMAT_DEVICE", "`emulator`, `checker` or `cuda:N`"),
        ("WARPMAT_TIER", "`baseline`, `portable`, `sm90` or `hopper`"),
        ("WARPMAT_POOL", "`on` or `off`"),
    ];
    for (variable, valid_values) in cases {
        run_in_child(&[("WARPMAT_DEVICE", "emulator"), (variable, "best")], || {
            assert_eq!(
                Device::auto().unwrap_err().to_string(),
                format!("{variable} is \"best\", but must be {valid_values}")
            );
            Ok(())
        });
    }
}

#[test]
fn every_family_works_without_the_pool() {
    run_in_child(&[("WARPMAT_POOL", "off")], || {
        mixed::run_rounds(&Device::auto()?, 100).map(|is_correct| assert!(is_correct))
    });
}

#[test]
fn provoked_hidden_gpus_are_an_error() {
    run_in_child(&[("WARPMAT_DEVICE", "cuda:0"), ("CUDA_VISIBLE_DEVICES", "-1")], || {
        let message = Device::auto().unwrap_err().to_string();
        let cause = if cfg!(feature = "cuda") { "CUDA_VISIBLE_DEVICES" } else { "without its `cuda` feature" };
        assert!(message.starts_with("cannot use GPU 0: ") && message.contains(cause), "{message}");
        Ok(())
    });
}

#[test]
fn provoked_a_kernel_that_panics_is_an_error() {
    run_in_child(&[], || {
        let device = Device::auto()?;
        let (ones, _pinned) = (Matrix::full(&device, (3, 3), 1)?, PinnedBuffer::<i32>::zeros(&device, 9)?);
        let mut out = Matrix::from_slice(&device, (1, 3), &[1, 0, 1])?;
        // SAFETY: each thread touches its own element, if it has one.
        let launch_result = unsafe { device.launch(corners::reciprocal::kernel(), (&mut out,)) };
        let error = launch_result.and_then(|()| device.synchronize()).unwrap_err();
        println!("{error}");
        if device.is_gpu() {
            assert!(error.to_string().contains("a kernel has panicked"), "{error}");
            for result in [device.synchronize(), ones.sum().map(drop), ones.to_vec().map(drop)] {
                assert!(matches!(result, Err(Error::Driver { .. })), "{result:?}");
            }
        } else {
            assert!(error.to_string().starts_with("launch: kernel reciprocal, block (0, 0, 0), thread (1, 0, 0)"));
            assert_eq!(ones.sum()?, 9);
        }
        Ok(())
    });
}

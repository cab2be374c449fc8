//! A forked child: inherited devices return errors and are safe to drop, and a new emulator works.

#[path = "../common/fork.rs"]
mod common;

use warpmat::{Device, Error, Matrix, PinnedBuffer, Result};

use self::common::run_in_fork;
use crate::child::run_in_child;

/// Large enough that both the emulator and a download use their thread pools.
fn check_round_trip(device: &Device) -> Result<Matrix<i32>> {
    let matrix = Matrix::full(device, (2048, 1024), 3)?;
    assert!(matrix.to_vec()? == vec![3; matrix.len()]);
    Ok(matrix)
}

#[test]
fn provoked_an_inherited_device_is_an_error_and_a_new_emulator_works() {
    run_in_child(&[], || {
        let device = Device::auto()?;
        let matrix = check_round_trip(&device)?;
        let mut inherited = Some((matrix, PinnedBuffer::<i32>::zeros(&device, 9)?, device));
        run_in_fork(|| {
            let (mut matrix, pinned, device) = inherited.take().unwrap();
            let results = [
                device.synchronize(),
                matrix.fill(0),
                matrix.sum().map(drop),
                matrix.to_vec().map(drop),
                matrix.transpose().map(drop),
                PinnedBuffer::<i32>::zeros(&device, 9).map(drop),
            ];
            assert!(results.iter().all(|result| matches!(result, Err(Error::Forked { .. }))), "{results:?}");
            match Device::auto() {
                Ok(new_device) => assert_eq!(Matrix::full(&new_device, (3, 3), 1)?.sum()?, 9),
                Err(error) => assert!(device.is_gpu() && error.to_string().contains("forked"), "{error}"),
            }
            drop((matrix, pinned, device));
            assert_eq!(Matrix::full(&Device::checker(), (3, 3), 1)?.sum()?, 9);
            check_round_trip(&Device::emulator()).map(drop)
        });
        let (matrix, pinned, _) = inherited.unwrap();
        assert_eq!((matrix.sum()?, &pinned[..]), (3 * 2048 * 1024, &[0; 9][..]));
        Ok(())
    });
}

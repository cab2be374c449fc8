//! Bad arguments, and functions that are not pure.

use warpmat::{Axis, Border, Device, Error, Matrix, Result};
use warpmat_kernels::custom::map;
use warpmat_sample_kernels::operations::{SquaredError, diffuse, scale_add};
use warpmat_simt::{Shared, ViewMut, thread, warp};
use warpmat_tests::device;

#[test]
fn bad_arguments_are_errors_that_leave_the_target_unchanged() -> Result<()> {
    let (a, mut out) = (Matrix::full(device(), (2, 3), 1.0_f32)?, Matrix::full(device(), (3, 2), 7.0)?);
    let (operation, elsewhere) = (scale_add { a: 1.0 }, Matrix::zeros(&Device::emulator(), (2, 3))?);
    let message = warpmat::map(operation, (&a, a.t())).unwrap_err().to_string();
    assert!(message.starts_with("map: cannot combine 2×3 with 3×2"), "{message}");
    assert!(matches!(warpmat::map(operation, (a.row(0)?, a.col(0)?)), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(warpmat::map(operation, (&a, &elsewhere)), Err(Error::DeviceMismatch { .. })));
    assert!(matches!(warpmat::reduce_axis(SquaredError, (&a, &a), Axis(2)), Err(Error::NoSuchAxis { .. })));
    let results = [
        warpmat::map_into(operation, (&a, &a), &mut out),
        warpmat::reduce_axis_into(SquaredError, (&a, &a), Axis(0), &mut out),
        warpmat::stencil_into(diffuse { rate: 1.0 }, (&a, &a), Border::Zero, &mut out),
    ];
    assert!(results.iter().all(|result| matches!(result, Err(Error::WrongTarget { .. }))), "{results:?}");
    assert_eq!(out.to_vec()?, [7.0; 6]);
    Ok(())
}

#[map]
fn misbehave(x: i32, #[uniform] case: u32) -> i32 {
    match case {
        0 => thread::sync_threads(),
        1 => return warp::shuffle_xor(x, 1),
        2 => Shared::all().store(0, x),
        // The library's `fill` makes a view of the row after this empty window.
        3 => warpmat_kernels::elementwise::fill::<u32, false>(ViewMut::EMPTY.window((0, 1 << 20), (0, 0)), 0, 1),
        4 => ViewMut::EMPTY.store(0, 1 << 20, x),
        _ => {}
    }
    x
}

#[test]
fn the_emulator_stops_a_function_that_is_not_pure() -> Result<()> {
    let x = Matrix::full(&Device::emulator(), (16, 16), 1)?;
    let causes = ["uses a barrier", "a warp operation", "uses shared memory", "uses global memory", "out of bounds"];
    for (case, cause) in (0..).zip(causes) {
        let message = warpmat::map(misbehave { case }, &x).unwrap_err().to_string();
        assert!(message.starts_with("map: kernel misbehave_map") && message.contains(cause), "{message}");
    }
    assert_eq!(warpmat::map(misbehave { case: 5 }, &x)?.sum()?, 256);
    Ok(())
}

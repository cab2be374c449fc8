//! Reductions.

use warpmat::{Axis, Matrix, Result, Shape};
use warpmat_kernels::custom::Reduce;
use warpmat_sample_kernels::operations::{RollingHash, SquaredError};
use warpmat_tests::{HostMatrix, Layout, device, edge_case_shapes, run_into_view};

use super::iterate_layouts;

const HASH: RollingHash = RollingHash { base: 1_000_003 };

fn hash_in_order(bytes: impl Iterator<Item = u8>) -> (i32, u8) {
    HASH.finish(bytes.fold(HASH.identity(), |state, byte| HASH.combine(state, HASH.map(byte))))
}

/// The hash is not commutative, so this also checks the order of the elements.
fn check_hashes(shape: Shape, [layout, target, _]: [Layout; 3]) {
    let host = HostMatrix::<u8>::random(shape, 1).with_layout(layout);
    let bytes = host.upload_padded();
    assert_eq!(
        warpmat::reduce(HASH, bytes.view()).unwrap(),
        hash_in_order(host.elements.iter().copied()),
        "{shape:?} {layout:?}"
    );
    for (axis, result_shape) in [(Axis(0), (1, shape.1)), (Axis(1), (shape.0, 1))] {
        let expected = |row, col| match axis {
            Axis(0) => hash_in_order((0..shape.0).map(|row| host.at(row, col))),
            _ => hash_in_order((0..shape.1).map(|col| host.at(row, col))),
        };
        let mut flags = Matrix::zeros(device(), result_shape).unwrap();
        run_into_view(target, result_shape, |out| {
            warpmat::reduce_axis_into(HASH, bytes.view(), axis, (out, &mut flags))
        })
        .assert_each(&format!("{shape:?} {layout:?} {axis:?}"), |row, col, it| it == expected(row, col).0);
        HostMatrix::download(&flags).assert_each("is_odd", |row, col, it| it == expected(row, col).1);
    }
}

#[test]
fn every_shape_is_reduced_in_order() {
    edge_case_shapes().for_each(|shape| check_hashes(shape, [Layout::CONTIGUOUS; 3]));
}

#[test]
fn views_are_reduced_in_row_major_order() {
    for shape in [(1, 4500), (4500, 1), (2100, 3), (37, 132), (3, 9000)] {
        iterate_layouts().for_each(|layouts| check_hashes(shape, layouts));
    }
}

#[test]
fn two_inputs_broadcast_in_each_float_type() -> Result<()> {
    let x = Matrix::from_fn(device(), (300, 70), |row, col| ((row + col) % 5) as f32)?;
    let expected = (&x - x.row(0)?).square();
    assert_eq!(warpmat::reduce(SquaredError, (&x, x.row(0)?))?, expected.sum()?);
    let wide = x.cast::<f64>().eval()?;
    for axis in [Axis(0), Axis(1), Axis::BOTH] {
        let sums = warpmat::reduce_axis(SquaredError, (wide.row(0)?, &wide), axis)?;
        assert_eq!(sums.cast::<f32>().eval()?.to_vec()?, expected.sum_axis(axis)?.to_vec()?);
    }
    Ok(())
}

mod large {
    use super::*;

    /// More segments than one iteration of each block covers.
    #[test]
    fn threads_iterate_over_long_lines() {
        check_hashes((1100, 8200), [Layout::CONTIGUOUS; 3]);
    }
}

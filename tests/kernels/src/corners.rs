//! Kernels that each test one edge case of building and launching.

use warpmat_simt::{Constant, Param, Scalar, Shared, View, ViewMut, bf16, copy, f16, kernel, println, thread};

/// Has the entry name of a built-in kernel, `fill_u32`, and writes each element's row index instead.
#[kernel]
pub fn fill_u32(out: ViewMut<f32>) {
    let pos = thread::index_2d();
    out.set(pos.y, pos.x, pos.y as f32);
}

/// Adds 1 to each element, and calls `println!`.
#[kernel(block(8, 4))]
pub fn increment_and_print(out: ViewMut<i32>) {
    let pos = thread::index_2d();
    if let Some(old) = out.get(pos.y, pos.x) {
        if old == 42 {
            println!("found {old} at {pos:?}, 100% of {:.1}", old as f32);
        }
        out.store(pos.y, pos.x, old + 1);
    }
}

/// Divides 1 by each element, and so panics on a zero.
#[kernel]
pub fn reciprocal(out: ViewMut<i32>) {
    let pos = thread::index_2d();
    if let Some(old) = out.get(pos.y, pos.x) {
        out.store(pos.y, pos.x, 1 / old);
    }
}

/// A struct with padding in it.
#[derive(Clone, Copy, Param)]
#[repr(C)]
pub struct Ramp {
    /// The value in column 0.
    pub start: i32,
    /// The increment per column.
    pub slope: f64,
}

/// Takes one parameter of each kind: writes the ramp plus each row's entry of `table`, and negates that if `negate`.
#[kernel]
pub fn every_parameter(negate: bool, ramp: Ramp, table: Constant<[f64; 3]>, out: ViewMut<f64>) {
    let pos = thread::index_2d();
    let value = f64::from(ramp.start) + ramp.slope * pos.x as f64 + table.get(pos.y % 3);
    out.set(pos.y, pos.x, if negate { -value } else { value });
}

/// Its `repr` has two hints, and its size includes padding.
#[derive(Clone, Copy, Param)]
#[repr(C, align(8))]
pub struct Aligned8(pub i32);

/// The greatest alignment that a parameter can have.
#[derive(Clone, Copy, Param)]
#[repr(align(16), C)]
pub struct Aligned16(pub i32);

/// Writes `factor` times each column's entry of `table`.
#[kernel(block(3))]
pub fn scale_aligned_table(out: ViewMut<i32>, table: Constant<[Aligned8; 3]>, factor: Aligned16) {
    out.set(0, thread::rank(), factor.0 * table.get(thread::rank()).0);
}

/// Writes the results of four bounds checks on `index`, as a column and as a row, and the shape of a window that size.
#[kernel(block(1))]
pub fn probe_bounds(out: ViewMut<i32>, source: View<i32>, index: usize) {
    for (row, pos) in [(0, index), (index, 0)].into_iter().enumerate() {
        out.store(row, 0, source.contains(pos.0, pos.1).into());
        out.store(row, 1, source.get(pos.0, pos.1).unwrap_or(-1));
        out.store(row, 2, source.window(pos, (1, 1)).get(0, 0).unwrap_or(-1));
        out.store(row, 3, source.skip(pos.0, pos.1).get(0, 0).unwrap_or(-1));
    }
    let window = source.window((0, 0), (index, index));
    out.store(0, 4, window.cols() as i32);
    out.store(1, 4, window.rows() as i32);
}

/// Copies `source` through shared memory, with an instruction that the oldest GPUs lack.
#[kernel(arch = "sm_80", shared = bytes)]
#[allow(unused_variables, reason = "the host reads `bytes`")]
pub fn staged_copy(out: ViewMut<f32>, source: View<f32>, bytes: usize) {
    let (pos, tid, stage) = (thread::index_2d(), thread::rank(), Shared::all());
    copy::start::<f32, false>(stage, tid, source, pos.y, pos.x);
    copy::commit();
    copy::wait::<0>();
    out.set(pos.y, pos.x, stage.load(tid));
}

/// Only the host's build sees this module.
#[cfg(not(target_arch = "nvptx64"))]
pub mod host_only {
    /// Has the name of a built-in kernel and of one of this crate, and must get the PTX of neither.
    #[warpmat_simt::kernel]
    pub fn fill_u32() {}
}

/// Reverses the 32 vectors of the first row through shared memory, and adds `addend` to the first element of each.
#[kernel(types(u8, i64, f16, bf16), block(32), shared = 32 * 16)]
pub fn reverse_vectors<T: Scalar>(out: ViewMut<T>, addend: T) {
    let (tile, start) = (Shared::all(), thread::rank() * T::LANES);
    tile.store_vector(start, out.load_vector(0, start));
    tile.store(start, tile.load(start) + addend);
    thread::sync_threads();
    out.store_vector(0, start, tile.load_vector(31 * T::LANES - start));
}

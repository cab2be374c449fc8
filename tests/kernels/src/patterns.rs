//! Kernels with one access pattern each, for the profiler's tests and for Nsight Compute.
//!
//! All run on [`BLOCKS`] blocks, and take one row of [`LEN`] elements as `out` and another as `source`.

#![expect(missing_docs, reason = "each kernel is named after its pattern")]

use warpmat_simt::{Scalar, Shared, Vector, View, ViewMut, kernel, thread, warp};

/// The threads of a block.
pub const THREADS: usize = 2 * warp::SIZE;

/// Few enough that each block has its own SM. Nsight Compute counts inter-warp contention as conflicts too.
pub const BLOCKS: usize = 32;

/// Long enough for the largest stride.
pub const LEN: usize = BLOCKS * THREADS * 32;

/// One of the kernels.
#[cfg(not(target_arch = "nvptx64"))]
pub type Pattern = warpmat_simt::Kernel<(ViewMut<f32>, View<f32>)>;

/// Defines a kernel for each `name => body`, where `body` takes the two rows.
macro_rules! patterns {
    ($($name:ident => $body:expr;)*) => {
        $(
            #[kernel(block(THREADS), shared = THREADS * 33 * 4)]
            pub fn $name(out: ViewMut<f32>, source: View<f32>) {
                let body: fn(ViewMut<f32>, View<f32>) = $body;
                body(out, source);
            }
        )*

        /// Every kernel.
        #[cfg(not(target_arch = "nvptx64"))]
        pub fn all() -> impl Iterator<Item = Pattern> {
            [$($name::kernel()),*].into_iter()
        }
    };
}

patterns! {
    coalesced => |out, source| out.store(0, id(), source.load(0, id()));
    misaligned => |out, source| out.store(0, id(), source.load(0, id() + 1));
    stride_2 => |out, source| out.store(0, id(), source.load(0, id() * 2));
    stride_4 => |out, source| out.store(0, id(), source.load(0, id() * 4));
    stride_32 => |out, source| out.store(0, id(), source.load(0, id() * 32));
    scattered => |out, source| out.store(0, id() * 32, source.load(0, id()));
    one_word => |out, source| out.store(0, id(), source.load(0, id() / warp::SIZE));
    few_lanes => |out, source| if id() % warp::SIZE < 8 { out.store(0, id(), source.load(0, id())) };
    doubles => |out, source| as_doubles(*out).store(0, id(), as_doubles(source).load(0, id()));
    vectors => |out, source| out.store_vector(0, id() * 4, source.load_vector(0, id() * 4));

    conflict_free => |out, _| exchange(out, 1, 1);
    two_way => |out, _| exchange(out, 2, 1);
    eight_way => |out, _| exchange(out, 8, 1);
    thirty_two_way => |out, _| exchange(out, 32, 1);
    padded => |out, _| exchange(out, 33, 1);
    broadcast => |out, _| exchange(out, 1, warp::SIZE);
    shared_doubles => |out, _| exchange(as_doubles(*out), 1, 1);
    two_way_doubles => |out, _| exchange(as_doubles(*out), 2, 1);
    paired_doubles => |out, _| exchange(as_doubles(*out), 1, 2);
    shared_vectors => |out, _| exchange_vectors(out, 1, 1, load_full_vector);
    two_way_vectors => |out, _| exchange_vectors(out, 2, 1, load_full_vector);
    paired_vectors => |out, _| exchange_vectors(out, 1, 2, load_full_vector);
    lone_vectors => |out, _| exchange_vectors(out, 1, 2, load_in_even_lanes);
    merged => |out, _| exchange_vectors(out, 1, 1, load_by_words);
}

fn id() -> usize {
    thread::index_2d().x
}

fn as_doubles(row: View<f32>) -> ViewMut<f64> {
    // SAFETY: these are the bytes of `row`, and only the running kernel accesses them.
    unsafe { ViewMut::new(row.address(), 1, LEN / 2, LEN / 2) }
}

/// The thread of the other warp whose slot this one reads. Each `fanout` consecutive threads read one slot.
fn source_slot(fanout: usize) -> usize {
    (thread::rank() ^ warp::SIZE) / fanout
}

/// Called by the whole block. Each thread fills a slot in shared memory, `stride` from the last, and reads another's.
fn exchange<T: Scalar>(out: ViewMut<T>, stride: usize, fanout: usize) {
    let tile = Shared::all();
    tile.store(thread::rank() * stride, T::from_raw(id() as u64));
    thread::sync_threads();
    out.store(0, id(), tile.load(source_slot(fanout) * stride));
}

/// As [`exchange`], with slots of 16 bytes.
fn exchange_vectors(out: ViewMut<f32>, stride: usize, fanout: usize, load: impl Fn(Shared<f32>, usize) -> Vector<f32>) {
    let tile = Shared::all();
    let words = [0, 1, 2, 3].map(|word| (id() * 4 + word) as f32);
    tile.store_vector(thread::rank() * stride * 4, Vector::from_slice(&words));
    thread::sync_threads();
    out.store_vector(0, id() * 4, load(tile, source_slot(fanout) * stride * 4));
}

fn load_full_vector(tile: Shared<f32>, index: usize) -> Vector<f32> {
    tile.load_vector(index)
}

fn load_in_even_lanes(tile: Shared<f32>, index: usize) -> Vector<f32> {
    if thread::rank().is_multiple_of(2) { tile.load_vector(index) } else { Vector::default() }
}

/// Four loads, each with a 4-way conflict. ptxas proves that they are contiguous and aligned, and merges them.
fn load_by_words(tile: Shared<f32>, index: usize) -> Vector<f32> {
    Vector::from_slice(&[0, 1, 2, 3].map(|word| tile.load(index + word)))
}

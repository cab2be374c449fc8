//! Kernels whose threads cooperate through atomics and collectives, written as a user would write them.

use warpmat_simt::atomic::{self, AtomicScalar};
use warpmat_simt::operator::{Less, Sum};
use warpmat_simt::scan::{block_exclusive_scan, block_inclusive_scan, block_scan_bytes, warp_exclusive_scan};
use warpmat_simt::sort::{block_sort, sort_bytes, warp_sort};
use warpmat_simt::{Shared, Vector, View, ViewMut, kernel, thread, warp};

/// The threads per block.
pub const THREADS: usize = 256;

/// The items per thread of the scans.
pub const SCAN_ITEMS: usize = 4;

/// The items per thread of the sorts.
pub const SORT_ITEMS: usize = 3;

/// Adds the count of each value in the one row of `values` to `counts`, through a histogram per block.
#[kernel(block(THREADS), shared = 256 * size_of::<i32>())]
pub fn histogram(counts: ViewMut<i32>, values: View<u8>) {
    let (bins, rank) = (Shared::<i32>::all(), thread::rank());
    bins.store(rank, 0);
    thread::sync_threads();
    let mut index = thread::index_2d().x;
    while let Some(value) = values.get(0, index) {
        bins.atomic_add(value.into(), 1);
        index += thread::grid_dim().x * THREADS;
    }
    thread::sync_threads();
    counts.atomic_add(0, rank, bins.load(rank));
}

/// Writes the gravitational acceleration of each body. A row of `bodies` is x, y, z and the mass, and their count is a
/// multiple of [`THREADS`].
#[kernel(block(THREADS), shared = THREADS * size_of::<[f32; 4]>())]
pub fn accelerate(accelerations: ViewMut<f32>, bodies: View<f32>, softening: f32) {
    let (tile, index) = (Shared::<f32>::all(), thread::index_2d().x);
    let (own, mut sum) = (bodies.load_vector(index, 0), [0.0_f32; 4]);
    for tile_index in 0..bodies.rows() / THREADS {
        tile.store_vector(4 * thread::rank(), bodies.load_vector(tile_index * THREADS + thread::rank(), 0));
        thread::sync_threads();
        for other_index in 0..THREADS {
            let other = tile.load_vector(4 * other_index);
            let [x, y, z] = [0, 1, 2].map(|axis| other[axis] - own[axis]);
            let inverse = z.mul_add(z, y.mul_add(y, x.mul_add(x, softening))).rsqrt();
            let scale = other[3] * inverse * inverse * inverse;
            sum = [x.mul_add(scale, sum[0]), y.mul_add(scale, sum[1]), z.mul_add(scale, sum[2]), 0.0];
        }
        thread::sync_threads();
    }
    accelerations.store_vector(index, 0, Vector::from_slice(&sum));
}

/// Writes the running sums of each row of `THREADS * SCAN_ITEMS` aligned elements. Block `x` takes row `x`.
#[kernel(block(THREADS), shared = block_scan_bytes::<i32>())]
pub fn scan_rows(sums: ViewMut<i32>, values: View<i32>) {
    let (row, col, mut items) = (thread::block_idx().x, thread::rank() * SCAN_ITEMS, [0; SCAN_ITEMS]);
    values.load_vector(row, col).write_to(&mut items);
    let (items, _) = block_inclusive_scan::<THREADS, _, _>(Shared::all(), items, &Sum);
    sums.store_vector(row, col, Vector::from_slice(&items));
}

/// Writes the running sums of one row in one pass, by *decoupled look-back*.
///
/// `tiles` starts as zeros, with a column per block. Its rows are a status, a tile's total, and the total up to its end.
#[kernel(block(THREADS), shared = block_scan_bytes::<i32>() + size_of::<i32>())]
pub fn scan_with_look_back(sums: ViewMut<i32>, tiles: ViewMut<i32>, values: View<i32>) {
    const HAS_TOTAL: usize = 1;
    const HAS_PREFIX: usize = 2;
    let (tile, col) = (thread::block_idx().x, thread::index_2d().x);
    let (scratch, broadcast) = Shared::all().split_at(block_scan_bytes::<i32>() / size_of::<u32>());
    let ([sum], total) = block_inclusive_scan::<THREADS, _, _>(scratch, [values.get(0, col).unwrap_or(0)], &Sum);
    if thread::rank() == 0 {
        tiles.store(HAS_TOTAL, tile, total);
        tiles.store_release(0, tile, HAS_TOTAL as i32);
        let (mut prefix, mut earlier) = (0_i32, tile);
        while earlier > 0 {
            let status = tiles.load_acquire(0, earlier - 1) as usize;
            if status != 0 {
                prefix = prefix.wrapping_add(tiles.load(status, earlier - 1));
                earlier = if status == HAS_PREFIX { 0 } else { earlier - 1 };
            }
        }
        tiles.store(HAS_PREFIX, tile, prefix.wrapping_add(total));
        tiles.store_release(0, tile, HAS_PREFIX as i32);
        broadcast.cast().store(0, prefix);
    }
    thread::sync_threads();
    sums.set(0, col, sum.wrapping_add(broadcast.cast().load(0)));
}

/// Each thread adds 1 to element 1 of `state` with plain accesses, under the spin lock in element 0.
#[kernel(block(64))]
pub fn count_under_lock(state: ViewMut<i32>) {
    while state.compare_exchange(0, 0, 0, 1).is_err() {}
    atomic::fence();
    state.store(0, 1, state.load(0, 1) + 1);
    atomic::fence();
    state.atomic_exchange(0, 0, 0);
}

/// Applies each atomic operation to a column of `results`, with each of the 64 `values`: to row 0 in global memory, and to
/// row 1 through shared memory. The columns are the sum, the minimum, the maximum and a sum by compare-and-swap.
#[kernel(types(i32, i64, f32, f64), block(64), shared = 4 * size_of::<T>())]
pub fn apply_atomics<T: AtomicScalar>(results: ViewMut<T>, values: View<T>) {
    let (rank, shared) = (thread::rank(), Shared::<T>::all());
    if rank < 4 {
        shared.atomic_store(rank, results.load(1, rank));
    }
    thread::sync_threads();
    let value = values.load(0, rank);
    results.atomic_add(0, 0, value);
    results.atomic_min(0, 1, value);
    results.atomic_max(0, 2, value);
    let mut expected = results.atomic_load(0, 3);
    while let Err(actual) = results.compare_exchange(0, 3, expected, expected + value) {
        expected = actual;
    }
    shared.atomic_add(0, value);
    shared.atomic_min(1, value);
    shared.atomic_max(2, value);
    let mut expected = shared.load_acquire(3);
    while let Err(actual) = shared.compare_exchange(3, expected, expected + value) {
        expected = actual;
    }
    thread::sync_threads();
    if rank < 4 {
        results.store(1, rank, shared.load(rank));
    }
}

/// Each thread clears its bit of column 0, and sets and toggles it in columns 1 and 2.
#[kernel(block(40))]
pub fn update_bits(words: ViewMut<i64>) {
    let bit = 1 << thread::rank();
    words.atomic_and(0, 0, !bit);
    words.atomic_or(0, 1, bit);
    words.atomic_xor(0, 2, bit);
}

/// Writes a row for each warp operation, and a column for each thread.
#[kernel(block(16, 2, 2))]
pub fn use_warp_operations(out: ViewMut<i64>) {
    let (rank, lane) = (thread::rank(), warp::lane_id());
    let value = (rank as i64) << 32 | 7;
    let (pair, flag) = warp::shuffle_xor(([value, -value], lane < 3), 2);
    let results = [
        warp::ballot(rank % 3 == 0).into(),
        i64::from(warp::any(rank == 40)) + 2 * i64::from(warp::all(rank < 50)),
        warp::shuffle_up(value, 5),
        warp::shuffle_down(value, 5),
        pair[1] + i64::from(flag),
        warp_exclusive_scan(rank as i64, 1000, &Sum),
    ];
    for (row, result) in results.into_iter().enumerate() {
        out.store(row, rank, result);
    }
}

/// Writes each position of a 3-D grid to row `z * height + y`, and the grid's size to the thousands.
#[kernel(block(4, 2, 3))]
pub fn write_positions(out: ViewMut<i32>) {
    let (index, grid, block) = (thread::index_3d(), thread::grid_dim_3d(), thread::block_dim_3d());
    let size = grid.x * 100 + grid.y * 10 + grid.z;
    out.store(
        index.z * grid.y * block.y + index.y,
        index.x,
        (size * 1000 + index.z * 100 + index.y * 10 + index.x) as i32,
    );
}

/// The exclusive scan of the maps x ↦ m·x + c in the two rows of `maps`, after x ↦ 3x + 1. Composition is not commutative.
/// The last column gets the composition of the rows' maps.
#[kernel(block(96), shared = block_scan_bytes::<(i32, i64)>())]
pub fn compose_maps(maps: ViewMut<i32>) {
    let compose = |(m, c): (i32, i64), (next_m, next_c): (i32, i64)| {
        (m.wrapping_mul(next_m), c.wrapping_mul(next_m.into()).wrapping_add(next_c))
    };
    let first_col = 2 * thread::rank();
    let items = [0, 1].map(|item| (maps.load(0, first_col + item), maps.load(1, first_col + item).into()));
    let (items, total) = block_exclusive_scan::<96, _, _>(Shared::all(), items, (3, 1), &compose);
    for (offset, (m, c)) in [items[0], items[1], total].into_iter().enumerate() {
        if offset < 2 || thread::rank() == 95 {
            maps.store(0, first_col + offset, m);
            maps.store(1, first_col + offset, c as i32);
        }
    }
}

/// Sorts the one row of `THREADS * SORT_ITEMS` `keys`, or each warp's part of it, and writes each key's former column.
#[kernel(block(THREADS), shared = sort_bytes::<(f32, i32)>(THREADS * SORT_ITEMS))]
pub fn argsort<const BY_WARP: bool>(indices: ViewMut<i32>, keys: View<f32>) {
    use warpmat_simt::operator::Operator;

    let first_col = thread::rank() * SORT_ITEMS;
    let items: [_; SORT_ITEMS] =
        core::array::from_fn(|item| (keys.load(0, first_col + item), (first_col + item) as i32));
    let is_before = |left: (f32, i32), right: (f32, i32)| Less.apply(left.0, right.0);
    let items = if BY_WARP {
        let warp_words = sort_bytes::<(f32, i32)>(warp::SIZE * SORT_ITEMS) / size_of::<u32>();
        warp_sort(Shared::all().skip(thread::rank() / warp::SIZE * warp_words), items, &is_before)
    } else {
        block_sort::<THREADS, _, _>(Shared::all(), items, &is_before)
    };
    for (item, (_, index)) in items.into_iter().enumerate() {
        indices.store(0, first_col + item, index);
    }
}

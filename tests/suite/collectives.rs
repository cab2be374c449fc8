//! Users' kernels with atomics, warp operations and collectives.

use fastrand::Rng;
use warpmat::{Grid, Matrix, Result};
use warpmat_sample_kernels::collectives::{self as kernels, SCAN_ITEMS, SORT_ITEMS, THREADS};
use warpmat_tests::{HostMatrix, device};

/// Launches a kernel of `collectives` on a grid of one row.
macro_rules! launch {
    ($block_count:expr, $kernel:expr, $arguments:expr) => {{
        let (grid, kernel, arguments) = (Grid::new($block_count, 1), $kernel, $arguments);
        // SAFETY: each test passes the shapes that its kernel documents, and CI runs them all under the checker.
        unsafe { device().launch_on(grid, kernel, arguments) }
    }};
}

fn compute_running_sums(values: &[i32]) -> Vec<i32> {
    let mut sum = 0_i32;
    Vec::from_iter(values.iter().map(|&value| {
        sum = sum.wrapping_add(value);
        sum
    }))
}

#[test]
fn a_histogram_counts_every_value() -> Result<()> {
    let (values, mut counts) = (HostMatrix::<u8>::random((1, 9001), 1), Matrix::zeros(device(), (1, 256))?);
    let uploaded = values.upload();
    launch!(7, kernels::histogram::kernel(), (&mut counts, &uploaded))?;
    let count = |bin| values.elements.iter().filter(|&&value| usize::from(value) == bin).count() as i32;
    HostMatrix::download(&counts).assert_each("histogram", |_, bin, actual| actual == count(bin));
    Ok(())
}

#[test]
fn n_body_accelerations_match_a_plain_loop() -> Result<()> {
    let (bodies, mut out) =
        (HostMatrix::<f32>::random((2 * THREADS, 4), 1), Matrix::zeros(device(), (2 * THREADS, 4))?);
    let uploaded = bodies.upload();
    launch!(2, kernels::accelerate::kernel(), (&mut out, &uploaded, 0.25))?;
    HostMatrix::download(&out).assert_each("acceleration", |body, axis, actual| {
        let terms = (0..2 * THREADS).map(|other| {
            let offset = [0, 1, 2].map(|axis| f64::from(bodies.at(other, axis)) - f64::from(bodies.at(body, axis)));
            let distance = (offset.iter().map(|it| it * it).sum::<f64>() + 0.25).sqrt();
            offset.get(axis).unwrap_or(&0.0) * f64::from(bodies.at(other, 3)) / distance.powi(3)
        });
        // Each term has a few roundings of its own, and the sum one per term.
        let bound = (2 * THREADS + 20) as f64 * 2_f64.powi(-24) * terms.clone().map(f64::abs).sum::<f64>();
        (f64::from(actual) - terms.sum::<f64>()).abs() <= bound
    });
    Ok(())
}

#[test]
fn a_block_scan_gives_running_sums() -> Result<()> {
    let values = HostMatrix::<i32>::random((3, THREADS * SCAN_ITEMS), 1);
    let (uploaded, mut sums) = (values.upload(), Matrix::zeros(device(), values.shape)?);
    launch!(3, kernels::scan_rows::kernel(), (&mut sums, &uploaded))?;
    assert_eq!(sums.to_vec()?, Vec::from_iter(values.elements.chunks(values.shape.1).flat_map(compute_running_sums)));
    Ok(())
}

#[test]
fn an_exclusive_scan_keeps_the_order_of_its_operands() -> Result<()> {
    let maps = HostMatrix::from_fn((2, 193), |row, col| (2 * col * (col + row) + 1) as i32);
    let mut uploaded = maps.upload();
    launch!(1, kernels::compose_maps::kernel(), (&mut uploaded,))?;
    HostMatrix::download(&uploaded).assert_each("composition", |row, col, actual| {
        let compose = |[m, c]: [i32; 2], index| {
            [m.wrapping_mul(maps.at(0, index)), c.wrapping_mul(maps.at(0, index)).wrapping_add(maps.at(1, index))]
        };
        actual == (0..col).fold(if col < 192 { [3, 1] } else { [1, 0] }, compose)[row]
    });
    Ok(())
}

#[test]
fn a_decoupled_look_back_gives_running_sums() -> Result<()> {
    let values = HostMatrix::<i32>::random((1, 40 * THREADS - 9), 1);
    let (uploaded, mut sums, mut tiles) =
        (values.upload(), Matrix::zeros(device(), values.shape)?, Matrix::zeros(device(), (3, 40))?);
    launch!(40, kernels::scan_with_look_back::kernel(), (&mut sums, &mut tiles, &uploaded))?;
    assert_eq!(sums.to_vec()?, compute_running_sums(&values.elements));
    Ok(())
}

#[test]
fn a_spin_lock_excludes_the_threads_of_all_blocks() -> Result<()> {
    let mut state = Matrix::zeros(device(), (1, 2))?;
    launch!(9, kernels::count_under_lock::kernel(), (&mut state,))?;
    assert_eq!(state.to_vec()?, [0, 9 * 64]);
    Ok(())
}

macro_rules! atomic_tests {
    ($($name:ident: $type:ty, $scale:expr;)*) => {$(
        /// The values are small multiples of a power of two, so that float sums are exact in any order.
        #[test]
        fn $name() -> Result<()> {
            let values = Matrix::from_fn(device(), (1, 64), |_, col| ((col * 37 % 64) as i16 - 20) as $type * $scale)?;
            let mut results = Matrix::<$type>::zeros(device(), (2, 4))?;
            launch!(1, kernels::apply_atomics::kernel(), (&mut results, &values))?;
            assert_eq!(results.to_vec()?, [736, -20, 43, 736].map(|value| value as $type * $scale).repeat(2));
            Ok(())
        }
    )*};
}

atomic_tests! {
    i32_atomics_accumulate: i32, 2;
    i64_atomics_accumulate: i64, 1 << 31;
    f32_atomics_accumulate: f32, 0.5;
    f64_atomics_accumulate: f64, 0.5;
}

#[test]
fn bitwise_atomics_combine_every_thread() -> Result<()> {
    let (mut words, mask) = (Matrix::from_slice(device(), (1, 3), &[-1, 0, 5_i64])?, (1 << 40) - 1);
    launch!(3, kernels::update_bits::kernel(), (&mut words,))?;
    assert_eq!(words.to_vec()?, [!mask, mask, mask ^ 5]);
    Ok(())
}

#[test]
fn votes_and_shuffles_work_in_a_3d_block() -> Result<()> {
    let mut out = Matrix::zeros(device(), (6, 64))?;
    launch!(1, kernels::use_warp_operations::kernel(), (&mut out,))?;
    HostMatrix::download(&out).assert_each("warp operations", |row, rank, actual| {
        let (lane, first, get_value) = (rank % 32, rank / 32 * 32, |rank: usize| (rank as i64) << 32 | 7);
        let expected = [
            (0..32).filter(|lane| (first + lane) % 3 == 0).map(|lane| 1 << lane).sum(),
            if first == 0 { 2 } else { 1 },
            get_value(if lane >= 5 { rank - 5 } else { rank }),
            get_value(if lane < 27 { rank + 5 } else { rank }),
            i64::from(lane ^ 2 < 3) - get_value(rank ^ 2),
            1000 + (first..rank).sum::<usize>() as i64,
        ];
        actual == expected[row]
    });
    Ok(())
}

#[test]
fn a_3d_grid_has_every_position() -> Result<()> {
    let mut out = Matrix::zeros(device(), (9 * 4, 8))?;
    // SAFETY: each thread writes its own element.
    unsafe { device().launch_on(Grid::new_3d(2, 2, 3), kernels::write_positions::kernel(), (&mut out,)) }?;
    HostMatrix::download(&out)
        .assert_each("position", |row, x, it| it as usize == 223_000 + row / 4 * 100 + row % 4 * 10 + x);
    Ok(())
}

#[test]
fn warp_and_block_sorts_are_stable_with_nans_last() -> Result<()> {
    const LEN: usize = THREADS * SORT_ITEMS;
    let mut rng = Rng::with_seed(1);
    let generators: [&mut dyn FnMut(usize) -> f32; 3] = [
        &mut |_| [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, rng.f32(), -1.0][rng.usize(..7)],
        &mut |col| col as f32,
        &mut |col| -(col as f32),
    ];
    for generate in generators {
        let keys = HostMatrix::from_fn((1, LEN), |_, col| generate(col));
        for (by_warp, run_len) in [(false, LEN), (true, 32 * SORT_ITEMS)] {
            let (uploaded, mut indices) = (keys.upload(), Matrix::zeros(device(), (1, LEN))?);
            launch!(1, kernels::argsort::kernel(by_warp), (&mut indices, &uploaded))?;
            let mut expected = Vec::from_iter(0..LEN as i32);
            for run in expected.chunks_mut(run_len) {
                run.sort_by(|&a, &b| {
                    let [a, b] = [a, b].map(|col| keys.at(0, col as usize));
                    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
                });
            }
            assert_eq!(indices.to_vec()?, expected);
        }
    }
    Ok(())
}

//! Tests kernel selection, and that launches stay within GPU limits, at sizes too large to run.

use std::cell::Cell;

use warpmat_kernels::expr::program::Op;
use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_simt::emulator::{Config, Dim3};
use warpmat_simt::{Args, Launch, Scalar};

use super::*;
use crate::Tier::{Baseline, Hopper, Portable};
use crate::{Axis, Border, DeviceProfile, Element, MAX_SIDE, MatmulElement, Result, Shape, Tier};

/// A queue that records launches and allocations without running them.
#[derive(Default)]
struct RecordingQueue {
    launches: Vec<(&'static str, Config)>,
    allocated_bytes: usize,
    /// The peak of `allocated_bytes`.
    peak_scratch_bytes: usize,
    /// Whether scratch memory was allocated after the first launch.
    allocates_after_launch: bool,
}

thread_local! {
    /// The GPU that this thread's plans are for.
    static PROFILE: Cell<DeviceProfile> = const { Cell::new(DeviceProfile::H100) };
}

impl Queue for RecordingQueue {
    fn get_profile(&self) -> DeviceProfile {
        PROFILE.get()
    }

    fn launch<A: Args>(&mut self, launch: Launch<A>) -> Result<()> {
        self.launches.push((launch.entry().name, launch.config()));
        Ok(())
    }

    fn scratch<T: Scalar>(&mut self, shape: Shape) -> Result<Dense<T>> {
        self.allocates_after_launch |= !self.launches.is_empty();
        self.allocated_bytes += shape.0 * shape.1 * size_of::<T>();
        self.peak_scratch_bytes = self.peak_scratch_bytes.max(self.allocated_bytes);
        Ok(create_dense(shape))
    }

    fn scope(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let saved_bytes = self.allocated_bytes;
        steps(self).map(|()| self.allocated_bytes = saved_bytes)
    }
}

impl RecordingQueue {
    fn from_plan(plan: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        let mut recording = Self::default();
        plan(&mut recording).unwrap();
        recording
    }

    fn kernel_names(&self) -> Vec<&'static str> {
        self.launches.iter().map(|&(name, _)| name).collect()
    }
}

fn create_dense<T: Scalar>(shape: Shape) -> Dense<T> {
    Dense::new(0x1000, shape)
}

fn create_region<T: Scalar>(shape: Shape) -> Region<T> {
    create_dense(shape).into()
}

/// `operand + operand`, and then `extra_count` more additions.
fn plan_additions<T: Element>(operand: Region<T>, extra_count: usize) -> RecordingQueue {
    let (mut program, out) = (Program::from_operand(operand), create_region::<T>(operand.shape));
    (0..=extra_count).for_each(|_| program.push_binary(Op::Add, false, operand.into(), T::Compute::DTYPE));
    RecordingQueue::from_plan(|queue| evaluate(queue, out, &program, NO_FLAG))
}

fn plan_add<T: Element>(shape: Shape) -> RecordingQueue {
    plan_additions(create_region::<T>(shape), 0)
}

fn plan_flip<T: Element>(shape: Shape, transposed: bool) -> RecordingQueue {
    let source = if transposed {
        create_region::<T>(shape).cols_reversed().transposed()
    } else {
        create_region(shape).cols_reversed()
    };
    RecordingQueue::from_plan(|queue| copy(queue, create_region(source.shape), source))
}

fn plan_hconcat<T: Element>(shape: Shape, count: usize) -> RecordingQueue {
    RecordingQueue::from_plan(|queue| {
        concatenate(
            queue,
            create_dense::<T>((shape.0, count * shape.1)),
            (0..count).map(|_| create_region(shape)),
            false,
        )
    })
}

fn plan_argmax<T: Element>(source: Region<T>, axis: Axis) -> RecordingQueue {
    plan_reduction(source, ReduceOp::ArgMax, axis)
}

fn plan_reduction<T: Element>(source: Region<T>, op: ReduceOp, axis: Axis) -> RecordingQueue {
    let (rows, cols) = source.shape;
    let out = create_region::<T>((if axis == Axis(1) { rows } else { 1 }, if axis == Axis(0) { cols } else { 1 }));
    RecordingQueue::from_plan(|queue| {
        reduce(queue, out, (Program::from_operand(source), source.shape), (op, axis), Flags::NONE)
    })
}

fn plan_matmul_of_region<T: MatmulElement>(tier: Tier, a: Region<T>, n: usize) -> RecordingQueue {
    RecordingQueue::from_plan(|queue| {
        product(queue, create_region((a.shape.0, n)), a, create_region((a.shape.1, n)), KernelSelection::Fastest(tier))
    })
}

fn plan_matmul<T: MatmulElement>(tier: Tier, m: usize, k: usize, n: usize) -> RecordingQueue {
    plan_matmul_of_region::<T>(tier, create_region((m, k)), n)
}

fn plan_correlate<T: Element>(shape: Shape, taps: Shape) -> RecordingQueue {
    RecordingQueue::from_plan(|queue| {
        filter(
            queue,
            create_region::<T>(shape),
            create_region::<T>(shape),
            (create_region::<T::Weight>(taps), false),
            Border::Wrap,
        )
    })
}

#[test]
fn each_shape_selects_the_expected_kernels() {
    let square = (8192, 8192);
    let cases: [(RecordingQueue, &[&str]); _] = [
        (plan_add::<f32>(square), &["combine_f32_aligned"]),
        (plan_add::<f32>((8191, 8193)), &["combine_f32_aligned"]),
        (plan_add::<i32>((1 << 24, 3)), &["combine_i32_aligned"]),
        (plan_additions(create_region::<f64>((33, 65)).rows(1, 32, 1), 0), &["combine_f64"]),
        (plan_flip::<f32>(square, false), &["copy_straight_u32_aligned"]),
        (plan_flip::<f32>(square, true), &["transpose_tiled_u32_aligned"]),
        (plan_add::<u8>(square), &["combine_u8_aligned"]),
        (plan_add::<u8>((8191, 8193)), &["evaluate_u32_extended"]),
        (plan_flip::<u8>(square, false), &["flip_packed_u8_aligned"]),
        (plan_flip::<crate::bf16>(square, true), &["transpose_packed_u16"]),
        (plan_hconcat::<u8>(square, 2), &["copy_straight_u32_aligned"; 2]),
        (plan_correlate::<u8>(square, (3, 3)), &["filter_tiled_f32_small_u8"]),
        (plan_flip::<f64>((8191, 8193), true), &["transpose_tiled_u64"]),
        (plan_flip::<f32>((1 << 24, 3), true), &["transpose_narrow_u32"]),
        (plan_flip::<f32>((3, 1 << 24), false), &["copy_flat_u32"]),
        (plan_additions(create_region::<f32>(square), 10), &["evaluate_u32"]),
        (plan_additions(create_region::<f64>(square).cols(1, 8000, 1), 0), &["evaluate_u64"]),
        (plan_additions(create_region::<f32>((1, 3)).broadcast((1 << 24, 3)), 0), &["evaluate_u32_flattened"]),
        (plan_hconcat::<i32>((1 << 24, 3), 9), &["copy_flat_u32"; 2]),
        (plan_hconcat::<f32>(square, 2), &["copy_straight_u32_aligned"; 2]),
        (plan_argmax(create_region::<i32>(square), Axis::BOTH), &["reduce_u32_plain", "merge_states"]),
        (plan_argmax(create_region::<f32>((1 << 24, 3)), Axis(1)), &["reduce_direct_f32_selects"]),
        (plan_argmax(create_region::<f64>((1 << 20, 19)), Axis(1)), &["reduce_staged_f64_selects"]),
        (plan_matmul::<f64>(Hopper, 4096, 4098, 4096), &["dmma_ring_128x64"]),
        (plan_argmax(create_region::<f64>(square), Axis(1)), &["reduce_u64_plain"]),
        (plan_argmax(create_region::<f32>((64, 64)), Axis::BOTH), &["reduce_u32_plain"]),
        (
            plan_matmul_of_region(Hopper, create_region::<f32>(square).transposed(), 1),
            &["reduce_u32_plain", "merge_states"],
        ),
        (plan_matmul_of_region(Baseline, create_region::<i32>(square).cols(1, 4096, 1), 8192), &["fma_64x64_i32"]),
        (
            plan_matmul::<f32>(Hopper, 8192, 8192, 8192),
            &["fill_u32_aligned", "split_f32_aligned", "wgmma_128x256_f32", "fma_fallback_f32_aligned"],
        ),
        (plan_matmul::<i32>(Hopper, 4097, 4099, 4095), &["fill_u32_aligned", "split_i32", "wgmma_128x256_i32"]),
        (plan_matmul::<i32>(Portable, 4096, 4096, 4095), &["fill_u32_aligned", "split_i32", "imma_128x256"]),
        (plan_matmul::<i32>(Baseline, 4096, 4096, 4096), &["fma_128x256_i32_aligned"]),
        (plan_matmul::<f32>(Portable, 8192, 8192, 8192), &["fma_128x256_f32_aligned"]),
        (plan_matmul::<f64>(Hopper, 4096, 4096, 4096), &["dmma_ring_128x128_aligned"]),
        (plan_matmul::<f32>(Hopper, 64, 64, 64), &["fma_64x64_f32_aligned"]),
        (plan_matmul::<f32>(Hopper, 16, 8192, 8192), &["fma_16x256_f32_aligned", "sum_rows_f32_aligned"]),
        (plan_matmul::<f32>(Hopper, 8192, 8192, 1), &["matvec_blocks_f32_aligned"]),
        (plan_matmul::<i32>(Hopper, 8192, 100, 1), &["matvec_groups_i32_aligned"]),
        (plan_matmul::<f64>(Hopper, 3, 1_000_001, 1), &["matvec_blocks_f64", "sum_rows_f64", "sum_rows_f64"]),
        (plan_correlate::<f32>(square, (63, 63)), &["filter_tiled_f32"]),
        (plan_correlate::<f32>((1, 1 << 24), (1, 9)), &["filter_tiled_f32"]),
        (plan_correlate::<f64>((8191, 8193), (9, 1)), &["filter_tiled_f64_small"]),
    ];
    for (recording, kernels) in cases {
        assert_eq!(recording.kernel_names(), kernels);
    }
}

#[test]
fn element_wise_and_geometry_kernels_are_grids_of_16_by_16_blocks() {
    for recording in
        [plan_add::<f32>((8192, 8192)), plan_flip::<f32>((8192, 8192), false), plan_flip::<f32>((8192, 8192), true)]
    {
        let (_, config) = recording.launches[0];
        assert_eq!(config.block, Dim3::new(16, 16, 1));
        assert!(config.grid.x > 1 && config.grid.y > 1, "{config:?}");
    }
}

#[test]
fn panelled_matmul_allocates_before_its_first_launch() {
    for (m, k, n) in [(40_000, 40_000, 40_000), (1024, 1 << 20, 1024)] {
        let recording = plan_matmul::<f32>(Hopper, m, k, n);
        assert!(recording.kernel_names().iter().filter(|name| name.starts_with("split")).count() > 1);
        assert!(!recording.allocates_after_launch);
    }
}

const DIMENSIONS: [usize; 12] = [1, 2, 3, 4, 33, 64, 1000, 8192, 66_001, 1_048_561, 1 << 26, MAX_SIDE];

fn is_within_size_limit((rows, cols): Shape) -> bool {
    rows * cols <= 1 << 35
}

/// The GEMM plans for an m×k left operand: each tier's selection, and every kernel forced on a shape with a dimension
/// of 1.
fn plan_all_matmuls<T: MatmulElement>((m, k): Shape) -> impl Iterator<Item = RecordingQueue> {
    let widths = DIMENSIONS.into_iter().filter(move |&n| is_within_size_limit((m, n)) && is_within_size_limit((k, n)));
    let planned = widths.flat_map(move |n| [Baseline, Portable, Hopper].map(|tier| plan_matmul::<T>(tier, m, k, n)));
    let forced = T::TABLE.iter().filter(|kernel| kernel.tier <= PROFILE.get().tier).flat_map(move |kernel| {
        [(m, k, 1), (1, m, k), (m, 1, k)].map(|(m, k, n)| {
            RecordingQueue::from_plan(|queue| {
                product(
                    queue,
                    create_region((m, n)),
                    create_region((m, k)),
                    create_region((k, n)),
                    KernelSelection::Forced(kernel),
                )
            })
        })
    });
    planned.chain(forced).chain([plan_matmul_of_region(Hopper, create_region::<T>((k, m)).transposed(), 1)])
}

fn plan_all_reductions<T: Element>(shape @ (rows, cols): Shape) -> impl Iterator<Item = RecordingQueue> {
    let sources =
        [create_region::<T>(shape), create_region((cols, rows)).transposed(), create_region(shape).rows_reversed()];
    sources.into_iter().flat_map(|source| {
        let axes = [Axis(0), Axis(1), Axis::BOTH].into_iter();
        axes.flat_map(move |axis| {
            [ReduceOp::ArgMax, ReduceOp::Min, ReduceOp::Sum].map(|op| plan_reduction(source, op, axis))
        })
    })
}

/// The operations that need no scratch memory.
fn plan_all_single_pass_operations<T: Element>(shape @ (rows, cols): Shape) -> impl Iterator<Item = RecordingQueue> {
    let halves = [rows / 2, rows - rows / 2].map(|rows| create_region((rows, cols)));
    let every_other_column = create_region::<T>(shape).cols(0, cols.div_ceil(2), 2);
    [
        plan_add::<T>(shape),
        plan_flip::<T>(shape, false),
        plan_flip::<T>(shape, true),
        plan_additions(create_region::<T>(shape), 1),
        plan_additions(create_region::<T>((cols, rows)).transposed(), 0),
        plan_additions(create_region::<T>((1, cols)).broadcast(shape), 0),
        plan_additions(create_region::<T>((rows, 1)).broadcast(shape), 0),
        plan_hconcat::<T>((rows, cols.div_ceil(3)), 2),
        plan_correlate::<T>(shape, (MAX_SIDE, 40)),
        plan_correlate::<T>(shape, (1, 1)),
        plan_correlate::<T>(shape, (3, 3)),
        plan_correlate::<T>(shape, (31, 31)),
        plan_correlate::<T>(shape, (2, MAX_SIDE)),
        RecordingQueue::from_plan(|queue| concatenate(queue, create_dense::<T>(shape), halves.into_iter(), true)),
        RecordingQueue::from_plan(|queue| copy(queue, create_region::<T>(shape), create_region(shape))),
        RecordingQueue::from_plan(|queue| copy(queue, every_other_column, create_region(every_other_column.shape))),
        RecordingQueue::from_plan(|queue| fill(queue, create_region(shape), T::ONE)),
        RecordingQueue::from_plan(|queue| fill(queue, every_other_column, T::ONE)),
        RecordingQueue::from_plan(|queue| identity(queue, create_dense::<T>((rows.min(cols), rows.min(cols))))),
    ]
    .into_iter()
}

fn check_limits<T: Element>(plan_matmuls: fn(Shape) -> Vec<RecordingQueue>) {
    for shape in DIMENSIONS
        .into_iter()
        .flat_map(|rows| DIMENSIONS.map(|cols| (rows, cols)))
        .filter(|&shape| is_within_size_limit(shape))
    {
        let check = |RecordingQueue { launches, peak_scratch_bytes, .. }, scratch_limit: usize| {
            for (name, config) in &launches {
                assert_eq!(config.broken_limit(), None, "{name} on {shape:?}");
                assert!(config.arch <= PROFILE.get().tier.to_arch(), "{name} needs {}", config.arch);
            }
            assert!(peak_scratch_bytes <= scratch_limit, "{} on {shape:?}: {peak_scratch_bytes}", launches[0].0);
        };
        plan_matmuls(shape).into_iter().for_each(|recording| check(recording, 2 << 30));
        plan_all_reductions::<T>(shape).for_each(|recording| check(recording, 64 << 20));
        plan_all_single_pass_operations::<T>(shape).for_each(|recording| check(recording, 0));
    }
}

#[test]
fn grids_and_scratch_stay_within_their_limits_at_any_size() {
    use DeviceProfile as Gpu;
    for profile in [Gpu::T4, Gpu::A100, Gpu::RTX_4090, Gpu::H100, Gpu::B200, Gpu::RTX_5090] {
        PROFILE.set(profile);
        check_limits_of_all_types();
    }
}

#[test]
fn each_gpu_multiplies_on_its_fastest_unit() {
    fn get_family<T: MatmulElement>() -> &'static str {
        let name =
            *plan_matmul::<T>(Hopper, 4096, 4096, 4096).kernel_names().iter().find(|name| name.contains('x')).unwrap();
        name.split('_').next().unwrap()
    }
    let cases = [
        (DeviceProfile::T4, ["fma", "fma", "fma"]),
        (DeviceProfile::A100, ["imma", "fma", "fma"]),
        (DeviceProfile::RTX_4090, ["imma", "fma", "fma"]),
        (DeviceProfile::H100, ["wgmma", "wgmma", "dmma"]),
        (DeviceProfile::B200, ["imma", "fma", "dmma"]),
        (DeviceProfile::RTX_5090, ["imma", "fma", "dmma"]),
    ];
    for (profile, expected) in cases {
        PROFILE.set(profile);
        assert_eq!([get_family::<i32>(), get_family::<f32>(), get_family::<f64>()], expected, "{profile:?}");
    }
}

fn check_limits_of_all_types() {
    check_limits::<i32>(|shape| plan_all_matmuls::<i32>(shape).collect());
    check_limits::<f32>(|shape| plan_all_matmuls::<f32>(shape).collect());
    check_limits::<f64>(|shape| plan_all_matmuls::<f64>(shape).collect());
    check_limits::<u8>(|_| Vec::new());
    check_limits::<i64>(|_| Vec::new());
    check_limits::<crate::f16>(|_| Vec::new());
}

//! The GEMM cost model, which selects the kernel and its split-K factor.

use warpmat_kernels::gemm::split_k::ROWS_PER_THREAD;

use super::table::{GemmKernel, Method, Products};
use super::{GemmShape, SplitK};
use crate::DeviceProfile;
use crate::plan::cost_parameters::{GemmCost, KernelCost};
use crate::plan::{LAUNCH_MICROSECONDS, get_overlapped_time, select_fastest, tuned};

/// The maximum size of the split-K workspace, which holds the partial products.
const MAX_WORKSPACE_BYTES: usize = 64 << 20;

pub(super) fn select_kernel<T: Products>(
    profile: &DeviceProfile,
    shape: GemmShape,
    aligned: bool,
) -> &'static GemmKernel<T> {
    let candidates = T::TABLE
        .iter()
        .filter(|kernel| kernel.tier <= profile.tier)
        .map(|kernel| (kernel, choose_split_k(profile, kernel, shape, aligned).1));
    select_fastest(candidates).0
}

/// The fastest split-K configuration for `kernel`, and its time in microseconds.
pub(super) fn choose_split_k<T: Products>(
    profile: &DeviceProfile,
    kernel: &GemmKernel<T>,
    shape: GemmShape,
    aligned: bool,
) -> (SplitK, f32) {
    let (tiles, min_len) = (shape.count_tiles(kernel.tile), kernel.tile_k.max(64));
    let max_partitions = (MAX_WORKSPACE_BYTES / (shape.m * shape.n * size_of::<T>())).min(shape.k / min_len);
    let split_for_waves = |waves: usize| {
        let max_count = (waves * profile.sm_count * kernel.blocks_per_sm / tiles).min(max_partitions);
        let split_k = SplitK::new(shape.k, max_count, min_len, kernel.tile_k);
        (split_k, estimate_time(&tuned::GEMM, profile, kernel, shape, split_k, aligned))
    };
    if max_partitions > 1 {
        select_fastest(kernel.split_k_waves.iter().copied().map(split_for_waves))
    } else {
        split_for_waves(0)
    }
}

pub(super) fn estimate_time<T: Products>(
    cost: &GemmCost,
    profile: &DeviceProfile,
    kernel: &GemmKernel<T>,
    shape: GemmShape,
    split_k: SplitK,
    aligned: bool,
) -> f32 {
    let KernelCost { tera_ops, unaligned_factor, block_time: block_overhead, wave_time, stall_time } = kernel.cost;
    // The SM with the most blocks determines the time.
    let blocks = (shape.count_tiles(kernel.tile) * split_k.count).div_ceil(profile.sm_count);
    let [m, k, n, len, count, waves, blocks] =
        [shape.m, shape.k, shape.n, split_k.len, split_k.count, blocks.div_ceil(kernel.blocks_per_sm), blocks]
            .map(|size| size as f32);
    let element_bytes = size_of::<T>() as f32;

    let (rate, bandwidth) = (profile.get_relative_rate(kernel.unit), profile.get_relative_bandwidth());
    let block_time = 2.0 * (kernel.tile.0 * kernel.tile.1 * DeviceProfile::H100.sm_count) as f32 * len
        / (tera_ops * rate * 1e6)
        + block_overhead;
    let compute_time =
        (blocks * block_time + waves * (wave_time + len * stall_time)) * if aligned { 1.0 } else { unaligned_factor };
    let memory_time = (m * k + k * n + m * n * count) * element_bytes / (cost.bandwidth * bandwidth);

    let (split_time, launches) = match kernel.method {
        Method::Direct(_) => (0.0, 1.0),
        Method::Planes(_) => ((m + n) * k / (cost.splitting_rate * bandwidth), 3.0),
    };
    let reduction_time = match split_k.count {
        1 => 0.0,
        _ => {
            cost.reduction_pass_time * if split_k.count > ROWS_PER_THREAD { 2.0 } else { 1.0 }
                + m * n * count * element_bytes / (cost.reduction_bandwidth * bandwidth)
        }
    };
    let launch_time = LAUNCH_MICROSECONDS * (launches + f32::from(split_k.count > 1));
    get_overlapped_time([split_time + get_overlapped_time([compute_time, memory_time]) + reduction_time, launch_time])
}

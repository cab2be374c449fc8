//! The values of the cost models' parameters. `cargo xtask tune` generates this file.

use super::cost_parameters::{GemmCost, KernelCost, ReductionCost};

pub(super) const REDUCTION: ReductionCost = ReductionCost {
    bandwidth: 2900000.0,
    merge_bandwidth: 1670000.0,
    step_time: 0.21,
    scalar_load_time: 0.012,
    cache_line_time: 0.014,
    selection_time: 0.032,
    block_time: 0.417,
    tree_level_time: 0.039,
    load_latency: 0.964,
    uncoalesced_penalty: 0.333,
    reread_penalty: 0.532,
    tail_penalty: 0.01,
    startup_time: 1.19,
    partial_merge_time: 0.0037,
};

pub(super) const GEMM: GemmCost = GemmCost {
    bandwidth: 2780000.0,
    reduction_bandwidth: 5420000.0,
    splitting_rate: 260000.0,
    reduction_pass_time: 1.94,
};

pub(super) const I32_WGMMA_128X256: KernelCost = KernelCost {
    tera_ops: 209.0,
    unaligned_factor: 1.04,
    block_time: 1.26,
    wave_time: 11.27,
    stall_time: 0.0001,
};

pub(super) const I32_IMMA_128X256: KernelCost = KernelCost {
    tera_ops: 91.5,
    unaligned_factor: 1.03,
    block_time: 1.36,
    wave_time: 12.73,
    stall_time: 0.0017,
};

pub(super) const I32_FMA_128X256: KernelCost = KernelCost {
    tera_ops: 33.0,
    unaligned_factor: 1.12,
    block_time: 0.0,
    wave_time: 3.01,
    stall_time: 0.0002,
};

pub(super) const I32_FMA_128X64: KernelCost = KernelCost {
    tera_ops: 33.3,
    unaligned_factor: 1.05,
    block_time: 0.68,
    wave_time: 0.0,
    stall_time: 0.0098,
};

pub(super) const I32_FMA_64X64: KernelCost = KernelCost {
    tera_ops: 34.1,
    unaligned_factor: 1.07,
    block_time: 0.26,
    wave_time: 0.29,
    stall_time: 0.0054,
};

pub(super) const I32_FMA_16X256: KernelCost = KernelCost {
    tera_ops: 31.0,
    unaligned_factor: 1.13,
    block_time: 0.41,
    wave_time: 0.04,
    stall_time: 0.0099,
};

pub(super) const I32_FMA_256X16: KernelCost = KernelCost {
    tera_ops: 28.3,
    unaligned_factor: 1.32,
    block_time: 0.65,
    wave_time: 0.0,
    stall_time: 0.0122,
};

pub(super) const F32_WGMMA_128X256: KernelCost = KernelCost {
    tera_ops: 162.4,
    unaligned_factor: 1.03,
    block_time: 0.8,
    wave_time: 11.52,
    stall_time: 0.0,
};

pub(super) const F32_WGMMA_128X128: KernelCost = KernelCost {
    tera_ops: 153.4,
    unaligned_factor: 1.02,
    block_time: 0.2,
    wave_time: 7.8,
    stall_time: 0.0002,
};

pub(super) const F32_FMA_128X256: KernelCost = KernelCost {
    tera_ops: 52.1,
    unaligned_factor: 1.18,
    block_time: 0.0,
    wave_time: 4.15,
    stall_time: 0.0038,
};

pub(super) const F32_FMA_128X64: KernelCost = KernelCost {
    tera_ops: 49.0,
    unaligned_factor: 1.08,
    block_time: 1.01,
    wave_time: 0.0,
    stall_time: 0.0109,
};

pub(super) const F32_FMA_96X128: KernelCost = KernelCost {
    tera_ops: 50.6,
    unaligned_factor: 1.1,
    block_time: 1.38,
    wave_time: 0.0,
    stall_time: 0.0115,
};

pub(super) const F32_FMA_128X96: KernelCost = KernelCost {
    tera_ops: 54.2,
    unaligned_factor: 1.19,
    block_time: 1.59,
    wave_time: 0.0,
    stall_time: 0.0134,
};

pub(super) const F32_FMA_128X32: KernelCost = KernelCost {
    tera_ops: 39.1,
    unaligned_factor: 1.18,
    block_time: 0.43,
    wave_time: 0.22,
    stall_time: 0.0088,
};

pub(super) const F32_FMA_64X192: KernelCost = KernelCost {
    tera_ops: 56.5,
    unaligned_factor: 1.1,
    block_time: 1.48,
    wave_time: 0.0,
    stall_time: 0.0175,
};

pub(super) const F32_FMA_64X128: KernelCost = KernelCost {
    tera_ops: 50.8,
    unaligned_factor: 1.05,
    block_time: 1.04,
    wave_time: 0.0,
    stall_time: 0.0103,
};

pub(super) const F32_FMA_64X64: KernelCost = KernelCost {
    tera_ops: 43.1,
    unaligned_factor: 1.06,
    block_time: 0.28,
    wave_time: 0.51,
    stall_time: 0.0071,
};

pub(super) const F32_FMA_32X256: KernelCost = KernelCost {
    tera_ops: 47.6,
    unaligned_factor: 1.1,
    block_time: 0.99,
    wave_time: 0.0,
    stall_time: 0.0089,
};

pub(super) const F32_FMA_16X256: KernelCost = KernelCost {
    tera_ops: 38.8,
    unaligned_factor: 1.14,
    block_time: 0.12,
    wave_time: 0.71,
    stall_time: 0.0117,
};

pub(super) const F32_FMA_256X16: KernelCost = KernelCost {
    tera_ops: 29.6,
    unaligned_factor: 1.31,
    block_time: 0.67,
    wave_time: 0.0,
    stall_time: 0.0101,
};

pub(super) const F64_DMMA_RING_128X128: KernelCost = KernelCost {
    tera_ops: 60.8,
    unaligned_factor: 1.11,
    block_time: 0.0,
    wave_time: 7.46,
    stall_time: 0.0001,
};

pub(super) const F64_DMMA_RING_96X128: KernelCost = KernelCost {
    tera_ops: 60.9,
    unaligned_factor: 1.06,
    block_time: 0.3,
    wave_time: 6.42,
    stall_time: 0.0001,
};

pub(super) const F64_DMMA_RING_128X64: KernelCost = KernelCost {
    tera_ops: 57.2,
    unaligned_factor: 1.02,
    block_time: 0.0,
    wave_time: 5.71,
    stall_time: 0.0001,
};

pub(super) const F64_DMMA_RING_32X128: KernelCost = KernelCost {
    tera_ops: 51.4,
    unaligned_factor: 0.98,
    block_time: 0.7,
    wave_time: 3.93,
    stall_time: 0.0022,
};

pub(super) const F64_DMMA_RING_64X64: KernelCost = KernelCost {
    tera_ops: 51.4,
    unaligned_factor: 1.16,
    block_time: 1.22,
    wave_time: 2.31,
    stall_time: 0.0004,
};

pub(super) const F64_DMMA_64X128: KernelCost = KernelCost {
    tera_ops: 70.9,
    unaligned_factor: 1.16,
    block_time: 0.82,
    wave_time: 1.26,
    stall_time: 0.0195,
};

pub(super) const F64_DMMA_64X64: KernelCost = KernelCost {
    tera_ops: 68.4,
    unaligned_factor: 1.11,
    block_time: 0.57,
    wave_time: 0.76,
    stall_time: 0.0161,
};

pub(super) const F64_DMMA_32X128: KernelCost = KernelCost {
    tera_ops: 55.8,
    unaligned_factor: 1.19,
    block_time: 0.52,
    wave_time: 0.58,
    stall_time: 0.0139,
};

pub(super) const F64_DMMA_64X32: KernelCost = KernelCost {
    tera_ops: 47.1,
    unaligned_factor: 1.09,
    block_time: 0.26,
    wave_time: 0.6,
    stall_time: 0.0105,
};

pub(super) const F64_DMMA_32X32: KernelCost = KernelCost {
    tera_ops: 34.7,
    unaligned_factor: 1.18,
    block_time: 0.02,
    wave_time: 0.99,
    stall_time: 0.0093,
};

pub(super) const F64_FMA_128X64: KernelCost = KernelCost {
    tera_ops: 20.6,
    unaligned_factor: 1.11,
    block_time: 0.0,
    wave_time: 2.0,
    stall_time: 0.0001,
};

pub(super) const F64_FMA_64X64: KernelCost = KernelCost {
    tera_ops: 18.4,
    unaligned_factor: 0.97,
    block_time: 0.24,
    wave_time: 0.39,
    stall_time: 0.0067,
};

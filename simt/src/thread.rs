//! Thread and block indices, and the block-wide barrier.

use crate::sys;

/// A position or a size in two dimensions. Threads with consecutive `x` are adjacent lanes of a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index2 {
    /// The horizontal coordinate: a matrix's column.
    pub x: usize,
    /// The vertical coordinate: a matrix's row.
    pub y: usize,
}

/// A position or a size in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Index3 {
    /// The coordinate that varies fastest.
    pub x: usize,
    /// The middle coordinate.
    pub y: usize,
    /// The coordinate that varies slowest.
    pub z: usize,
}

impl Index3 {
    #[inline(always)]
    fn from_array([x, y, z]: [u32; 3]) -> Self {
        Self { x: x as usize, y: y as usize, z: z as usize }
    }
}

/// This thread's index in its block: CUDA's `threadIdx`, without `z`.
#[inline(always)]
pub fn thread_idx() -> Index2 {
    let Index3 { x, y, .. } = thread_idx_3d();
    Index2 { x, y }
}

/// The size of a block, in threads: CUDA's `blockDim`, without `z`.
#[inline(always)]
pub fn block_dim() -> Index2 {
    let Index3 { x, y, .. } = block_dim_3d();
    Index2 { x, y }
}

/// This block's index in the grid: CUDA's `blockIdx`.
///
/// `gridDim.y` is at most 65,535, so a taller grid is split along `z`, which this folds back into `y`. The last `z`
/// layer may hold a few more blocks than were requested: a kernel's usual bounds checks cover those.
#[inline(always)]
pub fn block_idx() -> Index2 {
    let [x, y, layer] = sys::block_idx();
    Index2 { x: x as usize, y: (layer * sys::grid_dim()[1] + y) as usize }
}

/// The size of the grid, in blocks: CUDA's `gridDim`, with `z` folded into `y` as in [`block_idx`].
#[inline(always)]
pub fn grid_dim() -> Index2 {
    let Index3 { x, y, z } = grid_dim_3d();
    Index2 { x, y: y * z }
}

/// This thread's global index: `blockIdx * blockDim + threadIdx`.
#[inline(always)]
pub fn index_2d() -> Index2 {
    let (block, size, thread) = (block_idx(), block_dim(), thread_idx());
    Index2 { x: block.x * size.x + thread.x, y: block.y * size.y + thread.y }
}

/// CUDA's `threadIdx`, for a kernel with `block(x, y, z)`.
#[inline(always)]
pub fn thread_idx_3d() -> Index3 {
    Index3::from_array(sys::thread_idx())
}

/// CUDA's `blockDim`.
#[inline(always)]
pub fn block_dim_3d() -> Index3 {
    Index3::from_array(sys::block_dim())
}

/// CUDA's `blockIdx`, for a launch on a `Grid::new_3d`.
#[inline(always)]
pub fn block_idx_3d() -> Index3 {
    Index3::from_array(sys::block_idx())
}

/// CUDA's `gridDim`.
#[inline(always)]
pub fn grid_dim_3d() -> Index3 {
    Index3::from_array(sys::grid_dim())
}

/// As [`index_2d`], for a launch on a `Grid::new_3d`.
#[inline(always)]
pub fn index_3d() -> Index3 {
    let (block, size, thread) = (block_idx_3d(), block_dim_3d(), thread_idx_3d());
    Index3 { x: block.x * size.x + thread.x, y: block.y * size.y + thread.y, z: block.z * size.z + thread.z }
}

/// This thread's linear index in its block, with `x` varying fastest. Each 32 consecutive ranks form a warp.
#[inline(always)]
pub fn rank() -> usize {
    let (thread, size) = (thread_idx_3d(), block_dim_3d());
    (thread.z * size.y + thread.y) * size.x + thread.x
}

/// Panics, on the emulator, unless the block has `THREADS` threads. `function` is the collective that requires it.
#[inline(always)]
pub(crate) fn check_block_size<const THREADS: usize>(function: &str) {
    let Index3 { x, y, z } = block_dim_3d();
    assert!(
        cfg!(target_arch = "nvptx64") || x * y * z == THREADS,
        "{function}: THREADS is {THREADS}, but the block has {} threads",
        x * y * z
    );
}

/// The block-wide barrier: CUDA's `__syncthreads`. Writes before it are visible to all threads of the block after it.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    sys::barrier();
}

//! Each chapter's optimisation series: its kernel variants, from the naive one to the library's.

use anyhow::{Result, ensure};
use warpmat::{Axis, Border, Grid, MatmulElement, Matrix, Shape};
use warpmat_variants::{barriers, coalescing, edges, filter, matmul, reduction, tensor, threads, transpose};

use crate::launches::{self, ReductionPass};
use crate::solver::{FULL_EXTENT, Launch, Solver};
use crate::tasks::{self, Task};

pub struct OptimizationSeries {
    pub name: &'static str,
    pub task: Task,
    /// The shapes of `a` for timing on the GPU and for profiling.
    pub timed_shape: Shape,
    pub profiled_shape: Shape,
    pub ceiling: Ceiling,
    pub variants: Vec<KernelVariant>,
}

/// The reference that a series' times are compared with.
#[derive(Clone, Copy)]
pub enum Ceiling {
    /// A device copy that transfers as many bytes as the operands and the result contain.
    Copy,
    /// cuBLAS's `f32` GEMM.
    Sgemm,
    /// Ten of cuBLAS's `i8` GEMMs.
    TenInt8Gemms,
}

pub struct KernelVariant {
    pub name: &'static str,
    /// Whether this is a library kernel. If so, `name` is a prefix of the kernel's name.
    pub is_library_kernel: bool,
    pub solver: Solver,
}

impl KernelVariant {
    /// Checks that the launched `kernels` include the library kernel that the book shows.
    pub fn check_launched(&self, kernels: &[&str]) -> Result<()> {
        let has_run = kernels.iter().any(|kernel| kernel.starts_with(self.name));
        ensure!(has_run || !self.is_library_kernel, "expected kernel {}, but {kernels:?} ran", self.name);
        Ok(())
    }
}

/// One variant per kernel, launched with one block per tile of the result.
macro_rules! tiled {
    ($module:ident: $($kernel:ident $tile:expr),* $(,)?) => {
        [$(course_variant(stringify!($kernel), Solver::tiled($module::$kernel::kernel(), $tile))),*]
    };
}

fn course_variant(name: &'static str, solver: Solver) -> KernelVariant {
    KernelVariant { name, is_library_kernel: false, solver }
}

fn library_variant<T: MatmulElement>(
    name: &'static str,
    call: impl Fn(&Matrix<T>, &Matrix<T>) -> warpmat::Result<Matrix<T>> + Copy + 'static,
) -> KernelVariant {
    let solver = Solver::new(move |out, a, b| call(a, b).map(|result| *out = result));
    KernelVariant { name, is_library_kernel: true, solver }
}

fn library_gemm<T: MatmulElement>(kernel: &'static str) -> KernelVariant {
    library_variant::<T>(kernel, move |a, b| a.matmul_with(b, kernel))
}

/// A series with the defaults for a memory-bound kernel: timed on 8192×8192, and compared with a copy.
fn new_series<const N: usize>(
    name: &'static str,
    task: Task,
    course_variants: [KernelVariant; N],
    last_variant: KernelVariant,
) -> OptimizationSeries {
    let variants = course_variants.into_iter().chain([last_variant]).collect();
    OptimizationSeries {
        name,
        task,
        timed_shape: (8192, 8192),
        profiled_shape: (512, 512),
        ceiling: Ceiling::Copy,
        variants,
    }
}

fn gemm_series(ceiling: Ceiling, series: OptimizationSeries) -> OptimizationSeries {
    OptimizationSeries { timed_shape: (4096, 4096), profiled_shape: (256, 256), ceiling, ..series }
}

pub fn all() -> Vec<OptimizationSeries> {
    vec![
        threads(),
        edges(),
        coalescing(),
        transpose(),
        barriers(),
        reduction(),
        filter(),
        matmul(),
        tensor(),
        true_f32(),
        launch(),
    ]
}

fn library_add() -> KernelVariant {
    library_variant::<i32>("combine", |a, b| (a + b).eval())
}

fn threads() -> OptimizationSeries {
    let course_variants =
        tiled!(threads: one_block (FULL_EXTENT, FULL_EXTENT), row_blocks (16, FULL_EXTENT), full_grid (16, 16));
    new_series("threads", tasks::ADD, course_variants, library_add())
}

fn edges() -> OptimizationSeries {
    let tile = edges::TILE;
    let course_variants = tiled!(edges: one_guard (16, 16), four_guards tile, predicated tile, interior_path tile);
    let last_variant = library_variant::<f32>("combine", |a, _| (a * 3.0).eval());
    OptimizationSeries {
        timed_shape: (8191, 8193),
        profiled_shape: (511, 513),
        ..new_series("edges", tasks::TRIPLE, course_variants, last_variant)
    }
}

fn coalescing() -> OptimizationSeries {
    let tile = coalescing::TILE;
    let course_variants = tiled!(coalescing: strided tile, blocked tile, coalesced tile, vectorized tile);
    let last_variant = library_variant::<f32>("copy_straight", |a, _| a.flip_vertical());
    new_series("coalescing", tasks::FLIP, course_variants, last_variant)
}

fn transpose() -> OptimizationSeries {
    let tile = (transpose::TILE_DIM, transpose::TILE_DIM);
    let course_variants = tiled!(transpose: naive tile, tiled tile, padded tile, coarsened tile);
    let last_variant = library_variant::<f32>("transpose_tiled", |a, _| a.transpose());
    new_series("transpose", tasks::TRANSPOSE, course_variants, last_variant)
}

/// Launches a kernel of `barriers`, whose `block_idx().x` selects the block's rows.
pub fn row_block_solver(kernel: impl Launch<f32>) -> Solver {
    Solver::new(move |out, a, b| kernel.launch(Grid::new(a.rows().div_ceil(barriers::ROWS), 1), out, a, b))
}

fn barriers() -> OptimizationSeries {
    let course_variants = [
        course_variant("thread_per_row", row_block_solver(barriers::thread_per_row::kernel())),
        course_variant("staged", row_block_solver(barriers::staged::kernel())),
    ];
    let last_variant = library_variant::<f32>("reduce_staged", |a, _| a.sum_axis(Axis(1)));
    let series = new_series("barriers", tasks::ROW_SUMS, course_variants, last_variant);
    OptimizationSeries { timed_shape: (1 << 21, 31), profiled_shape: (1 << 15, 31), ..series }
}

fn reduction() -> OptimizationSeries {
    use reduction::{BLOCK_THREADS, ITEMS_PER_THREAD};
    let passes = [
        (reduction::halving::kernel(), 2, BLOCK_THREADS),
        (reduction::interleaved::kernel(), BLOCK_THREADS, 1),
        (reduction::strided_index::kernel(), BLOCK_THREADS, 1),
        (reduction::sequential::kernel(), BLOCK_THREADS, 1),
        (reduction::warp_shuffle::kernel(), BLOCK_THREADS, 1),
        (reduction::coarsened_sum::kernel(), BLOCK_THREADS * ITEMS_PER_THREAD, 1),
    ];
    let course_variants = passes.map(|(kernel, inputs_per_sum, sums_per_block)| {
        let solver = Solver::new(move |out, a, _| {
            *out = launches::reduce_sum(
                ReductionPass { kernel, inputs_per_sum, sums_per_block },
                &a.reshape((1, a.len()))?,
            )?;
            Ok(())
        });
        course_variant(kernel.entry().name, solver)
    });
    new_series(
        "reduction",
        tasks::SUM,
        course_variants,
        library_variant::<f32>("reduce", |a, _| a.sum_axis(Axis::BOTH)),
    )
}

fn filter() -> OptimizationSeries {
    use filter::{BLOCK_HEIGHT, BLOCK_WIDTH, OUTPUTS_PER_THREAD};
    let (small_tile, large_tile) = ((BLOCK_HEIGHT, BLOCK_WIDTH), (BLOCK_HEIGHT * OUTPUTS_PER_THREAD, BLOCK_WIDTH));
    let course_variants =
        tiled!(filter: direct small_tile, halo small_tile, coarsened_filter large_tile, sliding_window large_tile);
    let last_variant = library_variant::<f32>("filter_tiled", |a, taps| a.correlate(taps, Border::Clamp));
    new_series("filter", tasks::FILTER, course_variants, last_variant)
}

fn matmul() -> OptimizationSeries {
    let course_variants = tiled!(matmul:
        naive_gemm (16, 16), tiled_gemm (16, 16), tile_4x1 (64, 16), tile_4x4 (64, 64), tile_8x8 (128, 128),
    );
    let last_variant = library_gemm::<f32>("fma_128x256");
    gemm_series(Ceiling::Sgemm, new_series("matmul", tasks::MATMUL, course_variants, last_variant))
}

fn tensor() -> OptimizationSeries {
    let (rows, cols) = (tensor::FRAGMENT.0 * tensor::WARPS, tensor::FRAGMENT.1);
    let [one, eight] = tiled!(tensor: one_fragment (rows, cols), eight_fragments (2 * rows, 4 * cols));
    let [fma, imma, wgmma] = ["fma_128x256", "imma_128x256", "wgmma_128x256"].map(library_gemm::<i32>);
    let series = new_series("tensor", tasks::WRAPPING_MATMUL, [fma, one, eight, imma], wgmma);
    gemm_series(Ceiling::TenInt8Gemms, series)
}

fn true_f32() -> OptimizationSeries {
    let [fma, wgmma] = ["fma_128x256", "wgmma_128x256"].map(library_gemm::<f32>);
    gemm_series(Ceiling::Sgemm, new_series("true_f32", tasks::MATMUL, [fma], wgmma))
}

fn launch() -> OptimizationSeries {
    let course_variants = [
        course_variant("launch_and_copy", Solver::new(launches::launch_and_copy)),
        course_variant("launch_and_sync", Solver::new(launches::launch_and_sync)),
        course_variant("launch_async", Solver::new(launches::launch_async)),
    ];
    OptimizationSeries {
        timed_shape: (64, 64),
        profiled_shape: (64, 64),
        ..new_series("launch", tasks::ADD, course_variants, library_add())
    }
}

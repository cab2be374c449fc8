//! The reduction cost model, which selects the thread group size and the split count.

use warpmat_kernels::THREADS;
use warpmat_kernels::expr::fragment::TileMap;
use warpmat_kernels::thread_group::ThreadGroup;
use warpmat_simt::VECTOR_BYTES;

use crate::DeviceProfile;
use crate::plan::cost_parameters::ReductionCost;
use crate::plan::program::IterationSpace;
use crate::plan::{LAUNCH_MICROSECONDS, get_overlapped_time, select_fastest, tuned};

/// How the blocks of a reduction partition its iteration space.
#[derive(Clone, Copy)]
pub(super) struct GridPartition {
    pub tile_map: TileMap,
    /// The number of lines (rows or columns) of tiles, the tiles in each line, and the blocks that each line is split
    /// among.
    pub lines: usize,
    pub tiles: usize,
    pub splits: usize,
}

/// The inputs of the cost model, other than the [`GridPartition`].
pub(super) struct ReductionProblem<'a> {
    pub profile: DeviceProfile,
    pub space: &'a IterationSpace,
    pub is_vertical: bool,
    pub selects_element: bool,
    /// The number of results, or `None` for a reduction of the whole matrix.
    pub results: Option<usize>,
    /// The matrix rows that are merged into each row of the iteration space.
    pub merged_rows: usize,
}

impl GridPartition {
    /// The number of partial results that are merged into each result.
    pub fn count_partials(self, problem: &ReductionProblem<'_>) -> usize {
        self.splits * if problem.results.is_none() { self.lines } else { problem.merged_rows }
    }
}

impl ReductionProblem<'_> {
    /// Tries each group size without splitting, and then with several split counts unless a second launch alone would
    /// take longer.
    pub fn choose_partition(&self) -> GridPartition {
        let estimate = self.create_estimator(&tuned::REDUCTION);
        let unsplit = select_fastest(self.list_partitions(1).map(&estimate));
        if unsplit.1 < 2.0 * LAUNCH_MICROSECONDS {
            return unsplit.0;
        }
        select_fastest([unsplit].into_iter().chain(self.list_split_partitions().map(estimate))).0
    }

    pub fn list_split_partitions(&self) -> impl Iterator<Item = GridPartition> {
        let partitions =
            [2, 4, 8, 16, 32].into_iter().flat_map(|blocks| self.list_partitions(blocks * self.profile.sm_count));
        partitions.filter(|partition| partition.splits > 1)
    }

    pub fn choose_unsplit_partition(&self) -> GridPartition {
        select_fastest(self.list_partitions(1).map(self.create_estimator(&tuned::REDUCTION))).0
    }

    /// For each group size, a partition whose lines are split to give about `blocks` blocks.
    pub fn list_partitions(&self, blocks: usize) -> impl Iterator<Item = GridPartition> {
        let ((rows, cols), vector_len) = (self.space.shape, self.space.program.vector_len());
        // A tile need not be wider or taller than the iteration space. Long rows are read at least a whole sector at a
        // time.
        let max_group_size = ThreadGroup::covering(cols.div_ceil(vector_len), THREADS).size();
        let min_group_size = (THREADS / ThreadGroup::covering(rows, THREADS).size())
            .max(if cols > 256 { 4 } else { 1 })
            .min(max_group_size);
        (min_group_size.ilog2()..=max_group_size.ilog2()).map(move |log2| {
            let group = ThreadGroup::covering(1 << log2, THREADS);
            let tile_map =
                TileMap { rows: rows as u32, cols: cols as u32, group, is_vertical: self.is_vertical, skewed: false };
            let [tile_rows, tile_cols] =
                [rows.div_ceil(tile_map.tile_shape(vector_len).0), cols.div_ceil(tile_map.tile_shape(vector_len).1)];
            let (lines, tiles) =
                if self.is_vertical { (tile_cols.max(1), tile_rows) } else { (tile_rows.max(1), tile_cols) };
            // With at least two tiles per split, the partial results of a whole-matrix reduction stay under 0.1% of its
            // operand.
            let max_splits = if self.results.is_none() { tiles / 2 } else { tiles };
            GridPartition { tile_map, lines, tiles, splits: (blocks / lines).min(max_splits).max(1) }
        })
    }

    /// A function that pairs a partition with its estimated time in microseconds.
    pub fn create_estimator(&self, cost: &ReductionCost) -> impl Fn(GridPartition) -> (GridPartition, f32) {
        let (program, (rows, cols)) = (&self.space.program, self.space.shape);
        let (vector_len, steps, word_bytes) =
            (program.vector_len() as f32, program.steps.len() as f32, VECTOR_BYTES / program.vector_len());
        let full_operands = || {
            self.space.operands().filter(move |matrix| matrix.col_stride != 0 && (rows == 1 || matrix.row_stride != 0))
        };
        let aligned = full_operands().all(|matrix| {
            matrix.col_stride == word_bytes as isize
                && (matrix.address | matrix.row_stride as usize).is_multiple_of(VECTOR_BYTES)
        });
        let row_bytes = (cols * word_bytes) as f32;
        let bandwidth = self.profile.get_relative_bandwidth();
        let read_time = rows as f32 * row_bytes * full_operands().count() as f32 / (cost.bandwidth * bandwidth);
        let blocks_per_sm = if program.is_plain() { 4 } else { 2 };

        move |partition: GridPartition| {
            let (height, group) = partition.tile_map.group.tile_shape(THREADS);
            // The SM with the most blocks determines the time.
            let blocks = (partition.lines * partition.splits).div_ceil(self.profile.sm_count);
            let (tiles, partials) =
                (partition.tiles.div_ceil(partition.splits) as f32, partition.count_partials(self) as f32);

            // Short rows share cache lines.
            let lines = ((8 / group).max(1) - 1) as f32 * (row_bytes / 256.0).min(1.0);
            let step = cost.step_time
                + if aligned {
                    lines * cost.cache_line_time
                } else {
                    vector_len * (cost.scalar_load_time + lines * cost.cache_line_time)
                };
            let tile = steps * step + if self.selects_element { vector_len * cost.selection_time } else { 0.0 };
            let tree_levels = if self.results.is_none() {
                THREADS
            } else if self.is_vertical {
                height
            } else {
                group
            }
            .ilog2() as f32;
            let compute_time = blocks as f32 * (tiles * tile + cost.block_time + tree_levels * cost.tree_level_time);
            let stall_time = blocks.div_ceil(blocks_per_sm) as f32 * tiles * cost.load_latency * (1.0 + steps) / 2.0;
            let uncoalesced = cost.uncoalesced_penalty * (row_bytes / 1024.0).min(1.0) / group as f32;
            let reread = if self.is_vertical && partition.lines > 1 {
                cost.reread_penalty / (group * group) as f32
            } else {
                0.0
            };
            let read_penalty =
                (uncoalesced + reread) * if aligned { 1.0 } else { 2.0 } + cost.tail_penalty * 4.0 / blocks as f32;

            let first_pass_time =
                cost.startup_time + get_overlapped_time([compute_time, stall_time, read_time * (1.0 + read_penalty)]);
            let merge_time = partials
                * (cost.partial_merge_time
                    + self.results.unwrap_or(1) as f32 * 24.0 / (cost.merge_bandwidth * bandwidth));
            (
                partition,
                get_overlapped_time(if partials > 1.0 {
                    [first_pass_time + merge_time, 2.0 * LAUNCH_MICROSECONDS]
                } else {
                    [first_pass_time, LAUNCH_MICROSECONDS]
                }),
            )
        }
    }
}

//! Each partition that the reduction cost model chooses among, as a candidate for the tuner.

use warpmat_kernels::reduce::op::ReduceOp;
use warpmat_simt::Scalar;

use super::cost::{GridPartition, ReductionProblem};
use super::{Flags, reduce_with_partition};
use crate::plan::cost_parameters::ReductionCost;
use crate::plan::{Program, Queue, Region};
use crate::{Axis, Result, Shape};

/// A reduction to `out`, with one fixed partition.
pub(crate) struct ReductionCandidate<R> {
    out: Region<R>,
    operand: (Program, Shape),
    reduction: (ReduceOp, Axis),
    partition: GridPartition,
    pub estimate_time: Box<dyn Fn(&ReductionCost) -> f32>,
}

impl<R: Scalar> ReductionCandidate<R> {
    /// Runs the reduction, and lists its distinct partitions. There are none if a kernel for short rows runs it.
    pub fn list(
        queue: &mut impl Queue,
        out: Region<R>,
        operand: (Program, Shape),
        reduction: (ReduceOp, Axis),
    ) -> Result<Vec<Self>> {
        let mut candidates = Vec::new();
        reduce_with_partition(queue, out, operand.clone(), reduction, Flags::NONE, &mut |problem| {
            let mut partitions = Vec::from_iter(problem.list_partitions(1).chain(problem.list_split_partitions()));
            let get_key = |partition: &GridPartition| (partition.tile_map.group.size(), partition.splits);
            partitions.sort_by_key(get_key);
            partitions.dedup_by_key(|partition| get_key(partition));

            let ReductionProblem { profile, is_vertical, selects_element, results, merged_rows, .. } = *problem;
            candidates.extend(partitions.into_iter().map(|partition| {
                let space = problem.space.clone();
                let estimate_time = Box::new(move |cost: &ReductionCost| {
                    let problem =
                        ReductionProblem { profile, space: &space, is_vertical, selects_element, results, merged_rows };
                    problem.create_estimator(cost)(partition).1
                });
                Self { out, operand: operand.clone(), reduction, partition, estimate_time }
            }));
            problem.choose_partition()
        })?;
        Ok(candidates)
    }

    pub fn run(&self, queue: &mut impl Queue) -> Result<()> {
        reduce_with_partition(queue, self.out, self.operand.clone(), self.reduction, Flags::NONE, &mut |_| {
            self.partition
        })
    }
}

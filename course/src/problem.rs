//! A task with its inputs, and the comparison of a result with the reference.

use anyhow::{Result, bail, ensure};
use warpmat::{Device, Matrix, Shape, Slice};
use warpmat_simt::emulator::profile::Profile;

use crate::solver::{PreparedRun, Solver};
use crate::tasks::{HostMatrix, Task};

/// Shapes of `a`: smaller than, equal to and larger than the tile sizes, with aligned and unaligned rows.
pub const RAGGED_SHAPES: [Shape; 8] = [(16, 16), (32, 64), (1, 1), (3, 70), (67, 2), (33, 36), (131, 65), (20, 300)];

pub struct Problem {
    task: Task,
    host_operands: [HostMatrix; 2],
    /// `a` and `b`.
    pub operands: [Matrix<i32>; 2],
    pub out_shape: Shape,
}

impl Problem {
    /// Generates random operands. `shape` is the shape of `a`.
    pub fn new(device: &Device, task: Task, shape: Shape) -> Result<Self> {
        let mut rng = fastrand::Rng::with_seed(1);
        let values = if task.is_full_range { i32::MIN..=i32::MAX } else { -9..=9 };
        let [out_shape, b_shape] = (task.shapes)(shape);
        let host_operands = [shape, b_shape].map(|shape| {
            let elements = (0..shape.0 * shape.1).map(|_| rng.i32(values.clone()));
            HostMatrix { shape, elements: elements.collect() }
        });
        let upload = |operand: &HostMatrix| Matrix::from_slice(device, operand.shape, &operand.elements);
        let operands = [upload(&host_operands[0])?, upload(&host_operands[1])?];
        Ok(Self { task, host_operands, operands, out_shape })
    }

    /// Runs `solver` once, and checks every element. Above 2²⁰ elements, it samples every 127th row and column.
    pub fn check(&self, solver: &Solver) -> Result<Box<dyn PreparedRun>> {
        let mut prepared = solver.prepare(self)?;
        prepared.run()?;

        let (rows, cols) = self.out_shape;
        let step = if rows * cols > 1 << 20 { 127 } else { 1 };
        let sample = Slice::from(..).step_by(step as isize);
        let result = prepared.result()?.slice(sample, sample)?.to_vec()?;
        let coordinates = (0..rows).step_by(step);
        let coordinates = coordinates.flat_map(|y| (0..cols).step_by(step).map(move |x| (y, x)));
        ensure!(result.len() == coordinates.clone().count(), "the result has the wrong shape");

        let [a, b] = &self.host_operands;
        for ((y, x), value) in coordinates.zip(result) {
            let expected = (self.task.element)(a, b, y, x);
            if value != expected.into() {
                let actual =
                    if value == Solver::UNWRITTEN.into() { "was never written".into() } else { format!("is {value}") };
                bail!("row {y}, column {x} {actual}, expected {expected}");
            }
        }
        Ok(prepared)
    }

    /// The profile of each kernel that `solver` launches.
    pub fn profile(&self, solver: &Solver) -> Result<Vec<Profile>> {
        let mut prepared = solver.prepare(self)?;
        let (result, profiles) = warpmat::profile(|| prepared.run());
        result?;
        Ok(profiles?)
    }
}

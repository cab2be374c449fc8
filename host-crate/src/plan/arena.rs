//! Allocates all of a plan's scratch memory before its first launch, so that running out of memory leaves its output
//! unchanged.

use warpmat_simt::{Args, Launch, Scalar};

use super::{Dense, Queue};
use crate::{DeviceProfile, Result, Shape};

/// The alignment of each scratch buffer, which matches that of `cuMemAlloc`.
const ALIGNMENT: usize = 256;

/// A queue that bump-allocates scratch memory from one allocation.
pub(super) struct Arena<'a, Q> {
    /// The queue that receives launches, or `None` in a dry run.
    queue: Option<&'a mut Q>,
    profile: DeviceProfile,
    top: usize,
    peak: usize,
}

impl<Q: Queue> Arena<'_, Q> {
    /// Measures the peak memory of `plan` in a dry run, allocates that from `queue`, and runs it.
    pub fn run(queue: &mut Q, plan: impl Fn(&mut Arena<'_, Q>) -> Result<()>) -> Result<()> {
        let profile = queue.get_profile();
        let mut dry_run = Arena { queue: None, profile, top: 0, peak: 0 };
        plan(&mut dry_run)?;
        let top = queue.scratch::<u32>((1, dry_run.peak / 4))?.address();
        plan(&mut Arena { queue: Some(queue), profile, top, peak: top })
    }
}

impl<Q: Queue> Queue for Arena<'_, Q> {
    fn get_profile(&self) -> DeviceProfile {
        self.profile
    }

    fn launch<A: Args>(&mut self, launch: Launch<A>) -> Result<()> {
        self.queue.as_mut().map_or(Ok(()), |queue| queue.launch(launch))
    }

    fn scratch<T: Scalar>(&mut self, shape: Shape) -> Result<Dense<T>> {
        let dense = Dense::new(self.top, shape);
        self.top += (dense.len() * size_of::<T>()).next_multiple_of(ALIGNMENT);
        self.peak = self.peak.max(self.top);
        Ok(dense)
    }

    fn scope(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let saved_top = self.top;
        steps(self).map(|()| self.top = saved_top)
    }
}

//! The interface through which a plan launches kernels and allocates scratch memory.

use warpmat_simt::{Args, Launch, Scalar, ViewMut};

use super::Dense;
use crate::{DeviceProfile, Result, Shape};

/// A placeholder for a status flag that is never set, or never read.
pub(crate) const NO_FLAG: ViewMut<u32> = ViewMut::EMPTY;

/// Receives a plan's launches and allocations, in order.
pub(crate) trait Queue {
    /// The GPU to plan for.
    fn get_profile(&self) -> DeviceProfile;

    fn launch<A: Args>(&mut self, launch: Launch<A>) -> Result<()>;

    /// Allocates uninitialised memory that lives until the innermost scope ends, or else until the operation does.
    fn scratch<T: Scalar>(&mut self, shape: Shape) -> Result<Dense<T>>;

    fn scope(&mut self, steps: impl FnOnce(&mut Self) -> Result<()>) -> Result<()>;
}

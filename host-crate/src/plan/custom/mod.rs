//! Plans for safe operations from a user's function.

mod map;
mod reduce;
mod semiring;
mod stencil;

pub(crate) use self::map::map;
pub(crate) use self::reduce::reduce;
pub(crate) use self::semiring::multiply;
pub(crate) use self::stencil::stencil;

//! Two ways to overlap the copies of later K tiles with the arithmetic on the current one.

pub mod multistage;
pub mod warp_specialized;

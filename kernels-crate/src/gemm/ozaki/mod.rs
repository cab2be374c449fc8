//! Products of wide types on narrow tensor cores: the [`scheme`] of each type, and the kernel that [splits](split) it.

pub mod scheme;
pub mod split;

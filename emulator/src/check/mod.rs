//! The race checker. It observes every access and synchronisation of a sequence of blocks.

mod checker;
mod clock;
mod footprint;
mod global;
mod history;
mod order;
mod pages;
mod record;
mod release;
mod snapshot;

pub(crate) use self::checker::Checker;
pub(crate) use self::footprint::{Footprint, have_conflict};
pub(crate) use self::snapshot::Snapshot;

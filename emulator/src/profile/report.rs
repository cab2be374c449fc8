//! The result of profiling a launch.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::counts::Counts;
use super::operations::Unit;
use super::request::Request;
use crate::access::Site;
use crate::config::Config;
use crate::error::Space;

/// The profile of one launch. It prints as a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The kernel's name.
    pub kernel: &'static str,
    /// Its grid and block.
    pub config: Config,
    /// Each access in the source that ran, by file and line. Mark a helper `#[track_caller]` to get its call sites
    /// instead.
    pub lines: Vec<LineProfile>,
    /// The arithmetic that was [counted](super::count_operations).
    pub operations: BTreeMap<Unit, u64>,
}

/// The profile of one access in the source, over the whole launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineProfile {
    /// The access.
    pub site: Site,
    /// The sums over its requests.
    pub counts: Counts,
    /// The request with the most [excess](Counts::excess); of several, the first with the most lanes.
    pub worst: Request,
}

impl Profile {
    /// The sums over the accesses to `space`.
    pub fn total(&self, space: Space) -> Counts {
        self.total_where(|site| site.space == space)
    }

    /// The sums over the accesses whose site satisfies `predicate`.
    pub fn total_where(&self, predicate: impl Fn(Site) -> bool) -> Counts {
        self.lines.iter().filter(|line| predicate(line.site)).map(|line| line.counts).sum()
    }

    /// The first line with the most [excess](Counts::excess), unless the kernel accessed no memory.
    pub fn worst_line(&self) -> Option<&LineProfile> {
        self.lines.iter().min_by_key(|line| Reverse(line.counts.excess()))
    }

    /// A [diagram](Request::svg) of the worst request of the worst line.
    pub fn svg(&self) -> Option<String> {
        self.worst_line().map(|line| line.worst.svg())
    }
}

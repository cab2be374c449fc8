//! Turns a launch's accesses into its [`Profile`]. It keeps a request only if that is the worst of its line.

use std::array::from_fn;

use super::lockstep::{self, TraceEntry};
use super::operations;
use super::report::{LineProfile, Profile};
use super::request::{LaneAccess, Request};
use crate::access::{AccessLocation, Site};
use crate::config::{Config, Dim3, WARP_SIZE};
use crate::error::Space;
use crate::observer::{Diagnostic, Flow, Observer};

/// The maximum length of a thread's trace, so that even an infinite loop cannot exhaust the host's memory.
const MAX_TRACE_LEN: usize = 1 << 14;

pub(crate) struct Profiler {
    kernel: &'static str,
    config: Config,
    /// In order of first visit. A site has no statistics until a lane passes its bounds guard.
    sites: Vec<(Site, Option<SiteStats>)>,
    /// This field and the following ones describe the running block.
    block: Dim3,
    shared_address: usize,
    /// For each thread, its trace since its warp last stopped.
    traces: Vec<Vec<TraceEntry>>,
}

struct SiteStats {
    line: LineProfile,
    /// The excess and the active lane count of the line's worst request.
    worst_cost: (u64, u64),
}

impl Profiler {
    /// The launch must run, and [`finish`](Self::finish), on the same CPU thread.
    pub fn start(kernel: &'static str, config: Config) -> Self {
        operations::take();
        let thread_count = (config.block.count() as usize).next_multiple_of(WARP_SIZE);
        let traces = vec![Vec::new(); thread_count];
        Self { kernel, config, sites: Vec::new(), block: Dim3::new(0, 0, 0), shared_address: 0, traces }
    }

    /// Records that `thread` has reached `site`, and its `access` there: a global address, or a shared offset.
    ///
    /// Returns [`Flow::Yield`] if the trace is full.
    fn record_access(&mut self, thread: usize, site: Site, access: Option<LaneAccess>) -> Flow {
        let site_index = self.sites.iter().position(|(known, _)| *known == site).unwrap_or_else(|| {
            self.sites.push((site, None));
            self.sites.len() - 1
        });
        self.traces[thread].push(TraceEntry { site: site_index, access });
        if self.traces[thread].len() < MAX_TRACE_LEN { Flow::Continue } else { Flow::Yield }
    }

    pub fn finish(self) -> Profile {
        let mut lines: Vec<_> = self.sites.into_iter().filter_map(|(_, stats)| Some(stats?.line)).collect();
        lines.sort_by_key(|line| line.site.line);
        Profile { kernel: self.kernel, config: self.config, lines, operations: operations::take() }
    }
}

impl Observer for Profiler {
    fn on_block_start(&mut self, block_index: u64, shared_address: usize) {
        (self.block, self.shared_address) = (self.config.grid.position(block_index), shared_address);
    }

    fn on_access(
        &mut self,
        rank: usize,
        site: &Site,
        location: AccessLocation,
        is_request: bool,
    ) -> Result<Flow, Box<Diagnostic>> {
        if !is_request {
            return Ok(Flow::Continue);
        }
        let base = if site.space == Space::Shared { self.shared_address } else { 0 };
        Ok(self.record_access(rank, *site, Some(LaneAccess { byte: location.address - base, at: location.at() })))
    }

    fn on_masked_access(&mut self, rank: usize, site: &Site) -> Flow {
        self.record_access(rank, *site, None)
    }

    /// Turns the traces of `warp` into requests.
    fn on_warp_stop(&mut self, warp: usize) {
        let traces = &mut self.traces[warp * WARP_SIZE..][..WARP_SIZE];
        lockstep::reconstruct_requests(from_fn(|lane| &traces[lane][..]), &mut |site_index, lanes| {
            let (site, stats) = &mut self.sites[site_index];
            if lanes.iter().any(Option::is_some) {
                SiteStats::add(stats, Request { kernel: self.kernel, site: *site, block: self.block, warp, lanes });
            }
        });
        traces.fill_with(Vec::new);
    }
}

impl SiteStats {
    fn add(stats: &mut Option<Self>, request: Request) {
        let cost = request.counts();
        let worst_cost = (cost.excess(), cost.lanes);
        let counts = stats.as_ref().map_or(cost, |stats| stats.line.counts + cost);
        match stats {
            Some(stats) if stats.worst_cost >= worst_cost => stats.line.counts = counts,
            _ => {
                let line = LineProfile { site: request.site, counts, worst: request.normalize_addresses() };
                *stats = Some(Self { line, worst_cost });
            }
        }
    }
}

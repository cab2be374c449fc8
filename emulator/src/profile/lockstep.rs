//! Reconstructs a warp's lockstep requests from the accesses of its lanes, which the emulator runs sequentially.
//!
//! On a GPU, the lanes that reach an instruction in the same loop iteration execute it together. The emulator sees
//! neither branches nor loops: only each lane's *trace* of accesses since the last barrier or warp operation.
//!
//! 1. Lanes whose traces have the same sequence of sites never diverged.
//! 2. Otherwise, a site that every lane reached equally often is a *reconvergence point*. The subtraces between two
//!    visits to it are aligned recursively, so a branch in a loop stays in its iteration.
//! 3. Without a reconvergence point, a lane that reached a site less often than others has skipped some iterations.
//!    Adjacent lanes mostly have equal strides, so it is assigned the iterations that best keep its address offset from
//!    the nearest lane with the longest trace.

use std::array::from_fn;
use std::cmp::Reverse;

use super::request::LaneAccess;
use crate::config::WARP_SIZE;

/// The maximum number of consecutive skipped iterations that rule 3 detects. It bounds the search.
const MAX_SKIPPED_ITERATIONS: usize = 32;

/// A lane's visit to the site with index `site`. `access` is `None` if a bounds guard masked it off.
#[derive(Clone, Copy)]
pub(super) struct TraceEntry {
    pub site: usize,
    pub access: Option<LaneAccess>,
}

type Traces<'a> = [&'a [TraceEntry]; WARP_SIZE];

/// Calls `issue` with the site and the lanes of each request.
pub(super) fn reconstruct_requests(traces: Traces<'_>, issue: &mut impl FnMut(usize, [Option<LaneAccess>; WARP_SIZE])) {
    let active_traces = || traces.into_iter().filter(|trace| !trace.is_empty());
    let Some(first) = active_traces().next() else { return };
    if active_traces().all(|trace| sites(trace).eq(sites(first))) {
        return sites(first)
            .enumerate()
            .for_each(|(iteration, site)| issue(site, traces.map(|trace| trace.get(iteration)?.access)));
    }

    let mut distinct_sites: Vec<usize> = active_traces().flat_map(sites).collect();
    distinct_sites.sort_unstable();
    distinct_sites.dedup();
    let count_visits = |trace, site| sites(trace).filter(|&other| other == site).count();
    let reconvergence_sites = distinct_sites
        .iter()
        .filter(|&&site| active_traces().all(|trace| count_visits(trace, site) == count_visits(first, site)));
    // A site inside a branch may have equal counts by chance, but has fewer than one outside.
    let Some(&reconvergence_site) = reconvergence_sites.max_by_key(|&&site| count_visits(first, site)) else {
        return distinct_sites.into_iter().for_each(|site| align_by_stride(traces, site, issue));
    };

    let mut remaining = traces;
    for _ in 0..count_visits(first, reconvergence_site) {
        let next = remaining.map(|trace| sites(trace).position(|site| site == reconvergence_site).unwrap_or(0));
        reconstruct_requests(from_fn(|lane| &remaining[lane][..next[lane]]), issue);
        issue(reconvergence_site, from_fn(|lane| remaining[lane].get(next[lane])?.access));
        remaining = from_fn(|lane| remaining[lane].get(next[lane] + 1..).unwrap_or_default());
    }
    reconstruct_requests(remaining, issue);
}

fn sites(trace: &[TraceEntry]) -> impl Iterator<Item = usize> {
    trace.iter().map(|entry| entry.site)
}

/// Rule 3, for one site.
fn align_by_stride(traces: Traces<'_>, site: usize, issue: &mut impl FnMut(usize, [Option<LaneAccess>; WARP_SIZE])) {
    let accesses: [Vec<_>; WARP_SIZE] =
        traces.map(|trace| trace.iter().filter(|entry| entry.site == site).map(|entry| entry.access).collect());
    let mut requests = vec![[None; WARP_SIZE]; accesses.iter().map(Vec::len).max().unwrap_or(0)];
    for (lane, lane_accesses) in accesses.iter().enumerate().filter(|(_, lane_accesses)| !lane_accesses.is_empty()) {
        let leader = (0..WARP_SIZE).min_by_key(|&other| (Reverse(accesses[other].len()), other.abs_diff(lane)));
        let leader = &accesses[leader.unwrap_or(lane)];
        let candidates = (0..=MAX_SKIPPED_ITERATIONS.min(leader.len() - lane_accesses.len()))
            .map(|start| match_iterations(lane_accesses, leader, start));
        let (_, iterations) = candidates.min_by_key(|&(mismatches, _)| mismatches).unwrap_or_default();
        iterations.into_iter().zip(lane_accesses).for_each(|(iteration, &access)| requests[iteration][lane] = access);
    }
    requests.into_iter().for_each(|lanes| issue(site, lanes));
}

/// Assigns each of `lane_accesses` an iteration of `leader`, from `start` on. Returns the number whose address offset
/// differs from the first's, and the iterations.
fn match_iterations(
    lane_accesses: &[Option<LaneAccess>],
    leader: &[Option<LaneAccess>],
    start: usize,
) -> (usize, Vec<usize>) {
    let offset =
        |index: usize, iteration: usize| Some(lane_accesses[index]?.byte.wrapping_sub(leader[iteration]?.byte));
    let (mut mismatches, mut iterations) = (0, vec![start]);
    for index in 1..lane_accesses.len() {
        let (earliest, latest) = (iterations[index - 1] + 1, leader.len() - (lane_accesses.len() - index));
        let iteration = (earliest..=latest.min(earliest + MAX_SKIPPED_ITERATIONS))
            .find(|&iteration| offset(index, iteration) == offset(0, start));
        mismatches += usize::from(iteration.is_none());
        iterations.push(iteration.unwrap_or(earliest));
    }
    (mismatches, iterations)
}

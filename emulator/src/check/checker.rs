//! Checks each access of a launch against the earlier ones, and builds the diagnostics.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::footprint::Footprint;
use super::global::AccessedAllocation;
use super::history::{History, RecordError};
use super::order::HappensBefore;
use super::record::Access;
use super::release::Releases;
use super::snapshot::Snapshot;
use crate::access::{AccessLocation, Site};
use crate::byte_mask::{ByteMask, WORD_BYTES};
use crate::config::Config;
use crate::error::{Action, ConflictingAccess, Element, Fault, Line, MAX_STEPS, Problem, Space};
use crate::observer::{AtomicEvent, Diagnostic, Flow, Observer, Scope};

/// A block that exceeds [`MAX_STEPS`] is reported as spinning if this many of its last accesses have read one address.
const MIN_SPIN_REREADS: u64 = 1 << 20;

pub(crate) struct Checker {
    config: Config,
    global: Vec<AccessedAllocation>,
    /// Global memory as it was before the launch.
    snapshot: Arc<Snapshot>,
    releases: Releases,
    /// The interned source locations of accesses.
    lines: Vec<Line>,
    may_print: bool,
    usage: Usage,
    /// This field and the following ones describe the running block.
    block: u32,
    shared: History,
    shared_address: usize,
    order: HappensBefore,
    step_count: u64,
    /// The address of the last access, and the number of consecutive reads of it.
    rereads: (usize, u64),
}

/// What the kernel has done that decides how it must be run.
#[derive(Default)]
struct Usage {
    has_printed: bool,
    has_global_atomic: bool,
    has_atomic: bool,
    allows_order_dependence: bool,
}

impl Checker {
    /// It saves each page of global memory to `snapshot` before the first write.
    pub fn new(config: Config, snapshot: Arc<Snapshot>, may_print: bool) -> Self {
        let (global, lines, usage, block, shared, shared_address, order, step_count, rereads) = Default::default();
        let releases = Releases::new(config.grid.count());
        Self {
            config,
            global,
            snapshot,
            releases,
            lines,
            may_print,
            usage,
            block,
            shared,
            shared_address,
            order,
            step_count,
            rereads,
        }
    }

    /// Whether the blocks have an effect whose order is visible.
    pub fn needs_sequential_run(&self) -> bool {
        self.usage.has_printed || self.usage.has_global_atomic
    }

    /// Whether another order might give other results, which the kernel has not allowed.
    pub fn may_depend_on_order(&self) -> bool {
        self.usage.has_atomic && !self.usage.allows_order_dependence
    }

    pub fn iterate_footprints(&self) -> impl Iterator<Item = &Footprint> {
        self.global.iter().map(|allocation| &allocation.footprint)
    }

    pub fn take_footprints(&mut self) -> Vec<Footprint> {
        self.global.drain(..).map(|allocation| allocation.footprint).collect()
    }

    /// Checks that each word that this checker's blocks have written now has its value of `expected`.
    pub fn compare_results(&self, kernel: &'static str, expected: &Snapshot) -> Result<(), Box<Fault>> {
        for AccessedAllocation { footprint, history, .. } in &self.global {
            let Some(byte) = expected.find_difference(&self.snapshot, footprint) else { continue };
            let Some(&writer) = history.find_last_writer(byte) else { continue };
            let ConflictingAccess { block, thread, line, .. } = self.describe_access(writer);
            let problem = Problem::OrderDependent { element: Element { space: Space::Global, byte, at: None } };
            return Err(Box::new(Fault { kernel, block, thread, problem, line: Some(line), other: None }));
        }
        Ok(())
    }

    /// Checks and records an aligned access that `thread` is about to make.
    #[inline(always)]
    fn check_access(&mut self, thread: usize, site: &Site, location: AccessLocation) -> Result<(), Box<Diagnostic>> {
        let (&Site { line, space, action, bytes }, address) = (site, location.address);
        let needs_value = action.is_load() || action == Action::Atomic;
        self.step_count += 1;
        self.rereads = (address, if needs_value && self.rereads.0 == address { self.rereads.1 + 1 } else { 0 });
        if action == Action::Write {
            self.releases.record_write(address);
        } else if action.is_atomic() {
            self.usage.has_atomic = true;
            self.usage.has_global_atomic |= space == Space::Global;
        }

        let (line, thread, in_flight) = (self.intern_line(line), thread as u16, action == Action::Copy);
        let access = Access { block: self.block, time: self.order.now, line, thread, actor: thread, action, in_flight };
        // An aligned access covers either whole words or a part of one, so all of its words have the same mask.
        let mask = ByteMask::new(address, bytes);
        let get_words = |offset: usize| offset / WORD_BYTES..offset / WORD_BYTES + bytes.div_ceil(WORD_BYTES);
        let (history, watched, offset) = match space {
            Space::Shared => (&mut self.shared, None, address - self.shared_address),
            Space::Global => {
                let allocation = AccessedAllocation::find(&mut self.global, address)
                    .filter(|entry| address + bytes <= entry.footprint.watched.bytes.end)
                    .ok_or((Problem::OutsideAllocations, None))?;
                let offset = address - allocation.footprint.watched.bytes.start;
                get_words(offset)
                    .try_for_each(|word| allocation.extend_footprint(word, mask, !action.is_load(), &self.snapshot))
                    .ok_or((Problem::OutOfMemory, None))?;
                (&mut allocation.history, Some(&*allocation.footprint.watched), offset)
            }
        };
        let element = |byte| Element { space, byte, at: location.at() };

        for word in get_words(offset) {
            match history.record(word, mask, access, &self.order) {
                Ok(()) => {}
                Err(RecordError::Race { earlier, byte }) => {
                    return Err(self.diagnose_conflict(element(byte), action, earlier).into());
                }
                Err(RecordError::OutOfMemory) => return Err((Problem::OutOfMemory, None).into()),
            }
            if !needs_value {
                watched.inspect(|watched| watched.mark_written(word, mask));
                continue;
            }
            let initialized = match watched {
                Some(watched) => watched.get_initialized_bytes(word),
                None => history.get_written_bytes(word),
            };
            if let Some(index) = (mask & !initialized).first() {
                return Err((Problem::Unwritten { element: element(WORD_BYTES * word + index) }, None).into());
            }
        }
        if self.step_count > MAX_STEPS {
            let spins = Problem::Spins { element: element(offset) };
            return Err((if self.rereads.1 >= MIN_SPIN_REREADS { spins } else { Problem::Endless }, None).into());
        }
        Ok(())
    }

    #[inline]
    fn intern_line(&mut self, line: Line) -> u16 {
        let index = self.lines.iter().position(|&interned| ptr::eq(interned, line)).unwrap_or_else(|| {
            self.lines.push(line);
            self.lines.len() - 1
        });
        index as u16
    }

    fn describe_access(&self, access: Access) -> ConflictingAccess {
        ConflictingAccess {
            block: self.config.grid.position(access.block.into()),
            thread: self.config.block.position(access.thread.into()),
            action: access.action,
            line: self.lines[usize::from(access.line)],
        }
    }

    /// The diagnostic for an `action` that is not ordered after the `earlier` access.
    #[cold]
    fn diagnose_conflict(&self, element: Element, action: Action, earlier: Access) -> Diagnostic {
        let problem =
            if earlier.in_flight { Problem::Unawaited { element, action } } else { Problem::Race { element, action } };
        (problem, Some(self.describe_access(earlier)))
    }
}

impl Observer for Checker {
    fn on_block_start(&mut self, block_index: u64, shared_address: usize) {
        let previous_shared = self.shared_address..self.shared_address + self.config.shared_bytes;
        self.releases.start_block(block_index as u32, previous_shared);
        (self.block, self.shared_address, self.step_count) = (block_index as u32, shared_address, 0);
        self.shared.clear();
        self.order = HappensBefore::new(self.config.block.count() as usize);
    }

    fn on_access(
        &mut self,
        rank: usize,
        site: &Site,
        location: AccessLocation,
        _is_request: bool,
    ) -> Result<Flow, Box<Diagnostic>> {
        self.check_access(rank, site, location).map(|()| Flow::Continue)
    }

    fn on_thread_resume(&mut self) -> Result<(), Diagnostic> {
        self.step_count += 1;
        // The margin lets a loop that has an access be reported there, with its element.
        if self.step_count > MAX_STEPS + MIN_SPIN_REREADS { Err((Problem::Endless, None)) } else { Ok(()) }
    }

    fn on_warp_barrier(&mut self, warp_index: usize) {
        self.order.record_warp_barrier(warp_index);
    }

    fn on_block_barrier(&mut self) {
        self.order.record_block_barrier();
    }

    fn rejects_divergence(&self) -> bool {
        true
    }

    fn on_atomic(&mut self, rank: usize, event: AtomicEvent) {
        self.releases.record_atomic(&mut self.order, rank, event);
    }

    fn on_fence(&mut self, rank: usize, scope: Scope) {
        self.releases.record_fence(&mut self.order, rank, scope);
    }

    fn on_order_dependence_allowed(&mut self) {
        self.usage.allows_order_dependence = true;
    }

    fn on_print(&mut self) -> bool {
        self.usage.has_printed = true;
        self.may_print
    }

    fn on_mbarrier_arrive(&mut self, rank: usize, mbarrier: usize) {
        self.order.arrive(rank, mbarrier);
    }

    fn on_phase_complete(&mut self, mbarrier: usize) {
        self.order.complete_phase(mbarrier);
    }

    fn on_phase_acquire(&mut self, rank: usize, mbarrier: usize) {
        self.order.acquire_phase(rank, mbarrier);
    }

    fn on_copy_complete(&mut self, target: Range<usize>, mbarrier: Option<usize>) {
        let actor = mbarrier.map(|mbarrier| self.order.copy_actor(mbarrier) as u16);
        let first_word = (target.start - self.shared_address) / WORD_BYTES;
        for word in first_word..first_word + target.len() / WORD_BYTES {
            self.shared.update_writes(word, |copy| {
                *copy = Access { time: self.order.now, actor: actor.unwrap_or(copy.thread), in_flight: false, ..*copy };
            });
        }
    }
}

//! Synchronisation through atomics, by the rules of PTX's memory consistency model.
//!
//! A *release* is a release store, or a fence and then an atomic write. An *acquire* is an acquire load, or an atomic
//! read and then a fence. If the acquire reads the release's value, or that of a later read-modify-write, and each
//! thread is in the other's scope, then the accesses before the release happen before those after the acquire.

use std::collections::HashMap;
use std::ops::Range;

use super::clock::{GridClock, VectorClock};
use super::order::HappensBefore;
use crate::error::Action;
use crate::observer::{AtomicEvent, Scope};

/// What an acquire makes visible.
#[derive(Clone, Default)]
struct Release {
    /// To the threads of the running block, at either scope.
    to_block: VectorClock,
    /// To any thread that acquires at the device's scope.
    to_device: GridClock,
}

impl Release {
    fn join(&mut self, other: &Self) {
        self.to_block.join(&other.to_block);
        self.to_device.join(&other.to_device);
    }

    fn is_empty(&self) -> bool {
        self.to_block.is_empty() && self.to_device.is_empty()
    }
}

#[derive(Default)]
struct ThreadState {
    /// What its fences have released, for its later atomic writes.
    fenced: Release,
    /// What its atomic reads have observed, for its later fences.
    observed: Release,
}

#[derive(Default)]
pub(super) struct Releases {
    block_count: u64,
    block: u32,
    /// By address: what the current value carries. A value that carries nothing has no entry.
    by_address: HashMap<usize, Release>,
    /// The addresses that the running block has given an entry.
    block_addresses: Vec<usize>,
    /// By rank. It stays empty in a block that synchronises through no atomic.
    threads: Vec<ThreadState>,
}

impl Releases {
    pub fn new(block_count: u64) -> Self {
        Self { block_count, ..Self::default() }
    }

    /// `previous_shared` are the addresses of the previous block's shared memory.
    pub fn start_block(&mut self, block: u32, previous_shared: Range<usize>) {
        for address in self.block_addresses.drain(..) {
            if previous_shared.contains(&address) {
                self.by_address.remove(&address);
            } else if let Some(release) = self.by_address.get_mut(&address) {
                release.to_block = VectorClock::default();
            }
        }
        self.block = block;
        self.threads.clear();
    }

    /// A weak store ends a release sequence.
    #[inline(always)]
    pub fn record_write(&mut self, address: usize) {
        if !self.by_address.is_empty() {
            self.by_address.remove(&address);
        }
    }

    pub fn record_fence(&mut self, order: &mut HappensBefore, rank: usize, scope: Scope) {
        acquire(order, rank, &get_thread(&mut self.threads, rank).observed, scope);
        let release = self.capture_release(order, rank, scope);
        self.threads[rank].fenced.join(&release);
    }

    pub fn record_atomic(&mut self, order: &mut HappensBefore, rank: usize, event: AtomicEvent) {
        let AtomicEvent { address, action, is_ordered } = event;
        if action == Action::AtomicStore {
            self.record_write(address);
        } else if let Some(release) = self.by_address.get(&address) {
            get_thread(&mut self.threads, rank).observed.join(release);
            if is_ordered {
                acquire(order, rank, release, Scope::Device);
            }
        }
        if action == Action::AtomicLoad {
            return;
        }
        let captured = is_ordered.then(|| self.capture_release(order, rank, Scope::Device));
        let fenced = self.threads.get(rank).map(|thread| &thread.fenced);
        if let Some(release) = captured.as_ref().or(fenced).filter(|release| !release.is_empty()) {
            let carried = self.by_address.entry(address).or_default();
            if carried.to_block.is_empty() {
                self.block_addresses.push(address);
            }
            carried.join(release);
        }
    }

    fn capture_release(&self, order: &mut HappensBefore, rank: usize, scope: Scope) -> Release {
        let mut release = Release { to_block: order.capture_clock(rank), to_device: GridClock::default() };
        if scope == Scope::Device {
            release.to_device = GridClock::from_block(self.block, release.to_block.local.clone(), self.block_count);
            release.to_device.join(&release.to_block.remote);
        }
        release
    }
}

fn get_thread(threads: &mut Vec<ThreadState>, rank: usize) -> &mut ThreadState {
    threads.resize_with(threads.len().max(rank + 1), ThreadState::default);
    &mut threads[rank]
}

fn acquire(order: &mut HappensBefore, rank: usize, release: &Release, scope: Scope) {
    let clock = order.get_clock_mut(rank);
    clock.join(&release.to_block);
    if scope == Scope::Device {
        clock.remote.join(&release.to_device);
    }
}

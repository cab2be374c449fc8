//! The global allocations that a launch has accessed.

use super::footprint::{Footprint, PAGE_WORDS};
use super::history::History;
use super::pages::Pages;
use super::snapshot::Snapshot;
use crate::byte_mask::ByteMask;
use crate::watched::WatchedRange;

/// An allocation and its access history during one launch.
pub(super) struct AccessedAllocation {
    pub footprint: Footprint,
    pub history: History,
    /// By page: whether the snapshot is known to have it.
    is_saved: Pages<bool, 1024>,
}

impl AccessedAllocation {
    /// The entry of `allocations` that contains `address`. It is inserted on the first access.
    #[inline]
    pub fn find(allocations: &mut Vec<Self>, address: usize) -> Option<&mut Self> {
        let Some(index) = allocations.iter().position(|entry| entry.footprint.watched.bytes.contains(&address)) else {
            let footprint = Footprint::new(WatchedRange::find_containing(address)?);
            return Some(allocations.push_mut(Self {
                footprint,
                history: History::default(),
                is_saved: Pages::default(),
            }));
        };
        Some(&mut allocations[index])
    }

    /// Adds the bytes `mask` of the word at index `word` to the footprint. Before a write, it saves the word's page to
    /// `snapshot`. Returns `None` if the host is out of memory.
    #[inline(always)]
    pub fn extend_footprint(&mut self, word: usize, mask: ByteMask, is_write: bool, snapshot: &Snapshot) -> Option<()> {
        if is_write && let is_saved @ false = self.is_saved.get_or_allocate(word / PAGE_WORDS)? {
            snapshot.save_page(&self.footprint.watched, word / PAGE_WORDS)?;
            *is_saved = true;
        }
        self.footprint.insert(word, mask, is_write)
    }
}

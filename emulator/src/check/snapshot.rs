//! Copies of the pages of global memory that a launch writes, so that it can be undone and run again.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::footprint::{Footprint, PAGE_WORDS};
use crate::byte_mask::{ByteMask, WORD_BYTES};
use crate::host_memory;
use crate::watched::WatchedRange;

/// The value of each word of a page, and its initialised bytes.
type Page = Vec<(u32, ByteMask)>;

/// By the address of the allocation and the index of the page.
#[derive(Default)]
pub(crate) struct Snapshot(Mutex<HashMap<(usize, usize), Page>>);

impl Snapshot {
    /// The current contents of what `footprints` have written, or `None` if the host is out of memory.
    pub fn capture<'a>(footprints: impl IntoIterator<Item = &'a Footprint>) -> Option<Self> {
        let snapshot = Self::default();
        for footprint in footprints {
            footprint
                .iterate_written_pages()
                .try_for_each(|(index, _)| snapshot.save_page(&footprint.watched, index))?;
        }
        Some(snapshot)
    }

    /// Copies a page unless there already is a copy. Each worker calls this before it first writes to the page. Returns
    /// `None` if the host is out of memory.
    pub(super) fn save_page(&self, watched: &WatchedRange, page_index: usize) -> Option<()> {
        if let Entry::Vacant(entry) = self.lock_pages().entry((watched.bytes.start, page_index)) {
            let words = page_index * PAGE_WORDS..watched.count_words().min((page_index + 1) * PAGE_WORDS);
            let bytes = words.len() * size_of::<(u32, ByteMask)>();
            entry.insert(host_memory::take(bytes, || Some(words.map(|word| watched.get_word(word)).collect()))?);
        }
        Some(())
    }

    /// Restores each word that `footprints` have written.
    pub fn restore<'a>(&self, footprints: impl IntoIterator<Item = &'a Footprint>) {
        let pages = self.lock_pages();
        for footprint in footprints {
            for (page_index, words) in footprint.iterate_written_pages() {
                let page = &pages[&(footprint.watched.bytes.start, page_index)];
                words.for_each(|word| footprint.watched.set_word(word, page[word % PAGE_WORDS]));
            }
        }
    }

    /// The offset of the first byte that differs from this snapshot, in the words that `footprint` has written. A page
    /// that this lacks is compared with `fallback`.
    pub(super) fn find_difference(&self, fallback: &Self, footprint: &Footprint) -> Option<usize> {
        let (pages, fallback_pages) = (self.lock_pages(), fallback.lock_pages());
        footprint.iterate_written_pages().find_map(|(page_index, mut words)| {
            let key = (footprint.watched.bytes.start, page_index);
            let page = pages.get(&key).unwrap_or_else(|| &fallback_pages[&key]);
            words.find_map(|word| {
                let difference = page[word % PAGE_WORDS].0 ^ footprint.watched.get_word(word).0;
                (difference != 0).then(|| WORD_BYTES * word + difference.trailing_zeros() as usize / 8)
            })
        })
    }

    fn lock_pages(&self) -> MutexGuard<'_, HashMap<(usize, usize), Page>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! Which bytes of an allocation a range of blocks has read and written.

use std::collections::HashMap;
use std::sync::Arc;

use super::pages::Pages;
use crate::byte_mask::{ByteMask, WORD_BYTES};
use crate::watched::WatchedRange;

/// The words in a page of a footprint, and of a snapshot.
pub(super) const PAGE_WORDS: usize = 256;

pub(crate) struct Footprint {
    pub(super) watched: Arc<WatchedRange>,
    /// By word: the mask of its accessed bytes in the low four bits, and that of its written bytes in the high four.
    masks: Pages<u8, PAGE_WORDS>,
}

impl Footprint {
    pub(super) fn new(watched: Arc<WatchedRange>) -> Self {
        Self { watched, masks: Pages::default() }
    }

    /// Adds the bytes `mask` of the word at index `word`. Returns `None` if the host is out of memory.
    #[inline(always)]
    pub(super) fn insert(&mut self, word: usize, mask: ByteMask, is_write: bool) -> Option<()> {
        self.masks.get_or_allocate(word).map(|masks| *masks |= mask.0 | if is_write { mask.0 << WORD_BYTES } else { 0 })
    }

    /// Each page that has a written byte: its index, and the indices of its words that have one.
    pub(super) fn iterate_written_pages(&self) -> impl Iterator<Item = (usize, impl Iterator<Item = usize>)> {
        let is_written = |masks: &u8| masks >> WORD_BYTES != 0;
        self.masks.iterate_pages().filter(move |(_, page)| page.iter().any(is_written)).map(move |(index, page)| {
            (index, (index * PAGE_WORDS..).zip(page).filter(move |(_, masks)| is_written(masks)).map(|(word, _)| word))
        })
    }
}

/// Whether one of `footprints` has written a byte that another has accessed.
pub(crate) fn have_conflict(footprints: &[Footprint]) -> bool {
    let mut unions = HashMap::new();
    footprints.iter().any(|footprint| {
        footprint.masks.iterate_pages().any(|(page_index, page)| {
            let union = unions.entry((footprint.watched.bytes.start, page_index)).or_insert([0_u8; PAGE_WORDS]);
            let mut conflicts = 0;
            for (earlier, &masks) in union.iter_mut().zip(page) {
                conflicts |= *earlier >> WORD_BYTES & masks | masks >> WORD_BYTES & *earlier;
                *earlier |= masks;
            }
            conflicts != 0
        })
    })
}

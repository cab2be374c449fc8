//! The registry of watched allocations: their address ranges, and which of their bytes are initialised.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::byte_mask::{ByteMask, WORD_BYTES};
use crate::process::PerProcess;
use crate::storage::{self, POISON};

/// The state of a watched allocation, which persists across launches: one [`ByteMask`] per word.
pub(crate) struct WatchedRange {
    pub bytes: Range<usize>,
    written: Vec<AtomicU8>,
}

fn lock_registry() -> MutexGuard<'static, BTreeMap<usize, Arc<WatchedRange>>> {
    static REGISTRY: PerProcess<Mutex<BTreeMap<usize, Arc<WatchedRange>>>> = PerProcess::new(Mutex::default);
    REGISTRY.get().lock().unwrap_or_else(PoisonError::into_inner)
}

impl WatchedRange {
    /// Registers the address range `bytes`. Returns `None` if the host is out of memory.
    pub fn register(bytes: Range<usize>) -> Option<()> {
        let mut written = Vec::new();
        written.try_reserve_exact(bytes.len().div_ceil(WORD_BYTES)).ok()?;
        written.resize_with(bytes.len().div_ceil(WORD_BYTES), AtomicU8::default);
        lock_registry().insert(bytes.start, Arc::new(Self { bytes, written }));
        Some(())
    }

    pub fn unregister(address: usize) {
        lock_registry().remove(&address);
    }

    pub fn find_containing(address: usize) -> Option<Arc<Self>> {
        lock_registry()
            .range(..=address)
            .next_back()
            .map(|(_, watched)| watched)
            .filter(|entry| entry.bytes.contains(&address))
            .cloned()
    }

    /// The number of its words.
    pub fn count_words(&self) -> usize {
        self.written.len()
    }

    /// The value of the word at index `word`, and its marked bytes.
    #[inline]
    pub fn get_word(&self, word: usize) -> (u32, ByteMask) {
        let marked = ByteMask(self.written[word].load(Relaxed));
        // SAFETY: a word that has a mask lies in the allocation.
        (unsafe { storage::read_words::<1>(self.bytes.start + WORD_BYTES * word) }[0], marked)
    }

    /// The inverse of [`get_word`](Self::get_word).
    pub fn set_word(&self, word: usize, (value, marked): (u32, ByteMask)) {
        self.written[word].store(marked.0, Relaxed);
        // SAFETY: a word that has a mask lies in the allocation.
        unsafe { storage::write_words(self.bytes.start + WORD_BYTES * word, [value]) }
    }

    /// The initialised bytes of the word at index `word`.
    #[inline]
    pub fn get_initialized_bytes(&self, word: usize) -> ByteMask {
        let marked = ByteMask(self.written[word].load(Relaxed));
        if marked == ByteMask::FULL || self.has_unmarked_write(word, marked) { ByteMask::FULL } else { marked }
    }

    /// Whether a byte of `word` outside `marked` differs from the poison, as after a write through a raw address. All
    /// such bytes then count as written, since a byte of a valid value can equal the poison's.
    #[inline]
    fn has_unmarked_write(&self, word: usize, marked: ByteMask) -> bool {
        let difference = (self.get_word(word).0 ^ POISON).to_le_bytes();
        (!marked).indices().any(|index| difference[index] != 0)
    }

    /// Marks the bytes `mask` of the word at index `word`. Call it before the write, which could hide an unmarked one.
    #[inline]
    pub fn mark_written(&self, word: usize, mask: ByteMask) {
        if mask == ByteMask::FULL {
            self.written[word].store(mask.0, Relaxed);
        } else {
            self.written[word].fetch_or(mask.0 | self.get_initialized_bytes(word).0, Relaxed);
        }
    }

    /// As [`mark_written`](Self::mark_written), for the bytes at `offsets` from the start of the allocation.
    pub fn mark_range_written(&self, offsets: Range<usize>) {
        let head_end = offsets.start.next_multiple_of(WORD_BYTES).min(offsets.end);
        let tail_start = (offsets.end - offsets.end % WORD_BYTES).max(head_end);
        for part in [offsets.start..head_end, tail_start..offsets.end].into_iter().filter(|part| !part.is_empty()) {
            self.mark_written(part.start / WORD_BYTES, ByteMask::new(part.start, part.len()));
        }
        let whole_words = &self.written[head_end / WORD_BYTES..tail_start / WORD_BYTES];
        whole_words.iter().for_each(|mask| mask.store(ByteMask::FULL.0, Relaxed));
    }
}

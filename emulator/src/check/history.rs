//! Shadow memory for race detection: the recorded accesses to each location.
//!
//! A word has one set of records until a sub-word access touches it. It is then *refined*: each of its bytes gets a
//! copy of that set. So a launch that accesses only whole words allocates no record for a byte.

use std::hint;

use super::order::HappensBefore;
use super::pages::Pages;
use super::record::Access;
use crate::byte_mask::{ByteMask, WORD_BYTES};
use crate::error::Action;

/// One optional access per location. Most locations are only written, or only read once.
type Slots = Pages<Option<Access>, 64>;

/// Why an access cannot be recorded.
pub(super) enum RecordError {
    /// It races with the `earlier` access, first at the byte offset `byte`.
    Race {
        earlier: Access,
        byte: usize,
    },
    OutOfMemory,
}

/// The access history of an allocation, or of shared memory.
#[derive(Default)]
pub(super) struct History {
    /// Indexed by word. The records of a refined word are stale.
    words: Records,
    /// Indexed by byte offset. Only those of refined words are used.
    bytes: Records,
    /// A bit set of the refined words, which ends at the last of them.
    refined: Vec<u64>,
}

impl History {
    /// Checks and records an access to the bytes `mask` of the word at index `word`.
    #[inline(always)]
    pub fn record(
        &mut self,
        word: usize,
        mask: ByteMask,
        access: Access,
        order: &HappensBefore,
    ) -> Result<(), RecordError> {
        let is_refined = self.is_refined(word);
        if mask == ByteMask::FULL && !is_refined {
            return self.words.record(word, WORD_BYTES * word, access, order);
        }
        // This path stays inline: a call would move `access` from registers to the stack, on the word path too.
        hint::cold_path();
        if !is_refined {
            self.refine_word(word).ok_or(RecordError::OutOfMemory)?;
        }
        for byte in mask.indices().map(|index| WORD_BYTES * word + index) {
            self.bytes.record(byte, byte, access, order)?;
        }
        Ok(())
    }

    /// The bytes of the word at index `word` that have a recorded write.
    #[inline(always)]
    pub fn get_written_bytes(&self, word: usize) -> ByteMask {
        if self.is_refined(word) {
            ByteMask::from_fn(|index| self.bytes.writes.get(WORD_BYTES * word + index).is_some())
        } else if self.words.writes.get(word).is_some() {
            ByteMask::FULL
        } else {
            ByteMask::EMPTY
        }
    }

    /// The last access that may have changed the byte at offset `byte`.
    pub fn find_last_writer(&self, byte: usize) -> Option<&Access> {
        let word = byte / WORD_BYTES;
        let (records, index) = if self.is_refined(word) { (&self.bytes, byte) } else { (&self.words, word) };
        let slots = [&records.last, &records.widest_scope, &records.writes];
        slots.into_iter().filter_map(|slots| slots.get(index)).find(|access| !access.action.is_load())
    }

    /// Calls `update` on the last write to the word at index `word`, or to each of its bytes if it is refined.
    #[inline]
    pub fn update_writes(&mut self, word: usize, update: impl Fn(&mut Access)) {
        let (records, indices) = if self.is_refined(word) {
            (&mut self.bytes, WORD_BYTES * word..WORD_BYTES * (word + 1))
        } else {
            (&mut self.words, word..word + 1)
        };
        for index in indices {
            if let Some(Some(write)) = records.writes.slot(index) {
                update(write);
            }
        }
    }

    pub fn clear(&mut self) {
        self.words.slots_mut().into_iter().chain(self.bytes.slots_mut()).for_each(Slots::clear_all);
        self.refined.clear();
    }

    #[inline(always)]
    fn is_refined(&self, word: usize) -> bool {
        self.refined.get(word / 64).is_some_and(|bits| bits >> (word % 64) & 1 == 1)
    }

    /// Copies the records of the word at index `word` to its bytes. Returns `None` if the host is out of memory.
    #[inline(never)]
    fn refine_word(&mut self, word: usize) -> Option<()> {
        for (word_slots, byte_slots) in self.words.slots_mut().into_iter().zip(self.bytes.slots_mut()) {
            let Some(&access) = word_slots.get(word) else { continue };
            for byte in WORD_BYTES * word..WORD_BYTES * (word + 1) {
                *byte_slots.get_or_allocate(byte)? = Some(access);
            }
        }
        let missing_len = (word / 64 + 1).saturating_sub(self.refined.len());
        self.refined.try_reserve(missing_len).ok()?;
        self.refined.resize(self.refined.len() + missing_len, 0);
        self.refined[word / 64] |= 1 << (word % 64);
        Some(())
    }
}

/// Up to three accesses for each location, which is a word or a byte.
#[derive(Default)]
struct Records {
    writes: Slots,
    /// The last read or atomic since the last write, and the latest of those with the greatest `sync_scope` from it. A
    /// thread that races with any read races with one of these two, unless mbarriers or atomics order it after both.
    last: Slots,
    widest_scope: Slots,
}

impl Records {
    /// Checks and records an access to the location `index`, which starts at the byte offset `byte`.
    #[inline(always)]
    fn record(&mut self, index: usize, byte: usize, access: Access, order: &HappensBefore) -> Result<(), RecordError> {
        let (write, last, widest_scope) = (self.writes.get(index), self.last.get(index), self.widest_scope.get(index));
        let check = |earlier: Option<&Access>| match earlier {
            Some(earlier) if earlier.races_with(&access, order) => Err(RecordError::Race { earlier: *earlier, byte }),
            _ => Ok(()),
        };
        check(write)?;
        check(last)?;
        check(widest_scope)?;
        if access.is_read_or_atomic() {
            if access.action != Action::Read {
                self.prepare_atomic(index, access).ok_or(RecordError::OutOfMemory)?;
            }
            let (last, widest_scope) = (self.last.get(index), self.widest_scope.get(index));
            let sync_scope = |read: Option<&Access>| read.map_or(0, |read| read.sync_scope(&access, order));
            if let Some(&last) = last.filter(|_| sync_scope(last) >= sync_scope(widest_scope).max(1)) {
                *self.widest_scope.get_or_allocate(index).ok_or(RecordError::OutOfMemory)? = Some(last);
            }
            *self.last.get_or_allocate(index).ok_or(RecordError::OutOfMemory)? = Some(access);
        } else {
            *self.writes.get_or_allocate(index).ok_or(RecordError::OutOfMemory)? = Some(access);
            self.last.clear(index);
            self.widest_scope.clear(index);
        }
        Ok(())
    }

    /// An atomic store can be the first write. A read-modify-write observes the earlier atomic writes, so whatever it
    /// happens before, they do too: it replaces their records.
    fn prepare_atomic(&mut self, index: usize, access: Access) -> Option<()> {
        let is_replaced = |earlier: &Access| {
            access.action == Action::Atomic && matches!(earlier.action, Action::Atomic | Action::AtomicStore)
        };
        if self.writes.get(index).map_or(access.action == Action::AtomicStore, is_replaced) {
            *self.writes.get_or_allocate(index)? = Some(access);
        }
        for slots in [&mut self.last, &mut self.widest_scope] {
            if slots.get(index).is_some_and(is_replaced) {
                slots.clear(index);
            }
        }
        Some(())
    }

    fn slots_mut(&mut self) -> [&mut Slots; 3] {
        [&mut self.writes, &mut self.last, &mut self.widest_scope]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_with_a_sub_word_access_has_byte_records() {
        let (mut history, order) = (History::default(), HappensBefore::new(1));
        let write = Access { block: 0, time: 0, line: 0, thread: 0, actor: 0, action: Action::Write, in_flight: false };
        let find_byte_records =
            |history: &History| Vec::from_iter((0..400).filter(|&byte| history.bytes.writes.get(byte).is_some()));

        assert!((0..100).all(|word| history.record(word, ByteMask::FULL, write, &order).is_ok()));
        assert_eq!((find_byte_records(&history), history.refined.capacity()), (vec![], 0));

        assert!(history.record(70, ByteMask::new(281, 1), write, &order).is_ok());
        assert_eq!(find_byte_records(&history), [280, 281, 282, 283]);
    }
}

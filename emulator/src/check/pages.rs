//! A sparse array, in lazily allocated pages.

use crate::host_memory;

/// One `T` per index, in pages of `LEN`. An index whose page is not allocated has no value.
pub(super) struct Pages<T, const LEN: usize>(Vec<Option<Box<[T; LEN]>>>);

impl<T, const LEN: usize> Default for Pages<T, LEN> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy + Default, const LEN: usize> Pages<T, LEN> {
    #[inline(always)]
    pub fn get_page(&self, page_index: usize) -> Option<&[T; LEN]> {
        self.0.get(page_index)?.as_deref()
    }

    /// The allocated pages, with their indices.
    pub fn iterate_pages(&self) -> impl Iterator<Item = (usize, &[T; LEN])> {
        (0..self.0.len()).filter_map(|page_index| Some((page_index, self.get_page(page_index)?)))
    }

    /// The slot of `index`, if its page is allocated.
    #[inline(always)]
    pub fn slot(&mut self, index: usize) -> Option<&mut T> {
        Some(&mut self.0.get_mut(index / LEN)?.as_mut()?[index % LEN])
    }

    /// The slot of `index`, or `None` if the host is out of memory.
    #[inline(always)]
    pub fn get_or_allocate(&mut self, index: usize) -> Option<&mut T> {
        if self.slot(index).is_none() {
            self.allocate_page(index / LEN);
        }
        self.slot(index)
    }

    #[inline(always)]
    pub fn clear(&mut self, index: usize) {
        if let Some(slot) = self.slot(index) {
            *slot = T::default();
        }
    }

    pub fn clear_all(&mut self) {
        self.0.iter_mut().flatten().for_each(|page| page.fill(T::default()));
    }

    /// Does nothing if the host is out of memory.
    #[cold]
    fn allocate_page(&mut self, page_index: usize) {
        let missing_pages = (page_index + 1).saturating_sub(self.0.len());
        host_memory::take(size_of::<[T; LEN]>() + missing_pages * size_of::<usize>(), || {
            self.0.try_reserve(missing_pages).ok()?;
            self.0.resize(self.0.len() + missing_pages, None);
            self.0[page_index] = Some(Box::new([T::default(); LEN]));
            Some(())
        });
    }
}

impl<T: Copy, const LEN: usize> Pages<Option<T>, LEN> {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.get_page(index / LEN)?[index % LEN].as_ref()
    }
}

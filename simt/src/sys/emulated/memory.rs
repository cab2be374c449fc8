//! Loads and stores.

use warpmat_emulator::memory::{self, AccessLocation};
use warpmat_emulator::{Action, Problem, Space, thread};

use crate::{Scalar, Vector};

#[expect(non_camel_case_types, reason = "it mirrors a module of the PTX backend")]
pub type global = StateSpace<false>;
#[expect(non_camel_case_types, reason = "it mirrors a module of the PTX backend")]
pub type shared = StateSpace<true>;

/// The accesses to one state space.
pub struct StateSpace<const SHARED: bool>;

impl<const SHARED: bool> StateSpace<SHARED> {
    pub(super) const SPACE: Space = if SHARED { Space::Shared } else { Space::Global };

    /// Faults unless `count` elements of a row, starting `at`, lie inside `bounds`.
    #[inline(always)]
    #[track_caller]
    pub fn check_bounds(at: (usize, usize), count: usize, bounds: (usize, usize)) {
        if at.0 >= bounds.0 || at.1.saturating_add(count) > bounds.1 {
            Self::out_of_bounds(at, count, bounds);
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn out_of_bounds(at: (usize, usize), count: usize, bounds: (usize, usize)) -> ! {
        thread::fault(Problem::OutOfBounds { space: Self::SPACE, at, size: (1, count), bounds })
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn load<T: Scalar>(address: usize, at: (usize, usize)) -> T {
        let location = AccessLocation::new(address, at);
        // SAFETY: the caller guarantees that `address` is valid.
        unsafe {
            match size_of::<T>() {
                1 => T::from_raw(memory::load::<u8>(Self::SPACE, location).into()),
                2 => T::from_raw(memory::load::<u16>(Self::SPACE, location).into()),
                4 => from_words(&memory::load::<[u32; 1]>(Self::SPACE, location)),
                _ => from_words(&memory::load::<[u32; 2]>(Self::SPACE, location)),
            }
        }
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn store<T: Scalar>(address: usize, at: (usize, usize), value: T) {
        let location = AccessLocation::new(address, at);
        // SAFETY: the caller guarantees that `address` is valid.
        unsafe {
            match size_of::<T>() {
                1 => memory::store(Self::SPACE, location, value.to_raw() as u8),
                2 => memory::store(Self::SPACE, location, value.to_raw() as u16),
                4 => memory::store::<[u32; 1]>(Self::SPACE, location, to_words(&[value])),
                _ => memory::store::<[u32; 2]>(Self::SPACE, location, to_words(&[value])),
            }
        }
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn load_vector<T: Scalar>(address: usize, at: (usize, usize)) -> Vector<T> {
        // SAFETY: the caller guarantees that `address` is valid.
        Vector::from_words(unsafe { memory::load(Self::SPACE, AccessLocation::new(address, at)) })
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn store_vector<T: Scalar>(address: usize, at: (usize, usize), vector: Vector<T>) {
        // SAFETY: the caller guarantees that `address` is valid.
        unsafe { memory::store(Self::SPACE, AccessLocation::new(address, at), vector.to_words()) }
    }
}

#[inline(always)]
#[track_caller]
pub fn skip_load(bytes: usize) {
    memory::record_masked_access(Action::Read, Space::Global, bytes);
}

#[inline(always)]
#[track_caller]
pub fn skip_store(bytes: usize) {
    memory::record_masked_access(Action::Write, Space::Global, bytes);
}

const _: () = assert!(cfg!(target_endian = "little"), "emulated memory is little-endian, as a GPU's is");

#[inline(always)]
pub(super) fn from_words<T: Scalar>(words: &[u32]) -> T {
    T::from_raw(words.iter().rfold(0, |raw, &word| raw << 32 | u64::from(word)))
}

/// For elements of 4 or 8 bytes.
#[inline(always)]
pub(super) fn to_words<T: Scalar, const N: usize>(values: &[T]) -> [u32; N] {
    let words_per_value = size_of::<T>() / 4;
    core::array::from_fn(|word| (values[word / words_per_value].to_raw() >> (word % words_per_value * 32)) as u32)
}

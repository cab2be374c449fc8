//! The host representation of emulated memory: relaxed atomic 32-bit words. No observer sees these accesses.

use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::byte_mask::WORD_BYTES;
use crate::process::PerProcess;

/// The fill value of each word of uninitialised memory. Reading it corrupts a result visibly.
///
/// Both halves are quiet NaNs as `f16` and as `bf16`, and so is the word as an `f32`, and two words as an `f64`. As an
/// integer of 16 bits or more it is within 0.2% of the signed maximum, and each byte is at least 127.
pub const POISON: u32 = 0x7ffa_7fde;

/// The value that one load or store moves: a `u8`, a `u16`, or an array of 1, 2 or 4 words.
pub trait Bits: RawAccess {}

impl<T: RawAccess> Bits for T {}

/// Loads and stores that bypass the observers. Other crates cannot name this trait, so it seals [`Bits`].
pub trait RawAccess: Copy {
    /// # Safety
    ///
    /// `address` is a multiple of the size of `Self`, and the bytes lie inside a live allocation.
    unsafe fn read(address: usize) -> Self;

    /// # Safety
    ///
    /// As [`read`](Self::read).
    unsafe fn write(self, address: usize);
}

impl<const N: usize> RawAccess for [u32; N] {
    #[inline(always)]
    unsafe fn read(address: usize) -> Self {
        const { assert!(matches!(N, 1 | 2 | 4), "a load moves 1, 2 or 4 words") };
        // SAFETY: guaranteed by the caller.
        unsafe { read_words(address) }
    }

    #[inline(always)]
    unsafe fn write(self, address: usize) {
        const { assert!(matches!(N, 1 | 2 | 4), "a store moves 1, 2 or 4 words") };
        // SAFETY: guaranteed by the caller.
        unsafe { write_words(address, self) }
    }
}

/// Racing atomic accesses of different sizes are undefined behaviour in Rust, so these access the whole word. A store
/// is an atomic read-modify-write, because a block on another core may be writing the word's other bytes.
macro_rules! impl_sub_word_access {
    ($($integer:ty),*) => {$(
        impl RawAccess for $integer {
            #[inline]
            unsafe fn read(address: usize) -> Self {
                // SAFETY: guaranteed by the caller.
                let (word, shift) = unsafe { find_containing_word(address) };
                (word.load(Ordering::Relaxed) >> shift) as Self
            }

            #[inline]
            unsafe fn write(self, address: usize) {
                // SAFETY: guaranteed by the caller.
                let (word, shift) = unsafe { find_containing_word(address) };
                let (mask, bits) = (u32::from(Self::MAX) << shift, u32::from(self) << shift);
                word.update(Ordering::Relaxed, Ordering::Relaxed, |previous| previous & !mask | bits);
            }
        }
    )*};
}

impl_sub_word_access!(u8, u16);

/// The word that contains the byte at `address`, and the index of that byte's lowest bit in it.
#[inline]
unsafe fn find_containing_word<'a>(address: usize) -> (&'a AtomicU32, usize) {
    let byte_index = address % WORD_BYTES;
    // SAFETY: the caller guarantees that `address` lies in an `Allocation`, which consists of whole words.
    (unsafe { &words::<1>(address - byte_index)[0] }, 8 * byte_index)
}

/// A load that bypasses the observers.
#[inline]
pub(crate) unsafe fn read_words<const N: usize>(address: usize) -> [u32; N] {
    // SAFETY: guaranteed by the caller.
    unsafe { words::<N>(address) }.each_ref().map(|word| word.load(Ordering::Relaxed))
}

/// A store that bypasses the observers.
#[inline]
pub(crate) unsafe fn write_words<const N: usize>(address: usize, values: [u32; N]) {
    // SAFETY: guaranteed by the caller.
    for (word, value) in unsafe { words::<N>(address) }.iter().zip(values) {
        word.store(value, Ordering::Relaxed);
    }
}

/// Replaces the value of the 4 or 8 `bytes` at `address` with `change(value)` unless that is `None`, and returns the
/// previous value. It is sequentially consistent with other such updates.
pub(crate) unsafe fn update_atomically(address: usize, bytes: usize, change: &dyn Fn(u64) -> Option<u64>) -> u64 {
    /// Two words cannot be updated in one instruction, so each pair has one of these locks.
    static LOCKS: PerProcess<[Mutex<()>; 31]> = PerProcess::new(Default::default);

    if bytes == WORD_BYTES {
        // SAFETY: guaranteed by the caller.
        let [word] = unsafe { words(address) };
        let change = |value: u32| change(value.into()).map(|next| next as u32);
        return word.try_update(Ordering::SeqCst, Ordering::SeqCst, change).unwrap_or_else(|value| value).into();
    }
    let locks = LOCKS.get();
    let _guard = locks[address % locks.len()].lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: guaranteed by the caller.
    unsafe {
        let [low, high] = read_words(address);
        let previous = u64::from(high) << 32 | u64::from(low);
        change(previous).inspect(|&next| write_words(address, [next as u32, (next >> 32) as u32]));
        previous
    }
}

#[inline]
unsafe fn words<'a, const N: usize>(address: usize) -> &'a [AtomicU32; N] {
    // SAFETY: the caller guarantees that the address is aligned, and lies in an `Allocation`, which holds atomics.
    unsafe { &*ptr::with_exposed_provenance(address) }
}

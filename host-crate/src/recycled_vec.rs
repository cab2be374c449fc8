//! Short vectors whose heap memory each thread reuses.
//!
//! An expression is moved at each operator and each stage of its compilation. With inline storage those copies would
//! take most of a small call's time, and with plain `Vec`s the allocator would.

use std::cell::RefCell;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

/// The capacity of a new vector. One that has grown past it is not reused.
pub(crate) const RECYCLED_CAPACITY: usize = 32;

/// The most unused vectors that a thread keeps, for each element type.
const MAX_FREE_VECTORS: usize = 16;

/// An element type that has a free list. [`impl_recyclable`] implements it.
pub(crate) trait Recyclable: Sized + 'static {
    const FREE_LIST: &'static LocalKey<RefCell<Vec<Vec<Self>>>>;
}

macro_rules! impl_recyclable {
    ($type:ty) => {
        impl $crate::recycled_vec::Recyclable for $type {
            const FREE_LIST: &'static std::thread::LocalKey<std::cell::RefCell<Vec<Vec<Self>>>> = {
                thread_local!(static VECTORS: std::cell::RefCell<Vec<Vec<$type>>> = const { std::cell::RefCell::new(Vec::new()) });
                &VECTORS
            };
        }
    };
}

pub(crate) use impl_recyclable;

/// A `Vec` that comes from this thread's free list, and returns to the free list of the thread that drops it.
pub(crate) struct RecycledVec<T: Recyclable>(Vec<T>);

impl<T: Recyclable> RecycledVec<T> {
    #[inline]
    pub fn new() -> Self {
        // The free list is gone while the thread's variables are being destroyed.
        let reused = T::FREE_LIST.try_with(|list| list.borrow_mut().pop()).ok().flatten();
        Self(reused.unwrap_or_else(|| Vec::with_capacity(RECYCLED_CAPACITY)))
    }
}

impl<T: Recyclable> Drop for RecycledVec<T> {
    #[inline]
    fn drop(&mut self) {
        self.0.clear();
        let _ = T::FREE_LIST.try_with(|list| {
            let mut list = list.borrow_mut();
            if list.len() < MAX_FREE_VECTORS && self.0.capacity() == RECYCLED_CAPACITY {
                list.push(mem::take(&mut self.0));
            }
        });
    }
}

impl<T: Recyclable + Clone> Clone for RecycledVec<T> {
    fn clone(&self) -> Self {
        let mut clone = Self::new();
        clone.extend_from_slice(self);
        clone
    }
}

impl<T: Recyclable> Deref for RecycledVec<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T: Recyclable> DerefMut for RecycledVec<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

//! Values that threads can exchange: a scalar, or an aggregate of scalars.

use core::marker::PhantomData;

use crate::{Scalar, Shared, for_each_tuple};

/// A type that shuffles and collectives can move between threads, one scalar at a time.
///
/// It is a [`Scalar`], a `bool` or a `usize`, or an array, a tuple or a `#[derive(Value)]` struct of `Value`s.
///
/// ```
/// #[derive(Clone, Copy, warpmat_simt::Value)]
/// struct Maximum {
///     value: f32,
///     index: u32,
/// }
/// ```
///
/// # Safety
///
/// [`map_scalars`](Self::map_scalars) visits the same sequence of types for every value, and does nothing else. They
/// number `SCALAR_COUNT`, and their sizes add up to `BYTES`.
pub unsafe trait Value: Copy {
    /// The number of its scalars.
    const SCALAR_COUNT: usize;
    /// Their total size.
    const BYTES: usize;

    /// Replaces each scalar, in order, with what `map` returns for it.
    #[track_caller]
    fn map_scalars(self, map: &mut impl ScalarMap) -> Self;
}

/// A function from each scalar type to itself.
pub trait ScalarMap {
    /// The replacement of `scalar`.
    #[track_caller]
    fn apply<T: Scalar>(&mut self, scalar: T) -> T;
}

// SAFETY: it visits one `T`.
unsafe impl<T: Scalar> Value for T {
    const SCALAR_COUNT: usize = 1;
    const BYTES: usize = size_of::<T>();

    #[inline(always)]
    fn map_scalars(self, map: &mut impl ScalarMap) -> Self {
        map.apply(self)
    }
}

macro_rules! impl_through_scalar {
    ($($type:ty: $scalar:ty, $from_scalar:expr;)*) => {$(
        // SAFETY: it visits one scalar.
        unsafe impl Value for $type {
            const SCALAR_COUNT: usize = 1;
            const BYTES: usize = size_of::<$scalar>();

            #[inline(always)]
            fn map_scalars(self, map: &mut impl ScalarMap) -> Self {
                $from_scalar(map.apply(self as $scalar))
            }
        }
    )*};
}

impl_through_scalar! {
    bool: u32, |word| word != 0;
    usize: u64, |word| word as usize;
}

// SAFETY: it visits each item once.
unsafe impl<V: Value, const N: usize> Value for [V; N] {
    const SCALAR_COUNT: usize = N * V::SCALAR_COUNT;
    const BYTES: usize = N * V::BYTES;

    #[inline(always)]
    fn map_scalars(mut self, map: &mut impl ScalarMap) -> Self {
        for item in &mut self {
            *item = item.map_scalars(map);
        }
        self
    }
}

macro_rules! impl_tuple {
    ($($type:ident $index:tt)*) => {
        // SAFETY: it visits each field once.
        unsafe impl<$($type: Value),*> Value for ($($type,)*) {
            const SCALAR_COUNT: usize = 0 $(+ $type::SCALAR_COUNT)*;
            const BYTES: usize = 0 $(+ $type::BYTES)*;

            #[inline(always)]
            fn map_scalars(self, map: &mut impl ScalarMap) -> Self {
                ($(self.$index.map_scalars(map),)*)
            }
        }
    };
}

for_each_tuple!(impl_tuple);

/// An array of `len` values in shared memory, which takes `len * V::BYTES` bytes. Each scalar has a plane of its own
/// (a structure of arrays), so consecutive indices have no bank conflict.
#[derive(Clone, Copy)]
pub(crate) struct SharedValues<V> {
    memory: Shared<u32>,
    /// A multiple of 8, which aligns every plane.
    len: usize,
    value: PhantomData<V>,
}

impl<V: Value> SharedValues<V> {
    #[inline(always)]
    pub fn new(memory: Shared<u32>, len: usize) -> Self {
        Self { memory, len, value: PhantomData }
    }

    #[inline(always)]
    #[track_caller]
    pub fn store(self, index: usize, value: V) {
        value.map_scalars(&mut PlaneAccess::<true> { memory: self.memory, len: self.len, index, plane_offset: 0 });
    }

    /// `template` is any value: only its type is used.
    #[inline(always)]
    #[track_caller]
    pub fn load(self, index: usize, template: V) -> V {
        template.map_scalars(&mut PlaneAccess::<false> { memory: self.memory, len: self.len, index, plane_offset: 0 })
    }
}

struct PlaneAccess<const IS_STORE: bool> {
    memory: Shared<u32>,
    len: usize,
    index: usize,
    /// In bytes.
    plane_offset: usize,
}

impl<const IS_STORE: bool> ScalarMap for PlaneAccess<IS_STORE> {
    #[inline(always)]
    fn apply<T: Scalar>(&mut self, scalar: T) -> T {
        let (column, plane_start) = (self.memory.cast::<T>().skip(self.index), self.plane_offset / size_of::<T>());
        self.plane_offset += self.len * size_of::<T>();
        if IS_STORE {
            column.store(plane_start, scalar);
            scalar
        } else {
            column.load(plane_start)
        }
    }
}

//! Loading and storing four adjacent elements of any type at a [`Cursor`].

use warpmat_simt::{Cursor, Scalar, Vector};

use crate::narrow;
use crate::strip::{QUAD, Quad};

/// Whether the four elements from `cursor` on can be accessed as aligned vectors, or packed.
#[inline(always)]
pub fn starts_quad<T: Scalar>(cursor: Cursor<T>) -> bool {
    if T::DTYPE.is_narrow() { narrow::starts_packed(cursor) } else { cursor.starts_vector() }
}

#[inline(always)]
pub fn load_quad<T: Scalar>(cursor: Cursor<T>) -> Quad<T> {
    if T::DTYPE.is_narrow() {
        let bits = narrow::load_packed(cursor);
        return core::array::from_fn(|col| narrow::unpack(bits, col));
    }
    let mut quad = [T::ZERO; QUAD];
    for col in (0..QUAD / T::LANES).map(|vector| vector * T::LANES) {
        cursor.moved(0, col as isize).load_vector().write_to(&mut quad[col..]);
    }
    quad
}

/// Stores the elements of `quad` whose bit is set in `mask`.
#[inline(always)]
pub fn store_quad<T: Scalar>(cursor: Cursor<T>, quad: Quad<T>, mask: u32) {
    if (mask != (1 << QUAD) - 1) | !starts_quad(cursor) {
        for col in 0..QUAD {
            if mask >> col & 1 == 1 {
                cursor.moved(0, col as isize).store(quad[col]);
            }
        }
    } else if T::DTYPE.is_narrow() {
        narrow::store_packed(cursor, |col| quad[col]);
    } else {
        for col in (0..QUAD / T::LANES).map(|vector| vector * T::LANES) {
            cursor.moved(0, col as isize).store_vector(Vector::from_slice(&quad[col..]));
        }
    }
}

//! Plans for data movement. A flip or a rotation is a copy of a region whose strides are negated or swapped.
//!
//! They only move bits, so they depend on an element's width alone.

mod narrow;
mod words;

use warpmat_simt::{Scalar, View, ViewMut};

use self::narrow::{concatenate_narrow, copy_narrow};
use self::words::{concatenate_words, copy_words};
use super::{Dense, Queue, Region};
use crate::Result;

/// Copies `source` to `out`, which has the same shape and does not overlap it.
pub(crate) fn copy<T: Scalar>(queue: &mut impl Queue, out: Region<T>, source: Region<T>) -> Result<()> {
    match size_of::<T>() {
        _ if out.len() == 0 => Ok(()),
        1 => copy_narrow::<u8>(queue, out.reinterpret(), source.reinterpret()),
        2 => copy_narrow::<u16>(queue, out.reinterpret(), source.reinterpret()),
        4 => copy_words::<u32>(queue, out.reinterpret(), source.reinterpret()),
        _ => copy_words::<u64>(queue, out.reinterpret(), source.reinterpret()),
    }
}

/// Concatenates `sources` into `out`: vertically if `is_vertical`, else horizontally.
pub(crate) fn concatenate<T: Scalar>(
    queue: &mut impl Queue,
    out: Dense<T>,
    sources: impl Iterator<Item = Region<T>> + Clone,
    is_vertical: bool,
) -> Result<()> {
    let (address, shape, sources) = (out.address(), out.shape(), sources.filter(|source| source.len() > 0));
    match size_of::<T>() {
        1 => concatenate_narrow::<u8>(queue, Dense::new(address, shape), sources.map(Region::reinterpret), is_vertical),
        2 => {
            concatenate_narrow::<u16>(queue, Dense::new(address, shape), sources.map(Region::reinterpret), is_vertical)
        }
        4 => concatenate_words::<u32>(queue, Dense::new(address, shape), sources.map(Region::reinterpret), is_vertical),
        _ => concatenate_words::<u64>(queue, Dense::new(address, shape), sources.map(Region::reinterpret), is_vertical),
    }
}

/// `region` if it is contiguous, or else a contiguous copy in scratch memory.
pub(crate) fn make_contiguous<T: Scalar>(queue: &mut impl Queue, region: Region<T>) -> Result<Dense<T>> {
    if let Some(dense) = region.dense() {
        return Ok(dense);
    }
    let dense = queue.scratch(region.shape)?;
    copy(queue, dense.into(), region).map(|()| dense)
}

/// `region` if it is a pitched view, or else a contiguous copy in scratch memory.
pub(super) fn to_pitched_view<T: Scalar>(queue: &mut impl Queue, region: Region<T>) -> Result<View<T>> {
    region.pitched().map_or_else(|| make_contiguous(queue, region).map(Dense::view), |view| Ok(*view))
}

/// Calls `write` on `out` if it is a pitched view, or else on scratch memory that is then copied to `out`.
pub(super) fn write_pitched<T: Scalar, Q: Queue>(
    queue: &mut Q,
    out: Region<T>,
    write: impl FnOnce(&mut Q, ViewMut<T>) -> Result<()>,
) -> Result<()> {
    if let Some(view) = out.pitched() {
        return write(queue, view);
    }
    let dense = queue.scratch(out.shape)?;
    write(queue, dense.view_mut())?;
    copy(queue, out, dense.into())
}

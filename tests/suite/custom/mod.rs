//! Safe operations from a user's function. None of this needs `unsafe`.

#![forbid(unsafe_code)]

mod errors;
mod map;
mod reduce;
mod stencil;

use warpmat_tests::Layout;

/// Layouts for two operands and a target: all contiguous, and then each view in each role.
fn iterate_layouts() -> impl Iterator<Item = [Layout; 3]> {
    let views = (0..Layout::VIEWS.len())
        .map(|first| [0, 2, 5].map(|offset| Layout::VIEWS[(first + offset) % Layout::VIEWS.len()]));
    [[Layout::CONTIGUOUS; 3]].into_iter().chain(views)
}

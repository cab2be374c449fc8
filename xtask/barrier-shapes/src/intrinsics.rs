//! Control-flow patterns around a barrier and a shuffle. The template check also builds this file as user code.

use warpmat_simt::{Shared, ViewMut, kernel, thread, warp};

#[inline(always)]
pub fn run_between_guards(data: ViewMut<u32>, step: impl FnOnce(u32) -> u32) {
    let thread_index = thread::thread_idx().x;
    let is_in_bounds = thread_index < data.cols();
    let mut value = 0;
    if is_in_bounds {
        value = data.load(0, thread_index);
    }
    value = step(value);
    if is_in_bounds {
        data.store(0, thread_index, value);
    }
}

#[kernel(block(64))]
pub fn barrier_between_guards(data: ViewMut<u32>) {
    run_between_guards(data, |value| {
        thread::sync_threads();
        value
    });
}

#[kernel(block(64))]
pub fn barrier_between_options(data: ViewMut<u32>) {
    let (thread_index, tile) = (thread::thread_idx().x, Shared::<u32>::all());
    let value = data.get(0, thread_index);
    if let Some(value) = value {
        tile.store(thread_index, value);
    }
    thread::sync_threads();
    if value.is_some() {
        data.store(0, thread_index, tile.load(thread_index ^ 1));
    }
}

#[kernel(block(64))]
pub fn shuffle_between_guards(data: ViewMut<u32>) {
    run_between_guards(data, |value| warp::shuffle_xor(value, 1));
}

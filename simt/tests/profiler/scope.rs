//! Which launches a call to `profile` reports.

use std::panic;

use warpmat_simt::emulator::memory::Allocation;
use warpmat_simt::emulator::profile;
use warpmat_simt::{Grid, View, ViewMut, kernel, thread};

use crate::run;

/// Lanes read from the kernel's own memory and from `other`, in one request.
#[kernel(block(32))]
fn two_sources(data: ViewMut<u32>, other: View<u32>) {
    [*data, other][thread::rank() % 2].load(0, thread::rank());
}

#[kernel(block(32))]
fn row_per_block(data: ViewMut<u32>) {
    data.store(thread::block_idx().x, thread::rank(), 0);
}

#[test]
fn an_enclosing_call_sees_the_launches_of_an_inner_one() {
    let launch = |blocks| run(row_per_block::kernel(), blocks).unwrap();
    let (inner, outer) = profile(|| {
        launch(1);
        let inner = profile(|| launch(2)).1;
        launch(3);
        inner
    });
    let requests = |profiles: Vec<profile::Profile>| {
        Vec::from_iter(profiles.iter().map(|profile| profile.lines[0].counts.requests))
    };
    assert_eq!((requests(inner.unwrap()), requests(outer.unwrap())), (vec![2], vec![1, 2, 3]));
}

#[test]
fn a_fault_or_a_launch_on_another_thread_returns_nothing_profiled() {
    let (result, profiles) = profile(|| run(row_per_block::kernel(), 65));
    assert!(result.is_err() && profiles.is_err());
    let (result, profiles) = profile(|| std::thread::spawn(|| run(row_per_block::kernel(), 1)).join().unwrap());
    assert!(result.is_ok() && profiles.unwrap_err().to_string().starts_with("nothing was profiled"));
}

#[test]
fn a_panic_ends_only_its_own_call() {
    let (_, profiles) = profile(|| {
        assert!(panic::catch_unwind(|| profile(|| panic!("on purpose"))).is_err());
        run(row_per_block::kernel(), 1)
    });
    assert_eq!(profiles.unwrap().len(), 1);
}

#[test]
fn a_profile_is_independent_of_allocation_addresses() {
    let memory = [(); 2].map(|()| Allocation::new(128).unwrap());
    let [forwards, backwards] = [[0, 1], [1, 0]].map(|order| {
        // SAFETY: only the launch below accesses the views.
        let [first, second] = order.map(|index| unsafe { ViewMut::new(memory[index].address(), 1, 32, 32) });
        // SAFETY: `memory` holds the views.
        profile(|| unsafe { two_sources::kernel().on(Grid::new(1, 1), (first, *second)).emulate() }).1
    });
    assert_eq!(forwards.unwrap(), backwards.unwrap());
}

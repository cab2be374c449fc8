//! Random programs of operations, views and types, on the device under test against the emulator and reference loops.
//!
//! A program depends on its seed alone. `SEED=N suite --ignored differential::long` runs that one, on any device.

mod element;
mod operations;
mod program;
mod random;
mod sums;

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::{env, thread};

use warpmat::Device;
use warpmat_tests::{create_matching_emulator, device, for_each_type};

use self::element::ProgramElement;
use self::operations::Family;
use self::program::Program;

for_each_type!(all: repeats_are_bit_identical);

/// The operations in one program.
const PROGRAM_LENGTH: usize = 10;

/// Runs `check` on every case, on all cores. A failure does not stop the others; all are listed at the end.
fn check_all<C: Copy + std::fmt::Debug + Send>(cases: impl Iterator<Item = C> + Send, check: impl Fn(C) + Sync) {
    let (cases, failed) = (Mutex::new(cases), Mutex::new(Vec::new()));
    let run_worker = || {
        for case in std::iter::from_fn(|| cases.lock().unwrap().next()) {
            if panic::catch_unwind(AssertUnwindSafe(|| check(case))).is_err() {
                failed.lock().unwrap().push(case);
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(run_worker)))
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "in tier {:?}, {} failed: {failed:?}", device().tier().unwrap(), failed.len());
}

/// The device under test and, if that is a GPU, an emulator that must be bit-identical to it.
fn select_devices() -> Vec<Device> {
    [device().clone()].into_iter().chain(device().is_gpu().then(create_matching_emulator)).collect()
}

#[test]
fn short() {
    let devices = select_devices();
    check_all(0..120, |seed| Program::new(&devices, seed, 1).run(PROGRAM_LENGTH));
}

#[test]
#[ignore = "100,000 operations"]
fn long() {
    let devices = select_devices();
    let selected_seed = env::var("SEED").ok().map(|seed| seed.parse().expect("SEED is a number"));
    let seeds = selected_seed.map_or(0..100_000 / PROGRAM_LENGTH as u64, |seed| seed..seed + 1);
    let covered_kernels = Mutex::new(BTreeSet::new());
    check_all(seeds, |seed| {
        let ((), kernels) = warpmat::trace(|| Program::new(&devices, seed, 1).run(PROGRAM_LENGTH));
        covered_kernels.lock().unwrap().extend(kernels);
    });
    let covered_kernels = covered_kernels.into_inner().unwrap();
    println!("{} kernels: {covered_kernels:?}", covered_kernels.len());
}

/// Several blocks contribute to each result, and long dimensions are split into partitions.
fn repeats_are_bit_identical<T: ProgramElement>() {
    let (repeat_count, shapes): (_, &[_]) =
        if device().is_gpu() { (100, &[(130, 260), (2, 40_001), (20_000, 3)]) } else { (2, &[(33, 70)]) };
    let cases = shapes.iter().flat_map(|&shape| Family::all::<T>().map(move |family| (shape, family)));
    check_all(cases.zip(0..), |((shape, family), seed)| {
        Program::new(&[device().clone()], seed, repeat_count).run_one::<T>(shape, family);
    });
}

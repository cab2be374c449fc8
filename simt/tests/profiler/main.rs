//! The profiler, on kernels that are small enough to count by hand.

mod lockstep;
mod output;
mod scope;
mod traffic;

use warpmat_simt::emulator::memory::Allocation;
use warpmat_simt::emulator::profile::Profile;
use warpmat_simt::emulator::{Error, profile};
use warpmat_simt::{Grid, Kernel, ViewMut};

/// The number of rows, and of columns, of each kernel's `data`.
const SIZE: usize = 64;

type TestKernel = Kernel<(ViewMut<u32>,)>;

fn run(kernel: TestKernel, blocks: usize) -> Result<(), Error> {
    let data = Allocation::new(SIZE * SIZE * 4).unwrap();
    // SAFETY: `data` holds the view.
    unsafe { kernel.on(Grid::new(blocks, 1), (ViewMut::new(data.address(), SIZE, SIZE, SIZE),)).emulate() }
}

/// The profile of a launch of one block.
fn profile_kernel(kernel: TestKernel) -> Profile {
    let (result, profiles) = profile(|| run(kernel, 1));
    result.unwrap();
    profiles.unwrap().remove(0)
}

/// For each line: its requests, their lanes, and their sectors or wavefronts.
fn profile_line_counts(kernel: TestKernel) -> Vec<[u64; 3]> {
    let counts = profile_kernel(kernel).lines.into_iter().map(|line| line.counts);
    counts.map(|counts| [counts.requests, counts.lanes, counts.sectors + counts.wavefronts]).collect()
}

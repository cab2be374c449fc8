//! `probe patterns`: the kernels with one memory access pattern each, for `counters.py`.
//!
//! It launches each once on the device, and checks the result against the emulator's. For loads and for stores in
//! each address space, it prints the profiler's `counts KERNEL SPACE ACTION REQUESTS SECTORS WAVEFRONTS CONFLICTS`.

use anyhow::{Result, ensure};
use warpmat::profile::{Action, Counts, Space};
use warpmat::{Device, Grid, Matrix, profile};
use warpmat_sample_kernels::patterns::{self, BLOCKS, LEN, Pattern};

pub fn run() -> Result<()> {
    let (device, emulator) = (Device::auto()?, Device::emulator());
    println!("device {device}");
    for pattern in patterns::all() {
        let name = pattern.entry().name;
        let (expected, profiles) = profile(|| launch_pattern(&emulator, pattern));
        ensure!(launch_pattern(&device, pattern)? == expected?, "{name}'s result differs from the emulator's");
        let profile = &profiles?[0];
        for space in [Space::Global, Space::Shared] {
            for (action, mnemonic) in [(Action::Read, "ld"), (Action::Write, "st")] {
                let Counts { requests, sectors, wavefronts, conflicts, .. } =
                    profile.total_where(|site| (site.space, site.action) == (space, action));
                println!("counts {name} {space} {mnemonic} {requests} {sectors} {wavefronts} {conflicts}");
            }
        }
    }
    Ok(())
}

/// Both rows are uploaded, so this launches no other kernel.
fn launch_pattern(device: &Device, pattern: Pattern) -> warpmat::Result<Vec<f32>> {
    let create_row = || Matrix::from_slice(device, (1, LEN), &Vec::from_iter((0..LEN).map(|index| index as f32)));
    let (mut out, source) = (create_row()?, create_row()?);
    // SAFETY: the grid and the rows are those that the kernels are written for, and they pass the checker.
    unsafe { device.launch_on(Grid::new(BLOCKS, 1), pattern, (&mut out, &source)) }?;
    out.to_vec()
}

//! Copies, atomics and arithmetic.

use warpmat_simt::emulator::profile::{Limiter, Machine, Multiprocessor, Space, Unit};
use warpmat_simt::math::{self, Real};
use warpmat_simt::{Mbarrier, Shared, ViewMut, copy, kernel, thread};

use crate::{profile_kernel, profile_line_counts};

#[kernel(block(32), shared = 32 * 32, arch = "sm_80")]
fn asynchronous(data: ViewMut<u32>) {
    let rank = thread::rank();
    copy::start::<u32, true>(Shared::all(), rank * 8, *data, 0, rank * 4);
    copy::commit();
    copy::wait::<0>();
}

#[test]
fn a_copy_counts_in_both_spaces_and_skips_out_of_bounds_reads() {
    assert_eq!(profile_line_counts(asynchronous::kernel()), [[1, 32, 8], [1, 16, 8]]);
}

#[kernel(block(2), shared = 1024, arch = "sm_90a")]
fn bulk(data: ViewMut<u32>) {
    let (rank, barrier) = (thread::rank(), Mbarrier::at(Shared::all(), 127));
    if rank == 0 {
        barrier.init(2);
    }
    thread::sync_threads();
    barrier.arrive_expecting(240);
    copy::bulk(Shared::all().skip(64 * rank), *data, (rank, 4), 60, barrier);
    barrier.wait(false);
}

#[test]
fn a_bulk_copy_counts_all_its_bytes_and_no_mbarrier_access() {
    assert_eq!(profile_line_counts(bulk::kernel()), [[1, 2, 4], [1, 2, 16]]);
    assert_eq!(profile_kernel(bulk::kernel()).worst_line().unwrap().counts.conflicts, 0);
}

#[kernel(block(32))]
fn arithmetic(data: ViewMut<u32>) {
    let sum = (0..500).fold(1.0_f32, |sum, _| Real::mul_add(sum, 0.5, 1.0));
    math::count_operations::<i32>(24);
    data.atomic_or(0, thread::rank(), sum.to_bits());
}

#[test]
fn fma_and_declared_operations_determine_the_roofline() {
    let profile = profile_kernel(arithmetic::kernel());
    assert_eq!(profile.operations, [(Unit::Integer, 32 * 24), (Unit::F32, 32 * 1000)].into());

    let machine = Machine { bandwidth: 64.0, f32: 8000.0, ..Machine::H100 };
    let roofline = profile.roofline(&machine);
    assert_eq!((roofline.memory_seconds, roofline.arithmetic_seconds), (2.0, 4.0));
    assert_eq!((roofline.intensity, roofline.ridge, roofline.is_memory_bound()), (256.0, 128.0, false));
    assert!(profile.to_string().ends_with("at least 256.00 op/B; the H100's ridge point is 20.4: compute-bound"));
}

#[kernel(block(64), shared = 25 << 10)]
fn count_in_four_bins(data: ViewMut<u32>) {
    data.atomic_add(0, thread::rank() % 4, Real::mul_add(1.0_f32, 1.0, 1.0) as u32);
}

#[test]
fn atomics_their_conflicts_and_occupancy_are_reported() {
    let profile = profile_kernel(count_in_four_bins::kernel());
    let counts = profile.total(Space::Global);
    assert_eq!((counts.atomics, counts.atomic_conflicts), (64, 56));

    // With the reserved KiB, 228 KiB hold 8 blocks of 25. Their 16 warps share 65,536 registers.
    let occupancy = profile.occupancy(&Multiprocessor::H100);
    assert_eq!(
        (occupancy.blocks_per_sm, occupancy.fraction, occupancy.limiter, occupancy.max_registers),
        (8, 0.25, Limiter::SharedMemory, 128)
    );
    let text = profile.to_string();
    assert!(text.contains("atomics: 64, of which 56 wait") && text.contains("occupancy: 25% "), "{text}");
}

#[test]
fn few_counted_operations_give_no_verdict() {
    let text = profile_kernel(count_in_four_bins::kernel()).to_string();
    assert!(text.ends_with("no verdict, since plain arithmetic is not counted"), "{text}");
}

//! The emulator reports what a GPU cannot do: a large stack, an instruction of a later `arch`, and part of a warpgroup.

use std::hint::black_box;

use warpmat_simt::emulator::{Arch, Error, Problem};
use warpmat_simt::{Args, Grid, Kernel, Mbarrier, Shared, View, copy, kernel, mma, println, thread, wgmma};

/// The problem of one block of `kernel`, which must be the same with and without the checker.
fn find_problem<A: Args>(kernel: Kernel<A>, args: A) -> Option<Problem> {
    let launch = kernel.on(Grid::new(1, 1), args);
    // SAFETY: these kernels access no global memory, and share nothing.
    let [unchecked, checked] = unsafe { [launch.emulate(), launch.check()] }.map(|result| match result {
        Ok(()) => None,
        Err(Error::Fault(fault)) if fault.kernel == kernel.entry().name => Some(fault.problem),
        Err(error) => panic!("{error}"),
    });
    assert_eq!(unchecked, checked);
    unchecked
}

#[inline(never)]
fn use_local_array<const BYTES: usize>() {
    black_box(&mut [1_u8; BYTES]);
}

#[inline(never)]
fn recurse_forever(depth: u32) -> u32 {
    Shared::all().store(thread::rank(), depth);
    if black_box(true) { black_box(recurse_forever(depth + 1)) + 1 } else { 0 }
}

#[kernel(block(2), shared = 8)]
fn use_stack(case: u32) {
    match case {
        0 => use_local_array::<400_000>(),
        1 => use_local_array::<800_000>(),
        2 => use_local_array::<100_000_000>(),
        _ => println!("{}", recurse_forever(0)),
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_stack_overflow_is_a_fault_and_the_emulator_recovers() {
    for case in [1, 2, 3] {
        assert_eq!(find_problem(use_stack::kernel(), (case,)), Some(Problem::StackOverflow), "case {case}");
        assert_eq!(find_problem(use_stack::kernel(), (0,)), None);
    }
}

#[kernel(block(128), shared = 512)]
fn use_later_instruction(case: u32) {
    match case {
        0 => copy::start::<u32, false>(Shared::all(), thread::rank(), View::EMPTY, 0, 0),
        1 => copy::commit(),
        2 => copy::wait::<0>(),
        3 => mma::bytes(&mut [0; 4], [0; 4], [0; 2], mma::Signs { a: false, b: false }),
        4 => mma::f64(&mut [0.0; 4], [0.0; 4], [0.0; 2]),
        5 => Mbarrier::at(Shared::all(), 0).init(1),
        6 => copy::fence_for_bulk(),
        _ => wgmma::release_registers::<40>(),
    }
}

#[test]
fn an_instruction_of_a_later_arch_is_a_fault() {
    for case in 0..8 {
        let problem = find_problem(use_later_instruction::kernel(), (case,));
        let expected = match case {
            ..4 => Arch::Sm80,
            4..7 => Arch::Sm90,
            _ => Arch::Sm90a,
        };
        assert!(matches!(problem, Some(Problem::UnsupportedInstruction { required, .. }) if required == expected));
    }
}

/// The first `thread_count` threads execute `setmaxnreg`, or with `uses_wgmma` a product. `other_case` selects what the
/// others do.
#[kernel(arch = "sm_90a", block(288), shared = 8192)]
fn use_warpgroup(thread_count: usize, uses_wgmma: bool, other_case: u32) {
    let operands = Shared::<u32>::all();
    (thread::rank()..2048).step_by(288).for_each(|index| operands.store(index, 0));
    thread::sync_threads();
    match (thread::rank() < thread_count, uses_wgmma, other_case) {
        (true, false, _) => wgmma::release_registers::<40>(),
        (true, true, _) => wgmma::set_bf16(&mut [[0.0; 4]; 16], [(operands, operands)]),
        (false, _, 0) => {}
        (false, _, 1) => thread::sync_threads(),
        (false, _, _) => wgmma::take_registers::<232>(),
    }
}

#[test]
fn a_warpgroup_operation_needs_all_four_warps() {
    assert_eq!(find_problem(use_warpgroup::kernel(), (128, false, 0)), None);
    assert_eq!(find_problem(use_warpgroup::kernel(), (256, false, 0)), None);
    // The last warpgroup of 288 threads has one warp.
    for args in [(32, false, 0), (96, true, 0), (64, false, 1), (64, false, 2), (288, false, 0)] {
        assert_eq!(find_problem(use_warpgroup::kernel(), args), Some(Problem::IncompleteWarpgroup), "{args:?}");
    }
}

//! The emulator under an address-space limit. An allocation that fails unchecked would abort the process.

#![cfg(target_os = "linux")]

#[path = "common/child.rs"]
mod child;
#[path = "common/leak.rs"]
mod leak;
#[path = "common/mixed.rs"]
mod mixed;

use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
use warpmat::{Device, Error, Matrix, PinnedBuffer, Result};

const HEADROOM_BYTES: usize = 256 << 20;

/// Runs `body` in a process whose address space can grow by [`HEADROOM_BYTES`].
fn run_with_memory_limit(device: fn() -> Device, body: impl FnOnce(&Device) -> Result<()>) {
    child::run_in_child(&[], || {
        // One core means one worker, whose stacks the round below maps. So the headroom is machine-independent.
        let mut one_core = CpuSet::new();
        one_core.set(sched_getcpu());
        sched_setaffinity(None, &one_core).unwrap();
        let device = device();
        assert!(mixed::run_round(&device, mixed::PERIOD - 1)?);

        let limit = Some((leak::read_process_bytes("VmSize:") + HEADROOM_BYTES) as u64);
        setrlimit(Resource::As, Rlimit { current: limit, maximum: limit }).unwrap();
        // A failed allocation makes warpmat re-read the limit.
        assert_out_of_memory(Matrix::<i32>::zeros(&device, (1 << 30, 1 << 20)));
        body(&device)?;
        mixed::run_round(&device, 5).map(|is_correct| assert!(is_correct, "the device still works"))
    });
}

#[track_caller]
fn assert_out_of_memory<T>(result: Result<T>) {
    let error = result.err().expect("the allocation should fail");
    assert!(matches!(error, Error::OutOfMemory { free: Some(..HEADROOM_BYTES), .. }), "{error}");
}

#[test]
fn oversized_allocations_return_out_of_memory() {
    run_with_memory_limit(Device::emulator, |device| {
        let (shape, one) = ((HEADROOM_BYTES / 4, 1), Matrix::full(device, (1, 1), 1)?);
        assert_out_of_memory(Matrix::<i32>::zeros(device, shape));
        assert_out_of_memory(PinnedBuffer::<u8>::zeros(device, HEADROOM_BYTES));
        assert_out_of_memory(one.broadcast(shape)?.to_vec());
        assert_out_of_memory((one.broadcast(shape)? + 1).eval());
        // The matrix fits, but not together with the host copy of its elements.
        assert_out_of_memory(Matrix::from_fn(device, (HEADROOM_BYTES / 8, 1), |_, _| 1));
        Ok(())
    });
}

fn allocate_until_oom(device: &Device) -> Result<()> {
    for len in [1 << 20, 1 << 14] {
        let (elements, mut matrices) = (vec![1; len], Vec::new());
        assert_out_of_memory(
            (0..).try_for_each(|_| Matrix::from_slice(device, (1, len), &elements).map(|it| matrices.push(it))),
        );
        assert!(4 * len * matrices.len() > HEADROOM_BYTES / 2, "{} matrices", matrices.len());
        // The program's own allocations still succeed.
        std::hint::black_box(vec![1_u8; 16 << 20]);
    }
    Ok(())
}

#[test]
fn emulator_reports_out_of_memory_after_many_allocations() {
    run_with_memory_limit(Device::emulator, allocate_until_oom);
}

#[test]
fn checker_reports_out_of_memory_after_many_allocations() {
    run_with_memory_limit(Device::checker, allocate_until_oom);
}

/// The matrix fits, but the checker's shadow memory is four times as large.
#[test]
fn checker_reports_out_of_memory_for_its_shadow_memory() {
    run_with_memory_limit(Device::checker, |device| {
        let message = Matrix::<i32>::zeros(device, (4096, HEADROOM_BYTES / 4096 / 16)).unwrap_err().to_string();
        assert!(message.contains("the checker is out of memory"), "{message}");
        Ok(())
    });
}

#[test]
fn repeated_operations_do_not_leak_memory() {
    run_with_memory_limit(Device::emulator, |device| {
        leak::assert_no_leak(device, 5000, || device.memory_use().current, 0)
    });
}

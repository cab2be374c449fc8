//! The CUDA back end against a fake driver, which needs no GPU and supports fault injection.

#[path = "../common/child.rs"]
mod child;
mod exports;
#[path = "../common/fork.rs"]
mod fork;
#[path = "../common/mixed.rs"]
mod mixed;
mod sharing;
mod state;

use std::sync::{Mutex, PoisonError};
use std::{mem, ptr, thread};

use warpmat::{Device, Error, Matrix, PinnedBuffer, Result, Tier};

use self::child::run_in_child;
use self::state::{CAPACITY_BYTES, CONTEXT_DEPTH, FakeDriver, Fault, OUT_OF_MEMORY, ResourceKind, lock_driver};

const TRAP: i32 = 719;

fn h100(fault: Option<Fault>) -> FakeDriver {
    FakeDriver { capability: (9, 0), cuda_version: 13_000, fault, ..FakeDriver::default() }
}

/// Runs `body` on a fake driver in `initial_state`, then asserts that there are no API violations and no leaks.
fn with_fake_driver<R>(initial_state: FakeDriver, body: impl FnOnce() -> R) -> R {
    static DRIVER_LOCK: Mutex<()> = Mutex::new(());
    let _guard = DRIVER_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    *lock_driver() = initial_state;
    let result = body();
    let FakeDriver { resources, violations, queue, fault, .. } = mem::take(&mut *lock_driver());
    let leaks = Vec::from_iter(resources.values().map(|(kind, _)| kind));
    assert_eq!((leaks, violations, queue.len(), CONTEXT_DEPTH.get()), (vec![], vec![], 0, 0), "{fault:?}");
    result
}

#[track_caller]
fn assert_error_contains<T>(result: Result<T>, substrings: &[&str]) {
    let message = result.err().expect("the call should fail").to_string();
    assert!(substrings.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn unusable_gpu_error_gives_the_cause_and_help() {
    let failing_init = |code| h100(Some(Fault::Function("cuInit", code)));
    let cases = [
        (failing_init(100), 0, ["cuInit failed with CUDA error 100", "CUDA_VISIBLE_DEVICES"]),
        (failing_init(34), 0, ["stub of libcuda", "WARPMAT_DEVICE=emulator"]),
        (h100(Some(Fault::Function("cuDevicePrimaryCtxRetain", 46))), 0, ["CUDA error 46", "another process"]),
        (failing_init(803), 0, ["different drivers", "reboot"]),
        (h100(None), 1, ["cannot use GPU 1: the ordinal is out of range: the device count is 1", "nvidia-smi -L"]),
        (
            h100(None),
            1 << 32,
            ["cannot use GPU 4294967296: the ordinal is out of range: the device count is 1", "nvidia-smi -L"],
        ),
        (FakeDriver { capability: (7, 0), ..h100(None) }, 0, ["7.0, and warpmat needs 7.5", "WARPMAT_DEVICE=emulator"]),
        (FakeDriver { cuda_version: 11_020, ..h100(None) }, 0, ["11.2, and warpmat needs 11.3", "update the driver"]),
    ];
    for (driver, ordinal, substrings) in cases {
        assert_error_contains(with_fake_driver(driver, || Device::cuda(ordinal).map(drop)), &substrings);
    }
}

#[test]
fn tier_depends_on_compute_capability_and_driver_version() {
    let cases = [
        ((7, 5), 13_000, Tier::Baseline),
        ((8, 0), 11_040, Tier::Baseline),
        ((8, 0), 11_050, Tier::Portable),
        ((9, 0), 12_030, Tier::Portable),
        ((9, 0), 12_040, Tier::Hopper),
        ((10, 0), 13_000, Tier::Sm90),
        ((12, 0), 13_000, Tier::Sm90),
    ];
    for (capability, cuda_version, tier) in cases {
        assert_eq!(
            with_fake_driver(FakeDriver { capability, cuda_version, ..h100(None) }, || Device::cuda(0)?.tier())
                .unwrap(),
            tier
        );
    }
}

#[test]
fn profile_comes_from_the_driver_attributes() {
    assert_eq!(with_fake_driver(h100(None), || Device::cuda(0)?.profile()).unwrap(), warpmat::DeviceProfile::H100);
}

#[test]
fn invalid_environment_variable_fails_device_creation() {
    for (variable, value) in [("WARPMAT_TIER", "hopper"), ("WARPMAT_TIER", "fast"), ("WARPMAT_POOL", "0")] {
        run_in_child(&[(variable, value)], || {
            let ampere = FakeDriver { capability: (8, 0), ..h100(None) };
            assert_error_contains(
                with_fake_driver(ampere, || Device::cuda(0).map(drop)),
                &[variable, value, "must be"],
            );
            Ok(())
        });
    }
}

#[test]
fn ptx_load_error_includes_the_kernel_name_and_jit_log() {
    for (code, help) in [(222, "too old for this kernel's PTX"), (218, "`arch`"), (221, "ptxjitcompiler")] {
        let driver = h100(Some(Fault::Function("cuModuleLoadDataEx", code)));
        let result = with_fake_driver(driver, || Matrix::full(&Device::cuda(0)?, (3, 3), 1).map(drop));
        assert_error_contains(result, &["full: cannot load fill_u32", help, exports::COMPILER_LOG]);
    }
}

#[test]
fn sticky_error_fails_every_call_and_drop_does_not_panic() -> Result<()> {
    let causes = [
        (TRAP, "a kernel has panicked"),
        (721, "WARPMAT_DEVICE=checker"),
        (226, "contained"),
        (810, "MPS server"),
        (911, "outside CUDA"),
    ];
    causes.into_iter().try_for_each(|(code, cause)| {
        with_fake_driver(h100(None), || {
            let device = Device::cuda(0)?;
            let (a, _pinned) = (Matrix::full(&device, (3, 3), 1)?, PinnedBuffer::<i32>::zeros(&device, 9)?);
            // Context calls still succeed, so the error arrives through `cust`, which lacks most of these codes.
            lock_driver().fault = Some(Fault::Sticky(code));
            for result in [device.synchronize(), a.sum().map(drop), a.to_vec().map(drop), a.transpose().map(drop)] {
                assert_error_contains(result, &[&format!("CUDA error {code}"), cause, "until it restarts"]);
            }
            Ok(())
        })
    })
}

/// `cust` reads a result as an enum that lacks these codes. An optimised build must still see each as a failure.
#[test]
fn error_codes_unknown_to_cust_are_reported_by_every_call() {
    const CALLS_THROUGH_CUST: [&str; 19] = [
        "cuInit",
        "cuDriverGetVersion",
        "cuDeviceGetCount",
        "cuDeviceGet",
        "cuDeviceGetName",
        "cuDeviceGetAttribute",
        "cuDeviceTotalMem_v2",
        "cuDevicePrimaryCtxRetain",
        "cuStreamCreateWithPriority",
        "cuStreamSynchronize",
        "cuEventCreate",
        "cuEventRecord",
        "cuEventSynchronize",
        "cuModuleLoadDataEx",
        "cuModuleGetFunction",
        "cuLaunchKernel",
        "cuMemAlloc_v2",
        "cuMemAllocHost_v2",
        "cuMemGetInfo_v2",
    ];
    for (name, code) in CALLS_THROUGH_CUST.into_iter().flat_map(|name| [46, 226, 721, 810].map(|code| (name, code))) {
        let driver = FakeDriver { capability: (8, 0), lacks_pools: true, ..h100(Some(Fault::Function(name, code))) };
        let result = with_fake_driver(driver, || {
            let device = Device::cuda(0)?;
            mixed::run_round(&device, 17).and_then(|_| Matrix::<i32>::zeros(&device, (CAPACITY_BYTES, 1))).map(drop)
        });
        let is_reported = match result {
            Err(Error::OutOfMemory { free: None, .. }) => name == "cuMemGetInfo_v2",
            Err(Error::NoGpu { .. } | Error::Driver { .. }) => true,
            _ => false,
        };
        assert!(is_reported, "{code} from {name}: {result:?}");
    }
}

#[test]
fn a_gpu_without_memory_pools_allocates_directly() -> Result<()> {
    with_fake_driver(FakeDriver { lacks_pools: true, ..h100(None) }, || {
        let device = Device::cuda(0)?;
        let _matrix = Matrix::full(&device, (3, 5), 1)?;
        assert_eq!(lock_driver().resources_of_kind(ResourceKind::Direct).count(), 1);
        exercise_all_driver_calls(&device)
    })
}

/// Every kind of transfer, each of whose sources is overwritten as soon as the call returns.
fn check_transfers(device: &Device) -> Result<()> {
    let expected = Vec::from_iter(0..300_000);
    let (mut pageable, mut pinned) = (expected.clone(), PinnedBuffer::zeros(device, expected.len())?);
    pinned.copy_from_slice(&expected);
    for host in [&mut pageable[..], &mut pinned[..]] {
        let matrix = Matrix::from_slice(device, (300, 1000), host)?;
        host.fill(-1);
        matrix.copy_to_slice(host)?;
        assert!(*host == expected);
    }
    Ok(())
}

/// Makes every driver call that the back end has.
fn exercise_all_driver_calls(device: &Device) -> Result<()> {
    mixed::run_round(device, 17)?;
    check_transfers(device)?;
    drop(Matrix::<i32>::zeros_exportable(device, (3, 3))?);
    drop(Matrix::<i32>::zeros(device, (1100, 1000))?); // Too large for the buffer cache.
    match Matrix::<i32>::zeros(device, (CAPACITY_BYTES, 1)).unwrap_err() {
        Error::OutOfMemory { .. } => device.release_unused_memory(),
        error => Err(error),
    }
}

fn inject_failure_at_each_call(capability: (i32, i32)) {
    let run_with_fault = |fault| {
        with_fake_driver(FakeDriver { capability, ..h100(fault) }, || {
            let result = Device::cuda(0).and_then(|device| {
                let result = exercise_all_driver_calls(&device);
                assert_eq!(device.memory_use().current, 0);
                if result.is_err() && matches!(fault, Some(Fault::Once(..))) {
                    exercise_all_driver_calls(&device).expect("a transient fault leaves the device usable");
                }
                result
            });
            (result, lock_driver().call_count)
        })
    };
    let (result, call_count) = run_with_fault(None);
    result.unwrap();
    let mut error_count = 0;
    for call in 1..=call_count {
        for fault in [Fault::Once(call, 999), Fault::Once(call, OUT_OF_MEMORY), Fault::From(call, TRAP)] {
            match run_with_fault(Some(fault)).0 {
                Err(Error::NoGpu { .. } | Error::Driver { .. } | Error::OutOfMemory { .. }) => error_count += 1,
                other => other.unwrap(),
            }
        }
    }
    println!("{capability:?}: {call_count} driver calls, {} faults, {error_count} errors", 3 * call_count);
    assert!(error_count > call_count);
}

#[test]
fn injected_failures_do_not_leak() {
    inject_failure_at_each_call((9, 0));
}

#[test]
fn injected_failures_do_not_leak_on_sm_75_without_the_pool() {
    run_in_child(&[("WARPMAT_POOL", "off")], || {
        inject_failure_at_each_call((7, 5));
        Ok(())
    });
}

#[test]
fn unpooled_buffer_has_its_exact_size_and_is_freed_immediately() {
    run_in_child(&[("WARPMAT_POOL", "off")], || {
        with_fake_driver(h100(None), || {
            let device = Device::cuda(0)?;
            let matrix = Matrix::full(&device, (3, 5), 1)?;
            assert_eq!(
                Vec::from_iter(lock_driver().resources_of_kind(ResourceKind::Direct)),
                [(matrix.as_ptr() as usize, 60)]
            );
            drop(matrix);
            assert_eq!(lock_driver().resources_of_kind(ResourceKind::Direct).count(), 0);
            Ok(())
        })
    });
}

#[test]
fn cached_memory_is_released_before_out_of_memory() -> Result<()> {
    with_fake_driver(h100(None), || {
        let device = Device::cuda(0)?;
        let allocate_bytes = |bytes: usize| Matrix::full(&device, (bytes / 16, 4), 1);
        let small = allocate_bytes(64)?;
        let free = lock_driver().free_bytes();
        let fill_and_drop = || [free - 1024, 1024].map(allocate_bytes).into_iter().try_for_each(|it| it.map(drop));

        for bytes in [free + 16, 2 * CAPACITY_BYTES] {
            fill_and_drop()?;
            assert_error_contains(
                allocate_bytes(bytes),
                &[&format!("cannot allocate {bytes} bytes, with {free} free")],
            );
        }
        fill_and_drop()?;
        device.release_unused_memory()?;
        assert_eq!(lock_driver().free_bytes(), free);

        // A kernel's first launch needs memory from outside the pool.
        fill_and_drop()?;
        device.synchronize()?;
        small.transpose().map(drop)
    })
}

#[test]
fn pinned_allocation_failure_is_host_out_of_memory() -> Result<()> {
    with_fake_driver(h100(None), || {
        let device = Device::cuda(0)?;
        lock_driver().fault = Some(Fault::Function("cuMemAllocHost_v2", OUT_OF_MEMORY));
        assert_error_contains(
            PinnedBuffer::<u8>::zeros(&device, 9),
            &["the host is out of memory: cannot allocate 9 bytes"],
        );
        assert_error_contains(Matrix::from_slice(&device, (1, 1), &[1]), &["from_slice: the host is out of memory"]);
        Ok(())
    })
}

#[test]
fn sixteen_threads_on_two_devices_cause_no_api_violation() -> Result<()> {
    with_fake_driver(h100(None), || {
        // SAFETY: null is the default stream, which is never destroyed.
        let other = unsafe { Device::cuda_on_stream(0, ptr::null_mut()) }?;
        let run_worker = || {
            // Devices open and close meanwhile.
            (0..20).try_for_each(|round_index| mixed::run_round(&Device::cuda(0)?, round_index).map(drop))?;
            check_transfers(&other).map(|()| assert_eq!(CONTEXT_DEPTH.get(), 0))
        };
        thread::scope(|scope| {
            [(); 16].map(|()| scope.spawn(run_worker)).into_iter().try_for_each(|it| it.join().unwrap())
        })
    })
}

#[test]
fn repeated_operations_leak_no_heap_or_driver_resources() -> Result<()> {
    with_fake_driver(h100(None), || {
        let device = Device::cuda(0)?;
        let measure_after = |operation_count| {
            mixed::run_rounds(&device, operation_count).and_then(|_| device.synchronize()).unwrap();
            let driver = lock_driver();
            (driver.resources.len(), driver.free_bytes())
        };
        // Both this and the count below are whole periods, so they leave the same cached buffers.
        let before = measure_after(2 * mixed::PERIOD * mixed::OPERATIONS_PER_ROUND);
        let heap = allocation_counter::measure(|| assert_eq!(measure_after(100_000), before));
        // The fake's own map may have a few more nodes.
        assert!(heap.bytes_current < 8192, "{heap:?}");
        Ok(())
    })
}

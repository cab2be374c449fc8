//! A leak check: memory must not grow with the operation count. It needs a Linux process in which nothing else runs.

use warpmat::{Device, Result};

use crate::mixed;

/// The growth allowed for the internal state of the allocator and the driver.
const HOST_TOLERANCE_BYTES: usize = 8 << 20;

/// Reads the size under `key` in `/proc/self/status`, in bytes.
pub fn read_process_bytes(key: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// Asserts that after a warm-up `device_bytes` grows by at most `tolerance_bytes`, and the RSS by at most
/// [`HOST_TOLERANCE_BYTES`].
pub fn assert_no_leak(
    device: &Device,
    operation_count: usize,
    device_bytes: impl Fn() -> usize,
    tolerance_bytes: usize,
) -> Result<()> {
    let measure_after = |operation_count| -> Result<_> {
        assert!(mixed::run_rounds(device, operation_count)?);
        Ok((read_process_bytes("VmRSS:"), device_bytes()))
    };
    let (before, after) =
        (measure_after(2 * mixed::PERIOD * mixed::OPERATIONS_PER_ROUND)?, measure_after(operation_count)?);
    println!("bytes on (the host, the device): {before:?}, and {after:?} after {operation_count} operations");
    assert!(after.0 <= before.0 + HOST_TOLERANCE_BYTES && after.1 <= before.1 + tolerance_bytes);
    Ok(())
}

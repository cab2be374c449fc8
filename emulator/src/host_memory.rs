//! How much more host memory this process can allocate.
//!
//! Linux overcommits memory, and the OOM killer ends a process that uses too much. So a successful allocation proves
//! nothing, and large ones are checked here first. On other systems, only the allocator's result counts.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::{fs, hint};

use crate::process::PerProcess;

/// Headroom for the rest of the program, whose allocations abort when they fail.
const RESERVE_BYTES: usize = 64 << 20;

/// Querying the system is slow, so the query is repeated only after 1/16 of the free memory, or of the reserve if that
/// is larger, has been allocated.
const BUDGET_DIVISOR: usize = 16;

/// Calls `fill` if the host has `bytes` available. `fill` must allocate *and write* them, and not call `take` itself.
pub fn take<T>(bytes: usize, fill: impl FnOnce() -> Option<T>) -> Option<T> {
    static BUDGET: AtomicUsize = AtomicUsize::new(0);
    static QUERY_LOCK: PerProcess<Mutex<()>> = PerProcess::new(Mutex::default);

    if BUDGET.try_update(Relaxed, Relaxed, |budget| budget.checked_sub(bytes)).is_ok() {
        return fill();
    }
    // Held until the memory is written, so that two threads do not count the same free bytes.
    let _guard = QUERY_LOCK.get().lock().unwrap_or_else(PoisonError::into_inner);
    let available = free().unwrap_or(usize::MAX).checked_sub(bytes);
    BUDGET.store(0, Relaxed);
    let _reserve = if available.is_none() { retry_after_heap_trim(bytes)? } else { Vec::new() };
    fill().inspect(|_| BUDGET.store(available.unwrap_or(0).max(RESERVE_BYTES) / BUDGET_DIVISOR, Relaxed))
}

/// The available bytes, if the system reports them: the minimum over physical memory and swap, the process's cgroups
/// and `ulimit -v`, less a reserve of 64 MiB.
pub fn free() -> Option<usize> {
    min_limit([available_resident(&read_file), available_address_space(&read_file)])
        .map(|bytes| bytes.saturating_sub(RESERVE_BYTES))
}

/// Memory that the allocator caches counts as used. Trimming releases its pages, but not always its address space,
/// which only an allocation can test. So this allocates the reserve and returns it, to be held while allocating.
fn retry_after_heap_trim(bytes: usize) -> Option<Vec<Vec<u8>>> {
    const CHUNK_BYTES: usize = 64 << 10;

    trim_heap();
    available_resident(&read_file).unwrap_or(usize::MAX).checked_sub(bytes.checked_add(RESERVE_BYTES)?)?;
    let mut chunks = try_with_capacity(RESERVE_BYTES / CHUNK_BYTES)?;
    for _ in 0..RESERVE_BYTES / CHUNK_BYTES {
        chunks.push(try_with_capacity(CHUNK_BYTES)?);
    }
    // The optimiser may remove an allocation that nothing uses.
    Some(hint::black_box(chunks))
}

fn try_with_capacity<T>(capacity: usize) -> Option<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity).ok().map(|()| vector)
}

/// Returns the allocator's cached memory to the system.
fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

type ReadFile<'a> = &'a dyn Fn(&Path) -> Option<String>;

fn read_file(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok()
}

fn min_limit(limits: [Option<usize>; 2]) -> Option<usize> {
    limits.into_iter().flatten().min()
}

/// The bytes that can become resident before the OOM killer ends the process.
fn available_resident(read_file: ReadFile<'_>) -> Option<usize> {
    min_limit([available_in_system(read_file), available_in_cgroups(read_file)])
}

fn available_in_system(read_file: ReadFile<'_>) -> Option<usize> {
    let info = read_file("/proc/meminfo".as_ref())?;
    Some((parse_number_after("MemAvailable:", &info)? + parse_number_after("SwapFree:", &info)?).saturating_mul(1024))
}

fn available_address_space(read_file: ReadFile<'_>) -> Option<usize> {
    let limit = parse_number_after("Max address space", &read_file("/proc/self/limits".as_ref())?)?;
    Some(limit.saturating_sub(parse_number_after("VmSize:", &read_file("/proc/self/status".as_ref())?)? * 1024))
}

/// The limits of a cgroup's ancestors apply too. A container may see only some of them.
fn available_in_cgroups(read_file: ReadFile<'_>) -> Option<usize> {
    let memberships = read_file("/proc/self/cgroup".as_ref())?;
    let available = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let version =
            CGROUP_VERSIONS.iter().find(|version| controllers.split(',').any(|name| name == version.controller))?;
        Path::new(group.trim_start_matches('/'))
            .ancestors()
            .filter_map(|group| version.available_in(group, read_file))
            .min()
    };
    memberships.lines().filter_map(available).min()
}

/// The file and key names of one cgroup version.
struct CgroupVersion {
    controller: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The `memory.stat` keys of the page cache, which the system reclaims under memory pressure.
    caches: [&'static str; 2],
}

const CGROUP_VERSIONS: [CgroupVersion; 2] = [
    CgroupVersion {
        controller: "memory",
        limit: "memory.limit_in_bytes",
        usage: "memory.usage_in_bytes",
        caches: ["total_active_file", "total_inactive_file"],
    },
    CgroupVersion {
        controller: "",
        limit: "memory.max",
        usage: "memory.current",
        caches: ["active_file", "inactive_file"],
    },
];

impl CgroupVersion {
    fn available_in(&self, group: &Path, read_file: ReadFile<'_>) -> Option<usize> {
        let read_file = |file| read_file(&Path::new("/sys/fs/cgroup").join(self.controller).join(group).join(file));
        let (limit, usage) =
            (parse_number_after("", &read_file(self.limit)?)?, parse_number_after("", &read_file(self.usage)?)?);
        let statistics = read_file("memory.stat").unwrap_or_default();
        let cached = self.caches.iter().filter_map(|key| parse_number_after(key, &statistics)).sum();
        Some(limit.saturating_sub(usage.saturating_sub(cached)))
    }
}

/// Parses the first number on the line that starts with `key`. `None` for a word such as "unlimited", too.
fn parse_number_after(key: &str, text: &str) -> Option<usize> {
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available_with_files(files: &[(&str, &str)]) -> Option<usize> {
        let meminfo = [("/proc/meminfo", "MemFree: 1 kB\nMemAvailable:  7 kB\nSwapFree: 1 kB\n")];
        let read_file =
            |path: &Path| files.iter().chain(&meminfo).find(|file| path == file.0).map(|file| file.1.into());
        min_limit([available_resident(&read_file), available_address_space(&read_file)])
    }

    #[test]
    fn system_memory_and_address_space_limit_available_bytes() {
        assert_eq!((available_resident(&|_| None), available_with_files(&[])), (None, Some(8192)));
        let with_limit =
            |limit| available_with_files(&[("/proc/self/limits", limit), ("/proc/self/status", "VmSize:\t 2 kB")]);
        assert_eq!(with_limit("Max address space  3000  unlimited  bytes"), Some(3000 - 2048));
        assert_eq!(with_limit("Max address space  unlimited  unlimited  bytes"), Some(8192));
    }

    #[test]
    fn parent_cgroup_limit_applies_and_page_cache_is_available() {
        let files = [
            ("/proc/self/cgroup", "0::/pod/job\n"),
            ("/sys/fs/cgroup/pod/job/memory.max", "max\n"),
            ("/sys/fs/cgroup/pod/job/memory.current", "100\n"),
            ("/sys/fs/cgroup/pod/memory.max", "5000\n"),
            ("/sys/fs/cgroup/pod/memory.current", "4000\n"),
            ("/sys/fs/cgroup/pod/memory.stat", "anon 3700\ninactive_file 200\nactive_file 100\n"),
        ];
        assert_eq!(available_with_files(&files), Some(1300));
    }

    #[test]
    fn cgroup_v1_container_reads_limit_at_root() {
        let files = [
            ("/proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n0::/\n"),
            ("/sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"),
            ("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
            ("/sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n"),
        ];
        assert_eq!(available_with_files(&files), Some(2050));
    }

    /// Nothing is allocated, so this is safe whatever the result.
    #[test]
    #[cfg(target_os = "linux")]
    fn request_above_free_memory_is_rejected() {
        assert_eq!((take(4 * free().unwrap(), || Some(())), take(1, || Some(()))), (None, Some(())));
    }
}

//! The fake driver's state. It runs no kernels, defers copies as long as a GPU may, and records each API violation.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_int;
use std::ptr;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

pub const OUT_OF_MEMORY: c_int = 2;
pub const CAPACITY_BYTES: usize = 64 << 20;

/// The device memory that a loaded kernel takes.
pub const MODULE_BYTES: usize = 4096;

thread_local! {
    /// The depth of this thread's context stack.
    pub static CONTEXT_DEPTH: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceKind {
    Retain,
    Stream,
    Event,
    Module,
    Pool,
    Pinned,
    Pooled,
    Direct,
}

/// An operation queued on the stream.
pub enum StreamOperation {
    Copy { to: usize, from: usize, bytes: usize },
    Kernel { module: usize },
    Free { address: usize },
}

/// An injected failure.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The call with this index, counted from 1, returns this error code.
    Once(usize, c_int),
    /// The call with this index fails, and so does every later one.
    From(usize, c_int),
    /// Every call fails, except those that manage the current context.
    Sticky(c_int),
    /// Every call of the named function fails.
    Function(&'static str, c_int),
}

#[derive(Default)]
pub struct FakeDriver {
    pub capability: (c_int, c_int),
    pub cuda_version: c_int,
    pub lacks_pools: bool,
    /// For each GPU after the first, whether it can access the first one's memory.
    pub peers: Vec<bool>,
    /// The `CUmemAccessDesc` of each `cuMemPoolSetAccess`: the location's type and ID, and the flags.
    pub access_grants: Vec<[c_int; 3]>,
    pub is_capturing: bool,
    pub fault: Option<Fault>,
    pub call_count: usize,
    /// The live resources, by handle. A handle is the address of the resource's backing buffer.
    pub resources: BTreeMap<usize, (ResourceKind, Vec<u8>)>,
    /// The bytes that were freed into the pool, and not yet trimmed.
    pub cached_bytes: usize,
    pub queue: VecDeque<StreamOperation>,
    pub violations: Vec<String>,
}

pub fn lock_driver() -> MutexGuard<'static, FakeDriver> {
    static DRIVER: LazyLock<Mutex<FakeDriver>> = LazyLock::new(Mutex::default);
    DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl FakeDriver {
    /// Counts a call, and returns the injected error, if any.
    pub fn inject_fault(&mut self, function: &str) -> Result<(), c_int> {
        self.call_count += 1;
        match self.fault {
            Some(Fault::Once(call, code)) if call == self.call_count => Err(code),
            Some(Fault::From(call, code)) if call <= self.call_count => Err(code),
            Some(Fault::Sticky(code)) if !function.starts_with("cuCtx") => Err(code),
            Some(Fault::Function(name, code)) if name == function => Err(code),
            _ => Ok(()),
        }
    }

    pub fn require(&mut self, condition: bool, rule: &str) {
        if !condition {
            self.violations.push(format!("call {}: {rule}", self.call_count));
        }
    }

    pub fn resources_of_kind(&self, kind: ResourceKind) -> impl Iterator<Item = (usize, usize)> {
        self.resources.iter().filter(move |(_, it)| it.0 == kind).map(|(&handle, it)| (handle, it.1.len()))
    }

    pub fn free_bytes(&self) -> usize {
        let on_device = [ResourceKind::Module, ResourceKind::Pooled, ResourceKind::Direct]
            .into_iter()
            .flat_map(|kind| self.resources_of_kind(kind));
        CAPACITY_BYTES - self.cached_bytes - on_device.map(|(_, bytes)| bytes).sum::<usize>()
    }

    pub fn create_resource(&mut self, kind: ResourceKind, bytes: usize) -> usize {
        let mut memory = vec![0; bytes];
        let handle = memory.as_mut_ptr().expose_provenance();
        self.resources.insert(handle, (kind, memory));
        handle
    }

    /// Only the pool's own allocations can reuse its cached bytes.
    pub fn allocate_on_device(&mut self, kind: ResourceKind, bytes: usize) -> Result<usize, c_int> {
        let reused = if kind == ResourceKind::Pooled { self.cached_bytes.min(bytes) } else { 0 };
        if bytes - reused > self.free_bytes() {
            return Err(OUT_OF_MEMORY);
        }
        self.cached_bytes -= reused;
        Ok(self.create_resource(kind, bytes))
    }

    /// Destroys the resource, and returns its size in bytes.
    pub fn destroy(&mut self, kind: ResourceKind, handle: usize) -> usize {
        let (actual_kind, memory) = self.resources.remove(&handle).unzip();
        self.require(actual_kind == Some(kind), "a destroyed handle is live and of the matching kind");
        memory.map_or(0, |memory| memory.len())
    }

    fn is_in_allocation(&self, address: usize, bytes: usize) -> bool {
        self.resources.range(..=address).next_back().is_some_and(|(start, it)| address + bytes <= start + it.1.len())
    }

    /// Runs all queued operations.
    pub fn drain(&mut self) {
        while let Some(operation) = self.queue.pop_front() {
            match operation {
                StreamOperation::Copy { to, from, bytes }
                    if self.is_in_allocation(to, bytes) && self.is_in_allocation(from, bytes) =>
                // SAFETY: both ranges are inside buffers of `resources`.
                unsafe {
                    ptr::copy::<u8>(ptr::with_exposed_provenance(from), ptr::with_exposed_provenance_mut(to), bytes);
                },
                StreamOperation::Copy { .. } => {
                    self.require(false, "a copy is between live device memory and live pinned memory")
                }
                StreamOperation::Kernel { module } => {
                    self.require(self.resources.contains_key(&module), "a module outlives its kernel")
                }
                StreamOperation::Free { address } => self.cached_bytes += self.destroy(ResourceKind::Pooled, address),
            }
        }
    }
}

//! The fake driver's entry points. The linker resolves these first, and so does not link libcuda.

use std::ffi::{c_char, c_int, c_uint};

use crate::state::{
    CAPACITY_BYTES, CONTEXT_DEPTH, FakeDriver, MODULE_BYTES, ResourceKind, StreamOperation, lock_driver,
};

/// A function's failure semantics and preconditions.
#[derive(PartialEq)]
enum CallClass {
    /// Does nothing if it fails.
    Global,
    /// Likewise, and needs a current context.
    InContext,
    /// Likewise, and it must not be called during a graph capture.
    Uncapturable,
    /// Synchronises, or releases a resource. It takes effect even on failure: the error comes from earlier work.
    Releasing,
    /// As `Releasing`, but it is allowed during a graph capture.
    CaptureSafeReleasing,
}

fn dispatch_call(name: &str, class: CallClass, effect: impl FnOnce(&mut FakeDriver) -> Result<(), c_int>) -> c_int {
    let driver = &mut *lock_driver();
    let injected_result = driver.inject_fault(name);
    driver.require(
        !matches!(class, CallClass::InContext | CallClass::Uncapturable) || CONTEXT_DEPTH.get() > 0,
        "a context is current",
    );
    let is_capture_safe = !matches!(class, CallClass::Uncapturable | CallClass::Releasing);
    driver.require(is_capture_safe || !driver.is_capturing, &format!("{name} is not called during a capture"));
    let takes_effect =
        injected_result.is_ok() || matches!(class, CallClass::Releasing | CallClass::CaptureSafeReleasing);
    let result = if takes_effect { injected_result.and(effect(driver)) } else { injected_result };
    result.err().unwrap_or(0)
}

/// Handles and addresses are `usize`. Trailing arguments that go unused are left out, as C's calling convention allows.
macro_rules! exports {
    ($m:ident; $($class:ident $name:ident($($arg:tt: $type:ty),*) $effect:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($arg: $type),*) -> c_int {
            #[allow(unused_variables, reason = "not every function has state")]
            dispatch_call(stringify!($name), CallClass::$class, |$m| {
                $effect;
                Ok(())
            })
        }
    )*};
}

type Out<'a, T = usize> = &'a mut std::mem::MaybeUninit<T>;

exports! { m;
    Global cuInit() {};
    Global cuDriverGetVersion(version: Out<c_int>) version.write(m.cuda_version);
    Global cuDeviceGetCount(count: Out<c_int>) count.write(1 + m.peers.len() as c_int);
    Global cuDeviceGet(device: Out<c_int>, ordinal: c_int) device.write(ordinal);
    Global cuDeviceCanAccessPeer(can_access: Out<c_int>, peer: c_int) {
        can_access.write(m.peers[peer as usize - 1].into())
    };
    Global cuDeviceGetName(name: Out<[u8; 5]>) name.write(*b"Fake\0");
    Global cuDeviceTotalMem_v2(bytes: Out) bytes.write(CAPACITY_BYTES);
    Global cuDeviceGetAttribute(value: Out<c_int>, attribute: c_uint) value.write(match attribute {
        16 => 132,
        36 => 2_619_000,
        37 => 5120,
        38 => 50 << 20,
        75 => m.capability.0,
        76 => m.capability.1,
        115 => (!m.lacks_pools).into(),
        _ => 1,
    });
    Global cuGetProcAddress(_: usize, address: Out<*const ()>) address.write(cuLaunchKernelEx as *const ());

    Global cuDevicePrimaryCtxRetain(context: Out) context.write(m.create_resource(ResourceKind::Retain, 1));
    CaptureSafeReleasing cuDevicePrimaryCtxRelease_v2() {
        let (retain, _) = m.resources_of_kind(ResourceKind::Retain).next().unwrap_or_default();
        m.destroy(ResourceKind::Retain, retain)
    };
    Global cuCtxPushCurrent_v2() CONTEXT_DEPTH.set(CONTEXT_DEPTH.get() + 1);
    Global cuCtxGetCurrent(context: Out) context.write(CONTEXT_DEPTH.get().min(1));
    // It replaces the top of the stack, and null pops it.
    CaptureSafeReleasing cuCtxSetCurrent(context: usize) {
        CONTEXT_DEPTH.set(CONTEXT_DEPTH.get().saturating_sub(1) + context.min(1))
    };
    Releasing cuCtxSynchronize() m.drain();
    CaptureSafeReleasing cuCtxPopCurrent_v2() {
        m.require(CONTEXT_DEPTH.get() > 0, "a pop follows a push");
        CONTEXT_DEPTH.set(CONTEXT_DEPTH.get().saturating_sub(1))
    };

    InContext cuStreamCreateWithPriority(stream: Out) stream.write(m.create_resource(ResourceKind::Stream, 1));
    InContext cuStreamIsCapturing(_: usize, status: Out<c_uint>) status.write(m.is_capturing.into());
    Uncapturable cuStreamQuery() {};
    Releasing cuStreamSynchronize() m.drain();
    Releasing cuStreamDestroy_v2(stream: usize) m.destroy(ResourceKind::Stream, stream);
    // An event's byte says whether it has been recorded.
    InContext cuEventCreate(event: Out) event.write(m.create_resource(ResourceKind::Event, 1));
    Uncapturable cuEventRecord(event: usize) m.resources.entry(event).and_modify(|it| it.1[0] = 1);
    Releasing cuEventSynchronize(event: usize) if m.resources[&event].1[0] == 1 { m.drain() };
    Releasing cuEventDestroy_v2(event: usize) m.destroy(ResourceKind::Event, event);

    InContext cuModuleGetFunction(function: Out, module: usize) function.write(module);
    InContext cuFuncSetAttribute() {};
    Uncapturable cuLaunchKernel(module: usize) m.queue.push_back(StreamOperation::Kernel { module });
    Uncapturable cuLaunchKernelEx(_: usize, module: usize) m.queue.push_back(StreamOperation::Kernel { module });
    Releasing cuModuleUnload(module: usize) m.destroy(ResourceKind::Module, module);

    InContext cuMemPoolCreate(pool: Out) {
        m.require(!m.lacks_pools, "a pool is created only on a GPU that supports pools");
        pool.write(m.create_resource(ResourceKind::Pool, 1))
    };
    InContext cuMemPoolSetAttribute() {};
    InContext cuMemPoolSetAccess(_: usize, descriptor: &[c_int; 3]) m.access_grants.push(*descriptor);
    Releasing cuMemPoolTrimTo() m.cached_bytes = 0;
    Releasing cuMemPoolDestroy(pool: usize) m.destroy(ResourceKind::Pool, pool);
    Uncapturable cuMemAllocFromPoolAsync(address: Out, bytes: usize) {
        address.write(m.allocate_on_device(ResourceKind::Pooled, bytes)?)
    };
    Releasing cuMemFreeAsync(address: usize) m.queue.push_back(StreamOperation::Free { address });
    Uncapturable cuMemAlloc_v2(address: Out, bytes: usize) {
        address.write(m.allocate_on_device(ResourceKind::Direct, bytes)?)
    };
    Releasing cuMemFree_v2(address: usize) {
        m.require(m.queue.is_empty(), "the stream is idle at cuMemFree");
        m.destroy(ResourceKind::Direct, address)
    };
    InContext cuMemGetInfo_v2(free: Out) free.write(m.free_bytes());
    Uncapturable cuMemAllocHost_v2(pointer: Out, bytes: usize) {
        pointer.write(m.create_resource(ResourceKind::Pinned, bytes))
    };
    Releasing cuMemFreeHost(pointer: usize) m.destroy(ResourceKind::Pinned, pointer);
    Uncapturable cuMemcpyHtoDAsync_v2(to: usize, from: usize, bytes: usize) {
        m.queue.push_back(StreamOperation::Copy { to, from, bytes })
    };
    Uncapturable cuMemcpyDtoHAsync_v2(to: usize, from: usize, bytes: usize) {
        m.queue.push_back(StreamOperation::Copy { to, from, bytes })
    };
}

pub const COMPILER_LOG: &str = "ptxas: the compiler's own words";

/// If there are options, `values` starts with the log buffer, which is filled only on failure.
#[unsafe(no_mangle)]
extern "C" fn cuModuleLoadDataEx(module: Out, _: usize, count: c_uint, _: usize, values: *const *mut u8) -> c_int {
    let code = dispatch_call("cuModuleLoadDataEx", CallClass::InContext, |driver| {
        module.write(driver.allocate_on_device(ResourceKind::Module, MODULE_BYTES)?);
        Ok(())
    });
    if code != 0 && count > 0 {
        // SAFETY: the caller's buffer is longer than the log.
        unsafe { values.read().copy_from(COMPILER_LOG.as_ptr(), COMPILER_LOG.len()) };
    }
    code
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(_: c_int, text: Out<*const c_char>) -> c_int {
    text.write(c"fake".as_ptr());
    0
}

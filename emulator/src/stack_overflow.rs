//! Turns the overflow of a GPU thread's stack into a fault of that thread.
//!
//! Rust probes each page of a large frame, so an overflow always touches the stack's guard page and raises `SIGSEGV`.
//! The handler then makes the coroutine return, which it otherwise never does. It forwards every other `SIGSEGV`.

use std::cell::Cell;

use corosensei::trap::CoroutineTrapHandler;

thread_local! {
    /// The coroutine that this CPU thread is running.
    static RUNNING: Cell<Option<CoroutineTrapHandler<()>>> = const { Cell::new(None) };
}

/// Called by the scheduler before it resumes a coroutine, and with `None` before it may drop one.
#[inline]
pub(crate) fn set_running(coroutine: Option<CoroutineTrapHandler<()>>) {
    RUNNING.set(coroutine);
}

/// Called once by each worker thread.
pub(crate) fn install_handler() {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    linux::install_handler();
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod linux {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use corosensei::trap::TrapHandlerRegs;
    use libc::{SIGSEGV, mcontext_t, sigaction, siginfo_t, stack_t, ucontext_t};

    const SIGNAL_STACK_BYTES: usize = 64 << 10;

    /// The action that the program had for `SIGSEGV`: usually the standard library's stack overflow report.
    static PREVIOUS_ACTION: OnceLock<sigaction> = OnceLock::new();

    pub fn install_handler() {
        // SAFETY: all zeros are valid for both structs, and the signal stack is never freed.
        unsafe {
            // The handler cannot run on the stack that overflowed. Threads of a Rust executable already have a signal
            // stack, but those of a library in another language's program do not.
            let mut signal_stack: stack_t = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut signal_stack);
            if signal_stack.ss_flags & libc::SS_DISABLE != 0 {
                let memory = vec![0_u8; SIGNAL_STACK_BYTES].leak();
                signal_stack = stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
                libc::sigaltstack(&signal_stack, ptr::null_mut());
            }
            PREVIOUS_ACTION.get_or_init(|| {
                let (mut action, mut previous): (sigaction, sigaction) = mem::zeroed();
                action.sa_sigaction = handle_signal as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(SIGSEGV, &action, &mut previous);
                previous
            });
        }
    }

    unsafe extern "C" fn handle_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        // SAFETY: with `SA_SIGINFO`, the system passes a valid `info` and `context`. The only page of a stack that can
        // fault is its guard page. The launch contract allows abandoning the frames of a kernel.
        unsafe {
            match super::RUNNING.get().filter(|coroutine| coroutine.stack_ptr_in_bounds((*info).si_addr().addr())) {
                Some(coroutine) => {
                    set_registers(
                        &mut (*context.cast::<ucontext_t>()).uc_mcontext,
                        coroutine.setup_trap_handler(|| ()),
                    );
                }
                None => forward_signal(signal, info, context),
            }
        }
    }

    unsafe fn forward_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        type InfoHandler = unsafe extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

        // Until `install_handler` has stored it, returning repeats the faulting access.
        let Some(previous) = PREVIOUS_ACTION.get() else { return };
        // SAFETY: `sa_flags` gives the type of the handler.
        unsafe {
            match previous.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => {
                    libc::sigaction(signal, previous, ptr::null_mut());
                    libc::raise(signal);
                }
                handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, InfoHandler>(handler)(signal, info, context);
                }
                handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    fn set_registers(context: &mut mcontext_t, TrapHandlerRegs { rip, rsp, rbp, rdi, rsi }: TrapHandlerRegs) {
        use libc::{REG_RBP, REG_RDI, REG_RIP, REG_RSI, REG_RSP};
        for (register, value) in [(REG_RIP, rip), (REG_RSP, rsp), (REG_RBP, rbp), (REG_RDI, rdi), (REG_RSI, rsi)] {
            context.gregs[register as usize] = value.cast_signed();
        }
    }

    #[cfg(target_arch = "aarch64")]
    fn set_registers(context: &mut mcontext_t, TrapHandlerRegs { pc, sp, x0, x1, x29, lr }: TrapHandlerRegs) {
        (context.pc, context.sp) = (pc, sp);
        for (register, value) in [(0, x0), (1, x1), (29, x29), (30, lr)] {
            context.regs[register] = value;
        }
    }
}

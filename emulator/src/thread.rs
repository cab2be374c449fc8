//! The emulator's interface for a running GPU thread.
//!
//! Every function here but [`check_stack_depth`] and [`should_print`] panics when it is called outside [`launch`](crate::launch).

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::ptr;

use corosensei::Yielder;

use crate::config::{Arch, Config, Dim3, WARP_SIZE};
use crate::copy_queue::PendingCopies;
use crate::error::{Line, Problem};
use crate::observer::{Diagnostic, Observer};
use crate::stack::LOCAL_MEMORY_BYTES;
use crate::stack_overflow;

/// A thread's scheduling state.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum State {
    Ready,
    AtBarrier,
    /// A shuffle, `mma` or `ldmatrix`. It orders no accesses to memory.
    AtWarpExchange,
    AtWarpBarrier,
    /// An instruction that all four warps of a warpgroup must execute. It orders no accesses to memory.
    AtWarpgroup,
    /// See [`Block::mbarrier_waits`].
    AtMbarrier,
    /// It may be spinning on an atomic, and continues once the other threads have run.
    Polling,
    /// See [`Block::diagnostic`].
    Faulted,
    Finished,
}

/// The state that the threads of a block share.
pub(crate) struct Block<'a> {
    pub kernel: &'a dyn Fn(),
    pub config: Config,
    pub position: Dim3,
    pub shared_address: usize,
    pub copies: RefCell<PendingCopies>,
    /// Double-buffered per warp: a lane may write its slot of one buffer while slower lanes still read the other.
    pub exchange_buffers: RefCell<Vec<[ExchangeBuffer; 2]>>,
    /// Indexed by thread rank: the address and parity of its last mbarrier wait.
    pub mbarrier_waits: RefCell<Vec<(usize, bool)>>,
    /// The diagnostic of the thread that faulted.
    pub diagnostic: Cell<Option<Diagnostic>>,
    /// Whether a thread yields after each atomic access, so that other threads run between two of them.
    pub interleaves_atomics: bool,
    /// Whether the running thread is inside [`run_pure`], where it never yields.
    pub is_pure: Cell<bool>,
    /// Indexed by thread rank: a hash of the [branches](crate::branch) that it is in. Empty in plain emulation.
    pub branch_paths: Vec<Cell<u64>>,
    /// Empty in plain emulation.
    pub observers: &'a [RefCell<Box<dyn Observer>>],
}

impl Block<'_> {
    /// Calls `notify` on each observer.
    #[inline]
    pub fn notify_observers(&self, notify: impl Fn(&mut dyn Observer)) {
        self.observers.iter().for_each(|observer| notify(&mut **observer.borrow_mut()));
    }
}

/// The words that each lane of a warp contributes to an [`exchange`].
pub type ExchangeBuffer = [[u32; 12]; WARP_SIZE];

/// A thread's indices, and its yielder to the scheduler. It lives on that thread's stack.
pub(crate) struct Thread<'a> {
    pub block: &'a Block<'a>,
    pub position: Dim3,
    pub rank: usize,
    pub uses_second_buffer: Cell<bool>,
    /// Its polls since it last yielded in [`State::Polling`].
    pub poll_count: Cell<u32>,
    pub yielder: &'a Yielder<*const Block<'static>, (State, Option<Line>)>,
}

thread_local! {
    /// The GPU thread that this CPU thread is running, or null.
    static CURRENT: Cell<*const Thread<'static>> = const { Cell::new(ptr::null()) };
}

impl Thread<'_> {
    /// Runs the kernel as this thread.
    pub(crate) fn run(&self) {
        self.set_current();
        (self.block.kernel)();
    }

    #[inline]
    fn set_current(&self) {
        // Unlike `set`, `try_with` is inlined in every codegen unit. It cannot fail, since the key has no destructor.
        _ = CURRENT.try_with(|current| current.set(ptr::from_ref(self).cast()));
    }

    /// Yields to the block's scheduler.
    #[inline]
    pub(crate) fn wait(&self, state: State, line: Line) {
        self.yielder.suspend((state, Some(line)));
        self.set_current();
    }

    /// Waits for other threads.
    #[inline]
    fn synchronize(&self, state: State, line: Line) {
        self.require_impure("a barrier or a warp operation", line);
        self.wait(state, line);
    }

    #[inline]
    fn require_impure(&self, feature: &'static str, line: Line) {
        if self.block.is_pure.get() {
            self.raise_fault((Problem::ImpureFunction { feature }, None), line);
        }
    }

    #[cold]
    pub(crate) fn raise_fault(&self, diagnostic: Diagnostic, line: Line) -> ! {
        self.block.diagnostic.set(Some(diagnostic));
        self.wait(State::Faulted, line);
        unreachable!("a thread that faulted is never resumed")
    }
}

/// Called by the scheduler whenever it gets control back.
pub(crate) fn clear_current() {
    CURRENT.set(ptr::null());
    stack_overflow::set_running(None);
}

#[inline]
pub(crate) fn with_current<R>(action: impl FnOnce(&Thread<'_>) -> R) -> R {
    try_with_current(action).expect("kernel code runs only inside a launch")
}

#[inline]
pub(crate) fn try_with_current<R>(action: impl FnOnce(&Thread<'_>) -> R) -> Option<R> {
    // SAFETY: `CURRENT` is non-null only between `set_current` and `clear_current`, while the coroutine that owns it is
    // running.
    unsafe { CURRENT.get().as_ref() }.map(action)
}

/// This thread's position in its block.
#[inline]
pub fn position() -> Dim3 {
    with_current(|thread| thread.position)
}

/// This block's position in the grid.
#[inline]
pub fn block_position() -> Dim3 {
    with_current(|thread| thread.block.position)
}

/// The launch configuration.
#[inline]
pub fn config() -> Config {
    with_current(|thread| thread.block.config)
}

/// The address of this block's shared memory, which is [`Config::shared_bytes`] long.
#[inline]
#[track_caller]
pub fn shared_address() -> usize {
    let line = Location::caller();
    with_current(|thread| {
        thread.require_impure("shared memory", line);
        thread.block.shared_address
    })
}

/// Faults inside [`run_pure`]. Code that makes a view from an address calls this first.
#[inline]
#[track_caller]
pub fn require_memory_access() {
    let line = Location::caller();
    with_current(|thread| thread.require_impure("global memory", line));
}

/// Calls `function`, and faults if it reaches memory, a barrier or a warp operation.
///
/// If the thread is stopped inside it, its stack is leaked. So unlike a kernel, `function` may rely on its destructors.
#[inline(always)]
pub fn run_pure<R>(function: impl FnOnce() -> R) -> R {
    let was_pure = with_current(|thread| thread.block.is_pure.replace(true));
    let result = function();
    with_current(|thread| thread.block.is_pure.set(was_pure));
    result
}

/// Tells the checker that the results of this launch may depend on the order of its blocks and threads.
pub fn allow_order_dependence() {
    with_current(|thread| thread.block.notify_observers(|observer| observer.on_order_dependence_allowed()));
}

/// Whether the running thread, if there is one, should print. The checker may run a kernel several times, and only one
/// of those runs prints.
#[track_caller]
pub fn should_print() -> bool {
    check_stack_depth(); // Printing takes a lock.
    try_with_current(|thread| thread.block.observers.iter().all(|observer| observer.borrow_mut().on_print()))
        .unwrap_or(true)
}

/// Waits until every thread of the block has called this.
#[inline]
#[track_caller]
pub fn barrier() {
    let line = Location::caller();
    with_current(|thread| thread.synchronize(State::AtBarrier, line));
}

/// Waits until every thread of the warp has called this.
#[inline]
#[track_caller]
pub fn warp_barrier() {
    let line = Location::caller();
    with_current(|thread| thread.synchronize(State::AtWarpBarrier, line));
}

/// Waits until every thread of the warpgroup has called this. Unlike a barrier, it orders no accesses to memory.
#[inline]
#[track_caller]
pub fn wait_for_warpgroup() {
    let line = Location::caller();
    with_current(|thread| thread.synchronize(State::AtWarpgroup, line));
}

/// Faults unless the launch's architecture is at least `required`, the oldest that has `instruction`.
#[inline]
#[track_caller]
pub fn require_arch(required: Arch, instruction: &'static str) {
    if config().arch < required {
        fault(Problem::UnsupportedInstruction { instruction, required });
    }
}

/// Faults if the running thread, if there is one, has more stack than a GPU thread can have.
///
/// Call it before code that takes a lock. An overflow inside such code would abandon the thread with the lock held.
#[inline]
#[track_caller]
pub fn check_stack_depth() {
    // The `Thread` is in the first frame of the stack, which grows down.
    let (base, marker) = (CURRENT.get(), 0_u8);
    if !base.is_null() && base.addr().saturating_sub(ptr::from_ref(&marker).addr()) > LOCAL_MEMORY_BYTES {
        fault(Problem::StackOverflow);
    }
}

/// Writes `words` to this lane's slot, waits until all lanes of the warp have, and then calls `read` on all slots.
///
/// Shuffles and tensor-core instructions are built on this.
#[inline]
#[track_caller]
pub fn exchange<R>(words: &[u32], read: impl FnOnce(&ExchangeBuffer) -> R) -> R {
    let line = Location::caller();
    with_current(|thread| {
        let (warp, lane) = (thread.rank / WARP_SIZE, thread.rank % WARP_SIZE);
        let buffer_index = usize::from(thread.uses_second_buffer.replace(!thread.uses_second_buffer.get()));
        let mut exchange_buffers = thread.block.exchange_buffers.borrow_mut();
        if exchange_buffers.len() <= warp {
            exchange_buffers.resize(warp + 1, Default::default());
        }
        exchange_buffers[warp][buffer_index][lane][..words.len()].copy_from_slice(words);
        drop(exchange_buffers);
        thread.synchronize(State::AtWarpExchange, line);
        read(&thread.block.exchange_buffers.borrow()[warp][buffer_index])
    })
}

/// Ends the launch with an error that names this thread. It does not unwind, so it works under `panic = "abort"`.
#[cold]
#[track_caller]
pub fn fault(problem: Problem) -> ! {
    let line = Location::caller();
    with_current(|thread| thread.raise_fault((problem, None), line))
}

//! The stacks of GPU threads.

use std::io;

use corosensei::stack::{self, DefaultStack, StackPointer};

/// The most local memory that a GPU thread can have. Pages that are never touched cost nothing.
pub(crate) const LOCAL_MEMORY_BYTES: usize = 512 << 10;

/// Further space for the emulator's own frames, and for a panic's backtrace.
const RESERVE_BYTES: usize = 64 << 10;

const PAGE_BYTES: usize = 4096;

/// An odd number of cache lines, so that the stacks of 64 threads all start at different offsets in their pages.
const STAGGER_BYTES: usize = 9 * 64;

/// A stack whose base is offset into its first page. With equal offsets, the threads of a warp would map to the same
/// few sets of the CPU's cache and cause conflict misses, the analogue of a bank conflict.
pub(crate) struct Stack {
    memory: DefaultStack,
    base: StackPointer,
}

impl Stack {
    /// Allocates the stack of thread `rank` of a block.
    pub fn new(rank: usize) -> io::Result<Self> {
        let memory = DefaultStack::new(LOCAL_MEMORY_BYTES + RESERVE_BYTES)?;
        let base = stack::Stack::base(&memory).get() - rank * STAGGER_BYTES % PAGE_BYTES;
        Ok(Self { memory, base: StackPointer::new(base).expect("a stack is longer than a page") })
    }
}

// SAFETY: it is a `DefaultStack`, with its guard page, less a few whole cache lines at the other end.
unsafe impl stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        self.base
    }

    fn limit(&self) -> StackPointer {
        self.memory.limit()
    }

    #[cfg(windows)]
    fn teb_fields(&self) -> stack::StackTebFields {
        self.memory.teb_fields()
    }

    #[cfg(windows)]
    fn update_teb_fields(&mut self, stack_limit: usize, guaranteed_stack_bytes: usize) {
        self.memory.update_teb_fields(stack_limit, guaranteed_stack_bytes);
    }
}

//! The coroutine that runs a GPU thread. Creating one costs more than a short kernel, so it is reused across blocks.

use std::{io, ptr};

use corosensei::Coroutine;

use crate::error::{Line, Problem};
use crate::stack::Stack;
use crate::thread::{Block, State, Thread};
use crate::{mbarrier, stack_overflow};

pub(crate) struct Lane {
    coroutine: Coroutine<*const Block<'static>, (State, Option<Line>), (), Stack>,
    /// The thread's linear index in the block.
    pub rank: usize,
    pub state: State,
    /// The source location of its last yield, or `None` if it has finished since.
    pub line: Option<Line>,
}

impl Lane {
    pub fn new(rank: usize) -> io::Result<Self> {
        let coroutine = Coroutine::with_stack(Stack::new(rank)?, move |yielder, mut next: *const Block<'_>| {
            loop {
                // SAFETY: guaranteed by the caller of `resume`.
                let block = unsafe { &*next };
                let position = block.config.block.position(rank as u64);
                let (uses_second_buffer, poll_count) = Default::default();
                Thread { block, position, rank, uses_second_buffer, poll_count, yielder }.run();
                next = yielder.suspend((State::Finished, None));
            }
        });
        Ok(Self { coroutine, rank, state: State::Finished, line: None })
    }

    #[inline]
    pub fn can_run(&self, block: &Block<'_>) -> bool {
        self.state == State::Ready || self.state == State::AtMbarrier && mbarrier::is_wait_complete(block, self.rank)
    }

    /// Runs its thread of `block` until the thread waits again or finishes.
    ///
    /// # Safety
    ///
    /// Until the thread has finished, the lane is resumed with no other block.
    #[inline]
    pub unsafe fn resume(&mut self, block: &Block<'_>) {
        stack_overflow::set_running(Some(self.coroutine.trap_handler()));
        (self.state, self.line) = self.coroutine.resume(ptr::from_ref(block).cast()).as_yield().unwrap_or_else(|| {
            // Only the handler of a stack overflow makes the coroutine return.
            block.diagnostic.set(Some((Problem::StackOverflow, None)));
            (State::Faulted, None)
        });
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: this abandons the coroutine's frames instead of unwinding them, which the contract of `launch`
        // allows.
        unsafe { self.coroutine.force_reset() }
    }
}

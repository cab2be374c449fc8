//! The errors of an emulated launch.

use std::fmt;
use std::panic::Location;

use crate::config::{Arch, Config, Dim3};
use crate::stack::LOCAL_MEMORY_BYTES;

/// The number of accesses and waits after which a block is reported as non-terminating.
pub const MAX_STEPS: u64 = 1 << 28;

/// Why a launch failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A GPU would reject this launch.
    #[error(
        "kernel {kernel}: cannot launch {} blocks of {} threads with {} shared bytes: {limit}",
        config.grid, config.block, config.shared_bytes
    )]
    Refused {
        /// The kernel's name.
        kernel: &'static str,
        /// The requested launch configuration.
        config: Config,
        /// The limit that it exceeds.
        limit: &'static str,
    },
    /// A thread did something that is undefined on a GPU.
    #[error(transparent)]
    Fault(#[from] Box<Fault>),
    /// The operating system could not provide a worker thread, a stack or a block's shared memory.
    #[error("the emulator is out of resources: {0}")]
    Resources(String),
}

/// A kernel error, and the thread that caused it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The block's position in the grid.
    pub block: Dim3,
    /// The thread's position in the block.
    pub thread: Dim3,
    /// The kind of error.
    pub problem: Problem,
    /// The source location. A thread that has returned, panicked or overflowed its stack may have none.
    pub line: Option<Line>,
    /// The conflicting access of a race, or another thread involved in a divergent barrier.
    pub other: Option<ConflictingAccess>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, block, thread, problem, line, other } = self;
        write!(f, "kernel {kernel}, block {block}, thread {thread}: {problem}")?;
        if let Some(line) = line {
            write!(f, "\n  at {line}")?;
        }
        if let Some(ConflictingAccess { block, thread, action, line }) = other {
            write!(f, "\n  other: {action} by block {block}, thread {thread}, at {line}")?;
        }
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl Fault {
    /// A hint at the usual fix.
    pub fn help(&self) -> Option<&'static str> {
        Some(match self.problem {
            Problem::OutOfBounds { .. } => "threads past the edge run too: use `get` and `set`, or test the index",
            Problem::OutsideAllocations => {
                "a view must lie inside a matrix, or an `Allocation::watched`, that is still alive"
            }
            Problem::Misaligned { .. } => {
                "a vector starts on a multiple of 16 bytes: test `is_aligned`, and else move elements"
            }
            Problem::MissedBarrier | Problem::OtherBarrier => "guard the access, and never the barrier",
            Problem::IncompleteWarp => "let all 32 threads reach it, with a neutral value for those that have none",
            Problem::IncompleteWarpgroup => "let all four warps reach the same call, in a block of whole warpgroups",
            Problem::UnsupportedInstruction { .. } => "set that `arch` in the kernel's `#[kernel(..)]`",
            Problem::StackOverflow => "keep large arrays in shared or global memory, and bound any recursion",
            Problem::Deadlock => "give each phase as many arrivals, and bytes, as the mbarrier expects",
            Problem::Race { .. } if self.other.is_some_and(|other| other.block != self.block) => {
                "give each block its own elements, use atomics or a second launch, or pass a flag with \
                 `store_release` and `load_acquire`, or with a `fence` on both sides"
            }
            Problem::Race { .. } => "put a `sync_threads` between the two, or give each thread its own element",
            Problem::Unwritten { element: Element { space: Space::Shared, .. } } => {
                "fill the whole tile, with zeros past the edge, and call `sync_threads` before reading it"
            }
            Problem::Unwritten { .. } => {
                "new memory is undefined: fill it first, in this thread or in an earlier launch"
            }
            Problem::Unawaited { .. } => {
                "`copy::commit`, `copy::wait` and `sync_threads` first, or wait at the copy's mbarrier"
            }
            Problem::Spins { .. } => {
                "the thread that it waits for may never get to run: use a barrier, or a second launch"
            }
            Problem::Endless => "check the exit condition of this loop, or check a smaller case",
            Problem::InvalidShuffle { .. } => "a shuffle stays within one warp: cross warps through shared memory",
            Problem::ImpureFunction { .. } => "use a `#[kernel]` for threads that cooperate",
            Problem::OrderDependent { .. } => {
                "float atomics round in order of arrival, and atomics return values in that order: if either is \
                 intended, add `order_dependent` to the `#[kernel(..)]`"
            }
            Problem::OutOfMemory => {
                "it needs up to 14 bytes per accessed byte, or 62 with sub-word accesses: check a smaller case"
            }
            Problem::Panic(_) => return None,
        })
    }
}

/// A location in a kernel's source. Mark a helper `#[track_caller]` to get its call site instead.
pub type Line = &'static Location<'static>;

/// Another thread's access or wait that conflicts with the faulting thread's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConflictingAccess {
    /// The block's position in the grid.
    pub block: Dim3,
    /// The thread's position in the block.
    pub thread: Dim3,
    /// The kind of access.
    pub action: Action,
    /// The source location.
    pub line: Line,
}

/// A kind of memory access, or a synchronisation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// A load, or the source of a copy.
    Read,
    /// A store.
    Write,
    /// An atomic read-modify-write. No two atomic accesses race.
    Atomic,
    /// An atomic load.
    AtomicLoad,
    /// An atomic store.
    AtomicStore,
    /// The target of an asynchronous copy.
    Copy,
    /// A barrier, or a warp operation.
    Wait,
}

impl Action {
    /// Whether it is an atomic access of any kind.
    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Atomic | Self::AtomicLoad | Self::AtomicStore)
    }

    /// Whether it leaves memory unchanged.
    #[inline]
    pub(crate) fn is_load(self) -> bool {
        matches!(self, Self::Read | Self::AtomicLoad)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "a read",
            Self::Write => "a write",
            Self::Atomic => "an atomic update",
            Self::AtomicLoad => "an atomic load",
            Self::AtomicStore => "an atomic store",
            Self::Copy => "a copy",
            Self::Wait => "a wait",
        })
    }
}

/// The memory location that a report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Element {
    /// The memory space.
    pub space: Space,
    /// The offset of the access's first byte that has the problem, from the start of its allocation or of the block's
    /// shared memory.
    pub byte: usize,
    /// The row and column in its view, or 0 and the index in its shared array, at which the access starts. `None` for
    /// copies, mbarriers and tensor cores, and in [`Problem::OrderDependent`].
    pub at: Option<(usize, usize)>,
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { space, byte, at } = *self;
        match at {
            Some(at) => write!(f, "{space} element {} (byte {byte})", space.index(at)),
            None => write!(f, "{space} word {} (byte {byte})", byte / 4),
        }
    }
}

/// The kinds of kernel error that the emulator detects.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// An access reaches outside its array.
    #[error("{space} access out of bounds: {}×{} elements at {at:?} in an array of {}×{}", size.0, size.1, bounds.0, bounds.1)]
    OutOfBounds {
        /// The memory that holds the array.
        space: Space,
        /// The row and column of the first element accessed.
        at: (usize, usize),
        /// The rows and columns accessed.
        size: (usize, usize),
        /// The rows and columns of the array.
        bounds: (usize, usize),
    },
    /// An access lacks its required alignment, which is usually its size.
    #[error("misaligned {space} access: it starts {excess} bytes past a multiple of {bytes}")]
    Misaligned {
        /// The memory accessed.
        space: Space,
        /// The required alignment.
        bytes: usize,
        /// The address modulo `bytes`.
        excess: usize,
    },
    /// The thread returned while others of its block wait at a barrier.
    #[error("returned while other threads of its block wait at a barrier")]
    MissedBarrier,
    /// The thread shuffles or waits for its warp, and some thread of its warp does not.
    #[error("reached a warp operation without all 32 threads of its warp")]
    IncompleteWarp,
    /// The thread executes `wgmma` or `setmaxnreg`, and some thread of its warpgroup does not.
    #[error("reached a warpgroup operation without all 128 threads of its warpgroup")]
    IncompleteWarpgroup,
    /// A shuffle's lane mask or distance is 32 or more. A GPU ignores its high bits.
    #[error("the mask or distance of a shuffle is {operand}, but must be less than 32")]
    InvalidShuffle {
        /// The mask or the distance.
        operand: usize,
    },
    /// The function of a safe operation does what only a kernel may.
    #[error("the function of a safe operation uses {feature}")]
    ImpureFunction {
        /// A description of what it uses.
        feature: &'static str,
    },
    /// The thread executes an instruction that some GPUs of the kernel's `arch` lack.
    #[error("`{instruction}` needs `arch = \"{required}\"`")]
    UnsupportedInstruction {
        /// The PTX instruction.
        instruction: &'static str,
        /// The oldest `arch` that has it.
        required: Arch,
    },
    /// The thread's local variables exceed the local memory of a GPU thread.
    #[error("stack overflow: a GPU thread has at most {} KiB of local memory", LOCAL_MEMORY_BYTES >> 10)]
    StackOverflow,
    /// The thread waits at an mbarrier whose phase no thread or pending copy can complete.
    #[error("waits for ever at an mbarrier")]
    Deadlock,
    /// The thread panicked, with this message.
    #[error("panicked: {0}")]
    Panic(String),
    /// A data race: two threads access one byte, at least one of them writing, without synchronisation. Only
    /// [`check`](crate::check) detects this and the following problems.
    #[error("{action} of {element} races with another thread")]
    Race {
        /// The location.
        element: Element,
        /// This thread's access.
        action: Action,
    },
    /// A read of uninitialised memory.
    #[error("a read of {element}, which nothing has written")]
    Unwritten {
        /// The location.
        element: Element,
    },
    /// A byte is accessed while an asynchronous copy to it may be in flight.
    #[error("{action} of {element}, whose copy has not been waited for")]
    Unawaited {
        /// The location.
        element: Element,
        /// This thread's access.
        action: Action,
    },
    /// An access lies inside its view, and the view does not lie in memory of the device.
    #[error("a global access outside every allocation")]
    OutsideAllocations,
    /// Barrier divergence: the thread waits at one barrier, and others of its block at another, or at the same one
    /// through another branch.
    #[error("waits at another barrier than other threads of its block")]
    OtherBarrier,
    /// A spin wait: the block has made [`MAX_STEPS`] accesses and waits, and its last million accesses read one address.
    #[error("waits for ever for {element} to change")]
    Spins {
        /// The location.
        element: Element,
    },
    /// The block has made more than [`MAX_STEPS`] accesses and waits.
    #[error("its block has not ended after {} accesses and waits", MAX_STEPS)]
    Endless,
    /// A kernel with atomics gives another result when its blocks and threads run in reverse order.
    #[error("the final value of {element} depends on the order of blocks or threads")]
    OrderDependent {
        /// The first byte that differs.
        element: Element,
    },
    /// The host has no memory for the checker's record of this access.
    #[error("the checker is out of memory")]
    OutOfMemory,
}

/// A GPU memory space (PTX's *state space*).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// The device's main memory, which every thread sees.
    Global,
    /// The small, fast memory that the threads of one block share.
    Shared,
}

impl Space {
    /// Formats an element's index as a kernel writes it. A shared array has one row.
    pub(crate) fn index(self, (row, col): (usize, usize)) -> String {
        if self == Self::Shared { col.to_string() } else { format!("({row}, {col})") }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Global => "global",
            Self::Shared => "shared",
        })
    }
}

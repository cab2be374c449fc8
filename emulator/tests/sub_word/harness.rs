//! Launches and accesses for test kernels. Each test keeps its accesses inside its own [`Buffer`].

use warpmat_emulator::memory::{self, AccessLocation, Allocation};
use warpmat_emulator::{Arch, Config, Dim3, Error, Fault, Space, thread};

/// The size of a [`Buffer`].
pub const BUFFER_BYTES: usize = 8192;

pub const SPACES: [Space; 2] = [Space::Global, Space::Shared];
pub const ACCESS_SIZES: [usize; 5] = [1, 2, 4, 8, 16];

/// A watched allocation, or the running block's shared memory.
pub struct Buffer {
    space: Space,
    allocation: Allocation,
}

impl Buffer {
    pub fn new(space: Space) -> Self {
        Self { space, allocation: Allocation::watched(BUFFER_BYTES).unwrap() }
    }

    pub fn get_address(&self, offset: usize) -> usize {
        offset + if self.space == Space::Shared { thread::shared_address() } else { self.allocation.address() }
    }

    /// The location of `size` bytes at `offset`, as an element of a one-row array.
    fn locate(&self, offset: usize, size: usize) -> AccessLocation {
        assert!(offset + size <= BUFFER_BYTES);
        AccessLocation::new(self.get_address(offset), (0, offset / size))
    }

    /// Loads `size` bytes at `offset`, in one access.
    #[track_caller]
    pub fn load(&self, offset: usize, size: usize) -> u128 {
        let (space, location) = (self.space, self.locate(offset, size));
        let join = |words: &[u32]| words.iter().rfold(0, |value, &word| value << 32 | u128::from(word));
        // SAFETY: `locate` checked the bounds.
        unsafe {
            match size {
                1 => memory::load::<u8>(space, location).into(),
                2 => memory::load::<u16>(space, location).into(),
                4 => join(&memory::load::<[u32; 1]>(space, location)),
                8 => join(&memory::load::<[u32; 2]>(space, location)),
                16 => join(&memory::load::<[u32; 4]>(space, location)),
                _ => panic!("no load has {size} bytes"),
            }
        }
    }

    /// Stores the low `size` bytes of `value` at `offset`, in one access.
    #[track_caller]
    pub fn store(&self, offset: usize, size: usize, value: u128) {
        let (space, location) = (self.space, self.locate(offset, size));
        let words = [0, 32, 64, 96].map(|shift| (value >> shift) as u32);
        // SAFETY: `locate` checked the bounds.
        unsafe {
            match size {
                1 => memory::store(space, location, value as u8),
                2 => memory::store(space, location, value as u16),
                4 => memory::store(space, location, [words[0]]),
                8 => memory::store(space, location, [words[0], words[1]]),
                16 => memory::store(space, location, words),
                _ => panic!("no store has {size} bytes"),
            }
        }
    }
}

fn create_config(block_count: u32, thread_count: u32) -> Config {
    let (grid, block) = (Dim3::new(block_count, 1, 1), Dim3::new(thread_count, 1, 1));
    Config { grid, block, shared_bytes: BUFFER_BYTES, arch: Arch::Sm90a }
}

fn get_fault(result: Result<(), Error>) -> Option<Box<Fault>> {
    result.err().map(|error| if let Error::Fault(fault) = error { fault } else { panic!("{error}") })
}

/// Calls `kernel` with each thread's rank, without the checker.
pub fn run_plain(block_count: u32, thread_count: u32, kernel: impl Fn(usize) + Sync) -> Option<Box<Fault>> {
    let config = create_config(block_count, thread_count);
    // SAFETY: no test kernel depends on a destructor, and each one's allocations outlive the launch.
    get_fault(unsafe { warpmat_emulator::launch("test", config, &|| kernel(thread::position().x as usize)) })
}

/// Calls `kernel` with each thread's rank, under the checker.
pub fn run_checked(block_count: u32, thread_count: u32, kernel: impl Fn(usize) + Sync) -> Option<Box<Fault>> {
    let config = create_config(block_count, thread_count);
    // SAFETY: as in `run_plain`.
    get_fault(unsafe { warpmat_emulator::check("test", config, &|| kernel(thread::position().x as usize)) })
}

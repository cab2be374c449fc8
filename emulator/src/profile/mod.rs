//! The profiler: the cost of a kernel's accesses on a GPU, per source line, and its position in the roofline model.
//!
//! A GPU accesses memory per warp. One instruction of one warp is a [`Request`]. In global memory it costs a *sector*
//! for each aligned 32 bytes that it accesses. In shared memory it costs *wavefronts*, in each of which every bank
//! supplies one word.
//!
//! ```
//! use warpmat_emulator::memory::{self, Allocation};
//! use warpmat_emulator::{Arch, Config, Dim3, Space, launch, profile, thread};
//!
//! let config = Config { grid: Dim3::new(1, 1, 1), block: Dim3::new(32, 1, 1), shared_bytes: 0, arch: Arch::Sm75 };
//! let data = Allocation::new(256).unwrap();
//! // SAFETY: the words lie inside `data`.
//! let kernel = || unsafe { memory::store(Space::Global, data.address() + 8 * thread::position().x as usize, [0]) };
//!
//! // SAFETY: `data` outlives the launch, and the kernel shares nothing from its stack.
//! let (result, profiles) = profile(|| unsafe { launch("every_other_word", config, &kernel) });
//! result?;
//! let counts = profiles?[0].total(Space::Global);
//! assert_eq!((counts.requests, counts.sectors, counts.sector_utilization()), (1, 8, 0.5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod counts;
mod diagram;
mod lockstep;
mod occupancy;
mod operations;
mod profiler;
mod report;
mod request;
mod roofline;
mod scope;
mod table;

pub use self::counts::{Counts, SECTOR_BYTES};
pub use self::occupancy::{Limiter, Multiprocessor, Occupancy};
pub use self::operations::{Unit, count_operations};
pub(crate) use self::profiler::Profiler;
pub use self::report::{LineProfile, Profile};
pub use self::request::{BANKS, LaneAccess, Request};
pub use self::roofline::{Machine, Roofline};
pub use self::scope::{NothingProfiled, profile};
pub(crate) use self::scope::{is_enabled, record_profile};
pub use crate::access::Site;
#[doc(no_inline)]
pub use crate::error::{Action, Space};

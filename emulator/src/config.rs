//! The launch configuration, and the hardware limits on it.

use std::fmt;

/// The number of threads that execute in lockstep and can shuffle values among themselves.
pub const WARP_SIZE: usize = 32;

/// The number of threads in a warpgroup: four consecutive warps, starting at a multiple of four.
pub const WARPGROUP_SIZE: usize = 4 * WARP_SIZE;

/// A size or a position in a grid or a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dim3 {
    /// The coordinate that varies fastest.
    pub x: u32,
    /// The middle coordinate.
    pub y: u32,
    /// The coordinate that varies slowest.
    pub z: u32,
}

impl Dim3 {
    /// A size or position from its coordinates.
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }

    /// The number of positions inside this size.
    pub(crate) fn count(self) -> u64 {
        (u64::from(self.x) * u64::from(self.y)).saturating_mul(self.z.into())
    }

    /// The coordinates of the linear `index` within this size, with `x` varying fastest.
    pub(crate) fn position(self, index: u64) -> Self {
        let (x, y) = (u64::from(self.x), u64::from(self.y));
        Self::new((index % x) as u32, (index / x % y) as u32, (index / x / y) as u32)
    }

    fn is_within(self, limit: Self) -> bool {
        self.count() > 0 && self.x <= limit.x && self.y <= limit.y && self.z <= limit.z
    }
}

impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({}, {}, {})", self.x, self.y, self.z)
    }
}

/// A kernel's minimum architecture: the oldest one that has all of its instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Arch {
    /// Compute capability 7.5 and later.
    Sm75,
    /// Compute capability 8.0 and later, which add asynchronous copies and wider tensor-core instructions.
    Sm80,
    /// Compute capability 9.0 and later, which add mbarriers, the TMA and wider `f64` tensor-core instructions.
    Sm90,
    /// Compute capability 9.0 only, which also has `wgmma` and `setmaxnreg`.
    Sm90a,
}

impl Arch {
    /// The most shared memory that a block can have on every such GPU.
    pub const fn max_shared_bytes(self) -> usize {
        match self {
            Self::Sm75 => 64 << 10,
            Self::Sm80 | Self::Sm90 => 99 << 10,
            Self::Sm90a => 227 << 10,
        }
    }

    /// The most bytes of parameters that a kernel can have on every such GPU, with the oldest driver that we support.
    pub const fn max_parameter_bytes(self) -> usize {
        match self {
            Self::Sm75 | Self::Sm80 | Self::Sm90 => 4096,
            Self::Sm90a => 32_764,
        }
    }
}

/// The value of `arch` in `#[kernel(..)]`.
impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sm75 => "sm_75",
            Self::Sm80 => "sm_80",
            Self::Sm90 => "sm_90",
            Self::Sm90a => "sm_90a",
        })
    }
}

/// A launch configuration: grid size, block size and dynamic shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Threads in a block.
    pub block: Dim3,
    /// Bytes of shared memory for each block.
    pub shared_bytes: usize,
    /// The architecture whose limits apply.
    pub arch: Arch,
}

impl Config {
    /// The largest grid that a GPU accepts.
    pub const MAX_GRID: Dim3 = Dim3::new(i32::MAX as u32, 65_535, 65_535);

    /// The hardware limit that this launch exceeds, if any.
    pub fn broken_limit(&self) -> Option<&'static str> {
        if !self.grid.is_within(Self::MAX_GRID) {
            Some("a grid has from 1 to (2147483647, 65535, 65535) blocks")
        } else if !self.block.is_within(Dim3::new(1024, 1024, 64)) || self.block.count() > 1024 {
            Some("a block has from 1 to 1024 threads, and is at most 64 deep")
        } else if self.shared_bytes > self.arch.max_shared_bytes() {
            Some("a block has at most 64 KiB of shared memory on sm_75, 99 on sm_80 and sm_90, and 227 on sm_90a")
        } else {
            None
        }
    }
}

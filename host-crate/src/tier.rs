//! Instruction set tiers.

use warpmat_simt::emulator::Arch;

/// The instruction set that a device's kernels may use. Each tier includes the ones before it.
///
/// A GPU uses the highest tier that it has, and the emulator [`Tier::Baseline`], which it runs fastest. The environment
/// variable `WARPMAT_TIER`, set to `baseline`, `portable`, `sm90` or `hopper`, overrides both.
#[doc = example!("assert!(dev.tier()? >= Tier::Baseline);")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Tier {
    /// Compute capability 7.5 and later: ordinary multiply-adds.
    Baseline,
    /// Compute capability 8.0 and later, with a driver for CUDA 11.5 or later: `i32` on tensor cores.
    Portable,
    /// Compute capability 9.0 and later, with a driver for CUDA 12.4 or later: `f64` on tensor cores, and programmatic
    /// dependent launch.
    Sm90,
    /// Compute capability 9.0 exactly: `wgmma`, and with it `f32` on tensor cores.
    Hopper,
}

impl Tier {
    /// The newest `arch` of a kernel that this tier can run.
    pub(crate) fn to_arch(self) -> Arch {
        match self {
            Self::Baseline => Arch::Sm75,
            Self::Portable => Arch::Sm80,
            Self::Sm90 => Arch::Sm90,
            Self::Hopper => Arch::Sm90a,
        }
    }
}

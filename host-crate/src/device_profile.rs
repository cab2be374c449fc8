//! The description of a GPU that plans are made for.

use crate::Tier;

/// The properties of a GPU that decide which kernels an operation launches, and on which grids.
///
/// The same call gives the same bits on any two devices with equal profiles. A GPU's profile comes from its driver, and
/// an emulator can take any.
#[doc = example!(
    "let emulator = Device::emulator_with_profile(dev.profile()?);",
    "assert_eq!(emulator.profile()?, dev.profile()?);",
    "assert_eq!(Device::emulator_with_profile(DeviceProfile::T4).tier()?, Tier::Baseline);",
)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeviceProfile {
    pub(crate) tier: Tier,
    pub(crate) sm_count: usize,
    pub(crate) l2_bytes: usize,
    /// The peak bandwidth of its memory.
    pub(crate) gigabytes_per_second: usize,
    architecture: &'static Architecture,
}

/// An execution unit of an SM, with the type that it multiplies.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    I32,
    F32,
    F64,
    /// Of `u8` and `i8`. That of `bf16` is in proportion.
    TensorByte,
    TensorF64,
}

/// What all GPUs of some compute capabilities share.
#[derive(Debug, PartialEq)]
struct Architecture {
    /// The first of them. The row applies up to the next row's.
    compute_capability: (i32, i32),
    highest_tier: Tier,
    threads_per_sm: usize,
    /// A typical boost clock. The driver's figure varies between cards of one model, whose results must not.
    megahertz: u32,
    /// The multiply-adds per clock of one SM, by [`Unit`]. From Hopper on, that of bytes is an A100's, since `mma.sync`
    /// reaches only about half of their peak.
    multiply_adds: [u32; 5],
}

const fn describe_architecture(
    compute_capability: (i32, i32),
    highest_tier: Tier,
    threads_per_sm: usize,
    megahertz: u32,
    multiply_adds: [u32; 5],
) -> Architecture {
    Architecture { compute_capability, highest_tier, threads_per_sm, megahertz, multiply_adds }
}

/// Nominal figures. Only their ratios to Hopper's are used, to scale the times that were measured on an H100.
#[rustfmt::skip]
const ARCHITECTURES: &[Architecture] = &[
    //                    capability  tier            threads  MHz    i32  f32  f64  byte  tensor f64
    describe_architecture((7, 5),     Tier::Baseline, 1024,    1590, [64,  64,  2,   1024, 2]),
    describe_architecture((8, 0),     Tier::Portable, 2048,    1410, [64,  64,  32,  2048, 64]),
    describe_architecture((8, 6),     Tier::Portable, 1536,    1700, [64,  128, 2,   1024, 2]),
    describe_architecture((8, 9),     Tier::Portable, 1536,    2520, [64,  128, 2,   1024, 2]),
    describe_architecture((9, 0),     Tier::Hopper,   2048,    1980, [64,  128, 64,  2048, 128]),
    describe_architecture((10, 0),    Tier::Sm90,     2048,    1965, [64,  128, 64,  2048, 64]),
    describe_architecture((10, 1),    Tier::Sm90,     2048,    1965, [64,  128, 2,   1024, 2]),
    describe_architecture((11, 0),    Tier::Sm90,     1536,    2410, [64,  128, 2,   1024, 2]),
];

impl DeviceProfile {
    /// A Tesla T4.
    pub const T4: Self = Self::new((7, 5), 40, 4 << 20, 320);
    /// An A100 SXM of 80 GB.
    pub const A100: Self = Self::new((8, 0), 108, 40 << 20, 2039);
    /// A GeForce RTX 4090.
    pub const RTX_4090: Self = Self::new((8, 9), 128, 72 << 20, 1008);
    /// An H100 SXM, on which the kernels are tuned.
    pub const H100: Self = Self::new((9, 0), 132, 50 << 20, 3352);
    /// A B200.
    pub const B200: Self = Self::new((10, 0), 148, 253 << 19, 7672);
    /// A GeForce RTX 5090.
    pub const RTX_5090: Self = Self::new((12, 0), 170, 96 << 20, 1792);

    /// `compute_capability` is at least 7.5, and the other arguments are positive.
    pub(crate) const fn new(
        compute_capability: (i32, i32),
        sm_count: usize,
        l2_bytes: usize,
        gigabytes_per_second: usize,
    ) -> Self {
        let mut index = ARCHITECTURES.len() - 1;
        let (major, minor) = compute_capability;
        while index > 0
            && ARCHITECTURES[index].compute_capability.0 * 100 + ARCHITECTURES[index].compute_capability.1
                > major * 100 + minor
        {
            index -= 1;
        }
        let architecture = &ARCHITECTURES[index];
        // Only 9.0 itself loads a module for `sm_90a`.
        let tier = if major == 9 && minor > 0 { Tier::Sm90 } else { architecture.highest_tier };
        Self { tier, sm_count, l2_bytes, gigabytes_per_second, architecture }
    }

    /// The same GPU, with no instructions beyond those of `tier`.
    #[doc = example!("let profile = DeviceProfile::H100.capped_at(Tier::Portable);", "assert_eq!(Device::emulator_with_profile(profile).tier()?, Tier::Portable);")]
    #[must_use]
    pub fn capped_at(self, tier: Tier) -> Self {
        Self { tier: self.tier.min(tier), ..self }
    }

    /// The resident threads of all SMs at full occupancy.
    pub(crate) fn count_resident_threads(&self) -> usize {
        self.sm_count * self.architecture.threads_per_sm
    }

    /// Its memory bandwidth, as a ratio to an H100's.
    pub(crate) fn get_relative_bandwidth(&self) -> f32 {
        self.gigabytes_per_second as f32 / Self::H100.gigabytes_per_second as f32
    }

    /// The throughput of `unit` in one of its SMs, as a ratio to that in an H100's.
    pub(crate) fn get_relative_rate(&self, unit: Unit) -> f32 {
        let get_rate =
            |architecture: &Architecture| (architecture.multiply_adds[unit as usize] * architecture.megahertz) as f32;
        get_rate(self.architecture) / get_rate(Self::H100.architecture)
    }
}

//! A safe operation: a plain function of elements, for which warpmat supplies the kernel.

use warpmat_kernels::custom::map;

/// A smooth `max(x, 0)`.
#[map]
pub fn softplus(x: f32, #[uniform] sharpness: f32) -> f32 {
    x.max(0.0) + (-sharpness * x.abs()).exp().ln_1p() / sharpness
}

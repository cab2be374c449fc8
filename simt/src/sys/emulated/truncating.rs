//! A model of how a Hopper tensor core accumulates floats, which differs from IEEE 754 addition.
//!
//! It aligns 16 exact products and the accumulator to the largest exponent among them, drops bits that lie more than 25
//! bits below that, adds the rest exactly, and truncates the total to an `f32`. The PTX manual leaves this unspecified;
//! the GPU suite checks that this model gives an H100's bits.

/// The bits that are kept below the largest exponent.
const KEPT_BITS: i32 = 25;

/// The exponent of a zero: low enough never to be the largest, even when added to another.
const ZERO_EXPONENT: i32 = -400;

/// A `bf16`, decoded.
#[derive(Clone, Copy)]
pub struct Bf16 {
    value: f64,
    exponent: i32,
}

impl Bf16 {
    pub fn new(bits: u16) -> Self {
        let value = f32::from_bits(u32::from(bits) << 16);
        Self { value: value.into(), exponent: exponent(value) }
    }
}

fn exponent(value: f32) -> i32 {
    if value == 0.0 { ZERO_EXPONENT } else { (value.to_bits() >> 23 & 0xff).max(1) as i32 - 127 }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `sum + Σ a[k]·b[k]`.
pub fn add_products(sum: f32, a: &[Bf16; 16], b: &[Bf16; 16]) -> f32 {
    let products = || a.iter().zip(b).map(|(a, b)| a.value * b.value);
    // A product's exponent is the sum of its factors': it is not normalised first.
    let max_exponent = a.iter().zip(b).map(|(a, b)| a.exponent + b.exponent).fold(exponent(sum), i32::max);
    if max_exponent > 127 {
        return products().fold(sum.into(), |sum: f64, product| sum + product) as f32; // Infinities and NaNs, too.
    }
    let scale = power_of_two(KEPT_BITS - max_exponent);
    let fixed_point_sum: i64 = products().chain([sum.into()]).map(|term| (term * scale) as i64).sum();
    let total = fixed_point_sum as f64 / scale;
    let nearest = total as f32;
    if f64::from(nearest).abs() > total.abs() { f32::from_bits(nearest.to_bits() - 1) } else { nearest }
}

//! Random numbers from Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (SC11).
//!
//! The generator is a keyed bijection of a 128-bit counter, so it has no state: a thread computes its elements from
//! their indices alone. **Bottleneck:** memory bandwidth for `f32` uniform numbers, and else instruction issue.

use core::array::from_fn;
use core::f64::consts::PI;

use warpmat_simt::math::{Real, power_of_two};
use warpmat_simt::{Param, Scalar, bf16, f16, kernel, thread};

use crate::quad_access::store_quad;
use crate::strided::Strided;
use crate::strip::{QUAD, Quad};
use crate::{Float, Number, Stored, THREADS};

type Compute<T> = <T as Stored>::Compute;

/// Several quads per thread amortise the key schedule.
const QUADS_PER_THREAD: usize = 4;

/// The elements that a block generates.
pub const ELEMENTS_PER_BLOCK: usize = THREADS * QUADS_PER_THREAD * QUAD;

/// Marks the counters from which [`sample_integers()`] takes further bits. No other counter has it, since a matrix has
/// under 2⁶³ elements.
const EXTENSION_BIT: u64 = 1 << 63;

/// Philox4x32-10.
#[inline(always)]
pub fn apply_philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [first, second] = [u64::from(counter[0]) * 0xd251_1f53, u64::from(counter[2]) * 0xcd9e_8d57];
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

/// The random bits of one call.
#[derive(Clone, Copy, Debug, Param, PartialEq, Eq)]
#[repr(C)]
pub struct Stream {
    /// The key.
    pub seed: u64,
    /// The high half of the counter.
    pub call_index: u64,
}

impl Stream {
    /// The output for the low half of the counter, as two words.
    #[inline(always)]
    fn generate_block(self, counter: u64) -> [u64; 2] {
        let split = |value: u64| [value as u32, (value >> 32) as u32];
        let ([a, b], [c, d]) = (split(counter), split(self.call_index));
        let [a, b, c, d] = apply_philox([a, b, c, d], split(self.seed));
        [u64::from(b) << 32 | u64::from(a), u64::from(d) << 32 | u64::from(c)]
    }

    /// Quad `quad_index` of the stream's words, each as wide as `C`.
    #[inline(always)]
    fn generate_words<C: Scalar>(self, quad_index: u64) -> Quad<u64> {
        if size_of::<C>() == 4 {
            let block = self.generate_block(quad_index);
            return from_fn(|item| block[item / 2] >> (item % 2 * 32) & 0xffff_ffff);
        }
        let ([a, b], [c, d]) = (self.generate_block(2 * quad_index), self.generate_block(2 * quad_index + 1));
        [a, b, c, d]
    }
}

/// A contiguous target, and the stream that fills it.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct Generation {
    /// The address of the first element.
    pub address: usize,
    /// The number of elements.
    pub len: usize,
    /// Element `i` comes from word `i`.
    pub stream: Stream,
}

impl Generation {
    /// Stores `convert(first_index, words)` to each of this thread's quads.
    #[inline(always)]
    fn fill_quads<T: Stored>(self, convert: impl Fn(u64, Quad<u64>) -> Quad<Compute<T>>) {
        let out = Strided { address: self.address, row_stride: 0, col_stride: size_of::<T>() as isize };
        let first_quad = thread::block_idx().x * THREADS * QUADS_PER_THREAD + thread::thread_idx().x;
        for pass in 0..QUADS_PER_THREAD {
            let quad_index = first_quad + pass * THREADS;
            let index = quad_index * QUAD;
            if index < self.len {
                let values = convert(index as u64, self.stream.generate_words::<Compute<T>>(quad_index as u64));
                let cursor = out.cursor::<T>((1, self.len)).moved(0, index as isize);
                let mask = (1 << (self.len - index).min(QUAD)) - 1;
                store_quad(cursor, from_fn(|item| T::from_compute(values[item])), mask);
            }
        }
    }
}

/// Floats of the distribution that `parameters` describe: see `sample_normal` and `sample_uniform`.
#[kernel(types(f16, bf16, f32, f64), block(THREADS))]
pub fn sample_floats<T: Stored, const NORMAL: bool>(generation: Generation, parameters: [Compute<T>; 3]) {
    #[inline(always)]
    fn sample_as<F: Float, C: Number, const NORMAL: bool>(words: Quad<u64>, parameters: [C; 3]) -> Quad<C> {
        let parameters = from_fn(|index| F::cast_from(parameters[index]));
        let values = if NORMAL { sample_normal(words, parameters) } else { sample_uniform(words, parameters) };
        from_fn(|item| C::convert_from(values[item]))
    }

    generation.fill_quads::<T>(
        #[inline(always)]
        |_, words| match size_of::<T>() {
            8 => sample_as::<f64, _, NORMAL>(words, parameters),
            _ => sample_as::<f32, _, NORMAL>(words, parameters),
        },
    );
}

/// Uniform in `low..high`. `max` is the greatest value of the element type under `high`.
#[inline(always)]
fn sample_uniform<F: Float>(words: Quad<u64>, [low, high, max]: [F; 3]) -> Quad<F> {
    from_fn(|item| {
        let fraction = to_fraction::<F>(words[item]);
        // `high - low` could overflow.
        clamp(fraction.mul_add(high, (-fraction).mul_add(low, low)), low, max)
    })
}

/// Normal, by the Box–Muller transform of each pair of words. `max` is the greatest finite value of the element type.
#[inline(always)]
fn sample_normal<F: Float>(words: Quad<u64>, [mean, std_dev, max]: [F; 3]) -> Quad<F> {
    let pairs = [transform_pair::<F>(words[0], words[1]), transform_pair(words[2], words[3])];
    from_fn(|item| clamp(pairs[item / 2][item % 2].mul_add(std_dev, mean), -max, max))
}

/// Uniform in `low..=low + max_offset`.
///
/// An element is the integer part of `(max_offset + 1) * fraction`, where the fraction's bits are its word and then 64
/// more. Those are generated only if they could carry into the integer part.
#[kernel(types(u8, i32, i64), block(THREADS))]
pub fn sample_integers<T: Stored>(generation: Generation, low: Compute<T>, max_offset: Compute<T>) {
    let word_bits = 8 * size_of::<Compute<T>>();
    let word_mask = u128::from(u64::MAX >> (64 - word_bits));
    let max_offset = u128::from(max_offset.to_raw()) & word_mask;
    let scale = |word: u64| u128::from(word) * max_offset + u128::from(word);
    generation.fill_quads::<T>(
        #[inline(always)]
        |first_index, words| {
            let mut values = [low; QUAD];
            for item in 0..QUAD {
                let mut product = scale(words[item]);
                if (product & word_mask) + max_offset > word_mask {
                    product +=
                        scale(generation.stream.generate_block(EXTENSION_BIT | (first_index + item as u64))[0]) >> 64;
                }
                values[item] = low.plus(Compute::<T>::from_raw((product >> word_bits) as u64));
            }
            values
        },
    );
}

/// The high bits of `word` that fit a significand, as a number in `0..1`.
#[inline(always)]
fn to_fraction<F: Float>(word: u64) -> F {
    let precision = F::FRACTION_BITS + 1;
    convert_word::<F>(word >> (8 * size_of::<F>() as u32 - precision)) * power_of_two(-(precision as i32))
}

/// Two independent standard normal numbers.
#[inline(always)]
fn transform_pair<F: Float>(radius_word: u64, angle_word: u64) -> [F; 2] {
    let step = power_of_two::<F>(-8 * size_of::<F>() as i32);
    // Half a step keeps the logarithm's argument positive.
    let probability = convert_word::<F>(radius_word).mul_add(step, step * F::from_f64(0.5));
    let radius = (F::from_f64(-2.0) * probability.ln()).sqrt();
    let (sine, cosine) =
        convert_word::<F>(angle_word).mul_add(step * F::from_f64(2.0 * PI), F::from_f64(-PI)).sin_cos();
    [radius * cosine, radius * sine]
}

/// The unsigned `word`, which is as wide as `F`, rounded to nearest.
#[inline(always)]
fn convert_word<F: Float>(word: u64) -> F {
    if size_of::<F>() == 4 { F::cast_from(word as u32 as f32) } else { F::cast_from(word as f64) }
}

#[inline(always)]
fn clamp<F: Real>(value: F, min: F, max: F) -> F {
    let value = if value < min { min } else { value };
    if value > max { max } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The known-answer vectors that the authors publish with Random123.
    #[test]
    fn philox_matches_the_known_answer_vectors() {
        assert_eq!(apply_philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        assert_eq!(apply_philox([u32::MAX; 4], [u32::MAX; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
        assert_eq!(
            apply_philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
        );
    }
}

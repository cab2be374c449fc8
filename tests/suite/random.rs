//! Random matrices: their bits, their distributions and their errors. The seeds are fixed, and each statistical limit is
//! one that a perfect generator exceeds with a probability under 10⁻⁴.

use std::ops::Bound;

use warpmat::{Device, Error, Float, Integer, Matrix, Result, Rng, bf16, f16};
use warpmat_kernels::Number;
use warpmat_kernels::random::apply_philox;
use warpmat_simt::math::Real;
use warpmat_tests::{HostMatrix, Layout, TestValue, device, for_each_type, run_into_view};

const SAMPLE_SHAPE: (usize, usize) = (256, 257);

for_each_type!(@ uniform_excludes_the_end_of_any_range: f16 bf16 f32 f64);
for_each_type!(@ floats_have_their_distributions: f16 bf16 f32 f64);
for_each_type!(@ floats_depend_on_the_row_major_index_alone: f16 bf16 f32 f64);
for_each_type!(@ integers_are_uniform_in_a_small_range: u8 i32 i64);

fn download_as_f64<T: TestValue>(matrix: Result<Matrix<T>>) -> Vec<f64> {
    matrix.unwrap().to_vec().unwrap().into_iter().map(|value| value.to_compute().to_f64()).collect()
}

/// The Kolmogorov–Smirnov test. `resolution` is the probability that rounding to the element type can move.
fn assert_distribution(mut sample: Vec<f64>, resolution: f64, cumulative: impl Fn(f64) -> f64) {
    let len = sample.len() as f64;
    sample.sort_by(f64::total_cmp);
    let errors = sample.iter().enumerate().map(|(rank, &value)| (cumulative(value) - (rank as f64 + 0.5) / len).abs());
    let distance = errors.fold(0.0, f64::max);
    assert!(distance < 2.3 / len.sqrt() + resolution, "{distance}");
}

/// For two samples of mean 0 and variance 1.
fn assert_uncorrelated(left: &[f64], right: &[f64]) {
    let z_score = left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>() / (right.len() as f64).sqrt();
    assert!(z_score.abs() < 4.0, "{z_score}");
}

#[test]
fn the_key_is_the_seed_and_the_counter_has_the_index_and_the_call() -> Result<()> {
    let mut rng = Rng::new(0x1234_5678_9abc_def0);
    let get_words =
        |call| (0..2050).flat_map(move |block| apply_philox([block, 0, call, 0], [0x9abc_def0, 0x1234_5678]));

    let expected = get_words(0).map(|word| i32::MIN.wrapping_add_unsigned(word));
    assert_eq!(rng.integers::<i32>(device(), (8, 1025), ..)?.to_vec()?, Vec::from_iter(expected));
    let expected = get_words(1).map(|word| (word >> 24) as u8);
    assert_eq!(rng.integers::<u8>(device(), (8, 1025), ..)?.to_vec()?, Vec::from_iter(expected));
    let expected = get_words(2).map(|word| (word >> 8) as f32 / 16_777_216.0);
    assert_eq!(rng.uniform(device(), (8, 1025), 0.0..1.0_f32)?.to_vec()?, Vec::from_iter(expected));
    let words = Vec::from_iter(get_words(3).map(u64::from));
    let expected = words.chunks(2).map(|pair| i64::MIN.wrapping_add_unsigned(pair[1] << 32 | pair[0]));
    assert_eq!(rng.integers::<i64>(device(), (4, 1025), ..)?.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

fn uniform_excludes_the_end_of_any_range<T: Float + TestValue>() {
    let max = T::from_raw(T::from_f64(f64::INFINITY).to_raw() - 1);
    let (tiny, above_one) = (T::from_raw(1), T::from_raw(T::ONE.to_raw() + 1));
    let ranges = [
        T::ZERO..T::ONE,
        T::ONE..above_one,
        -above_one..-T::ONE,
        -max..max,
        T::ZERO..tiny,
        -tiny..T::ZERO,
        -tiny..-T::ZERO,
    ];
    for range in ranges {
        let sample = Rng::new(1).uniform(device(), (64, 65), range.clone()).unwrap();
        HostMatrix::download(&sample).assert_each("uniform", |_, _, value| range.contains(&value));
    }
    let scale = max.to_compute().to_f64();
    let sample = download_as_f64(Rng::new(2).uniform(device(), (64, 65), -max..max));
    assert_distribution(sample, 0.002, |value| (value / scale + 1.0) / 2.0);
    let sample = download_as_f64(Rng::new(3).normal(device(), (64, 65), max, max));
    assert!(sample.iter().all(|value| value.is_finite()) && sample.contains(&-scale));
}

fn floats_have_their_distributions<T: Float + TestValue>() {
    let (mut rng, resolution) = (Rng::new(4), if size_of::<T>() == 2 { 0.004 } else { 0.0 });
    let sample = download_as_f64(rng.uniform(device(), SAMPLE_SHAPE, T::from_f64(-3.0)..T::from_f64(5.0)));
    assert_distribution(sample, resolution, |value| (value + 3.0) / 8.0);
    let sample = download_as_f64(rng.normal(device(), SAMPLE_SHAPE, T::ONE, T::from_f64(2.0)));
    assert_distribution(sample, resolution, |value| (1.0 + Real::erf((value - 1.0) / 8.0_f64.sqrt())) / 2.0);

    let sample_normal = |rng: &mut Rng| download_as_f64(rng.normal(device(), SAMPLE_SHAPE, T::ZERO, T::ONE));
    let sample = sample_normal(&mut rng);
    // 0.27% of the elements, or 178 ± 13.3.
    assert!((124..232).contains(&sample.iter().filter(|value| value.abs() > 3.0).count()));
    for lag in [1, 2, 4, 1024, 4096] {
        assert_uncorrelated(&sample, &sample[lag..]);
    }
    assert_uncorrelated(&sample, &sample_normal(&mut rng));
    assert_uncorrelated(&sample_normal(&mut Rng::new(0)), &sample_normal(&mut Rng::new(1)));
}

fn floats_depend_on_the_row_major_index_alone<T: Float + TestValue>() {
    let reference = Rng::new(5).normal(&Device::emulator(), (1, 4500), T::ZERO, T::ONE).unwrap().to_vec().unwrap();
    for shape @ (_, cols) in [(0, 3), (1, 1), (7, 1), (3, 5), (33, 131)] {
        let expected = HostMatrix::from_fn(shape, |row, col| reference[row * cols + col]);
        for layout in Layout::VIEWS.into_iter().chain([Layout::CONTIGUOUS]) {
            run_into_view(layout, shape, |out| Rng::new(5).normal_into(T::ZERO, T::ONE, out))
                .assert_bits_eq("normal", &expected);
        }
    }
}

fn integers_are_uniform_in_a_small_range<T: Integer + TestValue + From<u8>>() {
    let sample = download_as_f64(Rng::new(6).integers(device(), SAMPLE_SHAPE, T::from(245)..=T::from(255)));
    let (mut counts, expected) = ([0.0_f64; 11], sample.len() as f64 / 11.0);
    sample.into_iter().for_each(|value| counts[value as usize - 245] += 1.0);
    let chi_squared: f64 = counts.iter().map(|count| (count - expected).powi(2) / expected).sum();
    assert!(chi_squared < 36.0, "{counts:?}");
    let range = (Bound::Excluded(T::from(3)), Bound::Excluded(T::from(5)));
    assert_eq!(download_as_f64(Rng::new(6).integers(device(), (1, 5), range)), [4.0; 5]);
}

/// With one word per element, a modulo would double the first third of these ranges, and a product every third value.
#[test]
fn integers_in_a_large_range_have_no_bias() -> Result<()> {
    let narrow = Rng::new(7).integers(device(), SAMPLE_SHAPE, i32::MIN..1 << 30)?.cast::<i64>().eval()?;
    let wide = Rng::new(7).integers(device(), SAMPLE_SHAPE, i64::MIN..1 << 62)?;
    for (sample, quarter) in [(narrow.to_vec()?, 1_i64 << 30), (wide.to_vec()?, 1 << 62)] {
        assert!(sample.iter().all(|&value| value < quarter));
        for classify in [i64::div_euclid, |value, _| value] {
            let mut counts = [0_usize; 3];
            sample.iter().for_each(|&value| counts[classify(value, quarter).rem_euclid(3) as usize] += 1);
            // The standard deviation is 121.
            assert!(counts.iter().all(|count| count.abs_diff(sample.len() / 3) < 550), "{counts:?}");
        }
    }
    Ok(())
}

#[test]
fn an_invalid_argument_leaves_the_generator_and_the_target_unchanged() -> Result<()> {
    let (mut rng, mut floats, mut bytes) =
        (Rng::new(8), Matrix::full(device(), (1, 2), 9.0_f32)?, Matrix::full(device(), (1, 2), 9_u8)?);
    let results = [
        (rng.uniform_into(1.0..1.0, &mut floats), "uniform_into: the range 1.0..1.0 must be finite and not empty"),
        (rng.uniform_into(f32::NAN..1.0, &mut floats), "NaN..1.0"),
        (rng.uniform(device(), (0, 0), f16::ZERO..f16::INFINITY).map(drop), "uniform: the range 0.0..inf"),
        (rng.normal_into(0.0, -1.0, &mut floats), "normal_into: mean 0.0 and std_dev -1.0 must be"),
        (rng.normal(device(), (1, 1), bf16::NAN, bf16::ONE).map(drop), "mean NaN"),
        (rng.integers_into(..0, &mut bytes), "integers_into: the range 0..0 is empty"),
    ];
    for (result, expected) in results {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::InvalidArgument { .. }) && error.to_string().contains(expected), "{error}");
    }
    assert!(matches!(rng.uniform(device(), (1 << 31, 1), 0.0..1.0), Err(Error::TooLarge { .. })));
    assert_eq!((rng, floats.to_vec()?, bytes.to_vec()?), (Rng::new(8), vec![9.0; 2], vec![9; 2]));
    Ok(())
}

//! Random matrices.

use std::ops::{Bound, Range, RangeBounds};

use warpmat_kernels::random::{self as kernels, Generation, Stream};
use warpmat_kernels::{Number, Stored};
use warpmat_simt::{Args, DType, Grid, Launch, Scalar};

use crate::{Device, Element, Error, Float, Integer, Matrix, Result, Shape, StorageMut, plan};

/// A generator of random matrices, on the device: Philox4x32-10. It is not cryptographic.
///
/// An element depends only on the seed, the number of earlier successful calls, this call's distribution and type, and
/// its own row-major index. So every device gives the same bits, and no two calls share any.
///
/// ```
/// # use warpmat::{Device, Rng};
/// let (dev, mut rng) = (Device::auto()?, Rng::new(7));
/// let points = rng.uniform(&dev, (10_000, 2), -1.0..1.0)?;
/// let inside_count = points.norm_axis(warpmat::Axis(1))?.less(1.0).sum()?;
/// assert!((4.0 * inside_count as f64 / 10_000.0 - std::f64::consts::PI).abs() < 0.07);
/// # Ok::<(), warpmat::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng(Stream);

impl Rng {
    /// Different seeds give independent sequences.
    #[doc = example!("assert_ne!(warpmat::Rng::new(1), warpmat::Rng::new(2));")]
    pub fn new(seed: u64) -> Self {
        Self(Stream { seed, call_index: 0 })
    }

    /// Numbers that are uniform in `range`, from 24 random bits each, or 53 for `f64`. None rounds up to its end.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if `range` is empty or not finite.
    #[doc = example!("assert!(warpmat::Rng::new(1).uniform(&dev, (9, 9), 2.0..3.0)?.max()? < 3.0);")]
    pub fn uniform<T: Float>(&mut self, device: &Device, shape: Shape, range: Range<T>) -> Result<Matrix<T>> {
        let mut out = Matrix::uninitialized(device, "uniform", shape)?;
        self.fill_uniform("uniform", range, &mut out).map(|()| out)
    }

    /// As [`uniform`](Self::uniform), into an existing matrix.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (9, 9))?;", "warpmat::Rng::new(1).uniform_into(2.0..3.0, &mut m)?;", "assert!(m.min()? >= 2.0);")]
    pub fn uniform_into<T: Float>(&mut self, range: Range<T>, out: &mut Matrix<T, impl StorageMut>) -> Result<()> {
        self.fill_uniform("uniform_into", range, out)
    }

    /// Normally distributed numbers. The tails end at 6.7 standard deviations, or 9.4 for `f64`, and a result saturates
    /// instead of overflowing.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if `mean` or `std_dev` is not finite, or `std_dev` is negative.
    #[doc = example!("assert!(warpmat::Rng::new(1).normal(&dev, (99, 99), 5.0, 0.1)?.mean()? > 4.99);")]
    pub fn normal<T: Float>(&mut self, device: &Device, shape: Shape, mean: T, std_dev: T) -> Result<Matrix<T>> {
        let mut out = Matrix::uninitialized(device, "normal", shape)?;
        self.fill_normal("normal", mean, std_dev, &mut out).map(|()| out)
    }

    /// As [`normal`](Self::normal), into an existing matrix.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (1, 2))?;", "warpmat::Rng::new(1).normal_into(5.0, 0.0, &mut m)?;", "assert_eq!(m.to_vec()?, [5.0; 2]);")]
    pub fn normal_into<T: Float>(&mut self, mean: T, std_dev: T, out: &mut Matrix<T, impl StorageMut>) -> Result<()> {
        self.fill_normal("normal_into", mean, std_dev, out)
    }

    /// Integers that are uniform in `range`, such as `0..10`, `1..=6` or `..`. Their probabilities are equal to within
    /// one part in 2⁶⁴.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if `range` is empty.
    #[doc = example!("assert_eq!(warpmat::Rng::new(1).integers(&dev, (9, 9), 1..=6)?.max()?, 6);")]
    pub fn integers<T: Integer>(
        &mut self,
        device: &Device,
        shape: Shape,
        range: impl RangeBounds<T>,
    ) -> Result<Matrix<T>> {
        let mut out = Matrix::uninitialized(device, "integers", shape)?;
        self.fill_integers("integers", range, &mut out).map(|()| out)
    }

    /// As [`integers`](Self::integers), into an existing matrix.
    #[doc = example!("let mut m = Matrix::zeros(&dev, (9, 9))?;", "warpmat::Rng::new(1).integers_into(1..=6, &mut m)?;", "assert_eq!(m.min()?, 1);")]
    pub fn integers_into<T: Integer>(
        &mut self,
        range: impl RangeBounds<T>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        self.fill_integers("integers_into", range, out)
    }

    fn fill_uniform<T: Float>(
        &mut self,
        operation: &'static str,
        range: Range<T>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        if !(range.start < range.end && is_finite(range.start) && is_finite(range.end)) {
            let reason = format!("the range {range:?} must be finite and not empty");
            return Err(Error::InvalidArgument { operation, reason });
        }
        let parameters = [range.start, range.end, get_next_down(range.end)].map(T::to_compute);
        self.fill(operation, out, |grid, generation| {
            kernels::sample_floats::kernel::<T>(false).on(grid, (generation, parameters))
        })
    }

    fn fill_normal<T: Float>(
        &mut self,
        operation: &'static str,
        mean: T,
        std_dev: T,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        if !(is_finite(mean) && is_finite(std_dev) && std_dev >= T::ZERO) {
            let reason = format!("mean {mean:?} and std_dev {std_dev:?} must be finite, and std_dev at least 0");
            return Err(Error::InvalidArgument { operation, reason });
        }
        let parameters = [mean, std_dev, get_next_down(T::from_f64(f64::INFINITY))].map(T::to_compute);
        self.fill(operation, out, |grid, generation| {
            kernels::sample_floats::kernel::<T>(true).on(grid, (generation, parameters))
        })
    }

    fn fill_integers<T: Integer>(
        &mut self,
        operation: &'static str,
        range: impl RangeBounds<T>,
        out: &mut Matrix<T, impl StorageMut>,
    ) -> Result<()> {
        let bit_count = 8 * size_of::<T>();
        let type_min = if T::DTYPE == DType::U8 { 0 } else { -1 << (bit_count - 1) };
        let resolve_bound = |bound: Bound<&T>, inward_step: i128, limit: i128| match bound {
            Bound::Included(value) => i64::convert_from(value.to_compute()).into(),
            Bound::Excluded(value) => i128::from(i64::convert_from(value.to_compute())) + inward_step,
            Bound::Unbounded => limit,
        };
        let min = resolve_bound(range.start_bound(), 1, type_min);
        let max = resolve_bound(range.end_bound(), -1, type_min + (1 << bit_count) - 1);
        if min > max {
            return Err(Error::InvalidArgument { operation, reason: format!("the range {min}..{} is empty", max + 1) });
        }
        let [low, max_offset] = [min, max - min].map(|value| <T as Stored>::Compute::from_raw(value as u64));
        self.fill(operation, out, |grid, generation| {
            kernels::sample_integers::kernel::<T>().on(grid, (generation, low, max_offset))
        })
    }

    /// Fills `out` from the next stream.
    fn fill<T: Element, A: Args>(
        &mut self,
        operation: &'static str,
        out: &mut Matrix<T, impl StorageMut>,
        create_launch: impl FnOnce(Grid, Generation) -> Launch<A>,
    ) -> Result<()> {
        let (device, shape) = (out.device().clone(), out.shape());
        out.write_output(&device, operation, shape, |job, out| plan::generate_random(job, out, self.0, create_launch))?;
        self.0.call_index += 1;
        Ok(())
    }
}

fn is_finite(value: impl Float) -> bool {
    value.to_compute().to_f64().is_finite()
}

/// The greatest `T` that is less than `value`, which is neither a NaN nor −∞.
fn get_next_down<T: Float>(value: T) -> T {
    T::from_raw(match value.to_raw() {
        bits if value > T::ZERO => bits - 1,
        bits => (bits | (-T::ZERO).to_raw()) + 1,
    })
}

//! Formats a sample of a call's result as text, for Python to validate.

use std::cell::RefCell;
use std::fmt::Display;
use std::rc::Rc;

use anyhow::Result;
use warpmat::{Element, Matrix, PinnedBuffer};

pub trait Output {
    /// As [`Job::sample`](crate::Job::sample).
    fn sample(&self) -> Result<String>;
}

/// The stride between sampled elements. It must match `sample_result` in measure.py.
fn get_sample_stride(len: usize) -> usize {
    (len / 4096) | 1
}

fn format_sample(len: usize, elements: impl IntoIterator<Item = impl Display>) -> Result<String> {
    Ok(elements.into_iter().fold(len.to_string(), |line, element| line + " " + &element.to_string()))
}

impl<T: Element> Output for Matrix<T> {
    fn sample(&self) -> Result<String> {
        let len = self.len();
        format_sample(len, self.reshape((1, len))?.slice(.., (0..len).step_by(get_sample_stride(len)))?.to_vec()?)
    }
}

macro_rules! impl_output_for_slices {
    ($($type:ty),*) => {$(
        impl<T: Display> Output for $type {
            fn sample(&self) -> Result<String> {
                format_sample(self.len(), self.iter().step_by(get_sample_stride(self.len())))
            }
        }
    )*};
}

impl_output_for_slices!(Vec<T>, [T; 1], PinnedBuffer<T>);

/// An output buffer that each call overwrites.
impl<O: Output> Output for Rc<RefCell<O>> {
    fn sample(&self) -> Result<String> {
        self.borrow().sample()
    }
}

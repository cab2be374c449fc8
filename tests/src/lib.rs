//! The suite's reference implementations: host matrices, and naive loops in a wider type.

mod element;
mod geometry;
mod host;
mod layout;
mod value;

use std::sync::LazyLock;

pub use element::TestElement;
pub use geometry::GeometryCase;
pub use host::HostMatrix;
pub use layout::{Layout, PaddedMatrix};
pub use value::TestValue;
use warpmat::{Device, Matrix, MatrixViewMut, Result, Shape};

// Only tests use these, but a dev-dependency cannot be optional.
#[cfg(feature = "cuda")]
use {cudarc as _, cust as _};

/// The device under test. With the `cuda` feature and no GPU, every test fails.
pub fn device() -> &'static Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::auto().unwrap());
    &DEVICE
}

/// A new emulator that must give the same bits as the device under test.
pub fn create_matching_emulator() -> Device {
    Device::emulator_with_profile(device().profile().unwrap())
}

/// Runs `operation`, whose result has `shape`, in poisoned memory, and downloads the result.
///
/// The emulator poisons all fresh memory. A GPU's pool reuses the most recently freed buffer.
pub fn run_and_download<T: TestValue>(shape: Shape, operation: impl FnOnce() -> Result<Matrix<T>>) -> HostMatrix<T> {
    if device().is_gpu() {
        drop(Matrix::full(device(), shape, T::POISON).unwrap());
    }
    let result = HostMatrix::download(&operation().unwrap());
    assert_eq!(result.shape, shape);
    result
}

/// Calls `operation` on a poisoned output view of `shape` in `layout`, and downloads the result.
pub fn run_into_view<T: TestValue>(
    layout: Layout,
    shape: Shape,
    operation: impl FnOnce(&mut MatrixViewMut<'_, T>) -> Result<()>,
) -> HostMatrix<T> {
    PaddedMatrix::from_operation(device(), layout, shape, operation).unwrap().download()
}

/// Shapes around the edges of 16- and 64-wide tiles, aligned and not, with empty and thin ones.
pub fn edge_case_shapes() -> impl Iterator<Item = Shape> {
    let lengths = [0, 1, 3, 16, 17, 63, 64, 68, 131];
    let combinations = lengths.into_iter().flat_map(move |rows| lengths.map(|cols| (rows, cols)));
    combinations.chain([(2, 2051), (2051, 2), (9, 300), (300, 32), (132, 200)])
}

/// Instantiates each generic function as one test per element type: by default, those that have matrix products.
#[macro_export]
macro_rules! for_each_type {
    ($($name:ident),* $(,)?) => { $($crate::for_each_type!(@ $name: i32 f32 f64);)* };
    (all: $($name:ident),* $(,)?) => { $($crate::for_each_type!(@ $name: u8 i32 i64 f16 bf16 f32 f64);)* };
    (floats: $($name:ident),* $(,)?) => { $($crate::for_each_type!(@ $name: f32 f64);)* };
    (@ $name:ident: $($type:ident)*) => {
        mod $name {
            #[allow(unused_imports, reason = "only some lists have these types")]
            use warpmat::{bf16, f16};

            $(
                #[test]
                fn $type() {
                    super::$name::<$type>();
                }
            )*
        }
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/expressions.md")]
#[doc = include_str!("../../docs/ecosystem.md")]
#[doc = include_str!("../../docs/profiler.md")]
#[doc = include_str!("../../docs/transfers.md")]
#[doc = include_str!("../../docs/kernels.md")]
#[doc = include_str!("../../docs/custom.md")]
struct DocExamples;

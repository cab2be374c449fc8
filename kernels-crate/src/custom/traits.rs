//! The four forms of a safe operation. The type that implements one holds its uniform parameters.

use warpmat_simt::elements::Elements;
use warpmat_simt::window::Neighborhoods;
use warpmat_simt::{Param, Scalar, Value};

/// An element-wise function of the elements `I`. [`#[map]`](super::map) implements it.
pub trait Map<I: Elements>: Param {
    /// One result, or a tuple of several.
    type Output: Elements;

    /// The results for one position.
    fn apply(self, inputs: I) -> Self::Output;
}

/// A function of the neighbourhood of a position, in matrices of the elements `I`. [`#[stencil]`](super::stencil)
/// implements it.
pub trait Stencil<I: Elements>: Param {
    /// What it reads of each matrix.
    type Input: Neighborhoods<Elements = I>;
    /// One result, or a tuple of several.
    type Output: Elements;

    /// The results for one position.
    fn apply(self, inputs: Self::Input) -> Self::Output;
}

/// A reduction over the elements `I`. Put [`#[reduce]`](super::reduce) on the `impl`.
///
/// The result is that of combining the elements' states in row-major order, grouped in a way that depends on the shape
/// and the strides alone. So `combine` must be associative, but need not be commutative.
pub trait Reduce<I: Elements>: Param {
    /// A partial result, of at most 128 bytes.
    type State: Value;
    /// One result, or a tuple of several.
    type Output: Elements;

    /// The state of no elements. Combining it with another, on either side, gives that other.
    fn identity(self) -> Self::State;
    /// The state of one position.
    fn map(self, inputs: I) -> Self::State;
    /// The state of the elements of `left`, followed by those of `right`.
    fn combine(self, left: Self::State, right: Self::State) -> Self::State;
    /// The results for the state of all elements.
    fn finish(self, state: Self::State) -> Self::Output;
}

/// The operations of a generalised matrix product, on a `T` of 4 or 8 bytes. Put [`#[semiring]`](super::semiring) on the
/// `impl`.
///
/// Each result is `finish` of the sum of `multiply(a[row][k], b[k][col])`, in the order of `k`, grouped in a way that
/// depends on the shapes and the device's profile alone. So `add` must be associative.
pub trait Semiring<T: Scalar>: Param {
    /// The sum of no terms.
    fn identity(self) -> T;
    /// Joins two sums.
    fn add(self, left: T, right: T) -> T;
    /// The term of an element of each matrix.
    fn multiply(self, a: T, b: T) -> T;

    /// Adds a term to `sum`. Override it to fuse the two steps.
    #[inline(always)]
    fn accumulate(self, sum: T, a: T, b: T) -> T {
        self.add(sum, self.multiply(a, b))
    }

    /// The result for a complete `sum`.
    #[inline(always)]
    fn finish(self, sum: T) -> T {
        sum
    }
}

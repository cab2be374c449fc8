//! Binding host matrices and values to a kernel's parameters.

use warpmat_simt::{Entry, Grid, Param, View, ViewMut};

use crate::plan::create_view;
use crate::{Device, Element, Error, Matrix, MatrixView, MatrixViewMut, Result, Shape, Storage, StorageMut};

pub(super) const OPERATION: &str = "launch";

pub(super) fn create_launch_error(entry: &Entry, reason: String) -> Error {
    Error::CannotLaunch { kernel: entry.name, reason }
}

/// What [`Device::launch`] takes for a kernel's parameter of type `P`.
///
/// | Parameter | Argument |
/// |---|---|
/// | `View<T>` | `&matrix`, `&view`, or a [`MatrixView`] |
/// | `ViewMut<T>` | `&mut matrix`, `&mut view`, or a [`MatrixViewMut`] |
/// | a number, a `bool`, or any other [`Param`] | that value |
/// | `Constant<A>` | an `A` |
///
/// A matrix cannot be both read and written through two arguments. To work in place, read from the `ViewMut`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes a `{P}` here, and cannot be given a `{Self}`",
    note = "pass `&matrix` for a `View` and `&mut matrix` for a `ViewMut`, with the same element type"
)]
pub trait Argument<P> {
    #[doc(hidden)]
    fn bind(self, binder: &mut Binder<'_>) -> Result<P>;
}

/// A tuple of an [`Argument`] for each parameter in the tuple `P`. One argument is written `(argument,)`.
#[diagnostic::on_unimplemented(
    message = "the kernel takes `{P}`, and cannot be given `{Self}`",
    note = "pass a tuple with an argument for each parameter; one argument is written `(argument,)`"
)]
pub trait Arguments<P> {
    #[doc(hidden)]
    fn bind(self, binder: &mut Binder<'_>) -> Result<P>;
}

/// Validates a launch's matrix arguments in order, and records the shape of its output.
pub struct Binder<'a> {
    device: &'a Device,
    entry: &'static Entry,
    /// The 1-based position of the current argument.
    position: usize,
    output: Option<Shape>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(device: &'a Device, entry: &'static Entry) -> Self {
        Self { device, entry, position: 0, output: None }
    }

    pub(super) fn get_output_grid(&self) -> Result<Grid> {
        let reason = "no matrix is passed mutably, so there is no output to cover: give a grid with `launch_on`";
        let shape = self.output.ok_or_else(|| create_launch_error(self.entry, reason.into()))?;
        // A block with zero threads is rejected later, by `check_limits`.
        let [block_cols, block_rows] = [self.entry.block.x, self.entry.block.y].map(|size| size.max(1) as usize);
        Ok(Grid::covering(shape, (block_rows, block_cols)))
    }

    fn bind_next<P>(&mut self, argument: impl Argument<P>) -> Result<P> {
        self.position += 1;
        argument.bind(self)
    }

    fn bind_view<T: Element>(&self, matrix: &Matrix<T, impl Storage>) -> Result<ViewMut<T>> {
        self.device.check_same(OPERATION, matrix.device())?;
        let ((rows, cols), strides) = (matrix.shape(), matrix.strides());
        if matrix.is_empty() {
            return Ok(create_view(0, (rows, cols), cols));
        }
        matrix.region.pitched().ok_or_else(|| {
            let reason = format!(
                "argument {} is a {rows}×{cols} view with strides {strides:?}, but a kernel needs a non-negative \
                 row stride and a column stride of 1: pass a copy, from `try_clone`",
                self.position
            );
            create_launch_error(self.entry, reason)
        })
    }
}

#[diagnostic::do_not_recommend]
impl<P: Param> Argument<P> for P {
    fn bind(self, _: &mut Binder<'_>) -> Result<P> {
        Ok(self)
    }
}

impl<T: Element, S: Storage> Argument<View<T>> for &Matrix<T, S> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<View<T>> {
        Ok(*binder.bind_view(self)?)
    }
}

impl<T: Element, S: StorageMut> Argument<ViewMut<T>> for &mut Matrix<T, S> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<ViewMut<T>> {
        binder.output.get_or_insert(self.shape());
        binder.bind_view(self)
    }
}

impl<T: Element> Argument<View<T>> for MatrixView<'_, T> {
    fn bind(self, binder: &mut Binder<'_>) -> Result<View<T>> {
        (&self).bind(binder)
    }
}

impl<T: Element> Argument<ViewMut<T>> for MatrixViewMut<'_, T> {
    fn bind(mut self, binder: &mut Binder<'_>) -> Result<ViewMut<T>> {
        (&mut self).bind(binder)
    }
}

macro_rules! impl_arguments {
    ($(($($argument:ident $param:ident $index:tt)*))*) => {$(
        impl<$($param, $argument: Argument<$param>),*> Arguments<($($param,)*)> for ($($argument,)*) {
            fn bind(self, _binder: &mut Binder<'_>) -> Result<($($param,)*)> {
                Ok(($(_binder.bind_next(self.$index)?,)*))
            }
        }
    )*};
}

impl_arguments! {
    ()
    (A P 0)
    (A P 0 B Q 1)
    (A P 0 B Q 1 C R 2)
    (A P 0 B Q 1 C R 2 D S 3)
    (A P 0 B Q 1 C R 2 D S 3 E T 4)
    (A P 0 B Q 1 C R 2 D S 3 E T 4 F U 5)
    (A P 0 B Q 1 C R 2 D S 3 E T 4 F U 5 G V 6)
    (A P 0 B Q 1 C R 2 D S 3 E T 4 F U 5 G V 6 H W 7)
}

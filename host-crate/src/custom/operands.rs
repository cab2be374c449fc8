//! The matrices that a safe operation reads and writes: one, or a tuple of several.

use warpmat_kernels::custom::{Elements, Operands};
use warpmat_kernels::strided::Strided;
use warpmat_simt::for_each_tuple;

use crate::shape::can_broadcast;
use crate::{Device, Element, Error, Matrix, MatrixView, MatrixViewMut, Result, Shape, Storage, StorageMut};

mod sealed {
    pub trait Sealed {}
}

/// A borrowed matrix without its element type.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    device: &'a Device,
    shape: Shape,
    matrix: Strided,
}

impl<T: Element, S: Storage> Matrix<T, S> {
    fn to_untyped(&self) -> Operand<'_> {
        Operand { device: self.device(), shape: self.shape(), matrix: self.region.strided() }
    }
}

/// The input of a safe operation: `&matrix`, `&view` or a [`MatrixView`], or a tuple of 2 to 6 of them.
///
/// They are broadcast to one shape, as in an [`Expr`](crate::Expr).
#[doc = example_on_a!("fn accept(inputs: impl Inputs<Elements = (i32, i32)>) {}", "accept((&a, a.row(0)?));")]
pub trait Inputs: sealed::Sealed {
    /// The element type, or the tuple of them.
    type Elements: Elements;

    #[doc(hidden)]
    fn iterate_operands(&self) -> impl Iterator<Item = Operand<'_>> + Clone;
}

/// Where a safe operation writes: `&mut matrix`, `&mut view` or a [`MatrixViewMut`], or a tuple of 2 to 6 of them.
#[doc = example!("fn accept(targets: impl Targets<Elements = f32>) {}", "accept(&mut Matrix::zeros(&dev, (2, 2))?);")]
pub trait Targets: sealed::Sealed {
    /// The element type, or the tuple of them.
    type Elements: Elements;

    #[doc(hidden)]
    fn iterate_operands(&self) -> impl Iterator<Item = Operand<'_>> + Clone;
}

/// The result of a safe operation's function: an [`Element`], or a tuple of 2 to 6 of them.
#[doc = example!("let pair: <(u8, f32) as Outputs>::Matrices = (Matrix::zeros(&dev, (1, 1))?, Matrix::zeros(&dev, (1, 1))?);")]
pub trait Outputs: Elements {
    /// A matrix of each.
    type Matrices;

    /// Allocates the matrices, and has `write` set all their elements.
    #[doc(hidden)]
    fn build_matrices(writer: Writer<'_, impl FnOnce(Operands) -> Result<()>>) -> Result<Self::Matrices>;
}

/// The arguments of [`Outputs::build_matrices`]. Other crates cannot make one, and so get no uninitialised matrix.
pub struct Writer<'a, F> {
    device: &'a Device,
    operation: &'static str,
    shape: Shape,
    write: F,
}

macro_rules! impl_single {
    ($($trait:ident: [$($generics:tt)*] $type:ty;)*) => {$(
        impl<T: Element, $($generics)*> sealed::Sealed for $type {}

        impl<T: Element, $($generics)*> $trait for $type {
            type Elements = T;

            fn iterate_operands(&self) -> impl Iterator<Item = Operand<'_>> + Clone {
                [self.to_untyped()].into_iter()
            }
        }
    )*};
}

impl_single! {
    Inputs: [S: Storage] &Matrix<T, S>;
    Inputs: [] MatrixView<'_, T>;
    Targets: [S: StorageMut] &mut Matrix<T, S>;
    Targets: [] MatrixViewMut<'_, T>;
}

impl<T: Element> Outputs for T {
    type Matrices = Matrix<T>;

    fn build_matrices(writer: Writer<'_, impl FnOnce(Operands) -> Result<()>>) -> Result<Matrix<T>> {
        let matrix = Matrix::uninitialized(writer.device, writer.operation, writer.shape)?;
        (writer.write)(collect_strides([matrix.to_untyped()])).map(|()| matrix)
    }
}

macro_rules! impl_tuples {
    (@$trait:ident $($type:ident $index:tt)*) => {
        impl<$($type: $trait<Elements: Element>),*> $trait for ($($type,)*) {
            type Elements = ($($type::Elements,)*);

            fn iterate_operands(&self) -> impl Iterator<Item = Operand<'_>> + Clone {
                std::iter::empty()$(.chain(self.$index.iterate_operands()))*
            }
        }
    };
    ($($type:ident $index:tt)*) => {
        impl<$($type),*> sealed::Sealed for ($($type,)*) {}
        impl_tuples!(@Inputs $($type $index)*);
        impl_tuples!(@Targets $($type $index)*);

        impl<$($type: Element),*> Outputs for ($($type,)*) {
            type Matrices = ($(Matrix<$type>,)*);

            fn build_matrices(writer: Writer<'_, impl FnOnce(Operands) -> Result<()>>) -> Result<Self::Matrices> {
                let matrices = ($(Matrix::<$type>::uninitialized(writer.device, writer.operation, writer.shape)?,)*);
                (writer.write)(collect_strides([$(matrices.$index.to_untyped()),*])).map(|()| matrices)
            }
        }
    };
}

for_each_tuple!(impl_tuples);

fn collect_strides<'a>(operands: impl IntoIterator<Item = Operand<'a>>) -> Operands {
    let mut strides = Operands::default();
    strides.iter_mut().zip(operands).for_each(|(slot, operand)| *slot = operand.matrix);
    strides
}

/// Inputs that are on one device, and that broadcast to `shape`.
#[derive(Clone, Copy)]
pub(super) struct CheckedInputs<'a> {
    pub operation: &'static str,
    pub device: &'a Device,
    pub shape: Shape,
    pub strides: Operands,
}

impl<'a> CheckedInputs<'a> {
    /// Their shape is that of the largest, or `target_shape` if they all broadcast to it.
    pub fn new(operation: &'static str, inputs: &'a impl Inputs, target_shape: Option<Shape>) -> Result<Self> {
        let operands = inputs.iterate_operands();
        let fits = |shape: &Shape| operands.clone().all(|operand| can_broadcast(operand.shape, *shape));
        let largest =
            operands.clone().reduce(|left, right| if can_broadcast(left.shape, right.shape) { right } else { left });
        let Operand { device, shape, .. } = largest.expect("there is at least one input");
        let shape = target_shape.filter(fits).unwrap_or(shape);
        for operand in operands.clone() {
            device.check_same(operation, operand.device)?;
            if !can_broadcast(operand.shape, shape) {
                let rule = "the shapes must be equal, or one a row, a column or a 1×1 of the other";
                return Err(Error::ShapeMismatch { operation, left: shape, right: operand.shape, rule });
            }
        }
        Ok(Self { operation, device, shape, strides: collect_strides(operands) })
    }

    /// Allocates results of `shape`, and unless that is empty calls `write` to set all their elements.
    pub fn build_outputs<O: Outputs>(
        self,
        shape: Shape,
        write: impl FnOnce(Operands) -> Result<()>,
    ) -> Result<O::Matrices> {
        let write = |outputs| if shape.0 * shape.1 == 0 { Ok(()) } else { write(outputs) };
        O::build_matrices(Writer { device: self.device, operation: self.operation, shape, write })
    }

    /// Checks that `targets` have `shape` and are on the inputs' device, and unless that is empty calls `write`.
    pub fn write_targets(
        self,
        targets: &impl Targets,
        shape: Shape,
        write: impl FnOnce(Operands) -> Result<()>,
    ) -> Result<()> {
        for target in targets.iterate_operands() {
            self.device.check_same(self.operation, target.device)?;
            if target.shape != shape {
                return Err(Error::WrongTarget { operation: self.operation, result: shape, target: target.shape });
            }
        }
        if shape.0 * shape.1 == 0 { Ok(()) } else { write(collect_strides(targets.iterate_operands())) }
    }
}

/// The shape of the first of `targets`.
pub(super) fn get_target_shape(targets: &impl Targets) -> Option<Shape> {
    targets.iterate_operands().next().map(|target| target.shape)
}

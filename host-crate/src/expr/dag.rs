//! An expression while it is being built, without its element type, and the rules for its shape.
//!
//! The latest few nodes are in a vector of its own, and earlier ones in immutable, reference-counted segments. So a
//! small expression needs no allocation, and a clone takes constant time: it copies those few, and shares the rest.

use std::collections::HashSet;
use std::mem;
use std::sync::Arc;

use warpmat_kernels::Stored;
use warpmat_kernels::expr::program::Op;
use warpmat_kernels::strided::Strided;
use warpmat_simt::{DType, Scalar};

use super::snapshot::Snapshot;
use crate::plan::Region;
use crate::recycled_vec::{RECYCLED_CAPACITY, RecycledVec, impl_recyclable};
use crate::shape::can_broadcast;
use crate::storage::BufferRef;
use crate::{Axis, Device, Error, Result, Shape};

/// Whatever holds one has the lifetime of the matrices that it borrows.
pub(super) struct Dag {
    /// In postfix order: each operation follows its operands. There are at most [`RECYCLED_CAPACITY`].
    pub nodes: RecycledVec<Node>,
    pub shape: Shape,
    /// The number of nodes, counting a shared one at each use. It saturates.
    tree_size: usize,
    /// Whether any part is a clone. If not, it is a tree.
    pub has_clones: bool,
    /// The first operands whose shapes were incompatible.
    shape_error: Option<Box<ShapeError>>,
    /// The column and the row that give it its shape, if no operand has that shape. Only a target can then confirm it.
    outer_product: Option<Box<ShapeError>>,
}

impl Clone for Dag {
    fn clone(&self) -> Self {
        let (shape_error, outer_product) = (self.shape_error.clone(), self.outer_product.clone());
        Self { nodes: self.nodes.clone(), has_clones: true, shape_error, outer_product, ..*self }
    }
}

impl_recyclable!(Node);

#[derive(Clone)]
pub(super) struct Node {
    /// The element type of a matrix, and else the compute type of its value.
    pub dtype: DType,
    /// The shape of its value. A scalar is a 1×1.
    pub shape: Shape,
    pub source: Source,
}

#[derive(Clone)]
pub(super) enum Source {
    Scalar(u64),
    Matrix(Strided, BufferRef),
    /// The row or the column of each element, as the address of these strides.
    Index(Strided, Device),
    /// The elements that a matrix had when its `update` began.
    UpdateArgument(Strided, Device, Arc<Snapshot>),
    /// The value of the segment's last node.
    Segment(Arc<Segment>),
    Unary(Op),
    /// The later operand is the right one, unless `swapped`.
    Binary {
        op: Op,
        swapped: bool,
    },
}

/// The nodes of a subexpression, in postfix order.
pub(super) struct Segment(pub Vec<Node>);

/// Iterative, since a chain of segments may be deeper than the stack.
impl Drop for Segment {
    fn drop(&mut self) {
        while let Some(node) = self.0.pop() {
            if let Source::Segment(segment) = node.source
                && let Some(mut segment) = Arc::into_inner(segment)
            {
                self.0.append(&mut segment.0);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct ShapeError {
    operation: &'static str,
    left: Shape,
    right: Shape,
    rule: &'static str,
}

impl Dag {
    pub fn from_scalar<T: Stored>(value: T) -> Self {
        Self::from_leaf(T::Compute::DTYPE, (1, 1), Source::Scalar(value.to_compute().to_raw()))
    }

    pub fn from_matrix<T: Scalar>(region: Region<T>, buffer_ref: BufferRef) -> Self {
        Self::from_leaf(T::DTYPE, region.shape, Source::Matrix(region.strided(), buffer_ref))
    }

    #[inline]
    pub fn from_leaf(dtype: DType, shape: Shape, source: Source) -> Self {
        let mut nodes = RecycledVec::new();
        nodes.push(Node { dtype, shape, source });
        Self { nodes, shape, tree_size: 1, has_clones: false, shape_error: None, outer_product: None }
    }

    #[inline]
    pub fn apply_unary(mut self, op: Op, dtype: DType) -> Self {
        if self.nodes.len() == RECYCLED_CAPACITY {
            self.move_to_segment();
        }
        self.nodes.push(Node { dtype, shape: self.shape, source: Source::Unary(op) });
        self.tree_size = self.tree_size.saturating_add(1);
        self
    }

    /// `self op right`. The larger operand comes first, so that few intermediate results are live at once.
    #[inline]
    pub fn apply_binary(mut self, op: Op, mut right: Self, dtype: DType, shape: Shape) -> Self {
        while self.nodes.len() + right.nodes.len() >= RECYCLED_CAPACITY {
            if self.nodes.len() >= right.nodes.len() { &mut self } else { &mut right }.move_to_segment();
        }
        let swapped = right.tree_size > self.tree_size;
        if swapped {
            mem::swap(&mut self.nodes, &mut right.nodes);
        }
        self.nodes.append(&mut right.nodes);
        self.nodes.push(Node { dtype, shape, source: Source::Binary { op, swapped } });
        self.tree_size = self.tree_size.saturating_add(right.tree_size).saturating_add(1);
        self.has_clones |= right.has_clones;
        (self.shape, self.shape_error) = (shape, self.shape_error.or(right.shape_error));
        self
    }

    /// The index along `axis` of each of its elements. It keeps this expression's device and its errors of shape.
    pub fn to_indices(&self, axis: Axis) -> Self {
        let [row_stride, col_stride] =
            [(Axis(0), self.shape.0), (Axis(1), self.shape.1)].map(|(side, len)| isize::from(side == axis && len > 1));
        let source = self.find_device().map_or(Source::Scalar(0), |device| {
            Source::Index(Strided { address: 0, row_stride, col_stride }, device.clone())
        });
        let (shape_error, outer_product) = (self.shape_error.clone(), self.outer_product.clone());
        Self { shape_error, outer_product, ..Self::from_leaf(DType::I32, self.shape, source) }
    }

    /// The device of one of its matrices, if it has any.
    fn find_device(&self) -> Option<&Device> {
        let (mut pending, mut visited) = (vec![&self.nodes[..]], HashSet::new());
        while let Some(nodes) = pending.pop() {
            for node in nodes {
                match &node.source {
                    Source::Matrix(_, buffer_ref) => return Some(buffer_ref.device()),
                    Source::Index(_, device) | Source::UpdateArgument(_, device, _) => return Some(device),
                    Source::Segment(segment) if visited.insert(Arc::as_ptr(segment)) => pending.push(&segment.0),
                    _ => {}
                }
            }
        }
        None
    }

    #[cold]
    fn move_to_segment(&mut self) {
        let &Node { dtype, shape, .. } = self.nodes.last().expect("an expression has a root");
        let segment = Arc::new(Segment(self.nodes.drain(..).collect()));
        self.nodes.push(Node { dtype, shape, source: Source::Segment(segment) });
    }

    /// The shape that this and `others` broadcast to. If there is none, that is recorded as an error.
    #[inline]
    pub fn broadcast_shapes(&mut self, operation: &'static str, others: &[&Self]) -> Shape {
        let shapes = others.iter().map(|other| other.shape).chain([self.shape]);
        let widest = shapes.clone().fold(self.shape, |wide, next| if can_broadcast(wide, next) { next } else { wide });
        let Some(right) = shapes.clone().find(|&shape| !can_broadcast(shape, widest)) else {
            let operands = others.iter().copied().chain([&*self]);
            let pairings = operands.filter(|operand| operand.shape == widest).map(|operand| &operand.outer_product);
            self.outer_product = pairings.min_by_key(|pairing| pairing.is_some()).and_then(Option::clone);
            return widest;
        };
        let full = match (widest, right) {
            ((rows, 1), (1, cols)) | ((1, cols), (rows, 1)) => (rows, cols),
            _ => widest,
        };
        if shapes.clone().all(|shape| can_broadcast(shape, full)) {
            let rule = "to pair a column with a row, `broadcast` one of them";
            self.outer_product = Some(Box::new(ShapeError { operation, left: widest, right, rule }));
        } else {
            let rule = "the shapes must be equal, or one a row, a column or a 1×1 of the other";
            self.record_shape_error(others, operation, (widest, right), rule);
        }
        full
    }

    /// Records that two shapes are incompatible, unless an earlier error in this or in `others` may be the cause.
    pub fn record_shape_error(
        &mut self,
        others: &[&Self],
        operation: &'static str,
        (left, right): (Shape, Shape),
        rule: &'static str,
    ) {
        let earlier = self.shape_error.take().or_else(|| others.iter().find_map(|other| other.shape_error.clone()));
        self.shape_error = earlier.or_else(|| Some(Box::new(ShapeError { operation, left, right, rule })));
    }

    /// Reports the first incompatible shapes, if any. `target` is the shape of the matrix that it is written to.
    #[inline]
    pub fn check_shapes(&self, target: Option<Shape>) -> Result<()> {
        match self.shape_error.as_deref().or(self.outer_product.as_deref().filter(|_| target != Some(self.shape))) {
            Some(&ShapeError { operation, left, right, rule }) => {
                Err(Error::ShapeMismatch { operation, left, right, rule })
            }
            None => Ok(()),
        }
    }
}

//! An expression that is about to run: its distinct nodes, in topological order.
//!
//! A clone has copies of the latest nodes of its original. Value numbering merges equal nodes again.

use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use smallvec::SmallVec;
use warpmat_kernels::expr::program::Op;
use warpmat_kernels::strided::Strided;
use warpmat_simt::DType;

use super::dag::{self, Dag, Segment, Source};
use super::snapshot::Original;
use crate::buffer::Buffer;
use crate::recycled_vec::{RECYCLED_CAPACITY, RecycledVec, impl_recyclable};
use crate::storage::BufferRef;
use crate::{Device, Error, MAX_EXPRESSION_OPERATIONS, Result, Shape};

/// Most stay empty, so this has no random state to initialise.
type HashMap<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

/// An index into [`Graph::nodes`].
pub(super) type NodeId = usize;

impl_recyclable!(Node);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub value: Value,
    pub dtype: DType,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Scalar(u64),
    Matrix(Strided),
    Index(Strided),
    /// The result of an earlier pass, by its index.
    Spill(usize),
    Unary(Op, NodeId),
    Binary(Op, NodeId, NodeId),
}

impl Value {
    /// Whether a step can fetch it, so that it needs no step of its own.
    #[inline]
    pub fn is_leaf(self) -> bool {
        !matches!(self, Self::Unary(..) | Self::Binary(..))
    }

    #[inline]
    pub fn iterate_operands(self) -> impl Iterator<Item = NodeId> {
        let operands = match self {
            Self::Unary(_, operand) => [Some(operand), None],
            Self::Binary(_, left, right) => [Some(left), Some(right)],
            _ => [None; 2],
        };
        operands.into_iter().flatten()
    }
}

pub(super) struct Graph {
    /// In depth-first postorder, with the larger operand of each operation first. The last is the root.
    pub nodes: RecycledVec<Node>,
    pub device: Device,
    /// The matrices that the expression owned, which must live until its launches are queued.
    pub owned: Vec<(NodeId, Arc<Buffer>)>,
}

impl Graph {
    /// Checks `dag`, and that its matrices and `target` are on one device. The graph holds no reference to `dag`.
    pub fn new(dag: &Dag, operation: &'static str, target: Option<(&Device, Shape)>) -> Result<Self> {
        let (target, target_shape) = target.unzip();
        dag.check_shapes(target_shape)?;
        let (nodes, merges_nodes, (table, owned)) = (RecycledVec::new(), dag.has_clones, Default::default());
        let mut builder = Builder { operation, nodes, merges_nodes, table, operation_count: 0, device: None, owned };
        builder.insert_all(&dag.nodes)?;
        let device = builder.device.or(target).ok_or(Error::NoMatrix { operation })?;
        target.map_or(Ok(()), |target| device.check_same(operation, target))?;
        Ok(Self { nodes: builder.nodes, device: device.clone(), owned: builder.owned })
    }

    #[inline]
    pub fn get_root(&self) -> Node {
        *self.nodes.last().expect("an expression has a root")
    }
}

struct Builder<'a> {
    operation: &'static str,
    nodes: RecycledVec<Node>,
    /// Whether equal nodes are merged. A tree has no need.
    merges_nodes: bool,
    /// The nodes after the first [`RECYCLED_CAPACITY`], which are searched linearly.
    table: HashMap<Node, NodeId>,
    operation_count: usize,
    device: Option<&'a Device>,
    owned: Vec<(NodeId, Arc<Buffer>)>,
}

impl<'a> Builder<'a> {
    /// Inserts the postfix `nodes`, visiting each segment once and without recursion.
    fn insert_all(&mut self, nodes: &'a [dag::Node]) -> Result<()> {
        let mut operands = SmallVec::<NodeId, 16>::new();
        let mut visited = HashMap::<*const Segment, NodeId>::default();
        // Each segment that is being visited, and the nodes that follow it in its parent.
        let mut callers = Vec::new();
        let mut remaining = nodes.iter();
        loop {
            let Some(&dag::Node { dtype, shape, ref source }) = remaining.next() else {
                let Some((segment, rest)) = callers.pop() else { return Ok(()) };
                visited.insert(segment, operands[operands.len() - 1]);
                remaining = rest;
                continue;
            };
            let mut pop_operand = || operands.pop().expect("an operation follows its operands");
            let (value, buffer) = match source {
                Source::Segment(segment) => {
                    match visited.get(&Arc::as_ptr(segment)) {
                        Some(&id) => operands.push(id),
                        None => {
                            callers.push((Arc::as_ptr(segment), std::mem::replace(&mut remaining, segment.0.iter())))
                        }
                    }
                    continue;
                }
                &Source::Scalar(bits) => (Value::Scalar(bits), None),
                Source::Matrix(matrix, buffer_ref) => {
                    self.check_device(buffer_ref.device())?;
                    (
                        Value::Matrix(*matrix),
                        if let BufferRef::Owned(buffer) = buffer_ref { Some(buffer.clone()) } else { None },
                    )
                }
                Source::Index(strides, device) => {
                    self.check_device(device)?;
                    (Value::Index(*strides), None)
                }
                &Source::UpdateArgument(matrix, ref device, ref snapshot) => {
                    self.check_device(device)?;
                    let (copy, buffer) = snapshot.resolve(Original { device, dtype, shape, matrix })?.unzip();
                    (Value::Matrix(copy.unwrap_or(matrix)), buffer)
                }
                &Source::Unary(op) => (Value::Unary(op, pop_operand()), None),
                &Source::Binary { op, swapped } => {
                    let (second, first) = (pop_operand(), pop_operand());
                    (if swapped { Value::Binary(op, second, first) } else { Value::Binary(op, first, second) }, None)
                }
            };
            let id = self.insert_node(Node { value, dtype, shape })?;
            if let Some(buffer) = buffer {
                self.owned.push((id, buffer));
            }
            operands.push(id);
        }
    }

    /// The index of `node`, which is added unless it is merged with an equal one.
    #[inline]
    fn insert_node(&mut self, node: Node) -> Result<NodeId> {
        let next_id = self.nodes.len();
        let id = if self.merges_nodes { self.number_value(node, next_id) } else { next_id };
        if id == next_id {
            self.operation_count += usize::from(!node.value.is_leaf());
            if self.operation_count > MAX_EXPRESSION_OPERATIONS {
                return Err(Error::ExpressionTooLarge { operation: self.operation });
            }
            self.nodes.push(node);
        }
        Ok(id)
    }

    /// The index of a node that equals `node`, or else `next_id`.
    fn number_value(&mut self, node: Node, next_id: NodeId) -> NodeId {
        match self.nodes.iter().take(RECYCLED_CAPACITY).position(|known| *known == node) {
            Some(id) => id,
            None if next_id < RECYCLED_CAPACITY => next_id,
            None => *self.table.entry(node).or_insert(next_id),
        }
    }

    #[inline]
    fn check_device(&mut self, device: &'a Device) -> Result<()> {
        self.device.get_or_insert(device).check_same(self.operation, device)
    }
}

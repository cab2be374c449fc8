//! Generates the interpreter's program for one pass: a node, and all operations under it.

use warpmat_kernels::expr::program::{MAX_SLOTS, MAX_STEPS, Op};
use warpmat_kernels::strided::Strided;
use warpmat_simt::DType;

use super::graph::{Node, NodeId, Value};
use crate::plan::{Operand, Pass, Program};

/// One step is reserved, so that the pass can also be run for its flags.
pub(super) const MAX_PASS_STEPS: usize = MAX_STEPS - 1;

/// The pass that evaluates `operations` in order, and whose result is `root`. It is `None` if that exceeds the steps or
/// the slots of one launch.
///
/// `use_counts` has, by node, the uses of each operation inside the pass, and 0 for a leaf. It is counted down.
pub(super) fn generate_pass(
    nodes: &[Node],
    root: NodeId,
    mut operations: impl Iterator<Item = NodeId>,
    use_counts: &mut [u8],
) -> Option<Pass> {
    let pass = Pass { program: Program::new(), inputs: Vec::new() };
    let mut generator = Generator { nodes, pass, use_counts, top: None, slots: [None; _] };
    if nodes[root].value.is_leaf() {
        generator.emit_load(root)?;
    }
    operations.try_for_each(|id| generator.emit_operation(id))?;
    Some(generator.pass)
}

/// Whether `node` itself may divide an integer by zero.
#[inline]
pub(super) fn can_divide_by_zero(nodes: &[Node], node: &Node) -> bool {
    let Node { value: Value::Binary(Op::Divide | Op::Remainder, _, divisor), dtype: DType::I32 | DType::I64, .. } =
        *node
    else {
        return false;
    };
    !matches!(nodes[divisor].value, Value::Scalar(1..))
}

struct Generator<'a> {
    nodes: &'a [Node],
    pass: Pass,
    use_counts: &'a mut [u8],
    /// The node whose value is in registers.
    top: Option<NodeId>,
    slots: [Option<NodeId>; MAX_SLOTS],
}

impl Generator<'_> {
    #[inline]
    fn emit_operation(&mut self, id: NodeId) -> Option<()> {
        let Node { value, dtype, .. } = self.nodes[id];
        let (op, first, second, swapped) = match value {
            Value::Unary(op, operand) => (op, operand, None, false),
            Value::Binary(op, left, right) if self.top == Some(right) && left != right => (op, right, Some(left), true),
            Value::Binary(op, left, right) => (op, left, Some(right), false),
            _ => unreachable!("the order holds operations alone"),
        };
        if self.top != Some(first) {
            self.emit_load(first)?;
        }
        self.count_use(first);
        self.emit_step(id, |generator| match second {
            Some(second) => {
                let operand = generator.get_operand(second);
                generator.count_use(second);
                generator.pass.program.push_binary(op, swapped, operand, dtype);
            }
            None => generator.pass.program.push_unary(op, dtype),
        })
    }

    #[inline]
    fn emit_load(&mut self, id: NodeId) -> Option<()> {
        self.emit_step(id, |generator| {
            let operand = generator.get_operand(id);
            generator.pass.program.push_load(operand);
        })
    }

    /// Has `push_step` append the step that makes `result` the top. The old top is saved if it has uses left.
    #[inline]
    fn emit_step(&mut self, result: NodeId, push_step: impl FnOnce(&mut Self)) -> Option<()> {
        if self.pass.program.steps.len() == MAX_PASS_STEPS {
            return None;
        }
        let unsaved = self.top.filter(|&top| self.is_live(top) && !self.slots.contains(&Some(top)));
        let mut save_slot = None;
        if unsaved.is_some() {
            let slot = self.slots.iter().position(|&held| !held.is_some_and(|id| self.is_live(id)))?;
            (self.slots[slot], save_slot) = (unsaved, Some(slot as u8));
        }
        push_step(self);
        if let Some(slot) = save_slot {
            self.pass.program.save_before_last_step(slot);
        }
        self.top = Some(result);
        Some(())
    }

    /// Where the next step finds the value of `id`.
    #[inline]
    fn get_operand(&mut self, id: NodeId) -> Operand {
        let Node { value, dtype, .. } = self.nodes[id];
        match value {
            Value::Scalar(bits) => Operand::Scalar(dtype, bits),
            Value::Matrix(matrix) => Operand::Matrix(dtype, matrix),
            Value::Index(strides) => Operand::Index(strides),
            Value::Spill(index) => {
                self.pass.inputs.push((self.pass.program.steps.len(), index));
                Operand::Matrix(dtype, Strided::default())
            }
            _ => {
                let slot = self.slots.iter().position(|&held| held == Some(id));
                Operand::Slot(dtype, slot.expect("a live result is saved when the top is replaced") as u8)
            }
        }
    }

    #[inline]
    fn count_use(&mut self, id: NodeId) {
        self.use_counts[id] = self.use_counts[id].saturating_sub(1);
    }

    /// Whether `id` is an operation that a later step reads. A leaf never is, since each use fetches it again.
    #[inline]
    fn is_live(&self, id: NodeId) -> bool {
        self.use_counts[id] > 0
    }
}

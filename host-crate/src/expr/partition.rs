//! Compiles a graph into passes. It is a pure function, and its cost is linear in the number of nodes.
//!
//! Nodes are visited bottom up. When the operations under one no longer fit a launch, a subgraph is cut off and
//! *spilled*: it gets a pass of its own, and its root becomes a leaf. Only a subgraph whose other nodes have no use
//! outside it is cut, so no operation is in two passes.

use std::cmp::Reverse;

use smallvec::SmallVec;
use warpmat_kernels::expr::program::Op;
use warpmat_simt::DType;

use super::codegen::{MAX_PASS_STEPS, can_divide_by_zero, generate_pass};
use super::graph::{Node, NodeId, Value};
use crate::plan::{Operand, Pass, Program, Schedule, Spill};

pub(super) fn compile(nodes: &[Node]) -> Schedule {
    let root = nodes.len() - 1;
    let Node { dtype, shape, .. } = nodes[root];
    if shape.0 * shape.1 == 0 {
        // No element is computed, but a reduction needs the type.
        let last_pass =
            Pass { program: Program::from_operand(Operand::Scalar(dtype.compute_type(), 0)), inputs: Vec::new() };
        return Schedule { spills: Vec::new(), last_pass, shape, can_fail: false };
    }
    let can_fail = nodes.iter().any(|node| can_divide_by_zero(nodes, node));
    let (spills, last_pass) = match generate_single_pass(nodes) {
        Some(pass) => (Vec::new(), pass),
        None => Partitioner::new(nodes).run(),
    };
    Schedule { spills, last_pass, shape, can_fail }
}

fn generate_single_pass(nodes: &[Node]) -> Option<Pass> {
    // An operation has at most two leaves.
    let mut use_counts = [0; 3 * MAX_PASS_STEPS];
    let use_counts = use_counts.get_mut(..nodes.len())?;
    let is_operation = |&id: &NodeId| !nodes[id].value.is_leaf();
    for node in nodes {
        node.value.iterate_operands().filter(is_operation).for_each(|operand| use_counts[operand] += 1);
    }
    generate_pass(nodes, nodes.len() - 1, (0..nodes.len()).filter(is_operation), use_counts)
}

/// The operations of a pass in evaluation order, each with the number of its uses inside the pass.
type Order = Vec<(NodeId, u8)>;

struct Partitioner {
    nodes: Vec<Node>,
    /// By node: the steps of its pass when that was last generated.
    step_counts: Vec<usize>,
    /// By node: its uses in the whole graph.
    use_counts: Vec<usize>,
    /// By node: whether a division by zero in it is an error in every element, since no `select` can discard it.
    is_unconditional: Vec<bool>,
    /// By node: the workspace of [`generate_pass`].
    pass_use_counts: Vec<u8>,
    spills: Vec<Spill>,
}

impl Partitioner {
    fn new(nodes: &[Node]) -> Self {
        let (mut use_counts, mut is_unconditional) = (vec![0; nodes.len()], vec![false; nodes.len()]);
        is_unconditional[nodes.len() - 1] = true;
        for (id, node) in nodes.iter().enumerate().rev() {
            let is_select = matches!(node.value, Value::Binary(Op::Mask | Op::Merge, ..));
            for (position, operand) in node.value.iterate_operands().enumerate() {
                use_counts[operand] += 1;
                // The right operand of each half of a `select` is a branch.
                is_unconditional[operand] |= is_unconditional[id] && !(is_select && position == 1);
            }
        }
        let (step_counts, pass_use_counts) = (vec![1; nodes.len()], vec![0; nodes.len()]);
        Self { nodes: nodes.to_vec(), step_counts, use_counts, is_unconditional, pass_use_counts, spills: Vec::new() }
    }

    fn run(mut self) -> (Vec<Spill>, Pass) {
        let root = self.nodes.len() - 1;
        (0..root).for_each(|id| drop(self.fit_pass(id)));
        let last_pass = self.fit_pass(root);
        sort_spills(self.spills, last_pass)
    }

    /// The pass of `id`, after spilling as much under it as one launch cannot hold.
    fn fit_pass(&mut self, id: NodeId) -> Pass {
        loop {
            let order = self.order_operations(id);
            if let Some(pass) = self.generate_pass(id, &order) {
                self.step_counts[id] = pass.program.steps.len();
                return pass;
            }
            let cuts = Vec::from_iter(order[..order.len() - 1].iter().filter_map(|&(inner, _)| self.try_cut(inner)));
            // The first half of a `select` always has flags, which take a second pass.
            let best =
                cuts.into_iter().max_by_key(|(id, _, pass)| (!self.has_op(*id, Op::Mask), pass.program.steps.len()));
            let (cut, order, pass) = best.expect("an operation on leaves and reloads can always be cut");
            self.spill_node(cut, &order, pass);
        }
    }

    /// The pass of `id`, if it can be spilled without computing any operation twice.
    fn try_cut(&mut self, id: NodeId) -> Option<(NodeId, Order, Pass)> {
        let is_reload = |id| self.has_op(id, Op::WithFlags);
        let order = self.order_operations(id);
        let is_private =
            |&(inner, use_count): &(NodeId, u8)| usize::from(use_count) == self.use_counts[inner] || is_reload(inner);
        if is_reload(id) || !order[..order.len() - 1].iter().all(is_private) {
            return None;
        }
        self.generate_pass(id, &order).map(|pass| (id, order, pass))
    }

    /// The operations under `root`, depth first. The longer operand comes first, which needs the fewest slots.
    fn order_operations(&self, root: NodeId) -> Order {
        let mut order = Order::new();
        self.visit_operation(root, &mut order);
        order
    }

    /// Each operand fits a launch, which bounds the recursion and the search.
    fn visit_operation(&self, id: NodeId, order: &mut Order) {
        if self.nodes[id].value.is_leaf() {
            return;
        }
        if let Some((_, use_count)) = order.iter_mut().find(|(known, _)| *known == id) {
            *use_count += 1;
            return;
        }
        let mut operands: SmallVec<NodeId, 2> = self.nodes[id].value.iterate_operands().collect();
        operands.sort_by_key(|&operand| Reverse(self.step_counts[operand]));
        operands.into_iter().for_each(|operand| self.visit_operation(operand, order));
        order.push((id, 1));
    }

    fn generate_pass(&mut self, root: NodeId, order: &Order) -> Option<Pass> {
        order.iter().for_each(|&(id, use_count)| self.pass_use_counts[id] = use_count);
        let pass = generate_pass(&self.nodes, root, order.iter().map(|&(id, _)| id), &mut self.pass_use_counts);
        // Any of them may become a leaf.
        order.iter().for_each(|&(id, _)| self.pass_use_counts[id] = 0);
        pass
    }

    fn spill_node(&mut self, id: NodeId, order: &Order, pass: Pass) {
        let Node { dtype, shape, .. } = self.nodes[id];
        let can_be_faulty = order.iter().any(|&(inner, _)| {
            self.has_op(inner, Op::WithFlags) || can_divide_by_zero(&self.nodes, &self.nodes[inner])
        });
        let value = Value::Spill(self.spills.len());
        if !(self.has_op(id, Op::Mask) || can_be_faulty && !self.is_unconditional[id]) {
            self.spills.push(Spill { pass, shape, reports_faults: can_be_faulty });
            (self.nodes[id].value, self.step_counts[id]) = (value, 1);
            return;
        }
        // Whether a faulty element is selected is not known yet, so a second pass stores the flags.
        let mut flags_pass = Pass { program: pass.program.clone(), inputs: pass.inputs.clone() };
        flags_pass.program.push_unary(Op::Flags, DType::I32);
        let flags = Node { value: Value::Spill(self.spills.len() + 1), dtype: DType::I32, shape };
        self.spills.extend([pass, flags_pass].map(|pass| Spill { pass, shape, reports_faults: false }));
        let first_leaf = self.nodes.len();
        self.nodes.extend([Node { value, dtype, shape }, flags]);
        self.step_counts.extend([1, 1]);
        self.pass_use_counts.extend([0, 0]);
        (self.nodes[id].value, self.step_counts[id]) = (Value::Binary(Op::WithFlags, first_leaf, first_leaf + 1), 2);
    }

    fn has_op(&self, id: NodeId, op: Op) -> bool {
        matches!(self.nodes[id].value, Value::Binary(found, ..) if found == op)
    }
}

/// Orders `spills` so that few are live at once: depth first from `last_pass`, the most demanding input first.
fn sort_spills(spills: Vec<Spill>, mut last_pass: Pass) -> (Vec<Spill>, Pass) {
    // By spill: the buffers that computing it takes, if the passes formed a tree (its Sethi–Ullman number).
    let mut buffer_counts = Vec::<usize>::with_capacity(spills.len());
    let sort_inputs = |pass: &Pass, buffer_counts: &[usize]| {
        let mut inputs = Vec::from_iter(pass.inputs.iter().map(|&(_, spill)| spill));
        inputs.sort_unstable_by_key(|&spill| (Reverse(buffer_counts[spill]), spill));
        inputs.dedup();
        inputs
    };
    for spill in &spills {
        let inputs = sort_inputs(&spill.pass, &buffer_counts);
        let peaks = inputs.iter().enumerate().map(|(live_count, &input)| live_count + buffer_counts[input]);
        buffer_counts.push(peaks.fold(1, usize::max));
    }

    let mut unsorted = Vec::from_iter(spills.into_iter().map(Some));
    let (mut sorted, mut new_indices) = (Vec::new(), vec![0; unsorted.len()]);
    let renumber = |pass: &mut Pass, new_indices: &[usize]| {
        pass.inputs.iter_mut().for_each(|(_, spill)| *spill = new_indices[*spill]);
    };
    // Each entry is a spill, and whether its inputs have been pushed.
    let mut stack =
        Vec::from_iter(sort_inputs(&last_pass, &buffer_counts).into_iter().rev().map(|spill| (spill, false)));
    while let Some((index, is_expanded)) = stack.pop() {
        if let Some(mut spill) = unsorted[index].take_if(|_| is_expanded) {
            renumber(&mut spill.pass, &new_indices);
            new_indices[index] = sorted.len();
            sorted.push(spill);
        } else if let Some(spill) = &unsorted[index] {
            stack.push((index, true));
            stack.extend(sort_inputs(&spill.pass, &buffer_counts).into_iter().rev().map(|input| (input, false)));
        }
    }
    renumber(&mut last_pass, &new_indices);
    (sorted, last_pass)
}

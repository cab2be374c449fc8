//! Vector clocks, which say which accesses of other threads are ordered before a thread's next one.

use std::rc::Rc;

/// One timestamp per actor of a block: each thread, then the copies of each mbarrier. That actor's accesses before the
/// timestamp are visible.
pub(super) type BlockClock = Vec<u32>;

/// What is visible of the running block, and of the blocks before it.
#[derive(Clone, Default)]
pub(super) struct VectorClock {
    pub local: BlockClock,
    pub remote: GridClock,
}

impl VectorClock {
    pub fn is_empty(&self) -> bool {
        self.local.is_empty() && self.remote.is_empty()
    }

    /// Makes visible what is visible to `other`.
    #[inline]
    pub fn join(&mut self, other: &Self) {
        join_block_clocks(&mut self.local, &other.local);
        self.remote.join(&other.remote);
    }
}

#[inline]
fn join_block_clocks(clock: &mut BlockClock, other: &BlockClock) {
    clock.resize(clock.len().max(other.len()), 0);
    clock.iter_mut().zip(other).for_each(|(time, &other_time)| *time = other_time.max(*time));
}

/// A [`BlockClock`] for some blocks of the grid.
///
/// In a chain of releases and acquires, each block sees all blocks before it, so plain vectors would take quadratic time
/// and memory. This is a persistent binary trie over the block index: versions share their subtrees, and a join skips
/// those.
#[derive(Clone, Default)]
pub(super) struct GridClock(Option<Rc<Node>>);

enum Node {
    Leaf(BlockClock),
    /// The children by bit `bit` of the block index.
    Branch {
        bit: u32,
        children: [GridClock; 2],
    },
}

impl GridClock {
    /// Holds `clock` for `block` alone, in a grid of `block_count` blocks.
    pub fn from_block(block: u32, clock: BlockClock, block_count: u64) -> Self {
        let depth = block_count.next_power_of_two().ilog2().min(u32::BITS);
        (0..depth).fold(Self::from_node(Node::Leaf(clock)), |child, bit| {
            let mut children = <[Self; 2]>::default();
            children[(block >> bit & 1) as usize] = child;
            Self::from_node(Node::Branch { bit, children })
        })
    }

    fn from_node(node: Node) -> Self {
        Self(Some(Rc::new(node)))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, block: u32) -> Option<&BlockClock> {
        match self.0.as_deref()? {
            Node::Leaf(clock) => Some(clock),
            Node::Branch { bit, children } => children[(block >> bit & 1) as usize].get(block),
        }
    }

    #[inline]
    pub fn join(&mut self, other: &Self) {
        if !other.is_empty() {
            *self = self.compute_join(other);
        }
    }

    /// Where the result equals an operand, it shares that operand's node.
    fn compute_join(&self, other: &Self) -> Self {
        let (Some(node), Some(other_node)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if Rc::ptr_eq(node, other_node) {
            return self.clone();
        }
        let joined = match (&**node, &**other_node) {
            (Node::Leaf(clock), Node::Leaf(other_clock)) => {
                let mut clock = clock.clone();
                join_block_clocks(&mut clock, other_clock);
                Node::Leaf(clock)
            }
            (&Node::Branch { bit, ref children }, Node::Branch { children: other_children, .. }) => {
                Node::Branch { bit, children: [0, 1].map(|side| children[side].compute_join(&other_children[side])) }
            }
            _ => unreachable!("the clocks of one launch have the same depth"),
        };
        let existing = [(self, node), (other, other_node)].into_iter().find(|(_, node)| node.is_shallow_eq(&joined));
        existing.map_or_else(|| Self::from_node(joined), |(clock, _)| clock.clone())
    }
}

impl Node {
    /// Whether both are equal leaves, or share both children.
    fn is_shallow_eq(&self, other: &Self) -> bool {
        let get_pointers =
            |children: &[GridClock; 2]| children.each_ref().map(|child| child.0.as_ref().map(Rc::as_ptr));
        match (self, other) {
            (Self::Leaf(clock), Self::Leaf(other)) => clock == other,
            (Self::Branch { children, .. }, Self::Branch { children: other, .. }) => {
                get_pointers(children) == get_pointers(other)
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_join_takes_each_maximum_and_shares_a_dominating_operand() {
        let mut clock = GridClock::from_block(5, vec![1, 7], 9);
        clock.join(&GridClock::from_block(8, vec![2], 9));
        let earlier = clock.clone();
        clock.join(&GridClock::from_block(5, vec![3, 0, 4], 9));
        assert_eq!([5, 8, 4].map(|block| clock.get(block).cloned()), [Some(vec![3, 7, 4]), Some(vec![2]), None]);
        assert_eq!(earlier.get(5), Some(&vec![1, 7]));
        assert!(Rc::ptr_eq(earlier.compute_join(&clock).0.as_ref().unwrap(), clock.0.as_ref().unwrap()));
    }
}

//! The read-modify-write operations, for both backends.

/// The operation of an `atom` instruction. Only `Add` and `Exchange` take floats.
#[derive(Clone, Copy, PartialEq)]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
}

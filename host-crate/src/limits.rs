//! The size limits of matrices and expressions.

/// The maximum row count or column count of a matrix: 2³¹ − 1. Only memory limits the number of elements.
#[doc = example!("assert!(matches!(Matrix::<f32>::zeros(&dev, (0, MAX_SIDE + 1)), Err(Error::TooLarge { .. })));")]
pub const MAX_SIDE: usize = i32::MAX as usize;

/// The most distinct operations that an [`Expr`](crate::Expr) can have: 2²⁰. `select` and `clamp` count as two each.
///
/// Running a larger one gives [`Error::ExpressionTooLarge`](crate::Error::ExpressionTooLarge).
#[doc = example_on_a!(
    "let sum = (0..=MAX_EXPRESSION_OPERATIONS).fold(Expr::from(&a), |sum, _| sum + 1);",
    "assert!(matches!(sum.eval(), Err(Error::ExpressionTooLarge { .. })));",
)]
pub const MAX_EXPRESSION_OPERATIONS: usize = 1 << 20;

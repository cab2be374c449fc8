//! CPU reference implementations, on integers, of what each series and exercise computes.

use warpmat::Shape;

/// An operand, on the host.
pub struct HostMatrix {
    pub shape: Shape,
    pub elements: Vec<i32>,
}

impl HostMatrix {
    fn get(&self, row: usize, col: usize) -> i32 {
        self.elements[row * self.shape.1 + col]
    }
}

/// A function of two operands, `a` and `b`. An operand that it does not need is empty.
#[derive(Clone, Copy)]
pub struct Task {
    /// The shapes of the result and of `b`, from that of `a`.
    pub shapes: fn(Shape) -> [Shape; 2],
    /// The result's element at a row and column.
    pub element: fn(&HostMatrix, &HostMatrix, usize, usize) -> i32,
    /// Whether inputs span all of `i32`. If not, they are small enough that `f32` arithmetic is exact.
    pub is_full_range: bool,
}

const fn task(shapes: fn(Shape) -> [Shape; 2], element: fn(&HostMatrix, &HostMatrix, usize, usize) -> i32) -> Task {
    Task { shapes, element, is_full_range: false }
}

const EMPTY_SHAPE: Shape = (0, 0);

pub const ADD: Task = task(|a| [a, a], |a, b, y, x| a.get(y, x) + b.get(y, x));
pub const ADD_ROW: Task = task(|a| [a, (1, a.1)], |a, b, y, x| a.get(y, x) + b.get(0, x));
pub const TRIPLE: Task = task(|a| [a, EMPTY_SHAPE], |a, _, y, x| 3 * a.get(y, x));
pub const DIFFERENCE: Task =
    task(|a| [a, EMPTY_SHAPE], |a, _, y, x| a.get(y, x) - x.checked_sub(1).map_or(0, |left| a.get(y, left)));

pub const MIRROR: Task = task(|a| [a, EMPTY_SHAPE], |a, _, y, x| a.get(y, a.shape.1 - 1 - x));
pub const FLIP: Task = task(|a| [a, EMPTY_SHAPE], |a, _, y, x| a.get(a.shape.0 - 1 - y, x));
pub const TRANSPOSE: Task = task(|a| [(a.1, a.0), EMPTY_SHAPE], |a, _, y, x| a.get(x, y));
pub const ROTATE: Task = task(|a| [(a.1, a.0), EMPTY_SHAPE], |a, _, y, x| a.get(x, a.shape.1 - 1 - y));

pub const SUM: Task = task(|_| [(1, 1), EMPTY_SHAPE], |a, _, _, _| a.elements.iter().sum());
pub const ROW_SUMS: Task = task(|a| [(a.0, 1), EMPTY_SHAPE], |a, _, y, _| (0..a.shape.1).map(|x| a.get(y, x)).sum());
pub const COLUMN_SUMS: Task = task(|a| [(1, a.1), EMPTY_SHAPE], |a, _, _, x| (0..a.shape.0).map(|y| a.get(y, x)).sum());

/// A 5×5 correlation with a clamp-to-edge border.
pub const FILTER: Task = task(
    |a| [a, (5, 5)],
    |a, b, y, x| {
        let clamp = |index: usize, len: usize| index.saturating_sub(2).min(len - 1);
        let input = |i, j| a.get(clamp(y + i, a.shape.0), clamp(x + j, a.shape.1));
        (0..25).map(|tap| b.elements[tap] * input(tap / 5, tap % 5)).sum()
    },
);

/// The sum of the nine elements at column offsets -4 to 4, with a periodic border.
pub const PERIODIC_SUMS: Task =
    task(|a| [a, EMPTY_SHAPE], |a, _, y, x| (0..9).map(|j| a.get(y, (x + j + 4 * a.shape.1 - 4) % a.shape.1)).sum());

/// Matrix multiplication. M, N and K differ unless `a` is square.
pub const MATMUL: Task = task(
    |(m, k)| [(m, m.midpoint(k)), (k, m.midpoint(k))],
    |a, b, y, x| {
        let terms = (0..a.shape.1).map(|k| a.get(y, k).wrapping_mul(b.get(k, x)));
        terms.fold(0, i32::wrapping_add)
    },
);
pub const WRAPPING_MATMUL: Task = Task { is_full_range: true, ..MATMUL };

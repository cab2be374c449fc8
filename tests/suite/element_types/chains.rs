//! Seeded random expressions that mix all seven types and all layouts, against the reference model.

use fastrand::Rng;
use warpmat::{Axis, Expr, Shape, bf16, f16};
use warpmat_tests::{HostMatrix, Layout, run_and_download, run_into_view};

use super::model::{Modelled, Value, apply_cast, apply_operator};

#[test]
fn mixed_expressions_match_the_model() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let shape = rng.choice([(1, 1), (3, 5), (7, 12), (40, 3), (33, 68), (2, 1100), (5, 1031)]).unwrap();
        // A long chain takes several passes, whose spills must keep their compute type.
        let length = if seed % 10 == 0 { 45 } else { rng.usize(..6) };
        let mut chain = Chain { rng, shape, label: format!("seed {seed}") };
        dispatch_type!(chain, start(length));
    }
}

/// Calls a method of `chain` with a random element type as its last generic argument.
macro_rules! dispatch_type {
    ($chain:ident, $method:ident $(::<$type:ty>)? ($($argument:expr),*)) => {
        match $chain.rng.usize(..7) {
            0 => $chain.$method::<$($type,)? u8>($($argument),*),
            1 => $chain.$method::<$($type,)? i32>($($argument),*),
            2 => $chain.$method::<$($type,)? i64>($($argument),*),
            3 => $chain.$method::<$($type,)? f16>($($argument),*),
            4 => $chain.$method::<$($type,)? bf16>($($argument),*),
            5 => $chain.$method::<$($type,)? f32>($($argument),*),
            _ => $chain.$method::<$($type,)? f64>($($argument),*),
        }
    };
}

use dispatch_type;

struct Chain {
    rng: Rng,
    shape: Shape,
    label: String,
}

impl Chain {
    fn pick_layout(&mut self) -> Layout {
        if self.rng.bool() { Layout::CONTIGUOUS } else { self.rng.choice(Layout::VIEWS).unwrap() }
    }

    /// An operand of `shape`, and its values after broadcasting.
    fn generate_operand<T: Modelled>(&mut self, shape: Shape) -> (HostMatrix<T>, Vec<Value>) {
        let host = HostMatrix::<T>::random(shape, self.rng.u64(..)).with_layout(self.pick_layout());
        let broadcast = HostMatrix::from_fn(self.shape, |row, col| host.at(row % shape.0, col % shape.1));
        (host, broadcast.elements.into_iter().map(T::to_value).collect())
    }

    fn start<T: Modelled>(&mut self, length: usize) {
        let (host, values) = self.generate_operand::<T>(self.shape);
        self.extend(host.upload_padded().view().into(), values, length);
    }

    /// Applies `length` more operations to `expr`, whose elements are `values`, and checks the result.
    fn extend<T: Modelled>(&mut self, expr: Expr<'_, T>, values: Vec<Value>, length: usize) {
        let Some(length) = length.checked_sub(1) else { return self.check(expr, &values) };
        let choice = self.rng.usize(..9);
        if choice >= 6 {
            return dispatch_type!(self, cast::<T>(expr, values, length));
        }
        let (rows, cols) = self.shape;
        let shape = self.rng.choice([(rows, cols), (rows, cols), (1, cols), (rows, 1)]).unwrap();
        let (host, others) = self.generate_operand::<T>(shape);
        let padded = host.upload_padded();
        let other = padded.view();
        let expr = match choice {
            0 => expr + other,
            1 => expr - other,
            2 => expr * other,
            3 => expr / other,
            4 => expr.maximum(other),
            _ => expr.clone().less(other).select(expr, other),
        };
        let apply = |(value, other): (Value, Value)| match choice {
            ..4 => apply_operator::<T>(choice, value, other),
            4 if value < other => other,
            5 if value.partial_cmp(&other).is_none_or(|order| order.is_ge()) => other,
            _ => value,
        };
        self.extend(expr, values.into_iter().zip(others).map(apply).collect(), length);
    }

    fn cast<T: Modelled, U: Modelled>(&mut self, expr: Expr<'_, T>, values: Vec<Value>, length: usize) {
        self.extend(expr.cast::<U>(), values.into_iter().map(apply_cast::<T, U>).collect(), length);
    }

    fn check<T: Modelled>(&mut self, expr: Expr<'_, T>, values: &[Value]) {
        let (layout, (rows, cols)) = (self.pick_layout(), self.shape);
        let expected = HostMatrix::from_fn(self.shape, |row, col| T::from_value(values[row * cols + col]));
        run_into_view(layout, self.shape, |out| expr.clone().eval_into(out)).assert_bits_eq(&self.label, &expected);

        // A reduction compares the values before they are rounded. A NaN is selected first.
        let get_key = |value: Value| (value.partial_cmp(&value).is_none(), value);
        let find_argmax = |col| {
            let keys = (0..rows).map(|row| (row, get_key(values[row * cols + col])));
            keys.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap().0
        };
        run_and_download((1, cols), || expr.argmax_axis(Axis(0)))
            .assert_each(&self.label, |_, col, row| row as usize == find_argmax(col));
        run_and_download((1, cols), || expr.max_axis(Axis(0))).assert_each(&self.label, |_, col, maximum| {
            let expected = expected.at(find_argmax(col), col);
            maximum == expected || maximum.bits_eq(expected)
        });
    }
}

//! Filters on all seven types.

use warpmat::{Border, Shape};
use warpmat_tests::{HostMatrix, Layout, for_each_type, run_and_download, run_into_view};

use super::model::{Modelled, Value, apply_operator};
use crate::BORDERS;

for_each_type!(all: filters_round_their_sums_once);

/// The correlation, in the type of the weights and with no rounding to `T`.
fn correlate<T: Modelled, W: Modelled>(
    input: &HostMatrix<T>,
    weights: &HostMatrix<W>,
    border: Border,
) -> HostMatrix<W> {
    HostMatrix::from_fn(input.shape, |y, x| {
        let terms = input
            .iterate_window((y, x), weights.shape, 1, border)
            .zip(&weights.elements)
            .map(|(element, weight)| apply_operator::<W>(2, element.convert::<W>().to_value(), weight.to_value()));
        W::from_value(terms.fold(W::ZERO.to_value(), |sum, term| apply_operator::<W>(0, sum, term)))
    })
}

/// Any integers, or else multiples of 1/16 from −0.5 to 0.75, so that float sums are exact in any order.
fn generate_weights<W: Modelled>(shape: Shape) -> HostMatrix<W> {
    let random = HostMatrix::<i64>::random(shape, 2);
    HostMatrix::from_fn(shape, |y, x| match W::ZERO.to_value() {
        Value::Integer(_) => random.at(y, x).convert(),
        Value::Float(_) => W::from_value(Value::Float((random.at(y, x).rem_euclid(21) - 8) as f64 / 16.0)),
    })
}

fn filters_round_their_sums_once<T: Modelled<Weight: Modelled>>() {
    let round = |sum: T::Weight| match (T::ZERO.to_value(), sum.to_value()) {
        (Value::Integer(_), Value::Float(float)) => T::from_value(Value::Float(float.round())),
        (_, value) => T::from_value(value),
    };
    let cases = [((3, 5), (3, 3)), ((50, 256), (3, 3)), ((9, 251), (5, 4)), ((44, 72), (2, 19)), ((300, 4), (18, 1))];
    let layouts = [Layout::CONTIGUOUS, Layout::VIEWS[1], Layout::VIEWS[2], Layout::VIEWS[5], Layout::VIEWS[6]];
    for (case, (shape, filter_shape)) in cases.into_iter().enumerate() {
        for (index, layout) in layouts.into_iter().enumerate() {
            let (bytes, border) = (HostMatrix::<u8>::random(shape, 1), BORDERS[(case + index) % BORDERS.len()]);
            let host = HostMatrix::from_fn(shape, |y, x| bytes.at(y, x).convert::<T>()).with_layout(layout);
            let (padded, label) = (host.upload_padded(), format!("{filter_shape:?} {border:?} {layout:?}"));

            let weights = generate_weights::<T::Weight>(filter_shape);
            let sums = correlate(&host, &weights, border);
            run_into_view(layout, shape, |out| padded.view().correlate_into(&weights.upload(), border, out))
                .assert_each(&label, |y, x, value| value == round(sums.at(y, x)));

            // The intermediate result keeps the type of the weights.
            let [column, row] = [(3, 1), (1, 4)].map(generate_weights::<T::Weight>);
            let sums = correlate(&correlate(&host, &column, border), &row, border);
            run_and_download(shape, || padded.view().correlate_separable(&column.upload(), &row.upload(), border))
                .assert_each(&label, |y, x, value| value == round(sums.at(y, x)));
        }
    }
}

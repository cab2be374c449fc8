//! Views as operands: every operation, in every layout.

use warpmat::{Axis, Border, Error, Matrix, Shape, Slice, concatenate};
use warpmat_tests::{HostMatrix, Layout, TestElement, device, for_each_type, run_and_download};

use crate::product::select_kernel_per_family;

for_each_type!(
    arithmetic_and_geometry_accept_any_layout,
    products_accept_any_layout,
    filters_accept_any_layout,
    copies_and_reshapes_accept_any_layout,
    many_views_are_concatenated
);

const SHAPES: [Shape; 7] = [(0, 3), (1, 1), (1, 70), (70, 1), (5, 3), (36, 132), (67, 65)];

/// Each layout, with another one for the second operand.
fn layout_pairs() -> impl Iterator<Item = (Layout, Layout)> {
    Layout::VIEWS.into_iter().zip(Layout::VIEWS.into_iter().cycle().skip(4))
}

fn arithmetic_and_geometry_accept_any_layout<T: TestElement>() {
    for ((first, second), shape) in layout_pairs().flat_map(|pair| SHAPES.map(|shape| (pair, shape))) {
        let a = HostMatrix::<T>::random(shape, 1).with_layout(first);
        a.check_arithmetic(&HostMatrix::random(shape, 2).with_layout(second));
        a.check_geometry();
        a.check_concatenation(3);
    }
}

fn products_accept_any_layout<T: TestElement>() {
    for (first, second) in layout_pairs() {
        let operands = |(m, k, n)| {
            (HostMatrix::<T>::random((m, k), 1).with_layout(first), HostMatrix::random((k, n), 2).with_layout(second))
        };
        for (a, b) in
            [(1, 5, 1), (40, 36, 1), (3, 4100, 1), (300, 7, 1), (4, 0, 1), (36, 20, 68), (5, 300, 3)].map(operands)
        {
            a.check_product(&b);
        }
        let (a, b) = operands((20, 36, 12));
        select_kernel_per_family::<T>().into_iter().for_each(|kernel| a.check_kernel(&b, kernel));
    }
}

/// The largest has tiles in the interior, which are loaded as vectors wherever the view starts.
fn filters_accept_any_layout<T: TestElement>() {
    for ((first, second), border) in layout_pairs().zip(crate::BORDERS.into_iter().cycle()) {
        for (shape, filter) in [((2, 9), (3, 3)), ((135, 141), (2, 3))] {
            HostMatrix::<T>::random(shape, 1)
                .with_layout(first)
                .check_filter(&HostMatrix::random(filter, 2).with_layout(second), border);
        }
    }
}

fn copies_and_reshapes_accept_any_layout<T: TestElement>() {
    for layout in Layout::VIEWS.into_iter().chain([Layout::CONTIGUOUS]) {
        let host = HostMatrix::<T>::random((6, 10), 1).with_layout(layout);
        let padded = host.upload_padded();
        let view = padded.view();
        run_and_download(host.shape, || view.try_clone()).assert_bits_eq("try_clone", &host);
        assert_eq!(view.get(4, 7).unwrap(), host.at(4, 7));
        assert_eq!(view.row(5).unwrap().t().col(0).unwrap().to_vec().unwrap(), host.elements[50..]);

        let reshaped = view.reshape((15, 4)).unwrap();
        assert_eq!((reshaped.shape(), reshaped.to_vec().unwrap()), ((15, 4), host.elements.clone()));
        assert_eq!(reshaped.as_ptr() == view.as_ptr(), view.strides() == (10, 1), "{layout:?}");
        // A clone shares the copy, so the expression must not reuse it as its output.
        run_and_download((15, 4), || (reshaped.clone() * T::ZERO).eval());
        assert_eq!(reshaped.to_vec().unwrap(), host.elements);
    }
}

fn many_views_are_concatenated<T: TestElement>() {
    let host = HostMatrix::<T>::random((70, 90), 1);
    let m = host.upload();
    let ranges = [0..1, 1..1, 1..38, 38..70];
    let (rows, cols) =
        (ranges.clone().map(|rows| m.slice(rows, ..).unwrap()), ranges.map(|cols| m.slice(.., cols).unwrap()));
    run_and_download((70, 90), || concatenate(Axis(0), &rows)).assert_bits_eq("rows", &host);
    run_and_download((70, 70), || concatenate(Axis(1), &cols))
        .assert_each("columns", |y, x, value| value == host.at(y, x));
    // More inputs than one launch accepts.
    let (rows, cols) = (Vec::from_iter((0..70).map(|y| m.row(y).unwrap())), (0..90).map(|x| m.col(x).unwrap()));
    run_and_download((70, 90), || concatenate(Axis(0), &rows)).assert_bits_eq("each row", &host);
    run_and_download((70, 90), || concatenate(Axis(1), &Vec::from_iter(cols))).assert_bits_eq("each column", &host);
    run_and_download((70, 90), || concatenate(Axis(1), &[m.try_clone()?])).assert_bits_eq("one", &host);
}

fn create_iota(shape: Shape) -> Matrix<i32> {
    Matrix::from_fn(device(), shape, |row, col| (row * shape.1 + col) as i32).unwrap()
}

#[test]
fn slicing_matches_ndarray() {
    let (m, array) = (create_iota((1, 7)), ndarray::Array1::from_iter(0..7));
    for (start, end) in (0..=7).flat_map(|start| (start..=7).map(move |end| (start, end))) {
        for step in [1, 2, 3, 9, -1, -2, -3, -9, isize::MAX, isize::MIN + 1] {
            let expected = array.slice(ndarray::s![start..end; step.clamp(-99, 99)]).to_vec();
            assert_eq!(m.slice(.., Slice::from(start..end).step_by(step)).unwrap().to_vec().unwrap(), expected);
            if step > 0 {
                assert_eq!(m.slice(.., (start..end).step_by(step as usize)).unwrap().to_vec().unwrap(), expected);
            }
        }
    }
}

#[test]
fn a_view_of_a_view_borrows_the_matrix() {
    let m = create_iota((4, 4));
    let view = m.slice(1..=3, ..=2).unwrap().t().slice(Slice::from(..).step_by(-2), 1..).unwrap();
    assert_eq!(view.to_vec().unwrap(), [10, 14, 8, 12]);
}

#[test]
fn a_broadcast_view_is_a_valid_operand() {
    let m = create_iota((1, 3));
    let (rows, cols) = (m.broadcast((2, 3)).unwrap(), m.t().broadcast((3, 2)).unwrap());
    assert_eq!(rows.matmul(&cols).unwrap().to_vec().unwrap(), [5; 4]);
    assert_eq!(cols.rotate90().unwrap().to_vec().unwrap(), [0, 1, 2, 0, 1, 2]);
    assert_eq!(rows.correlate(&cols, Border::Zero).unwrap().to_vec().unwrap(), [0, 3, 9, 0, 1, 3]);
    assert!(matches!(m.broadcast((usize::MAX, 3)), Err(Error::TooLarge { .. })));
}

#[test]
fn display_elides_long_dimensions() {
    let expected = "\
[[  0,   1,   2,   3, ...,   9,  10,  11,  12],
 [ 13,  14,  15,  16, ...,  22,  23,  24,  25],
 [ 26,  27,  28,  29, ...,  35,  36,  37,  38],
 [ 39,  40,  41,  42, ...,  48,  49,  50,  51],
 ...,
 [208, 209, 210, 211, ..., 217, 218, 219, 220],
 [221, 222, 223, 224, ..., 230, 231, 232, 233],
 [234, 235, 236, 237, ..., 243, 244, 245, 246],
 [247, 248, 249, 250, ..., 256, 257, 258, 259]]";
    assert_eq!(create_iota((20, 13)).to_string(), expected);
    assert_eq!(format!("{:#}", create_iota((20, 13))).matches(',').count(), 259);
    assert_eq!(create_iota((3, 0)).to_string(), "[] (3×0)");
    assert_eq!(format!("{:5.1}", Matrix::full(device(), (2, 1), 0.26).unwrap().t()), "[[  0.3,   0.3]]");
    // Only the corners are fetched.
    assert_eq!(create_iota((1, 1)).broadcast((1 << 30, 1 << 30)).unwrap().to_string().lines().count(), 9);
}

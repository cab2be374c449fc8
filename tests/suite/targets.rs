//! Writing into an existing matrix: every target element is written, its padding is not, and an error writes nothing.

use warpmat::{Axis, Border, Error, Matrix};
use warpmat_tests::{HostMatrix, Layout, TestElement, device, for_each_type, run_and_download, run_into_view};

for_each_type!(
    assignments_write_any_layout,
    updates_read_the_old_elements,
    products_write_any_layout,
    filters_and_reductions_write_any_layout
);

fn all_layouts() -> impl Iterator<Item = Layout> {
    Layout::VIEWS.into_iter().chain([Layout::CONTIGUOUS])
}

fn assignments_write_any_layout<T: TestElement>() {
    let shapes = [(0, 2), (1, 1), (1, 4200), (300, 1), (7, 3), (5, 131), (36, 128), (67, 261)];
    for (layout, shape) in all_layouts().flat_map(|layout| shapes.map(|shape| (layout, shape))) {
        let (host, row, seven) =
            (HostMatrix::<T>::random(shape, 1), HostMatrix::<T>::random((1, shape.1), 2), T::from(7));
        let (a, [add, _, mul, _]) = (host.upload(), T::OPERATORS);
        run_into_view(layout, shape, |out| out.fill(seven)).assert_each("fill", |_, _, value| value == seven);
        run_into_view(layout, shape, |out| out.assign(seven)).assert_each("scalar", |_, _, value| value == seven);
        run_into_view(layout, shape, |out| out.assign(&a)).assert_bits_eq("matrix", &host);
        run_into_view(layout, shape, |out| out.assign(row.upload()))
            .assert_each("row", |_, x, value| value == row.at(0, x));
        run_into_view(layout, shape, |out| (&a + &a).eval_into(out))
            .assert_each("sum", |y, x, value| value == add(host.at(y, x), host.at(y, x)));
        run_into_view(layout, shape, |out| (&a * row.upload() + seven).eval_into(out))
            .assert_each("fused", |y, x, value| value == add(mul(host.at(y, x), row.at(0, x)), seven));
    }
}

fn updates_read_the_old_elements<T: TestElement>() {
    for layout in all_layouts() {
        let (p, r) = (HostMatrix::<T>::random((35, 130), 1).with_layout(layout), HostMatrix::<T>::random((35, 130), 2));
        let (mut padded, other, beta) =
            (p.upload_padded(), r.upload(), Matrix::full(device(), (1, 1), T::from(3)).unwrap());
        let [add, sub, mul, _] = T::OPERATORS;
        padded.view_mut().update(|p| p).unwrap();
        padded.view_mut().update(|p| &other + &beta * p).unwrap();
        let after_first_update = |y, x| add(r.at(y, x), mul(T::from(3), p.at(y, x)));
        padded.download().assert_each("r + βp", |y, x, value| value == after_first_update(y, x));

        // Long enough to be split into several launches, each of which must read the old elements.
        padded.view_mut().update(|p| (0..80).fold(p.clone(), |sum, _| &p - sum)).unwrap();
        let after_second_update =
            |y, x| (0..80).fold(after_first_update(y, x), |sum, _| sub(after_first_update(y, x), sum));
        padded.download().assert_each("long", |y, x, value| value == after_second_update(y, x));
    }
}

fn products_write_any_layout<T: TestElement>() {
    for layout in all_layouts() {
        for (m, k, n) in [(36, 20, 68), (5, 1100, 3), (6, 0, 2), (40, 9, 1), (3, 40_000, 1)] {
            let (a, b) = (HostMatrix::<T>::random((m, k), 1), HostMatrix::<T>::random((k, n), 2));
            run_into_view(layout, (m, n), |out| a.upload().matmul_into(&b.upload(), out)).assert_product(
                "matmul_into",
                &a,
                &b,
            );
        }
        let (a, v) =
            (HostMatrix::<T>::random((40, 70), 1).with_layout(Layout::VIEWS[6]), HostMatrix::<T>::random((70, 1), 2));
        run_into_view(layout, (40, 1), |out| a.upload_padded().view().matvec_into(&v.upload(), out)).assert_product(
            "matvec_into",
            &a,
            &v,
        );
    }
}

fn filters_and_reductions_write_any_layout<T: TestElement>() {
    let (shape, border) = ((20, 70), Border::Reflect);
    let [a, f] = [shape, (1, 4)].map(|shape| HostMatrix::<T>::random(shape, 1).upload());
    for layout in all_layouts() {
        run_into_view(layout, shape, |out| a.correlate_into(&f, border, out))
            .assert_bits_eq("correlate", &run_and_download(shape, || a.correlate(&f, border)));
        run_into_view(layout, shape, |out| a.convolve_into(&f, border, out))
            .assert_bits_eq("convolve", &run_and_download(shape, || a.convolve(&f, border)));
        run_into_view(layout, shape, |out| a.correlate_separable_into(&f, &f, border, out))
            .assert_bits_eq("separable", &run_and_download(shape, || a.correlate_separable(&f, &f, border)));
        for (axis, shape) in [(Axis(0), (1, 70)), (Axis(1), (20, 1)), (Axis::BOTH, (1, 1))] {
            run_into_view(layout, shape, |out| a.max_axis_into(axis, out))
                .assert_bits_eq("max", &run_and_download(shape, || a.max_axis(axis)));
            let small = || a.clamp(T::from(-9), T::from(9));
            run_into_view(layout, shape, |out| small().sum_axis_into(axis, out))
                .assert_bits_eq("sum", &run_and_download(shape, || small().sum_axis(axis)));
        }
    }
}

#[test]
fn an_error_leaves_the_target_unchanged() {
    let host = HostMatrix::<i32>::random((1, 5000), 1);
    let (mut out, a) = (host.upload(), host.upload());
    let last_is_zero = HostMatrix::from_fn((2, 5000), |_, x| i32::from(x != 4999)).upload();
    let (divisors, large) = (last_is_zero.row(0).unwrap(), Matrix::full(device(), (2, 5000), 1 << 30).unwrap());
    for result in [
        (7 / divisors).eval_into(&mut out),
        out.assign(&a / 0),
        out.update(|out| (out + 1) / divisors),
        out.update(|out| (0..70).fold(out / divisors, |sum, _| sum + &a)),
        (1 / &last_is_zero).max_axis_into(Axis(0), &mut out),
    ] {
        assert!(matches!(result, Err(Error::DivisionByZero)));
    }
    assert!(matches!((&large * &last_is_zero).sum_axis_into(Axis(0), &mut out), Err(Error::Overflow { .. })));
    assert!(matches!(out.assign(&large), Err(Error::WrongTarget { .. })));
    HostMatrix::download(&out).assert_bits_eq("the target", &host);
}

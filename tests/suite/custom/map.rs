//! Maps.

use warpmat::{Matrix, Result, f16};
use warpmat_sample_kernels::operations::{divide, mix, scale_add};
use warpmat_tests::{
    HostMatrix, Layout, PaddedMatrix, TestValue, device, edge_case_shapes, run_and_download, run_into_view,
};

use super::iterate_layouts;

macro_rules! float_tests {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            for shape in edge_case_shapes() {
                let [x, y] = [1, 2].map(|seed| HostMatrix::<$type>::random(shape, seed));
                run_and_download(shape, || warpmat::map(scale_add { a: 3.0 }, (&x.upload(), &y.upload())))
                    .assert_each("scale_add", |row, col, it| it == 3.0 * x.at(row, col) + y.at(row, col));
            }
        }
    )*};
}

float_tests!(every_shape_of_f32_is_mapped: f32, every_shape_of_f64_is_mapped: f64);

#[test]
fn views_and_broadcast_operands_are_mapped_into_views() {
    for (shape, [first, second, target]) in
        [(70, 3), (37, 132)].into_iter().flat_map(|it| iterate_layouts().map(move |layouts| (it, layouts)))
    {
        for y_shape in [shape, (1, shape.1), (shape.0, 1), (1, 1)] {
            let (x, y) = (
                HostMatrix::<f32>::random(shape, 1).with_layout(first),
                HostMatrix::random(y_shape, 2).with_layout(second),
            );
            let (x_device, y_device) = (x.upload_padded(), y.upload_padded());
            run_into_view(target, shape, |out| {
                warpmat::map_into(scale_add { a: 2.0 }, (y_device.view(), x_device.view()), out)
            })
            .assert_each("scale_add", |row, col, it| {
                it == 2.0 * y.at(row % y_shape.0, col % y_shape.1) + x.at(row, col)
            });
        }
    }
}

#[test]
fn the_function_sees_no_padding_and_has_several_results() -> Result<()> {
    for (shape, layouts) in
        [(1, 1), (50, 5), (9, 2051)].into_iter().flat_map(|it| iterate_layouts().map(move |layouts| (it, layouts)))
    {
        let [a, b] = [1, 2].map(|seed| HostMatrix::<u8>::random(shape, seed));
        let mut quotients =
            PaddedMatrix::new(device(), &HostMatrix::from_fn(shape, |_, _| u8::POISON).with_layout(layouts[0]));
        // Either target alone may be contiguous.
        for layout in [layouts[1], Layout::CONTIGUOUS] {
            let remainders = run_into_view(layout, shape, |out| {
                warpmat::map_into(divide {}, (&a.upload(), &b.upload()), (quotients.view_mut(), out))
            });
            quotients.download().assert_each("quotient", |row, col, it| it == a.at(row, col) / b.at(row, col));
            remainders.assert_each("remainder", |row, col, it| it == i32::from(a.at(row, col) % b.at(row, col)));
        }
    }
    Ok(())
}

#[test]
fn six_inputs_of_every_width_are_mapped() -> Result<()> {
    let shape = (33, 67);
    let (a, b, c) = (HostMatrix::random(shape, 1), HostMatrix::<f16>::random(shape, 2), HostMatrix::random(shape, 3));
    let (d, e, f) = (HostMatrix::random(shape, 4), HostMatrix::random(shape, 5), HostMatrix::random(shape, 6));
    let (sums, doubled) =
        warpmat::map(mix {}, (&a.upload(), &b.upload(), &c.upload(), &d.upload(), &e.upload(), &f.upload()))?;
    let expected = |y, x| mix(a.at(y, x), b.at(y, x), c.at(y, x), d.at(y, x), e.at(y, x), f.at(y, x));
    HostMatrix::download(&sums).assert_each("sum", |y, x, it| it == expected(y, x).0);
    HostMatrix::download(&doubled).assert_each("doubled", |y, x, it| it == expected(y, x).1);
    Ok(())
}

#[test]
fn a_column_and_a_row_combine_in_a_target() -> Result<()> {
    let (column, mut out) = (Matrix::from_slice(device(), (2, 1), &[1.0, 2.0])?, Matrix::zeros(device(), (2, 2))?);
    warpmat::map_into(scale_add { a: 10.0_f32 }, (&column, column.t()), &mut out)?;
    assert_eq!(out.to_vec()?, [11.0, 12.0, 21.0, 22.0]);
    Ok(())
}

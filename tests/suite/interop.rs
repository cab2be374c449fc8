//! Conversions from and to other crates' types.

use image::{GrayImage, Luma};
use nalgebra::{DMatrix, Matrix2x3};
use ndarray::{Array2, ShapeBuilder, s};
use ndarray_npy::{ReadNpyExt, WriteNpyExt};
use warpmat::{Error, Matrix, MatrixView};
use warpmat_tests::{HostMatrix, Layout, TestElement, TestValue, device, for_each_type, run_and_download};

for_each_type!(all: ndarray_round_trips_in_any_layout, nalgebra_round_trips_in_any_layout);
for_each_type!(images_round_trip, bytes_are_rounded_and_clamped);

fn ndarray_round_trips_in_any_layout<T: TestValue>() {
    let host = HostMatrix::<T>::random((9, 14), 1);
    let row_major = Array2::from_shape_fn((9, 14), |(y, x)| host.at(y, x));
    let column_major = Array2::from_shape_fn((9, 14).f(), |(y, x)| host.at(y, x));
    let row = row_major.row(2);
    let views = [
        row_major.view(),
        column_major.view(),
        row_major.t(),
        row_major.slice(s![1..;2, ..;-3]),
        column_major.slice(s![..;-1, ..]),
        row_major.slice(s![..0, ..]),
        row.broadcast((4, 14)).unwrap(),
    ];
    for view in views {
        let matrix = Matrix::from_ndarray(device(), &view).unwrap();
        HostMatrix::download(&matrix).assert_bits_eq("from", &HostMatrix::from_fn(view.dim(), |y, x| view[(y, x)]));
        assert_eq!(
            (matrix.to_ndarray().unwrap(), matrix.t().to_ndarray().unwrap()),
            (view.to_owned(), view.t().to_owned())
        );
    }
}

fn nalgebra_round_trips_in_any_layout<T: TestValue>() {
    let host = HostMatrix::<T>::random((9, 14), 1);
    let dense = DMatrix::from_row_slice(9, 14, &host.elements);
    run_and_download((9, 14), || Matrix::from_nalgebra(device(), &dense)).assert_bits_eq("whole", &host);
    run_and_download((3, 4), || Matrix::from_nalgebra(device(), &dense.view_with_steps((1, 2), (3, 4), (1, 2))))
        .assert_each("steps", |y, x, value| value == host.at(1 + 2 * y, 2 + 3 * x));
    run_and_download((1, 14), || Matrix::from_nalgebra(device(), &dense.row(4)))
        .assert_each("row", |_, x, value| value == host.at(4, x));
    run_and_download((2, 3), || Matrix::from_nalgebra(device(), &Matrix2x3::from_fn(|y, x| host.at(y, x))))
        .assert_each("fixed", |y, x, value| value == host.at(y, x));
    run_and_download((0, 3), || Matrix::from_nalgebra(device(), &DMatrix::<T>::from_vec(0, 3, vec![])));
    for layout in Layout::VIEWS {
        assert_eq!(host.clone().with_layout(layout).upload_padded().view().to_nalgebra().unwrap(), dense);
    }
}

#[test]
fn npy_files_round_trip_through_ndarray() {
    let host = HostMatrix::<f32>::random((5, 7), 1);
    let mut file = Vec::new();
    // In Fortran order, as NumPy saves a transposed array.
    host.upload().t().to_ndarray().unwrap().t().write_npy(&mut file).unwrap();
    run_and_download((5, 7), || Matrix::from_ndarray(device(), &Array2::read_npy(&file[..]).unwrap()))
        .assert_bits_eq("npy", &host);
}

fn images_round_trip<T: TestElement>() {
    for (width, height) in [(0, 4), (1, 1), (7, 3), (64, 64), (131, 67)] {
        let pixel = |x, y| (x * 7 + y * 31) as u8;
        let image = GrayImage::from_fn(width, height, |x, y| Luma([pixel(x, y)]));
        let matrix = Matrix::<T>::from_image(device(), &image).unwrap();
        HostMatrix::download(&matrix)
            .assert_each("pixel", |y, x, value| value == T::from(pixel(x as u32, y as u32).into()));
        assert_eq!(matrix.to_image().unwrap(), image);
        assert_eq!(matrix.t().to_image().unwrap(), GrayImage::from_fn(height, width, |x, y| Luma([pixel(y, x)])));
    }
    let padded = GrayImage::from_raw(2, 1, vec![1, 2, 3]).unwrap();
    run_and_download((1, 2), || Matrix::<T>::from_image(device(), &padded))
        .assert_bits_eq("a longer buffer", &HostMatrix::from_rows(&[[1, 2]]));
}

fn bytes_are_rounded_and_clamped<T: TestElement>() {
    let values = [f64::NEG_INFINITY, -1.0, 0.4, 254.0, 256.0, f64::INFINITY, f64::NAN, 0.5, 99.6];
    let bytes = HostMatrix::from_fn((1, 9), |_, x| T::from_f64(values[x])).upload().to_u8_vec().unwrap();
    assert_eq!(bytes[..7], [0, 0, 0, 254, 255, 255, 0]);
    assert_eq!(bytes[7..], if T::IS_INTEGER { [0, 99] } else { [1, 100] });
}

#[test]
fn null_or_misaligned_address_is_rejected() {
    let m = Matrix::<f64>::zeros(device(), (2, 2)).unwrap();
    for address in [0, m.as_ptr() + 4] {
        // SAFETY: the call fails, so no view is created.
        let view = unsafe { MatrixView::<f64>::from_raw_parts(device(), address, (1, 1), (1, 1)) };
        assert!(matches!(view, Err(Error::BadAddress { .. })));
    }
}

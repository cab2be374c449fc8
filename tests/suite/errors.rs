//! Invalid input returns an error that names the operation and the values, and has no side effects.

use std::fmt::Debug;

use warpmat::{Axis, Border, Device, Error, Expr, MAX_SIDE, Matrix, Result, Slice, concatenate};
use warpmat_tests::{HostMatrix, device};

#[track_caller]
fn get_error_message(result: Result<impl Debug>) -> String {
    result.unwrap_err().to_string()
}

fn zeros(rows: usize, cols: usize) -> Matrix<f32> {
    Matrix::zeros(device(), (rows, cols)).unwrap()
}

#[test]
fn incompatible_shapes_are_rejected() {
    let host = HostMatrix::<f32>::random((3, 4), 1);
    let (a, b) = (host.upload(), zeros(5, 2));
    let cases = [
        (
            (&a + &b).eval(),
            "add: cannot combine 3×4 with 5×2: the shapes must be equal, or one a row, a column or a 1×1 of the other",
        ),
        (
            (&a / (&b * 2.0)).eval(),
            "divide: cannot combine 3×4 with 5×2: the shapes must be equal, or one a row, a column or a 1×1 of the other",
        ),
        (
            (&a * &zeros(4, 3)).eval(),
            "multiply: cannot combine 3×4 with 4×3: the shapes must be equal, or one a row, a column or a 1×1 of the other",
        ),
        (
            (zeros(0, 3) - zeros(0, 2)).eval(),
            "subtract: cannot combine 0×3 with 0×2: the shapes must be equal, or one a row, a column or a 1×1 of the other",
        ),
        (a.hconcat(&b), "hconcat: cannot combine 3×4 with 5×2: the numbers of rows must be equal"),
        (a.vconcat(&b), "vconcat: cannot combine 3×4 with 5×2: the numbers of columns must be equal"),
        (a.matmul(&b), "matmul: cannot multiply 3×4 by 5×2: inner sizes 4 and 5 differ"),
        (a.matvec(&zeros(3, 1)), "matvec: cannot multiply 3×4 by 3×1: inner sizes 4 and 3 differ"),
        (a.matvec(&zeros(4, 2)), "matvec: cannot combine 3×4 with 4×2: the vector must have one column"),
        (a.correlate(&zeros(0, 3), Border::Zero), "correlate: the filter is 0×3, and needs at least one tap"),
        (a.convolve(&zeros(3, 0), Border::Wrap), "convolve: the filter is 3×0, and needs at least one tap"),
        (Matrix::from_slice(device(), (2, 3), &[0.0; 5]), "from_slice: a 2×3 matrix cannot be made of 5 elements"),
        ((Expr::scalar(1.0) + 2.0).eval(), "eval: no operand is a matrix, so the result has no shape"),
    ];
    for (result, expected) in cases {
        assert_eq!(get_error_message(result), expected);
    }
    HostMatrix::download(&a).assert_bits_eq("the operand", &host);
}

#[test]
fn invalid_views_axes_and_outputs_are_rejected() {
    let (a, mut out) = (zeros(3, 4), zeros(2, 2));
    let (row, col) = (a.row(0).unwrap(), a.col(0).unwrap());
    let cases = [
        (get_error_message(a.slice(1..4, ..)), "slice: cannot index [1..4, 0..] of a 3×4 matrix"),
        (
            get_error_message(a.slice(4.., ..=usize::MAX)),
            "slice: cannot index [4.., 0..18446744073709551615] of a 3×4 matrix",
        ),
        (
            get_error_message(a.slice(.., Slice::from(..2).step_by(0))),
            "slice: cannot index [0.., 0..2 in steps of 0] of a 3×4 matrix",
        ),
        (get_error_message(a.col(4)), "col: cannot index [0.., 4] of a 3×4 matrix"),
        (get_error_message(a.get(3, 0)), "get: cannot index [3, 0] of a 3×4 matrix"),
        (get_error_message(out.row_mut(2)), "row_mut: cannot index [2, 0..] of a 2×2 matrix"),
        (get_error_message(a.reshape((5, 2))), "reshape: a 5×2 matrix cannot be made of 12 elements"),
        (
            get_error_message(row.broadcast((3, 8))),
            "broadcast: cannot combine 1×4 with 3×8: each dimension must be equal, or 1",
        ),
        (
            get_error_message((col + row + 1.0).sum()),
            "add: cannot combine 3×1 with 1×4: to pair a column with a row, `broadcast` one of them",
        ),
        (get_error_message(a.vdot(row)), "vdot: cannot combine 3×4 with 1×4: the shapes must be equal"),
        (
            get_error_message(a.sum_axis(Axis(2))),
            "sum_axis: cannot operate along axis 2: a matrix has the axes 0 and 1",
        ),
        (
            get_error_message(concatenate(Axis::BOTH, &[row])),
            "concatenate: cannot operate along both axes: a matrix has the axes 0 and 1",
        ),
        (
            get_error_message(concatenate(Axis(0), &[row][..0])),
            "concatenate: no operand is a matrix, so the result has no shape",
        ),
        (get_error_message(out.assign(&a)), "assign: cannot write a 3×4 result to a 2×2 matrix"),
        (get_error_message(a.matmul_into(&a.t(), &mut out)), "matmul_into: cannot write a 3×3 result to a 2×2 matrix"),
        (
            get_error_message(a.correlate_into(&row, Border::Zero, &mut out)),
            "correlate_into: cannot write a 3×4 result to a 2×2 matrix",
        ),
        (
            get_error_message(a.min_axis_into(Axis(0), &mut out)),
            "min_axis_into: cannot write a 1×4 result to a 2×2 matrix",
        ),
        (
            get_error_message(a.correlate_separable(&row, &a, Border::Zero)),
            "correlate_separable: cannot combine 3×4 with 3×4: a separable filter must be one row or one column",
        ),
    ];
    cases.into_iter().for_each(|(actual, expected)| assert_eq!(actual, expected));
}

#[test]
fn oversized_shapes_are_rejected() {
    let one = Matrix::full(device(), (1, 1), 1).unwrap();
    let error_message = get_error_message(one.correlate(&one.broadcast((1 << 17, 1 << 17)).unwrap(), Border::Zero));
    assert!(error_message.ends_with("a filter must have fewer than 2³⁴ taps"), "{error_message}");

    let too_large = [
        Matrix::zeros(device(), (MAX_SIDE + 1, 0)),
        Matrix::full(device(), (1, usize::MAX), 1.0),
        Matrix::identity(device(), MAX_SIDE),
        Matrix::from_slice(device(), (1 << 32, 1 << 32), &[]),
        zeros(0, MAX_SIDE).hconcat(&zeros(0, 1)),
        zeros(MAX_SIDE, 0).vconcat(&zeros(1, 0)),
        zeros(MAX_SIDE, 0).matmul(&zeros(0, MAX_SIDE)),
    ];
    for result in too_large {
        assert!(matches!(result, Err(Error::TooLarge { .. })), "{result:?}");
    }
    assert!(
        get_error_message(Matrix::<i32>::zeros(device(), (1 << 31, 2))).starts_with("zeros: 2147483648×2 is too large")
    );
}

#[test]
fn operations_accept_an_empty_matrix_of_the_maximum_dimension() {
    let long = zeros(MAX_SIDE, 0);
    assert_eq!(long.rotate90().unwrap().shape(), (0, MAX_SIDE));
    assert_eq!((&long + &long).eval().unwrap().sum().unwrap(), 0.0);
    assert_eq!(long.correlate(&zeros(3, 3), Border::Wrap).unwrap().to_vec().unwrap(), [0.0; 0]);
}

#[test]
fn oversized_allocation_returns_out_of_memory() {
    let error = Matrix::<f64>::zeros(device(), (1 << 29, 1 << 29)).unwrap_err();
    let Error::OutOfMemory { free, .. } = error else { panic!("{error}") };
    assert!(free.is_some() || !cfg!(target_os = "linux"));
    let free = free.map_or(String::new(), |free| format!(", with {free} free"));
    let expected = format!("zeros: {} is out of memory: cannot allocate {} bytes{free}", device(), 1_u64 << 61);
    assert_eq!(error.to_string(), expected);
    assert_eq!(Matrix::full(device(), (2, 2), 3).unwrap().sum().unwrap(), 12);
}

#[test]
fn operands_on_different_devices_are_rejected() {
    let other = Device::emulator();
    let (a, b) = (zeros(1, 1), Matrix::zeros(&other, (1, 1)).unwrap());
    let cases = [
        ("eval", (&a + &b).eval()),
        ("vdot_axis", a.vdot_axis(&b, Axis(0))),
        ("eval_into", (&a + 1.0).eval_into(&mut b.try_clone().unwrap()).and_then(|()| a.try_clone())),
        ("matmul_into", a.matmul_into(&a, &mut b.try_clone().unwrap()).and_then(|()| a.try_clone())),
        ("hconcat", a.hconcat(&b)),
        ("vconcat", a.vconcat(&b)),
        ("matmul", a.matmul(&b)),
        ("matvec", a.matvec(&b)),
        ("correlate", a.correlate(&b, Border::Zero)),
        ("convolve", a.convolve(&b, Border::Zero)),
    ];
    for (operation, result) in cases {
        assert_eq!(
            get_error_message(result),
            format!("{operation}: one operand is on {} and the other on {other}", device())
        );
    }
}

#[test]
fn unknown_kernel_error_lists_the_available_kernels() {
    let text = get_error_message(zeros(1, 1).matmul_with(&zeros(1, 1), "dmma_64x64"));
    assert!(
        text.starts_with("matmul_with: no kernel \"dmma_64x64\" for this type") && text.contains("fma_64x64"),
        "{text}"
    );
}

#[test]
fn a_missing_gpu_does_not_fall_back_to_the_emulator() {
    assert!(get_error_message(Device::cuda(4096)).starts_with("cannot use GPU 4096: "));
}

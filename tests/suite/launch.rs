//! User-defined kernels, from a crate with a user's build script.

use warpmat::{Device, Error, Grid, Matrix, MatrixViewMut, Result, Storage, Tier};
use warpmat_sample_kernels::corners::{self, Ramp};
use warpmat_sample_kernels::{TILE, axpy, transpose};
use warpmat_tests::{HostMatrix, Layout, TestElement, device, edge_case_shapes, for_each_type, run_into_view};

use crate::child::run_in_child;

for_each_type!(
    the_default_grid_covers_the_output,
    an_explicit_grid_is_used,
    views_are_accepted_only_with_supported_strides
);

fn launch_axpy<T: TestElement>(y: MatrixViewMut<'_, T>, x: &Matrix<T, impl Storage>) -> Result<()> {
    assert_eq!(x.shape(), y.shape());
    // SAFETY: the shapes are equal, and each thread touches its own element.
    unsafe { device().launch(axpy::kernel(), (y, T::from(2), x)) }
}

fn create_iota<T: TestElement>(shape: (usize, usize), factor: f64) -> HostMatrix<T> {
    HostMatrix::from_fn(shape, |row, col| T::from_f64(factor * (row * shape.1 + col) as f64))
}

#[track_caller]
fn assert_cannot_launch(outcome: Result<()>, prefix: &str) {
    let error = outcome.unwrap_err();
    assert!(matches!(error, Error::CannotLaunch { .. }) && error.to_string().starts_with(prefix), "{error}");
}

fn the_default_grid_covers_the_output<T: TestElement>() {
    for shape in edge_case_shapes() {
        let mut y = create_iota::<T>(shape, 5.0).upload();
        launch_axpy(y.view_mut(), &create_iota(shape, 1.0).upload()).unwrap();
        HostMatrix::download(&y).assert_bits_eq("axpy", &create_iota(shape, 7.0));
    }
}

fn an_explicit_grid_is_used<T: TestElement>() {
    for (rows, cols) in edge_case_shapes() {
        let source = HostMatrix::<T>::random((cols, rows), 1);
        let grid = Grid::covering((rows, cols), (TILE, TILE));
        // SAFETY: the kernel checks its bounds, and every thread reaches its barrier.
        let out = run_into_view(Layout::VIEWS[2], (rows, cols), |out| unsafe {
            device().launch_on(grid, transpose::kernel(), (out, source.upload().view()))
        });
        out.assert_bits_eq("transpose", &HostMatrix::from_fn((rows, cols), |row, col| source.at(col, row)));
    }
}

fn views_are_accepted_only_with_supported_strides<T: TestElement>() {
    let shape = (19, 35);
    for layout in Layout::VIEWS {
        let (x, mut y) =
            (create_iota::<T>(shape, 1.0), create_iota::<T>(shape, 5.0).with_layout(layout).upload_padded());
        let mut contiguous = create_iota(shape, 5.0).upload();
        let as_output = launch_axpy(y.view_mut(), &x.upload());
        let as_input = launch_axpy(contiguous.view_mut(), &x.with_layout(layout).upload_padded().view());

        let is_accepted = layout.steps.0 > 0 && layout.steps.1 == 1 && !layout.transposed;
        for (outcome, position, result) in
            [(as_output, 1, y.download()), (as_input, 3, HostMatrix::download(&contiguous))]
        {
            match outcome {
                Ok(()) => assert!(is_accepted, "{layout:?}"),
                Err(error) => {
                    let cause = format!("argument {position} is a 19×35 view with strides");
                    assert!(!is_accepted && error.to_string().contains(&cause), "{error}");
                }
            }
            result.assert_bits_eq("axpy", &create_iota(shape, if is_accepted { 7.0 } else { 5.0 }));
        }
    }
}

#[test]
fn broadcast_rows_and_empty_views_are_accepted() -> Result<()> {
    let (row, mut y) = (Matrix::from_slice(device(), (1, 2), &[1, 2])?, Matrix::zeros(device(), (2, 2))?);
    launch_axpy(y.view_mut(), &row.broadcast((2, 2))?)?;
    launch_axpy(y.slice_mut(..0, ..)?, &Matrix::zeros(device(), (2, 0))?.t())?;
    assert_eq!(y.to_vec()?, [2, 4, 2, 4]);
    Ok(())
}

#[test]
fn a_matrix_on_another_device_is_rejected() -> Result<()> {
    let (mut local, mut foreign) =
        (Matrix::<i32>::zeros(device(), (2, 2))?, Matrix::zeros(&Device::emulator(), (2, 2))?);
    assert!(matches!(launch_axpy(local.view_mut(), &foreign), Err(Error::DeviceMismatch { .. })));
    assert!(matches!(launch_axpy(foreign.view_mut(), &local), Err(Error::DeviceMismatch { .. })));
    Ok(())
}

#[test]
fn a_kernel_may_print_and_use_a_custom_block_size() {
    let printed = run_in_child(&[], || {
        let mut out = create_iota::<i32>((9, 17), 1.0).upload();
        // SAFETY: each thread touches its own element, if it has one.
        unsafe { device().launch(corners::increment_and_print::kernel(), (&mut out,)) }?;
        assert_eq!(out.to_vec()?, Vec::from_iter(1..=9 * 17));
        Ok(())
    });
    if let Some(printed) = printed {
        assert_eq!(printed.matches("found 42 at Index2 { x: 8, y: 2 }, 100% of 42.0\n").count(), 1, "{printed}");
    }
}

#[test]
fn every_parameter_kind_is_passed() -> Result<()> {
    let mut out = Matrix::zeros(device(), (3, 2))?;
    let args = (true, Ramp { start: 1, slope: 0.5 }, [10.0, 20.0, 30.0], &mut out);
    // SAFETY: each thread writes its own element, if it has one.
    unsafe { device().launch(corners::every_parameter::kernel(), args) }?;
    assert_eq!(out.to_vec()?, [-11.0, -11.5, -21.0, -21.5, -31.0, -31.5]);
    Ok(())
}

#[test]
fn parameters_may_have_an_explicit_alignment() -> Result<()> {
    let (mut out, table) = (Matrix::zeros(device(), (1, 3))?, [1, 2, 3].map(corners::Aligned8));
    // SAFETY: each thread writes its own element.
    unsafe { device().launch(corners::scale_aligned_table::kernel(), (&mut out, table, corners::Aligned16(10))) }?;
    assert_eq!(out.to_vec()?, [10, 20, 30]);
    Ok(())
}

#[test]
fn an_index_above_32_bits_is_out_of_bounds() -> Result<()> {
    let (source, mut out) =
        (HostMatrix::<i32>::from_rows(&[[5, 6], [7, 8]]).upload(), Matrix::zeros(device(), (2, 5))?);
    let outside = [0, -1, -1, -1, 2, 0, -1, -1, -1, 2];
    let inside = [1, 6, 6, 6, 1, 1, 7, 7, 7, 1];
    for (index, expected) in [(1, inside), (1 << 32, outside), (1 << 32 | 1, outside), (usize::MAX, outside)] {
        // SAFETY: there is one thread, which writes inside `out`, and guards its reads.
        unsafe { device().launch_on(Grid::new(1, 1), corners::probe_bounds::kernel(), (&mut out, &source, index)) }?;
        assert_eq!(out.to_vec()?, expected, "index {index}");
    }
    Ok(())
}

/// On Hopper each kernel uses programmatic dependent launch, and must wait for its predecessor's writes.
#[test]
fn user_and_built_in_kernels_run_in_stream_order() -> Result<()> {
    let (size, round_count) = if device().is_gpu() { (1024, 30) } else { (20, 3) };
    let mut y = Matrix::zeros(device(), (size, size))?;
    for round in 1..=round_count {
        launch_axpy(y.view_mut(), &Matrix::full(device(), (size, size), round)?)?;
        y = y.rotate180()?;
    }
    assert_eq!((y.min()?, y.max()?), (round_count * (round_count + 1), round_count * (round_count + 1)));
    Ok(())
}

#[test]
fn a_kernel_may_share_the_name_of_a_built_in_kernel() -> Result<()> {
    let mut out = Matrix::zeros(device(), (3, 3))?;
    let (outcome, names) = warpmat::trace(|| {
        out.row_mut(1)?.fill(9.0)?;
        // SAFETY: each thread writes its own element, if it has one.
        unsafe { device().launch(corners::fill_u32::kernel(), (out.col_mut(2)?,)) }
    });
    outcome?;
    assert_eq!(names, ["fill_u32"; 2]);
    assert_eq!(out.to_vec()?, [0.0, 0.0, 0.0, 9.0, 9.0, 1.0, 0.0, 0.0, 2.0]);
    Ok(())
}

#[test]
fn only_a_kernel_that_was_compiled_for_the_gpu_has_ptx() {
    let (compiled, host_only) = (corners::fill_u32::kernel(), corners::host_only::fill_u32::kernel());
    assert_eq!(compiled.entry().ptx().is_some(), cfg!(feature = "cuda"));
    assert_eq!(host_only.entry().ptx(), None);
    // SAFETY: the kernel does nothing.
    let outcome = unsafe { device().launch_on(Grid::new(1, 1), host_only, ()) };
    if device().is_gpu() {
        assert_cannot_launch(outcome, "cannot launch fill_u32: warpmat_sample_kernels::corners::host_only:");
    } else {
        outcome.unwrap();
    }
}

#[test]
fn a_launch_without_an_output_needs_a_grid() {
    // SAFETY: the kernel does nothing.
    let outcome = unsafe { device().launch(corners::host_only::fill_u32::kernel(), ()) };
    assert_cannot_launch(outcome, "cannot launch fill_u32: no matrix is passed mutably");
}

#[test]
fn launch_limits_of_the_arch_are_enforced() -> Result<()> {
    let (source, mut out) = (create_iota::<f32>((5, 7), 1.0).upload(), Matrix::zeros(device(), (5, 7))?);
    // SAFETY: each thread has a slot and an element of its own, and waits for its copy.
    let mut copy = |block_count, bytes| unsafe {
        device().launch_on(Grid::new(block_count, 1), corners::staged_copy::kernel(), (&mut out, &source, bytes))
    };
    assert_cannot_launch(copy(1 << 31, 1024), "cannot launch staged_copy: it has (2147483648, 1, 1) blocks");
    assert_cannot_launch(
        copy(1, 100 << 10),
        "cannot launch staged_copy: it has (1, 1, 1) blocks of (16, 16, 1) threads and 102400",
    );
    match copy(1, 99 << 10) {
        Ok(()) => assert_eq!(out.to_vec()?, source.to_vec()?),
        Err(error) => {
            assert!(device().tier()? == Tier::Baseline && error.to_string().contains("lacks its arch"), "{error}")
        }
    }
    Ok(())
}

#[test]
fn the_emulator_reports_the_source_line_of_a_fault() -> Result<()> {
    let dev = Device::emulator();
    let (x, mut y) = (Matrix::<i32>::zeros(&dev, (2, 2))?, Matrix::zeros(&dev, (2, 3))?);
    // SAFETY: `x` is too small, but the emulator stops an access outside its view before it is made.
    let message = unsafe { dev.launch(axpy::kernel(), (&mut y, 2, &x)) }.unwrap_err().to_string();
    assert!(message.starts_with("launch: kernel axpy_i32, block (0, 0, 0), thread (2, 0, 0)"), "{message}");
    assert!(message.contains("elementwise.rs:"), "{message}");
    Ok(())
}

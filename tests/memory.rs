//! Device memory usage, and out-of-memory errors. One test, since the counters are per device.

#[cfg(all(feature = "cuda", target_os = "linux"))]
#[path = "common/leak.rs"]
mod leak;
#[cfg(all(feature = "cuda", target_os = "linux"))]
#[path = "common/mixed.rs"]
mod mixed;

use warpmat::{Axis, Border, Device, Error, Expr, Matrix, Result};
use warpmat_tests::device;

#[test]
fn memory() -> Result<()> {
    operations_allocate_bounded_scratch()?;
    long_expressions_allocate_few_temporaries()?;
    balanced_tree_scratch_is_under_8_operands()?;
    views_and_into_methods_do_not_allocate()?;
    if device().is_gpu() {
        small_calls_do_not_allocate_on_the_heap()?;
        huge_broadcast_reduction_allocates_bounded_scratch()?;
        #[cfg(all(feature = "cuda", target_os = "linux"))]
        a_million_operations_do_not_leak_memory()?;
        gpu_recovers_from_out_of_memory()?;
    }
    assert_eq!(device().memory_use().current, 0);
    Ok(())
}

type Operation<'a> = &'a dyn Fn() -> Result<Matrix<f32>>;

/// Returns the peak memory of `operation`, excluding its operands and its result.
fn measure_scratch_bytes(operation: impl FnOnce() -> Result<Matrix<f32>>) -> Result<usize> {
    device().reset_peak_memory();
    let _result = operation()?;
    Ok(device().memory_use().peak - device().memory_use().current)
}

fn operations_allocate_bounded_scratch() -> Result<()> {
    let n = if device().is_gpu() { 8192 } else { 256 };
    let ones = |shape| Matrix::full(device(), shape, 1.0_f32);
    let (a, vector, filter) = (ones((n, n))?, ones((n, 1))?, ones((7, 7))?);
    let operations: [(&str, Operation<'_>); _] = [
        ("full", &|| ones((n, n))),
        ("add", &|| (&a + &a).eval()),
        ("divide", &|| (2.0 / &a).eval()),
        ("sum", &|| a.sum().and_then(|_| ones((0, 0)))),
        ("transpose", &|| a.transpose()),
        ("flip_horizontal", &|| a.flip_horizontal()),
        ("flip_vertical", &|| a.flip_vertical()),
        ("rotate90", &|| a.rotate90()),
        ("rotate180", &|| a.rotate180()),
        ("rotate270", &|| a.rotate270()),
        ("hconcat", &|| a.hconcat(&a)),
        ("vconcat", &|| a.vconcat(&a)),
        ("matmul", &|| a.matmul(&a)),
        ("matvec", &|| a.matvec(&vector)),
        ("transposed matvec", &|| a.t().matvec(&vector)),
        ("reduction", &|| (&a * &a + 1.0).sum_axis(Axis(1))),
        ("correlate", &|| a.correlate(&filter, Border::Wrap)),
        ("convolve", &|| a.convolve(&filter, Border::Zero)),
    ];
    for (name, operation) in operations {
        let scratch_bytes = measure_scratch_bytes(operation)?;
        println!("{name} on {n}×{n}: {scratch_bytes} bytes of scratch");
        // On tensor cores, a product has three 2-byte planes of each operand. The small one has four split-K
        // partitions instead.
        let matmul_scratch_bytes =
            if name == "matmul" { a.len() * if device().is_gpu() { 2 * 6 } else { 4 * 4 } } else { 0 };
        // A reduction stores 24 bytes per result and partition.
        let size_divisor = if name == "transposed matvec" { 20 } else { 1000 };
        assert!(scratch_bytes <= matmul_scratch_bytes + a.len() * size_of::<f32>() / size_divisor, "{name}");
    }
    Ok(())
}

fn long_expressions_allocate_few_temporaries() -> Result<()> {
    let (a, bytes) = (Matrix::full(device(), (50, 50), 1.0_f32)?, 50 * 50 * 4);
    assert_eq!(measure_scratch_bytes(|| ((&a + &a) * 2.0 - (&a * &a).sqrt()).eval())?, 0);
    assert!(measure_scratch_bytes(|| (0..500).fold(Expr::from(&a), |sum, _| &a * &a + sum).eval())? <= 2 * bytes);
    assert_eq!(measure_scratch_bytes(|| (0..10).fold(Expr::from(&a), |half, _| &half + &half).eval())?, 0);

    let owned = a.try_clone()?;
    let address = owned.as_ptr();
    assert_eq!((owned * &a + 1.0).eval()?.as_ptr(), address);
    Ok(())
}

/// 1,023 operations, all distinct. Under a `select`, each spill has flags too.
fn balanced_tree_scratch_is_under_8_operands() -> Result<()> {
    fn build_tree(divisor: &Matrix<i32>, first_dividend: i32, leaf_count: i32) -> Expr<'_, i32> {
        let half = leaf_count / 2;
        match leaf_count {
            1 => first_dividend / divisor,
            _ => build_tree(divisor, first_dividend, half).maximum(build_tree(divisor, first_dividend + half, half)),
        }
    }
    let divisor = Matrix::full(device(), (256, 256), 3)?;
    let tree = build_tree(&divisor, 1, 512);
    for expression in [tree.clone(), divisor.not_equal(0).select(tree, 0)] {
        device().reset_peak_memory();
        assert_eq!(expression.max()?, 512 / 3);
        let ratio = (device().memory_use().peak - device().memory_use().current) as f64 / (4 * divisor.len()) as f64;
        println!("a balanced tree of divisions: scratch is {ratio:.2} times the operand");
        assert!(ratio < 8.0);
    }
    Ok(())
}

/// One intermediate result of this shape would take 160 GB.
fn huge_broadcast_reduction_allocates_bounded_scratch() -> Result<()> {
    const SIZE: usize = 200_000;
    let column = Matrix::from_fn(device(), (SIZE, 1), |row, _| row as i32)?;
    let expression = (0..40).fold(column.broadcast((SIZE, SIZE))? - column.t(), |sum, _| sum + 1);
    device().reset_peak_memory();
    assert_eq!(expression.clone().sum()?, 40 * (SIZE * SIZE) as i64);
    assert_eq!(expression.argmax()?, (SIZE - 1, 0));
    assert!(device().memory_use().peak - device().memory_use().current < 1100 << 20);
    Ok(())
}

fn views_and_into_methods_do_not_allocate() -> Result<()> {
    let ones = |shape| Matrix::full(device(), shape, 1.0_f32);
    let (a, filter, mut out, mut column) = (ones((64, 64))?, ones((3, 3))?, ones((64, 64))?, ones((64, 1))?);
    device().reset_peak_memory();
    (a.t() * a.row(3)? + 1.0).eval_into(&mut out)?;
    out.slice_mut(1.., 1..)?.update(|part| part * 0.5 + a.slice(1.., ..63).unwrap())?;
    a.matmul_into(&a, &mut out)?;
    a.matvec_into(&a.row(0)?.t(), &mut column)?;
    a.t().matvec_into(&a.col(0)?, &mut column)?;
    a.correlate_into(&filter, Border::Mirror, &mut out)?;
    a.convolve_into(&filter, Border::Zero, &mut out)?;
    (&a - 1.0).norm_axis_into(Axis(1), &mut column)?;
    assert_eq!(a.reshape((1, 4096))?.sum()?, 4096.0);
    assert_eq!(device().memory_use().peak, device().memory_use().current);
    Ok(())
}

/// Only on a GPU, since the emulator allocates on the heap to run a kernel.
fn small_calls_do_not_allocate_on_the_heap() -> Result<()> {
    let ones = |shape| Matrix::full(device(), shape, 1.0_f32);
    let (a, filter, mut out) = (ones((64, 64))?, ones((3, 3))?, ones((64, 64))?);
    let mut host = vec![0.0; a.len()];
    let mut run_calls = || -> Result<()> {
        ((&a + &a) * 2.0 - &a * a.row(0)?).eval()?.transpose()?.hconcat(&a)?;
        a.matmul(&a.t())?.matvec(&a.col(0)?)?.sum()?;
        a.correlate(&filter, Border::Wrap)?.max_axis(Axis(0))?.get(0, 0)?;
        out.update(|out| out * 0.5 + &a)?;
        // SAFETY: the shapes are equal, and each thread touches its own element.
        unsafe { device().launch(warpmat_sample_kernels::axpy::kernel(), (&mut out, 2.0, &a)) }?;
        out.copy_from_slice(&host)?;
        out.copy_to_slice(&mut host)
    };
    // The first calls load their kernels.
    run_calls()?;
    assert_eq!(allocation_counter::measure(|| run_calls().unwrap()).count_total, 0);
    Ok(())
}

#[cfg(all(feature = "cuda", target_os = "linux"))]
fn a_million_operations_do_not_leak_memory() -> Result<()> {
    let _context = cust::quick_init().unwrap();
    let used_bytes = || cust::memory::mem_get_info().map(|(free, total)| total - free).unwrap();
    // The pool grows by 32 MiB at a time.
    leak::assert_no_leak(device(), 1_000_000, used_bytes, 32 << 20)
}

fn gpu_recovers_from_out_of_memory() -> Result<()> {
    let allocate_gib = |count: usize| Matrix::full(device(), (count << 14, 1 << 14), 1);
    let mut allocations = Vec::new();
    let error = loop {
        match allocate_gib(2) {
            Ok(matrix) => allocations.push(matrix),
            Err(error) => break error,
        }
    };
    assert!(matches!(error, Error::OutOfMemory { bytes: 0x8000_0000, free: Some(..0xc000_0000), .. }), "{error}");
    println!("{error}");
    assert_eq!(allocations[0].sum()?, 1 << 29);

    // Without memory for planes, a product must either fail or be bit-identical to the unconstrained result.
    allocations.pop();
    let a = Matrix::full(device(), (8192, 8192), 0.1_f32)?;
    let expected_sum = a.matmul(&a)?.sum()?;
    let mut fillers = Vec::from_iter(std::iter::from_fn(|| Matrix::full(device(), (8192, 8192), 0).ok()));
    fillers.pop(); // Frees enough for the result only.
    match a.matmul(&a) {
        Ok(product) => assert_eq!(product.sum()?, expected_sum),
        Err(error) => assert!(matches!(error, Error::OutOfMemory { .. }), "{error}"),
    }
    drop(fillers);
    assert_eq!(a.matmul(&a)?.sum()?, expected_sum);

    // Many freed buffers can be reused for one allocation of another size.
    let count = allocations.len();
    drop(allocations);
    assert_eq!(allocate_gib(count)?.sum()?, (count as i64) << 28);

    // The pool is trimmed before an out-of-memory error is reported.
    let error = allocate_gib(4 * count).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { free: Some(free), .. } if free >> 30 >= 2 * count - 4), "{error}");
    drop(allocate_gib(count)?);

    // Released memory is available to a device with a separate pool.
    device().release_unused_memory()?;
    // SAFETY: null is the default stream, which is never destroyed.
    let other = unsafe { Device::cuda_on_stream(0, std::ptr::null_mut()) }?;
    assert_eq!(Matrix::full(&other, ((2 * count - 4) << 14, 1 << 14), 1)?.sum()?, (2 * count as i64 - 4) << 28);
    Ok(())
}

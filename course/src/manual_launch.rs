//! A launch through `cust` alone, without warpmat's host crate.

use anyhow::{Context, Result};
use cust::prelude::*;
use warpmat_simt::ViewMut;
use warpmat_variants::threads::full_grid;

/// Adds two matrices that have `cols` columns.
pub fn add(a: &[i32], b: &[i32], cols: usize) -> Result<Vec<i32>> {
    assert_eq!(a.len(), b.len());
    // A CUDA context holds this process's GPU state: its allocations, modules and streams.
    let _context = cust::quick_init()?;
    // The driver JIT-compiles the PTX for this GPU.
    let ptx = full_grid::kernel().entry().ptx().context("built without PTX")?;
    let module = Module::from_ptx(ptx, &[])?;
    let function = module.get_function("full_grid")?;

    let upload = DeviceBuffer::from_slice;
    let buffers = [DeviceBuffer::zeroed(a.len())?, upload(a)?, upload(b)?];
    let rows = a.len() / cols;
    let mut views = buffers.each_ref().map(|buffer| {
        let address = buffer.as_device_ptr().as_raw() as usize;
        // SAFETY: only the launch below accesses the view.
        unsafe { ViewMut::<i32>::new(address, rows, cols, cols) }
    });

    // The driver takes an untyped pointer to each argument.
    let arguments = views.each_mut().map(|view| std::ptr::from_mut(view).cast());
    let grid = (cols.div_ceil(16) as u32, rows.div_ceil(16) as u32);
    let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    // SAFETY: a `View` has the layout of a `ViewMut`, and the buffers outlive the call to `synchronize`.
    unsafe { stream.launch(&function, grid, (16, 16), 0, &arguments) }?;
    stream.synchronize()?;
    Ok(buffers[0].as_host_vec()?)
}

//! The jobs that transfer data between the host and the device.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use warpmat::{Device, MatmulElement, Matrix, PinnedBuffer, Shape};

use crate::inputs::{generate_elements, generate_matrix};
use crate::{Job, Output, create_job};

/// `None` if there is no such transfer.
pub fn prepare_transfer<T: MatmulElement>(
    device: &Device,
    name: &str,
    shape: Shape,
    hash_to_element: impl Fn(u32) -> T + Copy,
) -> Result<Option<Box<dyn Job>>> {
    let (dev, len) = (device.clone(), shape.0 * shape.1);
    let (host, source) =
        (|| generate_elements(shape, 1, hash_to_element), || generate_matrix(device, shape, 1, hash_to_element));
    let job = match name {
        "upload" => create_allocating_job(device, host(), move |host| Matrix::from_slice(&dev, shape, host)),
        "upload_bytes" => {
            create_allocating_job(device, generate_elements(shape, 1, |hash| (hash >> 24) as u8), move |bytes| {
                Matrix::<T>::from_u8_slice(&dev, shape, bytes)
            })
        }
        "upload_into" => {
            create_overwriting_job(device, host(), Matrix::zeros(device, shape)?, |host, out| out.copy_from_slice(host))
        }
        "upload_pinned" => {
            let mut pinned = PinnedBuffer::zeros(device, len)?;
            pinned.copy_from_slice(&host());
            create_overwriting_job(device, pinned, Matrix::zeros(device, shape)?, |pinned, out| {
                out.copy_from_slice(pinned)
            })
        }
        "download" => create_allocating_job(device, source()?, Matrix::to_vec),
        "download_bytes" => create_allocating_job(device, source()?, Matrix::to_u8_vec),
        "download_into" => create_overwriting_job(device, source()?, vec![T::ONE; len], |a, out| a.copy_to_slice(out)),
        "download_pinned" => {
            create_overwriting_job(device, source()?, PinnedBuffer::zeros(device, len)?, |a, out| a.copy_to_slice(out))
        }
        "round_trip" => create_allocating_job(device, host(), move |host| {
            (Matrix::from_slice(&dev, shape, host)? * T::from(3)).eval()?.to_vec()
        }),
        _ => return Ok(None),
    };
    job.map(Some)
}

fn create_allocating_job<S: 'static, O: Output>(
    device: &Device,
    source: S,
    call: impl Fn(&S) -> warpmat::Result<O> + 'static,
) -> Result<Box<dyn Job>> {
    create_job(device, move || call(&source))
}

fn create_overwriting_job<S: 'static, O: Output + 'static>(
    device: &Device,
    source: S,
    target: O,
    call: impl Fn(&S, &mut O) -> warpmat::Result<()> + 'static,
) -> Result<Box<dyn Job>> {
    let target = Rc::new(RefCell::new(target));
    create_job(device, move || call(&source, &mut target.borrow_mut()).map(|()| Rc::clone(&target)))
}

//! Jobs that run the examples' own code, from host arrays to a host result.

#[path = "../../host-crate/examples/common/detect.rs"]
mod detect;
#[path = "../../host-crate/examples/life/game.rs"]
mod game;
#[path = "../../host-crate/examples/ridge/solve.rs"]
mod solve;
#[path = "../../host-crate/examples/life/walks.rs"]
mod walks;

use anyhow::{Context, Result};
use image::GrayImage;
use warpmat::{Device, Matrix};

use crate::inputs::{generate_elements, hash_to_uniform};
use crate::{Job, create_job};

/// `None` if there is no such example.
pub fn prepare_example(device: &Device, name: &str, sizes: &[usize]) -> Result<Option<Box<dyn Job>>> {
    let [rows, cols, ref rest @ ..] = *sizes else { return Ok(None) };
    let (dev, shape, lambda) = (device.clone(), (rows, cols), rows as f32 / 100.0);
    let generate_floats = |shape, seed| generate_elements(shape, seed, |hash| hash_to_uniform(hash) as f32);
    let job = match (name, rest) {
        ("edges", []) => {
            let pixels = generate_elements(shape, 1, |hash| (hash >> 24) as u8);
            let image = GrayImage::from_raw(cols as u32, rows as u32, pixels).context("the image is too large")?;
            create_job(device, move || {
                Ok(detect::detect_edges(&[Matrix::from_image(&dev, &image)?])?.to_image()?.into_raw())
            })
        }
        ("ridge", []) => {
            let (x, y) = (generate_floats(shape, 1), generate_floats((rows, 1), 2));
            create_job(device, move || {
                let (x, y) = (Matrix::from_slice(&dev, shape, &x)?, Matrix::from_slice(&dev, (rows, 1), &y)?);
                solve::solve_ridge(&x, &y, lambda, |_, _| ())?.to_vec()
            })
        }
        ("ridge_resident", []) => {
            let x = Matrix::from_slice(device, shape, &generate_floats(shape, 1))?;
            let y = Matrix::from_slice(device, (rows, 1), &generate_floats((rows, 1), 2))?;
            create_job(device, move || solve::solve_ridge(&x, &y, lambda, |_, _| ())?.to_vec())
        }
        ("life", &[generations]) => {
            let initial_cells = generate_elements(shape, 1, |hash| (hash >> 31) as u8);
            create_job(device, move || {
                let mut cells = Matrix::from_u8_slice(&dev, shape, &initial_cells)?;
                game::advance_generations(&mut cells, generations, || ())?;
                cells.to_u8_vec()
            })
        }
        ("walks", &[max_length]) => {
            let adjacency = generate_elements(shape, 1, |hash| u8::from((hash as usize >> 8) % cols < 8));
            create_job(device, move || {
                walks::count_walks(&Matrix::from_u8_slice(&dev, shape, &adjacency)?, max_length)?.0.to_vec()
            })
        }
        _ => return Ok(None),
    };
    job.map(Some)
}

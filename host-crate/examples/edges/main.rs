//! Finds the edges in a photograph, and checks them against a CPU reference implementation.
//!
//! ```text
//! cargo run --release --example edges --features image -- photo.jpg edges.png
//! ```
//!
//! With no arguments it uses a synthetic image, and writes nothing.

#[path = "../common/detect.rs"]
mod detect;
#[path = "../common/photo.rs"]
mod photo;

use std::env;
use std::fs::File;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use image::{DynamicImage, GrayImage, ImageFormat, Luma};
use warpmat::{Device, Matrix};

use self::detect::{GAUSSIAN, MIN_GRADIENT, SOBEL, detect_edges};

fn main() -> Result<()> {
    match &Vec::from_iter(env::args_os().skip(1).map(PathBuf::from))[..] {
        [] => {
            let rings = GrayImage::from_fn(640, 480, |x, y| Luma([((x * x + y * y) / 40 % 256) as u8]));
            find_and_check_edges(&Device::auto()?, &rings.into()).map(drop)
        }
        [source, target] => run(&Device::auto()?, source, target),
        _ => bail!("usage: edges [IMAGE OUTPUT], each a PNG or a JPEG"),
    }
}

fn run(dev: &Device, source: &Path, target: &Path) -> Result<()> {
    let write_error_context = || format!("cannot write {}", target.display());
    let (format, mut encoded) =
        (ImageFormat::from_path(target).with_context(write_error_context)?, Cursor::new(Vec::new()));
    find_and_check_edges(dev, &photo::open(source)?)?
        .write_to(&mut encoded, format)
        .with_context(write_error_context)?;
    // Never overwrite an existing file, since it may be the source image.
    File::create_new(target).and_then(|mut file| file.write_all(encoded.get_ref())).with_context(write_error_context)
}

fn find_and_check_edges(dev: &Device, image: &DynamicImage) -> Result<GrayImage> {
    let (shape, layers) = ((image.height() as usize, image.width() as usize), photo::composite_layers(image));
    let start = Instant::now();
    let matrices = layers.iter().map(|layer| Matrix::from_slice(dev, shape, layer)).collect::<Result<Vec<_>, _>>()?;
    let edges = detect_edges(&matrices)?.to_image()?;
    println!("{}×{} pixels in {:.1?} on {dev}", image.width(), image.height(), start.elapsed());

    let expected = compute_reference(&layers, shape);
    let errors = edges.iter().zip(expected).map(|(&actual, expected)| (f64::from(actual) - expected).abs());
    let max_error = errors.fold(0.0, f64::max);
    // Rounding to a byte alone gives up to 0.5.
    ensure!(
        max_error <= 0.6,
        "a pixel differs from the CPU reference by {max_error} grey levels; the tolerance is 0.6"
    );
    println!("Every pixel is within {max_error:.2} grey levels of the f64 CPU reference.");
    Ok(edges)
}

fn compute_reference(layers: &[Vec<f32>], shape: (usize, usize)) -> Vec<f64> {
    let (rows, cols) = (shape.0 as isize, shape.1 as isize);
    let mirror = |index: isize, len: isize| {
        let period = (2 * len - 2).max(1);
        index.rem_euclid(period).min(period - index.rem_euclid(period))
    };
    let correlate = |input: &[f64], taps: &[f32], (height, width): (isize, isize)| -> Vec<f64> {
        let term = |y, x, tap: isize| {
            let (y, x) = (mirror(y + tap / width - height / 2, rows), mirror(x + tap % width - width / 2, cols));
            f64::from(taps[tap as usize]) * input[(y * cols + x) as usize]
        };
        (0..rows * cols)
            .map(|index| (0..height * width).map(|tap| term(index / cols, index % cols, tap)).sum())
            .collect()
    };
    let transposed: [f32; 9] = std::array::from_fn(|tap| SOBEL[tap % 3 * 3 + tap / 3]);
    let mut magnitudes = vec![0.0_f64; shape.0 * shape.1];
    for layer in layers {
        let grey = Vec::from_iter(layer.iter().map(|&value| f64::from(value)));
        let blurred = correlate(&correlate(&grey, &GAUSSIAN, (9, 1)), &GAUSSIAN, (1, 9));
        let (gradient_x, gradient_y) = (correlate(&blurred, &SOBEL, (3, 3)), correlate(&blurred, &transposed, (3, 3)));
        for (magnitude, (x, y)) in magnitudes.iter_mut().zip(gradient_x.into_iter().zip(gradient_y)) {
            *magnitude = magnitude.max(x.hypot(y));
        }
    }
    let max_magnitude = magnitudes.iter().copied().fold(f64::from(MIN_GRADIENT), f64::max);
    magnitudes.into_iter().map(|magnitude| magnitude / max_magnitude * 255.0).collect()
}

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, LumaA, Pixel, Rgba};

    use super::*;

    fn draw_square<P: Pixel>(inside: P, outside: P) -> ImageBuffer<P, Vec<P::Subpixel>> {
        let is_inside = |x, y| (20..50).contains(&x) && (15..45).contains(&y);
        ImageBuffer::from_fn(71, 60, |x, y| if is_inside(x, y) { inside } else { outside })
    }

    #[test]
    fn a_visible_square_is_outlined_and_nothing_is_overwritten() -> Result<()> {
        const OUTLINE: [u8; 4] = [0, 255, 0, 255];
        let cases: [(DynamicImage, [u8; 4]); _] = [
            (draw_square(Luma([200_u8]), Luma([30])).into(), OUTLINE),
            // Ten significant bits: both values round to the same byte.
            (draw_square(Luma([380_u16]), Luma([130])).into(), OUTLINE),
            (draw_square(LumaA([0_u8, 255]), LumaA([0, 0])).into(), OUTLINE),
            (draw_square(LumaA([128_u8, 255]), LumaA([128, 0])).into(), OUTLINE),
            (draw_square(Rgba([255_u8; 4]), Rgba([255, 255, 255, 0])).into(), OUTLINE),
            (draw_square(Rgba([255_u8, 255, 255, 0]), Rgba([0; 4])).into(), [0; 4]),
        ];
        for (index, (image, expected)) in cases.into_iter().enumerate() {
            let (dev, directory) = (Device::auto()?, tempfile::tempdir()?);
            let (source, target) = (directory.path().join("square.png"), directory.path().join("edges.png"));
            image.save(&source)?;
            run(&dev, &source, &target)?;
            let edges = photo::open(&target)?.into_luma8();
            assert_eq!([5, 20, 35, 49].map(|x| edges[(x, 30)][0]), expected, "case {index}");

            assert!(run(&dev, &source, &source).is_err());
            assert_eq!(photo::open(&source)?, image);
        }
        Ok(())
    }

    #[test]
    fn a_blank_image_stays_black() -> Result<()> {
        for (width, height) in [(1, 1), (9, 3)] {
            let blank = GrayImage::from_pixel(width, height, Luma([77]));
            assert_eq!(find_and_check_edges(&Device::auto()?, &blank.into())?, GrayImage::new(width, height));
        }
        Ok(())
    }
}

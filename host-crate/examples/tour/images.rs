//! An image as one matrix for each channel: blurred, rotated and edge-detected.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::{DynamicImage, GrayImage, ImageFormat, Rgba, Rgba32FImage};
use warpmat::{Border, Device, Matrix};

use crate::detect::{GAUSSIAN, detect_edges};
use crate::photo::composite_layers;

/// Red, green, blue and alpha, from 0 to 1.
type Planes = [Matrix<f32>; 4];

const ALPHA: usize = 3;

/// Writes three new PNG files to `directory`, named after `source`, and returns their paths.
pub fn process_image(dev: &Device, image: &DynamicImage, source: &Path, directory: &Path) -> Result<[PathBuf; 3]> {
    let (shape, pixels) = ((image.height() as usize, image.width() as usize), image.to_rgba32f());
    // Each row of this matrix is a pixel, so each column is a channel.
    let interleaved = Matrix::from_slice(dev, (shape.0 * shape.1, 4), &pixels)?;
    let planes = map_channels(|channel| interleaved.col(channel)?.reshape(shape)?.try_clone())?;
    let rotated = map_channels(|channel| planes[channel].rotate90())?;
    let upload = |layer: Vec<f32>| Matrix::from_slice(dev, shape, &layer);
    let edges = detect_edges(&composite_layers(image).into_iter().map(upload).collect::<Result<Vec<_>, _>>()?)?;
    let edges =
        GrayImage::from_raw(image.width(), image.height(), edges.to_u8_vec()?).context("too few edge pixels")?;
    let results = [download_image(&blur_planes(&planes)?, image)?, download_image(&rotated, image)?, edges.into()];

    fs::create_dir_all(directory).with_context(|| format!("cannot create {}", directory.display()))?;
    let paths = find_unused_paths(directory, source);
    for (result, path) in results.iter().zip(&paths) {
        let mut encoded = Cursor::new(Vec::new());
        result.write_to(&mut encoded, ImageFormat::Png)?;
        let written = File::create_new(path).and_then(|mut file| file.write_all(encoded.get_ref()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(paths)
}

/// Blurs with premultiplied alpha, so that the colour of a transparent pixel does not leak into its neighbours.
fn blur_planes(planes: &Planes) -> warpmat::Result<Planes> {
    let gaussian = (Matrix::from_slice(planes[0].device(), (9, 1), &GAUSSIAN)? / 256.0).eval()?;
    let blur = |plane: &Matrix<f32>| plane.correlate_separable(&gaussian, &gaussian, Border::Clamp);
    let alpha = blur(&planes[ALPHA])?;
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let premultiplied = blur(&(&planes[channel] * &planes[ALPHA]).eval()?)?;
        alpha.greater(0.0).select(premultiplied / &alpha, 0.0).eval()
    });
    Ok([red?, green?, blue?, alpha])
}

/// An RGBA image of `planes`, at the bit depth of `source`.
fn download_image(planes: &Planes, source: &DynamicImage) -> Result<DynamicImage> {
    let (channels, (rows, cols)) = (map_channels(|channel| planes[channel].to_vec())?, planes[0].shape());
    let image = DynamicImage::from(Rgba32FImage::from_fn(cols as u32, rows as u32, |x, y| {
        Rgba(channels.each_ref().map(|channel| channel[y as usize * cols + x as usize]))
    }));
    let has_8_bits = source.color().bytes_per_pixel() == source.color().channel_count();
    Ok(if has_8_bits { image.into_rgba8().into() } else { image.into_rgba16().into() })
}

/// `STEM-blurred.png` and the like, or `STEM-2-blurred.png` and so on if any of those exists.
fn find_unused_paths(directory: &Path, source: &Path) -> [PathBuf; 3] {
    let stem = source.file_stem().unwrap_or_default().to_string_lossy();
    let prefixes = (1..).map(|number: u64| if number == 1 { stem.to_string() } else { format!("{stem}-{number}") });
    let mut candidates = prefixes
        .map(|prefix| ["blurred", "rotated", "edges"].map(|name| directory.join(format!("{prefix}-{name}.png"))));
    candidates.find(|paths| !paths.iter().any(|path| path.exists())).expect("the candidate sequence is infinite")
}

fn map_channels<P>(create: impl Fn(usize) -> warpmat::Result<P>) -> warpmat::Result<[P; 4]> {
    Ok([create(0)?, create(1)?, create(2)?, create(3)?])
}

#[cfg(test)]
mod tests {
    use image::{ImageBuffer, Luma, Pixel};

    use super::*;
    use crate::photo::open;

    fn draw_step<P: Pixel>(left: P, right: P) -> ImageBuffer<P, Vec<P::Subpixel>> {
        ImageBuffer::from_fn(32, 16, |x, _| if x < 16 { left } else { right })
    }

    /// The blurred, rotated and edge images.
    fn process_file(path: &Path) -> Result<[DynamicImage; 3]> {
        let paths = process_image(&Device::auto()?, &open(path)?, path, path.parent().unwrap())?;
        Ok([open(&paths[0])?, open(&paths[1])?, open(&paths[2])?])
    }

    #[test]
    fn a_step_is_blurred_rotated_and_detected() -> Result<()> {
        let directory = tempfile::tempdir()?;
        for (name, format) in [("a.png", ImageFormat::Png), ("b.JPG", ImageFormat::Jpeg), ("c.png", ImageFormat::Jpeg)]
        {
            let path = directory.path().join(name);
            draw_step(Luma([0_u8]), Luma([200])).save_with_format(&path, format)?;
            let [blurred, rotated, edges] = process_file(&path)?.map(DynamicImage::into_rgba8);

            // The pixel left of the step gets 93/256 of the value on the right.
            assert_eq!([0, 15, 31].map(|x| blurred[(x, 8)][0]), [0, 73, 200]);
            assert_eq!(rotated, open(&path)?.rotate270().into_rgba8()); // The `image` crate rotates clockwise.
            assert_eq!([8, 15, 16, 23].map(|x| edges[(x, 8)][0]), [0, 255, 255, 0]);
        }
        Ok(())
    }

    #[test]
    fn a_blur_has_no_dark_fringe_at_a_transparent_edge() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("a.png");
        draw_step(Rgba([0_u8; 4]), Rgba([255; 4])).save(&path)?;
        let [blurred, ..] = process_file(&path)?.map(DynamicImage::into_rgba8);
        assert_eq!([0, 15, 31].map(|x| blurred[(x, 8)].0), [[0; 4], [255, 255, 255, 93], [255; 4]]);
        Ok(())
    }

    #[test]
    fn sixteen_bit_depth_is_preserved() -> Result<()> {
        let directory = tempfile::tempdir()?;
        let path = directory.path().join("a.png");
        draw_step(Luma([130_u16]), Luma([380])).save(&path)?;
        let [blurred, rotated, edges] = process_file(&path)?.map(DynamicImage::into_rgba16);
        assert_eq!([0, 15, 31].map(|x| blurred[(x, 8)][0]), [130, 221, 380]);
        assert_eq!(rotated, open(&path)?.rotate270().into_rgba16());
        assert_eq!([8, 15].map(|x| edges[(x, 8)][0]), [0, u16::MAX]);
        Ok(())
    }

    #[test]
    fn a_second_source_with_the_same_stem_overwrites_nothing() -> Result<()> {
        let directory = tempfile::tempdir()?;
        for (name, value) in [("a.png", 10), ("a.jpg", 200)] {
            GrayImage::from_pixel(8, 8, Luma([value])).save(directory.path().join(name))?;
            process_file(&directory.path().join(name))?;
        }
        for (name, expected) in [("a-blurred.png", 10), ("a-2-blurred.png", 200)] {
            assert_eq!(open(&directory.path().join(name))?.into_luma8()[(4, 4)][0], expected);
        }
        Ok(())
    }
}

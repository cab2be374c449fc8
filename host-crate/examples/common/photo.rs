//! Decoding an image file, and converting it to luminance.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

/// Reads a PNG or a JPEG at its own bit depth, in the orientation that its camera recorded.
pub fn open(path: &Path) -> Result<DynamicImage> {
    decode_file(path).with_context(|| format!("cannot read {}", path.display()))
}

fn decode_file(path: &Path) -> Result<DynamicImage> {
    let reader = ImageReader::open(path)?.with_guessed_format()?;
    let (format, mut decoder) = (reader.format(), reader.into_decoder()?);
    let ((width, height), mut limits) = (decoder.dimensions(), Limits::default());
    limits.reserve(decoder.total_bytes()).with_context(|| {
        let limit_mebibytes = limits.max_alloc.unwrap_or(u64::MAX) >> 20;
        format!("{width}×{height} pixels exceed the decoder's limit of {limit_mebibytes} MiB")
    })?;
    let orientation = decoder.orientation()?;
    let mut image = if format == Some(ImageFormat::Jpeg) {
        // `image` turns this decoder's strict mode off, and so fills the rest of a truncated file with grey.
        let options = DecoderOptions::default().set_strict_mode(true);
        let options = options.set_max_width(width as usize).set_max_height(height as usize);
        let pixels = JpegDecoder::new_with_options(BufReader::new(File::open(path)?), options).decode()?;
        RgbImage::from_raw(width, height, pixels).context("the JPEG has too few pixels")?.into()
    } else {
        DynamicImage::from_decoder(decoder)?
    };
    image.apply_orientation(orientation);
    Ok(image)
}

/// The luminance of each pixel, from 0 to 255 and not rounded.
///
/// An image with an alpha channel gives two layers: over black and over white. Each visible shape shows in one of them.
pub fn composite_layers(image: &DynamicImage) -> Vec<Vec<f32>> {
    let pixels = image.to_luma_alpha32f();
    let composite = |&background: &f32| {
        Vec::from_iter(pixels.pixels().map(|pixel| (pixel[0] * pixel[1] + background * (1.0 - pixel[1])) * 255.0))
    };
    let backgrounds: &[f32] = if image.color().has_alpha() { &[0.0, 1.0] } else { &[0.0] };
    backgrounds.iter().map(composite).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use image::codecs::png::PngEncoder;
    use image::{ExtendedColorType, ImageEncoder, Rgb};

    use super::*;

    #[test]
    fn the_error_names_a_missing_file() {
        assert_eq!(open(Path::new("no-such.png")).unwrap_err().to_string(), "cannot read no-such.png");
    }

    #[test]
    fn a_truncated_file_is_an_error() -> Result<()> {
        let (directory, mut rng) = (tempfile::tempdir()?, fastrand::Rng::with_seed(1));
        let noise = RgbImage::from_fn(64, 64, |_, _| Rgb([rng.u8(..), rng.u8(..), rng.u8(..)]));
        for name in ["noise.jpg", "noise.png"] {
            let path = directory.path().join(name);
            noise.save(&path)?;
            assert_eq!(open(&path)?.into_rgb8(), image::open(&path)?.into_rgb8());
            let bytes = fs::read(&path)?;
            for len in [bytes.len() / 2, bytes.len() * 9 / 10] {
                fs::write(&path, &bytes[..len])?;
                assert!(open(&path).is_err(), "{len} bytes of {name}");
            }
        }
        Ok(())
    }

    #[test]
    fn an_oversized_header_is_an_error_that_names_the_limit() -> Result<()> {
        let (directory, mut bytes) = (tempfile::tempdir()?, Vec::new());
        PngEncoder::new(&mut bytes).write_image(&[0; 3], 1, 1, ExtendedColorType::Rgb8)?;
        // The width and the height of the IHDR chunk, and its CRC-32 for those values.
        bytes[16..24].copy_from_slice([65_000_u32.to_be_bytes(); 2].as_flattened());
        bytes[29..33].copy_from_slice(&0x2d35_4e5d_u32.to_be_bytes());
        let path = directory.path().join("oversized.png");
        fs::write(&path, bytes)?;
        let message = format!("{:#}", open(&path).unwrap_err());
        assert!(message.contains("65000×65000 pixels exceed the decoder's limit of 512 MiB"), "{message}");
        Ok(())
    }
}

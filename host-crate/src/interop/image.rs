//! Conversions for the greyscale images of `image`. A pixel is an element from 0 to 255, and is transferred as a byte.

use image::GrayImage;

use crate::{Device, Element, Matrix, Result, Storage};

impl<T: Element> Matrix<T> {
    /// Copies a greyscale image, with a matrix row for each image row. Needs the `image` feature.
    #[doc = example!(
        "let image = image::GrayImage::from_fn(3, 1, |x, _| image::Luma([100 * x as u8]));",
        "assert_eq!(Matrix::<f32>::from_image(&dev, &image)?.to_vec()?, [0.0, 100.0, 200.0]);",
    )]
    pub fn from_image(device: &Device, image: &GrayImage) -> Result<Self> {
        let (rows, cols) = (image.height() as usize, image.width() as usize);
        // An image's buffer may be longer than its pixel count.
        Self::from_u8_slice(device, (rows, cols), &image.as_raw()[..rows * cols])
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// Waits for the matrix, and converts it to a greyscale image, rounding and clamping as
    /// [`to_u8_vec`](Self::to_u8_vec) does. Needs the `image` feature.
    #[doc = example_on_a!("let image = (&a * 50).eval()?.to_image()?;", "assert_eq!((image[(0, 0)].0, image[(2, 1)].0), ([50], [255]));")]
    pub fn to_image(&self) -> Result<GrayImage> {
        let image = GrayImage::from_raw(self.cols() as u32, self.rows() as u32, self.to_u8_vec()?);
        Ok(image.expect("there is a byte for each pixel"))
    }
}

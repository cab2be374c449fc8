//! Runs every operation, and shows the results.
//!
//! ```text
//! cargo run --release --example tour                   on the emulator
//! cargo run --release --example tour --features cuda   on the GPU
//! cargo run --release --example tour -- photo.jpg      also writes three images to tour-output/
//! ```

#[path = "../common/detect.rs"]
mod detect;
mod images;
#[path = "../common/photo.rs"]
mod photo;

use std::env;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use warpmat::{Axis, Border, Device, Element, Matrix, Storage};

fn main() -> Result<()> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    ensure!(args.len() <= 1, "usage: tour [IMAGE], where IMAGE is a PNG or a JPEG");
    let photo = args.first().map(Path::new).map(|path| photo::open(path).map(|image| (path, image))).transpose()?;

    let dev = Device::auto()?;
    println!("Running on {dev}{}", if dev.is_gpu() { "" } else { ": the GPU's kernels, on the CPU" });
    print_operations(&dev, &mut io::stdout())?;

    if let Some((path, image)) = photo {
        println!();
        for written in images::process_image(&dev, &image, path, Path::new("tour-output"))? {
            println!("wrote {}", written.display());
        }
    }
    Ok(())
}

fn print_operations(dev: &Device, out: &mut impl Write) -> Result<()> {
    let a = Matrix::from_slice(dev, (2, 3), &[1, 2, 3, 4, 5, 6])?;
    let mut b = Matrix::zeros(dev, (2, 3))?;
    writeln!(out, "\nMaking matrices")?;
    print_matrix(out, "a", &a)?;
    print_matrix(out, "zeros", &b)?;
    b.fill(10)?;
    print_matrix(out, "b, after fill(10)", &b)?;
    print_matrix(out, "identity", &Matrix::<i32>::identity(dev, 2)?)?;

    writeln!(out, "\nElement by element")?;
    print_matrix(out, "a + b", &(&a + &b).eval()?)?;
    print_matrix(out, "a - b", &(&a - &b).eval()?)?;
    print_matrix(out, "a * b", &(&a * &b).eval()?)?;
    print_matrix(out, "b / a", &(&b / &a).eval()?)?;
    print_matrix(out, "(100 - a) * 2 + -b / 5", &((100_i32 - &a) * 2 + -&b / 5).eval()?)?;
    let x = Matrix::from_slice(dev, (1, 3), &[1.0_f32, 3.0, 8.0])?;
    print_matrix(out, "1 / [1 3 8], in f32", &(1.0 / &x).eval()?)?;
    print_matrix(out, "full(1) / 3, in f64", &(Matrix::full(dev, (1, 1), 1.0_f64)? / 3.0).eval()?)?;
    print_matrix(out, "a > 3 ? a : 0", &a.greater(3).select(&a, 0).eval()?)?;
    print_matrix(out, "sqrt([1 3 8])", &x.sqrt().eval()?)?;

    writeln!(out, "\nViews")?;
    print_matrix(out, "a.slice(.., 1..)", &a.slice(.., 1..)?)?;
    print_matrix(out, "a.t()", &a.t())?;
    print_matrix(out, "a - a.row(0)", &(&a - a.row(0)?).eval()?)?;

    writeln!(out, "\nReductions")?;
    writeln!(out, "  {:<LABEL_WIDTH$}{}", "a.sum()", a.sum()?)?;
    writeln!(out, "  {:<LABEL_WIDTH$}{:?}", "a.argmax()", a.argmax()?)?;
    print_matrix(out, "a.sum_axis(Axis(0))", &a.sum_axis(Axis(0))?)?;
    print_matrix(out, "a.min_axis(Axis(1))", &a.min_axis(Axis(1))?)?;

    writeln!(out, "\nGeometry")?;
    print_matrix(out, "a.transpose()", &a.transpose()?)?;
    print_matrix(out, "a.flip_horizontal()", &a.flip_horizontal()?)?;
    print_matrix(out, "a.flip_vertical()", &a.flip_vertical()?)?;
    print_matrix(out, "a.rotate90()", &a.rotate90()?)?;
    print_matrix(out, "a.rotate180()", &a.rotate180()?)?;
    print_matrix(out, "a.rotate270()", &a.rotate270()?)?;
    print_matrix(out, "a.hconcat(b)", &a.hconcat(&b)?)?;
    print_matrix(out, "a.vconcat(b)", &a.vconcat(&b)?)?;

    writeln!(out, "\nProducts")?;
    print_matrix(out, "a.matmul(aᵀ)", &a.matmul(&a.transpose()?)?)?;
    print_matrix(out, "a.matvec([1 10 100]ᵀ)", &a.matvec(&Matrix::from_slice(dev, (3, 1), &[1, 10, 100])?)?)?;

    writeln!(out, "\nFilters, with f = [1 10 100]")?;
    let f = Matrix::from_slice(dev, (1, 3), &[1, 10, 100])?;
    for border in [Border::Zero, Border::Clamp, Border::Wrap, Border::Reflect, Border::Mirror] {
        print_matrix(out, &format!("a.correlate(f, {border:?})"), &a.correlate(&f, border)?)?;
        print_matrix(out, &format!("a.convolve(f, {border:?})"), &a.convolve(&f, border)?)?;
    }

    writeln!(out, "\nErrors")?;
    for error in [a.matmul(&b), (&a / (&b - 10)).eval()].into_iter().filter_map(Result::err) {
        writeln!(out, "  {error}")?;
    }
    Ok(())
}

const LABEL_WIDTH: usize = 28;

fn print_matrix<T: Element>(out: &mut impl Write, mut label: &str, matrix: &Matrix<T, impl Storage>) -> Result<()> {
    for line in matrix.to_string().lines() {
        writeln!(out, "  {label:<LABEL_WIDTH$}{line}")?;
        label = "";
    }
    // `Display` has no way to return the device's errors.
    Ok(matrix.device().synchronize()?)
}

#[test]
fn every_operation_prints_the_expected_values() -> Result<()> {
    let mut output = Vec::new();
    print_operations(&Device::auto()?, &mut output)?;
    assert_eq!(String::from_utf8(output)?, include_str!("expected.txt"));
    Ok(())
}

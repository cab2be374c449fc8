//! Stencils.

use warpmat::{Border, Matrix, Result, Shape};
use warpmat_kernels::custom::Window;
use warpmat_sample_kernels::operations::{count_steps, differentiate, diffuse, scramble};
use warpmat_tests::{HostMatrix, Layout, TestValue, device, run_and_download, run_into_view};

use super::iterate_layouts;
use crate::BORDERS;

/// Smaller than a window, around the edges of a tile's interior, and with a tile that has no border.
const SHAPES: [Shape; 9] = [(0, 5), (1, 1), (2, 3), (3, 2), (1, 130), (70, 1), (48, 112), (49, 113), (115, 244)];

fn get_window<T: TestValue, const SIZE: usize>(
    matrix: &HostMatrix<T>,
    (row, col): Shape,
    border: Border,
) -> Window<T, SIZE> {
    let offset = |start: usize, index: usize| (start + index) as i64 - (SIZE / 2) as i64;
    Window(std::array::from_fn(|y| {
        std::array::from_fn(|x| matrix.get_with_border(offset(row, y), offset(col, x), border))
    }))
}

macro_rules! diffusion_tests {
    ($($name:ident: $type:ty),*) => {$(
        #[test]
        fn $name() {
            for (shape, border) in SHAPES.into_iter().flat_map(|shape| BORDERS.map(|border| (shape, border))) {
                let [mut expected, source] = [1, 2].map(|seed| HostMatrix::<$type>::random(shape, seed));
                let inputs = (&expected.upload(), &source.upload());
                for step_count in 0..=17 {
                    if [0, 1, 8, 17].contains(&step_count) {
                        run_and_download(shape, || warpmat::stencil_repeated(diffuse { rate: 0.2 }, inputs, border, step_count))
                            .assert_bits_eq(&format!("{step_count} steps, {border:?}"), &expected);
                    }
                    expected = HostMatrix::from_fn(shape, |y, x| diffuse(get_window(&expected, (y, x), border), source.at(y, x), 0.2));
                }
            }
        }
    )*};
}

diffusion_tests!(repeated_f32_steps_have_the_bits_of_single_steps: f32, repeated_f64_steps_have_the_bits_of_single_steps: f64);

#[test]
fn several_fields_evolve_beside_a_constant_one_in_views() {
    let cases = SHAPES.into_iter().flat_map(|shape| BORDERS.map(|border| (shape, border)));
    for ((shape, border), [first, second, target]) in
        cases.zip(Vec::from_iter(iterate_layouts()).into_iter().cycle().step_by(3))
    {
        let (mut a, mut b) =
            (HostMatrix::<i32>::random(shape, 1).with_layout(first), HostMatrix::<u8>::random(shape, 2));
        let key = HostMatrix::<u8>::random(shape, 3).with_layout(second);
        let (a_device, b_device, key_device) = (a.upload_padded(), b.upload(), key.upload_padded());
        for _ in 0..5 {
            let step = |y, x| scramble(get_window(&a, (y, x), border), b.at(y, x), get_window(&key, (y, x), border));
            (a, b) = (HostMatrix::from_fn(shape, |y, x| step(y, x).0), HostMatrix::from_fn(shape, |y, x| step(y, x).1));
        }
        let (inputs, mut b_out) =
            ((a_device.view(), &b_device, key_device.view()), Matrix::zeros(device(), shape).unwrap());
        run_into_view(target, shape, |out| {
            warpmat::stencil_repeated_into(scramble {}, inputs, border, 5, (out, &mut b_out))
        })
        .assert_bits_eq(&format!("{border:?}"), &a);
        HostMatrix::download(&b_out).assert_bits_eq("the second field", &b);
    }
}

#[test]
fn one_step_of_the_widest_window_changes_the_type() {
    for (shape, border) in SHAPES.into_iter().flat_map(|shape| BORDERS.map(|border| (shape, border))) {
        let a = HostMatrix::<u8>::random(shape, 1);
        let expected = HostMatrix::from_fn(shape, |y, x| differentiate(get_window(&a, (y, x), border)));
        run_into_view(Layout::CONTIGUOUS, shape, |out| {
            warpmat::stencil_into(differentiate {}, &a.upload(), border, out)
        })
        .assert_bits_eq(&format!("{border:?}"), &expected);
    }
}

#[test]
fn the_function_sees_no_invalid_window() -> Result<()> {
    let zeros = Matrix::zeros(device(), (100, 250))?;
    for border in [Border::Clamp, Border::Wrap, Border::Reflect, Border::Mirror] {
        assert_eq!(warpmat::stencil(count_steps {}, &zeros, border)?.sum()?, 25_000);
        assert_eq!(warpmat::stencil_repeated(count_steps {}, &zeros, border, 13)?.sum()?, 13 * 25_000);
    }
    Ok(())
}

#[test]
fn steps_share_passes_over_memory() -> Result<()> {
    let u = Matrix::<f32>::zeros(device(), (9, 9))?;
    let (result, launches) =
        warpmat::trace(|| warpmat::stencil_repeated(diffuse { rate: 0.2 }, (&u, &u), Border::Zero, 96));
    assert_eq!((result?.shape(), launches.len()), ((9, 9), 12));
    Ok(())
}

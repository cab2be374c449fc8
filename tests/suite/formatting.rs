//! The flags and the notation of `Display`, `LowerExp` and `UpperExp`.

use warpmat::{Element, Matrix};
use warpmat_tests::device;

fn create_row<T: Element>(elements: &[T]) -> Matrix<T> {
    Matrix::from_slice(device(), (1, elements.len()), elements).unwrap()
}

#[test]
fn a_single_element_is_formatted_as_the_standard_library_formats_it() {
    macro_rules! compare {
        ($value:expr; $($format:literal)*) => {
            let matrix = create_row(&[$value]);
            $(assert_eq!(format!($format, matrix), format!("[[{}]]", format!($format, $value)), "{}", $format);)*
        };
    }
    for value in [0, 7, -30, i32::MIN] {
        compare!(value; "{}" "{:+}" "{:05}" "{:+05}" "{:*^7}" "{:é<6}" "{:>6}" "{:*<05}" "{:e}" "{:+.2E}" "{:08.1e}");
    }
    for value in [0.0, -0.0, 0.5, -1234.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN] {
        compare!(value; "{}" "{:+}" "{:09.2}" "{:+09}" "{:*^12.1}" "{:<9}" "{:e}" "{:+012.3e}" "{:E}" "{:.2000e}");
    }
}

#[test]
fn flags_apply_to_each_element_and_columns_stay_aligned() {
    let integers = create_row(&[7, -30]);
    assert_eq!(format!("{integers:+}"), "[[ +7, -30]]");
    assert_eq!(format!("{integers:05}"), "[[00007, -0030]]");
    assert_eq!(format!("{integers:*^7}"), "[[***7***, **-30**]]");
    assert_eq!(format!("{:<}", integers.t()), "[[7  ],\n [-30]]");
}

#[test]
fn extreme_floats_switch_all_elements_to_scientific_notation() {
    assert_eq!(create_row(&[f64::MAX, 1.0]).to_string(), format!("[[1.7976931348623157e308, {:>22}]]", "1e0"));
    assert_eq!(create_row(&[6.626e-34_f32, 3.0]).to_string(), "[[6.626e-34,       3e0]]");
    assert_eq!(create_row(&[1e8_f32, f32::NAN]).to_string(), "[[1e8, NaN]]");
    assert_eq!(create_row(&[1e-4_f32, 0.0, f32::INFINITY]).to_string(), "[[0.0001,      0,    inf]]");
    assert_eq!(create_row(&[i32::MAX]).to_string(), "[[2147483647]]");
    assert_eq!(format!("{:.2}", create_row(&[1e-9, 1.0])), "[[0.00, 1.00]]");
}

#[test]
fn the_largest_precision_and_width_do_not_panic() {
    let (matrix, zeros) = (create_row(&[0.5_f32]), "0".repeat(65_534));
    assert_eq!(format!("{matrix:.65535}"), format!("[[0.5{zeros}]]"));
    assert_eq!(format!("{matrix:.65535e}"), format!("[[5.0{zeros}e-1]]"));
    assert_eq!(format!("{matrix:065535}"), format!("[[{}0.5]]", &zeros[2..]));
}

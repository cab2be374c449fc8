//! Formatting a matrix as text.

use std::fmt::{self, Alignment, Write};
use std::ops::Range;

use warpmat_kernels::Number;

use crate::{Element, Matrix, Result, Storage};

/// The rows, or columns, that are shown at each end of a long dimension.
const EDGE_LEN: usize = 4;

/// The longest dimension that is shown in full.
const MAX_FULL_LEN: usize = 12;

/// A float magnitude outside this range switches all elements to scientific notation. The limits are NumPy's.
const POSITIONAL_RANGE: Range<f64> = 1e-4..1e8;

/// The exact decimal expansion of an `f64` has fewer digits than this, so a greater precision only appends zeros.
const MAX_EXACT_DIGITS: usize = 1100;

/// Waits for the elements, and shows them in aligned rows. The sign, `0`, fill, alignment, width and precision apply to
/// each element.
///
/// Without a precision, floats are in scientific notation if any is 10⁸ or more in magnitude, or under 10⁻⁴ and not 0.
///
/// Of a dimension over 12, only the ends are downloaded and shown. `{:#}` shows everything. If the device fails, its
/// error is shown instead of the elements.
#[doc = example_on_a!(
    r#"assert_eq!(a.to_string(), "[[1, 2, 3],\n [4, 5, 6]]");"#,
    r#"assert_eq!(format!("{:+03}", a.row(0)?), "[[+01, +02, +03]]");"#,
    r#"assert_eq!(Matrix::from_slice(&dev, (1, 2), &[6.6e-34, 3.0])?.to_string(), "[[6.6e-34,     3e0]]");"#,
    "let long = Matrix::from_fn(&dev, (1, 50), |_, col| col as f32)?;",
    r#"assert_eq!(format!("{long:.0}"), "[[ 0,  1,  2,  3, ..., 46, 47, 48, 49]]");"#,
)]
impl<T: Element, S: Storage> fmt::Display for Matrix<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_elements(f, None)
    }
}

/// As [`Display`](fmt::Display), always in scientific notation.
#[doc = example_on_a!(r#"assert_eq!(format!("{:.1e}", a.row(0)?), "[[1.0e0, 2.0e0, 3.0e0]]");"#)]
impl<T: Element, S: Storage> fmt::LowerExp for Matrix<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_elements(f, Some('e'))
    }
}

/// As [`LowerExp`](fmt::LowerExp), with an `E`.
impl<T: Element, S: Storage> fmt::UpperExp for Matrix<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_elements(f, Some('E'))
    }
}

/// Shows the type, the shape and the device. It does not wait for the elements.
impl<T: Element, S: Storage> fmt::Debug for Matrix<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matrix<{}>({}×{} on {})", std::any::type_name::<T>(), self.rows(), self.cols(), self.device())
    }
}

impl<T: Element, S: Storage> Matrix<T, S> {
    /// `exponent_marker` forces scientific notation.
    fn write_elements(&self, f: &mut fmt::Formatter<'_>, exponent_marker: Option<char>) -> fmt::Result {
        if self.is_empty() {
            return write!(f, "[] ({}×{})", self.rows(), self.cols());
        }
        let [row_ranges, col_ranges] = [self.rows(), self.cols()].map(|len| get_shown_ranges(len, f.alternate()));
        let download_block = |rows: &Range<usize>, cols: &Range<usize>| -> Result<Vec<T>> {
            self.download("display", self.slice_region("display", rows.clone(), cols.clone())?)
        };
        let bands = row_ranges.iter().map(|rows| col_ranges.iter().map(|cols| download_block(rows, cols)).collect());
        let bands: Vec<Vec<Vec<T>>> = match bands.collect() {
            Ok(bands) => bands,
            Err(error) => return write!(f, "<{error}>"),
        };

        let elements = || bands.iter().flatten().flatten().copied();
        let needs_exponents = || f.precision().is_none() && elements().any(is_extreme);
        let exponent_marker = exponent_marker.or_else(|| needs_exponents().then_some('e'));
        let lengths = elements().map(|element| format_element(element, exponent_marker, f).len());
        let width = lengths.fold(f.width().unwrap_or(0), usize::max);

        f.write_char('[')?;
        write_joined(f, bands.iter().zip(&row_ranges), ",\n ...,\n ", |f, (band, rows)| {
            write_joined(f, 0..rows.len(), ",\n ", |f, row| {
                f.write_char('[')?;
                write_joined(f, band.iter().zip(&col_ranges), ", ..., ", |f, (block, cols)| {
                    write_joined(f, &block[row * cols.len()..][..cols.len()], ", ", |f, &element| {
                        write_padded(f, &format_element(element, exponent_marker, f), width)
                    })
                })?;
                f.write_char(']')
            })
        })?;
        f.write_char(']')
    }
}

fn get_shown_ranges(len: usize, shows_all: bool) -> Vec<Range<usize>> {
    if shows_all || len <= MAX_FULL_LEN {
        Vec::from_iter(std::iter::once(0..len))
    } else {
        vec![0..EDGE_LEN, len - EDGE_LEN..len]
    }
}

/// Whether `element` is a float outside [`POSITIONAL_RANGE`], as its type rounds those limits.
fn is_extreme<T: Element>(element: T) -> bool {
    let round = |limit| T::from_compute(T::Compute::convert_from(limit)).to_compute().to_f64();
    let [min, max] = [POSITIONAL_RANGE.start, POSITIONAL_RANGE.end].map(round);
    let magnitude = element.to_compute().to_f64().abs();
    !T::Compute::IS_INTEGER && magnitude.is_finite() && magnitude != 0.0 && !(min..max).contains(&magnitude)
}

/// `element` with the precision, the sign flag and the zero padding of `f`. The text is ASCII.
fn format_element<T: Element>(element: T, exponent_marker: Option<char>, f: &fmt::Formatter<'_>) -> String {
    let element = if f.precision().is_some() { element.to_compute() } else { find_shortest_decimal(element) };
    // The standard library panics on the largest precisions in scientific notation.
    let digit_count = f.precision().map(|precision| precision.min(MAX_EXACT_DIGITS));
    let mut text = match (exponent_marker, f.precision(), digit_count) {
        (None, None, _) => format!("{element}"),
        (None, Some(precision), _) => format!("{element:.precision$}"),
        (Some(_), _, None) => format!("{element:e}"),
        (Some(_), _, Some(digit_count)) => format!("{element:.digit_count$e}"),
    };
    if let Some(marker) = exponent_marker
        && let Some((mantissa, exponent)) = text.split_once('e')
    {
        let zeros = "0".repeat(f.precision().unwrap_or(0).saturating_sub(MAX_EXACT_DIGITS));
        text = format!("{mantissa}{zeros}{marker}{exponent}");
    }
    if f.sign_plus() && !text.starts_with('-') && !element.is_nan() {
        text.insert(0, '+');
    }
    if f.sign_aware_zero_pad() {
        let zeros = "0".repeat(f.width().unwrap_or(0).saturating_sub(text.len()));
        text.insert_str(usize::from(text.starts_with(['+', '-'])), &zeros);
    }
    text
}

/// The number with the fewest significant digits that rounds to `element`, so that the `f16` nearest 0.1 shows as 0.1.
fn find_shortest_decimal<T: Element>(element: T) -> T::Compute {
    let exact = element.to_compute();
    // The standard library does this for its own floats. Five digits identify any 16-bit one.
    let digit_counts = 0..if T::DTYPE.is_narrow() && !T::Compute::IS_INTEGER { 5 } else { 0 };
    let decimals = digit_counts.filter_map(|digit_count| format!("{exact:.digit_count$e}").parse::<f64>().ok());
    decimals.map(T::Compute::convert_from).find(|&decimal| T::from_compute(decimal) == element).unwrap_or(exact)
}

/// Pads with the fill and the alignment of `f`. Unlike a format string's, `width` may exceed 65,535.
fn write_padded(f: &mut fmt::Formatter<'_>, text: &str, width: usize) -> fmt::Result {
    let (padding, fill) = (width - text.len(), f.fill());
    let left_padding = match f.align() {
        Some(Alignment::Left) => 0,
        Some(Alignment::Center) => padding / 2,
        Some(Alignment::Right) | None => padding,
    };
    (0..left_padding).try_for_each(|_| f.write_char(fill))?;
    f.write_str(text)?;
    (left_padding..padding).try_for_each(|_| f.write_char(fill))
}

fn write_joined<I>(
    f: &mut fmt::Formatter<'_>,
    items: impl IntoIterator<Item = I>,
    separator: &str,
    write_item: impl Fn(&mut fmt::Formatter<'_>, I) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { separator })?;
        write_item(f, item)
    })
}

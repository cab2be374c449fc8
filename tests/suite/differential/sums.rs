//! The documented error bounds of sums and dot products, for a result of any element type.

use warpmat_simt::DType;
use warpmat_tests::TestElement;

use crate::element_types::model::{Modelled, Value};

/// Whether `total` is the sum of `terms`.
pub fn is_sum<T: Modelled, R: Modelled>(total: R, terms: &[T]) -> bool {
    fn check<T: Modelled, E: Modelled + TestElement<Total = E>>(total: E, terms: &[T]) -> bool {
        E::is_sum(total, &Vec::from_iter(terms.iter().map(|term| term.convert())))
    }
    match R::DTYPE {
        DType::F32 => check::<T, f32>(total.convert(), terms),
        DType::F64 => check::<T, f64>(total.convert(), terms),
        DType::F16 | DType::BF16 => is_rounded_sum(total, terms.iter().map(|term| term.convert()), 4),
        _ => is_dot_product(total, &Vec::from_iter(terms.iter().map(|&term| (term, T::ONE)))),
    }
}

/// Whether `total` is the sum of the products of `terms`.
pub fn is_dot_product<A: Modelled, B: Modelled, R: Modelled>(total: R, terms: &[(A, B)]) -> bool {
    fn convert_terms<E: Modelled>(terms: &[(impl Modelled, impl Modelled)]) -> impl Iterator<Item = (E, E)> {
        terms.iter().map(|&(a, b)| (a.convert(), b.convert()))
    }
    match R::DTYPE {
        DType::F32 => total.convert::<f32>().is_dot_of(convert_terms(terms)),
        DType::F64 => total.convert::<f64>().is_dot_of(convert_terms(terms)),
        DType::I32 | DType::I64 => {
            total
                == convert_terms::<i64>(terms).fold(0_i64, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(b))).convert()
        }
        _ => is_rounded_sum(total, convert_terms::<f64>(terms).map(|(a, b)| a * b), terms.len() + 2),
    }
}

/// Whether `total` is what a sum of `terms` rounds to in the narrow type `R`, after `rounding_count` roundings in `f32`.
fn is_rounded_sum<R: Modelled>(total: R, terms: impl Iterator<Item = f64>, rounding_count: usize) -> bool {
    let round = |sum: f64| R::from_value(Value::Float(if R::DTYPE == DType::U8 { sum.round() } else { sum }));
    let (sum, magnitude) = terms.fold((0.0, 0.0), |(sum, magnitude), term| (sum + term, magnitude + term.abs()));
    let bound = rounding_count as f64 * f64::from(f32::EPSILON) / 2.0 * magnitude;
    if sum.is_finite() { (round(sum - bound)..=round(sum + bound)).contains(&total) } else { total.bits_eq(round(sum)) }
}

#[test]
fn narrow_totals_must_be_the_nearest() {
    let terms = [(0.5_f32, 3_u8), (0.25, 5)];
    assert_eq!(Vec::from_iter((0..=u8::MAX).filter(|&total| is_dot_product(total, &terms))), [3]);
    let terms = [2048.0, 1.0, 0.5].map(warpmat::f16::from_f32);
    assert_eq!(
        [2048.0, 2050.0, 2052.0].map(|total| is_sum(warpmat::f16::from_f32(total), &terms)),
        [false, true, false]
    );
}

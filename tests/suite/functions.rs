//! The exact element-wise functions, against Rust's.

use fastrand::Rng;
use warpmat::{Axis, Error, Expr, Float, Matrix, Result, f16};
use warpmat_tests::{HostMatrix, TestElement, TestValue, device, for_each_type, run_and_download};

for_each_type!(casts_match_rust_as_casts, abs_and_clamp_match_the_reference);
for_each_type!(floats: sqrt_and_rounding_are_exact, classification_and_signs_match_rust);

/// The type's special values, halves, the limits of `i32`, and random values of every magnitude.
fn generate_arguments<T: TestElement>() -> HostMatrix<T> {
    let mut rng = Rng::with_seed(1);
    let edges =
        [0.5, 1.5, 2.5, 0.499_999_97, 0.499_999_999_999_999_94, 8_388_609.0, 2_147_483_647.5, 2_147_483_648.0, 1e300];
    let edges = edges.into_iter().flat_map(|edge: f64| [edge, -edge]).map(T::from_f64);
    let values =
        Vec::from_iter(T::SPECIAL.iter().copied().chain(edges).chain((0..2000).map(|_| T::from_raw(rng.u64(..)))));
    HostMatrix::from_fn((1, values.len()), |_, x| values[x])
}

fn check_function<T: TestElement, U: TestElement>(
    name: &str,
    function: impl Fn(Expr<'_, T>) -> Expr<'_, U>,
    reference: impl Fn(T) -> U,
) {
    let host = generate_arguments::<T>();
    run_and_download(host.shape, || function(host.upload().into()).eval())
        .assert_each(name, |_, x, value| value.bits_eq(reference(host.at(0, x))));
}

fn casts_match_rust_as_casts<T: TestElement>() {
    check_function::<T, i32>("as i32", |x| x.cast(), |x| x.casts().0);
    check_function::<T, f32>("as f32", |x| x.cast(), |x| x.casts().1);
    check_function::<T, f64>("as f64", |x| x.cast(), |x| x.casts().2);
}

fn abs_and_clamp_match_the_reference<T: TestElement>() {
    check_function::<T, T>("abs", |x| x.abs(), |x| if x.casts().2.is_sign_negative() { x.negated() } else { x });
    check_function::<T, T>(
        "clamp",
        |x| x.clamp(T::from(-3), T::from(2)),
        |x| T::from_f64(x.casts().2.clamp(-3.0, 2.0)),
    );
}

fn via_f64<T: TestElement>(function: fn(f64) -> f64) -> impl Fn(T) -> T {
    move |x| T::from_f64(function(x.casts().2))
}

/// Each is exact in `f64`, except `sqrt`, which is correctly rounded despite the double rounding.
fn sqrt_and_rounding_are_exact<T: TestElement + Float>() {
    check_function::<T, T>("sqrt", |x| x.sqrt(), via_f64(f64::sqrt));
    check_function::<T, T>("round", |x| x.round(), via_f64(f64::round));
    check_function::<T, T>("floor", |x| x.floor(), via_f64(f64::floor));
    check_function::<T, T>("ceil", |x| x.ceil(), via_f64(f64::ceil));
}

fn classification_and_signs_match_rust<T: TestElement + Float>() {
    check_function::<T, T>("signum", |x| x.signum(), via_f64(f64::signum));
    check_function::<T, T>("recip", |x| x.recip(), via_f64(f64::recip));
    check_function::<T, T>("square", |x| x.square(), |x| x * x);
    check_function::<T, i32>("is_nan", |x| x.is_nan(), |x| x.casts().2.is_nan().into());
    check_function::<T, i32>("is_finite", |x| x.is_finite(), |x| x.casts().2.is_finite().into());
    check_function::<T, i32>("logical_not", |x| x.logical_not(), |x| (x == T::ZERO).into());
}

macro_rules! integer_operator_tests {
    ($($name:ident: $type:ty, $signum:expr;)*) => {$(
        #[test]
        fn $name() {
            let mut rng = Rng::with_seed(1);
            let values = Vec::from_iter(<$type>::SPECIAL.iter().copied().chain((0..40).map(|_| <$type>::random(&mut rng))));
            let shape = (values.len(), values.len());
            let [a, b] = [0, 1].map(|side| HostMatrix::from_fn(shape, |y, x| values[[y, x][side]]).upload());
            let check = |name, expression: Expr<'_, $type>, reference: fn($type, $type) -> $type| {
                run_and_download(shape, || expression.eval()).assert_each(name, |y, x, it| it == reference(values[y], values[x]));
            };
            let remainder = b.not_equal(0).select(&a % &b, 0);
            check("%", remainder, |a, b| if b == 0 { 0 } else { a.wrapping_rem(b) });
            check("^", (&a + &b) ^ &b, |a, b| a.wrapping_add(b) ^ b);
            check("<<", (&a << &b) / 3, |a, b| a.wrapping_shl(b as u32) / 3);
            check(">>", (&a + &a) >> &b, |a, b| a.wrapping_add(a).wrapping_shr(b as u32));
            check("1 <<", 1 << &b, |_, b| <$type>::wrapping_shl(1, b as u32));
            check("bit_not", a.bit_not() / 3, |a, _| !a / 3);
            check("signum", a.signum(), |a, _| $signum(a));
            assert!(matches!((&a % &b).eval(), Err(Error::DivisionByZero)));
            assert!(matches!((&a % 0).sum(), Err(Error::DivisionByZero)));
        }
    )*};
}

integer_operator_tests! {
    u8_operators_match_rust: u8, |a: u8| a.min(1);
    i32_operators_match_rust: i32, i32::signum;
    i64_operators_match_rust: i64, i64::signum;
}

#[test]
fn indices_follow_views_broadcasting_targets_and_reductions() -> Result<()> {
    let a = Matrix::<f32>::zeros(device(), (70, 3))?;
    let positions = || a.row_index() * 10 + a.col_index();
    let expected = HostMatrix::from_fn(a.shape(), |y, x| (y * 10 + x) as i32);
    for layout in warpmat_tests::Layout::VIEWS {
        warpmat_tests::run_into_view(layout, a.shape(), |out| positions().eval_into(out))
            .assert_bits_eq("indices", &expected);
    }
    assert_eq!(positions().sum()?, expected.elements.iter().map(|&value| i64::from(value)).sum());
    assert_eq!(positions().max_axis(Axis(0))?.to_vec()?, [690, 691, 692]);
    assert_eq!(a.t().row_index().max()?, 2);
    assert_eq!((a.row(5)?.col_index() + a.col(1)?.col_index() + a.cast()).eval()?.row(69)?.to_vec()?, [0, 1, 2]);
    assert!(matches!((&a + a.t()).row_index().eval(), Err(Error::ShapeMismatch { .. })));
    assert!(matches!(Expr::scalar(1).row_index().eval(), Err(Error::NoMatrix { .. })));
    Ok(())
}

#[test]
fn from_f64_rounds_once() {
    assert_eq!(<f16 as Float>::from_f64(1.0 + 2_f64.powi(-11) + 2_f64.powi(-30)).to_f64(), 1.0009765625);
    assert_eq!(<f32 as Float>::from_f64(0.1), 0.1);
}

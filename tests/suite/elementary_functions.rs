//! The elementary functions: special arguments against Rust's results, and the others against a wider type, in ulps.

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;
use fastrand::Rng;
use warpmat::{Expr, Float, Matrix, Result, f16};
use warpmat_sample_kernels::operations::{call_methods, inverse_root};
use warpmat_tests::{HostMatrix, TestValue, create_matching_emulator, device, for_each_type};

for_each_type!(floats: special_arguments_give_ieee_results, remainders_are_exact, errors_are_within_the_ulp_bounds);

const SAMPLE_COUNT: usize = 300;

trait TestFloat: TestValue + Float + Into<f64> {
    const DIGITS: isize = if size_of::<Self>() == 4 { 24 } else { 53 };
    const MAX_EXPONENT: f64 = if size_of::<Self>() == 4 { 128.0 } else { 1024.0 };
    /// That of the least subnormal.
    const MIN_EXPONENT: f64 = 3.0 - Self::MAX_EXPONENT - Self::DIGITS as f64;
}

impl TestFloat for f32 {}
impl TestFloat for f64 {}

type Function<T> = for<'a> fn(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>;
type Pairs = Vec<(f64, f64)>;

/// Each pair rounded to `T`, and the result for it, which must have the same bits on the emulator.
fn evaluate_function<T: TestFloat>(function: Function<T>, pairs: &[(f64, f64)]) -> Vec<[f64; 3]> {
    let [x, y] = [0, 1].map(|side| Vec::from_iter(pairs.iter().map(|&pair| T::from_f64(<[f64; 2]>::from(pair)[side]))));
    let [actual, emulated] = [device(), &create_matching_emulator()].map(|device| {
        let [x, y] = [&x, &y].map(|values| Matrix::from_slice(device, (1, pairs.len()), values).unwrap());
        HostMatrix::download(&function(x.into(), y.into()).eval().unwrap())
    });
    actual.assert_bits_eq("the emulator's result", &emulated);
    Vec::from_iter((0..pairs.len()).map(|index| [x[index], y[index], actual.elements[index]].map(Into::into)))
}

fn generate_special_pairs() -> Pairs {
    let magnitudes = [0.0, 0.5, 1.0, 2.0, 3.0, 1e30, f64::INFINITY, f64::NAN];
    let values = magnitudes.into_iter().flat_map(|magnitude| [magnitude, -magnitude]);
    Vec::from_iter(values.clone().flat_map(|x| values.clone().map(move |y| (x, y))))
}

/// A zero, an infinity, a NaN or ±1 must have Rust's bits, and any other result must be close.
fn special_arguments_give_ieee_results<T: TestFloat>() {
    let check = |name: &str, function: Function<T>, reference: fn(f64, f64) -> f64| {
        for [x, y, actual] in evaluate_function(function, &generate_special_pairs()) {
            let expected: f64 = T::from_f64(reference(x, y)).into();
            let is_special = !expected.is_normal() || expected.abs() == 1.0;
            let is_correct = if is_special { actual.bits_eq(expected) } else { (actual / expected - 1.0).abs() < 1e-6 };
            assert!(is_correct, "{name}({x:e}, {y:e}) is {actual:e}, not {expected:e}");
        }
    };
    macro_rules! check_unary {
        ($($name:ident)*) => { $(check(stringify!($name), |x, _| x.$name(), |x, _| x.$name());)* };
    }
    check_unary!(exp exp_m1 ln ln_1p log2 sin cos tan tanh);
    check("atan2", |y, x| y.atan2(x), f64::atan2);
    check("hypot", |x, y| x.hypot(y), f64::hypot);
    check("powf", |x, y| x.powf(y), f64::powf);
    macro_rules! check_powers {
        ($($exponent:expr),*) => { $(check(stringify!($exponent), |x, _| x.powi($exponent), |x, _| x.powi($exponent));)* };
    }
    check_powers!(0, 1, 2, 3, 4, 5, -1, -2, i32::MAX, i32::MIN);
    let erf = evaluate_function::<T>(|x, _| x.erf(), &[0.0, -0.0, 1e30, f64::NEG_INFINITY, f64::NAN].map(|x| (x, x)));
    assert!(erf.iter().zip([0.0, -0.0, 1.0, -1.0, f64::NAN]).all(|(it, expected)| it[2].bits_eq(expected)), "{erf:?}");
}

fn remainders_are_exact<T: TestFloat>() {
    let mut rng = Rng::with_seed(1);
    let mut generate_any = || T::from_raw(rng.u64(..)).into();
    let mut pairs = Vec::from_iter((0..2000).map(|_| (generate_any(), generate_any())));
    pairs.extend(generate_special_pairs().into_iter().chain((1..200).map(|n| (f64::from(n) * 0.1, 0.1))));
    for [x, y, actual] in evaluate_function::<T>(|x, y| x % y, &pairs) {
        assert!(actual.bits_eq(x % y), "{x:e} % {y:e} is {actual:e}");
    }
}

type BigFloat = FBig<HalfEven>;

fn to_big_float(value: f64) -> BigFloat {
    BigFloat::try_from(value).unwrap().with_precision(128).value()
}

/// erf(x) = 2/√π · exp(−x²) · (x + 2x³/3 + 4x⁵/15 + …), whose terms have one sign.
fn compute_erf(x: BigFloat) -> BigFloat {
    let square = &x * &x;
    let (mut term, mut sum) = (x.clone(), x);
    for n in 1..170 {
        term = ((term * &square) << 1) / to_big_float(f64::from(2 * n + 1));
        sum += &term;
    }
    ((sum * (-square).exp()) << 1) / BigFloat::pi(128).sqrt()
}

/// The bounds that the documentation states, from the subnormal results to the largest ones.
fn errors_are_within_the_ulp_bounds<T: TestFloat>() {
    let check = |name, bound, function: Function<T>, exact: fn(BigFloat, BigFloat) -> BigFloat, samples: &[&Pairs]| {
        let pairs = Vec::from_iter(samples.iter().flat_map(|pairs| pairs.iter().copied()));
        for [x, y, actual] in evaluate_function(function, &pairs) {
            let exact = exact(to_big_float(x), to_big_float(y));
            let ulp_exponent =
                (exact.repr().exponent() + exact.repr().digits() as isize - T::DIGITS).max(T::MIN_EXPONENT as isize);
            let ulps = ((to_big_float(actual) - exact) >> ulp_exponent).to_f64().value().abs();
            assert!(ulps <= bound, "{name}({x:e}, {y:e}) is {actual:e}, off by {ulps} ulps");
        }
    };
    let mut rng = Rng::with_seed(1);
    let mut sample = |low: f64, high: f64| {
        let mut generate = || low + rng.f64() * (high - low);
        Vec::from_iter((0..SAMPLE_COUNT).map(|_| (generate(), generate())))
    };
    let map = |pairs: Pairs, function: fn(f64, f64) -> (f64, f64)| {
        Vec::from_iter(pairs.into_iter().map(|(x, y)| function(x, y)))
    };
    let to_powers = |exponents| map(exponents, |x, y| (x.exp2(), y.exp2()));
    let (low, high, ln_2) = (T::MIN_EXPONENT, T::MAX_EXPONENT - 0.6, std::f64::consts::LN_2);
    let (any, tiny, logarithms) =
        (to_powers(sample(low, high)), to_powers(sample(low, 0.0)), sample(low * ln_2, (high + 0.59) * ln_2));
    let (small, medium, positive) = (sample(-2.0, 2.0), sample(-22.0, 22.0), sample(0.5, 3.0));
    let (near_one, large) = (sample(0.999, 1.001), to_powers(sample(0.0, 40.0)));
    let right_angles = map(large.clone(), |n, _| (n.round() * std::f64::consts::FRAC_PI_2, 0.0));
    let angles = [&any, &medium, &large, &right_angles];
    // Each is a base, and the exponent that gives a sampled logarithm of the result.
    let powers = [&any, &positive, &near_one].map(|bases| {
        let bases = bases.iter().map(|&(x, _)| T::from_f64(x).into()).filter(|&x: &f64| x != 1.0);
        Vec::from_iter(bases.zip(&logarithms).map(|(x, &(logarithm, _))| (x, logarithm / x.ln())))
    });

    check("exp", 1.5, |x, _| x.exp(), |x, _| x.exp(), &[&logarithms, &small, &tiny]);
    check("exp_m1", 2.5, |x, _| x.exp_m1(), |x, _| x.exp_m1(), &[&logarithms, &small, &tiny]);
    check("ln", 1.5, |x, _| x.ln(), |x, _| x.ln(), &[&any, &positive, &near_one]);
    check("log2", 2.5, |x, _| x.log2(), |x, _| x.log2(), &[&any, &positive, &near_one]);
    check("ln_1p", 1.5, |x, _| x.ln_1p(), |x, _| x.ln_1p(), &[&any, &sample(-0.999, 1.0), &large]);
    check("tanh", 3.0, |x, _| x.tanh(), |x, _| x.tanh(), &[&medium, &small, &tiny]);
    check("sin", 2.0, |x, _| x.sin(), |x, _| x.sin(), &angles);
    check("cos", 2.0, |x, _| x.cos(), |x, _| x.cos(), &angles);
    check("tan", 4.0, |x, _| x.tan(), |x, _| x.tan(), &angles);
    check("atan2", 2.5, |y, x| y.atan2(x), |y, x| y.atan2(&x), &[&any, &small, &positive]);
    check("hypot", 1.5, |x, y| x.hypot(y), |x, y| x.hypot(&y), &[&any, &small, &map(any.clone(), |x, _| (x, 0.7 * x))]);
    check("erf", 2.0, |x, _| x.erf(), |x, _| compute_erf(x), &[&small, &sample(-6.5, 6.5), &tiny]);
    check("powf", 1.5, |x, y| x.powf(y), |x, y| x.powf(&y), &powers.each_ref());
    check("powi(4)", 2.5, |x, _| x.powi(4), |x, _| x.powi(4.into()), &[&small, &positive]);
    check("powi(-77)", 2.5, |x, _| x.powi(-77), |x, _| x.powi((-77).into()), &[&positive, &near_one]);
}

#[test]
fn narrow_floats_are_computed_in_f32_and_reduced() -> Result<()> {
    let x = Matrix::from_fn(device(), (30, 70), |row, col| f16::from_f32((row * col) as f32 / 64.0))?;
    let (narrow, wide) = (|| x.sin().powi(3) + x.erf(), || x.cast::<f32>().sin().powi(3) + x.cast::<f32>().erf());
    assert_eq!(narrow().eval()?.to_vec()?, wide().cast::<f16>().eval()?.to_vec()?);
    assert_eq!(narrow().sum()?, f16::from_f32(wide().eval()?.sum()?));
    Ok(())
}

#[test]
fn methods_in_a_kernel_have_the_bits_of_expressions() -> Result<()> {
    let [x, y] = [1, 2].map(|seed| (HostMatrix::<f32>::random((40, 50), seed).upload().abs() * 9.0).eval().unwrap());
    let results: [_; 6] = warpmat::map(call_methods {}, (&x, &y))?.into();
    let expressions = [
        x.exp() + x.exp_m1(),
        x.ln() + x.ln_1p() + x.log2(),
        x.sin() + y.cos(),
        x.tan() + x.tanh() + x.erf(),
        x.powf(&y) + y.powi(5),
        x.atan2(&y) + x.hypot(&y),
    ];
    for (result, expression) in results.iter().zip(expressions) {
        HostMatrix::download(result).assert_bits_eq("a method", &HostMatrix::download(&expression.eval()?));
    }
    Ok(())
}

#[test]
fn rsqrt_is_within_its_bound() -> Result<()> {
    let mut rng = Rng::with_seed(1);
    let x = HostMatrix::from_fn((1, 4000), |_, _| f32::from_bits(rng.u32(1..f32::INFINITY.to_bits())));
    HostMatrix::download(&warpmat::map(inverse_root {}, &x.upload())?).assert_each("rsqrt", |_, col, actual| {
        let error = f64::from(actual) - f64::from(x.at(0, col)).sqrt().recip();
        error.abs() <= 2.5 * f64::from(actual.next_up() - actual)
    });
    let special = Matrix::from_slice(device(), (1, 3), &[0.0, 0.25, f64::INFINITY])?;
    assert_eq!(warpmat::map(inverse_root {}, &special)?.to_vec()?, [f64::INFINITY, 2.0, 0.0]);
    Ok(())
}

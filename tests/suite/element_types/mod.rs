//! `u8`, `i64`, `f16` and `bf16`, and the conversions among all seven types.

mod chains;
mod filters;
pub mod model;
mod reductions;

use warpmat::{Element, Error, Expr, Grid, Matrix, Result, bf16, f16};
use warpmat_sample_kernels::corners::reverse_vectors;
use warpmat_tests::{
    HostMatrix, Layout, TestValue, device, edge_case_shapes, for_each_type, run_and_download, run_into_view,
};

use self::model::{Modelled, Value};

for_each_type!(
    all:
    constructors_and_scalars_work_for_any_shape,
    casts_round_once_and_match_rust,
    geometry_works_on_any_view,
    bytes_are_rounded_and_saturated,
    update_keeps_the_old_elements_for_a_clone,
);

fn upload_row<T: Element>(elements: &[T]) -> Matrix<T> {
    Matrix::from_slice(device(), (1, elements.len()), elements).unwrap()
}

fn constructors_and_scalars_work_for_any_shape<T: Modelled>() {
    let seven = T::from_value(Value::Integer(7));
    for shape in edge_case_shapes() {
        run_and_download(shape, || Matrix::full(device(), shape, seven))
            .assert_each("full", |_, _, value| value == seven);
        let host = HostMatrix::<T>::random(shape, 1);
        run_and_download(shape, || (Expr::scalar(seven) - &host.upload()).eval())
            .assert_each("scalar", |y, x, value| value.bits_eq(T::OPERATORS[1](seven, host.at(y, x))));
        run_and_download(shape, || (-host.upload()).eval())
            .assert_each("negation", |y, x, value| value == T::OPERATORS[1](T::ZERO, host.at(y, x)));
    }
    for n in [0, 1, 3, 64, 131] {
        run_and_download((n, n), || Matrix::<T>::identity(device(), n))
            .assert_each("identity", |y, x, value| value == if y == x { T::ONE } else { T::ZERO });
    }
    for layout in Layout::VIEWS {
        run_into_view(layout, (5, 12), |out| out.fill(seven)).assert_each("fill", |_, _, value| value == seven);
    }
}

fn casts_round_once_and_match_rust<T: Modelled>() {
    fn check_cast<T: Modelled, U: Modelled>(host: &HostMatrix<T>) {
        let expected = HostMatrix::from_fn(host.shape, |y, x| host.at(y, x).convert::<U>());
        run_and_download(host.shape, || host.upload().cast().eval())
            .assert_bits_eq(&format!("{:?}", U::DTYPE), &expected);
    }

    // Ties of `f16` and `bf16`, and their closest neighbours in the wider types.
    let near_ties = (0..63).flat_map(|exponent| {
        [8, 11, 24].into_iter().flat_map(move |precision| {
            let ties = [1, 3].map(|odd| (1_i64 << exponent) + (odd << exponent.min(60) >> precision));
            ties.into_iter().flat_map(|tie| [tie - 1, tie, tie + 1, -tie - 1, -tie, 1 - tie])
        })
    });
    let scales = [2_f64.powi(-160), 2_f64.powi(-60), 2_f64.powi(-30), 2_f64.powi(70)];
    let values = near_ties
        .flat_map(|tie| scales.map(|scale| Value::Float(tie as f64 * scale)).into_iter().chain([Value::Integer(tie)]));
    let limits = [255.9, 256.0, -0.9, 65_519.99, 65_520.0, 3.396e38, 3.397e38, 1e300].map(Value::Float);
    let elements = Vec::from_iter(values.chain(limits).map(T::from_value).chain(T::SPECIAL.iter().copied()));
    let host = HostMatrix::from_fn((1, elements.len()), |_, col| elements[col]);
    let checks = [
        check_cast::<T, u8>,
        check_cast::<T, i32>,
        check_cast::<T, i64>,
        check_cast::<T, f16>,
        check_cast::<T, bf16>,
        check_cast::<T, f32>,
        check_cast::<T, f64>,
    ];
    checks.into_iter().for_each(|check| check(&host));
}

fn geometry_works_on_any_view<T: TestValue>() {
    let word_aligned = Layout { offset: (1, 4), steps: (-1, -1), pitch_alignment: 4, ..Layout::CONTIGUOUS };
    for layout in Layout::VIEWS.into_iter().chain([Layout::CONTIGUOUS, word_aligned]) {
        for shape in [(32, 256), (132, 252), (7, 9)] {
            let host = HostMatrix::<T>::random(shape, 1).with_layout(layout);
            host.check_geometry();
            host.check_concatenation(4);
        }
    }
}

fn bytes_are_rounded_and_saturated<T: Modelled>() {
    let host = HostMatrix::from_fn((7, 201), |y, x| T::from_value(Value::Float((y * 201 + x) as f64 / 4.0 - 20.0)));
    let matrix = host
        .upload()
        .hconcat(&Matrix::from_fn(device(), (7, 3), |y, x| T::SPECIAL[(3 * y + x) % T::SPECIAL.len()]).unwrap())
        .unwrap();
    let to_byte = |element: T| element.convert::<f64>().round() as u8;
    let expected = Vec::from_iter(matrix.t().to_vec().unwrap().into_iter().map(to_byte));
    assert_eq!(matrix.t().to_u8_vec().unwrap(), expected);
    let restored = Matrix::<T>::from_u8_slice(device(), (1, 255), &Vec::from_iter(1..=255)).unwrap();
    assert_eq!(restored.to_vec().unwrap(), Vec::from_iter((1..=255).map(|byte| T::from_value(Value::Integer(byte)))));
}

fn update_keeps_the_old_elements_for_a_clone<T: TestValue>() {
    let host = HostMatrix::<T>::random((3, 7), 1);
    let (mut matrix, mut clone) = (host.upload(), None);
    matrix.update(|old| clone.insert(old).clone() + T::ONE).unwrap();
    HostMatrix::download(&clone.unwrap().eval().unwrap()).assert_bits_eq("the clone", &host);
}

#[test]
fn f64_rounds_to_f16_once() -> Result<()> {
    let above_a_tie = upload_row(&[1.0 + 2_f64.powi(-11) + 2_f64.powi(-30)]);
    assert_eq!(above_a_tie.cast::<f16>().eval()?.get(0, 0)?.to_f64(), 1.000_976_562_5);
    Ok(())
}

#[test]
fn half_expressions_are_rounded_only_when_stored_or_cast() -> Result<()> {
    let (large, one) = (upload_row(&[f16::from_f32(2048.0)]), f16::ONE);
    assert_eq!((&large + one + one).eval()?.get(0, 0)?.to_f32(), 2050.0);
    assert_eq!((&large * &large / &large).eval()?.get(0, 0)?.to_f32(), 2048.0);
    assert_eq!(upload_row(&[2049.0_f32]).cast::<f16>().cast::<f32>().eval()?.get(0, 0)?, 2048.0);
    let roots = upload_row(&[2.0, 9.0].map(bf16::from_f32)).sqrt().eval()?;
    assert_eq!(roots.to_vec()?, [2_f32.sqrt(), 3.0].map(bf16::from_f32));
    Ok(())
}

#[test]
fn u8_wraps_after_every_operation() -> Result<()> {
    let a = upload_row(&[200_u8, 10]);
    assert_eq!(((&a + 100) / 2).eval()?.to_vec()?, [22, 55]);
    assert_eq!((&a - 20).greater(200).eval()?.to_vec()?, [0, 1]);
    assert_eq!(((255 - &a) | 8).eval()?.to_vec()?, [63, 253]);
    assert_eq!((&a * 2).sum()?, 144 + 20);
    Ok(())
}

#[test]
fn integer_division_by_zero_is_an_error() {
    fn check<T: Modelled>(len: usize, zero: i64) {
        let to_element = |integer| T::from_value(Value::Integer(integer));
        let divisors =
            upload_row(&Vec::from_iter((0..len).map(|index| to_element(if index == len - 2 { zero } else { 3 }))));
        let mut out = divisors.try_clone().unwrap();
        assert!(matches!((&divisors / &divisors).eval_into(&mut out), Err(Error::DivisionByZero)));
        assert!(matches!((&divisors / &divisors).eval(), Err(Error::DivisionByZero)));
        assert_eq!(out.to_vec().unwrap(), divisors.to_vec().unwrap());
        assert!(matches!(
            (&divisors / (Expr::scalar(to_element(3)) - to_element(3))).sum(),
            Err(Error::DivisionByZero)
        ));
    }
    [8, 7].into_iter().for_each(|len| check::<u8>(len, 256));
    check::<i64>(5, 0);
    let multiple_of_2_32 = upload_row(&[1_i64 << 32]);
    assert_eq!((&multiple_of_2_32 / &multiple_of_2_32 + 1).eval().unwrap().to_vec().unwrap(), [2]);
}

#[test]
fn elements_are_displayed_with_their_shortest_digits() {
    assert_eq!(upload_row(&[0.1, -2.5, 1000.0].map(f16::from_f32)).to_string(), "[[ 0.1, -2.5, 1000]]");
    assert_eq!(format!("{:.5}", upload_row(&[bf16::from_f32(0.1)])), "[[0.10010]]");
    assert_eq!(upload_row(&[bf16::from_f32(3e38)]).to_string(), "[[3e38]]");
    assert_eq!(upload_row(&[i64::MIN]).to_string(), "[[-9223372036854775808]]");
    assert_eq!(format!("{:03}", upload_row(&[7_u8, 255])), "[[007, 255]]");
}

#[test]
fn a_users_kernel_takes_views_vectors_and_scalars_of_each_type() {
    fn check<T: Modelled>() {
        let to_element = |integer: usize| T::from_value(Value::Integer(integer as i64));
        let mut out = Matrix::from_fn(device(), (1, 32 * T::LANES), |_, col| to_element(col % 199)).unwrap();
        // SAFETY: the row is aligned and has a vector for each thread, and a barrier orders the shared accesses.
        unsafe { device().launch_on(Grid::new(1, 1), reverse_vectors::kernel(), (&mut out, to_element(5))) }.unwrap();
        HostMatrix::download(&out).assert_each("reversed", |_, col, value| {
            let (vector, lane) = (31 - col / T::LANES, col % T::LANES);
            value == to_element((vector * T::LANES + lane) % 199 + if lane == 0 { 5 } else { 0 })
        });
    }
    check::<u8>();
    check::<i64>();
    check::<f16>();
    check::<bf16>();
}

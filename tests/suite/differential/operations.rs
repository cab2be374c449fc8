//! The operations of a random program, each with its reference loop.

use fastrand::Rng;
use warpmat::{Axis, Expr, Matrix, MatrixView, MatrixViewMut, Result, Shape, concatenate};
use warpmat_tests::{GeometryCase, HostMatrix, PaddedMatrix, TestElement, TestValue};

use super::element::{ProgramElement, at_each_type};
use super::program::{Program, Value};
use super::random::{self, generate_operand, pick};
use super::sums::{is_dot_product, is_sum};
use crate::BORDERS;
use crate::element_types::model::{self, Modelled, apply_operator};
use crate::reductions::{AXES, collect_lines, find_extremum};

/// An operation, without the operands and options, which are sampled when it is applied.
#[derive(Clone, Copy, Debug)]
pub enum Family {
    Arithmetic(usize),
    Fused,
    Cast,
    Function,
    Bytes,
    Geometry(usize),
    Concatenate(Axis),
    Reduce(Reduction, Axis),
    Matvec,
    Matmul(Option<&'static str>),
    Filter,
}

#[derive(Clone, Copy, Debug)]
pub enum Reduction {
    Sum,
    Vdot,
    Mean,
    Norm,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

impl Family {
    pub fn all<T: ProgramElement>() -> impl Iterator<Item = Self> {
        use Reduction::*;
        let reductions = [Sum, Vdot, Mean, Norm, Min, Max, ArgMin, ArgMax].into_iter();
        [Self::Fused, Self::Cast, Self::Function, Self::Bytes, Self::Filter]
            .into_iter()
            .chain((0..T::OPERATORS.len()).map(Self::Arithmetic))
            .chain((0..GeometryCase::<T>::ALL.len()).map(Self::Geometry))
            .chain([Axis(0), Axis(1)].map(Self::Concatenate))
            .chain(reductions.flat_map(|reduction| AXES.map(|axis| Self::Reduce(reduction, axis))))
            .chain(T::PRODUCTS.into_iter().flat_map(|products| {
                let forced_kernels = (products.list_kernels)().into_iter().map(|kernel| Self::Matmul(Some(kernel)));
                [Self::Matvec, Self::Matmul(None)].into_iter().chain(forced_kernels)
            }))
    }

    /// An explicitly selected matmul kernel has a low weight, since its large tile is slow to emulate.
    pub fn random<T: ProgramElement>(rng: &mut Rng) -> Self {
        let weight = |family| match family {
            Self::Matmul(Some(_)) => 1,
            Self::Reduce(..) => 6,
            Self::Geometry(_) | Self::Function | Self::Bytes => 15,
            _ => 30,
        };
        let weighted_choices = Self::all::<T>().flat_map(|family| std::iter::repeat_n(family, weight(family)));
        pick(rng, Vec::from_iter(weighted_choices))
    }

    pub fn apply<T: ProgramElement>(self, program: &mut Program<'_>, a: &Value<T>) {
        let step = Step { name: format!("{self:?}"), program, a };
        let get_products = || T::PRODUCTS.expect("`all` lists products only for a type that has them");
        match self {
            Self::Arithmetic(operator) => step.check_arithmetic(operator),
            Self::Fused => step.check_fused(),
            Self::Cast => pick(&mut step.program.rng, at_each_type!(Step::check_cast))(step),
            Self::Function => step.check_function(),
            Self::Bytes => step.check_u8_round_trip(),
            Self::Geometry(index) => step.check_geometry(&GeometryCase::ALL[index]),
            Self::Concatenate(axis) => step.check_concatenation(axis),
            Self::Reduce(..) if a.host.elements.is_empty() => step.check_fused(),
            Self::Reduce(reduction, axis) => step.check_reduction(reduction, axis),
            Self::Matvec => (get_products().check)(step, 1, None),
            Self::Matmul(kernel) => {
                let max_len = a.host.shape.0.max(a.host.shape.1);
                let cols = random::pick_length(&mut step.program.rng, (max_len + 8).min(50_000 / (max_len + 1)));
                (get_products().check)(step, cols.max(2), kernel);
            }
            Self::Filter => step.check_filter(),
        }
    }
}

/// An operation that is about to be applied to `a`.
pub struct Step<'a, 'b, T> {
    name: String,
    program: &'a mut Program<'b>,
    a: &'a Value<T>,
}

type Views<'a, T> = &'a [MatrixView<'a, T>];
type WriteCall<'a, T, U> = &'a dyn Fn(Views<'_, T>, &mut MatrixViewMut<'_, U>) -> Result<()>;

impl<T: ProgramElement> Step<'_, '_, T> {
    /// Checks a call that returns a new matrix.
    fn check_call<U: ProgramElement>(
        self,
        others: &[&HostMatrix<T>],
        call: &dyn Fn(Views<'_, T>) -> Result<Matrix<U>>,
        check: &dyn Fn(&HostMatrix<U>),
    ) {
        self.program.run_step(&self.name, (self.a, others), &|m| call(m).map(PaddedMatrix::from), check);
    }

    /// Checks a call that writes a result of `shape` to a view.
    fn check_call_into<U: ProgramElement>(
        self,
        (others, shape): (&[&HostMatrix<T>], Shape),
        call: WriteCall<'_, T, U>,
        check: &dyn Fn(&HostMatrix<U>),
    ) {
        let layout = random::pick_layout(&mut self.program.rng);
        let call =
            |m: &[MatrixView<'_, T>]| PaddedMatrix::from_operation(m[0].device(), layout, shape, |out| call(m, out));
        self.program.run_step(&format!("{} into {layout:?}", self.name), (self.a, others), &call, check);
    }

    /// Evaluates an expression, each of whose elements must have the bits that `element` gives.
    fn check_expression<U: ProgramElement>(
        self,
        others: &[&HostMatrix<T>],
        expression: &dyn for<'m> Fn(Views<'m, T>) -> Expr<'m, U>,
        element: &dyn Fn(usize, usize) -> U,
    ) {
        let expected = HostMatrix::from_fn(self.a.host.shape, element);
        let check = |result: &HostMatrix<U>| result.assert_bits_eq("expression", &expected);
        self.check_call_into((others, expected.shape), &|m, out| expression(m).eval_into(out), &check);
    }

    /// The shape of `a`, or that of a row, a column or a 1×1 that broadcasts to it.
    fn pick_broadcast_shape(&mut self) -> Shape {
        let (rows, cols) = self.a.host.shape;
        pick(&mut self.program.rng, [(rows, cols), (rows, cols), (rows, cols), (1, cols), (rows, 1), (1, 1)])
    }

    fn check_arithmetic(mut self, operator: usize) {
        let (a, shape, rng) = (&self.a.host, self.pick_broadcast_shape(), &mut self.program.rng);
        // Random elements are nonzero, so `b` is a valid divisor.
        let b = HostMatrix::random(shape, rng.u64(..)).with_layout(random::pick_layout(rng));
        self.check_expression(
            &[&b],
            &|m| [m[0] + m[1], m[0] - m[1], m[0] * m[1], m[0] / m[1]][operator].clone(),
            &|y, x| T::OPERATORS[operator](a.at(y, x), get_broadcast(&b, y, x)),
        );
    }

    fn check_fused(mut self) {
        let (a, three) = (&self.a.host, 3.convert::<T>());
        let [add, subtract, multiply] = [0, 1, 2].map(|index| move |a, b| apply_operator::<T>(index, a, b));
        let [b, c] = [self.pick_broadcast_shape(), self.pick_broadcast_shape()]
            .map(|shape| generate_operand::<T>(&mut self.program.rng, shape));
        self.check_expression(
            &[&b, &c],
            &|m| m[0].less(m[1]).select(m[0] * m[1] + m[2], Expr::scalar(three) - m[0]),
            &|y, x| {
                let [a, b, c] = [a, &b, &c].map(|host| get_broadcast(host, y, x).to_value());
                T::from_value(if a < b { add(multiply(a, b), c) } else { subtract(three.to_value(), a) })
            },
        );
    }

    fn check_cast<U: ProgramElement>(self) {
        let (a, nine) = (&self.a.host, 9.convert::<T>());
        self.check_expression(&[], &|m| (m[0] * nine).cast::<U>(), &|y, x| {
            U::from_value(apply_operator::<T>(2, a.at(y, x).to_value(), nine.to_value()))
        });
    }

    /// In `f32`, for which `f64` is a reference.
    fn check_function(self) {
        type Function = (fn(Expr<'_, f32>) -> Expr<'_, f32>, fn(f64) -> f64, f64);
        let functions: [Function; _] = [
            (|x| x.sqrt(), f64::sqrt, 0.5),
            (|x| x.exp(), f64::exp, 1.5),
            (|x| x.ln(), f64::ln, 1.5),
            (|x| x.tanh(), f64::tanh, 3.0),
            (|x| x.round(), f64::round, 0.0),
            (|x| x.floor(), f64::floor, 0.0),
            (|x| x.abs(), f64::abs, 0.0),
        ];
        let (a, (function, reference, ulps)) = (&self.a.host, pick(&mut self.program.rng, functions));
        self.check_call(&[], &|m| function(m[0].cast()).eval(), &|result| {
            result.assert_each("function", |y, x, value| {
                is_within_ulps(ulps, value, reference(a.at(y, x).convert::<f32>().into()))
            });
        });
    }

    fn check_u8_round_trip(self) {
        let a = &self.a.host;
        let expected = HostMatrix::from_fn(a.shape, |y, x| (a.at(y, x).convert::<f64>().round() as u8).convert::<T>());
        self.check_call(&[], &|m| Matrix::from_u8_slice(m[0].device(), a.shape, &m[0].to_u8_vec()?), &|result| {
            result.assert_bits_eq("bytes", &expected);
        });
    }

    fn check_geometry(self, case: &GeometryCase<T>) {
        let expected = case.compute_reference(&self.a.host);
        self.check_call(&[], &|m| (case.call)(m[0]), &|result| result.assert_bits_eq(case.name, &expected));
    }

    fn check_concatenation(self, axis: Axis) {
        let (a, rng) = (&self.a.host, &mut self.program.rng);
        // The length along the axis comes first.
        let order = |(y, x): Shape| if axis == Axis(0) { (y, x) } else { (x, y) };
        let (len, width) = order(a.shape);
        let others = Vec::from_iter((0..rng.usize(1..4)).map(|_| {
            let shape = order((rng.usize(..=len.min(40) + 1), width));
            generate_operand(rng, shape)
        }));
        let parts = [a].into_iter().chain(&others);
        let sources = Vec::from_iter(parts.flat_map(|part| (0..order(part.shape).0).map(move |line| (part, line))));
        let expected = HostMatrix::from_fn(order((sources.len(), width)), |y, x| {
            let (part, line) = sources[order((y, x)).0];
            let (y, x) = order((line, order((y, x)).1));
            part.at(y, x)
        });
        self.check_call(&Vec::from_iter(&others), &|m| concatenate(axis, m), &|result| {
            result.assert_bits_eq("concatenate", &expected)
        });
    }

    fn check_reduction(self, reduction: Reduction, axis: Axis) {
        let lines = &collect_lines(&self.a.host, axis);
        let fits_total = |power| {
            let total = |line: &Vec<T>| line.iter().map(|x| x.convert::<f64>().abs().powi(power)).sum::<f64>();
            // Half of the range leaves a margin for the rounding in `total`.
            let limit = f64::INFINITY.convert::<T::Sum>().convert::<f64>() / 2.0;
            matches!(T::ZERO.to_value(), model::Value::Float(_)) || lines.iter().all(|line| total(line) <= limit)
        };
        let is_extremum = |line: &[T], value: T, compare| {
            let extremum = line[find_extremum(line, compare)];
            value == extremum || value.bits_eq(extremum)
        };
        // Means and norms are of small integers, so that the reference's sums are exact.
        let sum = |line: &[T], power| {
            line.iter().map(|x| f64::from(x.convert::<i32>().clamp(-99, 99)).powi(power)).sum::<f64>()
        };
        fn to_small_integers<'m, T: ProgramElement>(m: Views<'m, T>) -> Expr<'m, f32> {
            m[0].cast::<i32>().clamp(-99, 99).cast()
        }
        let is_close = |value: f32, exact: f64| (f64::from(value) - exact).abs() <= exact.abs() / f64::from(1 << 24);

        // Where an integer total would overflow, a floating-point reduction runs instead.
        match reduction {
            Reduction::Sum if fits_total(1) => {
                self.check_lines(lines, &|m| m[0].sum_axis(axis), &|line, total| is_sum(total, line));
            }
            Reduction::Vdot if fits_total(2) => {
                self.check_lines(lines, &|m| m[0].vdot_axis(m[0], axis), &|line, total| {
                    is_dot_product(total, &Vec::from_iter(line.iter().map(|&x| (x, x))))
                })
            }
            Reduction::Mean | Reduction::Sum => {
                self.check_lines(lines, &|m| to_small_integers(m).mean_axis(axis), &|line, mean| {
                    is_close(mean, sum(line, 1) / line.len() as f64)
                })
            }
            Reduction::Norm | Reduction::Vdot => {
                self.check_lines(lines, &|m| to_small_integers(m).norm_axis(axis), &|line, norm| {
                    is_close(norm, sum(line, 2).sqrt())
                });
            }
            Reduction::Min => {
                self.check_lines(lines, &|m| m[0].min_axis(axis), &|line, value| is_extremum(line, value, T::lt))
            }
            Reduction::Max => {
                self.check_lines(lines, &|m| m[0].max_axis(axis), &|line, value| is_extremum(line, value, T::gt))
            }
            Reduction::ArgMin => self.check_lines(lines, &|m| m[0].argmin_axis(axis), &|line, index| {
                index as usize == find_extremum(line, T::lt)
            }),
            Reduction::ArgMax => self.check_lines(lines, &|m| m[0].argmax_axis(axis), &|line, index| {
                index as usize == find_extremum(line, T::gt)
            }),
        }
    }

    /// Checks a call that returns one element for each of `lines`.
    fn check_lines<U: ProgramElement>(
        self,
        lines: &[Vec<T>],
        call: &dyn Fn(Views<'_, T>) -> Result<Matrix<U>>,
        is_correct: &dyn Fn(&[T], U) -> bool,
    ) {
        self.check_call(&[], call, &|result| {
            assert_eq!(result.elements.len(), lines.len());
            result.assert_each("reduction", |y, x, value| is_correct(&lines[y + x], value));
        });
    }

    fn check_filter(self) {
        let (a, rng) = (&self.a.host, &mut self.program.rng);
        let max_len = if a.elements.len() < 2000 && rng.usize(..8) == 0 { 24 } else { 5 };
        let shape = (random::pick_length(rng, max_len), random::pick_length(rng, max_len));
        let (filter, border, direction) =
            (generate_operand::<T::Weight>(rng, shape), pick(rng, BORDERS), pick(rng, [1, -1]));
        let name = format!("{} {shape:?} in {:?}, direction {direction}, {border:?}", self.name, filter.layout);
        let is_correct = |y, x, value: T| {
            let window = a.iterate_window((y, x), shape, direction, border);
            is_dot_product(value, &Vec::from_iter(filter.elements.iter().copied().zip(window)))
        };
        Self { name, ..self }.check_call_into(
            (&[], a.shape),
            &|m, out| {
                let filter = PaddedMatrix::new(m[0].device(), &filter);
                match direction {
                    1 => m[0].correlate_into(&filter.view(), border, out),
                    _ => m[0].convolve_into(&filter.view(), border, out),
                }
            },
            &|result| result.assert_each("filter", is_correct),
        );
    }
}

impl<T: ProgramElement<Sum = T> + TestElement> Step<'_, '_, T> {
    pub fn check_product(self, cols: usize, kernel: Option<&str>) {
        let a = &self.a.host;
        let (b, shape) = (generate_operand(&mut self.program.rng, (a.shape.1, cols)), (a.shape.0, cols));
        let check = |result: &HostMatrix<T>| {
            assert_eq!(result.shape, shape);
            result.assert_product("product", a, &b);
        };
        match kernel {
            Some(kernel) => self.check_call(&[&b], &|m| m[0].matmul_with(&m[1], kernel), &check),
            None if cols == 1 => self.check_call_into((&[&b], shape), &|m, out| m[0].matvec_into(&m[1], out), &check),
            None => self.check_call_into((&[&b], shape), &|m, out| m[0].matmul_into(&m[1], out), &check),
        }
    }
}

/// An element of `host`, whose dimensions of length 1 are broadcast.
fn get_broadcast<T: ProgramElement>(host: &HostMatrix<T>, row: usize, col: usize) -> T {
    host.at(row % host.shape.0, col % host.shape.1)
}

fn is_within_ulps(ulps: f64, value: f32, exact: f64) -> bool {
    let nearest = exact as f32;
    let ulp = f64::from(nearest.abs().next_up() - nearest.abs());
    value.bits_eq(nearest) || nearest.is_finite() && (f64::from(value) - exact).abs() <= ulps * ulp
}

//! A chain of operations, each of which reads a view of the result before it, on several devices in lockstep.

use fastrand::Rng;
use warpmat::{Device, MatrixView, Result, Shape, Slice};
use warpmat_tests::{HostMatrix, PaddedMatrix};

use super::element::{ProgramElement, at_each_type};
use super::operations::Family;
use super::random;

pub struct Program<'a> {
    pub rng: Rng,
    devices: &'a [Device],
    /// How many times each call runs on each device.
    repeat_count: usize,
    /// The number of operations left to run.
    remaining_steps: usize,
    /// The seed and the operations so far, which a failure prints.
    log: String,
}

/// An operation's first operand: a view of a matrix that is on every device.
pub struct Value<T> {
    /// The view's elements.
    pub host: HostMatrix<T>,
    copies: Vec<PaddedMatrix<T>>,
    slices: (Slice, Slice),
    transposed: bool,
}

impl<T: ProgramElement> Value<T> {
    fn new(host: HostMatrix<T>, copies: Vec<PaddedMatrix<T>>) -> Self {
        Self { host, copies, slices: ((..).into(), (..).into()), transposed: false }
    }

    /// Takes a random view. `self` must not be sliced already.
    fn slice_randomly(self, rng: &mut Rng) -> Self {
        let ((rows, row_indices), (cols, col_indices)) =
            (random::pick_slice(rng, self.host.shape.0), random::pick_slice(rng, self.host.shape.1));
        let (transposed, at) = (rng.bool(), |y: usize, x: usize| self.host.at(row_indices[y], col_indices[x]));
        let host = match transposed {
            true => HostMatrix::from_fn((col_indices.len(), row_indices.len()), |y, x| at(x, y)),
            false => HostMatrix::from_fn((row_indices.len(), col_indices.len()), at),
        };
        Self { host, copies: self.copies, slices: (rows, cols), transposed }
    }

    fn view(&self, device: usize) -> MatrixView<'_, T> {
        let view = self.copies[device].view().slice(self.slices.0, self.slices.1).unwrap();
        if self.transposed { view.t() } else { view }
    }
}

/// One call, given the views of its operands on a device.
type Call<'a, T, U> = &'a dyn Fn(&[MatrixView<'_, T>]) -> Result<PaddedMatrix<U>>;

impl<'a> Program<'a> {
    pub fn new(devices: &'a [Device], seed: u64, repeat_count: usize) -> Self {
        Self { rng: Rng::with_seed(seed), devices, repeat_count, remaining_steps: 0, log: format!("seed {seed}:") }
    }

    /// Runs `length` random operations.
    pub fn run(mut self, length: usize) {
        self.remaining_steps = length;
        while self.remaining_steps > 0 {
            random::pick(&mut self.rng, at_each_type!(Self::start_chain))(&mut self);
        }
    }

    /// Runs one operation of `family`, on a matrix of `shape`.
    pub fn run_one<T: ProgramElement>(mut self, shape: Shape, family: Family) {
        self.remaining_steps = 1;
        let value = self.upload(HostMatrix::<T>::random(shape, 1));
        family.apply(&mut self, &value);
    }

    fn start_chain<T: ProgramElement>(&mut self) {
        let shape = random::pick_shape(&mut self.rng);
        let host = random::generate_operand::<T>(&mut self.rng, shape);
        self.continue_from(self.upload(host));
    }

    fn upload<T: ProgramElement>(&self, host: HostMatrix<T>) -> Value<T> {
        let copies = self.devices.iter().map(|device| PaddedMatrix::new(device, &host)).collect();
        Value::new(host, copies)
    }

    fn continue_from<T: ProgramElement>(&mut self, value: Value<T>) {
        let value = if self.rng.usize(..3) == 0 { value.slice_randomly(&mut self.rng) } else { value };
        Family::random::<T>(&mut self.rng).apply(self, &value);
    }

    /// Runs `call` on `first` and `others`. Every result must be bit-identical to the first, which `check` validates.
    /// The program then continues from that result.
    pub fn run_step<T: ProgramElement, U: ProgramElement>(
        &mut self,
        name: &str,
        (first, others): (&Value<T>, &[&HostMatrix<T>]),
        call: Call<'_, T, U>,
        check: &dyn Fn(&HostMatrix<U>),
    ) {
        let (mut reference, mut copies) = (None, Vec::new());
        for (index, device) in self.devices.iter().enumerate() {
            let others = Vec::from_iter(others.iter().map(|host| PaddedMatrix::new(device, host)));
            let views = Vec::from_iter([first.view(index)].into_iter().chain(others.iter().map(PaddedMatrix::view)));
            let layouts = Vec::from_iter(views.iter().map(|view| (view.shape(), view.strides())));
            self.log += &format!("\n  {device}: {name} of {} {layouts:?}", std::any::type_name::<T>());

            let (padded, kernels) = warpmat::trace(|| call(&views).unwrap());
            self.log += &format!(" by {kernels:?}");
            let host = padded.download();
            match &reference {
                None => check(&host),
                Some(reference) => host.assert_bits_eq("against the first device", reference),
            }
            for _ in 1..self.repeat_count {
                HostMatrix::download(&call(&views).unwrap().view()).assert_bits_eq("a repeat", &host);
            }
            copies.push(padded);
            reference.get_or_insert(host);
        }

        self.remaining_steps -= 1;
        let host = reference.expect("there is a device");
        if self.remaining_steps > 0 && is_usable_operand(&host) {
            self.continue_from(Value::new(host, copies));
        }
    }
}

/// Whether `host` has a useful size, and is far enough from overflow and underflow that the error bounds hold.
fn is_usable_operand<T: ProgramElement>(host: &HostMatrix<T>) -> bool {
    let is_in_safe_range = |magnitude: f64| magnitude == 0.0 || (1e-12..1e12).contains(&magnitude);
    (4..10_000).contains(&host.elements.len())
        && host.elements.iter().all(|x| is_in_safe_range(x.convert::<f64>().abs()))
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log);
        }
    }
}

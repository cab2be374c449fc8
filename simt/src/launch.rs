//! The host's handle to a kernel: the types that `#[kernel]` generates, and launch descriptions.

use core::alloc::Layout;
use core::ffi::c_void;
use core::ptr;

use warpmat_emulator::{Arch, Config, Dim3, Error};

use crate::Param;

/// The emulator's `launch` or `check`.
type LaunchFn = unsafe fn(&'static str, Config, &(dyn Fn() + Sync)) -> Result<(), Error>;

/// One compiled instance of a kernel, with its argument types erased.
#[derive(Debug)]
pub struct Entry {
    /// The name of the PTX entry, such as `fill_f32_aligned`.
    pub name: &'static str,
    /// The block dimensions that the kernel requires.
    pub block: Dim3,
    /// The minimum architecture.
    pub arch: Arch,
    /// The same function compiled for the CPU. Like the driver, it takes a pointer to each argument.
    pub native: unsafe fn(&[*const c_void]),
    /// The source location, as `crate::module:line`.
    pub source: &'static str,
    /// The file that the crate's build script wrote for an entry of this name, or empty. Read it with [`Entry::ptx`].
    #[doc(hidden)]
    pub embedded: &'static str,
}

impl Entry {
    /// The module that `warpmat_builder::embed` compiled from this very function, if it did.
    ///
    /// A host-only function, such as a test's, may have the same name as another kernel. So the source location in the
    /// file's last comment must match `source`.
    pub fn ptx(&self) -> Option<&'static str> {
        let (ptx, source) = self.embedded.rsplit_once("// ")?;
        // A module that was compiled on its own has no crate name.
        let own_source = if source.starts_with("::") { &self.source[self.source.find(':')?..] } else { self.source };
        (source == own_source).then_some(ptx)
    }

    /// [`Launch::emulate`] for a caller that has erased the argument types.
    ///
    /// # Errors
    ///
    /// As [`warpmat_emulator::launch`].
    ///
    /// # Safety
    ///
    /// As [`Launch::emulate`], and `args` are the [`Args::pointers`] of this kernel's arguments.
    pub unsafe fn emulate(&self, config: Config, args: &[*const c_void]) -> Result<(), Error> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.run(warpmat_emulator::launch, config, args) }
    }

    /// [`Launch::check`] for a caller that has erased the argument types.
    ///
    /// # Errors
    ///
    /// As [`warpmat_emulator::check()`].
    ///
    /// # Safety
    ///
    /// As [`emulate`](Self::emulate).
    pub unsafe fn check(&self, config: Config, args: &[*const c_void]) -> Result<(), Error> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.run(warpmat_emulator::check, config, args) }
    }

    unsafe fn run(&self, launch_fn: LaunchFn, config: Config, args: &[*const c_void]) -> Result<(), Error> {
        struct Pointers<'a>(&'a [*const c_void]);
        // SAFETY: they point to `Param`s, which are `Sync`.
        unsafe impl Sync for Pointers<'_> {}

        let args = &Pointers(args);
        // SAFETY: guaranteed by the caller.
        let thread = move || unsafe { (self.native)({ args }.0) };
        // SAFETY: launch contract 1 and 5.
        unsafe { launch_fn(self.name, config, &thread) }
    }
}

/// Fails the build of a kernel whose `parameters` some GPU of its `arch` would reject.
///
/// A GPU with dependent launch loads every module as `sm_90` or `sm_90a`, so its driver would not report this.
#[doc(hidden)]
pub const fn check_parameters(parameters: &[Layout], arch: Arch) {
    let (mut total_bytes, mut index) = (0_usize, 0);
    while index < parameters.len() {
        let layout = parameters[index];
        assert!(layout.align() <= 16, "a kernel parameter is aligned to at most 16 bytes");
        total_bytes = total_bytes.next_multiple_of(layout.align()) + layout.size();
        index += 1;
    }
    assert!(
        total_bytes <= arch.max_parameter_bytes(),
        "a kernel has at most 4096 bytes of parameters, or 32764 with `arch = \"sm_90a\"`: pass large data as a matrix"
    );
}

/// A kernel whose arguments are the tuple `A`. `#[kernel] fn name` provides it as `name::kernel()`.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<A> {
    entry: &'static Entry,
    shared_bytes: fn(&A) -> usize,
}

impl<A: Args> Kernel<A> {
    /// # Safety
    ///
    /// The arguments of `entry` are those of `A`.
    #[doc(hidden)]
    pub const unsafe fn new(entry: &'static Entry, shared_bytes: fn(&A) -> usize) -> Self {
        Self { entry, shared_bytes }
    }

    /// Its name, block dimensions and minimum architecture.
    pub fn entry(self) -> &'static Entry {
        self.entry
    }

    /// Describes a run of this kernel on `grid`. Nothing runs yet.
    #[inline(always)]
    pub fn on(self, grid: Grid, args: A) -> Launch<A> {
        let Entry { block, arch, .. } = *self.entry;
        // `args` may have kilobytes. In this order the caller constructs it in place.
        let mut launch =
            Launch { entry: self.entry, config: Config { grid: grid.0, block, shared_bytes: 0, arch }, args };
        launch.config.shared_bytes = (self.shared_bytes)(&launch.args);
        launch
    }
}

/// The blocks of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid(Dim3);

impl Grid {
    /// A grid of `width × height` blocks. A `height` above the GPU's limit is folded into `z`: see
    /// [`block_idx`](crate::thread::block_idx).
    #[inline]
    pub fn new(width: usize, height: usize) -> Self {
        let depth = height.div_ceil(Config::MAX_GRID.y as usize).max(1);
        Self::new_3d(width, height.div_ceil(depth), depth)
    }

    /// A grid of `width × height × depth` blocks, for a kernel that uses [`block_idx_3d`](crate::thread::block_idx_3d).
    /// A GPU accepts a `height` and a `depth` of up to 65,535.
    #[inline]
    pub fn new_3d(width: usize, height: usize, depth: usize) -> Self {
        // A size past 32 bits must stay too large, so that the launch is rejected.
        let [x, y, z] = [width, height, depth].map(|size| size.try_into().unwrap_or(u32::MAX));
        Self(Dim3::new(x, y, z))
    }

    /// A block for each `tile` of `shape`. Both are (rows, columns).
    ///
    /// # Panics
    ///
    /// If a dimension of `tile` is 0.
    #[inline]
    pub fn covering(shape: (usize, usize), tile: (usize, usize)) -> Self {
        Self::new(shape.1.div_ceil(tile.1), shape.0.div_ceil(tile.0))
    }

    /// Whether it has no blocks.
    pub fn is_empty(self) -> bool {
        self.0.x == 0 || self.0.y == 0 || self.0.z == 0
    }
}

/// A kernel, a grid and arguments: all that a device needs to run it.
#[derive(Clone, Copy, Debug)]
pub struct Launch<A> {
    entry: &'static Entry,
    config: Config,
    args: A,
}

impl<A: Args> Launch<A> {
    /// The kernel.
    pub fn entry(&self) -> &'static Entry {
        self.entry
    }

    /// The grid, the block and the shared memory.
    pub fn config(&self) -> Config {
        self.config
    }

    /// The kernel's arguments.
    pub fn args(&self) -> &A {
        &self.args
    }

    /// Runs the kernel on the CPU, to completion.
    ///
    /// # Errors
    ///
    /// As [`warpmat_emulator::launch`].
    ///
    /// # Safety
    ///
    /// Points 1 and 5 of the [launch contract](crate#the-launch-contract), with memory from the emulator's
    /// `Allocation`.
    pub unsafe fn emulate(&self) -> Result<(), Error> {
        // SAFETY: guaranteed by the caller, and `Kernel::new` ties `A` to the entry.
        unsafe { self.entry.emulate(self.config, self.args.pointers().as_ref()) }
    }

    /// As [`emulate`](Self::emulate), under the checker. Memory comes from `Allocation::watched`.
    ///
    /// # Errors
    ///
    /// As [`warpmat_emulator::check()`].
    ///
    /// # Safety
    ///
    /// Point 5 of the [launch contract](crate#the-launch-contract). No other thread frees that memory, or writes it
    /// from the host, meanwhile.
    pub unsafe fn check(&self) -> Result<(), Error> {
        // SAFETY: as in `emulate`. The checker stops an access outside every allocation before it is made.
        unsafe { self.entry.check(self.config, self.args.pointers().as_ref()) }
    }
}

/// A kernel's arguments: a tuple of up to eight [`Param`]s.
///
/// # Safety
///
/// [`Args::pointers`] returns a valid pointer to each argument, in order.
pub unsafe trait Args: Copy + Send + Sync {
    /// A pointer to each argument, in order.
    fn pointers(&self) -> impl AsRef<[*const c_void]>;
}

macro_rules! impl_args_for_tuples {
    ($(($($type:ident $index:tt)*))*) => {$(
        // SAFETY: every field is listed, in order.
        unsafe impl<$($type: Param),*> Args for ($($type,)*) {
            #[inline]
            fn pointers(&self) -> impl AsRef<[*const c_void]> {
                [$(ptr::from_ref(&self.$index).cast::<c_void>()),*] as [*const c_void; _]
            }
        }
    )*};
}

impl_args_for_tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}

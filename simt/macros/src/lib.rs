//! The macros of `warpmat-simt` and `warpmat-kernels`. Use them through those crates.

mod device;
mod kernel;
mod operation;
mod options;
mod param;
mod value;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use self::operation::Form;

/// Makes a function a kernel.
///
/// For the GPU it emits a PTX entry for each instance of the function. For the host it emits `name::kernel()`, which
/// returns a `Kernel` that knows the entry's name, its argument types, the same code compiled for the emulator, and
/// the PTX, if the crate's build script calls `warpmat_builder::embed`.
///
/// | Option | Meaning |
/// |---|---|
/// | `block(x)`, `block(x, y)`, `block(x, y, z)` | The block dimensions, in threads. The default is `block(16, 16)`. |
/// | `types(i32, f32)` | The instances of the function's one type parameter, which is a `Scalar`. |
/// | `instances(i32, f32, f32 + FLAG)` | In place of `types`: only these instances, each with the flags that are true. `kernel` panics for other flags. |
/// | `shared = bytes` | Dynamic shared memory per block. It may use the type parameter and the arguments. |
/// | `min_blocks = n` | Limits registers for an occupancy of `n` blocks per SM, as `__launch_bounds__` does. |
/// | `min_blocks_sm90a = n` | Replaces `min_blocks` on Hopper, for a bound under which other GPUs would spill registers. |
/// | `order_dependent` | Its results may depend on the order of its atomics, so the checker does not compare two orders. |
/// | `arch = "sm_80"` | The minimum architecture: `"sm_75"` (the default), `"sm_80"`, `"sm_90"`, or `"sm_90a"` for Hopper alone. |
///
/// Each `const FLAG: bool` parameter doubles the instances, and is an ordinary argument of `name::kernel`:
/// `fill::kernel::<f32>(true)` is `fill::<f32, true>`, whose entry is `fill_f32_aligned` if the flag is `ALIGNED`.
///
/// For an argument of type `Constant<A>`, the host passes an `A`.
///
/// The parameters take at most 4,096 bytes in all (32,764 with `arch = "sm_90a"`), and each is aligned to at most 16.
///
/// Its body is treated as that of a [`macro@device`] function.
///
/// Kernel names share one namespace in PTX, so they must differ across a crate's modules.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = options::Options::default();
    let parser = syn::meta::parser(|meta| options.parse(&meta));
    parse_macro_input!(attribute with parser);
    emit(kernel::expand(&options, &parse_macro_input!(item)))
}

/// Marks a helper function of kernels. Any function can be one, but in this one:
///
/// - `value.exp()` and the other methods of `math::Real` work on an `f32` or an `f64`, with the same bits on both devices;
/// - the checker knows which branches a thread is in, so it detects threads that reach one barrier or warp operation in
///   a further helper through different branches.
///
/// Neither applies inside the arguments of a macro.
#[proc_macro_attribute]
pub fn device(attribute: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(attribute as syn::parse::Nothing);
    let mut function = parse_macro_input!(item as syn::ItemFn);
    device::rewrite_body(&function.sig.ident, &mut function.block);
    quote::quote!(#function).into()
}

/// Lets shuffles and collectives move a struct of `Value`s between threads.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    emit(value::expand(parse_macro_input!(item)))
}

/// Lets a `#[repr(C)]` struct of `Param`s, or a `#[repr(u32)]` enum without fields, be a kernel's argument.
///
/// The `repr` may have other hints too, such as `align(8)`.
#[proc_macro_derive(Param)]
pub fn derive_param(item: TokenStream) -> TokenStream {
    emit(param::expand(parse_macro_input!(item)))
}

/// Makes a function of 1 to 6 elements an element-wise operation. It returns an element, or a tuple of up to 6.
///
/// It also defines a struct with the function's name, which is the operation. Each `#[uniform]` parameter is a field of
/// that struct, of any `Param` type, and has the same value for all elements.
///
/// A generic function lists its instances, as in `#[map(types(f32, f64))]`, and `arch` is as in `#[kernel]`. The body is
/// treated as that of a `#[device]` function. An operation's name must differ from those of its crate's others.
#[proc_macro_attribute]
pub fn map(attribute: TokenStream, item: TokenStream) -> TokenStream {
    emit(operation::expand_function(Form::Map, &attribute.into(), parse_macro_input!(item)))
}

/// As [`macro@map`], but a parameter may be a `Window` of the elements around the position.
#[proc_macro_attribute]
pub fn stencil(attribute: TokenStream, item: TokenStream) -> TokenStream {
    emit(operation::expand_function(Form::Stencil, &attribute.into(), parse_macro_input!(item)))
}

/// Compiles the kernels of an `impl Reduce<..> for` a `Param` struct. Its options are those of [`macro@map`].
#[proc_macro_attribute]
pub fn reduce(attribute: TokenStream, item: TokenStream) -> TokenStream {
    emit(operation::expand_impl(Form::Reduce, &attribute.into(), parse_macro_input!(item)))
}

/// Compiles the kernels of an `impl Semiring<..> for` a `Param` struct. Its options are those of [`macro@map`].
#[proc_macro_attribute]
pub fn semiring(attribute: TokenStream, item: TokenStream) -> TokenStream {
    emit(operation::expand_impl(Form::Semiring, &attribute.into(), parse_macro_input!(item)))
}

fn emit(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

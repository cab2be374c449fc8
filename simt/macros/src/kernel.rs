//! `#[kernel]`: from one function, its PTX entries and the host's descriptor.

use std::env;
use std::path::Path;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Error, Expr, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Pat, PathArguments, Result, ReturnType, Type,
    TypeParam,
};

use crate::device;
use crate::options::{ARCHS, Options};

/// A parsed kernel function.
struct Kernel<'a> {
    function: &'a ItemFn,
    options: &'a Options,
    block: [TokenStream; 3],
    element: Option<&'a TypeParam>,
    flags: Vec<&'a Ident>,
    arg_names: Vec<&'a Ident>,
    /// As the host passes them: `A` for a `Constant<A>`.
    arg_types: Vec<&'a Type>,
    is_constant: Vec<bool>,
}

/// One instantiation of the generic parameters.
struct Instance<'a> {
    element: Option<&'a Ident>,
    flags: Vec<bool>,
}

pub fn expand(options: &Options, function: &ItemFn) -> Result<TokenStream> {
    let kernel = Kernel::new(options, function)?;
    let entries = kernel.instances().map(|instance| kernel.ptx_entry(&instance));
    let (descriptor, mut function) = (kernel.descriptor(), function.clone());
    device::rewrite_body(&function.sig.ident, &mut function.block);
    Ok(quote! {
        #[inline(always)]
        #function
        #(#entries)*
        #descriptor
    })
}

/// The PTX of `warpmat-kernels` is committed. As a dependency of a user's kernels, it supplies only generic code.
fn needs_entries() -> bool {
    !env::var("CARGO_PKG_NAME").is_ok_and(|name| name == "warpmat-kernels")
        || env::var_os("CARGO_PRIMARY_PACKAGE").is_some()
}

impl<'a> Kernel<'a> {
    fn new(options: &'a Options, function: &'a ItemFn) -> Result<Self> {
        let signature = &function.sig;
        let reject = |message| Err(Error::new_spanned(&signature.ident, message));
        if !matches!(signature.output, ReturnType::Default) {
            return reject("a kernel returns nothing: write the result to a `ViewMut`");
        }
        if !signature.ident.to_string().is_ascii() {
            return reject("a kernel's name is ASCII, as every name in PTX is");
        }
        let block = match &options.block[..] {
            [] => [quote!(16), quote!(16), quote!(1)],
            [x] => [quote!(#x), quote!(1), quote!(1)],
            [x, y] => [quote!(#x), quote!(#y), quote!(1)],
            [x, y, z] => [quote!(#x), quote!(#y), quote!(#z)],
            _ => return reject("a block has one to three dimensions, as in `#[kernel(block(32, 8))]`"),
        };

        let (mut element, mut flags) = (None, Vec::new());
        for parameter in &signature.generics.params {
            match parameter {
                GenericParam::Type(parameter) if element.is_none() && flags.is_empty() => element = Some(parameter),
                GenericParam::Const(flag) if matches!(&flag.ty, Type::Path(ty) if ty.path.is_ident("bool")) => {
                    flags.push(&flag.ident);
                }
                _ => return reject("a kernel is generic over at most one type, followed by `bool` constants"),
            }
        }
        if element.is_some() == options.types.is_empty() {
            return reject("a type parameter and `types(..)` go together, as in `#[kernel(types(i32, f32))]`");
        }
        let mut listed_flags = options.instances.iter().flat_map(|(_, enabled_flags)| enabled_flags);
        if let Some(unknown) = listed_flags.find(|flag| !flags.contains(flag)) {
            return Err(Error::new_spanned(unknown, "this is not a `bool` constant of the kernel"));
        }

        let (mut arg_names, mut arg_types, mut is_constant) = (Vec::new(), Vec::new(), Vec::new());
        for argument in &signature.inputs {
            let FnArg::Typed(argument) = argument else { return reject("a kernel is not a method") };
            let Pat::Ident(pattern) = &*argument.pat else { return reject("a kernel's arguments are plain names") };
            arg_names.push(&pattern.ident);
            arg_types.push(constant_inner_type(&argument.ty).unwrap_or(&argument.ty));
            is_constant.push(constant_inner_type(&argument.ty).is_some());
        }
        Ok(Self { function, options, block, element, flags, arg_names, arg_types, is_constant })
    }

    fn instances(&self) -> impl Iterator<Item = Instance<'a>> {
        let Options { types, instances, .. } = self.options;
        let count = self.flags.len();
        let listed = instances.iter().map(|(element, enabled_flags)| Instance {
            element: Some(element),
            flags: self.flags.iter().map(|&flag| enabled_flags.contains(flag)).collect(),
        });
        let type_count = if instances.is_empty() { types.len().max(1) } else { 0 };
        listed.chain((0..type_count).flat_map(move |index| {
            (0..1 << count).map(move |bits| Instance {
                element: types.get(index),
                flags: (0..count).map(|bit| bits >> bit & 1 == 1).collect(),
            })
        }))
    }

    fn entry_name(&self, instance: &Instance<'_>) -> String {
        let enabled_flags = self.flags.iter().zip(&instance.flags).filter_map(|(&flag, &value)| value.then_some(flag));
        let parts = [&self.function.sig.ident].into_iter().chain(instance.element).chain(enabled_flags);
        parts.map(|part| part.unraw().to_string().to_lowercase()).collect::<Vec<_>>().join("_")
    }

    /// Items that give the generic parameters their values, and the path of the function with those values.
    fn bind_generics(&self, instance: &Instance<'_>) -> (TokenStream, TokenStream) {
        let (name, flags, values) = (&self.function.sig.ident, &self.flags, &instance.flags);
        let parameter = self.element.iter().map(|parameter| &parameter.ident);
        let element = Vec::from_iter(instance.element);
        let bindings = quote! {
            #(#[allow(dead_code)] type #parameter = #element;)*
            #(#[allow(dead_code)] const #flags: bool = #values;)*
        };
        (bindings, quote!(#name::<#(#element,)* #(#values),*>))
    }

    fn ptx_entry(&self, instance: &Instance<'_>) -> TokenStream {
        let Self { block: [x, y, z], arg_names, arg_types, .. } = self;
        let entry = self.entry_name(instance);
        let (bindings, function) = self.bind_generics(instance);
        let (target, _) = ARCHS[self.options.arch];
        let shared = or_zero(self.options.shared.as_ref());
        let min_blocks = or_zero(self.options.min_blocks.as_ref());
        let min_blocks_sm90a = or_zero(self.options.min_blocks_sm90a.as_ref().or(self.options.min_blocks.as_ref()));
        let args = arg_names.iter().enumerate().map(|(index, name)| {
            if !self.is_constant[index] {
                return quote!(#name);
            }
            // LLVM's naming scheme for an entry's parameters.
            let parameter = format!("{entry}_param_{index}");
            quote!({
                let _ = #name;
                ::warpmat_simt::ptx_constant!(#parameter)
            })
        });
        let assumption =
            (self.options.block.len() < 3).then(|| quote!(unsafe { ::warpmat_simt::expansion::assume_flat_block() };));
        if !needs_entries() {
            // The options' constants and imports still count as used.
            return quote! {
                #[cfg(target_arch = "nvptx64")]
                #[allow(dead_code, unused_variables)]
                const _: () = {
                    #bindings
                    let _ = (#x, #y, #z, #min_blocks, #min_blocks_sm90a, |#(#arg_names: #arg_types),*| -> usize { #shared });
                    let _ = #function;
                };
            };
        }
        quote! {
            #[cfg(target_arch = "nvptx64")]
            const _: () = {
                #bindings
                ::warpmat_simt::ptx_entry!(#entry, [(#x) * (#y) * (#z), #min_blocks, #min_blocks_sm90a, #target], (#(#arg_names: #arg_types),*) {
                    let _host_only_shared_bytes = || -> usize { #shared };
                    #assumption
                    #function(#(#args),*)
                });
            };
        }
    }

    /// An expression for the instance's `&'static Entry`.
    fn host_entry(&self, instance: &Instance<'_>) -> TokenStream {
        let [x, y, z] = &self.block;
        let entry = self.entry_name(instance);
        let (bindings, function) = self.bind_generics(instance);
        let embedded = embedded_ptx(&entry);
        let arch = format_ident!("{}", ARCHS[self.options.arch].1);
        let args = self.is_constant.iter().enumerate().map(|(index, is_constant)| match is_constant {
            true => quote!(::warpmat_simt::Constant::new(args[#index].expose_provenance())),
            false => quote!(*args[#index].cast()),
        });
        let arg_types = &self.arg_types;
        let declaration =
            self.options.is_order_dependent.then(|| quote!(::warpmat_simt::expansion::allow_order_dependence();));
        // Only the GPU's build uses them, but the host's checks them too, and sees that their imports are used.
        let launch_bounds = self.options.min_blocks.iter().chain(&self.options.min_blocks_sm90a);
        quote!({
            #bindings
            const _: () = { #(let _ = #launch_bounds;)* };
            const _: () = ::warpmat_simt::check_parameters(
                &[#(::core::alloc::Layout::new::<#arg_types>()),*],
                ::warpmat_simt::emulator::Arch::#arch,
            );
            static ENTRY: ::warpmat_simt::Entry = ::warpmat_simt::Entry {
                name: #entry,
                block: ::warpmat_simt::emulator::Dim3::new((#x) as u32, (#y) as u32, (#z) as u32),
                arch: ::warpmat_simt::emulator::Arch::#arch,
                native: |args| {
                    #declaration
                    #function(#(unsafe { #args }),*)
                },
                source: ::warpmat_simt::source!(),
                embedded: #embedded,
            };
            &ENTRY
        })
    }

    /// `name::kernel()`. A struct with braces is only a type, so it can share its name with the function.
    fn descriptor(&self) -> TokenStream {
        let Self { function, element, arg_names, arg_types, .. } = self;
        let (name, visibility) = (&function.sig.ident, &function.vis);
        let (flags, count) = (&self.flags, self.flags.len());
        let flag_args: Vec<_> = flags.iter().map(|flag| format_ident!("{}", flag.to_string().to_lowercase())).collect();
        let shared = or_zero(self.options.shared.as_ref());

        let dtype_of = |ty: &Ident| quote!(<#ty as ::warpmat_simt::Scalar>::DTYPE as u32);
        let dtype = element.map_or(quote!(0), |parameter| dtype_of(&parameter.ident));
        let dtypes = self.options.types.iter().map(dtype_of);
        let check_type = element.map(
            |_| quote!(const { assert!(#(#dtype == #dtypes)||*, "this type is not among the kernel's `types(..)`") };),
        );
        let arms = self.instances().map(|instance| {
            let (values, entry) = (&instance.flags, self.host_entry(&instance));
            let instance_dtype = instance.element.map_or(quote!(0), dtype_of);
            quote!([#(#values),*] if __dtype == #instance_dtype => #entry,)
        });

        let doc = format!("The host's handle on the kernel [`{name}()`].");
        quote! {
            #[doc = #doc]
            #[cfg(not(target_arch = "nvptx64"))]
            #[allow(non_camel_case_types)]
            #visibility struct #name {}

            #[cfg(not(target_arch = "nvptx64"))]
            impl #name {
                /// The instance for this type and these flags.
                #[allow(unused_variables, clippy::type_complexity)]
                #visibility fn kernel<#element>(#(#flag_args: bool),*) -> ::warpmat_simt::Kernel<(#(#arg_types,)*)> {
                    #check_type
                    let entry = Self::entry(#dtype, [#(#flag_args),*]);
                    unsafe { ::warpmat_simt::Kernel::new(entry, |&(#(#arg_names,)*)| #shared) }
                }

                /// Not generic, so that the kernel is compiled in its own crate and with that crate's optimisation.
                fn entry(__dtype: u32, __flags: [bool; #count]) -> &'static ::warpmat_simt::Entry {
                    match __flags {
                        #(#arms)*
                        _ => panic!("the flags {__flags:?} are not among the `instances(..)` of {}", stringify!(#name)),
                    }
                }
            }
        }
    }
}

/// An expression for the PTX of `entry`, from the directory that `warpmat_builder::embed` sets. Empty if there is no
/// such file.
fn embedded_ptx(entry: &str) -> TokenStream {
    match env::var("WARPMAT_PTX").map(|directory| format!("{directory}/{entry}.ptx")) {
        Ok(file) if Path::new(&file).is_file() => quote!(::core::include_str!(#file)),
        _ => quote!(""),
    }
}

/// The `A` of `Constant<A>`.
fn constant_inner_type(ty: &Type) -> Option<&Type> {
    get_inner_type(ty, "Constant")
}

/// The `A` of `Wrapper<A, ..>`, if `ty` names `wrapper`.
pub fn get_inner_type<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(ty) = ty else { return None };
    let last = ty.path.segments.last().filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(generics) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = generics.args.first()? { Some(inner) } else { None }
}

fn or_zero(expression: Option<&Expr>) -> TokenStream {
    expression.map_or(quote!(0), |expression| quote!(#expression))
}

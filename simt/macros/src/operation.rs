//! The attributes of safe operations. Each wraps a trait `impl` in `#[kernel]`s that call its `Body`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericArgument, Generics, Ident, ImplItem, ItemFn, ItemImpl, Pat, PathArguments, Result, ReturnType,
    Type, parse_quote,
};

use crate::device;
use crate::kernel::get_inner_type;

/// The most inputs of an operation.
const MAX_INPUTS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Map,
    Stencil,
    Reduce,
    Semiring,
}

impl Form {
    /// For each kernel: the suffix of its name, its argument type, and the name of its flag if it has one.
    fn list_kernels(self, elements: &Type) -> Vec<(&'static str, TokenStream, Option<&'static str>)> {
        let custom = quote!(::warpmat_kernels::custom);
        match self {
            Self::Map => vec![("map", quote!(#custom::map_kernel::MapProblem), Some("FLATTENED"))],
            Self::Stencil => vec![("stencil", quote!(#custom::stencil_kernel::StencilProblem), None)],
            Self::Reduce => vec![
                ("reduce", quote!(#custom::reduce_kernels::ReduceProblem), Some("COLUMNS")),
                ("merge", quote!(#custom::reduce_kernels::MergeProblem), None),
            ],
            Self::Semiring => vec![
                ("product", quote!(::warpmat_kernels::gemm::problem::Problem<#elements>), Some("ALIGNED")),
                ("split_k", quote!(#custom::semiring_kernels::PartialProducts<#elements>), None),
            ],
        }
    }
}

/// `#[map]` or `#[stencil]`: the function, a struct of its uniform parameters with the same name, and that struct's `impl`.
pub fn expand_function(form: Form, options: &TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let (name, visibility, generics) =
        (function.sig.ident.clone(), function.vis.clone(), function.sig.generics.clone());
    let ReturnType::Type(_, output) = function.sig.output.clone() else {
        return Err(Error::new_spanned(&name, "an operation returns an element, or a tuple of them"));
    };
    let (mut fields, mut input_names, mut input_types, mut arguments) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, parameter) in function.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(parameter) = parameter else {
            return Err(Error::new_spanned(&name, "an operation is not a method"));
        };
        if parameter.attrs.extract_if(.., |attribute| attribute.path().is_ident("uniform")).count() == 0 {
            let input = format_ident!("input{index}");
            arguments.push(quote!(#input));
            input_names.push(input);
            input_types.push((*parameter.ty).clone());
        } else if let Pat::Ident(pattern) = &*parameter.pat {
            let field = pattern.ident.clone();
            arguments.push(quote!(self.#field));
            fields.push((field, (*parameter.ty).clone()));
        } else {
            return Err(Error::new_spanned(&parameter.pat, "a `#[uniform]` parameter is a plain name"));
        }
    }
    if !(1..=MAX_INPUTS).contains(&input_names.len()) {
        return Err(Error::new_spanned(&name, "an operation has from 1 to 6 parameters that are not `#[uniform]`"));
    }
    device::rewrite_body(&name, &mut function.block);

    let (field_names, mut field_types): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
    let type_parameter = Vec::from_iter(generics.type_params().map(|parameter| &parameter.ident));
    let is_used = |parameter: &&&Ident| field_types.iter_mut().any(|ty| mentions_type(ty, parameter));
    let struct_parameter = Vec::from_iter(type_parameter.iter().filter(is_used));
    let operation: Type = parse_quote!(#name<#(#struct_parameter),*>);
    let element_types = input_types.iter().map(|ty| get_inner_type(ty, "Window").unwrap_or(ty));
    let (elements, inputs) = (join_in_tuple(element_types), join_in_tuple(&input_types));
    let (pattern, kernels) = (
        join_in_tuple(&input_names),
        generate_kernels(form, options, &generics, &operation, &parse_quote!(#elements))?,
    );
    let (implemented, input_item) = match form {
        Form::Stencil => (quote!(Stencil), quote!(type Input = #inputs;)),
        _ => (quote!(Map), quote!()),
    };
    let doc = format!("The operation [`{name}()`], with its uniform parameters.");
    Ok(quote! {
        #[inline(always)]
        #function

        #[doc = #doc]
        #[allow(non_camel_case_types, missing_docs)]
        #[derive(Clone, Copy, ::warpmat_simt::Param)]
        #[repr(C)]
        #visibility struct #operation { #(#visibility #field_names: #field_types),* }

        impl #generics ::warpmat_kernels::custom::#implemented<#elements> for #operation {
            #input_item
            type Output = #output;

            #[inline(always)]
            fn apply(self, #pattern: #inputs) -> #output {
                #name::<#(#type_parameter),*>(#(#arguments),*)
            }
        }

        #kernels
    })
}

/// `#[reduce]` or `#[semiring]`.
pub fn expand_impl(form: Form, options: &TokenStream, mut item: ItemImpl) -> Result<TokenStream> {
    let last_segment = item.trait_.as_ref().and_then(|implemented| implemented.0.segments.last());
    let Some(PathArguments::AngleBracketed(arguments)) = last_segment.map(|segment| &segment.arguments) else {
        return Err(Error::new_spanned(
            &item.self_ty,
            "expected `impl Reduce<..> for ..` or `impl Semiring<..> for ..`",
        ));
    };
    let Some(GenericArgument::Type(elements)) = arguments.args.first() else {
        return Err(Error::new_spanned(arguments, "expected the type of the elements"));
    };
    let kernels = generate_kernels(form, options, &item.generics, &item.self_ty, elements)?;
    for member in &mut item.items {
        if let ImplItem::Fn(method) = member {
            device::rewrite_body(&method.sig.ident, &mut method.block);
            if !method.attrs.iter().any(|attribute| attribute.path().is_ident("inline")) {
                method.attrs.push(parse_quote!(#[inline(always)]));
            }
        }
    }
    Ok(quote!(#item #kernels))
}

fn generate_kernels(
    form: Form,
    options: &TokenStream,
    generics: &Generics,
    operation: &Type,
    elements: &Type,
) -> Result<TokenStream> {
    let Type::Path(path) = operation else { return Err(Error::new_spanned(operation, "an operation is a struct")) };
    let name =
        path.path.segments.last().map(|segment| segment.ident.unraw().to_string().to_lowercase()).unwrap_or_default();
    if generics.params.len() != generics.type_params().count().min(1) || generics.where_clause.is_some() {
        return Err(Error::new_spanned(
            generics,
            "an operation is generic over at most one type, and has no `where` clause",
        ));
    }
    let (parameter, argument) =
        (Vec::from_iter(&generics.params), Vec::from_iter(generics.type_params().map(|it| &it.ident)));
    let kernels = form.list_kernels(elements).into_iter().enumerate().map(|(index, (suffix, problem, flag))| {
        let body = quote!(<#problem as ::warpmat_kernels::custom::body::Body<#operation, #elements>>);
        let (kernel, probe) = (format_ident!("{name}_{suffix}"), format_ident!("{name}__pure"));
        let flag = Vec::from_iter(flag.map(|flag| format_ident!("{flag}")));
        let (variant, variant_argument) = flag.first().map_or((quote!(false), None), |flag| (quote!(#flag), Some(quote!(_variant))));
        // The builder recognises this entry by its name, checks it and drops it.
        let probe = (index == 0).then(|| {
            quote! {
                #[cfg(target_arch = "nvptx64")]
                #[::warpmat_simt::kernel(block(1), #options)]
                fn #probe #generics(operation: #operation) {
                    #body::probe(operation);
                }
            }
        });
        quote! {
            #probe

            #[::warpmat_simt::kernel(block(::warpmat_kernels::THREADS), shared = #body::SHARED_BYTES, min_blocks = #body::MIN_BLOCKS, #options)]
            fn #kernel<#(#parameter,)* #(const #flag: bool),*>(problem: #problem, operation: #operation) {
                #body::run::<#variant>(problem, operation);
            }

            #[cfg(not(target_arch = "nvptx64"))]
            unsafe impl #generics ::warpmat_kernels::custom::body::Compiled<#problem, #elements> for #operation {
                fn get_kernel(_variant: bool) -> ::warpmat_simt::Kernel<(#problem, Self)> {
                    #kernel::kernel::<#(#argument),*>(#variant_argument)
                }
            }
        }
    });
    Ok(quote! {
        #[allow(non_snake_case, dead_code)]
        const _: () = { #(#kernels)* };
    })
}

/// One item as it is, and several as a tuple.
fn join_in_tuple(items: impl IntoIterator<Item = impl quote::ToTokens>) -> TokenStream {
    match &Vec::from_iter(items)[..] {
        [only] => quote!(#only),
        items => quote!((#(#items),*)),
    }
}

fn mentions_type(ty: &mut Type, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);

    impl VisitMut for Search<'_> {
        fn visit_ident_mut(&mut self, ident: &mut Ident) {
            self.1 |= ident == self.0;
        }
    }

    let mut search = Search(name, false);
    visit_mut::visit_type_mut(&mut search, ty);
    search.1
}

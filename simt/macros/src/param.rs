//! `#[derive(Param)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Meta, Result, Token, parse_quote};

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let repr = match &item.data {
        Data::Struct(data) => {
            for field in &data.fields {
                let ty = &field.ty;
                item.generics.make_where_clause().predicates.push(parse_quote!(#ty: ::warpmat_simt::Param));
            }
            "C"
        }
        Data::Enum(data) if data.variants.iter().all(|variant| variant.fields.is_empty()) => "u32",
        _ => return Err(Error::new_spanned(&item.ident, "a `Param` is a struct, or an enum without fields")),
    };
    let attributes = item.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let hint_lists =
        attributes.map(|attribute| attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    if !hint_lists.flatten().flatten().any(|hint| hint.path().is_ident(repr)) {
        let message = format!("add `#[repr({repr})]`, so that the host and the GPU agree on the layout");
        return Err(Error::new_spanned(&item.ident, message));
    }
    let name = &item.ident;
    item.generics.make_where_clause().predicates.push(parse_quote!(Self: Copy + Send + Sync + 'static));
    let (parameters, arguments, bounds) = item.generics.split_for_impl();
    Ok(quote!(unsafe impl #parameters ::warpmat_simt::Param for #name #arguments #bounds {}))
}

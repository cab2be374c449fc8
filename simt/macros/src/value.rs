//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

pub fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(&item.ident, "a `Value` is a struct"));
    };
    let (members, types) = (data.fields.members(), Vec::from_iter(data.fields.iter().map(|field| &field.ty)));
    for ty in &types {
        item.generics.make_where_clause().predicates.push(parse_quote!(#ty: ::warpmat_simt::Value));
    }
    item.generics.make_where_clause().predicates.push(parse_quote!(Self: Copy));
    let (name, (parameters, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        unsafe impl #parameters ::warpmat_simt::Value for #name #arguments #bounds {
            const SCALAR_COUNT: usize = 0 #(+ <#types as ::warpmat_simt::Value>::SCALAR_COUNT)*;
            const BYTES: usize = 0 #(+ <#types as ::warpmat_simt::Value>::BYTES)*;

            #[inline(always)]
            fn map_scalars(self, map: &mut impl ::warpmat_simt::ScalarMap) -> Self {
                Self { #(#members: ::warpmat_simt::Value::map_scalars(self.#members, map)),* }
            }
        }
    })
}

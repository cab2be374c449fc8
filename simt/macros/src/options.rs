//! The options of `#[kernel(..)]`.

use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, LitStr, Result, Token, parenthesized};

#[derive(Default)]
pub struct Options {
    pub types: Vec<Ident>,
    /// Each is a type, and the flags that are true.
    pub instances: Vec<(Ident, Vec<Ident>)>,
    pub block: Vec<Expr>,
    pub shared: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub min_blocks_sm90a: Option<Expr>,
    pub is_order_dependent: bool,
    /// An index into [`ARCHS`].
    pub arch: usize,
}

/// Each value of `arch`, with its variant of `Arch`.
pub const ARCHS: [(&str, &str); 4] = [("sm_75", "Sm75"), ("sm_80", "Sm80"), ("sm_90", "Sm90"), ("sm_90a", "Sm90a")];

impl Options {
    pub fn parse(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "types" => self.types = parse_list(meta)?,
            "instances" => {
                let content;
                parenthesized!(content in meta.input);
                let lists =
                    content.parse_terminated(Punctuated::<Ident, Token![+]>::parse_separated_nonempty, Token![,])?;
                self.instances =
                    lists.iter().map(|list| (list[0].clone(), list.iter().skip(1).cloned().collect())).collect();
                self.types = self.instances.iter().map(|(element, _)| element.clone()).collect();
            }
            "block" => self.block = parse_list(meta)?,
            "shared" => self.shared = Some(meta.value()?.parse()?),
            "min_blocks" => self.min_blocks = Some(meta.value()?.parse()?),
            "min_blocks_sm90a" => self.min_blocks_sm90a = Some(meta.value()?.parse()?),
            "order_dependent" => self.is_order_dependent = true,
            "arch" => {
                let name = meta.value()?.parse::<LitStr>()?.value();
                let index = ARCHS.iter().position(|&(arch, ..)| arch == name);
                self.arch =
                    index.ok_or_else(|| meta.error("expected \"sm_75\", \"sm_80\", \"sm_90\" or \"sm_90a\""))?;
            }
            _ => {
                return Err(meta.error(
                    "expected `types`, `instances`, `block`, `shared`, `min_blocks`, `min_blocks_sm90a`, \
                     `order_dependent` or `arch`",
                ));
            }
        }
        Ok(())
    }
}

fn parse_list<T: Parse>(meta: &ParseNestedMeta<'_>) -> Result<Vec<T>> {
    let content;
    parenthesized!(content in meta.input);
    Ok(content.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

//! The mdBook preprocessor. It expands a line `{{#items FILE NAME..}}` to those functions of `FILE`, with their docs.
//!
//! The sources need no markers. A missing function fails the build, and so does code written inline in a page.

use std::fs;
use std::io;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use syn::spanned::Spanned;
use syn::{ImplItem, Item};

use crate::shell::get_workspace_root;

/// mdBook's protocol: reads the context and the book as JSON from stdin, and writes the book to stdout.
pub fn run() -> Result<()> {
    let (_context, mut book): (Value, Value) = serde_json::from_reader(io::stdin().lock())?;
    expand_chapters(&mut book)?;
    Ok(serde_json::to_writer(io::stdout().lock(), &book)?)
}

fn expand_chapters(value: &mut Value) -> Result<()> {
    if let Some(Value::String(page)) = value.get_mut("content") {
        *page = expand_page(page)?;
    }
    match value {
        Value::Object(fields) => fields.values_mut().try_for_each(expand_chapters),
        Value::Array(items) => items.iter_mut().try_for_each(expand_chapters),
        _ => Ok(()),
    }
}

fn expand_page(page: &str) -> Result<String> {
    for block in page.split("```").skip(1).step_by(2) {
        let is_allowed = block.starts_with("sh\n") || block.starts_with("text\n{{#include ");
        ensure!(is_allowed, "only `sh` blocks may be inline; other code must be included from a source file:\n{block}");
    }
    let expand_line = |line: &str| {
        let Some(arguments) = line.strip_prefix("{{#items ").and_then(|rest| rest.strip_suffix("}}")) else {
            return Ok(format!("{line}\n"));
        };
        let (file, names) = arguments.split_once(' ').context("expected a file and names")?;
        let source =
            fs::read_to_string(get_workspace_root().join(file)).with_context(|| format!("cannot read {file}"))?;
        let items = names.split(' ').map(|name| extract_function(&source, name).with_context(|| format!("in {file}")));
        Ok(format!("```rust\n// {file}\n{}```\n", items.collect::<Result<Vec<_>>>()?.join("\n")))
    };
    page.lines().map(expand_line).collect()
}

/// The last function or method called `name`, dedented.
fn extract_function(source: &str, name: &str) -> Result<String> {
    let mut found = None;
    for item in syn::parse_file(source)?.items {
        match item {
            Item::Fn(function) if function.sig.ident == name => found = Some(function.span()),
            Item::Impl(block) => {
                let has_name = |item: &&ImplItem| matches!(item, ImplItem::Fn(method) if method.sig.ident == name);
                found = block.items.iter().find(has_name).map(Spanned::span).or(found);
            }
            _ => {}
        }
    }
    let span = found.with_context(|| format!("there is no function `{name}`"))?;
    let lines = source.lines().take(span.end().line).skip(span.start().line - 1);
    Ok(lines.map(|line| format!("{}\n", line.get(span.start().column..).unwrap_or_default())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_excerpt_includes_its_doc_comment() {
        let source = "impl A {\n    fn one() {}\n    /// Two.\n    fn two() {\n\n        2\n    }\n}\n";
        assert_eq!(extract_function(source, "two").unwrap(), "/// Two.\nfn two() {\n\n    2\n}\n");
        assert!(extract_function(source, "three").is_err());
    }

    #[test]
    fn inline_code_in_a_page_is_rejected() {
        assert!(expand_page("```sh\ncargo test\n```\n").is_ok());
        assert!(expand_page("```rust\nlet x = 1;\n```\n").is_err());
    }
}

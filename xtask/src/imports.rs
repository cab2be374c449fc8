//! The check that the modules of each library crate import each other without a cycle.
//!
//! A module is a file. It depends on the file that defines each item whose path it names, through any re-exports.
//! Inline modules, such as tests, and the arguments of macros are not read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

use crate::shell::get_workspace_root;

const CRATES: [&str; 6] = ["builder", "emulator", "host-crate", "kernels-crate", "simt", "simt/macros"];

/// A path's segments. The path of a module starts below the crate root.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// The path of each name that a `use` declares.
    imports: BTreeMap<String, Segments>,
    /// Every path that it names, except in a re-export.
    references: Vec<Segments>,
}

struct Crate(BTreeMap<Segments, Module>);

pub fn check() -> Result<()> {
    for name in CRATES {
        let mut modules = Crate(BTreeMap::new());
        modules.read_directory(&get_workspace_root().join(name).join("src"), &[])?;
        if let Some(cycle) = modules.find_cycle() {
            bail!("{name} has an import cycle: {}", cycle.join(" → "));
        }
    }
    eprintln!("no library crate has an import cycle");
    Ok(())
}

impl Crate {
    fn read_directory(&mut self, directory: &Path, parent: &[String]) -> Result<()> {
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let module =
                if ["lib", "mod"].contains(&&*name) { parent.to_vec() } else { [parent, &[name][..]].concat() };
            if path.is_dir() {
                self.read_directory(&path, &module)?;
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let source = fs::read_to_string(&path)?;
                self.add_module(module, &source).with_context(|| format!("cannot parse {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn add_module(&mut self, path: Segments, source: &str) -> Result<()> {
        self.0.entry(path).or_default().visit_file(&syn::parse_file(source)?);
        Ok(())
    }

    /// The module that defines what `path` names in `module`, or `None` if that is in another crate.
    fn resolve_path(&self, module: &[String], path: &[String]) -> Option<Segments> {
        let mut current = module.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [&current[..], &path[index..=index]].concat();
            match &**segment {
                "crate" => current.clear(),
                "super" => drop(current.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => current = child,
                _ => {
                    // `use name;` and `use name::name;` start with their own name, and refer to another crate.
                    return match self.0.get(&current)?.imports.get(segment) {
                        Some(import) if import[0] == *segment => None,
                        Some(import) => self.resolve_path(&current, &[import, &path[index + 1..]].concat()),
                        None => (index > 0).then_some(current),
                    };
                }
            }
        }
        // A bare module name, or a local variable that has one, uses no item.
        None
    }

    /// The modules of one cycle, with the first repeated at the end.
    fn find_cycle(&self) -> Option<Vec<String>> {
        let mut finished = BTreeSet::new();
        let cycle = self.0.keys().find_map(|module| self.search_from(module, &mut Vec::new(), &mut finished))?;
        Some(cycle.iter().map(|module| if module.is_empty() { "crate".into() } else { module.join("::") }).collect())
    }

    /// Depth-first search. `stack` holds the modules that lead to `module`.
    fn search_from(
        &self,
        module: &Segments,
        stack: &mut Vec<Segments>,
        finished: &mut BTreeSet<Segments>,
    ) -> Option<Vec<Segments>> {
        if let Some(start) = stack.iter().position(|ancestor| ancestor == module) {
            return Some([&stack[start..], &stack[start..=start]].concat());
        }
        if finished.contains(module) {
            return None;
        }
        stack.push(module.clone());
        let references = self.0.get(module).into_iter().flat_map(|source| &source.references);
        let dependencies = BTreeSet::from_iter(references.filter_map(|path| self.resolve_path(module, path)));
        let cycle =
            dependencies.iter().filter(|&next| next != module).find_map(|next| self.search_from(next, stack, finished));
        finished.extend(stack.pop());
        cycle
    }
}

impl Module {
    fn add_use_tree(&mut self, prefix: &[String], tree: &UseTree, is_reexport: bool) {
        let extend = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(tree) => return self.add_use_tree(&extend(&tree.ident), &tree.tree, is_reexport),
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use_tree(prefix, tree, is_reexport));
            }
            UseTree::Name(tree) if tree.ident == "self" => (prefix[prefix.len() - 1].clone(), prefix.to_vec()),
            UseTree::Name(tree) => (tree.ident.to_string(), extend(&tree.ident)),
            UseTree::Rename(tree) => (tree.rename.to_string(), extend(&tree.ident)),
            UseTree::Glob(_) => ("*".into(), [prefix, &["*".into()]].concat()),
        };
        if !is_reexport {
            self.references.push(path.clone());
        }
        self.imports.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use_tree(&[], &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.references.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_cycle(files: &[(&str, &str)]) -> Option<String> {
        let mut modules = Crate(BTreeMap::new());
        for (path, source) in files {
            modules.add_module(path.split_terminator("::").map(String::from).collect(), source).unwrap();
        }
        modules.find_cycle().map(|cycle| cycle.join(" "))
    }

    #[test]
    fn cycles_are_found_through_reexports_and_inline_paths() {
        let root = ("", "pub use a::A; pub use b::B;");
        let cycle = find_cycle(&[root, ("a", "use crate::B;"), ("b", "fn f() { crate::A::new(); }")]);
        assert_eq!(cycle.as_deref(), Some("a b a"));
        let cycle = find_cycle(&[("a", "fn f() { c::g() }"), ("a::c", "use super::{f, g as h};")]);
        assert_eq!(cycle.as_deref(), Some("a a::c a"));
    }

    #[test]
    fn reexports_tests_and_other_crates_form_no_cycle() {
        let root = ("", "pub use a::A; pub use b::B; pub struct Base;");
        let b = ("b", "use crate::Base; use other::other; fn f(a: u8) { other(a) } mod tests { use crate::A; }");
        assert_eq!(find_cycle(&[root, ("a", "use crate::{B, Base};"), b]), None);
    }
}

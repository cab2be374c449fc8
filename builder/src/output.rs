//! The directory of PTX files that a host program embeds.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::ptx::BANNER;
use crate::{Error, Module};

/// The files that hold `modules`, by name: `ENTRY.ptx` for each, and `index.rs`.
///
/// `include!("index.rs")` is a `&[(&str, &str)]` of entry names and their PTX, sorted by name.
pub fn files(modules: &[Module]) -> BTreeMap<String, String> {
    let rows =
        modules.iter().map(|Module { entry, .. }| format!("    (\"{entry}\", include_str!(\"{entry}.ptx\")),\n"));
    let index = format!("{BANNER}\n&[\n{}]\n", String::from_iter(rows));
    let sources = modules.iter().map(|module| (format!("{}.ptx", module.entry), module.ptx.clone()));
    sources.chain([("index.rs".to_owned(), index)]).collect()
}

/// Updates `directory` to contain `modules`. It removes only files that carry the builder's banner.
pub(crate) fn write_modules(directory: &Path, modules: &[Module]) -> Result<(), Error> {
    let files = files(modules);
    fs::create_dir_all(directory).map_err(Error::from_io(directory))?;
    for entry in fs::read_dir(directory).map_err(Error::from_io(directory))? {
        let entry = entry.map_err(Error::from_io(directory))?;
        let (path, name) = (entry.path(), entry.file_name());
        let is_stale = name.to_str().is_some_and(|name| name.ends_with(".ptx") && !files.contains_key(name));
        if is_stale && fs::read_to_string(&path).is_ok_and(|text| text.starts_with(BANNER)) {
            fs::remove_file(&path).map_err(Error::from_io(&path))?;
        }
    }
    for (name, text) in files {
        // Skip unchanged files, so that the host crate is not rebuilt.
        let path = directory.join(name);
        if !fs::read_to_string(&path).is_ok_and(|old| old == text) {
            fs::write(&path, text).map_err(Error::from_io(&path))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_modules_removes_only_stale_generated_files() {
        let directory = tempfile::tempdir().unwrap();
        let create_module = |entry: &str| Module {
            entry: entry.into(),
            source: "k:1".into(),
            target: "sm_75",
            ptx: format!("{BANNER}\n"),
        };
        write_modules(directory.path(), &[create_module("old")]).unwrap();
        fs::write(directory.path().join("mine.ptx"), ".version 6.3").unwrap();
        write_modules(directory.path(), &[create_module("new")]).unwrap();

        let mut names: Vec<_> = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["index.rs", "mine.ptx", "new.ptx"]);
    }
}

//! A generated crate around one module of a program, so that the device build sees none of its host code.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::{CargoOpt, Metadata, MetadataCommand, Package};

use crate::Error;
use crate::cargo::Options;
use crate::toolchain::get_cargo_path;

/// The module path of the directory that holds the module. It replaces the program's crate name in source locations.
pub(crate) const ROOT_PATH: &str = "warpmat_device_code::root";

/// The crates that the module may use, besides `core`.
const DEPENDENCIES: [&str; 2] = ["warpmat-simt", "warpmat-kernels"];

/// Writes the crate for the module in `file` of the package of `options` to `directory`. Returns its manifest's path.
pub(crate) fn create_crate(options: &Options, file: &Path, directory: &Path, host: &str) -> Result<PathBuf, Error> {
    let features = Vec::from_iter(options.features.iter().flat_map(|list| list.split_terminator(',')));
    let metadata = MetadataCommand::new()
        .cargo_path(get_cargo_path())
        .manifest_path(&options.manifest_path)
        .features(CargoOpt::NoDefaultFeatures)
        .features(CargoOpt::SomeFeatures(features.iter().map(|&feature| feature.into()).collect()))
        .other_options([format!("--filter-platform={host}")])
        .exec()?;
    file.metadata().map_err(Error::from_io(file))?;
    fs::create_dir_all(directory).map_err(Error::from_io(directory))?;
    let lock_file = metadata.workspace_root.join("Cargo.lock").into_std_path_buf();
    let files = [
        ("Cargo.toml", format_manifest(&metadata, &features)?),
        ("lib.rs", format_root(file)?),
        // So that the device build has the program's versions of `half` and the like.
        ("Cargo.lock", fs::read_to_string(&lock_file).map_err(Error::from_io(&lock_file))?),
    ];
    for (name, text) in files {
        fs::write(directory.join(name), text).map_err(Error::from_io(directory))?;
    }
    Ok(directory.join("Cargo.toml"))
}

fn format_manifest(metadata: &Metadata, features: &[&str]) -> Result<String, Error> {
    let package = metadata.root_package().ok_or_else(|| Error::Output("cargo reported no package".into()))?;
    let is_dependency = |candidate: &&Package| {
        DEPENDENCIES.contains(&candidate.name.as_str())
            && package.dependencies.iter().any(|it| *candidate.name == it.name && it.req.matches(&candidate.version))
    };
    // A published crate names the others by version, which must resolve to the same copies as these paths.
    let is_published = |candidate: &&Package| {
        candidate.name.starts_with("warpmat-") && candidate.manifest_path.with_added_extension("orig").exists()
    };
    let format_entry = |package: &Package| {
        let directory = package.manifest_path.parent().map(|path| quote_toml(path.as_str())).unwrap_or_default();
        format!("{} = {{ path = {directory} }}\n", package.name)
    };
    Ok(format!(
        "[package]\nname = \"warpmat-device-code\"\nedition = \"{}\"\n\n[lib]\npath = \"lib.rs\"\n\n[workspace]\n\n\
         [features]\n{}\n[dependencies]\n{}\n[patch.crates-io]\n{}",
        package.edition,
        String::from_iter(features.iter().map(|feature| format!("{} = []\n", quote_toml(feature)))),
        String::from_iter(metadata.packages.iter().filter(is_dependency).map(format_entry)),
        String::from_iter(metadata.packages.iter().filter(is_published).map(format_entry)),
    ))
}

fn quote_toml(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' | '\0'..' ' | '\x7f' => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

/// With `#[path]` on the enclosing module, the module finds its own submodules where the host's build does.
fn format_root(file: &Path) -> Result<String, Error> {
    let module = if file.ends_with("mod.rs") { file.with_file_name("") } else { file.with_extension("") };
    let name = module.file_name().and_then(|name| name.to_str());
    let (Some(name), Some(directory)) = (name, module.parent().and_then(Path::to_str)) else {
        return Err(Error::Output(format!("{} is not the UTF-8 path of a module", file.display())));
    };
    Ok(format!(
        "#![no_std]\n#![allow(warnings)]\n#[path = {directory:?}]\nmod root {{ pub mod {name}; }}\nuse root::{name};\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_named_after_its_file_or_directory() {
        for file in ["/my \"work\"/src/gpu.rs", "/my \"work\"/src/gpu/mod.rs"] {
            let root = format_root(Path::new(file)).unwrap();
            assert!(root.contains("#[path = \"/my \\\"work\\\"/src\"]\nmod root { pub mod gpu; }"), "{root}");
        }
    }

    #[test]
    fn a_path_stays_one_toml_string() {
        assert_eq!(quote_toml("C:\\é\"\n"), r#""C:\u005cé\u0022\u000a""#);
    }
}

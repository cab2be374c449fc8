//! The build script of a kernel crate.

use std::path::{Path, PathBuf};
use std::{env, process};

use crate::cargo::{self, Artifacts, Options};
use crate::error::FALLBACK_VARIABLE;
use crate::{Error, Module, output, wrapper};

/// Compiles the calling build script's library for the GPU, and embeds each kernel's PTX in that kernel.
///
/// ```no_run
/// fn main() {
///     warpmat_builder::embed();
/// }
/// ```
///
/// It compiles PTX only if the crate has an enabled feature named `cuda`. The device build uses the host build's
/// features, and reruns when one of its input files changes. On failure it exits the build script, printing the
/// compiler's diagnostics or the missing component.
///
/// Without that feature it type-checks the library as device code, which needs no `rust-src`, and reports any errors as
/// warnings. So `cargo check` shows that a kernel would not compile for a GPU.
#[expect(clippy::needless_doctest_main, reason = "the example is a whole build script")]
pub fn embed() {
    run_build_script(None);
}

/// As [`embed()`], for one top-level module of a program or a library whose other modules are host code.
///
/// ```no_run
/// fn main() {
///     warpmat_builder::embed_module("src/kernels.rs");
/// }
/// ```
///
/// `file` is relative to the package. The module and its submodules use only each other, `core`, `warpmat-simt` and
/// `warpmat-kernels`.
#[expect(clippy::needless_doctest_main, reason = "the example is a whole build script")]
pub fn embed_module(file: &str) {
    run_build_script(Some(file));
}

fn run_build_script(module_file: Option<&str>) {
    println!("cargo::rerun-if-env-changed={}", FALLBACK_VARIABLE);
    // A kernel crate may also be built for the GPU without the builder.
    if get_cargo_variable("TARGET") != cargo::TARGET
        && let Err(error) = build_device_code(module_file)
    {
        eprintln!("error: {error}");
        process::exit(1);
    }
}

fn build_device_code(module_file: Option<&str>) -> Result<(), Error> {
    let [out_dir, package_directory] = ["OUT_DIR", "CARGO_MANIFEST_DIR"].map(get_cargo_variable).map(PathBuf::from);
    let (features, host) = (env::var("CARGO_CFG_FEATURE").unwrap_or_default(), get_cargo_variable("HOST"));
    let has_cuda = features.split(',').any(|feature| feature == "cuda");
    let target_dir = Some(derive_target_directory(&out_dir));
    let mut options = Options {
        target_dir,
        features: Some(features),
        reports_panics: true,
        ..Options::new(package_directory.clone())
    };

    let root = PathBuf::from(cargo::read_metadata(&options)?.workspace_root);
    // The lock file covers the sources of all dependencies but those by path.
    watch_files([options.manifest_path.clone(), root.join("Cargo.toml"), root.join("Cargo.lock")]);
    if let Some(file) = module_file {
        options.manifest_path =
            wrapper::create_crate(&options, &package_directory.join(file), &out_dir.join("crate"), &host)?;
    }
    if has_cuda {
        return compile_and_embed(&options, &out_dir);
    }
    // A failed check lists no sources, so this watches all of them.
    let source_directory = package_directory.join(module_file.unwrap_or("src/lib.rs")).with_file_name("");
    watch_files([source_directory].into_iter().filter(|directory| directory.is_dir()));
    if let Some(errors) = cargo::check_on_host(&options, &host)? {
        println!("cargo::warning=these kernels would not compile for a GPU:");
        errors.lines().for_each(|line| println!("cargo::warning={line}"));
    }
    Ok(())
}

fn compile_and_embed(options: &Options, out_dir: &Path) -> Result<(), Error> {
    let artifacts = cargo::compile(options)?;
    let mut modules = artifacts.read_modules()?;
    for Module { ptx, source, .. } in &mut modules {
        *ptx += &format!("// {}", source.strip_prefix(wrapper::ROOT_PATH).unwrap_or(source)); // For `Entry::ptx`.
    }
    let ptx_directory = out_dir.join("ptx");
    output::write_modules(&ptx_directory, &modules)?;
    println!("cargo::rustc-env=WARPMAT_PTX={}", ptx_directory.display()); // For `#[kernel]`.
    watch_inputs(&artifacts, out_dir)
}

fn watch_files(files: impl IntoIterator<Item = PathBuf>) {
    files.into_iter().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
}

fn get_cargo_variable(variable: &str) -> String {
    env::var(variable)
        .unwrap_or_else(|error| panic!("`embed` must run in a build script, where cargo sets {variable}: {error}"))
}

/// `target/ptx` for `target/PROFILE/build/..`. All profiles and crates share it, so that `core` is compiled once.
fn derive_target_directory(out_dir: &Path) -> PathBuf {
    let build = out_dir.ancestors().find(|ancestor| ancestor.ends_with("build"));
    build.and_then(|build| build.ancestors().nth(2)).unwrap_or(out_dir).join("ptx")
}

/// Tells cargo to rerun the build script when any input of the PTX changes.
fn watch_inputs(artifacts: &Artifacts, out_dir: &Path) -> Result<(), Error> {
    // Cargo lists the sources of the crate and of its path dependencies. Those in `out_dir` are written by each run.
    let sources = parse_prerequisites(&cargo::read_file(&artifacts.library.with_extension("d"))?);
    watch_files(sources.into_iter().filter(|file| !file.starts_with(out_dir)));
    // rustc lists the variables that `env!` has read.
    let dep_info = cargo::read_file(&artifacts.assembly.with_extension("d"))?;
    for variable in dep_info.lines().filter_map(|line| line.strip_prefix("# env-dep:")?.split('=').next()) {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    Ok(())
}

/// The prerequisites of a Makefile rule. A space in a file name is escaped with a backslash.
fn parse_prerequisites(rule: &str) -> Vec<PathBuf> {
    rule.replace("\\ ", "\0").split_whitespace().skip(1).map(|file| file.replace('\0', " ").into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_target_directory_is_a_sibling_of_the_profiles() {
        assert_eq!(
            derive_target_directory(Path::new("/build/target/debug/build/k/0f/out")),
            Path::new("/build/target/ptx")
        );
        assert_eq!(derive_target_directory(Path::new("/sandbox/out")), Path::new("/sandbox/out/ptx"));
    }

    #[test]
    fn prerequisites_may_contain_escaped_spaces() {
        let files = parse_prerequisites("/my\\ work/libk.a: /my\\ work/lib.rs /simt/view.rs\n");
        assert_eq!(files, [Path::new("/my work/lib.rs"), Path::new("/simt/view.rs")]);
    }
}

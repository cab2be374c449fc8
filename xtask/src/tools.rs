//! Finds the tools outside the Rust toolchain: installed ones if present, and otherwise from conda-forge.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use warpmat_builder::Toolchain;

use crate::shell::{create_command, get_workspace_root, run};

/// The compiler of the committed PTX: the newest whose `rust-src` is on conda-forge. `.cargo/config.toml` names it too.
const PTX_RUST_VERSION: &str = "1.96.0";
const CUDA_VERSION: &str = "13.0";

pub fn set_up() -> Result<()> {
    ensure_cuda_dependencies()?;
    get_pinned_toolchain()?;
    find_ptxas()?;
    [find_python_tool("ruff"), find_python_tool("mypy"), find_book_tool("mdbook"), find_book_tool("lychee")]
        .into_iter()
        .try_for_each(|tool| tool.map(drop))
}

/// Installs the dependencies of the `cuda` feature at the paths that `.cargo/config.toml` specifies.
pub fn ensure_cuda_dependencies() -> Result<()> {
    get_kernel_toolchain()?;
    ensure_libcuda()
}

/// The toolchain that a user's build would pick: the current one if it has `rust-src`, and else the pinned one.
pub fn get_kernel_toolchain() -> Result<Toolchain> {
    let current = Toolchain::current();
    if current.check().is_ok() { Ok(current) } else { get_pinned_toolchain() }
}

/// The compiler of the committed PTX, with `rust-src`.
pub fn get_pinned_toolchain() -> Result<Toolchain> {
    let is_pinned = |toolchain: &Toolchain| {
        let version = toolchain.get_version().unwrap_or_default();
        version.split(' ').nth(1) == Some(PTX_RUST_VERSION) && toolchain.check().is_ok()
    };
    if let Some(toolchain) = env::var_os("WARPMAT_TOOLCHAIN").map(|bin| Toolchain::at(bin.as_ref())).filter(is_pinned) {
        return Ok(toolchain);
    }
    let packages = format!("rust={PTX_RUST_VERSION} rust-src={PTX_RUST_VERSION}");
    let manual_step = format!("Rust {PTX_RUST_VERSION} with rust-src and set WARPMAT_TOOLCHAIN to its `bin` directory");
    Ok(Toolchain::at(
        &ensure_conda_environment(&format!("rust-{PTX_RUST_VERSION}"), &packages, &manual_step)?.join("bin"),
    ))
}

pub fn find_ptxas() -> Result<PathBuf> {
    let find_in_toolkits =
        || list_toolkit_directories().map(|toolkit| toolkit.join("bin/ptxas")).find(|path| path.is_file());
    match which::which("ptxas").ok().or_else(find_in_toolkits) {
        Some(path) => Ok(path),
        None => Ok(ensure_cuda_tools()?.join("bin/ptxas")),
    }
}

/// Puts a `libcuda.so` where `.cargo/config.toml` tells `cust` to look. Linking needs no more than a stub.
fn ensure_libcuda() -> Result<()> {
    let directory = get_workspace_root().join("target/tools/link/lib64");
    if directory.join("libcuda.so").is_file() {
        return Ok(());
    }
    let stubs = list_toolkit_directories().map(|toolkit| toolkit.join("lib64/stubs/libcuda.so"));
    let drivers =
        ["/usr/lib/x86_64-linux-gnu", "/usr/lib64"].map(|directory| Path::new(directory).join("libcuda.so.1"));
    let library = match stubs.chain(drivers).find(|path| path.is_file()) {
        Some(path) => path,
        None => ensure_cuda_tools()?.join("targets/x86_64-linux/lib/stubs/libcuda.so"),
    };
    fs::create_dir_all(&directory)?;
    fs::copy(&library, directory.join("libcuda.so")).with_context(|| format!("cannot copy {}", library.display()))?;
    Ok(())
}

/// `ruff` or `mypy`.
pub fn find_python_tool(name: &str) -> Result<PathBuf> {
    find_program(name, || ensure_conda_environment("python", "ruff mypy", "ruff and mypy (`pip install ruff mypy`)"))
}

/// `mdbook`, or the link checker `lychee`.
pub fn find_book_tool(name: &str) -> Result<PathBuf> {
    find_program(name, || {
        ensure_conda_environment("book", "mdbook=0.5 lychee", "mdbook and lychee (`cargo install mdbook lychee`)")
    })
}

/// Finds `name` on the `PATH`, or else in the conda `environment`.
fn find_program(name: &str, environment: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    which::which(name).or_else(|_| Ok(environment()?.join("bin").join(name)))
}

fn list_toolkit_directories() -> impl Iterator<Item = PathBuf> {
    let from_environment = ["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    from_environment.chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
}

fn ensure_cuda_tools() -> Result<PathBuf> {
    let packages = format!("cuda-nvcc-tools={CUDA_VERSION} cuda-driver-dev_linux-64={CUDA_VERSION}");
    ensure_conda_environment(&format!("cuda-{CUDA_VERSION}"), &packages, "the CUDA toolkit (for ptxas and libcuda.so)")
}

/// The prefix of a conda environment with `packages`, which is created on first use.
fn ensure_conda_environment(name: &str, packages: &str, manual_step: &str) -> Result<PathBuf> {
    let prefix = get_workspace_root().join("target/tools").join(name);
    let completion_marker = prefix.join(".finished");
    if !completion_marker.exists() {
        let micromamba = which::which("micromamba").ok().with_context(|| {
            format!("install {manual_step}, or install micromamba and this command will fetch it from conda-forge")
        })?;
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?; // An earlier attempt was interrupted.
        }
        let args = format!("create --yes --quiet --override-channels --channel conda-forge {packages} --prefix");
        run(create_command(micromamba, &args).arg(&prefix))?;
        fs::write(completion_marker, "")?;
    }
    Ok(prefix)
}

//! Installing warpmat as a user would: from its packages, and from a git URL.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{MetadataCommand, Package};

use crate::project::Project;
use crate::shell::{self, capture_output, create_cargo_command, create_command, get_workspace_root};
use crate::{template, tools};

/// The package size limit of crates.io.
const MAX_BYTES: u64 = 10_000_000;

/// The expected output of the README's example.
const EXPECTED_OUTPUT: &str = "(2, 3) 20895 [";

pub fn check() -> Result<()> {
    tools::ensure_cuda_dependencies()?;
    let metadata = MetadataCommand::new().current_dir(get_workspace_root()).no_deps().exec()?;
    let published = Vec::from_iter(metadata.packages.iter().filter(|package| package.publish.is_none()));
    let selection: String = published.iter().map(|package| format!(" --package {}", package.name)).collect();
    // `unpack_package` checks the metadata. Cargo would warn that there is no homepage.
    shell::run(&mut create_cargo_command(&format!(
        "package --no-verify --no-metadata --allow-dirty --target-dir target{selection}"
    )))?;

    published.iter().try_for_each(|package| unpack_package(package))?;
    for package in &published {
        let project = Project(get_package_directory(package));
        let patch = create_patch(&published, get_dependency_names(package));
        project.edit_file("Cargo.toml", |manifest| manifest + &patch)?;
        build_docs(&project, package)?;
    }
    let warpmat = published.iter().find(|package| package.name == "warpmat").context("warpmat is not published")?;
    Project(get_package_directory(warpmat)).expect_output("test --doc Readme", "ok. 1 passed")?;

    let (temp_directory, version) = (tempfile::tempdir()?, format!("version = \"{}\"", warpmat.version));
    run_readme_example(&temp_directory.path().join("packages"), &version, &create_patch(&published, ["warpmat"]))?;
    let kernels = template::create_from(&temp_directory.path().join("template"), |_| version.clone())?;
    kernels.edit_file("Cargo.toml", |manifest| manifest + &create_patch(&published, ["warpmat", "warpmat-builder"]))?;
    run_and_link(&kernels, template::EXPECTED_OUTPUT)?;

    run_readme_example(
        &temp_directory.path().join("git"),
        &format!("git = 'file://{}'", create_git_snapshot()?.display()),
        "",
    )?;
    eprintln!("the packages and a git URL both install, with and without `cuda`");
    Ok(())
}

fn get_dependency_names(package: &Package) -> impl Iterator<Item = &str> {
    package.dependencies.iter().map(|dependency| &*dependency.name)
}

/// A manifest section that patches crates.io with the local packages that `roots` need. Cargo warns of any other.
fn create_patch<'a>(published: &[&'a Package], roots: impl IntoIterator<Item = &'a str>) -> String {
    let (mut pending, mut lines) = (Vec::from_iter(roots), BTreeSet::new());
    while let Some(name) = pending.pop() {
        if let Some(package) = published.iter().find(|package| package.name == name)
            && lines.insert(format!("{name} = {{ path = '{}' }}\n", get_package_directory(package).display()))
        {
            pending.extend(get_dependency_names(package));
        }
    }
    format!("\n[patch.crates-io]\n{}", String::from_iter(lines))
}

fn get_package_directory(package: &Package) -> PathBuf {
    get_workspace_root().join(format!("target/package/{}-{}", package.name, package.version))
}

/// Checks the package's metadata and size, and unpacks it to its directory.
fn unpack_package(package: &Package) -> Result<()> {
    let Package { name, description, license, keywords, categories, .. } = package;
    let has_metadata = description.is_some() && license.is_some() && !keywords.is_empty() && !categories.is_empty();
    ensure!(has_metadata, "{name} needs a description, a licence, keywords and categories");

    let directory = get_package_directory(package);
    let archive = directory.with_added_extension("crate");
    let bytes = fs::metadata(&archive)?.len();
    ensure!(bytes < MAX_BYTES, "{name} has {bytes} bytes; the limit is {MAX_BYTES}");
    shell::recreate_directory(&directory)?;
    // Every file in the archive has the same old mtime, which would hide changes from cargo. `-m` resets it.
    shell::run(create_command("tar", "-xzm --strip-components 1 -f").arg(archive).current_dir(&directory))?;
    for file in ["README.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        ensure!(directory.join(file).is_file(), "{name} has no {file}");
    }
    Ok(())
}

/// As docs.rs does: with the features in the package's metadata, and no CUDA.
fn build_docs(project: &Project, package: &Package) -> Result<()> {
    let mut doc = project.create_cargo_command("doc --no-deps");
    for feature in package.metadata["docs"]["rs"]["features"].as_array().into_iter().flatten() {
        doc.arg("--features").args(feature.as_str());
    }
    shell::run(doc.env("RUSTDOCFLAGS", "--deny warnings").env("CUDA_LIBRARY_PATH", ""))
}

fn run_readme_example(directory: &Path, source: &str, patch: &str) -> Result<()> {
    run_and_link(&create_readme_project(directory, source, patch)?, EXPECTED_OUTPUT)
}

/// Creates a project from the README's example, with `source` as its warpmat dependency.
pub fn create_readme_project(directory: &Path, source: &str, patch: &str) -> Result<Project> {
    let readme = fs::read_to_string(get_workspace_root().join("README.md"))?;
    let example =
        readme.split("```").find_map(|block| block.strip_prefix("rust")).context("the README has no example")?;
    let project = Project::new(directory)?;
    let manifest = format!(
        "package = {{ name = 'reader', edition = '2024', rust-version = '1.100' }}\n\
         features = {{ cuda = ['warpmat/cuda'] }}\n\
         dependencies = {{ warpmat = {{ {source} }} }}\n{patch}"
    );
    fs::write(directory.join("Cargo.toml"), manifest)?;
    fs::create_dir(directory.join("src"))?;
    fs::write(directory.join("src/main.rs"), example)?;
    Ok(project)
}

/// The `cuda` build is only linked, since it cannot start on a machine without the driver.
fn run_and_link(project: &Project, expected_output: &str) -> Result<()> {
    project.expect_output("run", expected_output)?;
    project.expect_output("build --features cuda", "")
}

/// Commits the working tree to a new repository. The hash is deterministic, so cargo can reuse its cached build.
fn create_git_snapshot() -> Result<PathBuf> {
    let repository = get_workspace_root().join("target/snapshot.git");
    shell::recreate_directory(&repository)?;
    for args in ["init --quiet", "add --all", "commit --quiet --no-verify --no-gpg-sign --message snapshot"] {
        let mut git = create_command("git", args);
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", get_workspace_root()).env_remove("GIT_INDEX_FILE");
        for role in ["AUTHOR", "COMMITTER"] {
            let fields = [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "2000-01-01T00:00:00Z")];
            git.envs(fields.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
        }
        capture_output(&mut git)?;
    }
    Ok(repository)
}

//! Builds a directory that runs the suite, the examples and the benchmarks on a GPU machine without Rust.

use std::fs;

use anyhow::{Result, ensure};
use cargo_metadata::Message;

use crate::shell::{self, capture_output, create_cargo_command, create_command, get_workspace_root};
use crate::tools;

const MAX_BYTES: u64 = 50_000_000;

const TARGETS: &str =
    "--test suite --test memory --examples --bench operations --bin worker --bin probe --bin tune --bin course";

pub fn build() -> Result<()> {
    tools::ensure_cuda_dependencies()?;
    let directory = get_workspace_root().join("target/bundle");
    shell::recreate_directory(&directory)?;

    let build = format!("build --profile stripped --features cuda {TARGETS} --message-format json-render-diagnostics");
    let mut programs = Vec::new();
    let template_build = "build --release --config profile.release.strip=true --features cuda --target-dir target \
                          --manifest-path template/Cargo.toml --message-format json-render-diagnostics";
    let messages = [
        capture_output(&mut create_cargo_command(&build))?,
        capture_output(&mut create_cargo_command(template_build))?,
    ]
    .concat();
    for message in Message::parse_stream(&messages[..]) {
        if let Message::CompilerArtifact(artifact) = message?
            && let Some(executable) = artifact.executable
        {
            fs::copy(executable, directory.join(&artifact.target.name))?;
            programs.push(artifact.target.name);
        }
    }
    // Each program embeds all the PTX. The dictionary spans several programs, so that is stored about once.
    let mut tar = create_command("tar", "-cJf programs.tar.xz");
    shell::run(tar.env("XZ_OPT", "--threads=1 --lzma2=preset=1,dict=64MiB").args(&programs).current_dir(&directory))?;
    programs.iter().try_for_each(|name| fs::remove_file(directory.join(name)))?;

    let mut total_bytes = fs::metadata(directory.join("programs.tar.xz"))?.len();
    for entry in fs::read_dir(get_workspace_root().join("benches"))? {
        let entry = entry?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| ["py", "txt", "md", "cu"].iter().any(|expected| extension == *expected))
        {
            total_bytes += fs::copy(entry.path(), directory.join(entry.file_name()))?;
        }
    }
    total_bytes += fs::copy(get_workspace_root().join("xtask/bundle-run.sh"), directory.join("run"))?;
    ensure!(total_bytes < MAX_BYTES, "the bundle has {total_bytes} bytes; the limit is {MAX_BYTES}");
    eprintln!(
        "{} ({} MB): copy it to a GPU machine and start `./run` there",
        directory.display(),
        total_bytes / 1_000_000
    );
    Ok(())
}

//! The template of a user's project: copying it, and checking that a copy works.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;

use crate::project::Project;
use crate::shell::{self, capture_output, get_workspace_root};
use crate::{ptx, tools};

/// The expected end of the template program's output.
pub const EXPECTED_OUTPUT: &str = "transposed:\n[[102, 108],\n [104, 110],\n [106, 112]]\n";

/// The file that [`check`] adds to a project.
const PATTERNS_FILE: &str = "src/kernels/shapes.rs";

/// Creates a project in `directory` that depends on this checkout.
pub fn create(directory: &Path) -> Result<Project> {
    let checkout = get_workspace_root().display().to_string().replace('\\', "/");
    create_from(directory, |path| format!("path = \"{checkout}/{path}\""))
}

/// Creates a project in `directory`. `source` maps each warpmat crate's directory name to its dependency source.
pub fn create_from(directory: &Path, source: impl Fn(&str) -> String) -> Result<Project> {
    let project = Project::new(directory)?;
    copy_sources(&get_workspace_root().join("template"), directory)?;
    for path in ["host-crate", "builder", "kernels-crate", "simt"] {
        project
            .edit_file("Cargo.toml", |manifest| manifest.replace(&format!("path = \"../{path}\""), &source(path)))?;
    }
    Ok(project)
}

fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if name == "target" || name == "Cargo.lock" {
            continue;
        }
        if from.is_file() { fs::copy(from, to).map(drop)? } else { copy_sources(&from, &to)? }
    }
    Ok(())
}

/// Tests a copy outside the checkout: on the emulator, built for a GPU, after an edit, and with compile errors.
pub fn check() -> Result<()> {
    tools::ensure_cuda_dependencies()?;
    let temp_directory = tempfile::tempdir()?;
    let project = create(&temp_directory.path().join("my project"))?;

    for (setting, device) in [("emulator", "emulator"), ("", "checker")] {
        let stdout =
            String::from_utf8(capture_output(project.create_cargo_command("run").env("WARPMAT_DEVICE", setting))?)?;
        let has_softplus = stdout.starts_with("softplus: [[0.127, 0.693, 2.127]]");
        ensure!(
            has_softplus && stdout.contains(device) && stdout.ends_with(EXPECTED_OUTPUT),
            "the template printed:\n{stdout}"
        );
    }
    ensure!(project.build("")?.ptx_directory.is_none(), "a build for the emulator compiled PTX");
    check_device_errors(&project)?;

    shell::run(&mut project.create_cargo_command("clippy --workspace --features cuda -- --deny warnings"))?;
    let build = project.build("--features cuda")?;
    ptx::check_instruction_count("transpose_f32", &build.read_ptx("transpose_f32")?, "bar.sync", 1)?;
    ptx::assemble_for_each_gpu(&tools::find_ptxas()?, "template", "sm_75", &build.read_ptx("axpy_i32")?)?;
    ensure!(project.build("--features cuda")?.was_fresh, "a second build recompiled unchanged sources");

    fs::copy(
        get_workspace_root().join(ptx::BARRIER_PATTERNS_CRATE).join("src/intrinsics.rs"),
        project.0.join(PATTERNS_FILE),
    )?;
    project.edit_file("src/kernels.rs", |source| source + "pub mod shapes;\n")?;
    let build = project.build("--features cuda")?;
    for (entry, instruction) in ptx::INTRINSIC_PATTERNS {
        ptx::check_instruction_count(entry, &build.read_ptx(entry)?, instruction, 1)?;
    }

    project.edit_file(PATTERNS_FILE, |source| source + "#[cfg(target_arch = \"nvptx64\")] const N: u8 = 0.5;\n")?;
    // The variable also makes the device build list the packages that are fresh.
    let failed_build = project
        .create_cargo_command("build --quiet --features cuda --color never")
        .env("CARGO_TERM_VERBOSE", "true")
        .output()?;
    let messages = String::from_utf8_lossy(&failed_build.stderr);
    let has_diagnostic = messages.contains("mismatched types") && messages.contains("shapes.rs:");
    ensure!(!failed_build.status.success() && has_diagnostic, "expected a type error in shapes.rs, got:\n{messages}");
    let skips_host_crates = messages.contains("Fresh warpmat-simt") && !messages.contains("cargo_metadata");
    ensure!(skips_host_crates, "the device build compiled the builder's dependencies:\n{messages}");
    eprintln!("the template runs on the emulator, and builds valid PTX when its kernels change");
    Ok(())
}

/// Code that only the host can compile is a warning without `cuda`, and an impure operation is an error with it.
fn check_device_errors(project: &Project) -> Result<()> {
    const FILE: &str = "src/kernels/activation.rs";
    let original = fs::read_to_string(project.0.join(FILE))?;
    let cases = [
        ("x.cbrt()", "check", true, "no method named `cbrt`"),
        ("warpmat_simt::warp::shuffle_xor(x, 1)", "check --features cuda", false, "softplus has `shfl.sync"),
    ];
    for (expression, args, should_succeed, expected) in cases {
        project.edit_file(FILE, |_| original.replace("x.max(0.0)", expression))?;
        let output = project.create_cargo_command(args).output()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let is_expected = output.status.success() == should_succeed && messages.contains(expected);
        ensure!(is_expected, "with `{expression}`, `cargo {args}` printed:\n{messages}");
    }
    project.edit_file(FILE, |_| original)?;
    project.expect_output("check", "")
}

impl Project {
    fn build(&self, args: &str) -> Result<BuildResult> {
        let messages = capture_output(
            &mut self.create_cargo_command(&format!("build --message-format json-render-diagnostics {args}")),
        )?;
        let mut build = BuildResult { was_fresh: true, ptx_directory: None };
        for message in Message::parse_stream(&messages[..]) {
            match message? {
                Message::CompilerArtifact(artifact) => build.was_fresh &= artifact.fresh,
                Message::BuildScriptExecuted(script) => {
                    let directory = script.env.into_iter().find(|(variable, _)| variable == "WARPMAT_PTX");
                    build.ptx_directory = build.ptx_directory.or(directory.map(|(_, directory)| directory.into()));
                }
                _ => {}
            }
        }
        Ok(build)
    }
}

struct BuildResult {
    was_fresh: bool,
    ptx_directory: Option<PathBuf>,
}

impl BuildResult {
    fn read_ptx(&self, entry: &str) -> Result<String> {
        let file = self.ptx_directory.as_ref().context("the build compiled no PTX")?.join(format!("{entry}.ptx"));
        fs::read_to_string(&file).with_context(|| format!("cannot read {}", file.display()))
    }
}

//! Running cargo for the NVPTX target.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Message, Metadata, MetadataCommand};
use walkdir::WalkDir;

use crate::toolchain::get_cargo_path;
use crate::{Error, Module, Toolchain, ptx};

/// The target of the device build.
pub const TARGET: &str = "nvptx64-nvidia-cuda";

/// The flags that rustc gets for every crate of the device build.
pub const RUSTFLAGS: &[&str] = &[
    // `ptx::BASE_TARGET`, which `ptx::split` checks in the output.
    "-Ctarget-cpu=sm_75",
    // Each of these three passes can turn `if c {..} barrier; if c {..}` into two branches with a barrier in each.
    // That is barrier divergence: undefined behaviour, which the emulator cannot detect since it runs host code.
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=-simplifycfg-max-small-block-size=0",
    "-Cllvm-args=-jump-threading-threshold=0",
    // Rust has no `#pragma unroll`, and an array stays in registers only if every loop over it is unrolled.
    "-Cllvm-args=-unroll-threshold=20000",
];

/// Makes a panic a bare `trap`, with no call and no message.
const SILENT_PANIC_FLAGS: &[&str] = &["-Zunstable-options", "-Cpanic=immediate-abort"];

/// Makes a host target select the device's code, in which `warpmat-simt` then replaces all assembly.
const CHECK_FLAGS: &[&str] = &[
    "--cfg=target_arch=\"nvptx64\"",
    "--cfg=warpmat_device_check",
    "--cap-lints=allow",
    "--allow=explicit_builtin_cfgs_in_flags",
];

/// Passed on the command line, to override the workspace's profile. Fat LTO with one codegen unit emits one PTX file.
const PROFILE: &[&str] =
    &["opt-level=3", "lto='fat'", "codegen-units=1", "debug=false", "debug-assertions=false", "overflow-checks=false"];

/// The device build compiles the kernel crate's build script too. This `cfg` reduces `warpmat-builder` to an empty
/// `embed` with no dependencies there. Other settings of the host triple, such as its linker, still apply.
const HOST_OPTIONS: &[&str] = &[
    "-Zhost-config",
    "-Ztarget-applies-to-host",
    "--config=target-applies-to-host=true",
    "--config=host.rustflags=['--cfg=warpmat_device_build']",
];

/// The inputs of a device build.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub manifest_path: PathBuf,
    pub toolchain: Toolchain,
    pub target_dir: Option<PathBuf>,
    /// The comma-separated features to enable instead of the crate's default features.
    pub features: Option<String>,
    /// Whether a panic prints its location and its message.
    pub reports_panics: bool,
}

impl Options {
    pub fn new(crate_directory: PathBuf) -> Self {
        let manifest_path = crate_directory.join("Cargo.toml");
        Self { manifest_path, toolchain: Toolchain::find(), target_dir: None, features: None, reports_panics: false }
    }
}

/// The output files of a device build.
pub(crate) struct Artifacts {
    pub library: PathBuf,
    /// The PTX of the whole crate, as rustc wrote it.
    pub assembly: PathBuf,
    /// Keeps a concurrent build, such as another profile's, from replacing the files while they are read.
    _lock: File,
}

impl Artifacts {
    pub fn read_modules(&self) -> Result<Vec<Module>, Error> {
        ptx::split(&read_file(&self.assembly)?)
    }
}

pub(crate) fn read_file(file: &Path) -> Result<String, Error> {
    fs::read_to_string(file).map_err(Error::from_io(file))
}

pub(crate) fn compile(options: &Options) -> Result<Artifacts, Error> {
    let target_directory = get_target_directory(options)?;
    let mut command = create_command(options, "rustc", &target_directory)?;
    command.args(["--crate-type=staticlib", "--message-format=json-render-diagnostics", "--", "--emit=asm"]);
    let lock = lock_directory(&target_directory)?;
    let messages = run_command(&mut command)?;
    let library: PathBuf = Message::parse_stream(&messages[..])
        .filter_map(|message| match message {
            Ok(Message::CompilerArtifact(artifact)) => Some(artifact.filenames),
            _ => None,
        })
        .flatten()
        .find(|file| file.extension() == Some("a"))
        .ok_or_else(|| Error::Output("cargo built no static library".into()))?
        .into();
    Ok(Artifacts { assembly: find_assembly(&library, &target_directory)?, library, _lock: lock })
}

/// Runs `cargo metadata` on the crate's workspace.
pub(crate) fn read_metadata(options: &Options) -> Result<Metadata, Error> {
    Ok(MetadataCommand::new().cargo_path(get_cargo_path()).manifest_path(&options.manifest_path).no_deps().exec()?)
}

pub(crate) fn clippy(options: &Options) -> Result<(), Error> {
    run_command(create_command(options, "clippy", &get_target_directory(options)?)?.args(["--", "--deny=warnings"]))
        .map(drop)
}

/// Type-checks the crate's device code on the target `host`, which needs no `rust-src`. Returns the compiler's errors.
pub(crate) fn check_on_host(options: &Options, host: &str) -> Result<Option<String>, Error> {
    let mut command = Toolchain::current().create_cargo_command("check");
    configure_command(&mut command, options, CHECK_FLAGS, &get_target_directory(options)?);
    let output = command.args(["--quiet", "--color=never", "--target", host]).output();
    let output = output.map_err(Error::from_io(&get_cargo_path()))?;
    Ok((!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into()))
}

/// Finds the assembly that rustc wrote together with `library`, wherever cargo's layout puts it in `target_directory`.
///
/// Cargo reports `libname.a`, a copy of `libname-HASH.a`, and does not report `name-HASH.s` next to that. So the right
/// assembly is the one whose library has the same contents. A fixed `--emit=asm=PATH` would be stale whenever cargo
/// finds an earlier configuration fresh, since a later one has overwritten it.
fn find_assembly(library: &Path, target_directory: &Path) -> Result<PathBuf, Error> {
    let contents = fs::read(library).map_err(Error::from_io(library))?;
    let has_same_library = |assembly: &PathBuf| {
        let stem = assembly.file_name().and_then(|name| name.to_str()?.strip_suffix(".s"));
        let sibling = stem.map(|stem| assembly.with_file_name(format!("lib{stem}.a")));
        sibling.is_some_and(|sibling| {
            sibling.metadata().is_ok_and(|metadata| metadata.len() == contents.len() as u64)
                && fs::read(sibling).is_ok_and(|candidate| candidate == contents)
        })
    };
    let mut files = WalkDir::new(target_directory).into_iter().flatten().map(walkdir::DirEntry::into_path);
    files.find(has_same_library).ok_or_else(|| {
        Error::Output(format!("no assembly in {} belongs to {}", target_directory.display(), library.display()))
    })
}

/// A separate target directory, since the cargo that runs a build script holds the lock on the default one.
fn get_target_directory(options: &Options) -> Result<PathBuf, Error> {
    match &options.target_dir {
        Some(directory) => Ok(directory.clone()),
        None => Ok(read_metadata(options)?.target_directory.join("ptx").into()),
    }
}

fn lock_directory(directory: &Path) -> Result<File, Error> {
    let path = directory.join(".warpmat-lock");
    let file = fs::create_dir_all(directory).and_then(|()| File::create(&path)).map_err(Error::from_io(&path))?;
    // As in cargo, a file system without locks does not fail the build.
    let _ = file.lock();
    Ok(file)
}

fn create_command(options: &Options, subcommand: &str, target_directory: &Path) -> Result<Command, Error> {
    options.toolchain.check()?;
    let mut command = options.toolchain.create_cargo_command(subcommand);
    if options.reports_panics {
        // Unrolled and inlined, the code that formats a float would take the driver six times as long to compile.
        command.arg("--config=profile.release.package.core.opt-level='z'");
    }
    let flags = [RUSTFLAGS, if options.reports_panics { &[] } else { SILENT_PANIC_FLAGS }].concat();
    configure_command(command.args(["-Zbuild-std=core", "--target", TARGET]), options, &flags, target_directory);
    Ok(command)
}

fn configure_command(command: &mut Command, options: &Options, flags: &[&str], target_directory: &Path) {
    // A fallback compiler may be older than the `rust-version` of the crates.
    command.args(["--release", "--lib", "--ignore-rust-version"]);
    command.args(HOST_OPTIONS).arg("--manifest-path").arg(&options.manifest_path);
    // A user's settings may put intermediate files outside the target directory, under another lock.
    command.env("CARGO_TARGET_DIR", target_directory).env("CARGO_BUILD_BUILD_DIR", target_directory);
    if let Some(features) = &options.features {
        command.args(["--no-default-features", "--features", features]);
    }
    command.args(PROFILE.iter().map(|setting| format!("--config=profile.release.{setting}")));

    // Cargo sets the encoded variable for build scripts, and even when empty it overrides `RUSTFLAGS`.
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("RUSTC_BOOTSTRAP", "1");
    command.env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
}

/// Runs `command` with standard error inherited, and returns its standard output.
fn run_command(command: &mut Command) -> Result<Vec<u8>, Error> {
    let output = command.stderr(Stdio::inherit()).output().map_err(Error::from_io(Path::new(command.get_program())))?;
    if output.status.success() { Ok(output.stdout) } else { Err(Error::Cargo(output.status)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_assembly_matches_library_contents_in_any_layout() {
        for layout in ["release/deps", "release/build/k/0f/out"] {
            let target = tempfile::tempdir().unwrap();
            let (library, directory) = (target.path().join("release/libk.a"), target.path().join(layout));
            fs::create_dir_all(&directory).unwrap();
            for (hash, contents) in [("0a", "old"), ("0b", "new"), ("0c", "other")] {
                fs::write(directory.join(format!("libk-{hash}.a")), contents).unwrap();
                fs::write(directory.join(format!("k-{hash}.s")), "").unwrap();
            }
            fs::write(&library, "new").unwrap();
            assert_eq!(find_assembly(&library, target.path()).unwrap(), directory.join("k-0b.s"));
            fs::write(&library, "unknown").unwrap();
            assert!(find_assembly(&library, target.path()).is_err());
        }
    }
}

//! Compresses the committed PTX, which would otherwise be most of a dependent's binary.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cuda")]
    compress_modules()?;
    Ok(())
}

/// Writes each module as an LZ4 block, and `index.rs`: an expression for their names and bytes.
#[cfg(feature = "cuda")]
fn compress_modules() -> std::io::Result<()> {
    use std::path::PathBuf;
    use std::{env, fs};

    // Cargo rebuilds and reruns this script when an included file changes.
    const MODULES: &[(&str, &str)] = include!("ptx/index.rs");

    let output_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut index = String::from("&[\n");
    for (name, ptx) in MODULES {
        fs::write(
            output_directory.join(format!("{name}.lz4")),
            lz4_flex::block::compress_prepend_size(ptx.as_bytes()),
        )?;
        index += &format!("    ({name:?}, include_bytes!(\"{name}.lz4\")),\n");
    }
    fs::write(output_directory.join("index.rs"), index + "]\n")
}

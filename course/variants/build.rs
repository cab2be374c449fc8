//! Compiles the kernel variants to PTX, if the `cuda` feature is on.

fn main() {
    warpmat_builder::embed();
}

fn main() {
    warpmat_builder::embed_module("src/kernels.rs");
}

//! Programs that must not compile: a target that is also read through another name, a launch with wrong arguments,
//! safe code that could corrupt memory, and parameters that a GPU refuses.

#[test]
fn aliasing_does_not_compile() {
    trybuild::TestCases::new().compile_fail("aliasing/cases.rs");
}

#[test]
fn a_wrong_launch_does_not_compile() {
    trybuild::TestCases::new().compile_fail("aliasing/launches.rs");
}

#[test]
fn safe_code_that_could_corrupt_memory_does_not_compile() {
    trybuild::TestCases::new().compile_fail("aliasing/addresses.rs");
}

#[test]
fn parameters_that_a_gpu_refuses_do_not_compile() {
    trybuild::TestCases::new().compile_fail("aliasing/parameters.rs");
}

/// Safe code can give the shipped kernels any address, but they access it only inside a launch.
#[test]
#[should_panic = "kernel code runs only inside a launch"]
fn a_shipped_kernel_that_is_called_directly_panics() {
    use warpmat_kernels::elementwise::fill;

    fill::<i32, false>(warpmat_simt::ViewMut::EMPTY, 0, 1000);
}

//! Adapts a PTX module to the GPU that loads it, mainly for *programmatic dependent launch*: starting a kernel before
//! the previous kernel in the stream has completed.
//!
//! Between two kernels a GPU idles for a microsecond or two, which is as long as a small kernel takes. From compute
//! capability 9.0 on, a launch's setup can overlap with the flush of the previous kernel's writes. The kernel must then
//! wait for those writes itself.

use std::borrow::Cow;
use std::format;
use std::string::String;

use warpmat_emulator::Arch;

/// Waits until the previous kernel has completed and its writes are visible.
///
/// The next kernel starts when this kernel's blocks have exited. Triggering it sooner, with `launch_dependents`, is
/// slower.
const PROLOGUE: &str = "\tgriddepcontrol.wait;\n";

/// Precedes a register limit that replaces the rest of its line on Hopper.
const HOPPER_LIMIT_COMMENT: &str = " // sm_90a: ";

/// The text of a module from `warpmat-builder`, for a GPU whose newest architecture is `arch`.
///
/// From `sm_90` on, the kernel waits for the previous one, and so may be launched with programmatic dependent launch.
/// On `sm_90a` it also gets its `min_blocks_sm90a`.
///
/// # Panics
///
/// If `ptx` is not such a module.
pub fn adapt_module(ptx: &str, arch: Arch) -> Cow<'_, str> {
    if arch < Arch::Sm90 {
        return ptx.into();
    }
    let mut adapted = insert_grid_dependency_wait(ptx, arch);
    if arch == Arch::Sm90a
        && let Some(comment) = adapted.find(HOPPER_LIMIT_COMMENT)
    {
        let line_start = adapted[..comment].rfind('\n').map_or(0, |newline| newline + 1);
        adapted.replace_range(line_start..comment + HOPPER_LIMIT_COMMENT.len(), "");
    }
    adapted.into()
}

/// The wait precedes the kernel's first instruction, so the kernel sees the same memory as after an ordinary launch. It
/// is inserted into the PTX text because older GPUs reject it, and otherwise run the same module.
fn insert_grid_dependency_wait(ptx: &str, target: Arch) -> String {
    let offset_after =
        |start: usize, text: &str| start + ptx[start..].find(text).expect("a module has an entry") + text.len();
    let items = offset_after(0, ".address_size 64\n");
    let body = offset_after(offset_after(items, ".entry "), "\n{\n");
    format!(".version 8.4\n.target {target}\n.address_size 64\n{}{PROLOGUE}{}", &ptx[items..body], &ptx[body..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_arch_gets_its_target_wait_and_register_limit() {
        let format_module = |version, target, limit, prologue| {
            format!(
                ".version {version}\n.target {target}\n.address_size 64\n.func helper()\n{{\n\tret;\n}}\n\
                 .visible .entry k()\n.maxntid 32\n{limit}\n{{\n{prologue}\tret;\n}}\n"
            )
        };
        let limits = ".minnctapersm 4 // sm_90a: .maxnreg 48";
        let module = format_module("6.5", "sm_75", limits, "");
        assert_eq!(adapt_module(&module, Arch::Sm80), module);
        assert_eq!(adapt_module(&module, Arch::Sm90), format_module("8.4", "sm_90", limits, PROLOGUE));
        assert_eq!(adapt_module(&module, Arch::Sm90a), format_module("8.4", "sm_90a", ".maxnreg 48", PROLOGUE));
    }
}

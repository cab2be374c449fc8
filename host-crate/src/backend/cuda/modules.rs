//! The module cache. The driver JIT-compiles PTX when it is loaded, so each module is loaded lazily.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ptr;
use std::sync::{Arc, PoisonError, RwLock};

use cust::function::Function;
use warpmat_simt::Entry;
use warpmat_simt::emulator::Arch;

use super::module::Module;
use crate::backend::Failure;

/// The entries of `warpmat-kernels` and their PTX, which `build.rs` has compressed.
const BUILT_IN_PTX: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/index.rs"));

/// The compute capability that the PTX needs.
pub(super) const MIN_COMPUTE_CAPABILITY: (i32, i32) = (7, 5);

/// The first CUDA version whose driver has every call that we make.
pub(super) const MIN_CUDA_VERSION: i32 = 11_030;

/// The first CUDA versions that support the PTX ISA of the `sm_80` modules (7.5) and of the later ones (8.4).
pub(super) const PORTABLE_CUDA_VERSION: i32 = 11_050;
pub(super) const SM90_CUDA_VERSION: i32 = 12_040;

pub(super) struct Modules {
    /// The loaded modules, keyed by the address of their `Entry`. None is removed before `self` is dropped.
    loaded: RwLock<BTreeMap<usize, Arc<Module>>>,
    /// What each module is adapted to.
    arch: Arch,
}

impl Modules {
    pub fn new(arch: Arch) -> Self {
        Self { loaded: RwLock::default(), arch }
    }

    /// The context must be current.
    pub fn get_function(&self, entry: &'static Entry) -> Result<&Function<'_>, Failure> {
        let key = ptr::from_ref(entry).addr();
        let cached =
            self.loaded.read().unwrap_or_else(PoisonError::into_inner).get(&key).map(|module| &raw const **module);
        let module = match cached {
            Some(module) => module,
            None => {
                let ptx = find_ptx(entry).ok_or(Failure::NoPtx(entry))?;
                // Compiling holds no lock. If two threads race, the module of the second is dropped.
                // Adapting sets the target. `matmul_with` may name a kernel above the tier, whose own must be kept.
                let arch = if self.arch >= Arch::Sm90 { self.arch.max(entry.arch) } else { self.arch };
                let module = Module::load(entry, &warpmat_simt::adapt_module(&ptx, arch))?.into();
                &raw const **self.loaded.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert(module)
            }
        };
        // SAFETY: the module is on the heap, where it stays for as long as `self`.
        Ok(unsafe { &*module }.get_function())
    }
}

/// A user's kernel embeds its own PTX, and never resolves to a built-in kernel of the same name.
fn find_ptx(entry: &Entry) -> Option<Cow<'static, str>> {
    if !entry.source.starts_with("warpmat_kernels:") {
        return entry.ptx().map(Cow::Borrowed);
    }
    let (_, compressed) = BUILT_IN_PTX.iter().find(|&&(name, _)| name == entry.name)?;
    let bytes = lz4_flex::block::decompress_size_prepended(compressed).expect("`build.rs` wrote a valid block");
    Some(String::from_utf8(bytes).expect("PTX is text").into())
}

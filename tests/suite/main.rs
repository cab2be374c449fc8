//! The suite. It runs on `Device::auto()`, so it is the same for the emulator and a GPU.
//!
//! Tests under `large` take too long for compute-sanitizer's racecheck, and those under `gpu` need a real GPU.
//! The ignored ones take all of a GPU's memory or all the cores, and have separate steps in the bundle.

mod arithmetic;
#[path = "../common/child.rs"]
mod child;
mod collectives;
mod custom;
mod devices;
mod differential;
mod element_types;
mod elementary_functions;
mod errors;
mod expressions;
mod faults;
mod filter;
#[cfg(target_os = "linux")]
mod fork;
mod formatting;
mod functions;
mod geometry;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
mod gpu_buffers;
#[cfg(feature = "cuda")]
mod gpu_sharing;
mod interop;
mod known_answers;
mod large;
mod launch;
#[cfg(not(feature = "cuda"))]
mod other_gpus;
mod product;
mod properties;
mod random;
mod reductions;
mod semirings;
mod shared_nodes;
mod size;
mod splitting;
mod sum;
mod targets;
mod threads;
mod transfers;
mod views;

use warpmat::Border;

const BORDERS: [Border; 5] = [Border::Zero, Border::Clamp, Border::Wrap, Border::Reflect, Border::Mirror];

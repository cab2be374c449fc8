//! Checks the variants' results, the book's claims about their counts, and the exercises' skeletons and solutions.

use warpmat::Device;
use warpmat_simt::emulator::Space::{self, Global, Shared};
use warpmat_simt::emulator::profile::Counts;

use crate::grader::{Verdict, grade};
use crate::problem::{Problem, RAGGED_SHAPES};
use crate::{series, syllabus};

#[test]
fn every_variant_is_correct_on_ragged_shapes_under_the_checker() {
    let device = Device::checker();
    for series in series::all() {
        for shape in RAGGED_SHAPES {
            let problem = Problem::new(&device, series.task, shape).unwrap();
            for variant in &series.variants {
                if let Err(error) = problem.check(&variant.solver) {
                    panic!("{} of {} on {shape:?}: {error}", variant.name, series.name);
                }
            }
        }
    }
}

/// The profiler's counts for the named `variants` of a series, on 128×128.
fn profile_variants<const N: usize>(series_name: &str, space: Space, variants: [&str; N]) -> [Counts; N] {
    let series = series::all().into_iter().find(|series| series.name == series_name).unwrap();
    let problem = Problem::new(&Device::emulator(), series.task, (128, 128)).unwrap();
    variants.map(|name| {
        let variant = series.variants.iter().find(|variant| variant.name == name).unwrap();
        problem.profile(&variant.solver).unwrap().iter().map(|profile| profile.total(space)).sum()
    })
}

#[test]
fn lane_mapping_determines_sector_utilization() {
    let counts = profile_variants("coalescing", Global, ["strided", "blocked", "coalesced", "vectorized"]);
    assert_eq!(counts.map(Counts::sector_utilization), [0.125, 0.25, 1.0, 1.0]);
    assert_eq!(counts[2].requests, 4 * counts[3].requests);
}

#[test]
fn padding_removes_transpose_bank_conflicts() {
    let [tiled, padded] = profile_variants("transpose", Shared, ["tiled", "padded"]);
    // Half of the requests write a row, and half read a column.
    assert_eq!((tiled.ways(), padded.ways()), ((1.0 + 32.0) / 2.0, 1.0));
}

#[test]
fn strided_index_trades_divergence_for_bank_conflicts() {
    let [interleaved, strided_index, sequential] =
        profile_variants("reduction", Shared, ["interleaved", "strided_index", "sequential"]);
    assert!(strided_index.lanes_per_request() > 2.0 * interleaved.lanes_per_request());
    assert_eq!([interleaved, strided_index, sequential].map(|tree| tree.conflicts > 0), [false, true, false]);
}

#[test]
fn register_tiling_reduces_shared_memory_loads() {
    let counts = profile_variants("matmul", Shared, ["tiled_gemm", "tile_4x1", "tile_4x4", "tile_8x8"]);
    let loads_per_fma = counts.map(|variant| 2.0 * variant.requests as f64 / counts[0].requests as f64);
    assert_eq!(loads_per_fma, [2.0, 1.25, 0.5, 0.25]);
}

#[test]
fn every_solution_passes() {
    for exercise in syllabus::all() {
        if let Verdict::Incorrect(message) | Verdict::Inefficient(message, _) =
            grade(&exercise, &exercise.solution).unwrap()
        {
            panic!("{}: {message}", exercise.name);
        }
    }
}

#[test]
fn every_skeleton_fails_with_the_expected_message() {
    for exercise in syllabus::all() {
        let expected_message = match exercise.name {
            "swap_axes" | "interleave" | "tile" => "sectors where",
            "pad" | "tree" => "bank conflicts",
            "vectors" | "halo" | "tiled_matmul" => "global memory requests",
            "guard" => "out of bounds",
            "difference" => "overflow",
            "race" | "reuse" => "shared",
            "barrier_divergence" => "a barrier",
            _ => ", expected ",
        };
        match grade(&exercise, &exercise.answer).unwrap() {
            Verdict::Passed(_) => panic!("{} passes unmodified", exercise.name),
            Verdict::Incorrect(message) | Verdict::Inefficient(message, _) => {
                assert!(message.contains(expected_message), "{}: {message}", exercise.name)
            }
        }
    }
}

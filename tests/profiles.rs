//! The profiler's counts: for kernels with one access pattern each, and for the built-in kernels.

use std::path::Path;
use std::{env, fs};

use warpmat::profile::{Action, Profile, Space, Unit};
use warpmat::{Border, Device, Grid, MatmulElement, Matrix, Result, Shape, profile};
use warpmat_sample_kernels::patterns::{self, BLOCKS, LEN, Pattern, THREADS};

/// The profile of the kernel whose name starts with `kernel`, which `operation` launches on zeros of these shapes.
fn profile_kernel<T: MatmulElement, R, const N: usize>(
    kernel: &str,
    shapes: [Shape; N],
    operation: impl FnOnce([Matrix<T>; N]) -> Result<R>,
) -> Profile {
    let device = Device::checker();
    let operands = shapes.map(|shape| Matrix::zeros(&device, shape).unwrap());
    let (result, profiles) = profile(|| operation(operands));
    result.unwrap();
    profiles.unwrap().into_iter().find(|profile| profile.kernel.starts_with(kernel)).expect(kernel)
}

fn profile_pattern(pattern: Pattern) -> Profile {
    // SAFETY: the checker would stop a kernel that violated the safety contract.
    profile_kernel(pattern.entry().name, [(1, LEN); 2], |[mut out, source]| unsafe {
        source.device().launch_on(Grid::new(BLOCKS, 1), pattern, (&mut out, &source))
    })
}

#[test]
fn access_patterns_have_the_expected_sector_and_wavefront_counts() {
    // For a warp: sectors read and written; wavefronts read and written; conflicts.
    let expected = [
        ("coalesced", [4, 4, 0, 0, 0]),
        ("misaligned", [5, 4, 0, 0, 0]),
        ("stride_2", [8, 4, 0, 0, 0]),
        ("stride_4", [16, 4, 0, 0, 0]),
        ("stride_32", [32, 4, 0, 0, 0]),
        ("scattered", [4, 32, 0, 0, 0]),
        ("one_word", [1, 4, 0, 0, 0]),
        ("few_lanes", [1, 1, 0, 0, 0]),
        ("doubles", [8, 8, 0, 0, 0]),
        ("vectors", [16, 16, 0, 0, 0]),
        ("conflict_free", [0, 4, 1, 1, 0]),
        ("two_way", [0, 4, 2, 2, 2]),
        ("eight_way", [0, 4, 8, 8, 14]),
        ("thirty_two_way", [0, 4, 32, 32, 62]),
        ("padded", [0, 4, 1, 1, 0]),
        ("broadcast", [0, 4, 1, 1, 0]),
        ("shared_doubles", [0, 8, 2, 2, 0]),
        ("two_way_doubles", [0, 8, 4, 4, 4]),
        ("paired_doubles", [0, 8, 1, 2, 0]),
        ("shared_vectors", [0, 16, 4, 4, 0]),
        ("two_way_vectors", [0, 16, 8, 8, 8]),
        ("paired_vectors", [0, 16, 2, 4, 0]),
        ("lone_vectors", [0, 16, 2, 4, 0]),
        ("merged", [0, 16, 16, 4, 12]),
    ];
    let actual = patterns::all().map(|pattern| {
        let profile = profile_pattern(pattern);
        let [read, written] = [Action::Read, Action::Write].map(|action| profile.total_where(|it| it.action == action));
        let conflicts = read.conflicts + written.conflicts;
        (profile.kernel, [read.sectors, written.sectors, read.wavefronts, written.wavefronts, conflicts])
    });
    let warps = (BLOCKS * THREADS / 32) as u64;
    assert_eq!(Vec::from_iter(actual), expected.map(|(name, counts)| (name, counts.map(|count| count * warps))));
}

#[test]
fn documented_table_and_svg_are_up_to_date() {
    let (docs, profile) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs"), profile_pattern(patterns::two_way::kernel()));
    let (file, image) = (docs.join("profiler.svg"), profile.svg().unwrap());
    if env::var_os("WARPMAT_REDRAW").is_some() {
        fs::write(&file, &image).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == image, "run this test with WARPMAT_REDRAW=1");
    let page = fs::read_to_string(docs.join("profiler.md")).unwrap();
    assert!(page.contains(&profile.to_string()), "docs/profiler.md should show:\n{profile}");
}

fn element_wise_kernels_are_coalesced<T: MatmulElement>() {
    for shape in [(64, 128), (131, 67)] {
        let profile = profile_kernel::<T, _, 2>("combine", [shape; 2], |[a, b]| (&a + &b).eval());
        let global = profile.total(Space::Global);
        assert_eq!((global.bytes as usize, global.excess()), (3 * shape.0 * shape.1 * size_of::<T>(), 0), "{profile}");
    }
}

/// A warp holds two rows of 16 threads, which usually causes a 2-way bank conflict. Without padding it would be 16-way.
fn transpose_is_coalesced_with_at_most_2_way_bank_conflicts<T: MatmulElement>() {
    let transpose = |shape| profile_kernel::<T, _, 1>("transpose_tiled", [shape], |[a]| a.transpose());
    let (aligned, unaligned) = (transpose((128, 192)), transpose((255, 257)));
    assert_eq!(aligned.total(Space::Global).sector_utilization(), 1.0, "{aligned}");
    // An unaligned transpose writes partial sectors only at the ends of a row.
    let written = unaligned.total_where(|site| (site.space, site.action) == (Space::Global, Action::Write));
    assert!(written.bytes_moved() - written.bytes <= 257 * 2 * 32, "{unaligned}");
    for profile in [aligned, unaligned] {
        assert!(profile.total(Space::Shared).ways() <= 2.0, "{profile}");
    }
}

fn filter_has_no_bank_conflicts<T: MatmulElement>() {
    let profile =
        profile_kernel::<T, _, 2>("filter_tiled", [(128, 640), (5, 5)], |[a, b]| a.correlate(&b, Border::Zero));
    // A warp at the edge has inactive lanes, so its ideal wavefront count is lower. It must not exceed a full warp's.
    for line in profile.lines.iter().filter(|line| line.site.space == Space::Shared) {
        let is_full_warp = line.worst.lanes.iter().all(Option::is_some);
        assert!(!is_full_warp || line.counts.conflicts == 0, "{profile}");
        assert!(line.worst.counts().wavefronts as usize <= line.site.bytes / 4, "{profile}");
    }
}

/// Covers every kernel, in every tier.
fn products_have_conflict_free_reads_and_exact_operation_counts<T: MatmulElement>() {
    for kernel in Device::checker().matmul_kernels::<T>() {
        let profile = profile_kernel::<T, _, 2>(kernel, [(256, 128), (128, 256)], |[a, b]| a.matmul_with(&b, kernel));
        let reads = profile.total_where(|site| (site.space, site.action) == (Space::Shared, Action::Read));
        assert_eq!(reads.ways(), 1.0, "{profile}");
        // Other tiles would reach past the edge, and multiply padding.
        if !kernel.contains("96") && !kernel.contains("192") {
            // Tensor cores compute an `f32` product as six products of its parts. An `i32` that is zero has one part.
            // One more multiply-add then scales and accumulates each K tile of 32.
            let terms = if profile.operations.contains_key(&Unit::TensorBf16) { 6 * 128 + 128 / 32 } else { 128 };
            assert_eq!(profile.operations.values().sum::<u64>(), 2 * 256 * 256 * terms, "{profile}");
        }
    }
}

warpmat_tests::for_each_type!(
    element_wise_kernels_are_coalesced,
    transpose_is_coalesced_with_at_most_2_way_bank_conflicts,
    filter_has_no_bank_conflicts,
    products_have_conflict_free_reads_and_exact_operation_counts,
);

//! The plans for other GPUs, on emulators with their profiles.

use warpmat::{Axis, Border, Device, DeviceProfile, Matrix};
use warpmat_tests::{HostMatrix, TestElement, for_each_type};

use crate::reductions::collect_lines;

for_each_type!(plans_for_each_profile_are_correct);

/// Each operation whose plan depends on the profile, at a size where it does.
fn plans_for_each_profile_are_correct<T: TestElement>() {
    use DeviceProfile as Gpu;
    let create_host = |shape, seed| {
        let random = HostMatrix::<u8>::random(shape, seed);
        HostMatrix::from_fn(shape, |y, x| T::from_f64(f64::from(random.at(y, x)) / 3.0))
    };
    let [a, b, wide, vector, tall, taps] =
        [((40, 2100), 1), ((2100, 36), 2), ((3, 70_000), 3), ((70_000, 1), 4), ((6000, 12), 5), ((3, 11), 6)]
            .map(|(shape, seed)| create_host(shape, seed));

    for profile in [Gpu::T4, Gpu::A100, Gpu::RTX_4090, Gpu::B200, Gpu::RTX_5090] {
        let (emulator, label) = (Device::emulator_with_profile(profile), format!("{profile:?}"));
        let upload = |host: &HostMatrix<T>| Matrix::from_slice(&emulator, host.shape, &host.elements).unwrap();
        let download = |result: warpmat::Result<Matrix<T>>| HostMatrix::download(&result.unwrap());

        download(upload(&a).matmul(&upload(&b))).assert_product(&label, &a, &b);
        download(upload(&wide).matvec(&upload(&vector))).assert_product(&label, &wide, &vector);
        download(upload(&a).correlate(&upload(&taps), Border::Wrap)).assert_filtered(&a, &taps, 1, Border::Wrap);
        for (host, axis) in [(&tall, Axis(0)), (&tall, Axis(1)), (&wide, Axis(1))] {
            let lines = collect_lines(host, axis);
            download(upload(host).sum_axis(axis))
                .assert_each(&label, |y, x, total| T::is_sum(total.as_total(), &lines[y + x]));
        }
    }
}

#[test]
fn an_emulator_has_only_the_kernels_of_its_profile() {
    let list_families = |profile| {
        let kernels = Device::emulator_with_profile(profile).matmul_kernels::<f64>();
        ["dmma_ring_64x64", "dmma_64x64", "fma_64x64"].map(|kernel| kernels.contains(&kernel))
    };
    assert_eq!(list_families(DeviceProfile::A100), [false, false, true]);
    assert_eq!(list_families(DeviceProfile::B200), [false, true, true]);
    assert_eq!(list_families(DeviceProfile::H100), [true; 3]);
}

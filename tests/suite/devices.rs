//! Device selection.

use warpmat::Device;
use warpmat_tests::device;

#[test]
fn auto_is_the_gpu_exactly_when_the_feature_is_on() {
    let expects_gpu = std::env::var("WARPMAT_DEVICE").map_or(cfg!(feature = "cuda"), |name| name.starts_with("cuda"));
    assert_eq!(device().is_gpu(), expects_gpu);
    assert_eq!(&Device::auto().unwrap(), device());
}

//! The worst request, and its diagram.

use warpmat_simt::emulator::{Dim3, profile};
use warpmat_simt::{ViewMut, kernel, thread};

use crate::{profile_kernel, run};

/// The second warp of each block but the first has a stride of 2.
#[kernel(block(32, 2))]
fn strided(data: ViewMut<u32>) {
    let (thread_idx, block) = (thread::thread_idx(), thread::block_idx().x);
    data.load(0, thread_idx.x);
    data.store(2 * block + thread_idx.y, thread_idx.x * (1 + thread_idx.y * block.min(1)), 0);
}

const STORE_LINE: u32 = line!() - 3;

#[test]
fn the_worst_request_is_the_first_with_maximum_excess_on_the_worst_line() {
    let profile = profile(|| run(strided::kernel(), 3)).1.unwrap().remove(0);
    let worst = &profile.worst_line().unwrap().worst;
    assert_eq!((worst.site.line.file(), worst.site.line.line()), (file!(), STORE_LINE));
    assert_eq!((worst.block, worst.warp, worst.counts().excess()), (Dim3::new(1, 0, 0), 1, 4));
    assert_eq!(worst.lanes.map(|access| access.unwrap().byte), std::array::from_fn(|lane| 8 * lane));
    assert_eq!(worst.lanes[5].unwrap().at, Some((3, 10)));
    assert!(profile.svg().unwrap().contains("block (1, 0, 0), warp 1; sectors: 8, bytes used: 50%"));
}

#[test]
fn names_are_escaped_in_svg() {
    let mut request = profile_kernel(strided::kernel()).lines.remove(0).worst;
    let tags = request.svg().matches('<').count();
    request.kernel = "</text><script>a & b</script>\0";
    let svg = request.svg();
    assert_eq!(svg.matches('<').count(), tags);
    // The file's name is escaped the same way, as part of the same text.
    assert!(
        svg.contains(&format!("&lt;/text&gt;&lt;script&gt;a &amp; b&lt;/script&gt;\u{fffd}, {}", file!())),
        "{svg}"
    );
}

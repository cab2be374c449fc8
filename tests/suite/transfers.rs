//! Copies from and to the host.

use warpmat::{Error, Matrix, PinnedBuffer};
use warpmat_tests::{HostMatrix, Layout, TestElement, device, for_each_type, run_into_view};

for_each_type!(slices_copy_to_and_from_any_view, pinned_buffer_subslices_round_trip);

fn slices_copy_to_and_from_any_view<T: TestElement>() {
    for layout in Layout::VIEWS.into_iter().chain([Layout::CONTIGUOUS]) {
        for shape in [(0, 3), (1, 1), (37, 70)] {
            let host = HostMatrix::<T>::random(shape, 1).with_layout(layout);
            run_into_view(layout, shape, |out| out.copy_from_slice(&host.elements))
                .assert_bits_eq("copy_from_slice", &host);
            let mut actual = vec![T::POISON; host.elements.len()];
            host.upload_padded().view().copy_to_slice(&mut actual).unwrap();
            assert_eq!(actual, host.elements);
        }
    }
}

fn pinned_buffer_subslices_round_trip<T: TestElement>() {
    let host = HostMatrix::<T>::random((300, 501), 1);
    let len = host.elements.len();
    let mut buffer = PinnedBuffer::<T>::zeros(device(), len + 2).unwrap();
    buffer[1..=len].copy_from_slice(&host.elements);
    let matrix = Matrix::from_slice(device(), host.shape, &buffer[1..=len]).unwrap();
    // The upload no longer reads the buffer.
    buffer[1..=len].fill(T::POISON);
    matrix.copy_to_slice(&mut buffer[1..=len]).unwrap();
    assert_eq!(*buffer, [&[T::ZERO], &host.elements[..], &[T::ZERO]].concat());
    assert!(PinnedBuffer::<T>::zeros(device(), 0).unwrap().is_empty());
}

/// Around the sizes at which a copy uses a second chunk, a second thread, larger chunks, and a staging buffer twice.
#[test]
fn round_trip_is_exact_at_chunk_boundaries() {
    let lens = [1 << 16, 1 << 18, 1 << 20, 1 << 22, 3 << 22].into_iter().flat_map(|len| [len - 1, len, len + 1]);
    // The uploads are not synchronised, and each source is overwritten immediately.
    let upload = |len: i32| {
        let mut source = Vec::from_iter(0..len);
        let matrix = Matrix::from_slice(device(), (1, source.len()), &source).unwrap();
        std::hint::black_box(&mut source).fill(-1);
        matrix
    };
    for matrix in Vec::from_iter(lens.map(upload)) {
        assert!(matrix.to_vec().unwrap().into_iter().eq(0..matrix.len() as i32), "{matrix:?}");
    }
}

#[test]
fn threads_share_the_staging_buffers() {
    std::thread::scope(|scope| {
        for thread in 0..6 {
            scope.spawn(move || {
                let source = Vec::from_iter((0..700_000).map(|index| index * 6 + thread));
                let mut matrix = Matrix::from_slice(device(), (700, 1000), &source).unwrap();
                for _ in 0..5 {
                    assert!(matrix.to_vec().unwrap() == source);
                    matrix.copy_from_slice(&source).unwrap();
                }
            });
        }
    });
}

#[test]
fn length_mismatch_and_oversized_pinned_buffer_are_rejected() {
    let (mut matrix, mut short) = (Matrix::full(device(), (2, 3), 7).unwrap(), [1; 5]);
    let message = matrix.copy_from_slice(&short).unwrap_err().to_string();
    assert_eq!(message, "copy_from_slice: a 2×3 matrix cannot be made of 5 elements");
    assert!(matches!(matrix.copy_to_slice(&mut short), Err(Error::LengthMismatch { len: 5, .. })));
    assert_eq!((matrix.to_vec().unwrap(), short), (vec![7; 6], [1; 5]));

    for len in [1 << 55, usize::MAX] {
        let message = PinnedBuffer::<f64>::zeros(device(), len).unwrap_err().to_string();
        assert!(message.starts_with("PinnedBuffer::zeros: the host is out of memory"), "{message}");
    }
}

//! Loads and stores.

/// The accesses to one state space. Through a Rust pointer they would be generic `ld` and `st`, which are slower.
macro_rules! state_space {
    ($space:ident, $scope:literal, $register:ident, $address:ty) => {
        pub mod $space {
            use crate::sys::{AtomicOp, asm};
            use crate::{DType, Scalar, Vector};

            atomic_accesses!($space, $scope, $register, $address);

            /// A no-op on the GPU, for speed. Only the emulator checks bounds.
            #[inline(always)]
            pub fn check_bounds(_at: (usize, usize), _count: usize, _bounds: (usize, usize)) {}

            /// Only the emulator's diagnostics use `_at`, here and below.
            #[inline(always)]
            pub unsafe fn load<T: Scalar>(address: usize, _at: (usize, usize)) -> T {
                // SAFETY: the caller guarantees that `address` is valid.
                unsafe {
                    if size_of::<T>() == 1 {
                        let a: u32;
                        asm!(concat!("ld.", stringify!($space), ".u8 {}, [{}];"),
                            out(reg32) a, in($register) address as $address, options(readonly, nostack));
                        T::from_raw(a.into())
                    } else if size_of::<T>() == 2 {
                        let a: u32;
                        asm!(concat!("ld.", stringify!($space), ".u16 {}, [{}];"),
                            out(reg32) a, in($register) address as $address, options(readonly, nostack));
                        T::from_raw(a.into())
                    } else if size_of::<T>() == 4 {
                        let a: u32;
                        asm!(concat!("ld.", stringify!($space), ".b32 {}, [{}];"),
                            out(reg32) a, in($register) address as $address, options(readonly, nostack));
                        T::from_raw(a.into())
                    } else {
                        let a: u64;
                        asm!(concat!("ld.", stringify!($space), ".b64 {}, [{}];"),
                            out(reg64) a, in($register) address as $address, options(readonly, nostack));
                        T::from_raw(a)
                    }
                }
            }

            #[inline(always)]
            pub unsafe fn store<T: Scalar>(address: usize, _at: (usize, usize), value: T) {
                // SAFETY: the caller guarantees that `address` is valid.
                unsafe {
                    if size_of::<T>() == 1 {
                        asm!(concat!("st.", stringify!($space), ".u8 [{}], {};"),
                            in($register) address as $address, in(reg32) value.to_raw() as u32, options(nostack));
                    } else if size_of::<T>() == 2 {
                        asm!(concat!("st.", stringify!($space), ".u16 [{}], {};"),
                            in($register) address as $address, in(reg32) value.to_raw() as u32, options(nostack));
                    } else if size_of::<T>() == 4 {
                        asm!(concat!("st.", stringify!($space), ".b32 [{}], {};"),
                            in($register) address as $address, in(reg32) value.to_raw() as u32, options(nostack));
                    } else {
                        asm!(concat!("st.", stringify!($space), ".b64 [{}], {};"),
                            in($register) address as $address, in(reg64) value.to_raw(), options(nostack));
                    }
                }
            }

            #[inline(always)]
            pub unsafe fn load_vector<T: Scalar>(address: usize, _at: (usize, usize)) -> Vector<T> {
                // SAFETY: the caller guarantees that `address` is valid.
                unsafe {
                    if size_of::<T>() <= 4 {
                        let (a, b, c, d): (u32, u32, u32, u32);
                        asm!(concat!("ld.", stringify!($space), ".v4.b32 {{{}, {}, {}, {}}}, [{}];"),
                            out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d,
                            in($register) address as $address, options(readonly, nostack));
                        Vector::from_words([a, b, c, d])
                    } else {
                        let (a, b): (u64, u64);
                        asm!(concat!("ld.", stringify!($space), ".v2.b64 {{{}, {}}}, [{}];"),
                            out(reg64) a, out(reg64) b, in($register) address as $address, options(readonly, nostack));
                        Vector::from_slice(&[a, b].map(T::from_raw))
                    }
                }
            }

            #[inline(always)]
            pub unsafe fn store_vector<T: Scalar>(address: usize, _at: (usize, usize), vector: Vector<T>) {
                // SAFETY: the caller guarantees that `address` is valid.
                unsafe {
                    if size_of::<T>() <= 4 {
                        let [a, b, c, d] = vector.to_words();
                        asm!(concat!("st.", stringify!($space), ".v4.b32 [{}], {{{}, {}, {}, {}}};"),
                            in($register) address as $address,
                            in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(nostack));
                    } else {
                        let [a, b] = [vector[0].to_raw(), vector[1].to_raw()];
                        asm!(concat!("st.", stringify!($space), ".v2.b64 [{}], {{{}, {}}};"),
                            in($register) address as $address, in(reg64) a, in(reg64) b, options(nostack));
                    }
                }
            }
        }
    };
}

/// These two mark an access that a bounds guard masked off, so that the profiler keeps the lane in lockstep. They are
/// no-ops on the GPU.
#[inline(always)]
pub fn skip_load(_bytes: usize) {}

#[inline(always)]
pub fn skip_store(_bytes: usize) {}

state_space!(global, "gpu", reg64, u64);
state_space!(shared, "cta", reg32, u32);

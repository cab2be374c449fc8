//! Atomic accesses and fences.

use super::asm;

/// The atomic accesses to one state space, at the `$scope` of all threads that can see it. The caller of each function
/// must pass a valid address.
macro_rules! atomic_accesses {
    ($space:ident, $scope:literal, $register:ident, $address:ty) => {
        #[inline(always)]
        pub unsafe fn atomic_update<T: Scalar>(address: usize, _at: (usize, usize), op: AtomicOp, value: T) -> T {
            macro_rules! atom {
                ($op:literal, $width:ident, $bits:ty) => {{
                    let previous: $bits;
                    asm!(concat!("atom.relaxed.", $scope, ".", stringify!($space), ".", $op, " {}, [{}], {};"),
                        out($width) previous, in($register) address as $address, in($width) value.to_raw() as $bits,
                        options(nostack));
                    T::from_raw(previous as u64)
                }};
            }
            // SAFETY: guaranteed by the caller.
            unsafe {
                match (op, T::DTYPE, size_of::<T>()) {
                    (AtomicOp::Add, DType::F32, _) => atom!("add.f32", reg32, u32),
                    (AtomicOp::Add, DType::F64, _) => atom!("add.f64", reg64, u64),
                    (AtomicOp::Add, _, 4) => atom!("add.u32", reg32, u32),
                    (AtomicOp::Add, ..) => atom!("add.u64", reg64, u64),
                    (AtomicOp::Min, DType::I32, _) => atom!("min.s32", reg32, u32),
                    (AtomicOp::Min, DType::I64, _) => atom!("min.s64", reg64, u64),
                    (AtomicOp::Min, _, 4) => atom!("min.u32", reg32, u32),
                    (AtomicOp::Min, ..) => atom!("min.u64", reg64, u64),
                    (AtomicOp::Max, DType::I32, _) => atom!("max.s32", reg32, u32),
                    (AtomicOp::Max, DType::I64, _) => atom!("max.s64", reg64, u64),
                    (AtomicOp::Max, _, 4) => atom!("max.u32", reg32, u32),
                    (AtomicOp::Max, ..) => atom!("max.u64", reg64, u64),
                    (AtomicOp::And, _, 4) => atom!("and.b32", reg32, u32),
                    (AtomicOp::And, ..) => atom!("and.b64", reg64, u64),
                    (AtomicOp::Or, _, 4) => atom!("or.b32", reg32, u32),
                    (AtomicOp::Or, ..) => atom!("or.b64", reg64, u64),
                    (AtomicOp::Xor, _, 4) => atom!("xor.b32", reg32, u32),
                    (AtomicOp::Xor, ..) => atom!("xor.b64", reg64, u64),
                    (AtomicOp::Exchange, _, 4) => atom!("exch.b32", reg32, u32),
                    (AtomicOp::Exchange, ..) => atom!("exch.b64", reg64, u64),
                }
            }
        }

        #[inline(always)]
        pub unsafe fn compare_exchange<T: Scalar>(address: usize, _at: (usize, usize), expected: T, new: T) -> T {
            macro_rules! cas {
                ($type:literal, $width:ident, $bits:ty) => {{
                    let previous: $bits;
                    asm!(concat!("atom.relaxed.", $scope, ".", stringify!($space), ".cas.", $type, " {}, [{}], {}, {};"),
                        out($width) previous, in($register) address as $address,
                        in($width) expected.to_raw() as $bits, in($width) new.to_raw() as $bits, options(nostack));
                    T::from_raw(previous as u64)
                }};
            }
            // SAFETY: guaranteed by the caller.
            unsafe { if size_of::<T>() == 4 { cas!("b32", reg32, u32) } else { cas!("b64", reg64, u64) } }
        }

        /// It is not `readonly`, so that LLVM moves no access across it.
        #[inline(always)]
        pub unsafe fn atomic_load<T: Scalar, const ACQUIRES: bool>(address: usize, _at: (usize, usize)) -> T {
            macro_rules! load {
                ($semantics:literal, $type:literal, $width:ident, $bits:ty) => {{
                    let value: $bits;
                    asm!(concat!("ld.", $semantics, ".", $scope, ".", stringify!($space), ".", $type, " {}, [{}];"),
                        out($width) value, in($register) address as $address, options(nostack));
                    T::from_raw(value as u64)
                }};
            }
            // SAFETY: guaranteed by the caller.
            unsafe {
                match (ACQUIRES, size_of::<T>()) {
                    (false, 4) => load!("relaxed", "b32", reg32, u32),
                    (false, _) => load!("relaxed", "b64", reg64, u64),
                    (true, 4) => load!("acquire", "b32", reg32, u32),
                    (true, _) => load!("acquire", "b64", reg64, u64),
                }
            }
        }

        #[inline(always)]
        pub unsafe fn atomic_store<T: Scalar, const RELEASES: bool>(address: usize, _at: (usize, usize), value: T) {
            macro_rules! store {
                ($semantics:literal, $type:literal, $width:ident, $bits:ty) => {
                    asm!(concat!("st.", $semantics, ".", $scope, ".", stringify!($space), ".", $type, " [{}], {};"),
                        in($register) address as $address, in($width) value.to_raw() as $bits, options(nostack))
                };
            }
            // SAFETY: guaranteed by the caller.
            unsafe {
                match (RELEASES, size_of::<T>()) {
                    (false, 4) => store!("relaxed", "b32", reg32, u32),
                    (false, _) => store!("relaxed", "b64", reg64, u64),
                    (true, 4) => store!("release", "b32", reg32, u32),
                    (true, _) => store!("release", "b64", reg64, u64),
                }
            }
        }
    };
}

#[inline(always)]
pub fn fence<const IS_DEVICE_WIDE: bool>() {
    // SAFETY: accesses no memory itself.
    unsafe {
        if IS_DEVICE_WIDE {
            asm!("fence.acq_rel.gpu;", options(nostack));
        } else {
            asm!("fence.acq_rel.cta;", options(nostack));
        }
    }
}

/// At the scope of the system, so that `address` may be in host memory.
#[inline(always)]
pub unsafe fn store_relaxed(address: usize, value: u32) {
    // SAFETY: the caller guarantees that `address` is valid.
    unsafe { asm!("st.relaxed.sys.global.b32 [{}], {};", in(reg64) address, in(reg32) value, options(nostack)) }
}

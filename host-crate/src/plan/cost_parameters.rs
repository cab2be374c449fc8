//! The parameters of the cost models. Their values are in [`tuned`](super::tuned).
//!
//! Each is that of an H100, and a device's profile scales it. Times are in microseconds, and rates are per microsecond.

/// Defines structs of `f32` fields that the tuner can convert from and to arrays.
macro_rules! define_parameters {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub $field: f32,)*
        }

        #[cfg(feature = "tuning")]
        impl $name {
            pub const LEN: usize = [$(stringify!($field)),*].len();

            pub fn to_array(self) -> [f32; Self::LEN] {
                [$(self.$field),*]
            }

            /// From the first `LEN` of `values`.
            pub fn from_prefix(values: &[f32]) -> Self {
                let &[$($field),*] = values.first_chunk().expect("there is a value for each field");
                Self { $($field),* }
            }
        }
    )*};
}

define_parameters! {
    /// What all GEMM kernels share.
    GemmCost {
        /// Of memory, in bytes.
        bandwidth,
        /// Of the split-K reduction, in bytes. Most partial products are still in the L2 cache.
        reduction_bandwidth,
        /// Of splitting operands into planes, in elements.
        splitting_rate,
        /// The fixed cost of each pass of the split-K reduction.
        reduction_pass_time,
    }

    /// One GEMM kernel.
    KernelCost {
        /// Throughput in tera-operations per second, excluding the overheads below.
        tera_ops,
        /// The slowdown for unaligned operands.
        unaligned_factor,
        /// Each block's prologue and epilogue.
        block_time,
        /// The fixed cost of each wave.
        wave_time,
        /// The latency that is not hidden, per wave and per element of the K dimension.
        stall_time,
    }

    /// The reduction kernel.
    ReductionCost {
        /// Of reading operands, in bytes.
        bandwidth,
        /// Of writing and merging partial results, in bytes.
        merge_bandwidth,
        /// An SM's time for one program step on one tile.
        step_time,
        /// The extra time per vector element for scalar loads.
        scalar_load_time,
        /// The extra time per load for each further cache line.
        cache_line_time,
        /// The extra time per vector element for a min or max selection.
        selection_time,
        /// An SM's time for a block's prologue and epilogue.
        block_time,
        /// An SM's time for each level of a block's reduction tree.
        tree_level_time,
        /// Of loading a tile.
        load_latency,
        /// The relative increase in read time for a group size of 1, from uncoalesced access to long rows.
        uncoalesced_penalty,
        /// The same, from sectors that several blocks read.
        reread_penalty,
        /// The tail effect: the read time that the last wave adds, as a fraction of one wave.
        tail_penalty,
        /// The fixed time of a launch.
        startup_time,
        /// The time to merge each partial result.
        partial_merge_time,
    }
}

//! The kernel of a [`Map`]: the [interpreter's](crate::expr) tiles and accesses, with a function in place of its program.

use core::hint::black_box;

use warpmat_simt::elements::Elements;
use warpmat_simt::expansion::run_pure;
use warpmat_simt::{DType, Param, Scalar, thread};

use super::body::{Body, create_opaque_bits};
use super::operands::{Fragments, Operands, for_each_operand, with_bits_type};
use super::traits::Map;
use crate::expr::fragment::{ThreadFragment, TileMap, Words};
use crate::expr::output::OutputMatrix;
use crate::fast_divmod::FastDivmod;
use crate::strided::Strided;

/// The kernel's variant is [`evaluate`](crate::expr::evaluate())'s `FLATTENED`, with all outputs contiguous.
#[derive(Clone, Copy, Debug, Param)]
#[repr(C)]
pub struct MapProblem {
    pub inputs: Operands,
    pub outputs: Operands,
    pub tile_map: TileMap,
    /// The column count before flattening.
    pub cols: FastDivmod,
}

impl<Op: Map<I>, I: Elements> Body<Op, I> for MapProblem {
    #[inline(always)]
    fn run<const FLATTENED: bool>(self, operation: Op) {
        if const { I::IS_WIDE || Op::Output::IS_WIDE } {
            self.map_tile::<u64, Op, I, FLATTENED>(operation);
        } else {
            self.map_tile::<u32, Op, I, FLATTENED>(operation);
        }
    }

    #[inline(always)]
    fn probe(operation: Op) {
        black_box(operation.apply(I::from_fn(|_| create_opaque_bits())));
    }
}

impl MapProblem {
    #[inline(always)]
    fn map_tile<W: Scalar, Op: Map<I>, I: Elements, const FLATTENED: bool>(self, operation: Op) {
        let first_output = OutputMatrix::new(self.outputs[0], Op::Output::DTYPES[0]);
        let mut fragment = ThreadFragment::<W>::new(self.tile_map, thread::block_idx(), |row| {
            if self.tile_map.skewed { first_output.sector_offset::<true>(row) } else { 0 }
        });
        fragment.unflattened_cols = FLATTENED.then(|| self.cols.black_box());
        let (inputs, mut outputs) = (Fragments::load::<I>(fragment, &self.inputs), Fragments::<W>::new());
        run_pure(
            #[inline(always)]
            || {
                for item in 0..ThreadFragment::<W>::ITEM_COUNT {
                    if fragment.is_valid(item) {
                        let results = operation.apply(inputs.get(item));
                        for index in 0..Op::Output::DTYPES.len() {
                            outputs.0[index][item] = W::from_raw(results.get_bits(index));
                        }
                    }
                }
            },
        );
        for_each_operand!(Op::Output, |index, dtype| store_fragment(
            fragment,
            self.outputs[index],
            dtype,
            outputs.0[index]
        ));
    }
}

#[cfg_attr(target_arch = "nvptx64", inline(always))]
fn store_fragment<W: Scalar>(fragment: ThreadFragment<W>, matrix: Strided, dtype: DType, words: Words<W>) {
    with_bits_type!(dtype, |Bits| fragment.store_as(matrix, words.map(|word| Bits::from_raw(word.to_raw()))));
}

//! The thread-to-element mapping of a grid, drawn from the IDs that the threads write.

use anyhow::Result;
use warpmat::{Device, Matrix, Shape};
use warpmat_simt::warp;
use warpmat_variants::threads::write_thread_ids;

use super::{TEXT_COLOR, WIDTH, new_document, rectangle, text};

const CELL: f64 = 13.0;
/// The horizontal and vertical gaps between blocks. The vertical gap holds their labels.
const GAP: (f64, f64) = (10.0, 28.0);
const BLOCK: f64 = 16.0 * CELL;

pub fn render(device: &Device, shape: Shape) -> Result<String> {
    let (rows, cols) = (shape.0.next_multiple_of(16), shape.1.next_multiple_of(16));
    let (mut out, a) = (Matrix::zeros(device, (rows, cols))?, Matrix::zeros(device, shape)?);
    // SAFETY: `out` is padded to whole blocks, and each thread writes a distinct element.
    unsafe { device.launch(write_thread_ids::kernel(), (&mut out, &a)) }?;

    let left = (WIDTH - (cols / 16) as f64 * (BLOCK + GAP.0)) / 2.0 + 26.0;
    let height = (rows / 16) as f64 * (BLOCK + GAP.1);
    let mut document = new_document(height + 40.0);
    for (index, ids) in out.to_vec()?.into_iter().enumerate() {
        let [block_x, block_y, rank, is_in_bounds] = ids.to_le_bytes().map(usize::from);
        let x = left + (index % cols) as f64 * CELL + block_x as f64 * GAP.0;
        let y = (index / cols) as f64 * CELL + (block_y + 1) as f64 * GAP.1;
        let warp = rank / warp::SIZE;
        let fill = [["#ffe0c2", "#ffc38a"], ["#cfe5fb", "#8fbde8"]][is_in_bounds][warp % 2];
        document = document.add(rectangle((x, y), (CELL - 1.0, CELL - 1.0), fill));
        if rank == 0 {
            document = document.add(text((x, y - 7.0), "start", format!("block x={block_x}, y={block_y}")));
            document = document
                .add(rectangle((x - 1.0, y - 1.0), (BLOCK + 1.0, BLOCK + 1.0), "none").set("stroke", TEXT_COLOR));
        }
        if block_x == 0 && rank.is_multiple_of(warp::SIZE) {
            document = document.add(text((x - 7.0, y + CELL + 4.0), "end", format!("warp {warp}")));
        }
    }
    let bounds_note = if (rows, cols) == shape { "" } else { " Orange ones are out of bounds." };
    let legend = format!("A cell is a thread. The matrix is {}×{}.{bounds_note}", shape.0, shape.1);
    Ok(document.add(text((left, height + 25.0), "start", legend)).to_string())
}

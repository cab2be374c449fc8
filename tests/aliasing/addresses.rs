// Safe code cannot make a view from an address, leave the bounds of one, or run a kernel.

use warpmat_simt::emulator::{self, Config};
use warpmat_simt::{Cursor, View, ViewMut};

fn create_views(address: usize) {
    View::<i32>::new(address, 1, 1, 1);
    ViewMut::<i32>::new(address, 1, 1, 1);
    Cursor::<i32>::new(address, (1, 1), (4, 4));
}

fn leave_bounds(view: View<i32>, view_mut: ViewMut<i32>) {
    view.next_row(1);
    view_mut.next_row(1);
}

fn run_kernel(config: Config) {
    _ = emulator::launch("kernel", config, &|| {});
    _ = emulator::check("kernel", config, &|| {});
}

fn main() {}

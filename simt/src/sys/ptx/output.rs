//! Printing and panics, through the driver's system calls. The host shows their text when it next waits for the GPU.

use core::ffi::{c_char, c_int, c_void};
use core::fmt::{self, Write};
use core::panic::PanicInfo;

use super::intrinsics;

/// A line of more bytes is printed in pieces, between which other threads may print.
const LINE_BYTES: usize = 256;

unsafe extern "C" {
    fn vprintf(format: *const c_char, arguments: *const c_void) -> c_int;
    fn __assertfail(message: *const c_char, file: *const c_char, line: u32, function: *const c_char, char_size: usize);
}

/// The bytes of a C string, of which `len` have been written.
struct LineBuffer {
    bytes: [u8; LINE_BYTES + 1],
    len: usize,
}

impl LineBuffer {
    fn flush(&mut self) {
        self.bytes[self.len.min(LINE_BYTES)] = 0;
        // SAFETY: the format takes one pointer to a C string. As an argument, the text's `%` signs stay text.
        unsafe { vprintf(c"%s".as_ptr(), [self.bytes.as_ptr()].as_ptr().cast()) };
        self.len = 0;
    }
}

impl Write for LineBuffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A NUL would end the C string.
        for byte in text.bytes().filter(|&byte| byte != 0) {
            if self.len >= LINE_BYTES {
                self.flush();
            }
            self.bytes[self.len] = byte;
            self.len += 1;
        }
        Ok(())
    }
}

#[inline(never)]
pub fn print_line(line: fmt::Arguments<'_>) {
    let mut buffer = LineBuffer { bytes: [0; _], len: 0 };
    // Only a `Display` implementation can fail, and its output so far is still printed.
    _ = writeln!(buffer, "{line}");
    buffer.flush();
}

/// Reports the location, and the message unless it has arguments. Formatting makes indirect calls, which would raise the
/// register count of every kernel that can panic.
#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    let text = info.message().as_str().unwrap_or("panicked");
    let mut message = core::mem::MaybeUninit::<[u8; 128]>::uninit();
    let (start, len) = (message.as_mut_ptr().cast::<u8>(), text.len().min(size_of_val(&message) - 1));
    let (file, line) = info.location().map_or((c"", 0), |location| (location.file_as_c_str(), location.line()));
    // SAFETY: `len` bytes and a NUL fit `message`, so all three pointers are to C strings.
    unsafe {
        start.copy_from_nonoverlapping(text.as_ptr(), len);
        start.add(len).write(0);
        __assertfail(start.cast(), file.as_ptr(), line, c"kernel".as_ptr(), 1);
    }
    intrinsics::trap()
}

/// `core` calls this to compare slices, as it does when it formats a float. Device code has no C library.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> c_int {
    // SAFETY: the caller passes `len` readable bytes at each pointer.
    let get_difference = |index| unsafe { c_int::from(left.add(index).read()) - c_int::from(right.add(index).read()) };
    (0..len).map(get_difference).find(|&difference| difference != 0).unwrap_or(0)
}

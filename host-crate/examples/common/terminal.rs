//! Sizes from the command line, and a progress bar.

use std::env;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressStyle};

/// Parses the program's arguments as positive integers, or returns `defaults` if there are none.
pub fn parse_sizes<const N: usize>(usage: &str, defaults: [usize; N]) -> Result<[usize; N]> {
    let parse_positive = |arg: std::ffi::OsString| arg.to_str()?.parse().ok().filter(|&size| size > 0);
    match env::args_os().skip(1).map(parse_positive).collect::<Option<Vec<usize>>>() {
        Some(sizes) if sizes.is_empty() => Some(defaults),
        sizes => sizes.and_then(|sizes| sizes.try_into().ok()),
    }
    .ok_or_else(|| anyhow!("usage: {usage}, each a positive number"))
}

/// The bar is drawn only on a terminal, and is cleared on drop.
pub fn create_progress_bar(unit: &'static str, len: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {prefix} {msg}")?;
    Ok(ProgressBar::new(len as u64).with_style(style).with_prefix(unit))
}

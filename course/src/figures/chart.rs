//! A bar chart of each variant's speed, as a fraction of the ceiling's.

use anyhow::Result;

use super::times::Times;
use super::{TEXT_COLOR, WIDTH, new_document, rectangle, text};
use crate::series::OptimizationSeries;

const ROW_HEIGHT: f64 = 26.0;
const TOP: f64 = 36.0;
/// The x coordinate of the bars' origin, and the maximum bar width.
const LEFT: f64 = 150.0;
const MAX_BAR_WIDTH: f64 = WIDTH - LEFT - 80.0;

pub fn render(series: &OptimizationSeries, times: &Times) -> Result<String> {
    let ceiling = times.microseconds(series, "ceiling")?;
    let times = series.variants.iter().map(|variant| times.microseconds(series, variant.name));
    let fractions = times.map(|time| Ok(ceiling / time?)).collect::<Result<Vec<_>>>()?;
    let scale = MAX_BAR_WIDTH / fractions.iter().copied().fold(1.0, f64::max);
    let height = ROW_HEIGHT * fractions.len() as f64;

    let mut document = new_document(TOP + height + 12.0);
    for (index, (variant, fraction)) in series.variants.iter().zip(fractions).enumerate() {
        let top = TOP + ROW_HEIGHT * index as f64;
        let fill = if variant.is_library_kernel { "#2a6fbb" } else { "#8fbde8" };
        let percent = format!("{:.1$}%", 100.0 * fraction, usize::from(fraction < 0.1));
        document = document
            .add(text((LEFT - 8.0, top + 16.0), "end", variant.name))
            .add(rectangle((LEFT, top + 2.0), ((fraction * scale).max(1.0), ROW_HEIGHT - 6.0), fill))
            .add(text((WIDTH - 14.0, top + 16.0), "end", percent));
    }
    let line = rectangle((LEFT + scale, TOP - 6.0), (1.5, height + 8.0), TEXT_COLOR);
    let label = format!("speed of {}", series.ceiling.name());
    Ok(document.add(line).add(text((LEFT + scale + 4.0, TOP - 13.0), "end", label)).to_string())
}

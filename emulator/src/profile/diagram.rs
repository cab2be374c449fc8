//! A request as SVG: a row of the warp's lanes, above a grid of words, each marked with the lane that accesses it.

use std::ops::Range;

use svg::node::element::{Rectangle, Text, Title};
use svg::{Document, Node};

use super::counts::SECTOR_BYTES;
use super::request::{BANKS, Request, assign_wavefronts};
use crate::config::WARP_SIZE;
use crate::error::Space;

const SECTOR_WORDS: usize = SECTOR_BYTES / 4;

// In pixels.
const CELL: usize = 22;
const MARGIN: usize = 14;
/// The x coordinate of the first cell. Row labels lie to its left.
const LEFT: usize = 100;
const WIDTH: usize = LEFT + BANKS * CELL + MARGIN;
/// The characters that fit on a line of text.
const LINE_LENGTH: usize = 108;

// The diagram has an opaque background, so that it looks the same in light and dark themes.
const BACKGROUND: &str = "#fbfbf8";
const FOREGROUND: &str = "#1c2128";
const BORDER: &str = "#8c959f";
const USED: &str = "#a8d1ff";
const WASTED: &str = "#ffc38a";

impl Request {
    /// A diagram of which lane accesses which word of which sector, or of which bank in which wavefront.
    pub fn svg(&self) -> String {
        let mut canvas = Canvas { nodes: Vec::new(), top: MARGIN };
        let (counts, site) = (self.counts(), self.site);
        let title = format!("{}, {}", self.kernel, site.line);
        canvas.draw_paragraph(&title, "bold");
        let cost = match site.space {
            Space::Global => {
                format!("sectors: {}, bytes used: {:.0}%", counts.sectors, 100.0 * counts.sector_utilization())
            }
            Space::Shared => {
                format!("wavefronts: {}, ideal: {}", counts.wavefronts, counts.wavefronts - counts.conflicts)
            }
        };
        canvas.draw_paragraph(&format!("{site} a lane; block {}, warp {}; {cost}", self.block, self.warp), "normal");
        match site.space {
            Space::Global => self.draw_sectors(&mut canvas),
            Space::Shared => self.draw_banks(&mut canvas),
        }
        canvas.finish(&title)
    }

    /// Draws the lanes in a row labelled `row_label`, each with the index of the sector or bank of its first byte.
    fn draw_lanes(&self, canvas: &mut Canvas, row_label: &str, index_of: impl Fn(usize) -> usize) {
        canvas.draw_column_indices("lane");
        canvas.draw_row_label(row_label);
        for (lane, access) in self.lanes.iter().enumerate() {
            let Some(access) = access else {
                canvas.draw_cell(lane, BACKGROUND, "", format!("lane {lane} takes no part"));
                continue;
            };
            let element = access.at.map(|at| format!(": element {}", self.site.space.index(at))).unwrap_or_default();
            canvas.draw_cell(lane, USED, &index_of(access.byte).to_string(), format!("lane {lane}{element}"));
        }
        canvas.top += CELL + MARGIN;
    }

    fn draw_sectors(&self, canvas: &mut Canvas) {
        self.draw_lanes(canvas, "its sector", |byte| byte / SECTOR_BYTES);
        for row in self.accessed_segments(0..WARP_SIZE, SECTOR_BYTES).chunks(BANKS / SECTOR_WORDS) {
            for (left, &sector) in (0..).step_by(SECTOR_WORDS).zip(row) {
                let first = self.lanes.iter().flatten().filter(|access| access.byte / SECTOR_BYTES == sector);
                let at = first.min_by_key(|access| access.byte).and_then(|access| access.at);
                let from = at.map(|at| format!(": {}", Space::Global.index(at))).unwrap_or_default();
                canvas.draw_text(LEFT + left * CELL + 2, "start", &format!("sector {sector}{from}"));
            }
            canvas.top += CELL;
            canvas.draw_row_label("lanes");
            for (left, &sector) in (0..).step_by(SECTOR_WORDS).zip(row) {
                for word in 0..SECTOR_WORDS {
                    let lanes = self.format_lanes(0..WARP_SIZE, sector * SECTOR_WORDS + word);
                    let fill = if lanes.is_empty() { WASTED } else { USED };
                    canvas.draw_cell(left + word, fill, &lanes, format!("byte {} of sector {sector}", 4 * word));
                }
                canvas.draw_border(left..left + SECTOR_WORDS);
            }
            canvas.top += CELL;
        }
        canvas.draw_legend(
            "A cell is 4 bytes. Orange: moved, and not used. A sector is named after its first element in use.",
        );
    }

    fn draw_banks(&self, canvas: &mut Canvas) {
        self.draw_lanes(canvas, "its bank", |byte| byte / 4 % BANKS);
        canvas.draw_column_indices("bank");
        let mut wavefront_number = 0;
        for lanes in self.lane_groups() {
            let words = self.accessed_segments(lanes.clone(), 4);
            let assignments: Vec<_> = assign_wavefronts(&words).zip(&words).collect();
            for wavefront in 0..assignments.iter().map(|(wavefront, _)| wavefront + 1).max().unwrap_or(0) {
                wavefront_number += 1;
                canvas.draw_row_label(&format!("wavefront {wavefront_number}"));
                let fill = if wavefront < words.len().div_ceil(BANKS) { USED } else { WASTED };
                for &(_, &word) in assignments.iter().filter(|(word_wavefront, _)| *word_wavefront == wavefront) {
                    canvas.draw_cell(
                        word % BANKS,
                        fill,
                        &self.format_lanes(lanes.clone(), word),
                        format!("byte {}", 4 * word),
                    );
                }
                canvas.draw_border(0..BANKS);
                canvas.top += CELL;
            }
        }
        canvas.draw_legend(
            "A cell is 4 bytes, and shows the lane that touches it (+: and others). Orange: its bank was busy.",
        );
    }

    /// The first of `lanes` that accesses `word`, and a plus if others do.
    fn format_lanes(&self, lanes: Range<usize>, word: usize) -> String {
        let mut lanes = lanes.filter(|&lane| self.segment_range(lane, 4).contains(&word));
        lanes.next().map(|first| format!("{first}{}", lanes.next().map_or("", |_| "+"))).unwrap_or_default()
    }
}

/// A diagram that is drawn row by row.
struct Canvas {
    nodes: Vec<Box<dyn Node>>,
    /// The y coordinate of the current row.
    top: usize,
}

impl Canvas {
    fn make_label(&self, x: usize, anchor: &str, text: &str) -> Text {
        Text::new(replace_control_characters(text)).set("x", x).set("y", self.top + 15).set("text-anchor", anchor)
    }

    fn draw_text(&mut self, x: usize, anchor: &str, text: &str) {
        self.nodes.push(self.make_label(x, anchor, text).into());
    }

    fn draw_paragraph(&mut self, text: &str, weight: &str) {
        for line in text.chars().collect::<Vec<_>>().chunks(LINE_LENGTH) {
            let label = self.make_label(MARGIN, "start", &String::from_iter(line));
            self.nodes.push(label.set("font-size", 12).set("font-weight", weight).into());
            self.top += CELL;
        }
    }

    fn draw_legend(&mut self, text: &str) {
        self.top += MARGIN / 2;
        self.draw_paragraph(text, "normal");
    }

    fn draw_row_label(&mut self, name: &str) {
        self.draw_text(LEFT - 6, "end", name);
    }

    /// Draws a row of column indices.
    fn draw_column_indices(&mut self, name: &str) {
        self.draw_row_label(name);
        (0..BANKS).for_each(|column| self.draw_text(LEFT + column * CELL + CELL / 2, "middle", &column.to_string()));
        self.top += CELL;
    }

    fn make_rectangle(&self, columns: Range<usize>, fill: &str, stroke: &str) -> Rectangle {
        let rectangle = Rectangle::new().set("x", LEFT + columns.start * CELL).set("y", self.top);
        rectangle.set("width", columns.len() * CELL).set("height", CELL).set("fill", fill).set("stroke", stroke)
    }

    fn draw_cell(&mut self, column: usize, fill: &str, text: &str, tooltip: String) {
        self.nodes.push(self.make_rectangle(column..column + 1, fill, BORDER).add(Title::new(tooltip)).into());
        if !text.is_empty() {
            self.draw_text(LEFT + column * CELL + CELL / 2, "middle", text);
        }
    }

    fn draw_border(&mut self, columns: Range<usize>) {
        self.nodes.push(self.make_rectangle(columns, "none", FOREGROUND).into());
    }

    fn finish(self, title: &str) -> String {
        let height = self.top + MARGIN / 2;
        let background =
            Rectangle::new().set("width", WIDTH).set("height", height).set("rx", 6).set("fill", BACKGROUND);
        let document = Document::new().set("viewBox", (0, 0, WIDTH, height)).set("width", WIDTH).set("role", "img");
        let document = document.set("font-family", "monospace").set("font-size", 11).set("fill", FOREGROUND);
        let document =
            document.add(Title::new(replace_control_characters(title))).add(background.set("stroke", BORDER));
        self.nodes.into_iter().fold(document, Document::add).to_string() + "\n"
    }
}

/// `svg` escapes markup, but XML has no way to write most control characters.
fn replace_control_characters(text: &str) -> String {
    text.replace(|character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

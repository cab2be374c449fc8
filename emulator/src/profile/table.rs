//! A profile as text.

use std::fmt;

use super::counts::Counts;
use super::occupancy::{Limiter, Multiprocessor, Occupancy};
use super::report::{LineProfile, Profile};
use super::roofline::Machine;
use crate::access::Site;
use crate::error::{Action, Space};

const HEADINGS: [&str; 7] = ["requests", "lanes", "sectors", "used", "wavefronts", "ways", "conflicts"];

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}: {} blocks of {} threads", self.kernel, self.config.grid, self.config.block)?;
        write_row(f, "access", HEADINGS, "line")?;
        for line in &self.lines {
            write_row(f, &line.site.to_string(), line.format_cells(), line.site.line)?;
        }

        let (global, shared) = (self.total(Space::Global), self.total(Space::Shared));
        writeln!(f, "bytes: {} global, in sectors of {}; {} shared", global.bytes, global.bytes_moved(), shared.bytes)?;
        let Counts { atomics, atomic_conflicts, .. } = global + shared;
        if atomics > 0 {
            writeln!(f, "atomics: {atomics}, of which {atomic_conflicts} wait for another lane of their warp")?;
        }
        self.write_occupancy(f)?;
        self.write_roofline(f)
    }
}

impl Profile {
    fn write_occupancy(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Occupancy { blocks_per_sm, fraction, limiter, max_registers } = self.occupancy(&Multiprocessor::H100);
        let limiter = match limiter {
            Limiter::Warps => "warps",
            Limiter::Blocks => "the block count",
            Limiter::SharedMemory => "shared memory",
        };
        writeln!(
            f,
            "occupancy: {:.0}% of an H100's SM with up to {max_registers} registers a thread; {blocks_per_sm} blocks, \
             limited by {limiter}",
            100.0 * fraction
        )
    }

    /// The counted operations are a lower bound. That can prove a kernel compute-bound, but never memory-bound.
    fn write_roofline(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.operations.is_empty() {
            return write!(f, "operations: none counted; state plain arithmetic with `math::count_operations`");
        }
        let operations: Vec<_> = self.operations.iter().map(|(unit, count)| format!("{count} {unit}")).collect();
        writeln!(f, "operations: {}", operations.join(", "))?;
        let (name, roofline) = (Machine::H100.name, self.roofline(&Machine::H100));
        let verdict = if roofline.is_memory_bound() {
            "no verdict, since plain arithmetic is not counted"
        } else {
            "compute-bound"
        };
        let (intensity, ridge) = (roofline.intensity, roofline.ridge);
        write!(f, "roofline: at least {intensity:.2} op/B; the {name}'s ridge point is {ridge:.1}: {verdict}")
    }
}

fn write_row(
    f: &mut fmt::Formatter<'_>,
    access: &str,
    cells: [impl fmt::Display; 7],
    line: impl fmt::Display,
) -> fmt::Result {
    write!(f, "{access:<24}")?;
    cells.iter().zip(HEADINGS).try_for_each(|(cell, heading)| write!(f, " {cell:>0$}", heading.len().max(5) + 1))?;
    writeln!(f, "  {line}")
}

impl LineProfile {
    /// One cell for each of [`HEADINGS`]. Lanes, sectors and wavefronts are means over the requests.
    fn format_cells(&self) -> [String; 7] {
        let counts = self.counts;
        let only_in = |space, cell| if self.site.space == space { cell } else { String::new() };
        [
            counts.requests.to_string(),
            format!("{:.1}", counts.lanes_per_request()),
            only_in(Space::Global, format!("{:.1}", counts.sectors_per_request())),
            only_in(Space::Global, format!("{:.0}%", 100.0 * counts.sector_utilization())),
            only_in(Space::Shared, format!("{:.1}", counts.wavefronts as f64 / counts.requests as f64)),
            only_in(Space::Shared, format!("{:.1}", counts.ways())),
            match self.site.action {
                Action::Atomic => (counts.conflicts + counts.atomic_conflicts).to_string(),
                _ => only_in(Space::Shared, counts.conflicts.to_string()),
            },
        ]
    }
}

/// The kind of access, as in `global read, 4 B`.
impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match self.action {
            Action::Read => "read",
            Action::Write => "write",
            Action::Atomic => "atomic",
            Action::AtomicLoad => "atomic load",
            Action::AtomicStore => "atomic store",
            Action::Copy => "copy",
            Action::Wait => "wait",
        };
        write!(f, "{} {action}, {} B", self.space, self.bytes)
    }
}

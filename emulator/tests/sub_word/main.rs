//! Loads and stores of 1, 2, 4, 8 and 16 bytes: their values, the checker's reports and the profiler's counts.

mod detectors;
mod harness;
mod model;
mod profiles;
mod values;

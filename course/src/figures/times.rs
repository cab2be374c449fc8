//! The times that were measured on a GPU, by `benches/ceilings.py`.

use std::collections::HashMap;

use anyhow::{Context, Result};

use crate::series::OptimizationSeries;
use crate::timing::{BATCH_SECONDS, BATCHES};

pub struct Times {
    pub gpu: &'static str,
    /// Keyed by `SERIES VARIANT`.
    seconds: HashMap<&'static str, f64>,
}

impl Times {
    pub fn load() -> Result<Self> {
        let mut lines = include_str!("../../times.txt").lines();
        let gpu = lines.next().context("times.txt is empty")?;
        let parse = |line: &'static str| {
            let (name, seconds) = line.rsplit_once(' ')?;
            Some((name, seconds.parse().ok()?))
        };
        let seconds = lines.map(parse).collect::<Option<_>>();
        Ok(Self { gpu, seconds: seconds.context("times.txt has a line that is not `SERIES VARIANT SECONDS`")? })
    }

    /// `variant` may be `ceiling`.
    pub fn microseconds(&self, series: &OptimizationSeries, variant: &str) -> Result<f64> {
        let name = format!("{} {variant}", series.name);
        let seconds = self.seconds.get(name.as_str());
        let missing = || format!("times.txt lacks `{name}`: run the bundle's step `course`");
        Ok(seconds.with_context(missing)? * 1e6)
    }

    pub fn method(&self) -> String {
        format!(
            "Times were measured on an {}. Each is the wall time of one call: the median of \
             {BATCHES} batches of about {} ms, each followed by a device synchronisation.",
            self.gpu,
            BATCH_SECONDS * 1e3,
        )
    }
}

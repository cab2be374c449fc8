//! A CUDA event: a point in a stream that the host can wait for.

use cust::event::EventFlags;

use super::error::{DriverError, Result};
use super::stream::Stream;

/// It is created, used and dropped with the context current.
pub(super) struct Event(cust::event::Event);

impl Event {
    pub fn new() -> Result<Self> {
        cust::event::Event::new(EventFlags::DISABLE_TIMING).map(Self).map_err(DriverError::from_cust("cuEventCreate"))
    }

    /// Records the event at the end of `stream`. On failure it synchronises the stream, so that no work is untracked.
    pub fn record(&self, stream: &Stream) -> Result<()> {
        let recorded = self.0.record(stream.as_cust()).map_err(DriverError::from_cust("cuEventRecord"));
        recorded.or_else(|error| stream.synchronize().and(Err(error)))
    }

    /// Waits for the work before the event, if it was recorded, and not for what other threads have queued since.
    pub fn wait(&self) -> Result<()> {
        self.0.synchronize().map_err(DriverError::from_cust("cuEventSynchronize"))
    }
}

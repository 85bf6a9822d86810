//! The use cases behind the run tools and the pages about runs.

mod job;
mod read;
mod worker;
mod write;

pub use read::{ReadRuns, RunDetails};
pub use worker::Worker;
pub use write::WriteRuns;

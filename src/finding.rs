//! What a check has to say, as data. Each kind of data has its sentence beside it, and that sentence
//! is only made when a report is written.

mod advice;
mod evidence;
mod obstacle;
mod parts;
mod problem;
mod record;

pub use advice::{Advice, Install, Installer};
pub use evidence::{Detail, Evidence, Nearest};
pub use obstacle::StartFailure;
pub use parts::{CopyLoss, DriverOutcome, Refusal, Symbols};
pub use problem::Problem;
pub use record::{Finding, Fix};

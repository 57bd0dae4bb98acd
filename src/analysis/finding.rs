//! What a check has to say, as data. Each kind of data has its sentence beside it, and that sentence
//! is only made when a report is written.

mod advice;
mod cluster;
mod description;
mod evidence;
mod install;
mod obstacle;
mod parts;
mod problem;
mod record;
mod rocm;

pub use advice::Advice;
pub use cluster::{CpuFault, MpiFault};
pub use description::{Description, Fix, Topic, unique};
pub use evidence::{Detail, Evidence, Nearest};
pub use install::{Action, BuildStep, Hindrance, Install, Installer, Pip, join};
pub use obstacle::StartFailure;
pub use parts::{CopyLoss, DriverOutcome, Engine, HookRefusal, Symbols, Use};
pub use problem::Problem;
pub use record::Finding;
pub use rocm::RocmFault;

//! From an image's facts and a target to a report. `pipeline` has the whole on one screen.

mod blame;
pub mod checks;
pub mod deployment;
pub mod finding;
pub mod fix;
pub mod gpu;
pub mod grading;
pub mod graph;
pub mod host;
pub mod inventory;
pub mod launch;
pub mod model;
pub mod options;
pub mod pipeline;
pub mod policy;
pub mod recipe;
pub mod report;
pub mod tables;
pub mod verdict;

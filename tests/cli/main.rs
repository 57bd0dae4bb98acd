//! Black-box tests of the `loadline` command, in one binary so that they link once.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "test helpers fail by panicking")]

mod agreement;
mod applications;
mod apptainer;
mod audit;
mod baseline;
mod cache;
mod config;
mod containers;
mod daemon;
mod entry_scripts;
mod explain;
mod fixes;
mod formats;
mod forms;
mod frameworks;
mod gate;
mod gpu_plugins;
mod gpu_truth;
mod graph;
mod hosts;
mod inputs;
mod inspect;
mod interface;
mod inventory;
mod languages;
mod oracle;
mod platforms;
mod push;
mod python;
mod real_images;
mod registry;
mod released;
mod roots;
mod rpm;
mod rules;
mod runtimes;
mod secrets;
mod servers;
mod shipping;
mod starts;
mod support;
mod verdicts;
mod wheels;

//! An image that is meant to serve a port, and whose command only waits for a user.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::Harm;
use crate::model::Stop;
use facts::base::path;

/// The commands of the official images of distributions and languages.
const BASES_COMMANDS: [&str; 11] =
    ["sh", "bash", "python", "python3", "pypy3", "node", "irb", "jshell", "php -a", "R", "julia"];

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let (index, launch) = (analysis.index, &analysis.entry.launch);
    let config = &index.image.config;
    let (Some(port), Some((program, arguments))) = (config.ports.first(), config.cmd.split_first())
    else {
        return;
    };
    let command = [&[path::file_name(program).to_owned()], arguments].concat().join(" ");
    // With `--entry`, the user has said what the image runs. Apptainer does not read the ports.
    if config.has_own_command
        || !BASES_COMMANDS.contains(&command.as_str())
        || !index.options.entries.is_empty()
        || index.is_under_apptainer()
    {
        return;
    }
    // An entry script may start the server first, and only then hand over to the shell.
    let is_idle = |stop: &Option<Stop>| *stop == Some(Stop::Interactive) || command == "jshell";
    let only_waits = analysis.ends.iter().all(|end| is_idle(&end.stop));
    let mut starts = launch.ends.iter().filter_map(|&end| launch[end].start());
    if only_waits && starts.all(|start| !start.changes.has_run_program()) {
        let problem = Problem::IdleCommand { command: command.clone(), port: port.clone() };
        let finding = Description::new(&command, problem).advise(Advice::SetCommand);
        sink.report_one(Case::alone(input.container().harm(Harm::Impairs)), finding);
    }
}

//! An image that is meant to run a server, and whose command only waits for a user.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::Harm;
use crate::model::{Analysis, Stop};
use facts::base::path;
use facts::image::{Content, Node};

/// The commands of the official images of distributions and languages.
const BASES_COMMANDS: [&str; 11] =
    ["sh", "bash", "python", "python3", "pypy3", "node", "irb", "jshell", "php -a", "R", "julia"];
/// One of these is a word in the name of a script that is there to start a server.
const SERVER_WORDS: [&str; 3] = ["server", "serve", "entrypoint"];

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    let (index, launch) = (analysis.index, &analysis.entry.launch);
    let config = &index.image.config;
    let Some((program, arguments)) = config.cmd.split_first() else { return };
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
    if !only_waits || starts.any(|start| start.changes.has_run_program()) {
        return;
    }
    let subject = command.clone();
    let problem = if let Some(port) = config.ports.first() {
        Problem::IdleCommand { command, port: port.clone() }
    } else if config.entrypoint.is_empty()
        && let Some(script) = unused_start_script(analysis)
    {
        Problem::UnusedStartScript { command, script }
    } else {
        return;
    };
    let finding = Description::new(&subject, problem).advise(Advice::SetCommand);
    sink.report_one(Case::alone(input.container().harm(Harm::Impairs)), finding);
}

/// The one script of that kind which the last layer has brought. A toolbox holds such scripts too,
/// but those come with packages, come in numbers, or lie on `PATH` for its users to type.
fn unused_start_script(analysis: &Analysis) -> Option<String> {
    let index = analysis.index;
    let (mut last_layer, mut scripts) = (None, Vec::new());
    index.image.tree.walk(|file, node| {
        if node.content().is_some() {
            last_layer = last_layer.max(node.layer);
        }
        if starts_a_server(file, node) {
            scripts.push((file.to_owned(), node.layer));
        }
    });
    let path_variable = analysis.given.environ.var("PATH");
    scripts.retain(|(file, layer)| {
        *layer == last_layer
            && !path_variable.split(':').any(|dir| dir == path::parent(file))
            && index.packages.covering(file).is_empty()
            && !index.is_extra(file)
    });
    if scripts.len() == 1 { scripts.pop().map(|(file, _)| file) } else { None }
}

fn starts_a_server(file: &str, node: &Node) -> bool {
    let Some(Content::Script(script)) = node.content() else { return false };
    let mut words = path::file_name(file).split(['-', '_', '.']);
    let last_line = script.shell.as_deref().and_then(|text| text.trim_end().lines().next_back());
    let handed_to = last_line.and_then(|line| line.strip_prefix("exec "));
    node.access.is_executable()
        && words.any(|word| SERVER_WORDS.contains(&word))
        && handed_to.is_some_and(|command| command.trim_matches(['"', ' ']) != "$@")
}

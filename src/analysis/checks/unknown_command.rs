//! A main command that cannot be worked out.

use super::input::CheckInput;
use crate::finding::{Advice, Description, Problem};
use crate::grading::{Case, Sink};
use crate::graph::{Doubt, Fault, Gap, GapCause, Harm};
use crate::model::Analysis;

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let analysis = input.analysis;
    // With `--entry`, the user has said what the image runs.
    if !analysis.index.options.entries.is_empty() {
        return;
    }
    let launch = &analysis.entry.launch;
    let entry_point = launch.entry_point.map_or("", |command| &launch[command].name);
    let mut cases = Vec::new();
    for end in &analysis.ends {
        let fault = Fault::at(end.node).harm(Harm::Unknown);
        let Some(gap) = end.unknown_command(&analysis.graph) else { continue };
        cases.push(gap_case(analysis, fault, gap, entry_point));
    }
    sink.report_described(cases);
}

fn gap_case<'a>(
    analysis: &Analysis,
    mut fault: Fault,
    gap: &Gap,
    entry_point: &str,
) -> Case<'a, String, Description> {
    let Gap { cause, site, .. } = gap.clone();
    let advice = match &cause {
        GapCause::UnsetVariable(name) => Advice::SetCommandVariable(name.clone()),
        _ => Advice::NameEntry,
    };
    if let GapCause::Mounted(dir) = &cause {
        fault.doubts.push(Doubt::Mount(dir.clone()));
    } else if cause == GapCause::MadeAtStart {
        fault.doubts.push(Doubt::WrittenAtStart);
    }
    let script = site.as_ref().map(|site| site.file.to_string());
    let subject = script.clone().unwrap_or_else(|| entry_point.to_owned());
    let finding =
        Description::new(&subject, Problem::UnknownCommand { cause, site }).advise(advice);
    Case::new(subject, fault, finding)
        .in_files(script.filter(|script| analysis.tree.exists(script)))
}

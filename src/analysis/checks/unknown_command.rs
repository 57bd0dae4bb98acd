use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Finding, Problem};
use crate::graph::{Doubt, Fault, Harm};
use crate::launch::{Gap, GapCause};
use crate::model::Stop;

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let analysis = input.analysis;
    // With `--entry`, the user has said what the image runs.
    if !analysis.index.options.entries.is_empty() {
        return Vec::new();
    }
    let launch = &analysis.entry.launch;
    let entry_point = launch.entry_point.map_or("", |command| &launch[command].name);
    let mut findings: Vec<Finding> = Vec::new();
    for end in &analysis.ends {
        let fault = Fault::at(end.node).harm(Harm::Unknown);
        let Some(Stop::Gap(gap)) = &end.stop else { continue };
        if let Some(finding) = of_gap(input, fault, gap, entry_point)
            && findings.iter().all(|known| known.subject != finding.subject)
        {
            findings.push(finding);
        }
    }
    findings
}

fn of_gap(input: &CheckInput, mut fault: Fault, gap: &Gap, entry_point: &str) -> Option<Finding> {
    let Gap { cause, site } = gap.clone();
    let advice = match &cause {
        GapCause::UnsetVariable(name) => Advice::SetCommandVariable(name.clone()),
        _ => Advice::NameEntry,
    };
    if let GapCause::Mounted(dir) = &cause {
        fault.doubts.push(Doubt::Mount(dir.clone()));
    }
    let script = site.as_ref().map(|site| site.file.to_string());
    let subject = script.clone().unwrap_or_else(|| entry_point.to_owned());
    let finding = input.finding([fault], &subject, Problem::UnknownCommand { cause, site })?;
    let files = script.into_iter().filter(|script| input.analysis.tree.exists(script)).collect();
    Some(evidence::of_files(input.analysis, files, finding).advise(advice))
}

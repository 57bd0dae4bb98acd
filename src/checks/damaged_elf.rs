use std::collections::BTreeSet;

use super::Case;
use super::evidence;
use crate::base::path;
use crate::finding::{Finding, Severity};
use crate::loader::FaultKind;

/// Those that something tries to load or start are reported with that failure instead.
pub fn check(case: &Case) -> Vec<Finding> {
    let (analysis, facts) = (case.analysis, case.analysis.facts);
    let refused = analysis.issues().filter_map(|issue| {
        if let FaultKind::Refused { path, .. } = &issue.fault.kind { Some(path) } else { None }
    });
    let tried: BTreeSet<_> = refused
        .chain(analysis.launch.failures.iter().map(|failure| &failure.path))
        .map(|file| analysis.tree.real_path(file))
        .collect();
    let on_path: Vec<_> =
        analysis.launch.environ.dirs("PATH").map(|dir| analysis.tree.real_path(&dir)).collect();
    let finding = |(file, damage): &(String, std::sync::Arc<crate::image::Damage>)| {
        let is_usable = on_path.iter().any(|dir| dir == path::parent(file))
            || path::split_soname(path::file_name(file)).is_some();
        let severity =
            if is_usable && !facts.is_extra(file) { Severity::Warning } else { Severity::Note };
        let finding = Finding::new(
            severity,
            file,
            format!("{file} is a damaged ELF file: {}", damage.reason),
        );
        evidence::of_files(
            analysis,
            vec![file.clone()],
            finding.fix("install or copy the file again, or remove it"),
        )
    };
    facts.survey.damaged.iter().filter(|(file, _)| !tried.contains(file)).map(finding).collect()
}

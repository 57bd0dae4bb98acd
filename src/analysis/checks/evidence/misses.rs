//! What Python and the other languages ask for in vain, as cases.

use super::modules::ModuleCause;
use crate::finding::{Description, Evidence, Problem};
use crate::grading::{Case, Proviso, Sink};
use crate::graph::{Fault, Site};
use crate::model::python::{Absent, Environment, Missed};
use crate::model::{Analysis, Shortfall};

/// One finding for each interpreter and name, of the kinds that `is_wanted` takes.
pub fn report_imports<'a>(
    analysis: &'a Analysis,
    sink: &mut Sink<'a>,
    is_wanted: fn(&Absent) -> bool,
) {
    let mut cases = Vec::new();
    for environment in &analysis.pythons.environments {
        for missed in environment.missed.iter().filter(|it| is_wanted(&it.absence.kind)) {
            let Missed { absence, is_core, .. } = missed;
            let fault = Fault::at(missed.node).through(&missed.step).wanting(&absence.name);
            let site = fault.site().cloned();
            let file = site.as_ref().map_or(&missed.file, |site| &site.file).clone();
            let is_in_image = file.starts_with('/') && analysis.tree.exists(&file);
            let cause = (&environment.interpreter, &absence.name);
            let case =
                Case::new(cause, fault.unless(absence.doubts.clone()), (environment, missed, site));
            let case = case.provided([Proviso::Import { is_core: *is_core }]);
            cases.push(case.in_files(is_in_image.then_some(file)));
        }
    }
    sink.report(cases, describe_import);
}

fn describe_import(
    analysis: &Analysis,
    imports: &[(&Environment, &Missed, Option<Site>)],
) -> Option<Description> {
    let (environment, first, site) = imports.first()?;
    let name = first.absence.name.clone();
    let problem = match &first.absence.kind {
        Absent::Module => Problem::NoModule { name: name.clone() },
        Absent::Invalid(mistake) => {
            Problem::InvalidPython { file: name.clone(), mistake: *mistake }
        }
        Absent::StandardLibrary { .. } => Problem::NoStandardLibrary { home: name.clone() },
        Absent::Script => Problem::NoScript { file: name.clone() },
        Absent::Name { .. } => {
            let (module, name) = name.rsplit_once('.')?;
            Problem::NoName { module: module.to_owned(), name: name.to_owned() }
        }
        Absent::Unreadable { .. } => Problem::Unreadable { names: vec![name.clone()] },
    };
    let alternatives = Some(first.absence.alternatives.clone()).filter(|it| !it.is_empty());
    let finding = Description::new(&name, problem)
        .with(site.clone().map(Evidence::Line))
        .with(alternatives.map(Evidence::TriedBefore));
    Some(ModuleCause { analysis, environment, absence: &first.absence }.explain(finding))
}

/// One finding for each subject of the shortfalls that `describe` has words for.
pub fn report_shortfalls(
    analysis: &Analysis,
    sink: &mut Sink,
    describe: impl Fn(&Shortfall) -> Option<Description>,
) {
    let mut cases = Vec::new();
    for shortfall in &analysis.shortfalls {
        let Some(mut description) = describe(shortfall) else { continue };
        description.evidence.splice(..0, shortfall.fault.site().cloned().map(Evidence::Line));
        let case = Case::new(description.subject.clone(), shortfall.fault.clone(), description);
        cases.push(case.in_files(&shortfall.file));
    }
    sink.report_described(cases);
}

//! Modules, packages, scripts and names that an interpreter does not find.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem};
use crate::grading::Sink;
use crate::model::python::Absent;
use crate::model::{Shortfall, ShortfallKind};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    evidence::report_imports(input.analysis, sink, |kind| {
        !matches!(kind, Absent::Invalid(_)) && !kind.is_of_the_container()
    });
    evidence::report_shortfalls(input.analysis, sink, describe);
}

fn describe(shortfall: &Shortfall) -> Option<Description> {
    let language = shortfall.language;
    let (subject, problem, advice, places) = match shortfall.kind.clone() {
        ShortfallKind::Script(file) => {
            let problem = Problem::NoMainFile { language, file: file.clone() };
            (file, problem, Advice::SupplyApplication, Vec::new())
        }
        ShortfallKind::Module { name, places } => {
            let is_path = name.starts_with(['.', '/']);
            // Only a package that is installed, and refuses the name, is looked into.
            let advice = if matches!(&places[..], [only] if only.ends_with("/package.json")) {
                Advice::UseOfferedPath
            } else if is_path {
                Advice::SupplyApplication
            } else {
                Advice::SupplyPackage(language)
            };
            (name.clone(), Problem::NoImport { language, name }, advice, places)
        }
        ShortfallKind::Class { name, places } => {
            (name.clone(), Problem::NoClass { name }, Advice::SupplyClass, places)
        }
        ShortfallKind::NoZip(jar) => {
            (jar.clone(), Problem::NoZip { jar }, Advice::ReplaceJar, Vec::new())
        }
        ShortfallKind::NoMainClass(jar) => {
            (jar.clone(), Problem::NoMainClass { jar }, Advice::NameMainClass, Vec::new())
        }
        _ => return None,
    };
    let evidence = (!places.is_empty()).then_some(Evidence::LookedIn(places));
    Some(Description::new(&subject, problem).with(evidence).advise(advice))
}

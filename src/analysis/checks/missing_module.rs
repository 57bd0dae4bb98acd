use super::evidence::{self, Told};
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::model::python::Absent;
use crate::model::{Shortfall, ShortfallKind};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut findings = evidence::of_misses(input, |kind| !matches!(kind, Absent::Invalid(_)));
    findings.extend(evidence::of_shortfalls(input, tell));
    findings
}

fn tell(shortfall: &Shortfall) -> Option<Told> {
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
    Some(Told { subject, problem, advice, evidence })
}

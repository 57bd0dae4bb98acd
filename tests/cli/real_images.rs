//! The verdicts of `testdata/real`, on images that its script has built.

use serde::Deserialize;

use crate::support::{Report, loadline};

#[derive(Deserialize)]
struct Verdicts {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    healthy: bool,
    subject: Option<String>,
    #[serde(default)]
    warnings: Vec<String>,
    #[serde(default)]
    small: bool,
}

impl Case {
    fn agrees_with(&self, report: &Report) -> bool {
        if self.healthy {
            let warnings = report.warnings();
            return report.code == 0 && warnings.iter().all(|w| self.warnings.contains(&w.subject));
        }
        let subject = self.subject.as_ref().expect("a broken case needs a subject");
        let errors = report.errors();
        report.code == 1 && errors.iter().any(|error| error.json.to_string().contains(subject))
    }
}

fn assert_verdicts(is_chosen: fn(&Case) -> bool) {
    let out = std::env::var("LOADLINE_REAL_IMAGES").expect("LOADLINE_REAL_IMAGES is not set");
    let verdicts: Verdicts =
        toml::from_str(include_str!("../../testdata/real/verdicts.toml")).unwrap();
    let cases: Vec<_> = verdicts.case.into_iter().filter(is_chosen).collect();
    assert!(!cases.is_empty(), "no case was chosen");

    let mut wrong = Vec::new();
    for case in cases {
        let image = format!("{out}/{}/oci", case.name);
        let report = loadline(&["check", &image, "--format", "json"]).report();
        if !case.agrees_with(&report) {
            wrong.push(format!("{} exits with {}", case.name, report.code));
            for finding in report.errors().into_iter().chain(report.warnings()) {
                wrong.push(format!("  {}: {}", finding.severity, finding.message));
            }
        }
    }
    assert!(wrong.is_empty(), "wrong verdicts:\n{}", wrong.join("\n"));
}

#[test]
#[ignore = "needs every image that testdata/real/build.sh makes, in LOADLINE_REAL_IMAGES"]
fn all_get_the_verdicts_of_their_real_runs() {
    assert_verdicts(|_| true);
}

#[test]
#[ignore = "needs the images that testdata/real/build.sh makes with --small, in LOADLINE_REAL_IMAGES"]
fn the_small_get_the_verdicts_of_their_real_runs() {
    assert_verdicts(|case| case.small);
}

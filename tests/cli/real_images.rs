//! The verdicts of `testdata/real`, on images that its script has built.

use serde::Deserialize;

use crate::support::loadline;

#[derive(Deserialize)]
struct Verdicts {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    healthy: bool,
    subject: Option<String>,
}

#[test]
#[ignore = "needs the 22 GB that testdata/real/build.sh makes, in LOADLINE_REAL_IMAGES"]
fn each_gets_the_verdict_of_its_real_run() {
    let out = std::env::var("LOADLINE_REAL_IMAGES").expect("LOADLINE_REAL_IMAGES is not set");
    let verdicts: Verdicts =
        toml::from_str(include_str!("../../testdata/real/verdicts.toml")).unwrap();
    let is_wrong = |case: &&Case| {
        let report =
            loadline(&["check", &format!("{out}/{}/oci", case.name), "--format", "json"]).report();
        let names_subject = |subject: &String| {
            report.errors().iter().any(|error| error.json.to_string().contains(subject))
        };
        let is_right = match case.healthy {
            true => report.code == 0 && report.warnings().len() <= 3,
            false => report.code == 1 && case.subject.as_ref().is_some_and(names_subject),
        };
        !is_right
    };
    let wrong: Vec<_> = verdicts.case.iter().filter(is_wrong).map(|case| &case.name).collect();
    assert!(wrong.is_empty(), "wrong verdicts: {wrong:?}");
}

use crate::support::*;

const RULE: &str = "unmet-requirement";

/// Flask has the requirement, and imports what `source` does.
fn with(requirement: &str, source: &str) -> Report {
    let flask =
        Wheel::new("flask", "2.2.5").requires(requirement).file("flask/__init__.py", source);
    Image::python()
        .wheel(Wheel::new("werkzeug", "3.0.6").file("werkzeug/__init__.py", "#\n"))
        .wheel(flask)
        .cmd(&["python3", "-c", "import flask"])
        .check(&[])
}

#[test]
fn it_is_a_warning_for_a_package_that_is_sure_to_be_imported() {
    for requirement in ["Werkzeug (<3,>=2.2)", "werkzeug~=2.2; sys_platform == 'linux'"] {
        with(requirement, "#\n").warning(RULE, "werkzeug").assert_mentions("3.0.6 is installed");
    }
    with("click>=8", "#\n").warning(RULE, "click").assert_fix("pip install 'click>=8'");
}

#[test]
fn it_is_a_note_for_any_other() {
    let flask = Wheel::new("flask", "2.2.5").requires("click").file("flask/__init__.py", "#\n");
    Image::python().wheel(flask).cmd(&["python3", "-c", "pass"]).check(&[]).note(RULE, "click");
}

#[test]
fn one_that_is_met_or_does_not_apply_is_nothing() {
    for requirement in [
        "Werkzeug>=3.0rc1,!=3.0.5",
        "werkzeug==3.0.*",
        "werkzeug<3; python_version < '3.10'",
        "colorama; platform_system == 'Windows'",
        "asgiref>=3.2; extra == 'async'",
        "not a requirement >>",
    ] {
        with(requirement, "#\n").assert_empty();
    }
}

#[test]
fn it_explains_a_failed_import_and_gives_its_fix() {
    let report = with("werkzeug<3", "from werkzeug import url_quote\n");
    report.error("missing-module", "werkzeug.url_quote").assert_fix("pip install 'werkzeug<3'");
    assert_eq!(report.findings.len(), 1, "{report}");
}

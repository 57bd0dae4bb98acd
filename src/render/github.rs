//! Workflow commands, which GitHub Actions turns into annotations.

use super::dockerfile::Dockerfile;
use super::{gaps, wording};
use analysis::graph::Severity;
use analysis::report::Report;
use facts::base::text;

pub fn render(report: &Report, dockerfile: Option<&Dockerfile>, is_verbose: bool) -> String {
    let blame = dockerfile.map(|dockerfile| dockerfile.blame(report));
    let mut out = String::new();
    for finding in report.findings.iter().filter(|it| is_verbose || it.severity() > Severity::Note)
    {
        let place = blame.as_ref().map(|blame| (blame.path, blame.line(finding)));
        out +=
            &annotation(finding.severity(), place, finding.rule, &wording::plain(report, finding));
    }
    for (label, line) in wording::policy_lines(report, false) {
        let command = if matches!(label, "lost" | "ignore") { "warning" } else { "notice" };
        if label != "config" {
            let message = data(&format!("{label}: {}", text::inert(&line)));
            out += &format!("::{command} title=loadline::{message}\n");
        }
    }
    for told in report.gaps().iter().filter(|told| report.is_blocked_by_gap(told)) {
        let message = data(&gaps::plain(told));
        out += &format!("::error title=loadline unverified::{message}\n");
    }
    out += &format!("loadline: {}\n", wording::summary(report));
    for (label, line) in [gaps::lines(report, is_verbose), wording::coverage_lines(report)].concat()
    {
        out += &format!("loadline: {} {}\n", label.trim(), data(&text::inert(&line)));
    }
    out
}

/// `place` is a file and a line in it. `message` is inert but for its line feeds.
pub fn annotation(
    severity: Severity,
    place: Option<(&str, usize)>,
    rule: &str,
    message: &str,
) -> String {
    let command = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let place = place.map(|(file, line)| format!("file={},line={line},", property(file)));
    format!(
        "::{command} {}title=loadline {}::{}\n",
        place.unwrap_or_default(),
        property(rule),
        data(message)
    )
}

/// The runner obeys the older form of command, `##[...]`, anywhere in a line and on either stream.
pub fn defused(text: &str) -> String {
    text.replace("##[", "## [")
}

/// `text` is inert but for its line feeds.
fn data(text: &str) -> String {
    defused(&text.replace('%', "%25").replace('\n', "%0A"))
}

fn property(value: &str) -> String {
    data(&text::inert(value)).replace(':', "%3A").replace(',', "%2C")
}

//! Workflow commands, which GitHub Actions turns into annotations.

use super::dockerfile::Dockerfile;
use super::{gaps, wording};
use analysis::graph::Severity;
use analysis::report::Report;
use facts::base::text;

pub fn render(report: &Report, dockerfile: Option<&Dockerfile>, is_verbose: bool) -> String {
    let blame = dockerfile.map(|dockerfile| dockerfile.blame(report));
    let mut out = String::new();
    for finding in &report.findings {
        let command = match finding.severity() {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note if is_verbose => "notice",
            Severity::Note => continue,
        };
        let place = blame
            .as_ref()
            .map(|blame| format!("file={},line={},", property(blame.path), blame.line(finding)));
        let (title, message) = (finding.rule, data(&wording::plain(report, finding)));
        out += &format!(
            "::{command} {}title=loadline {title}::{message}\n",
            place.unwrap_or_default()
        );
    }
    for (label, line) in wording::policy_lines(report, false) {
        let command = if matches!(label, "lost" | "ignore") { "warning" } else { "notice" };
        if label != "config" {
            let message = data(&format!("{label}: {}", text::inert(&line)));
            out += &format!("::{command} title=loadline::{message}\n");
        }
    }
    for told in report.gaps().iter().filter(|told| report.is_blocked_by_gap(told)) {
        let message = data(&text::inert(&format!("{}; {}", told.sentence(), told.settlement())));
        out += &format!("::error title=loadline unverified::{message}\n");
    }
    out += &format!("loadline: {}\n", wording::summary(report));
    for (label, line) in [gaps::lines(report, is_verbose), wording::coverage_lines(report)].concat()
    {
        out += &format!("loadline: {} {}\n", label.trim(), data(&text::inert(&line)));
    }
    out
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

//! The report for a job summary or a comment on a pull request.

use super::gaps;
use super::wording::{self, Line};
use analysis::finding::Finding;
use analysis::graph::Severity;
use analysis::report::Report;
use facts::base::text;

/// Together they stay below the 65,536 characters of a comment on GitHub.
const FINDING_BYTES: usize = 48_000;
const CLOSING_BYTES: usize = 12_000;

pub fn render(report: &Report, is_verbose: bool) -> String {
    let verdict = if report.passed() { "passed" } else { "failed" };
    let mut out = format!("## loadline: {} {verdict}\n\n", escaped(&report.origin.reference));
    out += &format!("**{}**", wording::summary(report));
    out += &match report.count(Severity::Note) {
        0 => "\n\n".to_owned(),
        notes => format!("; {}\n\n", text::count(notes, "note")),
    };
    let shown =
        report.findings.iter().filter(|finding| is_verbose || finding.severity() > Severity::Note);
    let installs =
        report.shared_installs().filter(|lines| lines.concat().len() < FINDING_BYTES / 4);
    let installs = installs
        .map(|lines| format!("{}\n{}\n", wording::installs_heading(report), fenced(lines)))
        .unwrap_or_default();
    let sections = shown.map(|finding| section(report, finding));
    out += &within(FINDING_BYTES.saturating_sub(installs.len()), sections, "more finding");
    out += &installs;

    let closing = [
        gaps::lines(report, is_verbose),
        wording::coverage_lines(report),
        wording::policy_lines(report, is_verbose),
        wording::target_lines(report),
    ]
    .concat();
    out += "---\n\n";
    out += &within(CLOSING_BYTES, closing.iter().map(item), "more line");
    out.trim_end().to_owned() + "\n"
}

/// As many whole parts as fit, and how many did not.
fn within(bytes: usize, parts: impl Iterator<Item = String>, noun: &str) -> String {
    let (mut out, mut left_out) = (String::new(), 0);
    for part in parts {
        if left_out == 0 && out.len() + part.len() <= bytes {
            out += &part;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        out += &format!("\nThe other formats have {}.\n\n", text::count(left_out, noun));
    }
    out
}

fn section(report: &Report, finding: &Finding) -> String {
    let (severity, message) = (finding.severity().name(), escaped(&finding.message()));
    let mut out = format!("### {severity} `{}`: {message}\n\n", finding.rule);
    out.extend(wording::facts(report, finding, 3).iter().map(item));
    out += &item(&("fix", finding.fix.text_beside_lines()));
    if !finding.fix.lines.is_empty() && !report.shares_installs(finding) {
        out += &fenced(&finding.fix.lines);
    }
    out + "\n"
}

fn fenced(lines: &[String]) -> String {
    let lines: Vec<_> = lines.iter().map(|line| text::inert(line)).collect();
    let code = lines.join("\n");
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("\n{fence}\n{code}\n{fence}\n")
}

fn item((label, value): &Line) -> String {
    format!("- **{}** {}\n", label.trim(), escaped(value))
}

fn escaped(words: &str) -> String {
    text::markdown(&wording::cut(words, 600))
}

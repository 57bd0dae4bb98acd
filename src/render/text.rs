//! The report for people.

use super::style::{self, BOLD, GOOD, PLAIN, Page};
use super::{gaps, wording};
use analysis::finding::Finding;
use analysis::graph::Severity;
use analysis::report::Report;
use facts::base::text;

const INDENT: usize = 2;

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Notes are listed, and every file and root of a finding.
    pub is_verbose: bool,
    pub width: Option<usize>,
}

pub fn render(report: &Report, layout: Layout) -> String {
    let mut page = Page::new(layout.width);
    for finding in report
        .findings
        .iter()
        .filter(|finding| layout.is_verbose || finding.severity() > Severity::Note)
    {
        write_finding(&mut page, report, finding, layout);
        page.line(PLAIN, "");
    }
    if let Some(lines) = report.shared_installs() {
        page.line(GOOD, &wording::installs_heading(report));
        lines.iter().for_each(|line| page.literal(INDENT, BOLD, line));
        page.line(PLAIN, "");
    }
    let (notes, summary) = (report.count(Severity::Note), wording::summary(report));
    page.push(style::of_verdict(report.verdict()), &summary);
    match (notes, layout.is_verbose) {
        (0, _) => page.line(PLAIN, ""),
        (_, true) => page.line(PLAIN, &format!("; {}", text::count(notes, "note"))),
        (_, false) => {
            page.line(PLAIN, &format!("; {}, shown with --verbose", text::count(notes, "note")))
        }
    }
    for (label, line) in gaps::lines(report, layout.is_verbose) {
        page.field(0, label, PLAIN, &line);
    }
    for (label, line) in wording::policy_lines(report, layout.is_verbose) {
        page.field(0, label, PLAIN, &line);
    }
    for (label, line) in wording::coverage_lines(report) {
        page.field(0, label, PLAIN, &line);
    }
    for finding in &report.findings {
        // What could not be known bears on a pass, so it is not hidden with the other notes.
        if finding.rule.starts_with("unknown-")
            && finding.severity() == Severity::Note
            && !layout.is_verbose
        {
            page.field(0, "unknown", PLAIN, &finding.message());
        }
    }
    for (label, line) in wording::target_lines(report) {
        page.field(0, label, PLAIN, &line);
    }
    page.finish()
}

fn write_finding(page: &mut Page, report: &Report, finding: &Finding, layout: Layout) {
    let heading = format!("{}[{}]", finding.severity().name(), finding.rule);
    page.push(style::of(finding.severity()), &heading).push(BOLD, ": ").paragraph(
        BOLD,
        &finding.message(),
        heading.len() + 2,
        INDENT,
    );
    let parts = wording::part_lines(report, finding);
    for (label, line) in parts.into_iter().chain(wording::grade_lines(finding.grade())) {
        page.field(INDENT, label, PLAIN, &line);
    }
    let shown =
        |path: &String| if layout.is_verbose { path.clone() } else { wording::shortened(path) };
    let mut list = |label: &str, paths: &[&String], most: usize, first_suffix: &str| {
        let most = if layout.is_verbose || paths.len() == most + 1 { paths.len() } else { most };
        for (position, path) in paths.iter().take(most).enumerate() {
            let (label, suffix) = if position == 0 { (label, first_suffix) } else { ("", "") };
            page.field(INDENT, label, PLAIN, &(shown(path) + suffix));
        }
        if paths.len() > most {
            page.field(INDENT, "", PLAIN, &format!("and {} more", paths.len() - most));
        }
    };
    let package =
        finding.package.as_ref().map(|package| format!(" ({} {})", package.name, package.version));
    let files: Vec<_> = finding
        .files
        .iter()
        .filter(|file| **file != finding.subject || !finding.problem.names_its_file())
        .collect();
    list(
        if finding.chain.is_empty() { "in" } else { "needed by" },
        &files,
        2,
        &package.unwrap_or_default(),
    );
    list(
        "breaks",
        &finding.roots.iter().filter(|root| !finding.files.contains(root)).collect::<Vec<_>>(),
        1,
        "",
    );
    finding
        .details()
        .iter()
        .for_each(|detail| page.field(INDENT, detail.label, PLAIN, &detail.text));
    if report.targets.len() > 1 && !finding.hosts.is_empty() {
        page.field(INDENT, "on", PLAIN, &text::list(&finding.hosts, 8));
    }
    if let Some(layer) = report.layer_of(finding).filter(|layer| layer.digest.is_some()) {
        let step = layer.step().or(layer.digest.as_ref().map(|digest| digest.short().to_owned()));
        page.field(
            INDENT,
            "layer",
            PLAIN,
            &format!("{}: {}", layer.index, step.unwrap_or_default()),
        );
    }
    page.field(INDENT, "fix", GOOD, &finding.fix.text_beside_lines());
    if !report.shares_installs(finding) {
        finding.fix.lines.iter().for_each(|line| page.literal(INDENT, BOLD, line));
    }
}

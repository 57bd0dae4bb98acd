//! The report for people.

use super::style::{self, BOLD, GOOD, PLAIN, Page};
use super::{Report, wording};
use crate::base::text;
use crate::finding::{Finding, Severity};
use crate::gpu::{Requirements, Status};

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
        .filter(|finding| layout.is_verbose || finding.severity > Severity::Note)
    {
        write_finding(&mut page, report, finding, layout);
        page.line(PLAIN, "");
    }
    let (notes, summary) = (report.count(Severity::Note), wording::summary(report));
    page.push(if report.passed() { GOOD.bold() } else { style::of(Severity::Error) }, &summary);
    match (notes, layout.is_verbose) {
        (0, _) => page.line(PLAIN, ""),
        (_, true) => page.line(PLAIN, &format!("; {}", text::count(notes, "note"))),
        (_, false) => {
            page.line(PLAIN, &format!("; {}, shown with --verbose", text::count(notes, "note")))
        }
    }
    for (label, line) in wording::policy_lines(report, layout.is_verbose) {
        page.field(0, label, PLAIN, &line);
    }
    if let Some(place) = report.origin.place() {
        page.field(0, "read from", PLAIN, &place);
    }
    for unknown in report
        .findings
        .iter()
        .filter(|finding| finding.rule.starts_with("unknown-") && !layout.is_verbose)
    {
        page.field(0, "unknown", PLAIN, &unknown.message);
    }
    report.assumptions.iter().for_each(|assumption| page.field(0, "assumed", PLAIN, assumption));
    report
        .requirements
        .iter()
        .flat_map(requirement_lines)
        .for_each(|(label, line)| page.field(0, label, PLAIN, &line));
    page.finish()
}

fn write_finding(page: &mut Page, report: &Report, finding: &Finding, layout: Layout) {
    let heading = format!("{}[{}]", finding.severity.name(), finding.rule);
    page.push(style::of(finding.severity), &heading).push(BOLD, ": ").paragraph(
        BOLD,
        &finding.message,
        heading.len() + 2,
        INDENT,
    );
    let shown = |path: &String| if layout.is_verbose { path.clone() } else { shortened(path) };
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
        .filter(|file| **file != finding.subject || !finding.message.contains(*file))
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
    finding.details.iter().for_each(|detail| page.field(INDENT, detail.label, PLAIN, &detail.text));
    if report.assumptions.len() > 1 && !finding.hosts.is_empty() {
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
    page.field(INDENT, "fix", GOOD, &finding.fix.text);
    finding.fix.lines.iter().for_each(|line| page.literal(INDENT, BOLD, line));
}

/// What precedes a `site-packages` directory says little.
pub(super) fn shortened(path: &str) -> String {
    let site = ["/site-packages/", "/dist-packages/"].into_iter().find_map(|site| path.find(site));
    site.map_or_else(|| path.to_owned(), |at| format!("…{}", &path[at..]))
}

pub fn requirement_lines(requirements: &Requirements) -> Vec<(&'static str, String)> {
    let driver = match requirements.driver.as_ref().zip(requirements.driver_for.as_ref()) {
        Some((least, package)) => format!("driver {least} or later, for {package}"),
        None => "an NVIDIA driver".to_owned(),
    };
    let with = |status: Status| {
        let supports: Vec<_> =
            requirements.gpus.iter().filter(|support| support.cell.status == status).collect();
        let generations = supports.chunk_by(|a, b| a.generation == b.generation);
        let named = generations.map(|same| {
            format!(
                "{} ({})",
                same[0].generation,
                same.iter().map(|support| support.arch.as_str()).collect::<Vec<_>>().join(" ")
            )
        });
        Some(named.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty())
    };
    let mut lines = vec![("requires", driver)];
    lines.extend(
        [("runs on", Status::Runs), ("after JIT", Status::Jit), ("in part", Status::Partial)]
            .into_iter()
            .filter_map(|(label, status)| Some((label, with(status)?))),
    );
    if lines.len() == 1 {
        lines.push((
            "runs on",
            if requirements.gpus.is_empty() {
                "any GPU, as far as its files tell"
            } else {
                "no known GPU"
            }
            .to_owned(),
        ));
    }
    lines
}

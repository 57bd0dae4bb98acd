//! The sentences that several renderers share. They are raw: each renderer escapes them its own way.

use super::{coverage, path};
use analysis::finding::Finding;
use analysis::gpu::{Requirements, Status};
use analysis::graph::{Caveat, Grade, Severity};
use analysis::host::Column;
use analysis::policy::{Comparison, DriverChange, Record, Served};
use analysis::report::{Report, Standing};
use analysis::verdict::Verdict;
use facts::base::text;

/// A label and its value.
pub type Line = (&'static str, String);

/// "fails: 1 error, 0 warnings in 924 ELF files"
pub fn summary(report: &Report) -> String {
    let new = if report.comparison.is_some() { "new " } else { "" };
    let [errors, warnings] = [Severity::Error, Severity::Warning]
        .map(|severity| text::count(report.count(severity), &format!("{new}{}", severity.name())));
    let files = text::count(report.platforms().map(|part| part.elf_files).sum(), "ELF file");
    let counts = format!("{}: {errors}, {warnings} in {files}", report.verdict().name());
    match report.platforms().count() {
        1 => counts,
        platforms => format!("{counts} of {platforms} platforms"),
    }
}

/// "passes, verified", "passes, unverified" or "fails"
pub fn outcome(standing: &Standing) -> String {
    match (standing.passed, standing.verdict) {
        (true, Verdict::Fails) => "passes, though it fails".to_owned(),
        (true, verdict) => format!("passes, {}", verdict.name()),
        (false, Verdict::Fails) => "fails".to_owned(),
        (false, verdict) => format!("fails the check, {}", verdict.name()),
    }
}

/// "error[missing-library]: libz.so.1 cannot be found"
pub fn headline(finding: &Finding) -> String {
    format!("{}[{}]: {}", finding.severity().name(), finding.rule, finding.message())
}

/// The path that leads to a fault, and what makes it less than an error.
pub fn grade_lines(grade: &Grade) -> Vec<Line> {
    let mut lines = Vec::new();
    let names = path::names(&grade.path);
    if !names.is_empty() {
        lines.push(("path", path::line(&names)));
    }
    // Every doubt has a line of its own among the details.
    if !matches!(grade.caveat, Some(Caveat::Doubt(_))) {
        lines.extend(path::caveat(grade).map(|caveat| ("caveat", caveat)));
    }
    lines
}

/// Which image was checked, and how far it was followed.
pub fn coverage_lines(report: &Report) -> Vec<Line> {
    let mut lines = Vec::from_iter(report.origin.place().map(|place| ("read from", place)));
    let purpose = coverage::purpose(&report.coverage);
    lines.extend(
        report
            .container
            .clone()
            .filter(|_| !report.has_several_containers())
            .map(|it| ("container", it)),
    );
    lines.extend(coverage::conditions(report).map(|it| ("run with", it)));
    lines.push(("must work", purpose.clone()));
    lines.push(("followed", coverage::followed(&report.coverage)));
    let line = |part: &Report, name: String, standing: Standing| {
        let remark = match coverage::purpose(&part.coverage) {
            _ if std::ptr::eq(part, report) => {
                ", and is the one that the other lines describe".to_owned()
            }
            own if own != purpose => format!("; there {own} must work"),
            _ => String::new(),
        };
        format!("{name} {}{remark}", outcome(&standing))
    };
    for part in report.platforms().filter(|_| report.has_several_platforms()) {
        let name = part.platform.as_ref().map(ToString::to_string).unwrap_or_default();
        lines.push(("platform", line(part, name, report.standing_of_platform(part))));
    }
    for part in report.containers().filter(|_| report.has_several_containers()) {
        let name = part.container.clone().unwrap_or_default();
        lines.push(("container", line(part, name, report.standing_of_container(part))));
    }
    lines
}

/// The platforms and the containers that have a finding, where there are several.
pub fn part_lines(report: &Report, finding: &Finding) -> Vec<Line> {
    let names = finding.platforms.iter().map(ToString::to_string);
    let platforms = report.has_several_platforms().then(|| ("platform", text::list(names, 8)));
    let containers =
        report.has_several_containers().then(|| ("container", text::list(&finding.containers, 8)));
    platforms.into_iter().chain(containers).collect()
}

/// All that is known of a finding, but for its message and its fix. Lists are cut after `most`.
pub fn facts(report: &Report, finding: &Finding, most: usize) -> Vec<Line> {
    let others = finding.roots.iter().filter(|root| !finding.files.contains(root));
    let package = finding.package.as_ref().map(ToString::to_string);
    let mut lines = part_lines(report, finding);
    lines.extend(grade_lines(finding.grade()));
    lines.extend([
        (
            if finding.chain.is_empty() { "in" } else { "needed by" },
            text::list(&finding.files, most),
        ),
        ("package", package.unwrap_or_default()),
        ("breaks", text::list(others, most)),
    ]);
    lines.extend(finding.details().iter().map(|detail| (detail.label, detail.text.clone())));
    if report.targets.len() > 1 {
        lines.push(("on", text::list(&finding.hosts, most)));
    }
    if let Some(layer) = report.layer_of(finding).filter(|layer| layer.digest.is_some()) {
        let step = layer.step().map(|step| format!(": {step}")).unwrap_or_default();
        lines.push(("layer", format!("{}{step}", layer.index)));
    }
    lines.retain(|(_, value)| !value.is_empty());
    lines
}

pub fn installs_heading(report: &Report) -> String {
    format!("To install all of that, add to the {}:", report.engine.recipe())
}

/// A finding as inert lines of plain text: its message, its facts and its fix.
pub fn plain(report: &Report, finding: &Finding) -> String {
    let facts =
        facts(report, finding, 3).into_iter().chain([("fix", finding.fix.text_beside_lines())]);
    let lines = std::iter::once(finding.message())
        .chain(facts.map(|(label, value)| format!("{label}: {value}")))
        .chain(finding.fix.lines.iter().map(|line| format!("    {line}")));
    lines.map(|line| cut(&text::inert(&line), 1000)).collect::<Vec<_>>().join("\n")
}

/// At most `most` characters.
pub fn cut(words: &str, most: usize) -> String {
    match words.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &words[..end]),
        None => words.to_owned(),
    }
}

/// What the image was taken to run on, and what it can run on.
pub fn target_lines(report: &Report) -> Vec<Line> {
    let assumed = report.assumptions.iter().map(|assumption| ("assumed", assumption.clone()));
    let required = report.requirements.iter().flat_map(requirement_lines);
    assumed.chain(required).chain(verdict_lines(report)).collect()
}

/// One line for each target, if there are several.
pub fn verdict_lines(report: &Report) -> Vec<Line> {
    let line = |target: &Column| match report.standing_on(target) {
        Standing { reason: Some(reason), .. } => {
            ("fails on", format!("{}: {reason}", target.title()))
        }
        Standing { not_judged: Some(why), .. } => {
            ("passes on", format!("{}, but {why}", target.title()))
        }
        Standing { verdict: Verdict::Fails, .. } => {
            ("passes on", format!("{}, with errors", target.title()))
        }
        Standing { verdict, .. } => {
            ("passes on", format!("{}, {}", target.title(), verdict.name()))
        }
    };
    report.targets.iter().filter(|_| report.targets.len() > 1).map(line).collect()
}

/// What the baseline and the ignores did. With `is_verbose`, each finding that they hid is named.
pub fn policy_lines(report: &Report, is_verbose: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    if let Some(comparison) = &report.comparison {
        lines.extend(comparison_lines(comparison, is_verbose));
    }
    let ruling = &report.ruling;
    lines.extend(ruling.file.iter().map(|file| ("config", file.clone())));
    if is_verbose {
        lines.extend(ruling.ignored.iter().map(|ignored| {
            ("ignored", format!("{} ({})", headline(&ignored.finding), ignored.reason))
        }));
    } else if !ruling.ignored.is_empty() {
        lines.push(("ignored", text::count(ruling.ignored.len(), "finding")));
    }
    lines.extend(ruling.remarks().into_iter().map(|remark| ("ignore", remark)));
    lines
}

fn comparison_lines(comparison: &Comparison, is_verbose: bool) -> Vec<Line> {
    let Comparison { against, known, mended, gpus, driver } = comparison;
    let is_listed = |record: &&Record| is_verbose || record.severity > Severity::Note;
    let listed: Vec<_> = mended.iter().filter(is_listed).collect();
    let mut counts =
        format!("{} known, {} mended", text::count(known.len(), "finding"), listed.len());
    if listed.len() < mended.len() {
        counts += &format!(", {} gone", text::count(mended.len() - listed.len(), "note"));
    }
    let mut lines = vec![("against", format!("{against}: {counts}"))];
    if is_verbose {
        lines.extend(known.iter().map(|finding| ("known", headline(finding))));
    }
    for record in listed {
        let what = if record.message.is_empty() { &record.subject } else { &record.message };
        lines.push(("mended", format!("{}[{}]: {what}", record.severity.name(), record.rule)));
    }
    let mut gpus: Vec<_> = gpus.iter().collect();
    gpus.sort_by_key(|gpu| (gpu.after < gpu.before, gpu.after));
    for alike in
        gpus.chunk_by(|a, b| (a.after < a.before, a.after) == (b.after < b.before, b.after))
    {
        let names = alike.iter().map(|gpu| format!("{} ({})", gpu.generation, gpu.arch));
        let now = match alike[0].after {
            Served::Runs => "now runs on",
            Served::Jit => "now runs after JIT compilation on",
            Served::Partial => "now runs in part on",
            Served::Fails | Served::Unknown => "no longer runs on",
        };
        let label = if alike[0].after < alike[0].before { "gained" } else { "lost" };
        lines.push((label, format!("{now} {}", text::list(names, 20))));
    }
    lines.extend(driver.as_ref().and_then(driver_line));
    lines
}

fn driver_line(change: &DriverChange) -> Option<Line> {
    Some(match (change.before.as_ref(), change.after.as_ref()) {
        (Some(before), Some(after)) if after > before => {
            ("lost", format!("drivers before {after}; {before} was enough"))
        }
        (Some(before), Some(after)) => {
            ("gained", format!("drivers from {after}; it took {before}"))
        }
        (None, Some(after)) => ("lost", format!("drivers before {after}; there was no limit")),
        (before, None) => ("gained", format!("any driver; it took {}", before?)),
    })
}

/// What precedes a `site-packages` directory says little.
pub fn shortened(path: &str) -> String {
    let site = ["/site-packages/", "/dist-packages/"].into_iter().find_map(|site| path.find(site));
    site.map_or_else(|| path.to_owned(), |at| format!("…{}", &path[at..]))
}

pub fn requirement_lines(requirements: &Requirements) -> Vec<(&'static str, String)> {
    let driver = match requirements.driver.as_ref().zip(requirements.driver_for.as_ref()) {
        Some((least, package)) => format!("driver {least} or later, for {package}"),
        None => format!("an {} driver", requirements.vendor),
    };
    let with = |status: Status| {
        let mut supports: Vec<_> =
            requirements.gpus.iter().filter(|support| support.cell.status == status).collect();
        // The numbers of one generation need not be neighbours.
        let first_of = |name: &str| requirements.gpus.iter().position(|it| it.generation == name);
        supports.sort_by_key(|support| first_of(&support.generation));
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

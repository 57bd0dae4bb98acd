//! The open gaps of a report, as lines and as JSON.

use serde::Serialize;

use super::path;
use super::wording::Line;
use analysis::report::Report;
use analysis::verdict::{Told, Verdict};
use facts::base::{secrets, text};

/// More gaps than this are only counted, but in JSON and with `--verbose`.
const LISTED: usize = 5;

#[derive(Serialize)]
pub struct GapJson {
    kind: &'static str,
    file: Option<String>,
    line: Option<u32>,
    message: String,
    path: Vec<String>,
    settle: String,
    option: Option<String>,
    accepted: bool,
}

pub fn json(gaps: &[Told]) -> Vec<GapJson> {
    let to_json = |told: &Told| GapJson {
        kind: told.kind(),
        file: told.gap.file.as_deref().map(secrets::hide),
        line: told.gap.line,
        message: told.message(),
        path: path::names(&told.gap.path),
        settle: told.settlement(),
        option: told.option(),
        accepted: told.is_accepted,
    };
    gaps.iter().map(to_json).collect()
}

/// A gap and what would close it, as one inert line.
pub fn plain(told: &Told) -> String {
    text::inert(&format!("{}; {}", told.sentence(), told.settlement())).into_owned()
}

/// Where an image fails, its errors come first, and its gaps are only shown on request.
pub fn lines(report: &Report, is_verbose: bool) -> Vec<Line> {
    if report.verdict() == Verdict::Fails && !is_verbose {
        return Vec::new();
    }
    lines_of(&report.gaps(), if is_verbose { usize::MAX } else { LISTED })
}

pub fn lines_of(gaps: &[Told], most: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for told in gaps.iter().take(most) {
        lines.extend([("gap", told.sentence()), ("  settle", told.settlement())]);
    }
    if gaps.len() > most {
        let rest = text::count(gaps.len() - most, "more gap");
        lines.push(("gaps", format!("{rest}, shown with --verbose")));
    }
    lines
}

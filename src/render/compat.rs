//! GPU generations against driver branches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::json;
use super::style::{self, BOLD, DIM, GOOD, PLAIN, Page};
use analysis::finding::unique;
use analysis::gpu::{Cell, Compatibility, Matrix, Row, Status};
use analysis::graph::Severity;
use analysis::tables::Vendor;
use facts::base::text;

pub const LEGEND: &str = "jit: runs after JIT compilation.  part: a part of it may fail, and a check warns.  \
    -: the driver does not support the GPU.";

pub fn word(status: Status) -> &'static str {
    match status {
        Status::Runs => "runs",
        Status::Jit => "jit",
        Status::Unknown => "?",
        Status::Partial => "part",
        Status::Fails => "fails",
        Status::NoDriver => "-",
    }
}

/// For each limit: "fails on sm_120: torch 2.5.1 has no code for it".
pub fn limits(matrix: &Matrix) -> Vec<String> {
    let mut places: BTreeMap<_, (Vec<&str>, Vec<String>)> = BTreeMap::new();
    for row in &matrix.rows {
        for (position, cell) in row.cells.iter().enumerate() {
            let Cell { status, limited_by: Some(package), reason: Some(reason), .. } = cell else {
                continue;
            };
            let (archs, drivers) = places.entry((Reverse(*status), package, reason)).or_default();
            if cell.depends_on_gpu {
                archs.push(&row.arch);
            }
            if cell.depends_on_driver {
                drivers.extend(matrix.drivers.get(position).map(ToString::to_string));
            }
        }
    }
    let mut limits = Vec::new();
    for ((Reverse(status), package, reason), (archs, drivers)) in places {
        let mut scope = word(status).to_owned();
        if !archs.is_empty() {
            scope += &format!(" on {}", text::list(unique(archs), 12));
        }
        if !drivers.is_empty() {
            scope += &format!(" with driver {}", text::list(unique(drivers), 12));
        }
        limits.push(format!("{scope}: {package} {reason}"));
    }
    limits
}

/// One for each column of cells.
pub fn headings(matrix: &Matrix) -> Vec<String> {
    match &matrix.drivers[..] {
        [] => vec!["any".to_owned()],
        drivers => drivers.iter().map(ToString::to_string).collect(),
    }
}

/// The matrix, or the sentence that stands in its place.
pub fn matrix_of(compatibility: &Compatibility) -> Result<&Matrix, String> {
    match compatibility {
        Compatibility::Judged(matrix) => Ok(matrix),
        Compatibility::Unjudged(user) => Err(format!(
            "{user} uses a GPU, but no GPU code or runtime is loaded that could be judged."
        )),
        Compatibility::None => Err("Nothing in this image uses CUDA or ROCm.".to_owned()),
    }
}

pub fn text(compatibility: &Compatibility, width: Option<usize>) -> String {
    let mut page = Page::new(width);
    let matrix = match matrix_of(compatibility) {
        Ok(matrix) => matrix,
        Err(sentence) => return format!("{}\n", text::inert(&sentence)),
    };
    let headings = headings(matrix);
    let column = headings.iter().map(String::len).max().unwrap_or(0).max(5);
    let drivers: String = headings.iter().map(|driver| format!(" {driver:<column$}")).collect();
    let fit = |least: usize, text: fn(&Row) -> &String| {
        matrix.rows.iter().map(|row| text(row).len()).max().unwrap_or(0).max(least)
    };
    let (arch, example) = (fit(6, |row| &row.arch) + 1, fit(9, |row| &row.example));
    let width = arch + 10 + example - "driver:".len();
    page.line(BOLD, format!("{:<width$}driver:{drivers}", "GPU").trim_end());
    for row in &matrix.rows {
        page.push(
            PLAIN,
            &format!("{:<arch$}{:<10}{:<example$}", row.arch, row.generation, row.example),
        );
        for (position, cell) in row.cells.iter().enumerate() {
            let style = match cell.status {
                Status::Runs => GOOD,
                Status::Jit | Status::Partial => style::of(Severity::Warning),
                Status::Fails => style::of(Severity::Error),
                Status::Unknown | Status::NoDriver => DIM,
            };
            let column = if position + 1 == row.cells.len() { 0 } else { column };
            page.push(style, &format!(" {:<column$}", word(cell.status)));
        }
        page.line(PLAIN, "");
    }
    page.line(PLAIN, "");
    limits(matrix).iter().for_each(|limit| page.paragraph(PLAIN, limit, 0, 2));
    page.paragraph(DIM, LEGEND, 0, 2);
    page.finish()
}

pub fn markdown(compatibility: &Compatibility) -> String {
    let matrix = match matrix_of(compatibility) {
        Ok(matrix) => matrix,
        Err(sentence) => return text::markdown(&sentence) + "\n",
    };
    let drivers: String = headings(matrix).iter().map(|driver| format!(" {driver} |")).collect();
    let mut lines = vec![
        format!("| GPU \\ driver |{drivers}"),
        format!("| --- |{}", " --- |".repeat(headings(matrix).len())),
    ];
    for row in &matrix.rows {
        let cells: String =
            row.cells.iter().map(|cell| format!(" {} |", word(cell.status))).collect();
        lines.push(format!(
            "| {} |{cells}",
            text::markdown(format!("{} {} {}", row.arch, row.generation, row.example).trim_end())
        ));
    }
    lines.push(String::new());
    lines.extend(limits(matrix).iter().map(|limit| format!("- {}", text::markdown(limit))));
    lines.join("\n") + &format!("\n\n{LEGEND}\n")
}

/// `vendor` is the one that the image is made for.
pub fn json(compatibility: &Compatibility, vendor: Vendor) -> String {
    #[derive(Serialize)]
    struct CompatJson<'a> {
        schema_version: u32,
        uses_cuda: bool,
        uses_rocm: bool,
        #[serde(flatten)]
        matrix: &'a Matrix,
    }
    let (empty, uses_gpu) = (Matrix::default(), !matches!(compatibility, Compatibility::None));
    json::to_text(&CompatJson {
        schema_version: json::SCHEMA_VERSION,
        uses_cuda: uses_gpu && vendor == Vendor::Nvidia,
        uses_rocm: uses_gpu && vendor == Vendor::Amd,
        matrix: matrix_of(compatibility).unwrap_or(&empty),
    })
}

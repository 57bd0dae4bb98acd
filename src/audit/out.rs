//! The directory of `--out`: a report for each image, and what an interrupted audit goes on from.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::results::Row;
use crate::render::{html, json};
use analysis::report::Report;
use facts::base::digest::{Algorithm, Digest};

const REPORTS: &str = "reports";
const ROWS: &str = "rows";
const NAME_CHARACTERS: usize = 60;

pub struct OutDir(PathBuf);

/// The rows of an image, and what they were made from.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    /// Of all but the image that decides a verdict.
    pub settings: Digest,
    pub identity: Identity,
    /// Those of its layers, with their sizes.
    pub blobs: Option<Vec<(Digest, u64)>>,
    pub rows: Vec<Row>,
}

/// Two references never share a name, and none can lead out of the directory.
fn file_stem(reference: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut plain: Vec<_> = reference.chars().rev().take(NAME_CHARACTERS).collect();
    plain.reverse();
    let plain: String = plain.into_iter().map(|c| if is_plain(c) { c } else { '-' }).collect();
    format!(
        "{}-{}",
        plain.trim_matches('-'),
        Digest::of(Algorithm::Sha256, reference.as_bytes()).short()
    )
}

impl OutDir {
    pub fn create(path: &Path) -> Result<Self> {
        for dir in [REPORTS, ROWS] {
            fs::create_dir_all(path.join(dir))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Self(path.to_owned()))
    }

    /// A file is whole or absent, wherever the audit is cut off.
    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let write = || {
            let mut builder = tempfile::Builder::new();
            let builder = builder.permissions(fs::Permissions::from_mode(0o666));
            let mut file = builder.tempfile_in(self.0.join(ROWS))?;
            file.write_all(content.as_bytes())?;
            file.persist(self.0.join(name))?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.0.join(name).display()))
    }

    /// Returns the path of its page.
    pub(super) fn write_report(&self, name: &str, report: &Report) -> Result<String> {
        let stem = format!("{REPORTS}/{}", file_stem(name));
        self.write(&format!("{stem}.json"), &json::render(report))?;
        self.write(&format!("{stem}.html"), &html::render(report))?;
        Ok(format!("{stem}.html"))
    }

    pub(super) fn save(&self, image: &str, saved: &Saved) -> Result<()> {
        self.write(&row_file(image), &serde_json::to_string(saved)?)
    }

    fn read(&self, image: &str) -> Option<Saved> {
        serde_json::from_slice(&fs::read(self.0.join(row_file(image))).ok()?).ok()
    }

    /// `None` also if one of its reports is gone.
    pub(super) fn saved(&self, image: &str) -> Option<Saved> {
        self.read(image).filter(|saved| saved.pages().all(|it| self.0.join(it).exists()))
    }

    /// Removes the rows and the reports of an image, before it is checked again.
    pub(super) fn forget(&self, image: &str) {
        let (saved, own) = (self.read(image), format!("{}.html", file_stem(image)));
        // The names come from a file, so only their last part is trusted.
        let pages =
            saved.iter().flat_map(Saved::pages).map(|page| facts::base::path::file_name(page));
        drop(fs::remove_file(self.0.join(row_file(image))));
        for page in pages.chain([own.as_str()]).map(|page| self.0.join(REPORTS).join(page)) {
            drop(fs::remove_file(page.with_extension("json")));
            drop(fs::remove_file(page));
        }
    }
}

impl Saved {
    fn pages(&self) -> impl Iterator<Item = &String> {
        self.rows.iter().flat_map(|row| &row.cells).filter_map(|cell| cell.report.as_ref())
    }
}

fn row_file(image: &str) -> String {
    format!("{ROWS}/{}.json", file_stem(image))
}

//! Reads the user's own files, and keeps what it has read.
//!
//! A pipe can be read only once, and a file may change. So this is the one record of what a verdict
//! rests on: an audit's results are keyed by it, the gate hands it to its checks, and no report may
//! overwrite a file in it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::output::{self, Excerpt};
use crate::config::Readers;
use crate::deploy::docker;
use analysis::host::{self, Target};
use analysis::launch::Override;
use analysis::tables::Tables;
use facts::base::limits;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct UserFiles {
    texts: RefCell<BTreeMap<OsString, String>>,
    /// Another process has read them, and no other file counts.
    is_copy: bool,
}

impl UserFiles {
    pub fn into_copy(self) -> Self {
        Self { is_copy: true, ..self }
    }

    /// A dangling link is a file that was meant to be read, so it counts, and is reported.
    pub fn has(&self, path: &Path) -> bool {
        match self.is_copy {
            true => self.texts.borrow().contains_key(path.as_os_str()),
            false => path.symlink_metadata().is_ok(),
        }
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.texts.borrow().keys().map(PathBuf::from).collect()
    }

    pub fn parse<T>(&self, path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let known = self.texts.borrow().get(path.as_os_str()).cloned();
        let text = known.map_or_else(|| read_text(path, limits::KEPT_FILE_BYTES), Ok);
        let parsed = text.and_then(|text| {
            self.texts.borrow_mut().insert(path.into(), text.clone());
            parse(&text)
        });
        parsed.with_context(|| Excerpt(path.display().to_string()))
    }
}

impl Readers for UserFiles {
    fn rules(&self, file: &Path) -> Result<Tables> {
        self.parse(file, Tables::parse)
    }

    fn host(&self, file: &Path, tables: &Tables) -> Result<Vec<Target>> {
        let name = file.display().to_string();
        // What is pasted from a terminal may have its colours.
        let plain = |text: &str| anstream::adapter::strip_str(text).to_string();
        self.parse(file, |text| host::targets(&plain(text), &name, tables))
    }

    fn variables(&self, file: &Path) -> Result<Vec<Override>> {
        self.parse(file, docker::env_file)
    }
}

/// For the lists and the shares of an audit, which are too large to keep.
pub fn parse_large<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let parsed = read_text(path, limits::AUDIT_FILE_BYTES).and_then(|text| parse(&text));
    parsed.with_context(|| Excerpt(path.display().to_string()))
}

/// A text file as an editor or PowerShell may have saved it. `-` is standard input.
fn read_text(path: &Path, most: u64) -> Result<String> {
    let input: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    let size = path.metadata().map_or(0, |file| file.len());
    input.take(if size > most { 0 } else { most + 1 }).read_to_end(&mut bytes)?;
    let is_small = size.max(bytes.len() as u64) <= most;
    ensure!(is_small, "it is too large: the limit is {} MiB", most / limits::MIB);
    let (text, _, has_replacements) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!text.contains('\0'), "it is not text in UTF-8, or in UTF-16 with a byte order mark");
    if has_replacements {
        output::warn(&format!(
            "{} has bytes that are not UTF-8, and they were replaced; save it as UTF-8",
            path.display()
        ));
    }
    let mut text = text.into_owned();
    drop(bytes);
    for (from, to) in [("\r\n", "\n"), ("\r", "\n"), ("\u{a0}", " ")] {
        if text.contains(from) {
            text = text.replace(from, to);
        }
    }
    Ok(text)
}

//! Which findings an ignore hides.
//!
//! A finding is one cause with many subjects and victims. It is hidden only when the ignores cover
//! all of them, so that excusing a test program never excuses the entry point with it.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use serde::Serialize;

use crate::finding::Finding;
use crate::tables::Globs;
use crate::verdict::{OpenGap, Verdict};
use facts::base::wildcard::wildcard;
use facts::image::Origin;

/// The name of the package that owns a file.
pub type Owner<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Debug)]
pub struct Ignore {
    pub selector: Selector,
    pub reason: String,
    pub expires: Option<Expiry>,
    /// Where it was written, such as `loadline.toml:12`.
    pub place: String,
}

/// Every part that is given must match.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub rule: Option<&'static str>,
    pub subject: Option<String>,
    pub path: Option<PathPattern>,
    pub package: Option<String>,
    pub repository: Option<Repositories>,
}

/// A shell pattern for repositories, with or without their host, or for the paths of files.
#[derive(Clone, Debug)]
pub struct Repositories(pub String);

impl Repositories {
    pub fn hold(&self, origin: &Origin) -> bool {
        let Some(whole) = &origin.repository else { return wildcard(&self.0, &origin.reference) };
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let path = whole.split_once('/').filter(|(first, _)| is_host(first)).map(|(_, path)| path);
        let names = [Some(whole.as_str()), path, whole.strip_prefix("docker.io/library/")];
        names.into_iter().flatten().any(|name| wildcard(&self.0, name))
    }
}

/// What an ignore did, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Expired,
    Unused,
    Partial,
    Used,
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.rule.is_none() && self.subject.is_none() && !self.is_about_files()
    }

    fn is_about_files(&self) -> bool {
        self.path.is_some() || self.package.is_some()
    }

    fn names(&self, finding: &Finding, subject: &str) -> bool {
        let fits = |pattern: &String| pattern == subject || wildcard(pattern, subject);
        self.rule.is_none_or(|rule| rule == finding.rule) && self.subject.as_ref().is_none_or(fits)
    }

    fn holds(&self, file: &str, owner: Owner) -> bool {
        // A finding about a wheel as a whole has the wheel's name where others have a path.
        let package = || if file.starts_with('/') { owner(file) } else { Some(file.to_owned()) };
        let spelled = |name: &str| name.to_lowercase().replace('_', "-");
        self.path.as_ref().is_none_or(|path| path.globs.matches(file))
            && self.package.as_ref().is_none_or(|pattern| {
                package().is_some_and(|name| wildcard(&spelled(pattern), &spelled(&name)))
            })
    }

    /// Only an ignore that asks for it by name accepts a gap.
    pub(super) fn accepts(&self, gap: &OpenGap, owner: Owner) -> bool {
        let subject = gap.subject();
        let fits = |pattern: &String| pattern == subject || wildcard(pattern, subject);
        self.rule == Some(Verdict::Unverified.name())
            && self.subject.as_ref().is_none_or(fits)
            && [subject].into_iter().chain(gap.file.as_deref()).any(|it| self.holds(it, owner))
    }

    /// Whether it covers any part of the finding.
    pub(super) fn touches(&self, finding: &Finding, owner: Owner) -> bool {
        finding.subjects().any(|subject| self.names(finding, subject))
            && victims(finding).iter().chain(&finding.roots).any(|file| self.holds(file, owner))
    }
}

fn victims(finding: &Finding) -> &[String] {
    if finding.files.is_empty() { std::slice::from_ref(&finding.subject) } else { &finding.files }
}

/// A subject or a file of the finding that none of the selectors covers.
pub(super) fn uncovered(
    selectors: &[&Selector],
    finding: &Finding,
    owner: Owner,
) -> Option<String> {
    finding.subjects().find_map(|subject| {
        let naming: Vec<_> = selectors.iter().filter(|s| s.names(finding, subject)).collect();
        if naming.is_empty() {
            return Some(subject.clone());
        }
        let is_covered = |file: &String| naming.iter().any(|selector| selector.holds(file, owner));
        // What only breaks excused programs is excused, whichever library of theirs needs it.
        if !finding.roots.is_empty() && finding.roots.iter().all(is_covered) {
            return None;
        }
        victims(finding).iter().find(|file| !is_covered(file)).cloned()
    })
}

/// As `--ignore` takes it.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            ("rule", self.rule),
            ("subject", self.subject.as_deref()),
            ("path", self.path.as_ref().map(PathPattern::as_str)),
            ("package", self.package.as_deref()),
            ("repository", self.repository.as_ref().map(|it| it.0.as_str())),
        ];
        let given = parts.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?)));
        f.write_str(&given.collect::<Vec<_>>().join(","))
    }
}

/// A glob that also matches all below what it names. Without a leading `/`, it fits at any depth.
#[derive(Clone, Debug)]
pub struct PathPattern {
    spelling: String,
    globs: Globs,
}

impl PathPattern {
    pub fn as_str(&self) -> &str {
        &self.spelling
    }
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let anchor = if text.starts_with('/') || text.starts_with("**") { "" } else { "**/" };
        let glob = format!("{anchor}{}", text.trim_end_matches('/'));
        let globs = Globs::try_from(vec![format!("{glob}/**"), glob])
            .map_err(|error| format!("`{text}` is not a glob: {}", error.kind()))?;
        Ok(Self { spelling: text.to_owned(), globs })
    }
}

/// The last day, in UTC, on which an ignore holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expiry {
    day: String,
    end: SystemTime,
}

impl Expiry {
    pub fn has_passed(&self, now: SystemTime) -> bool {
        now > self.end
    }
}

impl FromStr for Expiry {
    type Err = String;

    fn from_str(day: &str) -> Result<Self, String> {
        let end = humantime::parse_rfc3339(&format!("{day}T23:59:59.999999999Z"))
            .map_err(|_| format!("`{day}` is not a day as year-month-day, such as 2030-01-31"))?;
        Ok(Self { day: day.to_owned(), end })
    }
}

impl fmt::Display for Expiry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.day)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignore_holds_through_its_last_day() {
        let expiry: Expiry = "2030-01-31".parse().unwrap();
        let at = |time| expiry.has_passed(humantime::parse_rfc3339(time).unwrap());
        assert!(!at("2030-01-31T23:59:59Z") && at("2030-02-01T00:00:00Z"));
    }

    #[test]
    fn a_directory_covers_what_is_below_it() {
        let matches = |glob: &str, path| glob.parse::<PathPattern>().unwrap().globs.matches(path);
        assert!(matches("/opt/tests/", "/opt/tests/a/b") && matches("tests", "/opt/tests/a"));
        assert!(!matches("/opt/tests", "/opt/tests2/a") && !matches("/opt/*.so", "/opt/a/b.so"));
    }
}

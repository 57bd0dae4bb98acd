//! Dotted versions, and how they compare.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// Dotted integers. Trailing zeros do not count, and the spelling is kept for display.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    numbers: Vec<u32>,
    spelling: String,
}

impl Version {
    pub fn new(major: u32, minor: u32) -> Self {
        Self { numbers: vec![major, minor], spelling: format!("{major}.{minor}") }
    }

    /// The version that `text` starts with: `2.5.1` for `2.5.1+cu124`.
    pub fn leading(text: &str) -> Option<Self> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let spelling = text[..end].trim_end_matches('.');
        let numbers = spelling.split('.').map(|n| n.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers, spelling: spelling.to_owned() })
    }

    /// What follows `.so.` in a library's name.
    pub fn of_soname(name: &str) -> Option<Self> {
        Self::leading(crate::base::path::split_soname(name)?.1)
    }

    /// The version that is all of `text`.
    pub fn exact(text: &str) -> Option<Self> {
        Self::leading(text).filter(|version| version.spelling == text)
    }

    pub fn part(&self, index: usize) -> Option<u32> {
        self.numbers.get(index).copied()
    }

    pub fn major(&self) -> u32 {
        self.part(0).unwrap_or(0)
    }

    pub fn minor(&self) -> u32 {
        self.part(1).unwrap_or(0)
    }

    pub fn major_minor(&self) -> Self {
        Self::new(self.major(), self.minor())
    }

    /// Compares the parts that both have, so that `535` is neither below nor above `535.54.03`.
    pub fn compare_shared(&self, other: &Self) -> Ordering {
        let shared = self.numbers.len().min(other.numbers.len());
        self.numbers[..shared].cmp(&other.numbers[..shared])
    }

    fn significant(&self) -> &[u32] {
        &self.numbers[..self.numbers.iter().rposition(|&n| n != 0).map_or(0, |last| last + 1)]
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.significant().cmp(other.significant())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl Hash for Version {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.significant().hash(state);
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.spelling)
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::exact(&text).ok_or_else(|| format!("`{text}` is not a version such as 12.4"))
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.spelling
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Below,
    AtMost,
    Equal,
    NotEqual,
    AtLeast,
    Above,
}

impl Comparison {
    /// Takes the operator off the front of `text`.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        use Comparison::*;
        [
            ("<=", AtMost),
            (">=", AtLeast),
            ("!=", NotEqual),
            ("<", Below),
            (">", Above),
            ("=", Equal),
        ]
        .into_iter()
        .find_map(|(sign, comparison)| Some((comparison, text.strip_prefix(sign)?)))
    }

    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Below => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::AtLeast => order.is_ge(),
            Self::Above => order.is_gt(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        Version::leading(text).unwrap()
    }

    #[test]
    fn versions_compare_as_numbers() {
        assert!(v("2.9") < v("2.10"));
        assert_eq!(v("12"), v("12.0.0+cu124"));
        assert_eq!(v("580.178.04").to_string(), "580.178.04");
        assert!(v("535").compare_shared(&v("535.54.03")).is_eq());
    }
}

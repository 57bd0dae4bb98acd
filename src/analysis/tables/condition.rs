//! The conditions of rows: on a variable, a file or a package's version.

use std::str::FromStr;

use pep508_rs::pep440_rs::{self, VersionSpecifiers};
use serde::Deserialize;

use super::spot::{Base, Spot};
use facts::base::version::Version;
use loader::Environ;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Condition {
    /// The variable is set, or the file is there.
    Has(Spot),
    /// `$NAME=VALUE`
    Equals { variable: String, value: String },
    /// A Python package with a range of versions, such as `vllm >=0.34`.
    Installed { name: String, versions: Range },
    /// `!CONDITION`
    Not(Box<Self>),
}

impl Condition {
    /// The environment variable that it reads.
    pub fn variable(&self) -> Option<&str> {
        match self {
            Self::Has(spot) => spot.variable(),
            Self::Equals { variable, .. } => Some(variable),
            Self::Installed { .. } => None,
            Self::Not(inner) => inner.variable(),
        }
    }
}

/// What a condition is asked of.
pub trait Surroundings {
    fn environ(&self) -> &Environ;
    fn has_file(&self, spot: &Spot) -> bool;
    fn has_package(&self, name: &str, versions: &Range) -> bool;

    fn holds(&self, condition: &Condition) -> bool {
        let environ = self.environ();
        match condition {
            Condition::Has(spot) => match &spot.base {
                Base::Variable(name) if spot.rest.is_empty() => {
                    !matches!(environ.var(name), "" | "0")
                }
                Base::Option { variable, option } if spot.rest.is_empty() => {
                    environ.var(variable).contains(option)
                }
                _ => self.has_file(spot),
            },
            Condition::Equals { variable, value } => environ.var(variable) == value,
            Condition::Installed { name, versions } => self.has_package(name, versions),
            Condition::Not(inner) => !self.holds(inner),
        }
    }

    fn all_hold(&self, conditions: &[Condition]) -> bool {
        conditions.iter().all(|condition| self.holds(condition))
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(inner) = text.strip_prefix('!').filter(|inner| !inner.starts_with('!')) {
            return Ok(Self::Not(Box::new(inner.to_owned().try_into()?)));
        }
        if let Some((variable, value)) = text.strip_prefix('$').and_then(|it| it.split_once('='))
            && !variable.contains(['(', '/'])
        {
            return Ok(Self::Equals { variable: variable.to_owned(), value: value.to_owned() });
        }
        match text.split_once(' ') {
            Some((name, versions)) if versions.starts_with(['<', '>', '=', '!', '~']) => {
                let versions = versions.to_owned().try_into()?;
                Ok(Self::Installed { name: name.to_owned(), versions })
            }
            _ => text.try_into().map(Self::Has),
        }
    }
}

/// Specifiers of PEP 440, such as `>=2.1, <2.6`. With none, every version fits.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Range(VersionSpecifiers);

impl Range {
    /// A pre-release counts as its release. An unknown version only fits where there are no bounds.
    pub fn admits(&self, version: Option<&Version>) -> bool {
        match version.map(|version| pep440_rs::Version::from_str(&version.to_string())) {
            Some(Ok(release)) => self.0.contains(&release),
            _ => self.0.is_empty(),
        }
    }

    /// The 9.8 of `<10.0,>=9.8`.
    pub fn lower_bound(&self) -> Option<Version> {
        use pep440_rs::Operator::{LessThan, LessThanEqual, NotEqual, NotEqualStar};
        let mut lower = self.0.iter().filter(|bound| {
            !matches!(bound.operator(), LessThan | LessThanEqual | NotEqual | NotEqualStar)
        });
        Version::leading(&lower.next()?.version().to_string())
    }
}

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let specifiers = text.parse().map(Self);
        specifiers.map_err(|_| format!("`{text}` is not a range such as \">=2.1, <2.6\""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_all_their_bounds() {
        let range = Range::try_from("<2.6, !=2.3, >=2.1".to_owned()).unwrap();
        let admits = |version| range.admits(Version::leading(version).as_ref());
        assert!(admits("2.5.1") && admits("2.1.0a0+git"));
        assert!(!admits("2.6.0") && !admits("2.3") && !admits("unknown"));
        assert_eq!(range.lower_bound(), Some(Version::new(2, 1)));
    }
}

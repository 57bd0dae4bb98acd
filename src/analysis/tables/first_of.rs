//! An ordered choice: the first name that is there is the one that is used.

use std::fmt::Display;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written", bound = "T: TryFrom<String, Error: Display>")]
pub struct FirstOf<T = String> {
    /// In the order in which they are tried.
    pub names: Vec<T>,
    /// The name that is said to be missing if all of them are.
    pub report_as: T,
}

impl FirstOf {
    pub fn only(name: &str) -> Self {
        Self { names: vec![name.to_owned()], report_as: name.to_owned() }
    }

    /// A choice whose miss is reported under its first name. `None` if there are no names.
    pub fn best_first(names: Vec<String>) -> Option<Self> {
        Some(Self { report_as: names.first()?.clone(), names })
    }

    pub fn choose(&self, mut is_there: impl FnMut(&str) -> bool) -> &str {
        self.names.iter().find(|name| is_there(name)).unwrap_or(&self.report_as)
    }
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected \"a|b\", or a table with `first_of` and `report_as`"
)]
enum Written {
    Text(String),
    Table { first_of: Vec<String>, report_as: String },
}

impl<T: TryFrom<String, Error: Display>> TryFrom<Written> for FirstOf<T> {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let (names, report_as) = match written {
            Written::Table { first_of, report_as } => (first_of, report_as),
            Written::Text(text) => {
                let names: Vec<_> = text.split('|').map(str::to_owned).collect();
                let first = names[0].clone();
                (names, first)
            }
        };
        let parse = |name: String| T::try_from(name).map_err(|error| error.to_string());
        let names = names.into_iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { names, report_as: parse(report_as)? })
    }
}

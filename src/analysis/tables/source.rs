//! The `source` key, which every row must have.

use serde::Deserialize;

/// Where a row's facts come from. Every row must say; only people read it.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Source;

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("say where the row's facts come from") } else { Ok(Self) }
    }
}

//! The `source` key, which every row must have. Only people read it.

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, Error};

#[derive(Deserialize)]
struct Sourced {
    #[serde(rename = "source")]
    _source: Source,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Source;

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("say where the row's facts come from") } else { Ok(Self) }
    }
}

/// Checks the source of each row, and takes it out.
pub fn take_all(tables: &mut DeTable) -> Result<(), Error> {
    for (_, rows) in tables.iter_mut() {
        let DeValue::Array(rows) = rows.get_mut() else { continue };
        for row in rows.iter_mut() {
            let span = row.span();
            if let DeValue::Table(keys) = row.get_mut() {
                let source: DeTable = keys.remove_entry("source").into_iter().collect();
                Sourced::deserialize(Deserializer::from(Spanned::new(span, source)))?;
            }
        }
    }
    Ok(())
}

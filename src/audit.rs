//! Many images against many targets.

mod annotations;
mod csv;
mod html;
mod identity;
mod jobs;
mod merge;
mod out;
mod results;
mod rows;
mod runner;
mod shard;
mod sources;
mod text;

pub use merge::{Merged, Merger};
pub use out::OutDir;
pub use results::Audit;
pub use runner::Runner;
pub use shard::Shard;
pub use sources::Sources;

use crate::render::json;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Html,
    Sarif,
    Github,
}

pub fn render(audit: &Audit, format: Format, width: Option<usize>) -> anyhow::Result<String> {
    Ok(match format {
        Format::Text => text::render(audit, width),
        Format::Json => json::to_text(audit),
        Format::Csv => csv::render(audit)?,
        Format::Html => html::render(audit),
        Format::Sarif => annotations::sarif(audit),
        Format::Github => annotations::github(audit),
    })
}

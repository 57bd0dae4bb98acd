//! The renderings of a report. Renderers decide nothing.

pub mod compat;
mod coverage;
pub mod dockerfile;
mod gaps;
pub mod github;
pub mod gitlab;
pub mod html;
pub mod inventory;
pub mod json;
pub mod junit;
pub mod ldd;
pub mod loads;
pub mod markdown;
mod path;
pub mod rules;
pub mod sarif;
pub mod style;
pub mod text;
pub mod why;
mod wording;

pub use wording::{cut, outcome};

//! The outcome of a check, and its renderings. Renderers decide nothing.

mod compare;
pub mod compat;
mod coverage;
pub mod dockerfile;
pub mod github;
pub mod html;
pub mod inventory;
pub mod json;
pub mod junit;
pub mod ldd;
pub mod markdown;
mod path;
mod report;
pub mod rules;
pub mod sarif;
pub mod style;
pub mod text;
pub mod why;
mod wording;

pub use report::{Report, Verdict};
pub use wording::cut;

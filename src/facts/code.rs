//! What a source file in R, Julia, JavaScript, Ruby or PHP plainly imports.
//!
//! Nothing is evaluated. A reader finds the imports of literal names, and tells from the blocks around
//! each whether it is made whenever the file is loaded. Where that is not plain, it says "on use".

mod brackets;
mod indented;
mod javascript;
mod julia;
mod outline;
mod php;
mod r;
mod ruby;
#[cfg(test)]
mod tests;
mod tokens;

pub use outline::{Import, Language, Outline, Reach, Wanted};

/// The languages that come compiled have no source to read.
pub fn read(language: Language, source: &[u8]) -> Outline {
    let source = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    match language {
        Language::R => r::read(source),
        Language::Julia => julia::read(source),
        Language::Node => javascript::read(source),
        Language::Ruby => ruby::read(source),
        Language::Php => php::read(source),
        Language::Java | Language::Dotnet => Outline::default(),
    }
}

/// An R package's `NAMESPACE`. The names that it exports become the outline's names.
pub fn read_namespace(source: &[u8]) -> Outline {
    r::read_namespace(source)
}

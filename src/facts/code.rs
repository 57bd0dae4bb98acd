//! What a source file in R, Julia, JavaScript, Ruby, Perl or PHP plainly imports.
//!
//! Nothing is evaluated. A reader finds the imports of literal names, and tells from the blocks around
//! each whether it is made whenever the file is loaded. Where that is not plain, it says "on use".

mod brackets;
mod indented;
mod javascript;
mod julia;
mod outline;
mod perl;
mod php;
mod r;
mod ruby;
#[cfg(test)]
mod tests;
mod tokens;

pub use outline::{Import, Language, Outline, Wanted};

/// The languages that come compiled have no source to read.
pub fn read(language: Language, source: &[u8]) -> Outline {
    let source = source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source);
    let outline = match language {
        Language::R => r::read(source),
        Language::Julia => julia::read(source),
        Language::Node => javascript::read(source),
        Language::Ruby => ruby::read(source),
        // It tells the programs that it can name from those that it cannot.
        Language::Perl => return perl::read(source),
        Language::Php => php::read(source),
        Language::Java | Language::Dotnet => Outline::default(),
    };
    Outline { starts_program: first_start(language, source), ..outline }
}

/// The first line that names one of the language's ways to start a program, outside a comment.
fn first_start(language: Language, source: &[u8]) -> Option<u32> {
    let marks: &[&str] = match language {
        Language::R => &["system(", "system2(", "pipe("],
        Language::Julia => &["(`", "Cmd("],
        Language::Node => &["child_process"],
        Language::Ruby => &[
            "system(",
            "system '",
            "system \"",
            "exec(",
            "exec '",
            "exec \"",
            "spawn",
            "Open3",
            "IO.popen",
            "%x",
            "= `",
        ],
        Language::Php => &["exec(", "shell_exec(", "system(", "passthru(", "popen(", "proc_open("],
        Language::Perl | Language::Java | Language::Dotnet => &[],
    };
    let is_call = |&at: &usize| {
        let line = &source[memchr::memrchr(b'\n', &source[..at]).map_or(0, |end| end + 1)..at];
        let is_comment =
            [&b"#"[..], b"//", b"*"].iter().any(|it| line.trim_ascii().starts_with(it));
        // After one of these it is a method, or the end of a longer name.
        let is_other =
            line.last().is_some_and(|it| it.is_ascii_alphanumeric() || b"_.>".contains(it));
        !is_comment && (!is_other || source[at] == b'(')
    };
    let first = |mark: &&str| memchr::memmem::find_iter(source, mark).take(64).find(is_call);
    let at = marks.iter().filter_map(first).min()?;
    Some(memchr::memchr_iter(b'\n', &source[..at]).count() as u32 + 1)
}

/// An R package's `NAMESPACE`. The names that it exports become the outline's names.
pub fn read_namespace(source: &[u8]) -> Outline {
    r::read_namespace(source)
}

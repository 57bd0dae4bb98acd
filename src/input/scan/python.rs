//! What a Python module imports, and how surely.
//!
//! This tells a package's core, without which `import` fails, from its optional parts. It goes by
//! lines and indentation rather than parsing, as it must keep up with decompression.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::base::text;
use crate::image::{Certainty, PythonImport, PythonModule};

const MOST_NAMES: usize = 4096;
const IMPORT_FAILURES: [&str; 5] =
    ["ImportError", "ModuleNotFoundError", "Exception", "OSError", "RuntimeError"];

struct Needles {
    triple_quotes: [Finder<'static>; 2],
    library: Finder<'static>,
    openers: [Finder<'static>; 6],
}

static NEEDLES: LazyLock<Needles> = LazyLock::new(|| Needles {
    triple_quotes: ["\"\"\"", "'''"].map(Finder::new),
    library: Finder::new(".so"),
    openers: ["CDLL(", "LoadLibrary(", "load_library(", "dlopen(", "_dynamic_lib(", "RTLD_GLOBAL"]
        .map(Finder::new),
});

pub fn scan(source: &[u8]) -> PythonModule {
    let mut outline = Outline::default();
    let mut at = 0;
    let mut strings = long_strings(source).peekable();
    while at < source.len() {
        let end = memchr::memchr(b'\n', &source[at..]).map_or(source.len(), |len| at + len);
        while strings.next_if(|string| string.end <= at).is_some() {}
        if strings.peek().is_none_or(|string| string.start >= at) {
            outline.line(&source[at..end], &source[at..]);
        }
        at = end + 1;
    }
    outline.close_blocks(0, b"");
    outline.imports.shrink_to_fit();
    PythonModule {
        imports: outline.imports,
        libraries: quoted_libraries(source),
        opens_libraries: NEEDLES.openers.iter().any(|opener| opener.find(source).is_some()),
        text: None,
    }
}

/// The triple-quoted strings, whose lines are not code.
fn long_strings(source: &[u8]) -> impl Iterator<Item = std::ops::Range<usize>> {
    let find = |kind: usize, from: usize| {
        NEEDLES.triple_quotes[kind].find(&source[from..]).map(|n| from + n)
    };
    let mut next = [find(0, 0), find(1, 0)];
    std::iter::from_fn(move || {
        let (start, kind) = (0..2).filter_map(|kind| Some((next[kind]?, kind))).min()?;
        let end = find(kind, start + 3).map_or(source.len(), |close| close + 3);
        next = [0, 1].map(|kind| {
            next[kind].and_then(|at| if at < end { find(kind, end) } else { Some(at) })
        });
        Some(start..end)
    })
}

enum Block {
    /// With the position of its first import.
    Try(usize),
    /// An `except` for these imports. `body` is the indentation of its statements.
    Handler {
        tried: std::ops::Range<usize>,
        catches_imports: bool,
        body: Option<usize>,
        raises: bool,
    },
    Deferred,
}

#[derive(Default)]
struct Outline {
    blocks: Vec<(usize, Block)>,
    imports: Vec<PythonImport>,
}

impl Outline {
    /// `rest` starts with `line` and runs to the end of the file.
    fn line(&mut self, line: &[u8], rest: &[u8]) {
        let code = line.trim_ascii_start();
        let word =
            &code[..code.iter().take_while(|&&b| b.is_ascii_alphanumeric() || b == b'_').count()];
        if word.is_empty() {
            return;
        }
        let indent = line.len() - code.len();
        let tried = self.close_blocks(indent, word);
        if let Some((_, Block::Handler { body, raises, .. })) = self.blocks.last_mut() {
            let gives_up = word == b"raise" || code.starts_with(b"sys.exit(");
            *raises |= *body.get_or_insert(indent) == indent && gives_up;
        }
        let block = match word {
            b"import" | b"from" if self.imports.len() < MOST_NAMES => {
                return self.import(&rest[indent..]);
            }
            b"try" => Block::Try(self.imports.len()),
            b"except" => {
                let caught = text::decode(&code[word.len()..]);
                let catches_imports = caught.trim_start().starts_with(':')
                    || caught.trim_end().ends_with('(')
                    || IMPORT_FAILURES.iter().any(|name| caught.contains(name));
                Block::Handler {
                    tried: tried.unwrap_or(0..0),
                    catches_imports,
                    body: None,
                    raises: false,
                }
            }
            b"with" if memchr::memmem::find(code, b"suppress").is_some() => {
                let tried = self.imports.len()..usize::MAX;
                Block::Handler { tried, catches_imports: true, body: Some(0), raises: false }
            }
            b"def" | b"async" | b"if" | b"elif" | b"else" | b"for" | b"while" | b"match"
            | b"with" => Block::Deferred,
            _ => return,
        };
        self.blocks.push((indent, block));
    }

    /// Ends the blocks that a line at `indent` is outside of. Returns the imports of the `try`
    /// that an `except` at this place belongs to.
    fn close_blocks(&mut self, indent: usize, word: &[u8]) -> Option<std::ops::Range<usize>> {
        let mut last_tried = None;
        while let Some((_, block)) = self.blocks.pop_if(|(at, _)| *at >= indent) {
            last_tried = match block {
                Block::Try(first) => Some(first..self.imports.len()),
                Block::Handler { tried, catches_imports, raises, .. } => {
                    let imports = self.imports.iter_mut().take(tried.end).skip(tried.start);
                    if catches_imports && !raises {
                        imports.for_each(|import| import.certainty = Certainty::Guarded);
                    }
                    Some(tried)
                }
                Block::Deferred => None,
            };
        }
        last_tried.filter(|_| word == b"except")
    }

    fn import(&mut self, source: &[u8]) {
        let is_sure = self.blocks.iter().all(|(_, block)| matches!(block, Block::Try(_)));
        let certainty = if is_sure { Certainty::Always } else { Certainty::Deferred };
        let statement = statement(source);
        let mut push =
            |names: String| self.imports.push(PythonImport { names: names.into(), certainty });
        let first_words = |list: &str| -> Vec<String> {
            let words = list.split(',').filter_map(|item| item.split_whitespace().next());
            words.filter(|word| *word != "*").map(str::to_owned).collect()
        };
        if let Some(modules) = statement.strip_prefix("import ") {
            first_words(modules).into_iter().for_each(push);
        } else if let Some((module, names)) =
            statement.strip_prefix("from ").and_then(|s| s.split_once(" import "))
        {
            push([vec![module.trim().to_owned()], first_words(names)].concat().join(" "));
        }
    }
}

/// One import statement on one line, without its parentheses and comments.
fn statement(source: &[u8]) -> String {
    let (mut joined, mut in_parentheses) = (Vec::new(), false);
    for line in source.split(|&byte| byte == b'\n').take(MOST_NAMES) {
        let code = line[..memchr::memchr2(b'#', b';', line).unwrap_or(line.len())].trim_ascii();
        in_parentheses = (in_parentheses || code.contains(&b'(')) && !code.contains(&b')');
        joined.extend(code.iter().map(|&byte| if b"()\\".contains(&byte) { b' ' } else { byte }));
        joined.push(b' ');
        if !(in_parentheses || code.ends_with(b"\\")) || joined.len() > 16 * MOST_NAMES {
            break;
        }
    }
    text::decode(&joined)
}

fn quoted_libraries(source: &[u8]) -> Vec<String> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte);
    let in_version = |byte: &&u8| byte.is_ascii_digit() || **byte == b'.';
    let name_at = |at: usize| {
        let start = at - source[..at].iter().rev().take(255).take_while(in_name).count();
        let end = at + 3 + source[at + 3..].iter().take(32).take_while(in_version).count();
        (start < at && matches!(source.get(end), Some(b'"' | b'\'')))
            .then(|| text::decode(&source[start..end]))
    };
    let mut names: Vec<_> =
        NEEDLES.library.find_iter(source).filter_map(name_at).take(MOST_NAMES).collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use Certainty::*;

    #[test]
    fn imports_are_graded_by_what_their_failure_does() {
        let module = scan(
            br#"
"""Usage:
import example
"""
import os, a.b as c
from .x import (one,  # first
    two as deux)
try:
    from . import _core
except ImportError as error:
    raise ImportError("advice") from error
try:
    import _speedups
except ValueError:
    raise
except ImportError:
    if strict:
        raise
    import slow
def f():
    import late
lib = ctypes.CDLL("lib/libk.so.2")
"#,
        );
        let found: Vec<_> = module.imports.iter().map(|i| (&*i.names, i.certainty)).collect();
        let expected = [
            ("os", Always),
            ("a.b", Always),
            (".x one two", Always),
            (". _core", Always),
            ("_speedups", Guarded),
            ("slow", Deferred),
            ("late", Deferred),
        ];
        assert_eq!(found, expected);
        assert_eq!(
            (module.libraries, module.opens_libraries),
            (vec!["libk.so.2".to_owned()], true)
        );
    }
}

//! Which statements are worth splitting into tokens.
//!
//! A search for a few words over the whole source is much faster than tokens are. A mark is only a
//! hint: one in a comment or a docstring costs a little time and changes nothing.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::statements::{Code, Kind};
use super::strings::is_word_byte;

/// Every name that `loaders` knows has one of these near its end.
const LOADER_PARTS: [&str; 8] =
    ["import_", "run_module", "run_path", "_file_loc", "DLL", "ibrary", "dlopen", "_dynamic_lib"];

static LOADERS: LazyLock<[Finder; 8]> = LazyLock::new(|| LOADER_PARTS.map(Finder::new));
static LIBRARY: LazyLock<Finder> = LazyLock::new(|| Finder::new(".so"));

pub struct Marks {
    /// For each statement, and for the end, how many of those before it are marked.
    before: Vec<u32>,
}

impl Marks {
    /// Marks imports, and statements that may call a loader or quote a library.
    pub fn find(code: &Code) -> Self {
        let source = code.source;
        let mut offsets = Vec::new();
        for loader in LOADERS.iter() {
            let is_called = |&at: &usize| may_be_called(&source[at + loader.needle().len()..]);
            offsets.extend(loader.find_iter(source).filter(is_called));
        }
        for at in LIBRARY.find_iter(source) {
            if matches!(source.get(at + 3), Some(b'.' | b'"' | b'\'')) {
                offsets.push(at);
            }
        }
        offsets.sort_unstable();

        let mut offsets = offsets.into_iter().peekable();
        let mut before = Vec::with_capacity(code.statements.len() + 1);
        let mut count = 0;
        for statement in &code.statements {
            before.push(count);
            let span = statement.span();
            let mut is_marked = statement.kind == Kind::Import;
            while let Some(offset) = offsets.next_if(|&offset| offset < span.end) {
                is_marked |= offset >= span.start;
            }
            count += u32::from(is_marked);
        }
        before.push(count);
        Self { before }
    }

    pub fn any(&self, statements: Range<usize>) -> bool {
        self.before[statements.start] < self.before[statements.end]
    }
}

/// Whether the rest of a name is short and followed by a parenthesis.
fn may_be_called(rest: &[u8]) -> bool {
    let behind = rest.iter().take(16).find(|&&byte| !is_word_byte(byte) && byte != b' ');
    matches!(behind, Some(b'(' | b'\\'))
}

//! `require`, `require_relative`, `load`, `ffi_lib`, and the `gem` lines of a Gemfile.

use memchr::memmem;

use super::indented::{Blocks, Line, Prose, split_string, split_word};
use super::outline::{Outline, Wanted};
use crate::base::when::When;

const CLOSERS: [&[u8]; 6] = [b"end", b"else", b"elsif", b"when", b"rescue", b"ensure"];
const OPENERS: [&[u8]; 12] = [
    b"if", b"unless", b"while", b"until", b"for", b"case", b"def", b"else", b"elsif", b"when",
    b"rescue", b"ensure",
];
const SEARCH_CHANGES: [&str; 5] =
    ["$LOAD_PATH", "$:", "$LOADED_FEATURES", "bundler/inline", "Dir.chdir"];

/// A condition that names one of these is about another Ruby or another system.
const ELSEWHERE: [&str; 8] =
    ["jruby", "JRUBY", "java", "truffleruby", "mswin", "mingw", "win_platform", "darwin"];

/// What a block needs to know of the one that ends where it begins.
#[derive(Clone, Copy)]
enum Note {
    Attempt(Attempt),
    /// No branch so far is taken by the usual Ruby on Linux.
    NotTaken,
}

/// A `begin` block. Its imports are as sure as the block if its handler does not survive their failure.
#[derive(Clone, Copy)]
struct Attempt {
    /// The position of its first import.
    first: usize,
    /// That of the block as a whole.
    when: When,
    /// The position after its last import, once the handler has begun.
    end: Option<usize>,
}

struct Reader {
    outline: Outline,
    blocks: Blocks<Note>,
    /// For each import, whether it lies directly in a `begin` block.
    is_attempted: Vec<bool>,
    /// A `return` may have left the file.
    has_returned: bool,
    /// The last line without indentation was a condition, and no method has begun since.
    is_in_condition: bool,
}

pub fn read(source: &[u8]) -> Outline {
    let mut reader = Reader {
        outline: Outline::default(),
        blocks: Blocks::new(),
        is_attempted: Vec::new(),
        has_returned: false,
        is_in_condition: false,
    };
    let prose = Prose {
        last_lines: &[b"__END__"],
        starts_documentation: |line| line.text.starts_with(b"=begin"),
        documentation_end: b"=end",
        here_document,
    };
    prose.read_code_of(source, |line| reader.read_line(line));
    reader.outline
}

fn here_document(text: &[u8]) -> Option<&[u8]> {
    let rest = &text[memmem::find(text, b"<<")? + 2..];
    let marks = rest.iter().take_while(|byte| b"~-\"'`".contains(byte)).count();
    let (label, _) = split_word(&rest[marks..]);
    label.first().filter(|first| first.is_ascii_uppercase() || marks > 0).map(|_| label)
}

impl Note {
    fn attempt(self) -> Option<Attempt> {
        if let Self::Attempt(attempt) = self { Some(attempt) } else { None }
    }
}

/// A file that returns under such a condition has been loaded before, or is on another Ruby.
fn is_guard(condition: &[u8]) -> bool {
    condition.starts_with(b"if defined?")
}

/// Whether a line opens a branch whose condition only holds on another Ruby or another system.
fn is_elsewhere(line: &Line) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|part| contains(line.text, part));
    let is_about_platform = line.split().0 == b"when"
        || has(&["RUBY_ENGINE", "RUBY_PLATFORM", "JRUBY_VERSION", "host_os", "win_platform"]);
    is_about_platform
        && has(&ELSEWHERE)
        && !has(&["!", " not ", "||", " or ", "linux", "'ruby'", "\"ruby\"", " then", ";"])
}

impl Reader {
    fn read_line(&mut self, line: &Line) {
        let (word, rest) = line.split();
        let (mut closes, mut attempt, mut is_untaken) = (CLOSERS.contains(&word), None, false);
        while let Some(block) = self.blocks.leave(line, &mut closes) {
            attempt = block.note.and_then(Note::attempt).or(attempt);
            is_untaken = matches!(block.note, Some(Note::NotTaken));
        }
        let floor = if self.has_returned { When::OnUse } else { When::Always };
        let when = self.blocks.when().max(floor);
        let around = self.blocks.innermost().and_then(|block| block.note?.attempt());
        let is_modified = || [" if ", " unless "].iter().any(|it| contains(line.text, it));
        let count = self.outline.imports.len();
        if line.indent == 0 || word == b"def" {
            self.is_in_condition =
                matches!(word, b"if" | b"unless" | b"else" | b"elsif" | b"rescue")
                    && !is_guard(line.text);
        }

        match (word, attempt) {
            (b"begin", _) if rest.is_empty() || rest[0] == b'#' => {
                let attempt = Attempt { first: count, when, end: None };
                return self.blocks.enter(line, When::Guarded, true, Some(Note::Attempt(attempt)));
            }
            // A second handler is for another error.
            (b"rescue", Some(attempt @ Attempt { end: None, .. })) => {
                let attempt = Attempt { end: Some(count), ..attempt };
                return self.blocks.enter(line, When::Guarded, true, Some(Note::Attempt(attempt)));
            }
            (b"end" | b"ensure", Some(attempt @ Attempt { end: None, .. })) => {
                self.make_sure(attempt, count);
            }
            (b"raise" | b"abort" | b"fail", _) if !is_modified() => {
                if let Some(attempt @ Attempt { end: Some(end), .. }) = around {
                    self.make_sure(attempt, end);
                }
            }
            (b"return", _) if is_guard(rest) => {}
            (b"return", _) => self.has_returned |= line.indent == 0 || self.is_in_condition,
            (b"case", _) if rest == b"RUBY_ENGINE" || rest == b"RUBY_PLATFORM" => {
                return self.blocks.enter(line, When::Guarded, true, Some(Note::NotTaken));
            }
            (b"if" | b"elsif" | b"when", _)
                if (word == b"if" || is_untaken) && is_elsewhere(line) =>
            {
                return self.blocks.enter(line, When::Guarded, true, Some(Note::NotTaken));
            }
            (b"else", _) if is_untaken => {
                return self.blocks.enter(line, When::Always, true, None);
            }
            _ => self.read_statement(line, when, around),
        }
        let is_one_line = line.text.ends_with(b" end") || line.text.ends_with(b";end");
        let is_body = matches!(word, b"module" | b"class");
        let is_block = OPENERS.contains(&word) || line.text.ends_with(b" do");
        let needs_end = (is_body || is_block) && !is_one_line;
        self.blocks.enter(line, if is_body { When::Always } else { When::OnUse }, needs_end, None);
    }

    fn read_statement(&mut self, line: &Line, when: When, around: Option<Attempt>) {
        if when == When::Always && SEARCH_CHANGES.iter().any(|it| contains(line.text, it)) {
            self.outline.note_change(line.number);
        }
        let Some((wanted, name, rest)) = import(line) else { return };
        let is_modified = matches!(
            split_word(rest.strip_prefix(b") ").unwrap_or(rest)).0,
            b"if" | b"unless" | b"rescue"
        );
        let is_whole = matches!(rest, [] | [b'#' | b';', ..] | [b')'] | [b')', b' ', b'#', ..]);
        let when = match wanted {
            _ if contains(rest, "rescue") => When::Guarded,
            // RubyGems writes both branches of a condition around it.
            Wanted::Executable => When::Always,
            _ if is_modified => when.max(When::OnUse),
            _ => when,
        };
        let is_literal =
            is_whole || is_modified || matches!(wanted, Wanted::Executable | Wanted::Gem);
        let wanted = if is_literal { wanted } else { Wanted::Computed };
        let count = self.outline.imports.len();
        self.outline.push(wanted, &name, line.number, when);
        let Some(pushed) = self.outline.imports.get_mut(count) else { return };
        let is_direct = around.filter(|_| !is_modified);
        self.is_attempted.push(is_direct.is_some_and(|attempt| attempt.end.is_none()));
        if let Some(attempt @ Attempt { end: Some(end), .. }) = is_direct
            && end == count
            && end == attempt.first + 1
        {
            pushed.is_fallback = true;
            self.make_sure(attempt, end);
        }
    }

    fn make_sure(&mut self, attempt: Attempt, end: usize) {
        for position in attempt.first..end {
            // Each is only made sure once, so that the blocks around it cannot make it surer.
            if std::mem::take(&mut self.is_attempted[position]) {
                self.outline.imports[position].when = attempt.when;
            }
        }
    }
}

/// What a line imports, and what follows the name.
fn import<'s>(line: &Line<'s>) -> Option<(Wanted, Vec<u8>, &'s [u8])> {
    if line.text.starts_with(b"Bundler.require") {
        return Some((Wanted::Bundle, Vec::new(), b""));
    }
    let (word, rest) = line.split();
    let argument = rest.strip_prefix(b"(").unwrap_or(rest);
    if word == b"load" && argument.starts_with(b"Gem.") {
        let (gem, rest) = split_string(&argument[memchr::memchr(b'(', argument)? + 1..])?;
        let (program, rest) = split_string(rest.strip_prefix(b",")?.trim_ascii_start())?;
        return Some((Wanted::Executable, [gem, b"/", program].concat(), rest));
    }
    let wanted = match word {
        b"require" | b"load" => Wanted::Module,
        b"require_relative" => Wanted::Beside,
        b"gem" => Wanted::Gem,
        b"ffi_lib" => Wanted::Library,
        _ => return None,
    };
    let Some((name, rest)) = split_string(argument) else {
        let is_call = matches!(wanted, Wanted::Module | Wanted::Beside)
            && !matches!(rest, [] | [b'=' | b'.' | b':', ..]);
        return is_call.then(|| (Wanted::Computed, Vec::new(), &b""[..]));
    };
    // Options say that Bundler requires another file, or none, or only in some places.
    if wanted == Wanted::Gem && ["require", "group", "platform"].iter().any(|it| contains(rest, it))
    {
        return None;
    }
    Some((wanted, with_wildcards(name), rest))
}

/// `#{RUBY_VERSION}/parser` becomes `*/parser`.
fn with_wildcards(mut name: &[u8]) -> Vec<u8> {
    let mut pattern = Vec::new();
    while let Some(start) = memmem::find(name, b"#{") {
        pattern.extend_from_slice(&name[..start]);
        pattern.push(b'*');
        name = memchr::memchr(b'}', &name[start..]).map_or(&[], |end| &name[start + end + 1..]);
    }
    [&pattern, name].concat()
}

fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window == part.as_bytes())
}

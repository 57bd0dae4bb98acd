//! Perl's `use` and `require`, and the `exec` and `system` with which a wrapper starts a program.
//!
//! Only Perl can parse Perl, so this goes by lines. One without indentation is taken to run always.

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::indented::{Line, Prose, split_string, split_word};
use super::outline::{Outline, Wanted};
use crate::base::when::When;

/// The ways to write the script's own directory.
const OWN_DIR: [&[u8]; 4] = [b"$FindBin::RealBin", b"$FindBin::Bin", b"$RealBin", b"$Bin"];

#[derive(Default)]
struct Reader<'s> {
    source: &'s [u8],
    outline: Outline,
    /// The scalars that were last given a plain text at the top level.
    constants: FxHashMap<&'s [u8], &'s [u8]>,
    /// The last line without indentation opened a block, whose lines may not be indented either.
    is_in_block: bool,
    /// That block is a `BEGIN`, and nothing in it so far has had a condition or an `eval`.
    is_in_begin: bool,
}

pub fn read(source: &[u8]) -> Outline {
    let mut reader = Reader { source, ..Reader::default() };
    let prose = Prose {
        last_lines: &[b"__END__", b"__DATA__"],
        starts_documentation: |line| {
            matches!(line.text, [b'=', b'a'..=b'z', ..]) && line.indent == 0
        },
        documentation_end: b"=cut",
        here_document,
    };
    prose.read_code_of(source, |line| reader.read_line(line));
    reader.outline
}

fn here_document(text: &[u8]) -> Option<&[u8]> {
    let rest = &text[memmem::find(text, b"<<")? + 2..];
    let rest = rest.strip_prefix(b"~").unwrap_or(rest);
    if let Some((label, _)) = split_string(rest.trim_ascii_start()) {
        return Some(label);
    }
    let (label, _) = split_word(rest);
    label
        .first()
        .is_some_and(|first| first.is_ascii_alphabetic() || *first == b'_')
        .then_some(label)
}

/// The `Foo::Bar` at the start of a text, and what follows it.
fn split_module(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_:".contains(byte);
    let (name, rest) = text.split_at(text.iter().take_while(is_in_name).count());
    let is_version = matches!(name, [] | [b'0'..=b'9', ..] | [b'v', b'0'..=b'9', ..]);
    (!is_version).then(|| (name, rest.trim_ascii_start()))
}

/// The texts of a list such as `qw(a b)` or `'a', "b"`, as far as this line has them.
fn listed(text: &[u8]) -> Vec<&[u8]> {
    if let Some([_, words @ ..]) = text.strip_prefix(b"qw").map(<[u8]>::trim_ascii_start) {
        let end = words.iter().position(|byte| b")]}>|!;".contains(byte)).unwrap_or(words.len());
        let words = words[..end].strip_suffix(b"/").unwrap_or(&words[..end]);
        return words.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    }
    let (mut texts, mut rest) = (Vec::new(), text.strip_prefix(b"(").unwrap_or(text));
    while let Some((one, after)) = split_string(rest.trim_ascii_start()) {
        texts.push(one);
        rest = after.strip_prefix(b",").unwrap_or_default();
    }
    texts
}

fn has(text: &[u8], part: &str) -> bool {
    memmem::find(text, part.as_bytes()).is_some()
}

impl<'s> Reader<'s> {
    fn read_line(&mut self, line: &Line<'s>) {
        let (word, rest) = line.split();
        let is_top = line.indent == 0 && !self.is_in_block;
        if line.indent == 0 {
            self.is_in_block =
                line.text.ends_with(b"{") || (self.is_in_block && !line.text.starts_with(b"}"));
        }
        self.is_in_begin = (word == b"BEGIN" && line.indent == 0)
            || (self.is_in_begin && line.indent > 0 && !line.text.ends_with(b"{"));
        let is_modified = || has(rest, " if ") || has(rest, " unless ") || !has(rest, ";");
        let when = || if is_top && !is_modified() { When::Always } else { When::OnUse };
        match word {
            // It acts as the file is compiled, but an indented one may lie in a text for `eval`.
            b"use" => {
                self.read_use(rest, line.number, if is_top { When::Always } else { When::OnUse })
            }
            b"require" => self.read_require(rest, line.number, when()),
            b"exec" => self.read_start(Wanted::Successor, rest, line.number, when()),
            b"system" => {
                let is_checked = has(rest, "== 0") && has(rest, "die");
                let least = if is_checked { When::Always } else { When::Unchecked };
                self.read_start(Wanted::Program, rest, line.number, when().max(least));
            }
            b"my" | b"our" if is_top => self.read_constant(rest),
            b"push" | b"unshift" if has(rest, "@INC") => self.outline.note_change(line.number),
            _ if let Some(rest) = line.text.strip_prefix(b"$ENV{") => {
                self.read_variable(rest, line.number, when());
            }
            _ => {}
        }
        if has(line.text, "XSLoader::load") || word == b"bootstrap" {
            self.read_load(line);
        }
        let starts = ["system(", "system (", "exec(", "qx", "`", "open3", "|-", "-|", "|\""];
        if !matches!(word, b"exec" | b"system") && starts.iter().any(|mark| has(line.text, mark)) {
            self.outline.starts_program.get_or_insert(line.number);
        }
    }

    /// The module loads its compiled half. Some do so in an `eval`, and have Perl's own code to spare.
    fn read_load(&mut self, line: &Line) {
        let is_tried = has(line.text, "eval")
            || has(line.text, " if ")
            || (line.indent > 0 && !self.is_in_begin);
        let when = if is_tried { When::Guarded } else { When::Always };
        self.outline.push(Wanted::Name, b"XSLoader", line.number, when);
    }

    fn read_use(&mut self, text: &[u8], line: u32, when: When) {
        let Some((name, rest)) = split_module(text) else { return };
        // A sentence in a long text may start with the same word.
        let is_code = matches!(rest, [b';' | b'(' | b'{' | b'\'' | b'"' | b'0'..=b'9', ..])
            || rest.starts_with(b"qw")
            || rest.ends_with(b";");
        if !is_code {
            return;
        }
        self.outline.push(Wanted::Module, name, line, when);
        if name == b"parent" && !has(rest, "-norequire") {
            for parent in listed(rest) {
                self.outline.push(Wanted::Module, parent, line, when);
            }
        } else if name == b"lib" {
            self.read_search_dirs(rest, line);
        }
    }

    /// A relative one starts at the script's own directory.
    fn read_search_dirs(&mut self, list: &[u8], line: u32) {
        let mut dirs = listed(list);
        if dirs.is_empty() {
            dirs.push(list.strip_suffix(b";").unwrap_or(list));
        }
        for dir in dirs {
            let dir = match OWN_DIR.iter().find_map(|own| dir.strip_prefix(*own)) {
                Some(rest) => [b".", rest].concat(),
                None if dir.starts_with(b"/") => dir.to_vec(),
                None => return self.outline.note_change(line),
            };
            if dir.contains(&b'$') || dir.contains(&b' ') {
                return self.outline.note_change(line);
            }
            self.outline.push(Wanted::SearchDir, &dir, line, When::Always);
        }
    }

    fn read_require(&mut self, text: &[u8], line: u32, when: When) {
        match (split_module(text), split_string(text)) {
            (Some((name, [b';', ..])), _) => self.outline.push(Wanted::Module, name, line, when),
            (_, Some((file, [b';', ..]))) if !file.contains(&b'$') => {
                self.outline.push(Wanted::File, file, line, when);
            }
            _ if text.contains(&b'$') => self.outline.push(Wanted::Computed, b"", line, when),
            _ => {}
        }
    }

    fn read_constant(&mut self, text: &'s [u8]) {
        let Some((name, [b'=', value @ ..])) = text.strip_prefix(b"$").map(split_word) else {
            return;
        };
        if let Some((value, [b';', ..])) = split_string(value.trim_ascii_start()) {
            self.constants.insert(name, value);
        }
    }

    fn read_variable(&mut self, text: &[u8], line: u32, when: When) {
        let Some(end) = memchr::memchr(b'}', text) else { return };
        let name = split_string(text).map_or(&text[..end], |(name, _)| name);
        let value = match text[end + 1..].trim_ascii_start() {
            [b'=', b'=' | b'~', ..] => return,
            [b'=', value @ ..] => split_string(value.trim_ascii_start()),
            [_, b'=', ..] | [_, _, b'=', ..] => None,
            _ => return,
        };
        let assignment = match value {
            Some((value, [b';', ..])) if when == When::Always && !value.contains(&b'$') => {
                [name, b"=", value].concat()
            }
            _ => name.to_vec(),
        };
        self.outline.push(Wanted::Variable, &assignment, line, when);
    }

    fn read_start(&mut self, wanted: Wanted, text: &[u8], line: u32, when: When) {
        let text = text.strip_prefix(b"(").unwrap_or(text).trim_ascii_start();
        // The starts are rare, and each costs a search of the whole file.
        let has_room = self.outline.imports.len() < 256;
        let is_followed = has_room && when != When::OnUse;
        match is_followed.then(|| self.program_of(text)).flatten().map(<[u8]>::to_vec) {
            Some(program) => self.outline.push(wanted, &program, line, when),
            None => drop(self.outline.starts_program.get_or_insert(line)),
        }
    }

    /// The first word of a command, if it is written out or is a constant.
    fn program_of<'t>(&'t self, text: &'t [u8]) -> Option<&'t [u8]> {
        let (first, rest) = split_string(text).unwrap_or_else(|| {
            text.split_at(text.iter().position(|byte| b",;) ".contains(byte)).unwrap_or(0))
        });
        let word = first.split(|byte| *byte == b' ').next()?;
        if rest.starts_with(b".") && word.len() == first.len() {
            return None;
        }
        let word = match word.strip_prefix(b"$") {
            Some(name) => self.constants.get(name).filter(|_| self.is_set_once(word))?,
            None if first.len() < text.len() && text[0].is_ascii_punctuation() => word,
            None => return None,
        };
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._+-".contains(byte);
        // A text with the shell's syntax in it goes to a shell, which may have a builtin of that name.
        let needs_shell = first.iter().any(|byte| b";&|".contains(byte));
        (!word.is_empty() && word.iter().all(is_plain) && !needs_shell).then_some(word)
    }

    /// Whether nothing but its declaration assigns a scalar, or takes a reference to it.
    fn is_set_once(&self, scalar: &[u8]) -> bool {
        let changes = |&at: &usize| {
            let after = self.source[at + scalar.len()..].trim_ascii_start();
            let is_assigned =
                matches!(after, [b'=', ..] | [b'.', b'=', ..] | [b'|', b'|', b'=', ..]);
            is_assigned || self.source[..at].ends_with(b"\\")
        };
        memmem::find_iter(self.source, scalar).filter(changes).count() == 1
    }
}

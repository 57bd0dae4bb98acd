//! `require` and `include`, and the functions and classes that the code names.

use super::brackets;
use super::outline::{Language, Outline, Reach, Wanted};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Token, Tokens};

/// Whoever asks this is ready for an extension to be absent.
const QUESTIONS: [&[u8]; 3] = [b"extension_loaded", b"function_exists", b"class_exists"];

pub fn read(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let tokens = Tokens::of(Language::Php, source, source.len());
    let reaches = brackets::reaches(Language::Php, &tokens);
    let mut least = Reach::Always;
    for (position, &reach) in reaches.iter().enumerate() {
        let (Word(word), line) = (tokens.list[position], tokens.lines[position]) else { continue };
        let (before, after) = (tokens.before(position), &tokens.list[position + 1..]);
        if matches!(before, Some(Sign(b"->" | b"::") | Word(b"function"))) || word[0] == b'$' {
            continue;
        }
        let word = word.strip_prefix(b"\\").unwrap_or(word);
        match (word, after) {
            (b"require" | b"require_once", _) => include(&mut outline, after, line, reach),
            (b"include" | b"include_once", _) => {
                let is_silenced = before == Some(Sign(b"@"));
                let least = if is_silenced { Reach::Guarded } else { Reach::Unchecked };
                include(&mut outline, after, line, reach.max(least));
            }
            (b"set_include_path" | b"chdir", _) | (b"ini_set", [_, Text(b"include_path"), ..]) => {
                outline.note_change(line);
            }
            _ if QUESTIONS.contains(&word) => least = Reach::OnUse,
            // The start of its argument names the driver.
            (b"PDO", [Sign(b"("), Text(source), ..]) => {
                let driver = source.split(|&byte| byte == b':').next().unwrap_or_default();
                outline.push(Wanted::Name, word, line, reach.max(least));
                outline.push(Wanted::Name, &[b"pdo_", driver].concat(), line, reach.max(least));
            }
            (_, [Sign(b"::"), Word(b"class"), ..]) => {}
            (_, [Sign(b"(" | b"::"), ..]) => {
                outline.push(Wanted::Name, word, line, reach.max(least))
            }
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}

fn include(outline: &mut Outline, expression: &[Token], line: u32, reach: Reach) {
    let expression = expression.strip_prefix(&[Sign(b"(")]).unwrap_or(expression);
    let (dir, rest): (&[u8], _) = match expression {
        [Text(name), Sign(b";" | b")"), ..] => {
            return outline.push(Wanted::Module, name, line, reach);
        }
        [Word(b"__DIR__"), rest @ ..]
        | [Word(b"dirname"), Sign(b"("), Word(b"__FILE__"), Sign(b")"), rest @ ..] => (b".", rest),
        [Word(b"dirname"), Sign(b"("), Word(b"__DIR__"), Sign(b")"), rest @ ..] => (b"..", rest),
        _ => (b"", &[]),
    };
    match rest {
        [Sign(b"."), Text(name), Sign(b";" | b")"), ..] if name.starts_with(b"/") => {
            outline.push(Wanted::Beside, &[dir, name].concat(), line, reach);
        }
        _ => outline.push(Wanted::Computed, b"", line, reach),
    }
}

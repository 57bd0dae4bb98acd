//! `require` and `include`, and the functions and classes that the code names.

use super::brackets;
use super::outline::{Language, Outline, Wanted};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Token, Tokens};
use crate::base::when::When;

/// Whoever asks this is ready for an extension to be absent.
const QUESTIONS: [&[u8]; 3] = [b"extension_loaded", b"function_exists", b"class_exists"];

pub fn read(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let tokens = Tokens::of(Language::Php, source, source.len());
    let whens = brackets::whens(Language::Php, &tokens);
    let mut least = When::Always;
    for (position, &when) in whens.iter().enumerate() {
        let (Word(word), line) = (tokens.list[position], tokens.lines[position]) else { continue };
        let (before, after) = (tokens.before(position), &tokens.list[position + 1..]);
        if matches!(before, Some(Sign(b"->" | b"::") | Word(b"function"))) || word[0] == b'$' {
            continue;
        }
        let word = word.strip_prefix(b"\\").unwrap_or(word);
        match (word, after) {
            (b"require" | b"require_once", _) => include(&mut outline, after, line, when),
            (b"include" | b"include_once", _) => {
                let is_silenced = before == Some(Sign(b"@"));
                let least = if is_silenced { When::Guarded } else { When::Unchecked };
                include(&mut outline, after, line, when.max(least));
            }
            (b"set_include_path" | b"chdir", _) | (b"ini_set", [_, Text(b"include_path"), ..]) => {
                outline.note_change(line);
            }
            _ if QUESTIONS.contains(&word) => least = When::OnUse,
            // The start of its argument names the driver.
            (b"PDO", [Sign(b"("), Text(source), ..]) => {
                let driver = source.split(|&byte| byte == b':').next().unwrap_or_default();
                outline.push(Wanted::Name, word, line, when.max(least));
                outline.push(Wanted::Name, &[b"pdo_", driver].concat(), line, when.max(least));
            }
            (_, [Sign(b"::"), Word(b"class"), ..]) => {}
            (_, [Sign(b"(" | b"::"), ..]) => {
                outline.push(Wanted::Name, word, line, when.max(least))
            }
            _ => {}
        }
    }
    outline.drop_repeated_names();
    outline
}

fn include(outline: &mut Outline, expression: &[Token], line: u32, when: When) {
    let expression = expression.strip_prefix(&[Sign(b"(")]).unwrap_or(expression);
    let (dir, rest): (&[u8], _) = match expression {
        [Text(name), Sign(b";" | b")"), ..] => {
            return outline.push(Wanted::Module, name, line, when);
        }
        [Word(b"__DIR__"), rest @ ..]
        | [Word(b"dirname"), Sign(b"("), Word(b"__FILE__"), Sign(b")"), rest @ ..] => (b".", rest),
        [Word(b"dirname"), Sign(b"("), Word(b"__DIR__"), Sign(b")"), rest @ ..] => (b"..", rest),
        _ => (b"", &[]),
    };
    match rest {
        [Sign(b"."), Text(name), Sign(b";" | b")"), ..] if name.starts_with(b"/") => {
            outline.push(Wanted::Beside, &[dir, name].concat(), line, when);
        }
        _ => outline.push(Wanted::Computed, b"", line, when),
    }
}

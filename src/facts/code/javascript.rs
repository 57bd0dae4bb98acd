//! `require`, `import` and `export ... from`.

use memchr::memmem;

use super::brackets;
use super::outline::{Language, Outline, Wanted};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Token, Tokens};
use crate::base::when::When;

/// Nothing that is looked for can do without one of these.
const ANCHORS: [&str; 7] = ["require", "import", "from '", "from \"", "from'", "from\"", "odule"];
/// A larger file is a bundle, whose functions hold the optional imports of all its packages.
const BUNDLE_BYTES: usize = 128 * 1024;
/// The tokens between `import` and `from`.
const MOST_CLAUSE_TOKENS: usize = 4096;
/// The tokens between a parameter and the end of its list.
const MOST_PARAMETER_TOKENS: usize = 64;

pub fn read(source: &[u8]) -> Outline {
    let mut outline = Outline::default();
    let Some(enough) = last_anchor(source) else { return outline };
    let tokens = Tokens::of(Language::Node, source, enough);
    let whens = brackets::whens(Language::Node, &tokens);
    let mut is_bundle = source.len() > BUNDLE_BYTES;
    let mut clause_end = 0;
    // Up to this position, `require` is not the one that Node gives the file.
    let mut shadow_end = 0;
    for (position, &when) in whens.iter().enumerate() {
        let (rest, line) = (&tokens.list[position..], tokens.lines[position]);
        if changes_search(rest) {
            outline.note_change(line);
        }
        if tokens.is_member(position) {
            continue;
        }
        if let [Word(b"require"), after @ ..] = rest {
            if position >= shadow_end
                && let Some(length) = shadowed_tokens(after)
            {
                shadow_end = position + 1 + length;
            }
            if position < shadow_end && after.first() == Some(&Sign(b"(")) {
                if when == When::Always {
                    outline.push(Wanted::Computed, b"", line, when);
                }
                continue;
            }
        }
        match rest {
            [Word(b"require"), Sign(b"("), Text(name), Sign(b")"), after @ ..] => {
                outline.push(Wanted::Module, name, line, when);
                if after.first() == Some(&Sign(b"(")) {
                    outline.push(Wanted::Name, name, line, when);
                }
            }
            [Word(b"import"), Sign(b"("), Text(name), Sign(b")" | b","), ..] => {
                // Its failure is that of a promise, which only `await` passes on for sure.
                let is_awaited = tokens.before(position) == Some(Word(b"await"));
                let least = if is_awaited { When::Always } else { When::Guarded };
                outline.push(Wanted::EsModule, name, line, when.max(least));
            }
            [Word(b"require" | b"import"), Sign(b"("), ..] if when == When::Always => {
                outline.push(Wanted::Computed, b"", line, when);
            }
            // A bundler's own `require` is a parameter, and takes names that are no files.
            [Word(b"require"), Sign(b"," | b")"), ..] => is_bundle = true,
            [Word(b"import"), Text(name), ..] => {
                outline.push(Wanted::EsModule, name, line, When::Always);
            }
            [Word(b"import" | b"export"), clause @ ..] if position >= clause_end => {
                let (length, name) = source_of(clause);
                clause_end = position + length;
                if let Some(name) = name {
                    outline.push(Wanted::EsModule, name, line, When::Always);
                }
            }
            _ => {}
        }
    }
    if is_bundle {
        outline.imports.retain(|import| import.when == When::Always);
    }
    outline
}

/// If these tokens follow a `require` that is given another meaning, for how many of them it has it.
fn shadowed_tokens(after: &[Token]) -> Option<usize> {
    if let [Sign(b"="), Word(b"createRequire"), Sign(b"("), base @ ..]
    | [Sign(b"="), Word(_), Sign(b"."), Word(b"createRequire"), Sign(b"("), base @ ..] = after
    {
        let is_own_file = matches!(
            base,
            [Word(b"__filename"), Sign(b")"), ..]
                | [
                    Word(b"import"),
                    Sign(b"."),
                    Word(b"meta"),
                    Sign(b"."),
                    Word(b"url" | b"filename"),
                    Sign(b")"),
                    ..
                ]
        );
        return (!is_own_file).then_some(after.len());
    }
    let is_parameter = |token: &&Token| matches!(token, Word(_) | Sign(b","));
    let list = after.iter().take(MOST_PARAMETER_TOKENS).take_while(is_parameter).count();
    let body = match after[list..] {
        [Sign(b"=>"), ..] if list == 0 => 1,
        [Sign(b")"), Sign(b"=>"), ..] => list + 2,
        [Sign(b")"), Sign(b"{"), ..] => list + 1,
        _ => return None,
    };
    let mut depth = 0usize;
    for (position, token) in after.iter().enumerate().skip(body) {
        match token {
            Sign(b"(" | b"[" | b"{") => depth += 1,
            Sign(b")" | b"]" | b"}") if depth > 1 => depth -= 1,
            Sign(b")" | b"]") if depth == 1 => depth = 0,
            Sign(b")" | b"]" | b"}") => return Some(position),
            Sign(b";" | b",") if depth == 0 => return Some(position),
            _ => {}
        }
    }
    Some(after.len())
}

/// `module.exports` ends most files, and is no reason to read that far.
fn last_anchor(source: &[u8]) -> Option<usize> {
    let last = |anchor: &str| {
        let mut places = memmem::rfind_iter(source, anchor);
        places.find(|&at| !source[at..].starts_with(b"odule.exports"))
    };
    ANCHORS.into_iter().filter_map(last).max()
}

/// How many tokens a clause such as `a, { b as c } from 'd'` has, and the name at its end.
fn source_of<'s>(clause: &[Token<'s>]) -> (usize, Option<&'s [u8]>) {
    for (length, pair) in clause.windows(2).take(MOST_CLAUSE_TOKENS).enumerate() {
        match pair {
            [Word(b"from"), Text(name)] => return (length, Some(name)),
            [Word(b"type" | b"typeof"), Word(_) | Sign(b"{")] if length == 0 => return (0, None),
            [Word(b"import" | b"export"), _] => return (length, None),
            [Word(_) | Sign(b"{" | b"}" | b"," | b"*"), _] => {}
            _ => return (length, None),
        }
    }
    (MOST_CLAUSE_TOKENS.min(clause.len()), None)
}

fn changes_search(tokens: &[Token]) -> bool {
    matches!(
        tokens,
        [Word(b"_resolveFilename" | b"_nodeModulePaths" | b"_findPath"), Sign(b"="), ..]
            | [Word(b"_initPaths" | b"registerHooks"), Sign(b"("), ..]
            | [
                Word(b"module"),
                Sign(b"."),
                Word(b"paths"),
                Sign(b"."),
                Word(b"push" | b"unshift"),
                ..
            ]
            | [Word(b"require"), Sign(b"="), Word(b"require"), ..]
            | [
                Word(b"require"),
                Sign(b"."),
                Word(b"extensions"),
                Sign(b"["),
                _,
                Sign(b"]"),
                Sign(b"="),
                ..
            ]
    )
}

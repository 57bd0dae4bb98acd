//! execline, in which many of s6's services are written.
//!
//! A script is one command line. Each of the language's programs does one thing, and then runs the
//! rest of its line. A block is passed as its words, each behind a space, and then an empty word.

use super::follower::{Call, Caller, Follower};
use super::line::{Line, Lost};
use crate::graph::{GapCause, When};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use loader::Environ;

impl Follower<'_> {
    pub(super) fn execlineb(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        if let Some(text) = line.options.last(&line.row.code_options) {
            self.run_execline(text, &line.command, call);
            return Ok(());
        }
        let (name, arguments) = line.command.split_first().ok_or(Lost::Nothing)?;
        let file = path::join(&call.environ.cwd, name);
        let text = self.files.tree.text(&file).ok_or(Lost::Work)?.to_owned();
        self.run_execline(&text, arguments, &call.at(&file, 1));
        Ok(())
    }

    pub(super) fn run_execline(&mut self, text: &str, arguments: &[String], call: &Call) {
        let Some(mut argv) = words_of(text) else {
            return self.lose_trail("execlineb", GapCause::UnknownSyntax, call);
        };
        argv = substitute(&argv, "@", arguments);
        argv = substitute(&argv, "0", &[UNKNOWN.to_string()]);
        for (position, argument) in arguments.iter().enumerate().take(9) {
            argv = substitute(&argv, &(position + 1).to_string(), std::slice::from_ref(argument));
        }
        self.exec(&argv, &Call { caller: Caller::Program, ..call.clone() });
    }

    pub(super) fn execline_command(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let (name, options) =
            (path::file_name(line.file).trim_start_matches("execline-"), &line.options);
        let mut environ = Environ::clone(&call.environ);
        let rest = match (name, &line.command[..]) {
            // With these it only drops the language's own variables.
            ("emptyenv", rest) if options.has(&["-P", "-o", "-c"]) => rest.to_vec(),
            ("emptyenv", rest) => {
                environ.vars.retain(|name| name == "PATH" && options.has(&["-p"]));
                rest.to_vec()
            }
            ("cd", [dir, rest @ ..]) => {
                environ.cwd = path::join(&environ.cwd, dir);
                rest.to_vec()
            }
            ("export", [name, value, rest @ ..]) => {
                environ.vars.insert(name.clone(), value.clone());
                rest.to_vec()
            }
            ("unexport", [name, rest @ ..]) => {
                environ.vars.remove(name);
                rest.to_vec()
            }
            ("define", [key, value, rest @ ..]) => {
                substitute(rest, key, std::slice::from_ref(value))
            }
            ("importas", [key, name, rest @ ..]) => {
                let set = environ.vars.get(name).map(String::as_str);
                let value = set.or(options.last(&["-D"]));
                substitute(rest, key, &[value.map_or(UNKNOWN.to_string(), str::to_owned)])
            }
            ("foreground" | "background" | "pipeline" | "if", words) => {
                let (block, rest) = split_block(words);
                let is_tested = name == "if" && !options.has(&["-n", "-t"]);
                self.exec(
                    &block,
                    &call.aside(if is_tested { When::Always } else { When::Unchecked }),
                );
                rest.to_vec()
            }
            ("backtick", [name, words @ ..]) => {
                let (block, rest) = split_block(words);
                self.exec(&block, &call.aside(When::Unchecked));
                environ.vars.insert(name.clone(), UNKNOWN.to_string());
                let key = if options.has(&["-E"]) { name } else { "" };
                substitute(rest, key, &[UNKNOWN.to_string()])
            }
            _ => return Err(Lost::Work),
        };
        self.exec(&rest, &call.with(environ));
        Ok(())
    }
}

fn split_block(words: &[String]) -> (Vec<String>, &[String]) {
    let end = words.iter().position(String::is_empty).unwrap_or(words.len());
    let block = words[..end].iter().map(|word| word.strip_prefix(' ').unwrap_or(word).to_owned());
    (block.collect(), words.get(end + 1..).unwrap_or_default())
}

/// A word that names the key becomes one word for each of its values. Only at the end of a word may
/// the braces be left out.
fn substitute(words: &[String], key: &str, values: &[String]) -> Vec<String> {
    let (braced, plain) = (format!("${{{key}}}"), format!("${key}"));
    let mut result = Vec::new();
    for word in words {
        if key.is_empty() || !(word.contains(&braced) || word.ends_with(&plain)) {
            result.push(word.clone());
            continue;
        }
        for value in values {
            let is_small = word.len().saturating_mul(value.len()) < 1 << 20;
            let word = if is_small {
                let end = word.strip_suffix(&plain).map(|start| [start, &braced].concat());
                end.as_ref().unwrap_or(word).replace(&braced, value)
            } else {
                UNKNOWN.to_string()
            };
            result.push(word);
        }
    }
    result
}

/// `None` if the script has an escape, which may stand for any byte, or is not whole.
fn words_of(text: &str) -> Option<Vec<String>> {
    let (mut words, mut depth) = (Vec::new(), 0_usize);
    let mut chars = text.chars().peekable();
    while let Some(first) = chars.next() {
        if first == '#' {
            chars.find(|c| *c == '\n');
            continue;
        } else if first.is_ascii_whitespace()
            || (first == '\\' && chars.next_if_eq(&'\n').is_some())
        {
            continue;
        }
        let (mut word, mut is_quoted, mut is_bare) = (String::new(), false, true);
        let mut next = Some(first);
        while let Some(c) = next.filter(|c| is_quoted || !c.is_ascii_whitespace()) {
            match c {
                '"' => (is_quoted, is_bare) = (!is_quoted, false),
                '\\' => word.push(chars.next().filter(|c| !c.is_ascii_alphanumeric())?),
                _ => word.push(c),
            }
            next = chars.next();
        }
        match word.as_str() {
            _ if is_quoted || depth > 64 || !text::is_known(&word) => return None,
            "{" if is_bare => depth += 1,
            "}" if is_bare => {
                depth = depth.checked_sub(1)?;
                words.push(" ".repeat(depth));
            }
            _ => words.push(" ".repeat(depth) + &word),
        }
    }
    (depth == 0).then_some(words)
}

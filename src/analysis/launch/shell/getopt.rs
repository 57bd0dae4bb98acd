//! The program `getopt` and the builtin `getopts`, with which scripts read their own options.

use super::field::Field;
use super::machine::Shell;
use super::status::Code;
use super::utilities::Answer;
use crate::launch::options::{Style, Syntax};
use facts::base::text::{self, UNKNOWN};

/// Where `getopts` is within a word such as `-abc`. No script can name this variable.
const POSITION: &str = "getopts position";

/// How many colons follow an option in its list: none, one for a value, or two for an optional one.
fn colons_after(list: &str, letter: char) -> Option<usize> {
    let (_, rest) = list.split_once(letter).filter(|_| letter != ':')?;
    Some(rest.chars().take_while(|c| *c == ':').count())
}

/// util-linux's. `None` where it would complain, or where a word that it must look at is unknown.
pub fn program(arguments: &[String]) -> Option<Answer> {
    let own = ["-o", "--options", "-l", "--long", "--longoptions", "-n", "--name", "-s", "--shell"];
    let syntax =
        Syntax::new(Style::Usual).taking(1, &own).taking(0, &["-q", "--quiet", "-u", "--unquoted"]);
    if matches!(arguments, [only] if only == "-T" || only == "--test") {
        return Some(Answer { output: String::new(), code: Code::of(4) });
    }
    // Without an option of its own, it behaves as the traditional program did.
    let is_traditional = !arguments.first()?.starts_with('-');
    let mut scanner = syntax.scan(arguments);
    let options = scanner.options();
    let letters = options.last(&own[..2]).or_else(|| scanner.operand())?;
    let longs: Vec<_> =
        options.values(&own[2..5]).flat_map(|list| list.split([',', ' ', '\t', '\n'])).collect();
    if options.unlisted().is_some()
        || letters.starts_with('-')
        || !text::is_known(&(longs.concat() + letters))
    {
        return None;
    }
    let is_quoted = !is_traditional && !options.has(&["-u", "--unquoted"]);
    let quote = |word: &str| match is_quoted {
        true => format!(" '{}'", word.replace('\'', r"'\''")),
        false => format!(" {word}"),
    };
    let stops_at_operand = letters.starts_with('+') && !is_traditional;
    let (mut output, mut operands) = (String::new(), Vec::new());
    let mut words = scanner.rest().iter().map(String::as_str);
    while let Some(word) = words.next().filter(|word| *word != "--") {
        if word.starts_with(UNKNOWN) {
            return None;
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, joined) = long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1)));
            let mut fitting = longs.iter().filter(|it| it.starts_with(name));
            let exact = longs.iter().find(|it| it.trim_end_matches(':') == name);
            let listed = exact.or_else(|| fitting.next().filter(|_| fitting.next().is_none()))?;
            let name = listed.trim_end_matches(':');
            output += &format!(" --{name}");
            match listed.len() - name.len() {
                0 if joined.is_none() => {}
                0 => return None,
                1 => output += &quote(joined.or_else(|| words.next())?),
                _ => output += &quote(joined.unwrap_or_default()),
            }
        } else if word.len() > 1 && word.starts_with('-') {
            let mut rest = word[1..].chars();
            while let Some(letter) = rest.next() {
                output += &format!(" -{letter}");
                match colons_after(letters.trim_start_matches('+'), letter)? {
                    0 => continue,
                    1 if rest.as_str().is_empty() => output += &quote(words.next()?),
                    _ => output += &quote(rest.as_str()),
                }
                break;
            }
        } else {
            operands.push(word);
            if stops_at_operand {
                break;
            }
        }
    }
    output += " --";
    output.extend(operands.into_iter().chain(words).map(quote));
    Some(Answer::of(output + "\n"))
}

/// One call of `getopts`.
enum Turn {
    Option {
        letter: char,
        value: Option<String>,
        next: (usize, usize),
    },
    /// `OPTIND` is left at this.
    End(usize),
}

impl Shell<'_> {
    pub(super) fn getopts(&mut self, arguments: &[Field]) {
        let [letters, name, given @ ..] = arguments else { return self.set_code(Code::Unknown) };
        let given: Vec<_> = given.iter().map(|it| it.text.clone()).collect();
        let words = if given.is_empty() { &self.state.arguments[..] } else { &given };
        let unknown = UNKNOWN.to_string();
        match self.next_turn(&letters.text, words) {
            Some(Turn::Option { letter, value, next: (index, offset) }) => {
                self.assign_one(&name.text, &letter.to_string());
                // Shells differ in what an option without a value leaves in it.
                self.assign_one("OPTARG", &value.unwrap_or(unknown.clone()));
                // They also differ in `OPTIND` while a word is not finished.
                self.assign_one("OPTIND", &if offset == 1 { index.to_string() } else { unknown });
                self.assign(POSITION, vec![index.to_string(), offset.to_string()]);
                self.set_code(Code::Zero);
            }
            Some(Turn::End(index)) => {
                self.assign_one(&name.text, "?");
                self.assign_one("OPTIND", &index.to_string());
                self.set_code(Code::of(1));
            }
            None => {
                for name in [&name.text, "OPTIND", "OPTARG", POSITION] {
                    self.assign_one(name, &unknown);
                }
                self.set_code(Code::Unknown);
            }
        }
    }

    fn next_turn(&self, letters: &str, words: &[String]) -> Option<Turn> {
        let (index, offset) =
            match (self.state.get("OPTIND")?.parse(), &self.state.copy_of(POSITION).values[..]) {
                (Ok(index), _) => (index, 1),
                (Err(_), [index, offset]) => {
                    (index.parse().ok()?, offset.parse().ok().filter(|it| *it > 1)?)
                }
                _ => return None,
            };
        let at = usize::checked_sub(index, 1)?;
        if !text::is_known(letters) || !words.iter().take(index).all(|word| text::is_known(word)) {
            return None;
        }
        let word = match words.get(at).map(String::as_str) {
            Some("--") => return Some(Turn::End(index + 1)),
            Some(word) if word.len() > 1 && word.starts_with('-') => word,
            _ => return Some(Turn::End(index)),
        };
        let mut rest = word.get(offset..)?.chars();
        let (letter, joined) = (rest.next()?, rest.as_str());
        let (value, next) = match (colons_after(letters, letter)?, joined) {
            (0, "") => (None, (index + 1, 1)),
            (0, _) => (None, (index, offset + letter.len_utf8())),
            (_, "") => (Some(words.get(index)?.clone()), (index + 2, 1)),
            _ => (Some(joined.to_owned()), (index + 1, 1)),
        };
        Some(Turn::Option { letter, value, next })
    }
}

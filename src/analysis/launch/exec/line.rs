//! A launcher's command line, taken apart by its row.

use crate::launch::options::{Options, Style, Syntax};
use crate::launch::tools;
use crate::tables::{OptionPlaces, Starts};
use facts::base::text;

pub struct Line<'l> {
    pub row: &'l Starts,
    /// The launcher, with its links unresolved.
    pub file: &'l str,
    pub options: Options,
    /// Those that are the launcher's own, such as a user or a duration.
    pub operands: Vec<String>,
    /// All words after those.
    pub command: Vec<String>,
}

/// Why no command is followed.
pub enum Lost {
    /// The program is asked for something else than to launch, as in `uv sync`.
    OtherWork,
    /// It starts nothing, or it has been reported why it cannot.
    Nothing,
    /// Its row does not know this option, or what it leads to.
    Option(String),
    /// It is not known which command it starts, or in which environment.
    Work,
}

pub fn syntax(row: &Starts) -> Syntax<'_> {
    let style = if row.mpi.is_some() { Style::AnyHyphens } else { Style::Usual };
    let valued = [
        &row.valued_options,
        &row.dir_options,
        &row.export_options,
        &row.env_file_options,
        &row.env_dir_options,
        &row.name_options,
        &row.code_options,
        &row.shell_options,
    ];
    Syntax::new(style)
        .valued(valued.into_iter().flatten().map(String::as_str))
        .valued(row.user_options())
        .taking(2, &row.paired_options)
        .taking(0, row.flags.as_deref().unwrap_or_default())
        .taking(0, &row.clear_options)
        .taking(0, &row.idle_options)
        .taking(0, &row.unfollowed_options)
}

impl<'l> Line<'l> {
    pub fn scan(row: &'l Starts, file: &'l str, arguments: &[String]) -> Result<Self, Lost> {
        let syntax = syntax(row);
        let mut scanner = syntax.scan(arguments);
        let mut options = scanner.options();
        if let Some(word) = &row.command_word {
            // An unknown option may have hidden the word behind its value.
            let may_follow = options.unlisted().is_some() && scanner.rest().contains(word);
            if scanner.operand() != Some(word) && !may_follow {
                return Err(Lost::OtherWork);
            }
            options.append(scanner.options());
        }
        let mut words = Vec::new();
        while let Some(word) = scanner.operand() {
            words.push(word.to_owned());
            let may_have_more = match row.option_places {
                OptionPlaces::First => false,
                OptionPlaces::AfterOperands => words.len() <= row.operands,
                OptionPlaces::Anywhere => true,
            };
            if may_have_more {
                options.append(scanner.options());
            }
        }
        let is_in = |list: &[String], name: &str| list.iter().any(|option| option == name);
        let unlisted = options.unlisted().filter(|_| row.flags.is_some());
        let unfollowed = options.iter().find(|(name, _)| is_in(&row.unfollowed_options, name));
        if let Some((name, _)) = unfollowed {
            return Err(Lost::Option(name.to_owned()));
        } else if unlisted.is_some_and(tools::asks_for_usage)
            || options.has(&row.idle_options)
            || options.values(&row.valued_options).any(|value| value == "help")
        {
            return Err(Lost::Nothing);
        } else if let Some(name) = unlisted {
            return Err(Lost::Option(name.to_owned()));
        }
        let command = words.split_off(row.operands.min(words.len()));
        let fits = |word: &String| {
            !text::is_known(word) || row.operand_names.as_ref().is_none_or(|it| it.matches(word))
        };
        if !words.iter().all(fits) {
            return Err(Lost::Work);
        }
        Ok(Self { row, file, options, operands: words, command })
    }
}

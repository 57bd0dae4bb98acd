//! The shell's own commands.

use super::field::Field;
use super::ledger::{Entry, Use};
use super::machine::{Context, DEFAULT_IFS, Jump, Shell};
use super::status::{Code, Status};
use super::syntax::{Word, is_name};
use super::trace::{Action, Fault};
use crate::launch::command::Obstacle;
use facts::base::text::{self, UNKNOWN};

/// These succeed, and change nothing that is followed here.
const INERT: [&str; 8] = [":", "true", "unalias", "complete", "bind", "disown", "setopt", "hash"];
/// The same, but what they print and whether they succeed is unknown.
const OPAQUE: [&str; 12] = [
    "umask", "ulimit", "kill", "history", "jobs", "fg", "bg", "times", "compgen", "enable", "dirs",
    "caller",
];
const OTHERS: [&str; 29] = [
    ".", "[", "alias", "break", "cd", "command", "continue", "echo", "eval", "exec", "exit",
    "export", "false", "getopts", "local", "printf", "pwd", "read", "readonly", "return", "set",
    "shift", "test", "trap", "type", "unset", "wait", "source", "declare",
];

pub(super) fn is_builtin(name: &str) -> bool {
    INERT.contains(&name) || OPAQUE.contains(&name) || OTHERS.contains(&name)
}

impl Shell<'_> {
    /// `words` are those that `argv` was written with.
    pub(super) fn builtin_or_program(&mut self, argv: &[Field], words: &[Word]) {
        let Some((name, arguments)) = argv.split_first() else { return self.set_code(Code::Zero) };
        let name = name.text.as_str();
        // A first word with an expansion in it may have given any number of the fields.
        let is_aligned = words.first().and_then(Word::bare).is_some();
        let later_words = if is_aligned { &words[1..] } else { &[] };
        if self.dialect.lacks(name) {
            return self.lacking_builtin(argv, words);
        }
        match name {
            "hash" if arguments.iter().any(|it| !it.text.starts_with('-')) => {
                self.look_up(name, arguments)
            }
            _ if INERT.contains(&name) => self.set_code(Code::Zero),
            _ if OPAQUE.contains(&name) => {
                self.print(&UNKNOWN.to_string());
                self.set_code(if self.context.ignores_errexit {
                    Code::Unknown
                } else {
                    Code::Zero
                });
            }
            "false" => self.set_code(Code::of(1)),
            "test" | "[" => self.test_command(name, arguments),
            "command" | "builtin" => self.command(arguments, later_words),
            "type" | "which" => self.look_up(name, arguments),
            "export" | "readonly" | "local" | "declare" | "typeset" => self.declare(argv, &[]),
            "unset" => self.unset_command(arguments),
            "set" => self.set(arguments),
            "shopt" => self.shopt(arguments),
            "shift" => self.shift(arguments),
            "read" | "mapfile" | "readarray" => self.read(name, arguments),
            "getopts" => self.getopts(arguments),
            "let" => {
                let values: Vec<_> = arguments.iter().map(|it| self.calculate(&it.text)).collect();
                self.set_code(Code::of_test(values.last().copied().flatten().map(|it| it != 0)));
            }
            "alias" => {
                let names = arguments.iter().filter_map(|it| it.text.split_once('='));
                self.aliases.extend(names.map(|(name, _)| name.to_owned()));
                self.set_code(Code::Zero);
            }
            "trap" => self.trap(arguments),
            "cd" | "pushd" => self.change_directory(name, arguments),
            "popd" => self.pop_directory(),
            "." | "source" => self.source_command(name, arguments),
            "eval" => self.eval(arguments),
            "wait" => self.wait(arguments),
            "exec" => self.exec(arguments, later_words),
            "exit" => {
                self.take_status(arguments);
                if !arguments.is_empty() && self.state.status.code == Code::Unknown {
                    self.ledger.before_last_exit = self.ledger.entries.len();
                }
                self.exit_early();
            }
            "return" => {
                self.take_status(arguments);
                self.return_command();
            }
            "break" | "continue" => self.leave_loop(name, arguments),
            _ if self.print_command(name, arguments) => {}
            _ => self.invoke(argv, words),
        }
    }

    /// A builtin of bash's, in a shell that looks for a program of that name instead.
    fn lacking_builtin(&mut self, argv: &[Field], words: &[Word]) {
        let (name, environ) = (argv[0].text.as_str(), self.environ());
        if self.state.has_lost_track || self.now().find_program(name, &environ).is_some() {
            return self.invoke(argv, words);
        }
        let obstacle = Obstacle::BashBuiltin { shell: self.dialect.name() };
        let fault = Fault { name: name.to_owned(), path: name.to_owned(), obstacle, doubt: None };
        // A script may try `shopt` and be ready for its failure, but a `[[` is meant as a test.
        let used_as = if name == "[[" { Use::Plain } else { self.context.used_as };
        self.within(Context { used_as, ..self.context }, |shell| shell.fail(fault));
        if name == "source" && self.state.options.errexit && !self.context.ignores_errexit {
            // What follows is only reached once this is mended, and then the file has been read.
            self.check_status(self.wants.len());
            if self.goes_on() {
                self.source_command(name, &argv[1..]);
            }
        }
    }

    fn command(&mut self, mut arguments: &[Field], mut words: &[Word]) {
        while let Some((option, rest)) = arguments.split_first() {
            match option.text.as_str() {
                "-v" | "-V" | "-pv" => return self.look_up("command", rest),
                "-p" | "--" => (arguments, words) = (rest, &[]),
                _ => break,
            }
        }
        self.within(Context { forgives_builtins: true, ..self.context }, |shell| {
            shell.deeper(|shell| shell.builtin_or_program(arguments, words));
        });
    }

    fn exec(&mut self, mut command: &[Field], words: &[Word]) {
        let has_options = words.first().and_then(Word::bare).is_some_and(|it| it.starts_with('-'));
        while let Some((option, rest)) = command.split_first() {
            if !has_options || !option.text.starts_with('-') {
                break;
            }
            command = rest.get(usize::from(option.text.ends_with('a'))..).unwrap_or_default();
        }
        if command.is_empty() {
            // Its redirections stay, so whatever is printed later may end up in their file.
            self.print(&UNKNOWN.to_string());
            self.set_code(Code::Zero);
            return self.run_nothing(words);
        }
        let events = self.ledger.entries.len();
        self.invoke(command, words);
        if let Some(Entry { action: Action::Run(run), .. }) =
            self.ledger.entries[events..].last_mut()
        {
            run.may_be_function = false;
        }
        // A word that is wholly unknown may be no word at all, and then the script goes on.
        let may_be_empty = command.iter().all(|it| self.choices.is_empty(&it.text).is_none())
            && words.iter().flat_map(|word| &word.0).all(|part| !part.is_quoted);
        if may_be_empty {
            self.each_of(2, &mut |shell, way| {
                if way == 0 {
                    shell.be_replaced(events)
                }
            });
        } else {
            self.be_replaced(events);
        }
    }

    /// Sets the status that `exit` or `return` is given.
    fn take_status(&mut self, arguments: &[Field]) {
        let Some(argument) = arguments.first() else { return };
        if let Some(saved) = self.status_in(argument) {
            self.state.status = saved.status;
            if !saved.work.events.is_empty() {
                self.state.work = saved.work;
            }
            // `${rc:-1}` and the like may have given another number.
            if !text::is_known(&argument.text) || self.state.status.code.number().is_some() {
                return;
            }
        }
        let number = argument.text.parse::<i64>().ok();
        let code = number.map_or(Code::Unknown, |number| Code::of(number.rem_euclid(256) as u8));
        self.state.status = Status::plain(code);
    }

    fn return_command(&mut self) {
        if !self.frames.is_empty() {
            self.jump(Jump::Return);
        } else if self.dialect.has_arrays() {
            self.set_code(Code::Failure(None));
        } else {
            self.exit();
        }
    }

    fn leave_loop(&mut self, name: &str, arguments: &[Field]) {
        self.set_code(Code::Zero);
        if self.context.loops > 0 {
            let count = arguments.first().and_then(|it| it.text.parse().ok()).unwrap_or(1_usize);
            let level = self.context.loops.saturating_sub(count.max(1));
            self.jump(if name == "break" { Jump::Break(level) } else { Jump::Continue(level) });
        }
    }

    fn trap(&mut self, arguments: &[Field]) {
        self.set_code(Code::Zero);
        let Some((action, signals)) = arguments.split_first() else { return };
        if signals.iter().any(|signal| matches!(signal.text.as_str(), "EXIT" | "0" | "ERR")) {
            self.state.options.forgives = action.text.contains("exit 0");
        }
    }

    fn read(&mut self, command: &str, arguments: &[Field]) {
        let words: Vec<_> = arguments.iter().map(|it| it.text.as_str()).collect();
        let names = words.strip_prefix(&["-r"]).unwrap_or(&words);
        let separators = self.state.get("IFS").unwrap_or(DEFAULT_IFS).to_owned();
        let is_plain = command == "read"
            && !names.is_empty()
            && names.iter().all(|name| is_name(name))
            && separators.trim().is_empty();
        let input = self.state.input.take().filter(|it| is_plain && !it.contains('\\'));
        let Some(input) = input else {
            for name in words.into_iter().filter(|it| is_name(it)).chain(["REPLY", "MAPFILE"]) {
                self.assign_one(name, &UNKNOWN.to_string());
            }
            return self.set_code(Code::Unknown);
        };
        self.steps += input.len() / 256;
        let (line, rest) = input.split_once('\n').unwrap_or((&input, ""));
        let is_separator = |c: char| separators.contains(c);
        let mut line = line.trim_matches(is_separator);
        for (position, name) in names.iter().enumerate() {
            let split = line.split_once(is_separator).filter(|_| position + 1 < names.len());
            let (value, later) = split.unwrap_or((line, ""));
            self.assign_one(name, value);
            line = later.trim_start_matches(is_separator);
        }
        self.set_code(Code::of(u8::from(!input.contains('\n'))));
        self.state.input = Some(rest.into());
    }
}

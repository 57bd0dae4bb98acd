//! `echo` and its kin, and the small programs whose answers the image or their input gives.

use super::field::Field;
use super::machine::{Shell, Want};
use super::status::Code;
use super::syntax::is_name;
use super::{builtins, filters, getopt};
use crate::launch::container::candidates;
use crate::launch::exec::parts_to_run;
use crate::launch::options::{Style, Syntax};
use crate::launch::tools;
use facts::base::text::{self, UNKNOWN};
use facts::base::wildcard::wildcard;
use facts::base::{limits, path};

/// Their output is meant for `eval`, and leaves the search paths alone.
const HARMLESS_TO_EVAL: [&str; 6] =
    ["dircolors", "lesspipe", "ssh-agent", "fixuid", "locale-check", "register-python-argcomplete"];
/// What `find` would print of more files than this is unknown.
const MOST_FOUND: usize = 256;

/// What a program prints, and its status.
pub struct Answer {
    pub output: String,
    pub code: Code,
}

impl Answer {
    pub fn of(output: impl Into<String>) -> Self {
        Self { output: output.into(), code: Code::Zero }
    }

    pub fn failure() -> Self {
        Self { output: String::new(), code: Code::of(1) }
    }

    fn lines(lines: impl IntoIterator<Item = String>) -> Self {
        Self::of(lines.into_iter().map(|line| line + "\n").collect::<String>())
    }
}

impl Shell<'_> {
    /// Whether `name` is one of the builtins that only print.
    pub(super) fn print_command(&mut self, name: &str, arguments: &[Field]) -> bool {
        let words: Vec<&str> = arguments.iter().map(|it| it.text.as_str()).collect();
        let output = match (name, &words[..]) {
            ("echo", _) => self.echo(&words),
            ("printf", ["-v", name, rest @ ..]) if is_name(name) => {
                self.assign_one(name, &printf(rest).unwrap_or_else(|| UNKNOWN.to_string()));
                Some(String::new())
            }
            ("printf", _) => printf(&words),
            ("pwd", ["-P"]) => self.real_path(".").map(|dir| dir + "\n"),
            ("pwd", _) => Some(format!("{}\n", self.state.cwd())),
            _ => return false,
        };
        self.print(&output.unwrap_or_else(|| UNKNOWN.to_string()));
        self.set_code(Code::Zero);
        true
    }

    /// `None` if it is not known what the program does with these arguments.
    pub(super) fn answer(&mut self, argv: &[String]) -> Option<Answer> {
        let (name, arguments) = (path::file_name(&argv[0]), &argv[1..]);
        let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        if HARMLESS_TO_EVAL.contains(&name) {
            return Some(Answer::of(""));
        } else if argv[0].contains('/') && !path::parent(&argv[0]).ends_with("bin") {
            return None;
        }
        match (name, &words[..]) {
            ("echo", _) => self.echo(&words).map(Answer::of),
            ("printf", _) => printf(&words).map(Answer::of),
            ("true", _) => Some(Answer::of("")),
            ("false", _) => Some(Answer::failure()),
            ("getopt", _) => getopt::program(arguments),
            ("id" | "whoami" | "getent", _) => self.ask_accounts(name, &words),
            // Nothing runs yet in a new container.
            ("start-stop-daemon", _) if tools::only_tries_daemon(&words) => Some(Answer::of("")),
            _ if !words.iter().all(|word| text::is_known(word)) => None,
            ("pwd" | "dirname" | "basename" | "readlink" | "realpath" | "uname" | "arch", _) => {
                let line = self.one_line(name, &words)?;
                Some(if line.is_empty() { Answer::failure() } else { Answer::lines([line]) })
            }
            ("stat", [.., name]) => {
                let file = self.absolute(name);
                let is_absent = self.files.tree.entry(&file).is_none() && !self.may_appear(&file);
                let has_one_file =
                    matches!(words[..], [_] | ["-c", _, _]) && !name.starts_with('-');
                (is_absent && has_one_file).then(Answer::failure)
            }
            ("ls", _) => self.link_listing(&words).map(Answer::of),
            ("find", _) => self.find(&words).map(Answer::lines),
            ("run-parts", _) => self.list_parts(arguments).map(Answer::lines),
            ("cat", [_, ..]) => {
                let text =
                    |name: &&str| self.files.whole_text(self.container, &self.absolute(name));
                words.iter().map(text).collect::<Option<String>>().map(Answer::of)
            }
            _ => {
                self.steps += self.state.input.as_ref().map_or(0, |input| input.len() / 64);
                filters::run(name, arguments, &mut self.state.input)
            }
        }
    }

    fn echo(&self, words: &[&str]) -> Option<String> {
        let (words, end) = match words {
            ["-n", rest @ ..] => (rest, ""),
            _ => (words, "\n"),
        };
        let words = match words {
            ["-e", rest @ ..] if self.dialect.is_bash() => rest,
            _ => words,
        };
        // Shells differ in their other options, and in what a backslash means.
        let has_option =
            words.first().is_some_and(|it| matches!(*it, "-e" | "-E" | "-n" | "-ne" | "-en"));
        let line = words.join(" ");
        (!has_option && !line.contains('\\')).then(|| line + end)
    }

    /// The one line that a program prints. It is empty if the program fails.
    fn one_line(&self, name: &str, words: &[&str]) -> Option<String> {
        let tree = &self.files.tree;
        let operands: Vec<&str> = words.iter().copied().filter(|it| !it.starts_with('-')).collect();
        let machine = || Some(self.container.abi.architecture()?.uname.to_owned());
        if operands.contains(&"") {
            return None;
        }
        match (name, words, &operands[..]) {
            ("pwd", ..) => self.real_path("."),
            ("dirname" | "basename", _, ["/"]) => Some("/".to_owned()),
            ("dirname", _, [file]) => Some(path::parent(file.trim_end_matches('/')).to_owned()),
            ("basename", _, [file]) => Some(path::file_name(file.trim_end_matches('/')).to_owned()),
            ("basename", [_, _], [file, ending]) => {
                let name = path::file_name(file.trim_end_matches('/'));
                Some(
                    name.strip_suffix(ending)
                        .filter(|it| !it.is_empty())
                        .unwrap_or(name)
                        .to_owned(),
                )
            }
            ("readlink", [_] | ["--", _], [file]) => {
                let file = self.absolute(file);
                let target = tree.entry(&file).and_then(|node| node.link_target());
                let is_sure = target.is_some() || tree.exists(&file) || !self.may_appear(&file);
                is_sure.then(|| target.unwrap_or_default().to_owned())
            }
            ("readlink" | "realpath", _, [file])
                if !words.iter().any(|it| it.starts_with("--rel")) =>
            {
                self.real_path(file)
            }
            ("uname", ["-m" | "-p"], _) | ("arch", ..) => machine(),
            ("uname", [] | ["-s"], _) => Some("Linux".to_owned()),
            _ => None,
        }
    }

    /// The launchers of Maven, Gradle and Tomcat find their home by what follows the arrow of `ls -ld`.
    fn link_listing(&self, words: &[&str]) -> Option<String> {
        let ["-ld" | "-dl", file] = words else { return None };
        let target = self.files.tree.entry(&self.absolute(file))?.link_target()?;
        Some(format!("lrwxrwxrwx {file} -> {target}\n"))
    }

    /// It knows one directory, and tests of depth, type and name. The order is that of the names,
    /// where a real one's is the file system's.
    fn find(&mut self, words: &[&str]) -> Option<Vec<String>> {
        let (start, mut tests) = words.split_first().filter(|it| !it.0.starts_with('-'))?;
        let (mut depths, mut kind, mut pattern) = (0..=usize::MAX, None, "*");
        let (mut follows, mut quits) = (false, false);
        while !tests.is_empty() {
            match tests {
                ["-mindepth", depth, ..] => depths = depth.parse().ok()?..=*depths.end(),
                ["-maxdepth", depth, ..] => depths = *depths.start()..=depth.parse().ok()?,
                ["-type", letter @ ("f" | "d"), ..] if kind.is_none() => kind = Some(*letter),
                ["-name", name, ..] if pattern == "*" => pattern = name,
                ["-follow", ..] => follows = true,
                ["-print"] | ["-print", "-quit"] => quits = tests.len() == 2,
                _ => return None,
            }
            tests = tests.get(if tests[0] == "-follow" { 1 } else { 2 }..).unwrap_or_default();
        }
        let (tree, mut found) = (&self.files.tree, Vec::new());
        let mut pending = vec![((*start).to_owned(), 0)];
        for _ in 0..MOST_FOUND {
            let Some((name, depth)) = pending.pop() else {
                found.truncate(if quits { 1 } else { MOST_FOUND });
                return Some(found);
            };
            self.steps += 1;
            let file = self.absolute(&name);
            let node =
                if follows || name.ends_with('/') { tree.node(&file) } else { tree.entry(&file) };
            let node = node.filter(|_| self.files.is_settled(self.container, &file))?;
            if node.is_directory() && depth < *depths.end() {
                if self.may_appear(&path::join(&file, "*")) {
                    return None;
                }
                let below: Vec<_> = node.children().take(MOST_FOUND).collect();
                pending.extend(below.iter().rev().map(|it| (path::join(&name, it.0), depth + 1)));
            }
            let is_kind = kind.is_none_or(|it| {
                if it == "d" { node.is_directory() } else { node.content().is_some() }
            });
            if is_kind
                && depths.contains(&depth)
                && wildcard(pattern, path::file_name(name.trim_end_matches('/')))
            {
                found.push(name);
            }
        }
        None
    }

    /// Debian's `/etc/profile` finds the files to source this way.
    fn list_parts(&self, arguments: &[String]) -> Option<Vec<String>> {
        let syntax =
            Syntax::new(Style::Usual).taking(0, &["--list", "--test", "--reverse", "--lsbsysinit"]);
        let syntax = syntax.taking(1, &["--regex"]);
        let (options, operands) = syntax.scan(arguments).all();
        let dir =
            operands.first().filter(|dir| dir.starts_with('/') && self.files.tree.exists(dir))?;
        let only_lists = options.has(&["--list", "--test"]) && options.unlisted().is_none();
        parts_to_run(self.now(), dir, &options).filter(|_| only_lists)
    }

    fn real_path(&self, name: &str) -> Option<String> {
        let file = self.absolute(name);
        let is_known = text::is_known(&file) && !file.starts_with("/proc/");
        is_known.then(|| self.files.tree.real_path(&file))
    }

    /// `command -v`, `type`, `hash` and `which`.
    pub(super) fn look_up(&mut self, command: &str, arguments: &[Field]) {
        let operands: Vec<_> = arguments.iter().filter(|it| !it.text.starts_with('-')).collect();
        let (answer, code) = match operands[..] {
            [name] => self.find_command(&name.text, command != "which"),
            _ => (None, Code::Unknown),
        };
        if let (Code::Failure(_), [name]) = (code, &operands[..]) {
            self.wants.push(Want::Program(name.text.clone()));
        }
        match answer {
            _ if command == "hash" || matches!(code, Code::Failure(_)) => {}
            Some(answer) if command != "type" => self.print(&format!("{answer}\n")),
            _ => self.print(&UNKNOWN.to_string()),
        }
        self.set_code(code);
    }

    pub(super) fn find_command(&mut self, name: &str, sees_shell: bool) -> (Option<String>, Code) {
        let definitions = self.state.functions.get(name).filter(|_| sees_shell);
        if definitions.is_some_and(|it| it.contains(&None)) || !text::is_known(name) {
            return (None, Code::Unknown);
        } else if definitions.is_some()
            || (sees_shell && builtins::is_builtin(name) && !self.dialect.lacks(name))
        {
            return (Some(name.to_owned()), Code::Zero);
        }
        let environ = self.environ();
        if let Some(program) = self.now().find_program(name, &environ) {
            return (Some(program), Code::Zero);
        }
        // The runtime mounts the driver's programs.
        let may_come = self.container.tables.is_driver_program(name, self.container.user)
            || !text::is_known(environ.var("PATH"))
            || self.state.has_lost_track
            || candidates(name, &environ).iter().any(|it| self.may_appear(it));
        (None, if may_come { Code::Unknown } else { Code::Failure(None) })
    }
}

/// Knows formats of plain text, `\n` and `%s`.
fn printf(words: &[&str]) -> Option<String> {
    let (format, arguments) = words.split_first()?;
    let format = format.replace("\\n", "\n");
    let parts: Vec<_> = format.split("%s").collect();
    let is_plain = !format.starts_with('-') && parts.iter().all(|it| !it.contains(['%', '\\']));
    // An unknown argument may be any number of them, and the format is used again for each set.
    let each = parts.len() - 1;
    let repeats =
        each > 0 && arguments.len() > each && arguments.iter().all(|it| text::is_known(it));
    if !is_plain || !text::is_known(&format) || (arguments.len() != each && !repeats) {
        return None;
    }
    let mut output = String::new();
    for round in 0..arguments.len().div_ceil(each.max(1)).max(1) {
        output.push_str(parts[0]);
        for (position, part) in parts[1..].iter().enumerate() {
            output.extend([arguments.get(round * each + position).unwrap_or(&""), *part]);
        }
        if output.len() > limits::SHELL_VALUE_BYTES {
            return None;
        }
    }
    Some(output)
}

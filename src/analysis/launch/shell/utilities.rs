//! Small programs that scripts use to find out where they are, and whose answers the image gives.

use super::builtins;
use super::field::Field;
use super::machine::{Shell, Want};
use super::status::Code;
use super::syntax::is_name;
use crate::launch::container::candidates;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};

/// Their output is meant for `eval`, and leaves the search paths alone.
const HARMLESS_TO_EVAL: [&str; 6] =
    ["dircolors", "lesspipe", "ssh-agent", "fixuid", "locale-check", "register-python-argcomplete"];

/// Scripts build paths from their output, which is empty if they are not in the image.
const PATH_FINDERS: [&str; 6] = ["dirname", "basename", "readlink", "realpath", "ls", "expr"];

impl Shell<'_> {
    pub(super) fn is_absent_path_finder(&mut self, name: &str) -> bool {
        // Without the variable, a shell searches a list of its own.
        PATH_FINDERS.contains(&path::file_name(name))
            && !self.environ().var("PATH").is_empty()
            && matches!(self.find_command(name, false).1, Code::Failure(_))
    }

    /// Whether `name` is one of them.
    pub(super) fn utility(&mut self, name: &str, arguments: &[Field]) -> bool {
        if self.is_absent_path_finder(name) {
            return false;
        }
        let name = name.strip_prefix("/usr/bin/").or(name.strip_prefix("/bin/")).unwrap_or(name);
        let words: Vec<&str> = arguments.iter().map(|it| it.text.as_str()).collect();
        let mut code = Code::Zero;
        let output = match name {
            "echo" => self.echo(&words),
            "printf" => match words[..] {
                ["-v", name, ref rest @ ..] if is_name(name) => {
                    self.assign_one(name, &printf(rest).unwrap_or_else(|| UNKNOWN.to_string()));
                    Some(String::new())
                }
                _ => printf(&words),
            },
            _ if HARMLESS_TO_EVAL.contains(&path::file_name(name)) => Some(String::new()),
            "pwd" | "dirname" | "basename" | "readlink" | "realpath" | "uname" | "arch" => {
                let answer = self.answer(name, &words);
                code = match answer.as_deref() {
                    Some("") => Code::of(1),
                    Some(_) => Code::Zero,
                    None => Code::Unknown,
                };
                answer.map(|line| line + "\n")
            }
            "ls" => {
                let Some(line) = self.link_listing(&words) else { return false };
                Some(line)
            }
            "expr" => {
                let Some(answer) = expr_match(&words) else { return false };
                code = if matches!(&answer[..], "" | "0") { Code::of(1) } else { Code::Zero };
                Some(answer + "\n")
            }
            "id" if words == ["-u"] => Some(format!("{}\n", self.uid)),
            "whoami" if self.uid == 0 => Some("root\n".to_owned()),
            _ => return false,
        };
        self.print(&output.unwrap_or_else(|| UNKNOWN.to_string()));
        self.set_code(code);
        true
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
    fn answer(&self, name: &str, words: &[&str]) -> Option<String> {
        let tree = self.container.tree;
        let operands: Vec<&str> = words.iter().copied().filter(|it| !it.starts_with('-')).collect();
        let machine = || Some(self.container.abi.architecture()?.uname.to_owned());
        if !operands.iter().all(|it| text::is_known(it) && !it.is_empty()) {
            return None;
        }
        match (name, words, &operands[..]) {
            ("pwd", ["-P"], _) => self.real_path("."),
            ("pwd", ..) => Some(self.state.cwd().to_owned()),
            ("dirname" | "basename", _, ["/"]) => Some("/".to_owned()),
            ("dirname", _, [file]) => Some(path::parent(file.trim_end_matches('/')).to_owned()),
            ("basename", _, [file]) => Some(path::file_name(file.trim_end_matches('/')).to_owned()),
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
        let target = self.container.tree.entry(&self.absolute(file))?.link_target()?;
        Some(format!("lrwxrwxrwx {file} -> {target}\n"))
    }

    fn real_path(&self, name: &str) -> Option<String> {
        let file = self.absolute(name);
        let is_known = text::is_known(&file) && !file.starts_with("/proc/");
        is_known.then(|| self.container.tree.real_path(&file))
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

    fn find_command(&mut self, name: &str, sees_shell: bool) -> (Option<String>, Code) {
        let definitions = self.state.functions.get(name).filter(|_| sees_shell);
        if definitions.is_some_and(|it| it.contains(&None)) || !text::is_known(name) {
            return (None, Code::Unknown);
        } else if definitions.is_some()
            || (sees_shell && builtins::is_builtin(name) && !self.dialect.lacks(name))
        {
            return (Some(name.to_owned()), Code::Zero);
        }
        let environ = self.environ();
        if let Some(program) = self.container.find_program(name, &environ) {
            return (Some(program), Code::Zero);
        }
        // The runtime mounts the driver's programs.
        let may_come = self.container.tables.is_driver_program(name)
            || !text::is_known(environ.var("PATH"))
            || self.state.has_lost_track
            || candidates(name, &environ).iter().any(|it| self.may_appear(it));
        (None, if may_come { Code::Unknown } else { Code::Failure(None) })
    }
}

/// `expr TEXT : PATTERN`, for patterns with no other operators than `.`, `*`, `$` and one group.
fn expr_match(words: &[&str]) -> Option<String> {
    let [subject, ":", pattern] = words else { return None };
    let plain = pattern.replace(r"\(", "").replace(r"\)", "");
    if !text::is_known(subject)
        || !text::is_known(pattern)
        || plain.contains(['\\', '(', ')', '[', '{', '|', '+', '?', '^'])
    {
        return None;
    }
    let pattern = pattern.replace(r"\(", "(").replace(r"\)", ")");
    let regex = regex_lite::Regex::new(&format!("(?s)^{pattern}")).ok()?;
    let found = regex.captures(subject);
    Some(if regex.captures_len() > 1 {
        found.and_then(|found| found.get(1)).map_or("", |group| group.as_str()).to_owned()
    } else {
        found.map_or(0, |found| found[0].chars().count()).to_string()
    })
}

/// Knows formats of plain text, `\n` and one `%s` for each argument.
fn printf(words: &[&str]) -> Option<String> {
    let (format, arguments) = words.split_first()?;
    let format = format.replace("\\n", "\n");
    let parts: Vec<_> = format.split("%s").collect();
    let is_plain = !format.starts_with('-') && parts.iter().all(|it| !it.contains(['%', '\\']));
    if !is_plain || !text::is_known(&format) || parts.len() != arguments.len() + 1 {
        return None;
    }
    let mut output = parts[0].to_owned();
    for (argument, part) in arguments.iter().zip(&parts[1..]) {
        output.extend([*argument, *part]);
    }
    Some(output)
}

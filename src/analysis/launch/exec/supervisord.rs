//! supervisord, which starts the programs that its settings list.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::follower::{Call, Caller, Follower};
use super::line::{Line, Lost};
use crate::graph::{GapCause, When};
use crate::launch::command::Obstacle;
use facts::base::text::{self, UNKNOWN};
use facts::base::{limits, path, wildcard};
use facts::image::Unreachable;
use loader::Environ;

/// Where it looks without `-c`, after the two places beside its own `bin`.
const USUAL_FILES: [&str; 4] = [
    "supervisord.conf",
    "etc/supervisord.conf",
    "/etc/supervisord.conf",
    "/etc/supervisor/supervisord.conf",
];
const PROGRAM_SECTIONS: [&str; 3] = ["program", "fcgi-program", "eventlistener"];

struct Setting {
    value: String,
    file: String,
    line: u32,
}

type Section = BTreeMap<String, Setting>;
type Sections = IndexMap<String, Section>;

impl Follower<'_> {
    pub(super) fn supervisord(&mut self, line: &Line, call: &Call) -> Result<(), Lost> {
        let sections = self.read_settings(line, call)?;
        let mut environ = Environ::clone(&call.environ);
        if let Some(shared) = sections.get("supervisord").and_then(|it| it.get("environment")) {
            environ.vars.extend(variables(&shared.expanded("", &call.environ)));
        }
        let first = self.launch.commands.len();
        self.supervise(|follower| {
            for (title, section) in &sections {
                if let Some((kind, name)) = title.split_once(':')
                    && PROGRAM_SECTIONS.contains(&kind)
                {
                    follower.start_program(name, section, &call.with(environ.clone()));
                }
            }
        });
        if self.launch.commands.len() == first { Err(Lost::Work) } else { Ok(()) }
    }

    fn read_settings(&mut self, line: &Line, call: &Call) -> Result<Sections, Lost> {
        let (tree, cwd) = (self.files.tree.clone(), &call.environ.cwd);
        let prefix = path::parent(path::parent(line.file));
        let beside = ["etc/supervisord.conf", "supervisord.conf"].map(|it| path::join(prefix, it));
        let mut usual = beside.into_iter().chain(USUAL_FILES.map(|it| path::join(cwd, it)));
        let main = match line.options.last(&["-c", "--configuration"]) {
            Some(name) => path::join(cwd, name),
            None => usual.find(|file| tree.exists(file)).unwrap_or(USUAL_FILES[2].to_owned()),
        };
        if !tree.exists(&main) {
            self.miss(&main, Obstacle::NoSettings, call);
            return Err(Lost::Nothing);
        }
        let mut sections = Sections::new();
        self.read_file(&main, &mut sections, call);
        let included = sections.get("include").and_then(|section| section.get("files"));
        let patterns = included.map(|it| it.expanded("", &call.environ)).unwrap_or_default();
        for pattern in patterns.split_whitespace() {
            let pattern = path::join(&wildcard::escape(path::parent(&main)), pattern);
            if !text::is_known(&pattern) || self.may_hold_more(path::parent(&pattern)) {
                self.lose_trail(path::parent(&pattern), GapCause::MadeAtStart, call);
            }
            for file in tree.glob(&pattern) {
                self.read_file(&file, &mut sections, call);
            }
        }
        Ok(sections)
    }

    fn read_file(&mut self, file: &str, sections: &mut Sections, call: &Call) {
        let (tree, changes) = (&self.files.tree, &self.files.changes);
        let content = tree.node(file).and_then(|node| node.content());
        let text = content.and_then(|content| content.settings());
        // A file of which only a few lines were kept has no section that matters here.
        parse(text.unwrap_or_default(), file, sections);
        if text.is_none() || changes.may_have_written(tree, file) {
            self.lose_trail(file, GapCause::UnreadWork, call);
        }
    }

    fn start_program(&mut self, name: &str, section: &Section, call: &Call) {
        let Some(command) = section.get("command") else { return };
        let value = |key: &str| Some(section.get(key)?.expanded(name, &call.environ));
        let mut environ = Environ::clone(&call.environ);
        environ.vars.extend(variables(&value("environment").unwrap_or_default()));
        let is_rewritten = self.files.changes.may_have_written(&self.files.tree, &command.file);
        let mut call = match value("autostart").map(|it| it.to_lowercase()).as_deref() {
            // It waits until someone asks for it.
            Some("false" | "no" | "off" | "0") => call.aside(When::Guarded),
            Some(other) if !text::is_known(other) => call.aside(When::OnUse),
            _ if is_rewritten => call.aside(When::OnUse),
            _ => call.clone(),
        };
        let Some(mut argv) = shlex::split(&command.expanded(name, &environ)) else {
            return self.lose_trail(name, GapCause::UnknownSyntax, &call);
        };
        call = call.at(&command.file, command.line);
        if let Some(user) = value("user") {
            let Ok(account) = self.switch_to(&user, &call) else { return };
            call.uid = account.user.uid;
        }
        if let Some(dir) = value("directory").filter(|dir| !dir.is_empty()) {
            environ.cwd = path::join(&environ.cwd, &dir);
            if !self.files.tree.exists(&environ.cwd)
                && !self.files.may_appear(self.container, &environ.cwd)
            {
                return self.miss(&environ.cwd, Obstacle::NoDirectory(Unreachable::Absent), &call);
            }
        }
        // Before release 4 it searched its own `PATH`, whatever the program's was.
        if let Some(program) = argv.first_mut().filter(|it| !it.contains('/'))
            && self.now().find_program(program, &environ).is_none()
            && let Some(file) = self.now().find_program(program, &call.environ)
        {
            *program = file;
        }
        self.exec(&argv, &Call { caller: Caller::Runtime, is_fed: false, ..call.with(environ) });
    }
}

impl Setting {
    /// With each `%(NAME)s` filled in. It insists on a variable that it names, so one that the image
    /// does not set is taken to be given.
    fn expanded(&self, program: &str, environ: &Environ) -> String {
        let (mut result, mut rest) = (String::new(), self.value.as_str());
        while let Some((before, after)) = rest.split_once('%') {
            result.push_str(before);
            let Some((name, format)) = after.strip_prefix('(').and_then(|it| it.split_once(')'))
            else {
                result.push('%');
                rest = after.strip_prefix('%').unwrap_or(after);
                continue;
            };
            let value = match name {
                "here" => Some(path::parent(&self.file)),
                "program_name" | "group_name" => Some(program),
                _ => name.strip_prefix("ENV_").and_then(|it| environ.vars.get(it)).map(|it| &**it),
            };
            let fits = result.len() < limits::SHELL_VALUE_BYTES;
            result.push_str(value.filter(|_| fits).unwrap_or(&UNKNOWN.to_string()));
            rest = format.split_once(['s', 'd']).map_or("", |(_, rest)| rest);
        }
        result + rest
    }
}

/// Python's `configparser`, with comments allowed behind a value.
fn parse(text: &str, file: &str, sections: &mut Sections) {
    let (mut title, mut last) = (String::new(), None::<(String, usize)>);
    for (whole, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let marks = [" ;", "\t;", " #", "\t#"].map(|mark| whole.find(mark).unwrap_or(whole.len()));
        let content = whole[..marks.into_iter().min().unwrap_or(0)].trim();
        let indent = whole.len() - whole.trim_start().len();
        if content.is_empty() || content.starts_with([';', '#']) {
            continue;
        }
        let section = sections.entry(title.clone()).or_default();
        let continued = last.as_ref().filter(|(_, own)| indent > *own);
        if let Some(setting) = continued.and_then(|(key, _)| section.get_mut(key)) {
            setting.value.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|it| it.split_once(']'))
        {
            (title, last) = (name.to_owned(), None);
        } else if let Some((key, value)) = content.split_once(['=', ':']) {
            let key = key.trim().to_lowercase();
            let setting = Setting { value: value.trim().to_owned(), file: file.to_owned(), line };
            section.insert(key.clone(), setting);
            last = Some((key, indent));
        }
    }
}

/// The pairs of `A="1,2",B=3`.
fn variables(mut list: &str) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    while let Some((name, rest)) = list.split_once('=') {
        let rest = rest.trim_start();
        let quoted = ['"', '\''].iter().find_map(|&it| rest.strip_prefix(it)?.split_once(it));
        let (value, rest) = quoted.or_else(|| rest.split_once(',')).unwrap_or((rest, ""));
        let name = name.trim_matches(|c: char| c == ',' || c.is_whitespace());
        pairs.push((name.to_owned(), value.trim().to_owned()));
        list = rest;
    }
    pairs
}

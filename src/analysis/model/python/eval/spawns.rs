//! The programs that code starts, by `os.exec*`, `os.system` and `subprocess`. They are handed back
//! to the work list, which follows them as it follows a script's commands.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::arguments::Arguments;
use super::exception::Exception;
use super::machine::{Eval, Machine, Process};
use super::value::Value;
use crate::graph::{Basis, Doubt, GapCause, Heuristic};
use crate::launch::{Follower, SEARCH_PATHS, Sought, SpawnKind, SpawnRequest, candidates};
use crate::model::python::need::{Need, Origin, Target};
use facts::base::limits::{PYTHON_ITEMS, PYTHON_SPAWNS};
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::base::when::When;
use loader::Environ;

impl Machine<'_, '_> {
    /// `None` if the function starts no program.
    pub(super) fn start_program(&mut self, function: &str, arguments: &Arguments) -> Option<Eval> {
        let option = |name: &str| arguments.keyword(name);
        let is_on = |name: &str| option(name).is_some_and(|value| value.truth() == Some(true));
        let (argv, kind) = match function.split_once('.')? {
            ("os", "system") => (through_shell(&arguments.at(0)), SpawnKind::Ignored),
            ("os", "popen") | ("subprocess", "getoutput" | "getstatusoutput") => {
                (through_shell(&arguments.at(0)), SpawnKind::Unchecked)
            }
            ("subprocess", name @ ("run" | "call" | "Popen" | "check_call" | "check_output")) => {
                let command = arguments.get(0, "args").unwrap_or_default();
                let is_checked = name.starts_with("check_") || is_on("check");
                let mut argv = match option("shell").map_or(Some(false), |value| value.truth()) {
                    Some(true) => through_shell(&command),
                    Some(false) => words_of(&command),
                    None => vec![UNKNOWN.to_string()],
                };
                if let Some(file) = option("executable").filter(|it| !matches!(it, Value::None)) {
                    argv[0] = file.spelled();
                }
                (argv, if is_checked { SpawnKind::Checked } else { SpawnKind::Unchecked })
            }
            ("os", name) if name.starts_with("exec") => {
                (exec_words(name, arguments), SpawnKind::Exec)
            }
            ("pip", "main") => (vec!["pip".to_owned(), "install".to_owned()], SpawnKind::Unchecked),
            _ => return None,
        };
        let takes_environment = kind == SpawnKind::Exec && function.ends_with('e');
        let given =
            if takes_environment { arguments.positional.last().cloned() } else { option("env") };
        let mut request = self.request(argv, kind, &given.unwrap_or(Value::None));
        if let Some(dir) = option("cwd").filter(|dir| !matches!(dir, Value::None)) {
            request.cwd = self.resolved(&dir.spelled());
        }
        self.process.spawns += 1;
        if self.process.spawns > PYTHON_SPAWNS {
            return Some(Ok(self.gap_here(GapCause::PastLimit)));
        }
        let outcome =
            if function == "pip.main" { Ok(Value::Unknown) } else { self.hand_back(&request) };
        self.note_what_it_makes(&request);
        Some(outcome)
    }

    /// Starts a program that a row says is needed here.
    pub(super) fn require_program(&mut self, command: String) {
        let request = self.request(vec![command], SpawnKind::Checked, &Value::None);
        self.need(Target::Start(Arc::new(request)));
    }

    /// `own` is the environment that the code passes, or `None`.
    fn request(&self, argv: Vec<String>, kind: SpawnKind, own: &Value) -> SpawnRequest {
        let Process { given, environ, is_environ_unknown, is_cwd_unknown, .. } = &self.process;
        let (mut variables, mut is_open) =
            (environ.vars.clone(), *is_environ_unknown && self.is_own_code());
        if let Value::Dict(dict) = own {
            is_open = dict.is_open();
            // One that has more than is known is most often a copy of the process's own.
            variables.retain(|_| is_open);
            for (name, value) in dict.pairs() {
                variables.extend(name.known().map(|name| (name.to_owned(), value.spelled())));
            }
            // That is where `execvp` looks without the variable.
            variables.insert_unless_set("PATH", "/bin:/usr/bin".to_owned());
        } else {
            is_open |= !matches!(own, Value::None) && !own.is_named("os.environ");
        }
        if is_open {
            for name in SEARCH_PATHS {
                let known = variables.get(name).map_or("", String::as_str);
                variables.insert(name.to_owned(), format!("{UNKNOWN}:{known}"));
            }
        }
        let mut changed = Vec::new();
        for name in given.vars.keys().chain(variables.keys()).collect::<BTreeSet<_>>() {
            if given.vars.get(name) != variables.get(name) {
                changed.push((name.clone(), variables.get(name).cloned()));
            }
        }
        let cwd = if *is_cwd_unknown { UNKNOWN.to_string() } else { environ.cwd.clone() };
        SpawnRequest { argv, variables: changed, cwd, kind }
    }

    fn hand_back(&mut self, request: &SpawnRequest) -> Eval {
        let (origin, is_exec) = (self.frame.source.origin, request.kind == SpawnKind::Exec);
        let target = Target::Start(Arc::new(request.clone()));
        let mut need = self.need_here(target.clone());
        let may_be_made = self.may_have_made(request);
        // Libraries try many tools through a shell, and go by what those print.
        let is_probe = request.argv[0] == "/bin/sh" && request.kind != SpawnKind::Checked;
        // A line that is put together on only some ways is for a case that the image may never meet.
        let is_for_other_case = origin == Origin::Own
            && !self.is_sure()
            && !self.here.is_exploring
            && !request.argv.iter().all(|word| text::is_known(word));
        if !text::is_known(&request.argv[0]) || (is_for_other_case && self.is_absent(request)) {
            self.gap_here(GapCause::ComputedCommand);
        } else if origin == Origin::Standard
            || (origin == Origin::Installed && (need.when != When::Always || is_probe))
        {
            if origin == Origin::Installed && !self.is_absent(request) {
                self.record(Need { when: When::Guarded, ..need });
            }
        } else if !may_be_made && request.kind != SpawnKind::Ignored && self.is_absent(request) {
            // As for an import, the handlers and the flags around it then take their real way.
            return self.fail(target, Value::Named("FileNotFoundError".into()));
        } else {
            if may_be_made {
                need.basis = Basis::Guess(Heuristic::FilesAreUnchanged);
            }
            // A step within a function that may never be called is for a rare use.
            if self.here.is_exploring && (self.here.unsure > 1 || self.frame.may_have_left()) {
                need.when = When::Guarded;
            }
            self.record(need);
        }
        self.risks += 1;
        if is_exec { Err(Exception::success()) } else { Ok(Value::Unknown) }
    }

    fn is_absent(&self, request: &SpawnRequest) -> bool {
        let environ = request.environ(&self.process.given);
        matches!(self.find_program(&request.argv[0], &environ), Value::None)
    }

    /// The path of a program, `None` if it is sure not to be there, or unknown.
    fn find_program(&self, name: &str, environ: &Environ) -> Value {
        let container = self.index.container(self.index.python_tree());
        if let Some(file) = container.find_program(name, environ) {
            return Value::text(&file);
        }
        let may_appear = |file: &String| {
            !text::is_known(file)
                || container.may_appear(&self.process.changes, file, Sought::Installed).is_some()
        };
        let is_unknown = !text::is_known(environ.var("PATH"))
            || self.index.tables.is_driver_program(path::file_name(name), &self.index.account.user)
            || self.supply.own_doubt.is_some()
            || candidates(name, environ).iter().any(may_appear);
        if is_unknown { Value::Unknown } else { Value::None }
    }

    /// A copy of `os.environ` for the application to change and pass on.
    pub(super) fn copy_of_environ(&mut self) -> Value {
        self.spend(self.process.environ.vars.count());
        if self.is_spent()
            || !self.is_for_application()
            || (self.process.is_environ_unknown && self.is_own_code())
        {
            return Value::Unknown;
        }
        self.here.has_read_settings = true;
        let mut pairs = Vec::new();
        for (name, value) in self.process.environ.vars.iter() {
            self.read_variables.insert(name.clone());
            pairs.push((Value::text(name), Value::text(value)));
        }
        Value::dict(pairs, false)
    }

    /// Notes the paths among the values that the application gives to code which is not followed.
    pub(super) fn note_paths<'v>(&mut self, values: impl Iterator<Item = &'v Value>) {
        if self.is_own_code() && self.process.named_paths.len() < PYTHON_ITEMS {
            let words = values.filter_map(Value::known).filter(|it| it.contains(['/', '.']));
            let files: Vec<_> = words.map(|word| self.resolved(word)).collect();
            self.process.named_paths.extend(files);
        }
    }

    /// Whether the code may have written, unpacked or made executable a file that a command names.
    fn may_have_made(&self, request: &SpawnRequest) -> bool {
        let tree = self.index.python_tree();
        let container = self.index.container(tree);
        let environ = request.environ(&self.process.given);
        let is_named = |path: &str| path.len() > 1 && self.process.named_paths.contains(path);
        for (position, word) in request.argv.iter().flat_map(|it| it.split(' ')).enumerate() {
            if !word.is_empty() && !word.contains('/') {
                let is_made = |file: &String| is_named(file) || is_named(path::parent(file));
                if candidates(word, &environ).iter().any(is_made)
                    && container.find_program(word, &environ).is_none()
                {
                    return true;
                }
            }
            let file = path::clean(&path::join(&request.cwd, word));
            let is_ready = tree.exists(&file)
                && (position > 0 || container.find_program(&file, &self.process.environ).is_some());
            if !is_ready && word.contains(['/', '.']) && path::ancestors(&file).any(is_named) {
                return true;
            }
        }
        false
    }

    /// What the application's own command installs or builds may be imported after it.
    fn note_what_it_makes(&mut self, request: &SpawnRequest) {
        if !self.is_own_code() || self.here.is_exploring || self.here.remote > 0 {
            return;
        }
        let container = self.index.container(self.index.python_tree());
        let environ = request.environ(&self.process.given);
        let before = std::mem::take(&mut self.process.changes);
        let had_installed = before.has_installed();
        let after = Follower::new(container, &environ, before).changes_after(&request.argv);
        let is_unknown = request.argv.iter().any(|word| word.trim_start().starts_with(UNKNOWN))
            && (!text::is_known(&request.argv[0])
                || request.argv[1..].starts_with(&["-c".to_owned()]));
        if is_unknown || (after.has_installed() && !had_installed) {
            let doubt = self.site().map(Doubt::InstalledAtStart);
            self.supply.own_doubt = self.supply.own_doubt.take().or(doubt);
        }
        self.process.changes = after;
    }

    /// `shutil.which`, with which code asks whether a program is there.
    pub(super) fn which(&mut self, arguments: &Arguments) -> Value {
        let name = arguments.at(0);
        let Some(name) = name.known() else { return Value::Unknown };
        let mut environ = self.process.environ.clone();
        if let Some(dirs) = arguments.get(2, "path").filter(|it| it.is_none() != Some(true)) {
            environ.vars.insert("PATH".to_owned(), dirs.spelled());
        }
        match self.find_program(name, &environ) {
            // A library's module is run once for all starts, whatever their `PATH`.
            Value::None if !self.is_for_application() || self.process.is_environ_unknown => {
                Value::Unknown
            }
            found => found,
        }
    }
}

fn through_shell(command: &Value) -> Vec<String> {
    let line = if command.is_container() { command.item(0) } else { command.clone() };
    vec!["/bin/sh".to_owned(), "-c".to_owned(), line.spelled()]
}

/// A list of words, or a single one. An unknown word stands for all that may follow.
fn words_of(command: &Value) -> Vec<String> {
    if !command.is_container() {
        return vec![command.spelled()];
    }
    let (items, is_open) = command.items();
    let mut words: Vec<_> = items.iter().map(Value::spelled).collect();
    words.extend((is_open || words.is_empty()).then(|| UNKNOWN.to_string()));
    words
}

/// The file and the arguments of `os.execl` or `os.execv` and their kin.
fn exec_words(function: &str, arguments: &Arguments) -> Vec<String> {
    let mut words = if function.starts_with("execv") {
        words_of(&arguments.at(1))
    } else {
        let mut words: Vec<_> = arguments.in_order().skip(1).map(|it| it.spelled()).collect();
        words.truncate(words.len().saturating_sub(usize::from(function.ends_with('e'))));
        words
    };
    // The first word is only the name that the program sees, unless it stands for all of them.
    if words.len() > 1 || words.iter().all(|word| text::is_known(word)) {
        words = words.into_iter().skip(1).collect();
    }
    let file = arguments.at(0).spelled();
    let is_searched = function.contains('p') || file.contains('/') || !text::is_known(&file);
    words.insert(0, if is_searched { file } else { format!("./{file}") });
    words
}

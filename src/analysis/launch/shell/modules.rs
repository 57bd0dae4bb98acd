//! `module`, of Environment Modules and of Lmod. Their shell function asks a program for the commands
//! to run, so a modulefile is carried out here.

use std::sync::LazyLock;

use regex_lite::Regex;
use rustc_hash::FxHashMap;

use super::choice;
use super::field::Field;
use super::machine::Shell;
use super::modulefile::{self, Expression, Statement};
use super::status::Code;
use crate::launch::command::Obstacle;
use facts::base::text::{self, UNKNOWN};
use facts::base::version::Version;
use facts::base::{limits, path};

const USUAL_DIRS: [&str; 5] = [
    "/etc/environment-modules/modules",
    "/usr/share/modules/modulefiles",
    "/usr/share/Modules/modulefiles",
    "/etc/modulefiles",
    "/usr/share/modulefiles",
];
/// Each has a directory of modulefiles on a line.
const DIR_LISTS: [&str; 3] =
    ["/etc/lmod/modulespath", "/etc/lmod/.modulespath", "/etc/environment-modules/modulespath"];
/// These change no variable.
const IDLE: [&str; 16] = [
    "help",
    "whatis",
    "module_whatis",
    "conflict",
    "family",
    "puts",
    "set_alias",
    "set_function",
    "proc",
    "add_property",
    "extensions",
    "LmodMessage",
    "LmodWarning",
    "io.stderr.write",
    "global",
    "complete",
];
const MOST_NESTING: usize = 64;

/// Why a module's effect has not been applied in full.
enum Stop {
    /// This module has no modulefile.
    Absent(String),
    Unknown,
}

/// `None` is Lua's `nil` and `false`.
type Value = Option<String>;

/// A modulefile that is being carried out.
struct Module {
    /// With its version.
    name: String,
    is_tcl: bool,
    locals: FxHashMap<String, Value>,
    depth: usize,
}

impl Module {
    fn holds(&self, value: &Value) -> bool {
        value.as_ref().is_some_and(|text| !self.is_tcl || text != "0")
    }

    fn truth(&self, holds: bool) -> Value {
        if self.is_tcl {
            Some(u8::from(holds).to_string())
        } else {
            holds.then(|| "true".to_owned())
        }
    }
}

impl Shell<'_> {
    /// Whether the file only defines the function `module`. It names the program behind that.
    pub(super) fn source_module_hook(&mut self, file: &str) -> bool {
        static INIT: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(/[\w./-]+)/init/").ok());
        static TCL: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(r"(/[\w./-]*tclsh[\d.]*) +'?(/[\w./-]+/modulecmd\.tcl)").ok()
        });
        let (dir, name) = (path::parent(file), path::file_name(file));
        let is_theirs = ["modules", "lmod"].iter().any(|it| dir.to_lowercase().contains(it));
        let is_init = dir.ends_with("/init") && is_theirs;
        let is_profiles =
            dir.ends_with("/profile.d") && ["modules.sh", "lmod.sh", "z00_lmod.sh"].contains(&name);
        if !is_init && !is_profiles {
            return false;
        }
        let tree = &self.files.tree.clone();
        let named =
            INIT.as_ref().and_then(|it| Some(it.captures(tree.text(file)?)?.get(1)?.as_str()));
        let home = named.filter(|_| !is_init).unwrap_or(path::parent(dir));
        let init = tree.text(&path::join(home, "init/sh")).unwrap_or_default();
        if let Some(found) = TCL.as_ref().and_then(|it| it.captures(init)) {
            self.export("MODULES_CMD", &found[2]);
            self.export("MODULES_TCLSH", &found[1]);
        } else if init.contains("LMOD_CMD") {
            self.export("LMOD_CMD", &path::join(home, "libexec/lmod"));
            self.export("LMOD_VERSION_MAJOR", "8");
        }
        self.eval(&[Field::exact("module() { :; }; ml() { :; }")]);
        true
    }

    pub(super) fn module_command(&mut self, name: &str, words: &[String]) {
        let before = self.environ();
        let operands: Vec<_> =
            words.iter().map(String::as_str).filter(|it| !it.starts_with('-')).collect();
        let outcome = match operands[..] {
            []
            | ["list" | "avail" | "av" | "spider" | "show" | "display" | "whatis" | "help", ..] => {
                self.print(&UNKNOWN.to_string());
                Ok(())
            }
            ["use", ref dirs @ ..] => {
                let dirs: Vec<_> = dirs.iter().map(|dir| self.absolute(dir)).collect();
                let appends = words.iter().any(|word| word == "-a" || word == "--append");
                self.edit_list("MODULEPATH", &dirs.join(":"), ":", Some(!appends));
                Ok(())
            }
            // An image starts with none loaded.
            ["purge"] if self.state.get("LOADEDMODULES").is_none_or(str::is_empty) => Ok(()),
            ["load" | "add", ref names @ ..] => {
                names.iter().try_for_each(|it| self.load_module(it, 0))
            }
            ["purge" | "unload" | "rm" | "swap" | "switch" | "restore" | "reset", ..] => {
                Err(Stop::Unknown)
            }
            _ if name == "ml" => operands.iter().try_for_each(|it| self.load_module(it, 0)),
            _ => Err(Stop::Unknown),
        };
        let code = match outcome {
            Ok(()) => Code::Zero,
            Err(Stop::Absent(name)) if self.is_module_nowhere(&name) => {
                return self.fail_to_enter(name, Obstacle::NoModulefile);
            }
            Err(_) => {
                self.lose_track();
                Code::Unknown
            }
        };
        // Lmod's function succeeds even if its program cannot start.
        let tool =
            ["MODULES_TCLSH", "MODULES_CMD", "LMOD_CMD"].map(|name| before.vars.get(name).cloned());
        match tool {
            [Some(shell), Some(script), _] if self.files.tree.exists(&script) => {
                self.run_tool(vec![shell, script], code, before);
            }
            [_, Some(program), _] | [_, _, Some(program)] => {
                self.run_tool(vec![program], code, before)
            }
            _ => self.set_code(code),
        }
    }

    /// Settings that are not read may add directories, and define other names for a module.
    fn is_module_nowhere(&mut self, name: &str) -> bool {
        let dirs = self.module_dirs();
        if self.has_run_script || dirs.iter().any(|dir| self.may_appear(&path::join(dir, name))) {
            return false;
        }
        let (endings, mut files, mut is_found) =
            ([format!("/{name}"), format!("/{name}.lua")], 0, false);
        self.files.tree.walk(|file, node| {
            files += 1;
            let is_like = endings.iter().any(|it| file.ends_with(it)) && node.object().is_none();
            is_found |= is_like || path::file_name(file).starts_with(".modulerc");
        });
        self.steps += files / 16;
        !is_found
    }

    /// Puts entries first in a list, or last, or with `None` takes them out.
    fn edit_list(
        &mut self,
        variable: &str,
        entries: &str,
        separator: &str,
        is_first: Option<bool>,
    ) {
        let new: Vec<_> = entries.split(separator).collect();
        let old = self.state.get(variable).unwrap_or_default();
        let mut list: Vec<_> =
            old.split(separator).filter(|it| !old.is_empty() && !new.contains(it)).collect();
        let at = if is_first == Some(true) { 0 } else { list.len() };
        list.splice(at..at, new.into_iter().filter(|_| is_first.is_some()));
        let list = list.join(separator);
        self.steps += list.len() / 256;
        if self.check_size(list.len()) {
            self.export(variable, &list);
        }
    }

    fn module_dirs(&self) -> Vec<String> {
        let lists = DIR_LISTS.iter().filter_map(|file| self.files.tree.text(file));
        let listed = lists.flat_map(str::lines).filter_map(|line| line.split_whitespace().next());
        let set = self.state.get("MODULEPATH").unwrap_or_default().split(':');
        set.chain(listed)
            .chain(USUAL_DIRS)
            .filter(|dir| dir.starts_with(['/', UNKNOWN]))
            .map(str::to_owned)
            .collect()
    }

    /// The file, and the module's name with its version. A directory stands for its default, or else
    /// for its latest version.
    fn modulefile(&self, name: &str) -> Result<(String, String), Stop> {
        let tree = &self.files.tree;
        let endings: &[&str] =
            if self.state.get("MODULES_CMD").is_some() { &[""] } else { &[".lua", ""] };
        let existing =
            |place: &str| endings.iter().map(|it| [place, it].concat()).find(|it| tree.exists(it));
        let dirs = self.module_dirs();
        let found = dirs.iter().find_map(|dir| existing(&path::join(dir, name)));
        let file =
            found.filter(|_| text::is_known(name)).ok_or_else(|| Stop::Absent(name.to_owned()))?;
        if !tree.node(&file).is_some_and(|node| node.is_directory()) {
            return Ok((file, name.to_owned()));
        }
        let settings =
            [".version", ".modulerc", ".modulerc.lua"].map(|it| tree.text(&path::join(&file, it)));
        let versions = tree.list(&file).map(|(version, _)| version.trim_end_matches(".lua"));
        let is_named = |version: &str| {
            let lines = settings.iter().flatten().flat_map(|text| text.lines());
            let mut marks =
                lines.filter(|line| line.contains("ModulesVersion") || line.contains("default"));
            marks.any(|line| {
                line.split([' ', '\t', '"', '\'', '/', '{', '}']).any(|it| it == version)
            })
        };
        let rank =
            |version: &&str| (*version == "default", is_named(version), Version::leading(version));
        let chosen =
            versions.filter(|it| !it.starts_with('.')).max_by_key(rank).ok_or(Stop::Unknown)?;
        let file = tree.real_path(&existing(&path::join(&file, chosen)).ok_or(Stop::Unknown)?);
        let version = path::file_name(&file).trim_end_matches(".lua");
        Ok((file.clone(), format!("{name}/{version}")))
    }

    fn is_loaded(&self, name: &str) -> bool {
        let mut loaded = self.state.get("LOADEDMODULES").unwrap_or_default().split(':');
        loaded.any(|other| other == name || path::below(other, name).is_some())
    }

    fn load_module(&mut self, name: &str, depth: usize) -> Result<(), Stop> {
        if self.is_loaded(name) {
            return Ok(());
        }
        let (file, name) = self.modulefile(name)?;
        let source =
            self.files.tree.text(&file).filter(|_| depth < MOST_NESTING).ok_or(Stop::Unknown)?;
        let statements = modulefile::parse(&file, source).ok_or(Stop::Unknown)?;
        self.steps += source.len() / 64;
        self.edit_list("LOADEDMODULES", &name, ":", Some(false));
        let mut module =
            Module { name, is_tcl: !file.ends_with(".lua"), locals: FxHashMap::default(), depth };
        self.run_statements(&statements, &mut module)
    }

    fn run_statements(
        &mut self,
        statements: &[Statement],
        module: &mut Module,
    ) -> Result<(), Stop> {
        for statement in statements {
            match statement {
                _ if !self.goes_on() => return Err(Stop::Unknown),
                Statement::Do(Expression::Call(name, _)) if IDLE.contains(&name.as_str()) => {}
                Statement::Do(call) => drop(self.value_of(call, module)?),
                Statement::Set(name, value) => {
                    let value = self.value_of(value, module)?;
                    module.locals.insert(name.clone(), value);
                }
                Statement::If(condition, then, otherwise) => {
                    let holds = self.decide(condition, module)?;
                    self.run_statements(if holds { then } else { otherwise }, module)?;
                }
            }
        }
        Ok(())
    }

    fn decide(&mut self, condition: &Expression, module: &Module) -> Result<bool, Stop> {
        match self.value_of(condition, module)? {
            Some(value) if !text::is_known(&value) => Err(Stop::Unknown),
            value => Ok(module.holds(&value)),
        }
    }

    fn value_of(&mut self, expression: &Expression, module: &Module) -> Result<Value, Stop> {
        self.steps += 1;
        let value = match expression {
            Expression::Text(text) => Some(text.clone()),
            Expression::Local(name) if name == "nil" || name == "false" => None,
            Expression::Local(name) => module.locals.get(name).ok_or(Stop::Unknown)?.clone(),
            Expression::Joined(parts) => Some(self.texts_of(parts, module)?.concat()),
            Expression::Call(name, arguments) => match (name.as_str(), &arguments[..]) {
                ("not", [operand]) => module.truth(!self.decide(operand, module)?),
                ("and" | "or", [left, right]) => {
                    let is_decided = self.decide(left, module)? == (name == "or");
                    self.value_of(if is_decided { left } else { right }, module)?
                }
                ("==", [left, right]) => {
                    let sides = [self.value_of(left, module)?, self.value_of(right, module)?];
                    let is_known = sides.iter().flatten().all(|side| text::is_known(side));
                    if is_known {
                        module.truth(sides[0] == sides[1])
                    } else {
                        Some(UNKNOWN.to_string())
                    }
                }
                _ => {
                    let texts = self.texts_of(arguments, module)?;
                    self.call_in_module(
                        name,
                        &texts.iter().map(String::as_str).collect::<Vec<_>>(),
                        module,
                    )?
                }
            },
        };
        let fits = value.as_ref().is_none_or(|text| text.len() <= 16 * limits::PATH_BYTES);
        if fits { Ok(value) } else { Err(Stop::Unknown) }
    }

    fn texts_of(
        &mut self,
        expressions: &[Expression],
        module: &Module,
    ) -> Result<Vec<String>, Stop> {
        expressions.iter().map(|it| self.value_of(it, module)?.ok_or(Stop::Unknown)).collect()
    }

    fn call_in_module(
        &mut self,
        name: &str,
        arguments: &[&str],
        module: &Module,
    ) -> Result<Value, Stop> {
        let (own_name, version) = module.name.rsplit_once('/').unwrap_or((&module.name, ""));
        let node = |file: &str| self.files.tree.node(file);
        match (name, arguments) {
            ("pathJoin", [first, ..]) if first.starts_with('/') => {
                return Ok(Some(path::clean(&arguments.join("/"))));
            }
            ("pathJoin", _) => return Ok(Some(arguments.join("/"))),
            ("os.getenv", [name]) => return Ok(self.state.get(name).map(choice::plain)),
            ("is_set", [name]) => return Ok(module.truth(self.state.get(name).is_some())),
            ("isloaded", _) => {
                return Ok(module.truth(arguments.iter().any(|it| self.is_loaded(it))));
            }
            ("exists" | "isFile" | "isDir", [file])
                if self.files.is_settled(self.container, file) =>
            {
                let is_dir = node(file).map(|node| node.is_directory());
                return Ok(module
                    .truth(is_dir.is_some_and(|it| name == "exists" || it == (name == "isDir"))));
            }
            ("mode", []) => return Ok(Some("load".to_owned())),
            ("myModuleName", []) => return Ok(Some(own_name.to_owned())),
            ("myModuleVersion", []) => return Ok(Some(version.to_owned())),
            ("myModuleFullName", []) => return Ok(Some(module.name.clone())),
            ("setenv" | "pushenv", [name, value]) => self.export(name, value),
            ("unsetenv", [name, ..]) => self.unset(name),
            ("prepend_path" | "append_path" | "remove_path", [variable, entries, rest @ ..]) => {
                let is_first = (name != "remove_path").then_some(name == "prepend_path");
                let separator = rest.first().filter(|it| !it.is_empty()).unwrap_or(&":");
                self.edit_list(variable, entries, separator, is_first);
            }
            ("load" | "always_load" | "depends_on" | "prereq" | "try_load", _) => {
                for other in arguments {
                    match self.load_module(other, module.depth + 1) {
                        Err(Stop::Absent(_)) if name == "try_load" => {}
                        outcome => outcome?,
                    }
                }
            }
            _ => return Err(Stop::Unknown),
        }
        Ok(None)
    }
}

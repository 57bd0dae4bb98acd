//! What is asked of the evaluator from outside: to start an interpreter, and to run or import
//! something in it.

use std::sync::Arc;

use super::containers::Shape;
use super::lookup::Lookup;
use super::machine::{Effort, Frame, Machine, Process};
use super::value::Value;
use crate::graph::{Doubt, Gap, GapCause, Site};
use crate::launch::{Changes, Sought, Start};
use crate::model::python::arguments::Flags;
use crate::model::python::finder::{Form, Found, Miss};
use crate::model::python::module::Module;
use crate::model::python::need::{Absence, Absent, ModuleId, Origin, Target};
use crate::model::python::search_path::{self, SearchPath};
use crate::tables::FirstOf;
use facts::base::limits::{PYTHON_OWN_STEPS, PYTHON_RERUNS};
use facts::base::{path, text};
use facts::image::Node;
use loader::Environ;

impl<'a> Machine<'_, 'a> {
    /// A module that stands for the start, if `PYTHONHOME` keeps the interpreter from starting.
    pub fn without_library(&mut self, start: &Start, flags: Flags) -> Option<ModuleId> {
        let (home, prefix) =
            search_path::wrong_home(self.index.python_tree(), self.pairing, &start.environ, flags)?;
        (self.supply.own_doubt, self.process.changes) = (None, start.changes.clone());
        let absence = Absence::new(&home, Absent::StandardLibrary { prefix }, [].into());
        // What is mounted there is likely to be the library.
        if !self.doubts(&[path::join(&home, "lib")], Sought::Installed).is_empty() {
            return None;
        }
        Some(self.absent_main(Module::new("encodings", "encodings", Origin::Own), absence))
    }

    /// Starts the interpreter for a command. The application's own modules may do something else
    /// with other arguments and variables, so they run again.
    pub fn start_application(&mut self, start: &Start, flags: Flags, arguments: Vec<String>) {
        self.applications += 1;
        if self.applications <= PYTHON_RERUNS {
            self.modules.forget_own();
            self.aliases.clear();
            self.step_pools[Effort::Thorough as usize] += PYTHON_OWN_STEPS;
        }
        self.start(&start.environ, flags, arguments);
        (self.process.changes, self.process.uid) = (start.changes.clone(), start.uid);
    }

    /// Starts the interpreter anew. `arguments` become `sys.argv`.
    pub fn start(&mut self, environ: &Environ, flags: Flags, arguments: Vec<String>) {
        let mut search = SearchPath::new(self.index.python_tree(), self.pairing, environ, flags);
        let added = self.supply.dirs.iter().filter(|dir| !search.dirs.contains(dir));
        search.dirs.extend(added.cloned().collect::<Vec<_>>());
        let by_variable = !flags.ignores_environment && environ.var("PYTHON_LAZY_IMPORTS") == "all";
        let is_all_lazy = flags.is_all_lazy.unwrap_or(by_variable);
        let image = self.index.image;
        let changes = Changes::at_start(&image.tree, &environ.cwd, &image.config.volumes, false);
        let (given, environ) = (environ.clone(), environ.clone());
        let words: Vec<_> = arguments
            .iter()
            .take_while(|it| text::is_known(it))
            .map(|it| Value::text(it))
            .collect();
        let is_open = words.len() < arguments.len();
        let argv = Value::collection(Shape::List, words, is_open);
        let uid = self.index.account.user.uid;
        self.process =
            Process { search, given, environ, uid, changes, arguments, argv, ..Process::default() };
        self.memos.clear();
        // Each start has an application of its own.
        (self.supply.own_path, self.supply.own_doubt) = (None, None);
        self.run_startup_code();
        if !flags.skips_site {
            let site = Site { file: "site".into(), line: 1 };
            self.run_startup_line(site, "import sitecustomize; import usercustomize");
        }
        self.process.is_all_lazy = is_all_lazy;
    }

    pub(super) fn add_site(&mut self, dir: &str) {
        let known = self.process.search.dirs.len();
        self.process.search.add_site(self.index.python_tree(), dir);
        self.supply.dirs.extend_from_slice(&self.process.search.dirs[known..]);
        self.run_startup_code();
    }

    fn run_startup_code(&mut self) {
        for (site, code) in self.process.search.startup.clone() {
            self.run_startup_line(site, &code);
        }
    }

    /// Python goes on if such a line fails, so nothing leads to what it needs.
    fn run_startup_line(&mut self, site: Site, code: &str) {
        if !self.startup_lines.insert((Arc::clone(&site.file), site.line)) {
            return;
        }
        let (hooks, known) = (self.supply.hooks, self.process.loaded.clone());
        let module = Module::new(path::file_name(&site.file), &site.file, Origin::Installed);
        let line = self.modules.push(Module { is_importable: true, ..module });
        self.run_module(line, "site", &[], Some((code, site)));
        if self.supply.hooks == hooks {
            return;
        }
        let mut modules = vec![line];
        for (name, value) in &self.process.loaded {
            if let (Value::Module(id), false) = (value, known.contains_key(name)) {
                modules.extend((self.modules[*id].origin != Origin::Standard).then_some(*id));
            }
        }
        for id in modules {
            self.supply.startup_code.extend(self.runs[&id].source.clone());
            if self.modules[id].name.starts_with("__editable___")
                && let Some(Value::Dict(mapping)) = self.global(id, "MAPPING")
            {
                for (name, place) in mapping.pairs() {
                    self.supply.editable.insert(name.spelled(), place.spelled());
                }
            }
        }
    }

    /// Puts a directory first on `sys.path`, as the interpreter or a launcher does.
    pub fn put_first(&mut self, dir: &str) {
        let dir = self.resolved(dir);
        if text::is_known(&dir) {
            self.process.search.dirs.insert(0, dir);
        } else {
            self.process.search.has_unknown_part = true;
        }
    }

    /// Adds the sites that only some users or some working directories have on their path.
    pub fn add_to_end(&mut self, sites: &[String]) {
        let dirs = &mut self.process.search.dirs;
        let missing: Vec<_> = sites.iter().filter(|site| !dirs.contains(site)).cloned().collect();
        dirs.extend(missing);
    }

    pub fn change_directory(&mut self, dir: &str) {
        self.process.environ.cwd = self.resolved(dir);
    }

    pub fn path_of(&self, written: &str) -> String {
        self.resolved(written)
    }

    pub fn has_file(&self, written: &str) -> bool {
        self.index.python_tree().exists(&self.resolved(written))
    }

    pub fn has_directory(&self, written: &str) -> bool {
        self.index.python_tree().node(&self.resolved(written)).is_some_and(Node::is_directory)
    }

    /// What the scan has kept of a file.
    pub fn text_of(&self, written: &str) -> Option<&'a str> {
        self.index.python_tree().node(&self.resolved(written))?.content()?.text()
    }

    pub fn doubt_top_level(&mut self, doubt: Doubt) {
        self.process.doubt = Some(doubt);
    }

    pub fn work_in_users_directory(&mut self) {
        self.process.is_in_users_directory = true;
    }

    /// `python FILE`.
    pub fn run_script(&mut self, written: &str, has_safe_path: bool) -> ModuleId {
        let file = self.resolved(written);
        if self.index.python_tree().node(&file).is_some_and(holds_modules) {
            self.put_first(&file);
        } else if !has_safe_path {
            self.put_first(path::parent(&file));
        }
        self.run_file(written, "__main__")
    }

    /// Notes that a launcher is sure to run a module.
    pub fn lead(&mut self, launcher: ModuleId, module: ModuleId) {
        self.act_for(launcher, |machine| machine.need(Target::Module(module)));
    }

    /// `python -c`.
    pub fn run_code(&mut self, code: &str) -> ModuleId {
        let id = self
            .modules
            .push(Module { is_importable: true, ..Module::new("-c", "-c", Origin::Own) });
        self.run_as(id, "__main__", Some((code, Site { file: "-c".into(), line: 1 })));
        id
    }

    /// Runs a script, a directory or a zip file under a name. What is not there is still a module,
    /// whose one need is absent.
    pub fn run_file(&mut self, written: &str, name: &str) -> ModuleId {
        let file = &self.resolved(written);
        let node = self.index.python_tree().node(file);
        let mut module = Module::new(path::file_name(file), file, Origin::Own);
        let kind = match (node, self.finder().barrier_to(file)) {
            (None, _) => Absent::Script,
            (_, Some(barrier)) => Absent::Unreadable { file: file.to_owned(), barrier },
            (Some(node), None) if holds_modules(node) => {
                match self.finder().find(std::slice::from_ref(file), "__main__") {
                    Ok(found) => return self.run_found(&module.name, &found, None),
                    Err(_) => Absent::Script,
                }
            }
            (Some(node), None) => {
                module.read(node);
                let is_empty = node.content().is_some_and(|content| content.text() == Some(""));
                // It is compiled, or a text that was not taken for Python.
                let is_unread = module.source.is_none() && module.cut.is_none() && !is_empty;
                let id = self.modules.push(Module { is_importable: true, ..module });
                self.run_as(id, name, None);
                if is_unread {
                    self.add_gap(id, Gap::new(GapCause::UnreadWork, None));
                }
                return id;
            }
        };
        let mut absence = Absence::new(file, kind, [path::parent(file).to_owned()].into());
        absence.doubts = self.doubts(std::slice::from_ref(file), Sought::OwnFile);
        if self.process.is_in_users_directory && !written.starts_with('/') {
            absence.doubts.push(Doubt::InUsersDirectory);
        }
        self.absent_main(module, absence)
    }

    /// `python -m`.
    pub fn run_as_main(&mut self, name: &str) -> ModuleId {
        let stand_in = self.modules.push(Module::new(name, name, Origin::Own));
        let (package, lookup) = self.act_for(stand_in, |machine| {
            let package = match name.rsplit_once('.') {
                Some((package, _)) => machine.import(package).unwrap_or_default(),
                None => Value::None,
            };
            match machine.look_up(name, &package) {
                Lookup::Found(found) if !found.dirs.is_empty() => {
                    let package = machine.import(name).unwrap_or_default();
                    let lookup = machine.look_up(&format!("{name}.__main__"), &package);
                    (package, (format!("{name}.__main__"), lookup))
                }
                lookup => (package, (name.to_owned(), lookup)),
            }
        });
        match lookup {
            (name, Lookup::Found(found)) => self.run_found(&name, &found, Some(&package)),
            (_, Lookup::Absent(absence)) => {
                self.absent_main(Module::new(name, name, Origin::Own), absence)
            }
            (_, Lookup::Supplied(_)) => {
                if self.modules[stand_in].absent_name().is_none() {
                    self.add_gap(stand_in, Gap::new(GapCause::UnreadWork, None));
                }
                stand_in
            }
        }
    }

    /// A module that runs as `__main__` is another one than if it is imported.
    fn run_found(&mut self, name: &str, found: &Found<'a>, package: Option<&Value>) -> ModuleId {
        let mut module = Module::new(name, &found.file, self.origin_of(&found.file));
        match found.form {
            Form::Source(node) => module.read(node),
            Form::Zipped(source) => module.source = Some(source),
            _ => {}
        }
        let is_unread = module.source.is_some_and(|it| it.code.is_none())
            || matches!(found.form, Form::Compiled);
        let id = self.modules.push(Module { is_importable: true, ..module });
        if let Some(Value::Module(package)) = package {
            self.import_package_of(id, *package);
        }
        self.run_as(id, "__main__", None);
        if is_unread {
            self.add_gap(id, Gap::new(GapCause::UnreadWork, None));
        }
        id
    }

    fn run_as(&mut self, id: ModuleId, name: &str, text: Option<(&str, Site)>) {
        self.process.loaded.insert(name.into(), Value::Module(id));
        self.run_module(id, name, &[], text);
    }

    fn absent_main(&mut self, module: Module<'a>, absence: Absence) -> ModuleId {
        let id = self.modules.push(module);
        self.act_for(id, |machine| machine.need(Target::Absent(Arc::new(absence))));
        id
    }

    /// Does on a module's behalf what a row says that it does.
    pub(super) fn act_for<T>(&mut self, module: ModuleId, work: impl FnOnce(&mut Self) -> T) -> T {
        self.activate(Frame::of_rows(module), |machine| {
            (machine.here.effort, machine.here.steps_left) = (Effort::Thorough, PYTHON_OWN_STEPS);
            work(machine)
        })
    }

    /// Imports `module` or `module:object` for a launcher, and returns that module if it is there.
    pub fn import_for(
        &mut self,
        launcher: ModuleId,
        written: &str,
        is_factory: bool,
    ) -> Option<ModuleId> {
        let name = written.split(':').next().unwrap_or(written);
        let module = self.act_for(launcher, |machine| machine.import(name));
        let Ok(Value::Module(id)) = module else { return None };
        // What a factory needs is needed by its module.
        let _ = self.act_for(id, |machine| machine.import_object(written, is_factory));
        Some(id)
    }

    /// Imports the first of some modules that is there.
    pub fn import_any_for(&mut self, launcher: ModuleId, modules: &FirstOf) {
        let _ = self.act_for(launcher, |machine| machine.import_any(modules));
    }

    /// Imports modules that nothing is known to import, as a user of the image may.
    pub fn import_each(&mut self, names: &[Arc<str>]) {
        let user = self.modules.push(Module::new("", "", Origin::Installed));
        for name in names {
            let _ = self.act_for(user, |machine| machine.import(name));
        }
        self.modules.all[user.0].needs.clear();
    }

    /// Whether a module has a file, without importing it or its packages.
    pub fn has_module(&self, name: &str) -> bool {
        let mut dirs = self.process.search.dirs.clone();
        for part in name.split('.') {
            match self.finder().find(&dirs, part) {
                Ok(found) => dirs = found.dirs,
                Err(miss) => return !matches!(miss, Miss::Absent),
            }
        }
        true
    }

    pub fn has_imported(&self, name: &str) -> bool {
        self.process.found.contains_key(name)
    }

    pub fn has_run_file(&self, file: &str) -> bool {
        self.process.found.values().any(|&id| *self.modules[id].file == *file)
    }

    pub fn has_followed_settings_of(&self, framework: &str) -> bool {
        self.process.configured.iter().any(|known| known == framework)
    }

    /// The string that a module's variable has, which may be unknown.
    pub fn setting(&mut self, module: ModuleId, name: &str) -> Option<String> {
        Some(self.global(module, name).filter(|value| !matches!(value, Value::None))?.spelled())
    }
}

/// Python runs a directory or a zip file by the `__main__` in it.
fn holds_modules(node: &Node) -> bool {
    node.is_directory() || node.content().is_some_and(|content| content.archive().is_some())
}

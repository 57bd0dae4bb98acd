//! Follows a start of Python to the application's own modules.

use super::arguments::{self, Main};
use super::module::{Import, Module, ModuleId, Origin, top_of};
use super::modules::Modules;
use crate::base::{path, text};
use crate::graph::Site;
use crate::image::{Certainty, PythonModule};
use crate::input::scan;
use crate::launch::{Gap, GapCause, Start};
use crate::model::index::ImageIndex;
use crate::model::stop::Stop;
use crate::tables::{Argument, PythonLauncher};

/// What one start of Python leads to.
#[derive(Default)]
pub struct Followed {
    /// What the interpreter runs as `__main__`.
    pub first: Option<ModuleId>,
    /// What that imports by a launcher's row.
    pub launched: Option<ModuleId>,
    pub stop: Option<Stop>,
}

struct Follower<'f, 'a> {
    index: &'a ImageIndex<'a>,
    modules: &'f mut Modules<'a>,
    start: &'f Start,
    /// What comes first on `sys.path`.
    dirs: Vec<String>,
}

pub fn follow<'a>(index: &'a ImageIndex<'a>, modules: &mut Modules<'a>, start: &Start) -> Followed {
    let mut followed = Followed::default();
    let mut follower = Follower { index, modules, start, dirs: Vec::new() };
    followed.stop = follower.follow(&mut followed).err();
    followed
}

impl<'a> Follower<'_, 'a> {
    fn follow(&mut self, followed: &mut Followed) -> Result<(), Stop> {
        let (start, tables) = (self.start, self.index.tables);
        let (main, rest) = arguments::of_python(&start.arguments).ok_or(Stop::Interactive)?;
        let first = self.run_as_main(main)?;
        followed.first = Some(first);
        let name = match main {
            Main::Script(file) => path::file_name(file),
            Main::Module(name) => name,
            Main::Code(_) => "",
        };
        let mut own = first;
        if let Some(row) = tables.python_launchers.iter().find(|row| row.names.matches(name)) {
            let launched = self.launch(row, rest)?;
            followed.launched = Some(launched);
            own = launched;
        } else if let Some(stop) = Stop::at(tables, name).filter(|_| !name.ends_with(".py")) {
            return Err(stop);
        }
        self.check_own_code(own, followed.launched.is_some())
    }

    fn launch(&mut self, row: &PythonLauncher, arguments: &[String]) -> Result<ModuleId, Stop> {
        let environ = &self.start.environ;
        let main = arguments::of_launcher(row, arguments, environ).ok_or(Stop::Unfollowed)?;
        self.dirs = vec![self.real_path(".")];
        for list in arguments::values(arguments, &row.dir_options) {
            for dir in list.split(',') {
                self.dirs.insert(0, self.real_path(dir));
            }
        }
        let Main::Module(name) = main else { return self.run_as_main(main) };
        self.ensure_known(name)?;
        let earlier = self.modules.all.len();
        let inner = row.submodule.as_ref().map(|inner| format!("{name}.{inner}"));
        let inner = inner.and_then(|inner| self.modules.find(&inner, &self.dirs));
        let mut found = inner.or_else(|| self.modules.find(name, &self.dirs));
        // The value of an option may also be `module.object`, as Celery's is.
        if let (None, Argument::Options(_), Some((module, _))) =
            (found, &row.runs, name.rsplit_once('.'))
        {
            found = self.modules.find(module, &self.dirs);
        }
        self.resolve_all_but(earlier, None);
        found.ok_or_else(|| self.absent(name, &self.dirs[0]))
    }

    /// Adds the module that runs as `__main__`. If it is also imported, that is another module.
    fn run_as_main(&mut self, main: Main) -> Result<ModuleId, Stop> {
        let earlier = self.modules.all.len();
        let mut code = None;
        let module = match main {
            Main::Script(file) => self.script(file)?,
            Main::Module(name) => self.module(name)?,
            Main::Code(text) => {
                self.ensure_known(text)?;
                self.dirs.insert(0, self.real_path("."));
                code = Some(scan::python_with_calls(text.as_bytes()));
                Module::new("-c", "-c", Origin::Own)
            }
        };
        let source: Option<&PythonModule> = code.as_ref().or(module.source);
        let id = self.modules.push(module);
        if let Some(source) = source {
            self.modules.resolve(id, source, &self.dirs);
        }
        if matches!(main, Main::Module(_)) {
            self.modules.import_parent(id, &self.dirs);
        }
        for import in &mut self.modules.all[id.0].imports {
            if import.certainty == Certainty::AsMain {
                import.certainty = Certainty::Always;
            }
        }
        self.resolve_all_but(earlier, Some(id));
        Ok(id)
    }

    fn script(&mut self, written: &str) -> Result<Module<'a>, Stop> {
        self.ensure_known(written)?;
        let tree = &self.index.image.tree;
        let mut file = self.real_path(written);
        if tree.node(&file).is_some_and(|node| node.is_directory()) {
            file = path::join(&file, "__main__.py");
        }
        let node = tree.node(&file).ok_or_else(|| self.absent(&file, &file))?;
        self.dirs.insert(0, path::parent(&file).to_owned());
        let mut module = Module::new(path::file_name(&file), &file, Origin::Own);
        module.read(node);
        let is_empty = node.content().is_some_and(|content| content.text() == Some(""));
        if module.source.is_none() && !module.is_cut && !is_empty {
            // It is compiled, zipped, or a text that was not taken for Python.
            return Err(Stop::Unfollowed);
        }
        Ok(module)
    }

    fn module(&mut self, name: &str) -> Result<Module<'a>, Stop> {
        self.ensure_known(name)?;
        self.dirs.insert(0, self.real_path("."));
        let inner = self.modules.find(&format!("{name}.__main__"), &self.dirs);
        let Some(id) = inner.or_else(|| self.modules.find(name, &self.dirs)) else {
            let is_standard = self.is_standard(top_of(name));
            return Err(if is_standard {
                Stop::Unfollowed
            } else {
                self.absent(name, &self.dirs[0])
            });
        };
        let found = &self.modules[id];
        let mut module = Module::new(&found.name, &found.file, found.origin);
        (module.source, module.is_package) = (found.source, found.is_package);
        module.is_cut = found.is_cut;
        Ok(module)
    }

    /// Resolves the imports of the modules from position `first` on, which may add more.
    fn resolve_all_but(&mut self, first: usize, done: Option<ModuleId>) {
        let mut id = ModuleId(first);
        while id.0 < self.modules.all.len() {
            if Some(id) != done {
                if let Some(source) = self.modules[id].source {
                    self.modules.resolve(id, source, &self.dirs);
                }
                self.modules.import_parent(id, &self.dirs);
            }
            id.0 += 1;
        }
    }

    /// Looks in the application's own modules for what keeps them from being followed.
    fn check_own_code(&self, first: ModuleId, was_launched: bool) -> Result<(), Stop> {
        let mut pending = vec![first];
        let mut is_seen = vec![false; self.modules.all.len()];
        let is_sure = self.modules.closure([first]);
        while let Some(id) = pending.pop() {
            let module = &self.modules[id];
            if module.origin != Origin::Own || std::mem::replace(&mut is_seen[id.0], true) {
                continue;
            }
            let site = |line| Site { file: module.file.clone(), line };
            if let Some(line) = module.source.and_then(|source| source.computed_import) {
                return Err(Stop::ComputedImport(site(line)));
            }
            for (top, line) in &module.not_found {
                if is_sure[id.0] && !self.is_standard(top) {
                    return Err(Stop::ImportNotFound(top.clone(), site(*line)));
                }
            }
            for Import { module: imported, .. } in &module.imports {
                let top = self.modules[*imported].top();
                let is_framework =
                    self.index.tables.toolboxes.iter().any(|row| row.modules.matches(top));
                // As in `uvicorn.run("main:app")`, which names the application in a string.
                let starts_server = !was_launched && self.is_server(top);
                if is_framework || starts_server {
                    return Err(Stop::Framework(top.to_owned()));
                }
                pending.push(*imported);
            }
        }
        Ok(())
    }

    fn is_server(&self, top: &str) -> bool {
        let mut launchers = self.index.tables.python_launchers.iter();
        launchers.any(|row| matches!(row.runs, Argument::Object) && row.names.matches(top))
    }

    fn is_standard(&self, top: &str) -> bool {
        self.index.tables.standard_modules.iter().any(|row| row.names.matches(top))
    }

    fn real_path(&self, written: &str) -> String {
        self.index.image.tree.real_path(&path::join(&self.start.environ.cwd, written))
    }

    fn ensure_known(&self, word: &str) -> Result<(), Stop> {
        if text::is_known(word) && text::is_known(&self.start.environ.cwd) {
            return Ok(());
        }
        Err(Stop::Gap(Gap { cause: GapCause::ComputedName, site: None }))
    }

    /// Why `name` is not followed, when it was looked for at `place` in vain.
    fn absent(&self, name: &str, place: &str) -> Stop {
        let place = format!("{place}/");
        match self.index.options.mounts.iter().find(|dir| path::below(&place, dir).is_some()) {
            Some(dir) => Stop::Gap(Gap { cause: GapCause::Mounted(dir.clone()), site: None }),
            None => Stop::AbsentApplication(name.to_owned()),
        }
    }
}

//! Perl's modules, which are files below the directories of `@INC`, and their compiled halves.

use super::imports::{self, Search, Target, Walk};
use super::invocation::Invocation;
use facts::base::path;
use facts::code::{Import, Outline, Wanted};
use facts::image::Tree;
use facts::packages::Packages;
use loader::Mode;

struct Includes<'p> {
    tree: &'p Tree,
    packages: &'p Packages,
    cwd: &'p str,
    /// Where the script lies, as `FindBin` gives it.
    home: String,
    dirs: Vec<String>,
}

pub fn follow(invocation: &mut Invocation) {
    let main = imports::main_file(invocation);
    let given = invocation.line.options.values(&invocation.row.path_options);
    let mut dirs: Vec<_> = given.filter_map(|dir| invocation.absolute(dir)).collect();
    dirs.extend(invocation.places().find(&invocation.row.search));
    let includes = Includes {
        tree: invocation.tree,
        packages: &invocation.context.index.packages,
        cwd: &invocation.environ.cwd,
        home: main.as_deref().map_or("/", path::parent).to_owned(),
        dirs,
    };
    Walk::new(invocation, includes).run(Vec::new(), main);
}

impl Includes<'_> {
    fn on_path(&self, name: &str) -> Target {
        let places: Vec<_> = self.dirs.iter().map(|dir| path::join(dir, name)).collect();
        match places.iter().find(|file| self.tree.exists(file)) {
            Some(file) => Target::Source(self.tree.real_path(file)),
            None => Target::absent_at(places),
        }
    }
}

impl Search for Includes<'_> {
    const MODE: Mode = Mode::LAZY;

    fn find(&mut self, import: &Import, _: &str) -> Target {
        let name = &import.name;
        match import.wanted {
            // `-MPOSIX=floor` gives the names to import behind the module's.
            Wanted::Module => {
                let module = name.split(['=', ' ']).next().unwrap_or(name).trim_start_matches('-');
                self.on_path(&format!("{}.pm", module.replace("::", "/")))
            }
            Wanted::File if name.starts_with(['/', '.']) => {
                Target::file(self.tree, path::join(self.cwd, name))
            }
            Wanted::File => self.on_path(name),
            Wanted::Library => Target::Native(name.clone()),
            Wanted::SearchDir => {
                self.dirs.insert(0, path::clean(&path::join(&self.home, name)));
                Target::Nothing
            }
            _ => Target::Nothing,
        }
    }

    fn package_of(&self, _: &str) -> Option<String> {
        None
    }

    /// The compiled half of `Foo/Bar.pm` is `auto/Foo/Bar/Bar.so`, in the same directory of `@INC`.
    fn implied(&mut self, file: &str, outline: &Outline) -> Vec<Import> {
        let load = outline.imports.iter().find(|import| import.wanted == Wanted::Name);
        let (Some(module), Some(load)) = (file.strip_suffix(".pm"), load) else {
            return Vec::new();
        };
        let libraries = self.dirs.iter().filter_map(|dir| {
            let dir = self.tree.real_path(dir);
            Some(format!(
                "{dir}/auto/{}/{}.so",
                path::below(module, &dir)?,
                path::file_name(module)
            ))
        });
        let mut built =
            libraries.filter(|it| self.tree.exists(it) || self.packages.owner(it).is_some());
        Vec::from_iter(built.next().map(|name| Import {
            wanted: Wanted::Library,
            name,
            ..load.clone()
        }))
    }
}

//! Turns the places of rows, such as `$R_LIBS` and `{prefix}/lib/ruby/*`, into paths.

use super::container::Container;
use crate::tables::{Base, FirstOf, Range, Spot, Surroundings};
use facts::base::path;
use facts::base::text::is_known;
use facts::base::version::Version;
use facts::base::wildcard::escape;
use loader::Environ;

/// What the parts of a place stand for in one process.
#[derive(Clone)]
pub struct Places<'p> {
    container: Container<'p>,
    environ: &'p Environ,
    program: &'p str,
    /// Where a relative place starts.
    dirs: Vec<&'p str>,
    /// Each word in braces that may occur within a place, with its value.
    words: Vec<(&'static str, &'p str)>,
}

impl<'p> Places<'p> {
    /// `program` is the process's program. A relative place starts at the working directory.
    pub fn new(container: Container<'p>, environ: &'p Environ, program: &'p str) -> Self {
        Self { container, environ, program, dirs: vec![&environ.cwd], words: Vec::new() }
    }

    pub fn relative_to(self, dirs: impl IntoIterator<Item = &'p str>) -> Self {
        Self { dirs: dirs.into_iter().collect(), ..self }
    }

    pub fn with(mut self, word: &'static str, value: &'p str) -> Self {
        self.words.push((word, value));
        self
    }

    /// The directories at which a place starts. Those that only one kind of row knows give none.
    pub fn bases(&self, spot: &Spot) -> Vec<String> {
        let Environ { cwd, .. } = self.environ;
        match &spot.base {
            Base::Absolute => vec!["/".to_owned()],
            Base::Relative => self.dirs.iter().map(|&dir| dir.to_owned()).collect(),
            Base::Variable(name) => self.environ.dirs(name).collect(),
            Base::Option { variable, option } => {
                let words = self.environ.var(variable).split_whitespace();
                let values = words.filter_map(|word| word.strip_prefix(option)?.strip_prefix('='));
                values.map(|dir| path::join(cwd, dir.trim_matches(['"', '\'']))).collect()
            }
            Base::Program => vec![path::parent(self.program).to_owned()],
            Base::Prefix => vec![path::parent(path::parent(self.program)).to_owned()],
            Base::Cwd => vec![cwd.clone()],
            Base::Root | Base::Nvcc | Base::Nvrtc | Base::Cache => Vec::new(),
            Base::Caller | Base::Loader | Base::Wheels | Base::Temp => Vec::new(),
        }
    }

    /// The paths that a place stands for, whether or not they exist.
    pub fn spell(&self, spot: &Spot) -> Vec<String> {
        self.fill_in(spot, str::to_owned)
    }

    /// The same, but a shell pattern stands for the paths that fit it.
    pub fn expand(&self, spot: &Spot) -> Vec<String> {
        if !spot.rest.contains(['*', '?', '[']) {
            return self.spell(spot);
        }
        self.fill_in(spot, escape).iter().flat_map(|it| self.container.tree.glob(it)).collect()
    }

    /// The paths that exist, in the order of the places, with their links resolved.
    pub fn find(&self, spots: &[Spot]) -> Vec<String> {
        let mut found = Vec::new();
        for file in spots.iter().flat_map(|spot| self.expand(spot)) {
            if let Ok(file) = self.container.tree.resolve(&file)
                && !found.contains(&file.path)
            {
                found.push(file.path);
            }
        }
        found
    }

    /// The command that a choice comes to. `None` if it rests on variables that are not set.
    pub fn command(&self, choice: &FirstOf<Spot>) -> Option<String> {
        let names = |spot: &Spot| match spot.bare_name() {
            Some(name) => vec![name.to_owned()],
            None => {
                let fitting = self.expand(spot);
                if fitting.is_empty() { self.spell(spot) } else { fitting }
            }
        };
        let mut all = choice.names.iter().flat_map(names);
        let found = all.find(|name| self.container.find_program(name, self.environ).is_some());
        found.or_else(|| {
            std::iter::once(&choice.report_as).chain(&choice.names).flat_map(names).next()
        })
    }

    /// Whether a variable of the places has a part that only a run gives.
    pub fn has_unknown(&self, spots: &[Spot]) -> bool {
        spots.iter().filter_map(Spot::variable).any(|name| !is_known(self.environ.var(name)))
    }

    fn fill_in(&self, spot: &Spot, quote: fn(&str) -> String) -> Vec<String> {
        let mut rest = spot.rest.clone();
        for (word, value) in &self.words {
            rest = rest.replace(word, &quote(value));
        }
        let bases = self.bases(spot).into_iter().map(|base| quote(&base));
        bases.map(|base| if rest.is_empty() { base } else { path::join(&base, &rest) }).collect()
    }
}

impl Surroundings for Places<'_> {
    fn environ(&self) -> &Environ {
        self.environ
    }

    fn has_file(&self, spot: &Spot) -> bool {
        self.expand(spot).iter().any(|file| self.container.tree.exists(file))
    }

    fn has_package(&self, name: &str, versions: &Range) -> bool {
        let mut named = self.container.packages.wheels().filter(|wheel| wheel.name == name);
        named.any(|wheel| versions.admits(Version::leading(&wheel.version).as_ref()))
    }
}

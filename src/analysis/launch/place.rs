//! The patterns with which rows name places, such as `$R_LIBS` and `{prefix}/lib/ruby/*`.

use facts::base::path;
use facts::base::text::is_known;
use facts::base::wildcard::escape;
use facts::image::Tree;
use loader::Environ;

/// What the parts of a pattern stand for in one process.
pub struct Places<'p> {
    environ: &'p Environ,
    /// Where a relative pattern starts.
    dir: &'p str,
    /// Each name in braces, with its value.
    values: Vec<(&'static str, &'p str)>,
}

impl<'p> Places<'p> {
    /// `program` is the real path of the process's program.
    pub fn new(environ: &'p Environ, program: &'p str, dir: &'p str) -> Self {
        let program_dir = path::parent(program);
        let values = vec![("{program}", program_dir), ("{prefix}", path::parent(program_dir))];
        Self { environ, dir, values }
    }

    pub fn with(mut self, name: &'static str, value: &'p str) -> Self {
        self.values.push((name, value));
        self
    }

    /// The paths that a pattern stands for. `$NAME` at its start stands for each entry of a list.
    pub fn spell(&self, pattern: &str) -> Vec<String> {
        self.expand(pattern, str::to_owned)
    }

    /// Those that exist, in the order of the patterns, with their links resolved.
    pub fn find(&self, tree: &Tree, patterns: &[String]) -> Vec<String> {
        let mut found = Vec::new();
        for pattern in patterns {
            let paths = match pattern.contains(['*', '[']) {
                true => self.expand(pattern, escape).iter().flat_map(|it| tree.glob(it)).collect(),
                false => self.spell(pattern),
            };
            for file in paths.iter().filter_map(|file| tree.resolve(file).ok()) {
                if !found.contains(&file.path) {
                    found.push(file.path);
                }
            }
        }
        found
    }

    /// Whether a variable of the patterns has a part that only a run gives.
    pub fn has_unknown(&self, patterns: &[String]) -> bool {
        let mut names = patterns.iter().filter_map(|it| it.strip_prefix('$')?.split('/').next());
        names.any(|name| !is_known(self.environ.var(name)))
    }

    fn expand(&self, pattern: &str, quote: fn(&str) -> String) -> Vec<String> {
        let mut pattern = pattern.to_owned();
        for (name, value) in &self.values {
            pattern = pattern.replace(name, &quote(value));
        }
        let Some(rest) = pattern.strip_prefix('$') else {
            return vec![path::join(&quote(self.dir), &pattern)];
        };
        let (variable, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        self.environ.dirs(variable).map(|dir| quote(&dir) + below).collect()
    }
}

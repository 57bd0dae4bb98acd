//! Where conda, mamba and micromamba find an environment, and what it sets.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::container::Container;
use super::options::Options;
use facts::base::text::{self, UNKNOWN};
use facts::base::{path, wildcard};
use facts::image::Tree;
use loader::Environ;

pub const MANAGERS: [&str; 3] = ["conda", "mamba", "micromamba"];
pub const ROOT_OPTIONS: [&str; 2] = ["-r", "--root-prefix"];
pub const NAME_OPTIONS: [&str; 4] = ["-n", "--name", "-p", "--prefix"];
/// conda's mark for a variable that `conda env config vars unset` has taken away.
const UNSET: &str = "***unset***";

/// What the name of an environment stands for.
pub enum Environment {
    At(String),
    Absent,
    Unknown,
}

/// One of the managers, as it is started.
#[derive(Clone, Copy)]
pub struct Manager<'m> {
    pub container: Container<'m>,
    /// Its file.
    pub program: &'m str,
    pub environ: &'m Environ,
    pub options: &'m Options,
}

impl Manager<'_> {
    /// The prefix of the environment `base`.
    pub fn root(self) -> String {
        let (tree, environ) = (self.container.tree, self.environ);
        let real = tree.real_path(self.program);
        let own = path::parent(path::parent(&real));
        let is_conda = path::file_name(self.program) == "conda";
        let set = environ.vars.get("MAMBA_ROOT_PREFIX").filter(|_| !is_conda).map(String::as_str);
        if let Some(root) = self.options.last(&ROOT_OPTIONS).or(set) {
            return path::clean(&path::join(&environ.cwd, root));
        }
        let is_installed = tree.exists(&path::join(own, "conda-meta"));
        if is_installed && path::file_name(self.program) != "micromamba" {
            return own.to_owned();
        }
        let homes =
            ["micromamba", ".local/share/mamba"].map(|it| path::join(environ.var("HOME"), it));
        // A file of settings may name another root.
        let is_root = |prefix: &&String| !path::parent(prefix).ends_with("/envs");
        let mut others = self.container.conda_prefixes.iter().filter(is_root);
        let found = homes.iter().find(|home| tree.exists(home)).or_else(|| others.next());
        found.unwrap_or(&homes[1]).clone()
    }

    pub fn find(self, name: &str) -> Environment {
        let (tree, environ) = (self.container.tree, self.environ);
        if !text::is_known(name) {
            return Environment::Unknown;
        }
        let root = self.root();
        let mut places = Vec::new();
        if matches!(name, "base" | "root") {
            // micromamba's base need not have been made.
            return if text::is_known(&root) {
                Environment::At(root)
            } else {
                Environment::Unknown
            };
        } else if name.contains('/') {
            places.push(path::clean(&path::join(&environ.cwd, name)));
        } else {
            let set =
                ["CONDA_ENVS_DIRS", "CONDA_ENVS_PATH"].into_iter().flat_map(|it| environ.dirs(it));
            let usual = [path::join(&root, "envs"), path::join(environ.var("HOME"), ".conda/envs")];
            places.extend(set.chain(usual).map(|dir| path::join(&dir, name)));
            // A file of settings may name any other directory of environments.
            let others = self.container.conda_prefixes.iter();
            places.extend(others.filter(|prefix| path::file_name(prefix) == name).cloned());
        }
        if let Some(prefix) = places.iter().find(|prefix| tree.exists(prefix)) {
            return Environment::At(prefix.clone());
        }
        let is_decided = |place: &String| {
            text::is_known(place) && self.container.mount_of(&format!("{place}/")).is_none()
        };
        if places.iter().all(is_decided) { Environment::Absent } else { Environment::Unknown }
    }
}

/// What an environment's packages set, and then what `conda env config vars` has set for it.
pub fn variables(tree: &Tree, prefix: &str) -> BTreeMap<String, String> {
    type Variables = BTreeMap<String, serde_json::Value>;
    #[derive(Deserialize)]
    struct State {
        env_vars: Variables,
    }
    let mut all = Variables::new();
    for file in tree.glob(&format!("{}/etc/conda/env_vars.d/*", wildcard::escape(prefix))) {
        let text = tree.text(&file).unwrap_or_default();
        all.extend(serde_json::from_str::<Variables>(text).unwrap_or_default());
    }
    let state = tree.text(&format!("{prefix}/conda-meta/state")).unwrap_or_default();
    all.extend(serde_json::from_str::<State>(state).map(|it| it.env_vars).unwrap_or_default());
    let mut variables = BTreeMap::new();
    for (name, value) in all.into_iter().filter(|(_, value)| value != UNSET) {
        let value = value.as_str().map_or(UNKNOWN.to_string(), |it| text::decode(it.as_bytes()));
        variables.insert(name.to_uppercase(), value);
    }
    variables
}

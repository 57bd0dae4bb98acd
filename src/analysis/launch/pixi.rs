//! What a pixi workspace's manifest says of one environment: its activation and its tasks.

use toml::{Table, Value};

use super::container::Container;
use facts::base::{path, text};

pub struct Workspace {
    /// The directory of the manifest.
    pub root: String,
    pub manifest: String,
    /// The tables that hold for the environment, the one that wins last.
    tables: Vec<Table>,
}

/// A task's line for pixi's shell, and where that runs.
pub struct Task {
    pub line: String,
    pub cwd: String,
    pub variables: Vec<(String, String)>,
    /// The names of the tasks that run first.
    pub after: Vec<String>,
}

fn texts(value: Option<&Value>) -> Vec<String> {
    let items = value.map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), |it| it));
    items.iter().filter_map(Value::as_str).map(|it| text::decode(it.as_bytes())).collect()
}

fn pairs(value: Option<&Value>) -> Vec<(String, String)> {
    let entries = value.and_then(Value::as_table).into_iter().flatten();
    entries.map(|(name, value)| (name.clone(), texts(Some(value)).concat())).collect()
}

impl Workspace {
    /// That of the environment at `prefix`, which lies in `.pixi/envs`.
    pub fn of(container: Container, prefix: &str) -> Option<Self> {
        let root = path::parent(prefix).strip_suffix("/.pixi/envs")?;
        let root = if root.is_empty() { "/" } else { root };
        let read = |name: &str| {
            let file = path::join(root, name);
            Some((container.tree.text(&file)?.parse::<Table>().ok()?, file))
        };
        let (top, manifest) = read("pixi.toml").or_else(|| {
            let (project, file) = read("pyproject.toml")?;
            Some((project.get("tool")?.get("pixi")?.as_table()?.clone(), file))
        })?;
        let environment = top.get("environments").and_then(|it| it.get(path::file_name(prefix)));
        let has_default =
            environment.and_then(|it| it.get("no-default-feature")?.as_bool()) != Some(true);
        let mut features: Vec<&Table> = Vec::from_iter(has_default.then_some(&top));
        for name in texts(environment.map(|it| it.get("features").unwrap_or(it))).iter().rev() {
            features.extend(top.get("feature").and_then(|it| it.get(name)?.as_table()));
        }
        let machine = container.abi.architecture().map_or("", |it| it.uname);
        let platform = format!("linux-{}", if machine == "x86_64" { "64" } else { machine });
        let mut tables = Vec::new();
        for feature in features {
            tables.push(feature.clone());
            for target in ["unix", "linux", &platform] {
                tables.extend(
                    feature.get("target").and_then(|it| it.get(target)?.as_table()).cloned(),
                );
            }
        }
        Some(Self { root: root.to_owned(), manifest, tables })
    }

    fn activation(&self, key: &str) -> impl Iterator<Item = Option<&Value>> {
        self.tables.iter().map(move |table| table.get("activation")?.get(key))
    }

    pub fn scripts(&self) -> Vec<String> {
        self.activation("scripts").flat_map(texts).map(|it| path::join(&self.root, &it)).collect()
    }

    /// A shell expands each value as if it stood between double quotes.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.activation("env").flat_map(pairs).collect()
    }

    pub fn task(&self, name: &str) -> Option<Task> {
        let task = self.tables.iter().rev().find_map(|table| table.get("tasks")?.get(name))?;
        let line = texts(if task.is_table() { task.get("cmd") } else { Some(task) }).join(" ");
        // The arguments of a task are filled in by a template.
        let line = if line.contains("{{") { text::UNKNOWN.to_string() } else { line };
        let cwd = path::clean(&path::join(&self.root, &texts(task.get("cwd")).concat()));
        let after = texts(task.get("depends-on").or(task.get("depends_on")));
        Some(Task { line, cwd, variables: pairs(task.get("env")), after })
    }
}

//! The modules that a server's settings make it load as it starts, as with nginx's `load_module`.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::context::LoadContext;
use super::load::Load;
use crate::graph::{Basis, Heuristic, Site, Step, When};
use crate::launch::{Places, asks_for_usage};
use crate::tables::Plugin;
use facts::base::{path, text};
use loader::Mode;

/// Files that include one another are read once, and no more than this many.
const MOST_FILES: usize = 4096;

struct Reader<'r> {
    context: LoadContext<'r, 'r>,
    row: &'r Plugin,
    /// Where a relative name may start.
    roots: Vec<String>,
    seen: FxHashSet<String>,
    /// In the order in which they are loaded.
    modules: Vec<(String, Step)>,
}

/// The arguments that bear on what a program's rows read. With equal ones, it loads the same modules.
pub fn deciding_arguments(context: LoadContext, real: &str, arguments: &[String]) -> Vec<String> {
    if rows(context, real).next().is_some() { arguments.to_vec() } else { Vec::new() }
}

fn rows<'r>(context: LoadContext<'_, 'r>, real: &str) -> impl Iterator<Item = &'r Plugin> {
    let all = context.index.tables.plugins.iter();
    all.filter(move |row| row.directive.is_some() && row.hosts.matches(real))
}

pub fn open(context: LoadContext, load: &mut Load, arguments: &[String]) {
    if arguments.iter().any(|word| asks_for_usage(word) || word == "-v") {
        return;
    }
    let (program, environ) = (load.root.clone(), Arc::clone(&load.process.environ));
    for row in rows(context, &program) {
        let places = Places::new(context.container, &environ, &program);
        let files = match named_file(row, arguments) {
            Some(name) => vec![path::join(&environ.cwd, name)],
            None => row.configuration.iter().flat_map(|spot| places.expand(spot)).collect(),
        };
        let mut reader = Reader {
            context,
            row,
            roots: Vec::new(),
            seen: FxHashSet::default(),
            modules: Vec::new(),
        };
        for file in files.iter().filter(|file| context.container.tree.exists(file)) {
            reader.roots = [vec![path::parent(file).to_owned()], places.find(&row.roots)].concat();
            reader.read(file, When::Always, 0);
        }
        let option = format!("--{}", row.directive.as_deref().unwrap_or_default());
        for pair in
            arguments.windows(2).filter(|pair| pair[0] == option && text::is_known(&pair[1]))
        {
            reader.modules.push((path::join(&environ.cwd, &pair[1]), Step::SURE));
        }
        for (file, step) in reader.modules {
            let mode = Mode { binds_now: !row.lazy, is_global: true };
            load.open_with_mode(context.loader, &file, [0, 0], step, mode);
        }
    }
}

/// The file of settings that the arguments name.
fn named_file<'a>(row: &Plugin, arguments: &'a [String]) -> Option<&'a str> {
    let options = &row.configuration_options;
    let first =
        arguments.first().filter(|it| !it.starts_with('-') && options.contains(&String::new()));
    let mut pairs = arguments.windows(2).filter(|pair| options.contains(&pair[0]));
    pairs.next_back().map(|pair| &pair[1]).or(first).map(String::as_str)
}

impl Reader<'_> {
    fn read(&mut self, file: &str, when: When, depth: usize) {
        let (container, changes) = (self.context.container, &self.context.launch.changes);
        let tree = container.tree;
        let is_mounted = container.mount_of(file).is_some();
        if is_mounted
            || depth > 32
            || self.seen.len() == MOST_FILES
            || !self.seen.insert(tree.real_path(file))
        {
            return;
        }
        let settings =
            tree.node(file).and_then(|node| node.content()?.settings()).unwrap_or_default();
        // Apache's sections such as `<IfDefine>` are not decided.
        let mut conditions = 0_usize;
        for (whole, line) in settings.lines().zip(1..) {
            let words = whole.split(['#', ';']).next().unwrap_or_default().split_whitespace();
            let words: Vec<_> = words.map(|word| word.trim_matches(['"', '\''])).collect();
            let [word, arguments @ ..] = &words[..] else { continue };
            let name = arguments.iter().find(|it| it.ends_with(".so")).or(arguments.last());
            let name = name.filter(|name| !name.contains('$'));
            let when = if conditions > 0 { When::OnUse } else { when };
            let is = |other: &String| word.eq_ignore_ascii_case(other);
            match (word.to_lowercase().as_str(), name) {
                (section, _) if section.starts_with("<if") => conditions += 1,
                (section, _) if section.starts_with("</if") => {
                    conditions = conditions.saturating_sub(1)
                }
                ("serverroot", Some(dir)) => self.roots.insert(0, (*dir).to_owned()),
                (_, Some(name)) if self.row.directive.iter().any(is) => {
                    let basis = match changes.may_have_written(tree, file)
                        || changes.may_have_removed(tree, file)
                    {
                        true => Basis::Guess(Heuristic::FilesAreUnchanged),
                        false => Basis::Read(Some(Site { file: file.into(), line })),
                    };
                    self.modules.push((self.module_file(name), Step { when, basis }));
                }
                (_, Some(pattern)) if self.row.includes.iter().any(is) => {
                    let mut lists =
                        self.roots.iter().map(|root| tree.glob(&path::join(root, pattern)));
                    for included in lists.find(|files| !files.is_empty()).unwrap_or_default() {
                        self.read(&included, when, depth + 1);
                    }
                }
                _ => {}
            }
        }
    }

    /// The directory that a server was built to start from is not known, so any that has it will do.
    fn module_file(&self, name: &str) -> String {
        let (tree, survey) = (self.context.container.tree, &self.context.index.survey);
        let places: Vec<_> = self.roots.iter().map(|root| path::join(root, name)).collect();
        let is_namesake = |file: &&String| {
            !name.starts_with('/')
                && path::file_name(file) == path::file_name(name)
                && self.row.files.matches(file)
        };
        let found = places.iter().find(|file| tree.exists(file));
        let found = found.or_else(|| survey.kin(name).iter().find(is_namesake));
        let likeliest = || places.iter().find(|file| tree.exists(path::parent(file)));
        tree.real_name(found.or_else(likeliest).unwrap_or(&places[0]))
    }
}

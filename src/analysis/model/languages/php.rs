//! PHP's extensions and included files.
//!
//! PHP only warns of an extension that it cannot load. So one is sure to be needed if the script names
//! one of its functions or classes.

use super::imports::{self, Search, Target, Walk, unwritten};
use super::invocation::Invocation;
use crate::graph::{Doubt, Purpose};
use crate::tables::PhpExtensions;
use facts::base::path;
use facts::base::when::When;
use facts::code::{Import, Wanted};
use facts::image::Tree;
use loader::Mode;

/// Where distributions and PEAR put code for the default `include_path`.
const INCLUDE_DIRS: [&str; 3] = ["/usr/share/php", "/usr/share/pear", "/usr/local/lib/php"];

struct Includes<'p> {
    tree: &'p Tree,
    cwd: &'p str,
    rows: &'p [PhpExtensions],
    /// Each enabled extension's name, with its file.
    extensions: Vec<(String, String)>,
    has_own_path: bool,
}

pub fn follow(invocation: &mut Invocation) {
    let settings = settings(invocation);
    let value =
        |key: &str| settings.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.clone());
    let mut extensions = Vec::new();
    if let Some(dir) = value("extension_dir").or_else(|| default_dir(invocation)) {
        for (_, name) in
            settings.iter().filter(|(key, _)| key == "extension" || key == "zend_extension")
        {
            let Some(file) = invocation.absolute(&path::join(&dir, name)) else { continue };
            let file = if file.ends_with(".so") || invocation.tree.exists(&file) {
                file
            } else {
                file + ".so"
            };
            extensions.push((path::file_name(&file).trim_end_matches(".so").to_lowercase(), file));
        }
    }
    let first = extensions
        .iter()
        .map(|(_, file)| unwritten(Wanted::Library, file, When::Unchecked))
        .collect();
    // An extension that no package brought was built and enabled for this image.
    let packages = &invocation.context.index.packages;
    let mut chosen: Vec<_> = extensions.iter().map(|(_, file)| file.clone()).collect();
    chosen.retain(|file| invocation.tree.exists(file) && !packages.is_owned(file));
    let includes = Includes {
        tree: invocation.tree,
        cwd: &invocation.environ.cwd,
        rows: &invocation.context.index.tables.php_extensions,
        extensions,
        has_own_path: value("include_path").is_some(),
    };
    let main = imports::main_file(invocation);
    let nodes = Walk::new(invocation, includes).run(first, main);
    for node in chosen.iter().filter_map(|file| nodes.get(file)) {
        invocation.graph.root(*node, Purpose::Chosen);
    }
}

/// The `8.2` of `php8.2` and of `php-fpm8.2`.
fn version(program: &str) -> &str {
    path::file_name(program).trim_start_matches(|c: char| !c.is_ascii_digit())
}

/// Each key with its value, in the order in which PHP reads them.
fn settings(invocation: &Invocation) -> Vec<(String, String)> {
    let Invocation { tree, line, environ, program, row, .. } = invocation;
    let sapi = ["fpm", "cgi"].into_iter().find(|it| path::file_name(program).contains(it));
    let places = invocation
        .places()
        .with("{version}", version(program))
        .with("{sapi}", sapi.unwrap_or("cli"));
    let is_directory = |file: &String| tree.node(file).is_some_and(|node| node.is_directory());
    let (mut dirs, mut files): (Vec<_>, Vec<_>) =
        places.find(&row.settings).into_iter().partition(is_directory);
    if let Some(list) = environ.vars.get("PHP_INI_SCAN_DIR") {
        // An empty entry of the list stands for the default.
        dirs.retain(|_| list.contains(':') && list.split(':').any(str::is_empty));
        dirs.extend(
            list.split(':')
                .filter(|dir| !dir.is_empty())
                .filter_map(|dir| invocation.absolute(dir)),
        );
    }
    let given = line
        .options
        .values(&["-c", "--php-ini"])
        .last()
        .or(environ.vars.get("PHPRC").map(String::as_str));
    if let Some(given) = given.and_then(|name| invocation.absolute(name)) {
        files = vec![if is_directory(&given) { path::join(&given, "php.ini") } else { given }];
    }
    files.truncate(1);
    for dir in &dirs {
        let names = tree.list(dir).map(|(name, _)| name).filter(|name| name.ends_with(".ini"));
        files.extend(names.map(|name| path::join(dir, name)));
    }
    files.retain(|_| !line.options.has(&["-n", "--no-php-ini"]));

    let lines = files.iter().filter_map(|file| tree.text(file)).flat_map(str::lines);
    let mut settings = Vec::new();
    for (key, value) in
        lines.chain(line.options.values(&["-d", "--define"])).filter_map(|it| it.split_once('='))
    {
        let value = value.split(';').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        if !value.is_empty() && !value.contains("${") {
            settings.push((key.trim().to_owned(), value.to_owned()));
        }
    }
    settings
}

/// Of several, that whose packages are named after this release.
fn default_dir(invocation: &Invocation) -> Option<String> {
    let (tree, version) = (invocation.tree, version(invocation.program));
    let mut dirs = invocation.places().with("{version}", version).find(&invocation.row.search);
    if dirs.len() > 1 {
        let owner = |file: String| invocation.context.index.packages.owner(&file);
        dirs.retain(|dir| {
            let mut owners = tree.list(dir).filter_map(|(name, _)| owner(path::join(dir, name)));
            owners.any(|package| package.name.starts_with(&format!("php{version}-")))
        });
    }
    dirs.pop()
}

impl Includes<'_> {
    fn extension_with(&self, name: &str) -> Option<&String> {
        let name = name.to_lowercase();
        let has_it = |extension: &String| {
            let mut listed = self.rows.iter().filter_map(|row| row.names.get(extension));
            name == *extension
                || name.starts_with(&format!("{extension}_"))
                || listed.any(|it| it.matches(&name))
        };
        // `pdo_mysql` is an extension of its own, and no function of `pdo`.
        let fitting = self.extensions.iter().filter(|(extension, _)| has_it(extension));
        fitting.max_by_key(|(extension, _)| extension.len()).map(|(_, file)| file)
    }

    fn on_path(&self, name: &str, from: &str) -> Target {
        let mut dirs = vec![self.cwd];
        if !name.starts_with(['.', '/']) {
            dirs.extend(INCLUDE_DIRS);
            dirs.push(path::parent(from));
        }
        let places: Vec<_> = dirs.iter().map(|dir| path::clean(&path::join(dir, name))).collect();
        match places.iter().find(|file| self.tree.exists(file)) {
            Some(file) => Target::Source(self.tree.real_path(file)),
            None => {
                let doubt =
                    self.has_own_path.then(|| Doubt::UnknownVariable("include_path".to_owned()));
                Target::Absent(imports::Absence { places, doubt })
            }
        }
    }
}

impl Search for Includes<'_> {
    const MODE: Mode = Mode::GLOBAL;

    fn find(&mut self, import: &Import, from: &str) -> Target {
        let name = &import.name;
        match import.wanted {
            Wanted::Library => Target::Native(name.clone()),
            Wanted::Name => {
                self.extension_with(name).cloned().map_or(Target::Nothing, Target::Native)
            }
            Wanted::Module => self.on_path(name, from),
            Wanted::Beside => Target::file(self.tree, path::join(path::parent(from), name)),
            _ => Target::Nothing,
        }
    }

    fn package_of(&self, _: &str) -> Option<String> {
        None
    }
}

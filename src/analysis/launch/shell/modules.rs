//! `module load`, of Environment Modules and of Lmod. Their shell function asks a program for the commands to
//! run, so the plain lines of a modulefile are read here.

use super::machine::Shell;
use super::status::Code;
use facts::base::path;
use facts::base::text::{self, UNKNOWN};
use facts::base::version::Version;

const USUAL_DIRS: [&str; 5] = [
    "/etc/environment-modules/modules",
    "/usr/share/modules/modulefiles",
    "/usr/share/Modules/modulefiles",
    "/etc/modulefiles",
    "/usr/share/modulefiles",
];
/// The lines that start so change no variable.
const IDLE: [&str; 9] =
    ["#", "--", "module-whatis", "whatis", "conflict", "family", "puts", "set-alias", "set_alias"];
const MOST_NESTING: usize = 16;

/// Whether a script only defines the function `module`.
pub fn is_hook(file: &str) -> bool {
    let (dir, name) = (path::parent(file), path::file_name(file));
    let is_theirs =
        |name: &str| ["modules", "lmod"].iter().any(|it| name.to_lowercase().contains(it));
    (dir.ends_with("/profile.d") && ["modules.sh", "lmod.sh", "z00_lmod.sh"].contains(&name))
        || (dir.ends_with("/init") && is_theirs(dir))
}

impl Shell<'_> {
    pub(super) fn module_command(&mut self, name: &str, words: &[&str]) {
        let words: Vec<_> = words.iter().copied().filter(|word| !word.starts_with('-')).collect();
        let is_known = match words[..] {
            ["use", ref dirs @ ..] => {
                dirs.iter()
                    .for_each(|dir| self.extend_list("MODULEPATH", &self.absolute(dir), true));
                true
            }
            // An image starts with none loaded.
            ["purge"] => self.state.get("LOADEDMODULES").is_none(),
            ["load" | "add", ref names @ ..] => names.iter().all(|name| self.load_module(name, 0)),
            _ => name == "ml" && words.iter().all(|name| self.load_module(name, 0)),
        };
        if is_known {
            return self.set_code(Code::Zero);
        }
        self.lose_track();
        self.print(&UNKNOWN.to_string());
        self.set_code(Code::Unknown);
    }

    fn extend_list(&mut self, variable: &str, entry: &str, is_first: bool) {
        let list = match self.state.get(variable).filter(|old| !old.is_empty()) {
            Some(old) if is_first => format!("{entry}:{old}"),
            Some(old) => format!("{old}:{entry}"),
            None => entry.to_owned(),
        };
        self.export(variable, &list);
    }

    /// A directory stands for its default, or else its latest version.
    fn modulefile(&self, name: &str) -> Option<String> {
        let tree = self.container.tree;
        let listed = self.state.get("MODULEPATH").unwrap_or_default().split(':');
        let places = listed.chain(USUAL_DIRS).map(|dir| path::join(dir, name));
        let mut files = places.flat_map(|place| [format!("{place}.lua"), place]);
        let file = files.find(|file| tree.exists(file))?;
        if !tree.node(&file)?.is_directory() {
            return Some(file);
        }
        let versions: Vec<_> = tree.list(&file).map(|(version, _)| version).collect();
        let chosen = versions.iter().max_by_key(|it| (**it == "default", Version::leading(it)))?;
        // A hidden file names the default in Tcl.
        let is_plain = versions.iter().all(|version| !version.starts_with('.'));
        is_plain.then(|| path::join(&file, chosen))
    }

    /// False if the module's effect is not wholly known.
    fn load_module(&mut self, name: &str, depth: usize) -> bool {
        let loaded = self.state.get("LOADEDMODULES").unwrap_or_default();
        if loaded.split(':').any(|other| other == name) {
            return true;
        }
        let tree = self.container.tree;
        let source = self.modulefile(name).and_then(|file| tree.text(&file));
        let Some(source) = source.filter(|_| depth < MOST_NESTING) else { return false };
        self.extend_list("LOADEDMODULES", name, false);
        let (mut locals, mut lines) =
            (Vec::<(String, String)>::new(), source.lines().map(str::trim));
        while let Some(line) = lines.next() {
            self.steps += 1 + locals.len() / 16;
            if line.starts_with("proc ModulesHelp") && !line.ends_with('}') {
                lines.find(|line| *line == "}");
            } else if line.starts_with("help(") && !line.ends_with(')') {
                lines.find(|line| line.ends_with("])"));
            }
            if line.is_empty()
                || IDLE.iter().chain(&["proc ModulesHelp", "help("]).any(|it| line.starts_with(it))
            {
                continue;
            }
            let Some(words) = words(line, &locals) else { return false };
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["set", name, value] | ["local", name, "=", value] => {
                    locals.push((name.to_owned(), value.to_owned()));
                }
                ["setenv", name, value] => self.export(name, value),
                ["prepend-path" | "prepend_path", name, entry] => {
                    self.extend_list(name, entry, true)
                }
                ["append-path" | "append_path", name, entry] => {
                    self.extend_list(name, entry, false)
                }
                ["module", "load", other] | ["depends-on" | "depends_on" | "load", other] => {
                    if !self.load_module(other, depth + 1) {
                        return false;
                    }
                }
                _ => return false,
            }
        }
        true
    }
}

/// The words of a line of Tcl or of a plain call in Lua. `None` if it computes anything.
fn words(line: &str, locals: &[(String, String)]) -> Option<Vec<String>> {
    // Spack spells out the separator, which is the default.
    let line = line.replace(" --delim \":\"", "").replace(", \":\")", ")");
    let parts = line.split([' ', '\t', '(', ')', ',']).filter(|part| !part.is_empty());
    let mut words = Vec::new();
    for part in parts {
        let mut word = part.trim_matches(['"', '\'']).to_owned();
        if word.starts_with('{') {
            word = word.trim_matches(['{', '}']).to_owned();
        }
        for (name, value) in locals.iter().rev() {
            word = word
                .replace(&format!("${{{name}}}"), value)
                .replace(&format!("${name}/"), &format!("{value}/"));
            if word.strip_prefix('$') == Some(name) {
                word.clone_from(value);
            }
            if word.len() > facts::base::limits::PATH_BYTES {
                return None;
            }
        }
        // In Lua, a word without quotes is a variable.
        let is_lua_name =
            line.ends_with(')') && !words.is_empty() && !part.starts_with(['"', '\'']);
        if word.contains(['$', '[']) || is_lua_name || !text::is_known(&word) {
            return None;
        }
        words.push(word);
    }
    Some(words)
}

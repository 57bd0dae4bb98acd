//! The files that say what a supervisor starts, what a server loads, and what an environment sets.

use memchr::memmem;

use facts::base::{path, text};
use facts::image::{Content, DataKind};

/// The lines of a server's settings that start with one of these, in any case, are kept.
const DIRECTIVES: [&str; 7] =
    ["load_module", "loadmodule", "loadfile", "include", "serverroot", "<if", "</if"];
/// The directories in which distributions list a server's modules.
const MODULE_LISTS: [&str; 5] =
    ["modules-available", "modules-enabled", "mods-available", "mods-enabled", "conf.modules.d"];
const SUPERVISOR_SECTIONS: [&str; 4] =
    ["[supervisord]", "[program:", "[fcgi-program:", "[eventlistener:"];
const MODULEFILE_CALLS: [&str; 6] =
    ["prepend_path", "append_path", "setenv(", "whatis(", "depends_on(", "module_version("];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsFile {
    Whole,
    /// It may be supervisord's, which is kept whole, or a server's, of which a few lines are kept.
    Daemon,
    /// Lua, which is kept if it looks like one of Lmod's modulefiles.
    IfModulefile,
}

impl SettingsFile {
    pub fn recognise(file: &str, head: &[u8]) -> Option<Self> {
        let (dir, name) = (path::file_name(path::parent(file)), path::file_name(file));
        let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
        Some(match (dir, name) {
            _ if head.starts_with(b"#%Module") => Self::Whole,
            (_, "modulespath" | ".modulespath" | "pixi.toml") => Self::Whole,
            (_, "nginx.conf" | "httpd.conf") => Self::Whole,
            _ if MODULE_LISTS.contains(&dir) => Self::Whole,
            ("conda-meta", "state") | ("env_vars.d", _) => Self::Whole,
            (_, "up" | "contents" | "dependencies") if file.contains("/s6-rc.d/") => Self::Whole,
            // A directory of variables may hold passwords too, which are better left out of a cache.
            _ if is_search_variable(name) => Self::Whole,
            _ if ending == "lua" && file.contains("/modulefiles/") => Self::Whole,
            _ if ending == "lua" && !file.contains("/libexec/") => Self::IfModulefile,
            _ if matches!(ending, "conf" | "load" | "ini" | "cfg") && !path::is_in_site(file) => {
                Self::Daemon
            }
            _ => return None,
        })
    }

    pub fn content(self, bytes: &[u8]) -> Content {
        let has_any = |marks: &[&str]| {
            marks.iter().any(|mark| memmem::find(bytes, mark.as_bytes()).is_some())
        };
        match self {
            Self::IfModulefile if !has_any(&MODULEFILE_CALLS) => Content::Data(DataKind::Text),
            Self::Daemon if !has_any(&SUPERVISOR_SECTIONS) && !is_all_assignments(bytes) => {
                directives(&text::decode(bytes))
            }
            _ => Content::Text(text::decode(bytes).into()),
        }
    }
}

fn is_search_variable(name: &str) -> bool {
    let is_variable = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_variable && (name.ends_with("PATH") || name == "LD_PRELOAD")
}

/// Such a file is there to be sourced by a script.
fn is_all_assignments(bytes: &[u8]) -> bool {
    bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).all(|line| {
        let line = line.strip_prefix(b"export ").unwrap_or(line);
        let name = line.iter().take_while(|it| it.is_ascii_alphanumeric() || **it == b'_').count();
        matches!(line, [] | [b'#', ..]) || (name > 0 && line.get(name) == Some(&b'='))
    })
}

/// The other lines are left blank, so that each keeps its number.
fn directives(whole: &str) -> Content {
    let mut kept = String::new();
    for line in whole.trim_start_matches('\u{feff}').lines().map(str::trim) {
        let starts =
            |word: &&str| line.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        if DIRECTIVES.iter().any(starts) {
            kept.push_str(line);
        }
        kept.push('\n');
    }
    Content::Settings(kept.trim_end().into())
}

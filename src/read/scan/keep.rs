//! The one list of files, other than ELF files, whose content later stages read.
//!
//! A layer is scanned without knowing the other layers or the options, so the list goes by name
//! and first bytes. Package lists are cut down to the files that can be loaded or run.

use std::sync::Arc;

use anyhow::{Result, ensure};
use memchr::memmem;
use serde::Deserialize;

use super::languages::LanguageFile;
use super::python::{self, Detail};
use super::settings::SettingsFile;
use super::{jar, rpm};
use facts::base::limits::{self, MIB};
use facts::base::{path, text};
use facts::code::{self, Language};
use facts::image::{Content, DataKind, Script, ScriptText};

/// The kernel's `BINPRM_BUF_SIZE`.
pub const HEAD_BYTES: u64 = 256;
pub const GIT_LFS: &[u8] = b"version https://git-lfs";
const SHELLS: [&str; 8] = ["sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "busybox"];
/// These hand a script to a shell, or read it in much the same way.
const SHELL_FRONTS: [&str; 4] = ["with-contenv", "invoke-run", "init-d-script", "execlineb"];
const SHELL_EXTENSIONS: [&str; 4] = [".sh", ".bash", ".bashrc", "profile"];
const ARCHIVE_EXTENSIONS: [&str; 3] = [".zip", ".egg", ".pyz"];
const MANIFEST_KEYS: [&str; 6] =
    ["import_path", "runtime_env", "service", "predict", "run", "entrypoint"];
/// The configuration of a server or of a Python environment.
const CONFIGURATION_BYTES: u64 = 256 * 1024;
const SMALL_TEXT_BYTES: u64 = 32 * 1024;
/// pip, uv and conda start a script so where its interpreter's path is too long for a `#!` line. To a
/// shell it is a command, and to Python the start of a string.
const RESTART_IN_PYTHON: &[u8] = b"'''exec'";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    LoaderCache,
    Whole,
    ShellScript,
    /// Commands without a `#!` line, which a shell may be given or may source.
    ShellText,
    PythonScript,
    PythonModule,
    PythonArchive,
    /// A text without a telling name, kept if it defines or runs something.
    IfShell,
    /// The header lines that start with one of these, and the blank lines between records.
    Fields(&'static [&'static str]),
    /// The lines of YAML or TOML that name a Python application, for a launcher such as BentoML.
    Manifest,
    /// The header of a wheel's `METADATA`.
    WheelMetadata,
    /// One path a line, perhaps followed by a comma or preceded by a checksum.
    FileList,
    CondaRecord,
    RpmDatabase,
    /// A script in another language.
    Script(Language),
    Language(LanguageFile),
    Settings(SettingsFile),
    Jar,
    Class,
}

impl Keep {
    pub fn for_file(path: &str, size: u64, head: &[u8]) -> Option<Self> {
        let (dir, name) = (path::parent(path), path::file_name(path));
        let is_configuration_sized = size <= CONFIGURATION_BYTES;
        let is_module_sized = size <= limits::KEPT_FILE_BYTES;
        if head.starts_with(b"glibc-ld.so.cache") || head.starts_with(b"ld.so-1.7.0") {
            return Some(Self::LoaderCache);
        }
        if head.starts_with(b"#!") {
            let shebang = script(head).shebang;
            let mut programs = shebang.split_whitespace().map(path::file_name);
            let is_shell = |name: &str| SHELLS.contains(&name) || SHELL_FRONTS.contains(&name);
            return if programs.clone().any(is_shell) {
                Some(Self::ShellScript)
            } else if let Some(language) = programs.clone().find_map(Language::of_program) {
                (size <= limits::SOURCE_BYTES).then_some(Self::Script(language))
            } else {
                let is_python = name.ends_with(".py") || programs.any(|p| p.starts_with("python"));
                (is_python && is_module_sized).then_some(Self::PythonScript)
            };
        }
        Some(match (path::file_name(dir), name) {
            _ if name.ends_with(".py") => return is_module_sized.then_some(Self::PythonModule),
            // A lazy package's stub says where its names live. Those of extensions are much larger.
            (_, "__init__.pyi") if size <= 2 * SMALL_TEXT_BYTES => Self::PythonModule,
            _ if jar::is_named_so(name) && !head.starts_with(GIT_LFS) => {
                return (size <= limits::JAR_BYTES).then_some(Self::Jar);
            }
            _ if head.starts_with(jar::CLASS_MAGIC) && name.ends_with(".class") => Self::Class,
            ("rpm", "rpmdb.sqlite" | "Packages" | "Packages.db") => {
                return (size <= limits::RPM_DATABASE_BYTES).then_some(Self::RpmDatabase);
            }
            _ if head.starts_with(python::ZIP_MAGIC) => {
                let may_hold_modules = ARCHIVE_EXTENSIONS.iter().any(|end| name.ends_with(end));
                return (may_hold_modules && is_module_sized).then_some(Self::PythonArchive);
            }
            (site, _)
                if path::is_site(site) && (name.ends_with(".pth") || name.ends_with(".start")) =>
            {
                return is_configuration_sized.then_some(Self::Whole);
            }
            ("etc", "passwd" | "group" | "ld.so.preload") => Self::Whole,
            ("etc", "debian_version" | "environment" | "rc") | ("etc" | "lib", "os-release")
                if size <= SMALL_TEXT_BYTES =>
            {
                Self::Whole
            }
            (".singularity.d", "labels.json") if size <= SMALL_TEXT_BYTES => Self::Whole,
            ("ld.so.conf.d", _) | (_, "ld.so.conf") => Self::Whole,
            _ if name.starts_with("ld-musl-") && name.ends_with(".path") => Self::Whole,
            _ if is_driver_manifest(dir, name) && size <= SMALL_TEXT_BYTES => Self::Whole,
            (_, "pyvenv.cfg" | "_wheel.json") if is_configuration_sized => Self::Whole,
            (info, "METADATA") if info.ends_with(".dist-info") => Self::WheelMetadata,
            (info, "PKG-INFO") if info.ends_with(".egg-info") => Self::WheelMetadata,
            (info, "entry_points.txt") if info.ends_with("-info") && is_configuration_sized => {
                Self::Whole
            }
            (settings, _) if is_jupyters(settings, name) && size <= SMALL_TEXT_BYTES => Self::Whole,
            _ if (is_yaml(name) || name == "pyproject.toml")
                && size <= SMALL_TEXT_BYTES
                && !path::is_in_site(path) =>
            {
                Self::Manifest
            }
            (info, "RECORD") if info.ends_with(".dist-info") => Self::FileList,
            ("conda-meta", _) if name.ends_with(".json") => Self::CondaRecord,
            ("info", _) if name.ends_with(".list") && dir.ends_with("/dpkg/info") => Self::FileList,
            ("status.d", _) if name.ends_with(".md5sums") => Self::FileList,
            ("dpkg", "status") | ("status.d", _) => Self::Fields(&[
                "Package:",
                "Version:",
                "Essential:",
                "Priority:",
                "Provides:",
                "Pre-Depends:",
                "Depends:",
                "Recommends:",
            ]),
            ("apt", "extended_states") => Self::Fields(&["Package:", "Auto-Installed:"]),
            ("conda-meta", "history") => Self::Fields(&["# update specs:"]),
            ("etc", "sudoers") | ("sudoers.d", _) => Self::Fields(&["Defaults"]),
            ("etc", "login.defs") => Self::Fields(&["ENV_"]),
            ("db", "installed") => Self::Fields(&["P:", "V:", "F:", "R:"]),
            ("specifications", _) if name.ends_with(".gemspec") && is_configuration_sized => {
                Self::Language(LanguageFile::Gemspec)
            }
            _ if head.contains(&0)
                || head.starts_with(b"\xef\xbb\xbf#!")
                || head.starts_with(GIT_LFS) =>
            {
                return None;
            }
            _ if let Some(file) = LanguageFile::recognise(path, size) => Self::Language(file),
            _ if SHELL_EXTENSIONS.iter().any(|end| name.ends_with(end)) => Self::ShellText,
            _ if size <= SMALL_TEXT_BYTES && starts_as_commands(path, size, head) => {
                Self::ShellText
            }
            _ if is_configuration_sized && let Some(file) = SettingsFile::recognise(path, head) => {
                Self::Settings(file)
            }
            _ if size <= SMALL_TEXT_BYTES && is_plain_name(name) => Self::IfShell,
            _ => return None,
        })
    }

    /// How much of the file is to be read. For a script, one byte more than is kept shows that it
    /// goes on.
    pub fn checked_size(self, size: u64) -> Result<u64> {
        if matches!(self, Self::ShellScript | Self::ShellText) {
            return Ok(size.min(limits::SCRIPT_BYTES + 1));
        }
        let limit = match self {
            Self::Class => return Ok(size.min(HEAD_BYTES)),
            Self::Jar => limits::JAR_BYTES,
            Self::RpmDatabase => limits::RPM_DATABASE_BYTES,
            _ => limits::KEPT_FILE_BYTES,
        };
        ensure!(size <= limit, "it is larger than the limit of {} MiB for such files", limit / MIB);
        Ok(size)
    }

    pub fn content(self, path: &str, bytes: &[u8]) -> Content {
        let lines = |keep: &dyn Fn(&str) -> bool, bytes: &[u8]| {
            let kept = text::decode(bytes)
                .lines()
                .filter(|line| keep(line))
                .fold(String::new(), |all, line| all + line + "\n");
            Content::Text(kept.into())
        };
        let module = || {
            let detail = if is_installed_test(path) { Detail::Outline } else { Detail::WithCode };
            python::scan(bytes, detail)
        };
        let second_line = memchr::memchr(b'\n', bytes).map_or(0, |end| end + 1);
        match self {
            Self::LoaderCache => Content::LoaderCache(bytes.into()),
            // Sourcing it does nothing, which is more than is known of a text that is not kept.
            Self::IfShell if is_all_comments(bytes) => Content::Text("".into()),
            Self::IfShell if !may_be_shell(bytes) => Content::Data(DataKind::Text),
            Self::Whole | Self::IfShell => Content::Text(text::decode(bytes).into()),
            Self::ShellText => Content::Text(shell_text(bytes).into()),
            Self::ShellScript => Content::Script(Arc::new(Script {
                shell: Some(shell_text(bytes)),
                python: bytes[second_line..].starts_with(RESTART_IN_PYTHON).then(module),
                ..script(bytes)
            })),
            Self::PythonScript => {
                Content::Script(Arc::new(if bytes[second_line..].starts_with(python::ZIP_MAGIC) {
                    Script { archive: python::read_archive(bytes), ..script(bytes) }
                } else {
                    Script { python: Some(module()), ..script(bytes) }
                }))
            }
            Self::PythonArchive => match python::read_archive(bytes) {
                Some(archive) if !archive.is_empty() => Content::Archive(Arc::new(archive)),
                _ => Content::Data(DataKind::Other),
            },
            Self::PythonModule => Content::Python(Arc::new(module())),
            Self::Fields(fields) => {
                lines(&|line| line.is_empty() || starts_with_any(line, fields), bytes)
            }
            Self::Manifest if memmem::find(bytes, b"[tool.pixi").is_some() => {
                Content::Text(text::decode(bytes).into())
            }
            Self::Manifest => {
                let names_code = |line: &str| {
                    let key = line.trim_start_matches([' ', '-']).split_once([':', '=']);
                    key.is_some_and(|(key, _)| MANIFEST_KEYS.contains(&key.trim_end()))
                };
                match lines(&names_code, bytes) {
                    Content::Text(kept) if kept.is_empty() => Content::Data(DataKind::Text),
                    kept => kept,
                }
            }
            Self::WheelMetadata => {
                let header = &bytes[..memmem::find(bytes, b"\n\n").unwrap_or(bytes.len())];
                lines(
                    &|line| starts_with_any(line, &["Name:", "Version:", "Requires-Dist:"]),
                    header,
                )
            }
            Self::FileList => {
                lines(&|line| may_be_loaded(line.split(',').next().unwrap_or(line)), bytes)
            }
            Self::CondaRecord => conda_record(bytes),
            Self::RpmDatabase => rpm_records(bytes),
            Self::Script(language) => Content::Script(Arc::new(Script {
                code: Some(code::read(language, bytes)),
                ..script(bytes)
            })),
            Self::Language(file) => file.content(bytes),
            Self::Settings(file) => file.content(bytes),
            Self::Jar => match jar::read(bytes) {
                Some(jar) => Content::Jar(Arc::new(jar)),
                None => Content::Data(DataKind::Other),
            },
            Self::Class => {
                jar::version(bytes).map_or(Content::Data(DataKind::Other), Content::Class)
            }
        }
    }
}

pub fn script(bytes: &[u8]) -> Script {
    let line = &bytes[2..bytes.len().min(HEAD_BYTES as usize - 1)];
    let line = &line[..memchr::memchr2(b'\n', 0, line).unwrap_or(line.len())];
    Script { shebang: text::decode(line), shell: None, python: None, code: None, archive: None }
}

fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// Such a file turns an extension of a Jupyter server on.
fn is_jupyters(dir_name: &str, name: &str) -> bool {
    dir_name == "jupyter_server_config.d" && name.ends_with(".json")
}

/// What the loaders of OpenCL, Vulkan and EGL read.
fn is_driver_manifest(dir: &str, name: &str) -> bool {
    let is_in_place = matches!(path::file_name(dir), "icd.d" | "egl_vendor.d");
    name.ends_with(".icd") || (name.ends_with(".json") && (is_in_place || name.contains("_icd")))
}

/// Tests are a third of the code of scientific packages, and applications do not import them.
fn is_installed_test(path: &str) -> bool {
    let Some((_, inside)) = path.split_once("/lib/python") else { return false };
    let is_test = path::file_name(path).starts_with("test_");
    (is_test && inside.contains("/tests/")) || inside.split('/').nth(1) == Some("test")
}

fn shell_text(bytes: &[u8]) -> String {
    ScriptText::keep(bytes, bytes.len() as u64 > limits::SCRIPT_BYTES)
}

/// Whether a text of any name looks like something to give to `sh`. Its first line has to be a
/// command that only a script starts with. Near the root, where such scripts are put, any command
/// will do if the text is no longer than its head.
fn starts_as_commands(path: &str, size: u64, head: &[u8]) -> bool {
    const OPENERS: [&str; 8] = ["exec ", "set -", "cd ", "source ", ". /", "echo ", "if [", "./"];
    let name = path::file_name(path);
    if name.starts_with('.') || path::split_soname(name).is_some() {
        return false;
    }
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let Some(line) = lines.find(|line| !line.is_empty() && !line.starts_with(b"#")) else {
        return false;
    };
    let is_near_root = path.matches('/').count() <= 4 && !path.starts_with("/etc/");
    let is_name_byte = |byte: &u8| byte.is_ascii_lowercase() || b"/$_-".contains(byte);
    let is_command = line.iter().take_while(|byte| **byte != b' ').take(8).all(is_name_byte);
    let exports = line.starts_with(b"export ") && line.get(7).is_some_and(u8::is_ascii_uppercase);
    OPENERS.iter().any(|opener| line.starts_with(opener.as_bytes()))
        || exports
        || (is_near_root && is_command && size <= HEAD_BYTES)
}

fn starts_with_any(line: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| line.starts_with(prefix))
}

fn is_all_comments(bytes: &[u8]) -> bool {
    bytes
        .split(|&byte| byte == b'\n')
        .all(|line| line.trim_ascii().first().is_none_or(|b| *b == b'#'))
}

fn may_be_shell(bytes: &[u8]) -> bool {
    let has = |mark: &str| memmem::find(bytes, mark.as_bytes()).is_some();
    let assigns = |line: &[u8]| {
        let name = line.iter().take_while(|b| b.is_ascii_alphanumeric() || **b == b'_').count();
        name > 0 && line.get(name) == Some(&b'=')
    };
    ["PATH=", "export ", "exec ", "source ", "() {", "(){", "()\n{"].into_iter().any(has)
        || bytes.split(|&byte| byte == b'\n').any(assigns)
}

/// Without an extension, and not shouted as `README` and `LICENSE` are.
fn is_plain_name(name: &str) -> bool {
    let name = name.trim_start_matches('.');
    name.ends_with(".env") || (!name.contains('.') && name.bytes().any(|b| b.is_ascii_lowercase()))
}

/// Whether a package's claim to this path can matter. A top-level `__init__.py` or a `package.json`
/// stands for the source around it.
fn may_be_loaded(path: &str) -> bool {
    const INERT: [&str; 16] = [
        "py", "pyc", "pyi", "h", "hpp", "cuh", "gz", "mo", "html", "png", "svg", "txt", "json",
        "rst", "md", "js",
    ];
    let is_inert = path.rsplit_once('.').is_some_and(|(_, extension)| INERT.contains(&extension));
    let in_site = path::below_site(path).unwrap_or(path);
    let depth = in_site.bytes().filter(|&byte| byte == b'/').count();
    let is_top_module =
        path.ends_with(".py") && (depth == 0 || (depth <= 2 && path.ends_with("/__init__.py")));
    let is_documentation = path.contains("share/doc/") || path.contains("share/man/");
    is_top_module
        || path.ends_with("/package.json")
        || path.contains("bin/")
        || !(is_inert || is_documentation)
}

/// Rewritten as `Name:`, `Version:`, `Channel:`, `Depends:` and `File:` lines.
fn conda_record(bytes: &[u8]) -> Content {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Record {
        name: String,
        version: String,
        channel: Option<String>,
        depends: Vec<String>,
        files: Vec<String>,
    }
    let Ok(record) = serde_json::from_slice::<Record>(bytes) else {
        return Content::Data(DataKind::Text);
    };
    let mut text = format!("Name: {}\nVersion: {}\n", record.name, record.version);
    // Any other channel's address may hold a token.
    if record.channel.is_some_and(|channel| channel.contains("conda-forge")) {
        text += "Channel: conda-forge\n";
    }
    record.depends.iter().for_each(|depend| text.extend(["Depends: ", depend, "\n"]));
    record
        .files
        .iter()
        .filter(|file| may_be_loaded(file))
        .for_each(|file| text.extend(["File: ", file, "\n"]));
    Content::Text(text.into())
}

/// Rewritten as `Name:`, `Version:` and `File:` lines, with a blank line after each package.
fn rpm_records(bytes: &[u8]) -> Content {
    let Some(packages) = rpm::read(bytes) else { return Content::Data(DataKind::Other) };
    let mut text = String::new();
    for package in packages {
        text.extend(["Name: ", &package.name, "\nVersion: ", &package.version, "\n"]);
        for file in package.files.iter().filter(|file| may_be_loaded(file)) {
            text.extend(["File: ", file, "\n"]);
        }
        text.push('\n');
    }
    Content::Text(text.into())
}

//! The calls that import a module or open a library.
//!
//! They are found by the last part of their name. A function that merely shares that name may
//! survive a failure, as SymPy's `import_module` does, so only the real ones can be sure.

use super::calls::Call;
use super::imports::Aliases;
use super::strings::is_word_byte;
use super::tokens::Token;
use crate::base::limits::PYTHON_NAME_BYTES;
use crate::base::text::decode;

pub enum Load {
    /// The module has leading dots if it is relative.
    Import {
        module: String,
        is_sure: bool,
    },
    ComputedImport,
    Open {
        is_sure: bool,
    },
}

/// `marks` must find every name that this accepts.
#[derive(Clone, Copy)]
pub enum Loader {
    ImportModule,
    BuiltinImport,
    RunModule,
    RunPath,
    SpecFromFile,
    Open,
}

impl Loader {
    /// Goes by the last part of a dotted name.
    pub fn named(name: &[u8]) -> Option<Self> {
        match name.rsplit(|&byte| byte == b'.').next()? {
            b"import_module" => Some(Self::ImportModule),
            b"__import__" => Some(Self::BuiltinImport),
            b"run_module" => Some(Self::RunModule),
            b"run_path" => Some(Self::RunPath),
            b"spec_from_file_location" => Some(Self::SpecFromFile),
            b"CDLL" | b"PyDLL" | b"LoadLibrary" | b"dlopen" | b"load_library" => Some(Self::Open),
            last => last.ends_with(b"_dynamic_lib").then_some(Self::Open),
        }
    }
}

pub fn classify(call: &Call, aliases: &Aliases) -> Option<Load> {
    let is_bare = call.callee.len() == 1 && !call.is_attribute;
    let imported = if is_bare { aliases.imported(call.callee) } else { None };
    let loader = Loader::named(imported.as_ref().map_or(call.last_name().text, String::as_bytes))?;
    let name = aliases.resolve(call.callee);
    let is_literal =
        |position, keyword| call.argument(position, keyword).and_then(literal).is_some();
    let import = match loader {
        Loader::ImportModule => import_module(call, name == "importlib.import_module"),
        Loader::BuiltinImport => builtin_import(call),
        Loader::RunModule | Loader::RunPath if !name.starts_with("runpy.") => return None,
        // The module runs as `__main__`, and a package by its `__main__.py`, so it is no import.
        Loader::RunModule => {
            let module = call.argument(0, "mod_name").and_then(module_name);
            module.map(|module| Load::Import { module, is_sure: false })
        }
        // It is the path that names what these two load.
        Loader::RunPath if is_literal(0, "path_name") => return None,
        Loader::SpecFromFile if is_literal(1, "location") => return None,
        Loader::RunPath | Loader::SpecFromFile => None,
        Loader::Open => return open(call, &name, aliases),
    };
    Some(import.unwrap_or(Load::ComputedImport))
}

fn open(call: &Call, name: &str, aliases: &Aliases) -> Option<Load> {
    let mut parts = name.rsplit('.');
    let is_sure = match (parts.next()?, parts.next()) {
        (_, Some("windll" | "oledll" | "kernel32" | "win32api")) => return None,
        ("CDLL" | "PyDLL", owner) => matches!(owner, None | Some("ctypes")),
        ("LoadLibrary", owner) => matches!(owner, Some("cdll" | "pydll")),
        ("load_library", owner) => matches!(owner, Some("ops" | "classes" | "ctypeslib")),
        // C's own `dlopen`, called through ctypes, returns null where cffi's raises.
        ("dlopen", Some(owner)) => owner.to_ascii_lowercase().contains("ffi"),
        ("dlopen", None) => call.is_method_of_new("FFI"),
        _ => aliases.imported(call.callee).is_some(),
    };
    Some(Load::Open { is_sure })
}

fn import_module(call: &Call, is_sure: bool) -> Option<Load> {
    let module = module_name(call.argument(0, "name")?)?;
    let relative = module.trim_start_matches('.');
    let level = module.len() - relative.len();
    if level == 0 {
        return Some(Load::Import { module, is_sure });
    }
    match call.argument(1, "package")? {
        [package] if package.is("__package__") => Some(Load::Import { module, is_sure }),
        // One dot works only in a package, where the two names are equal. What more dots mean
        // depends on whether this file is an `__init__.py`.
        [package] if package.is("__name__") => {
            Some(Load::Import { module, is_sure: is_sure && level == 1 })
        }
        package => {
            let package = module_name(package)?;
            let base = package.rsplitn(level, '.').nth(level - 1)?;
            let module =
                if relative.is_empty() { base.into() } else { format!("{base}.{relative}") };
            Some(Load::Import { module, is_sure })
        }
    }
}

/// The names of `fromlist` are left out, as one that is missing is no error.
fn builtin_import(call: &Call) -> Option<Load> {
    let module = module_name(call.argument(0, "name")?)?;
    let level = match call.argument(4, "level") {
        None => 0,
        Some([Token { text: [digit @ b'0'..=b'9'], .. }]) => usize::from(digit - b'0'),
        Some(_) => return None,
    };
    Some(Load::Import { module: ".".repeat(level) + &module, is_sure: true })
}

fn literal<'a>(argument: &[Token<'a>]) -> Option<&'a [u8]> {
    let [only] = argument else { return None };
    only.literal()
}

fn module_name(argument: &[Token]) -> Option<String> {
    let name = literal(argument)?;
    let is_name = (1..=PYTHON_NAME_BYTES).contains(&name.len())
        && name.iter().all(|&byte| is_word_byte(byte) || matches!(byte, b'.' | b'-'));
    is_name.then(|| decode(name))
}

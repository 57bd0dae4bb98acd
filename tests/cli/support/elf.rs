//! Describes an ELF file; `link` has the real linker make it.

use std::fmt;

use super::link;

pub const GLIBC_LOADER: &str = "/lib64/ld-linux-x86-64.so.2";
pub const MUSL_LOADER: &str = "/lib/ld-musl-x86_64.so.1";

/// An x86-64 ELF file that really runs: it uses every import as it starts, and a program
/// then exits with 0. A `Layer` takes it as it is, without `build`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Elf {
    pub(super) kind: Kind,
    pub(super) soname: Option<String>,
    pub(super) needed: Vec<String>,
    pub(super) rpath: Option<String>,
    pub(super) runpath: Option<String>,
    pub(super) versions: Vec<String>,
    pub(super) exports: Vec<Export>,
    pub(super) imports: Vec<Import>,
    pub(super) sections: Vec<(String, Vec<u8>)>,
    pub(super) source: String,
    pub(super) link_args: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    #[default]
    Shared,
    Static,
    Program {
        interpreter: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum SymbolType {
    Function,
    Data,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Export {
    /// In the assembler's notation: `name`, `name@@DEFAULT` or `name@HIDDEN`.
    pub name: String,
    pub symbol_type: SymbolType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Import {
    /// `name` or `name@VERSION`.
    pub name: String,
    pub symbol_type: SymbolType,
    /// The library that the version is asked of.
    pub library: Option<String>,
    pub weak: bool,
}

impl Elf {
    pub fn library(soname: &str) -> Self {
        Self { soname: Some(soname.into()), ..Self::default() }
    }

    /// A shared object without a soname, like a Python extension.
    pub fn module() -> Self {
        Self::default()
    }

    /// A position-independent program for glibc's loader.
    pub fn program() -> Self {
        Self::default().interpreter(GLIBC_LOADER)
    }

    pub fn static_program() -> Self {
        Self { kind: Kind::Static, ..Self::default() }
    }

    pub fn interpreter(self, path: &str) -> Self {
        Self { kind: Kind::Program { interpreter: path.into() }, ..self }
    }

    /// Adds a `DT_NEEDED` entry. No such file has to exist.
    pub fn needs(mut self, library: &str) -> Self {
        if !self.needed.iter().any(|name| name == library) {
            self.needed.push(library.into());
        }
        self
    }

    pub fn rpath(self, directories: &str) -> Self {
        Self { rpath: Some(directories.into()), ..self }
    }

    pub fn runpath(self, directories: &str) -> Self {
        Self { runpath: Some(directories.into()), ..self }
    }

    pub fn defines(self, function: &str) -> Self {
        self.export(function.into(), SymbolType::Function)
    }

    pub fn defines_data(self, variable: &str) -> Self {
        self.export(variable.into(), SymbolType::Data)
    }

    /// Defines `function@@version`, the default version.
    pub fn defines_versioned(self, function: &str, version: &str) -> Self {
        self.defines_version(version).export(format!("{function}@@{version}"), SymbolType::Function)
    }

    /// Defines `function@version`, as a library does to keep old programs working.
    pub fn defines_compat(self, function: &str, version: &str) -> Self {
        self.defines_version(version).export(format!("{function}@{version}"), SymbolType::Function)
    }

    /// Defines a version, with or without symbols in it.
    pub fn defines_version(mut self, version: &str) -> Self {
        if !self.versions.iter().any(|name| name == version) {
            self.versions.push(version.into());
        }
        self
    }

    /// Calls a function through the PLT, so it is bound lazily unless `bind_now` is set.
    pub fn calls(self, function: &str) -> Self {
        self.import(function.into(), SymbolType::Function, None, false)
    }

    /// Calls a function only if something defines it.
    pub fn calls_weak(self, function: &str) -> Self {
        self.import(function.into(), SymbolType::Function, None, true)
    }

    /// Calls `function@version`, and so needs `library`.
    pub fn calls_versioned(self, function: &str, version: &str, library: &str) -> Self {
        let name = format!("{function}@{version}");
        self.needs(library).import(name, SymbolType::Function, Some(library), false)
    }

    /// The symbol is weak, but the need for its version is not.
    pub fn calls_weak_versioned(self, function: &str, version: &str, library: &str) -> Self {
        let name = format!("{function}@{version}");
        self.needs(library).import(name, SymbolType::Function, Some(library), true)
    }

    /// Reads a variable: by copy relocation in a program that needs any library, else by the GOT.
    pub fn reads(self, variable: &str) -> Self {
        self.import(variable.into(), SymbolType::Data, None, false)
    }

    pub fn bind_now(self) -> Self {
        self.link_arg("-Wl,-z,now")
    }

    pub fn exec_stack(self) -> Self {
        self.link_arg("-Wl,-z,execstack")
    }

    /// Puts a C string in `.rodata`.
    pub fn string(self, text: &str) -> Self {
        self.section(".rodata", format!("\0{text}\0"))
    }

    /// Appends to a read-only section. One whose name starts with `.note` becomes a note.
    pub fn section(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.sections.push((name.into(), bytes.into()));
        self
    }

    /// Compiles C code into the file.
    pub fn source(mut self, code: &str) -> Self {
        self.source.extend([code, "\n"]);
        self
    }

    /// Adds an argument for `cc`, such as `-Wl,-z,nodefaultlib`.
    pub fn link_arg(mut self, argument: &str) -> Self {
        self.link_args.push(argument.into());
        self
    }

    pub fn build(&self) -> Vec<u8> {
        link::build(self)
    }

    pub(super) fn export(mut self, name: String, symbol_type: SymbolType) -> Self {
        if !self.exports.iter().any(|export| export.name == name) {
            self.exports.push(Export { name, symbol_type });
        }
        self
    }

    fn import(
        mut self,
        name: String,
        symbol_type: SymbolType,
        library: Option<&str>,
        weak: bool,
    ) -> Self {
        if !self.imports.iter().any(|import| import.name == name) {
            self.imports.push(Import { name, symbol_type, library: library.map(Into::into), weak });
        }
        self
    }
}

impl From<Elf> for Vec<u8> {
    fn from(elf: Elf) -> Self {
        elf.build()
    }
}

impl From<&Elf> for Vec<u8> {
    fn from(elf: &Elf) -> Self {
        elf.build()
    }
}

/// One line, for failure messages.
impl fmt::Display for Elf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let import = |import: &Import| import.name.clone() + if import.weak { "?" } else { "" };
        let fields = [
            ("soname", Vec::from_iter(self.soname.clone())),
            ("needs", self.needed.clone()),
            ("rpath", Vec::from_iter(self.rpath.clone())),
            ("runpath", Vec::from_iter(self.runpath.clone())),
            ("versions", self.versions.clone()),
            ("defines", self.exports.iter().map(|export| export.name.clone()).collect()),
            ("uses", self.imports.iter().map(import).collect()),
            ("linked with", self.link_args.clone()),
        ];
        write!(f, "ELF")?;
        for (label, values) in fields.iter().filter(|(_, values)| !values.is_empty()) {
            write!(f, " {label} [{}]", values.join(" "))?;
        }
        Ok(())
    }
}

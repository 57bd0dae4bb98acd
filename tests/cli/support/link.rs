//! Turns an `Elf` into bytes with `cc`. The code is assembly, which builds in half the time of C.

use std::collections::HashMap;
use std::fs;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use super::elf::{Elf, Import, Kind, SymbolType};
use super::run::tool;

const DT_RPATH: u64 = 15;
const DT_AUDIT: u64 = 0x6fff_fefc;

pub fn build(elf: &Elf) -> Vec<u8> {
    static BUILT: LazyLock<Mutex<HashMap<Elf, Vec<u8>>>> = LazyLock::new(Mutex::default);
    if let Some(bytes) = BUILT.lock().unwrap().get(elf) {
        return bytes.clone();
    }
    let bytes = link(elf);
    BUILT.lock().unwrap().insert(elf.clone(), bytes.clone());
    bytes
}

fn link(elf: &Elf) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(&directory).env_remove("LD_RUN_PATH");
    cc.args(["-nostdlib", "-fno-use-linker-plugin", "-s", "-o", "out", "main.s"]);
    // Spelled out because the defaults differ between distributions.
    cc.arg("-Wl,--no-as-needed,--build-id=none,-z,lazy,-z,noexecstack,-z,noseparate-code");
    write("main.s", assembly(elf).as_bytes());
    for (index, (_, bytes)) in elf.sections.iter().enumerate() {
        write(&format!("section{index}"), bytes);
    }
    if !elf.source.is_empty() {
        write("extra.c", elf.source.as_bytes());
        cc.args(["-fPIC", "-fno-builtin", "-fno-stack-protector", "extra.c"]);
    }
    for (index, library) in elf.needed.iter().enumerate() {
        let name = format!("needed{index}.so");
        write(&name, &stand_in(elf, library).build());
        cc.arg(name);
    }
    if !elf.versions.is_empty() {
        write("versions", version_script(&elf.versions).as_bytes());
        cc.arg("-Wl,--version-script=versions");
    }
    match &elf.kind {
        Kind::Shared => cc.arg("-shared"),
        Kind::Static => cc.arg("-static"),
        Kind::Program { interpreter } => cc
            .args(["-pie", "-rdynamic", "-Wl,--unresolved-symbols=ignore-all"])
            .args(["-Xlinker", &format!("--dynamic-linker={interpreter}")]),
    };
    for option in dynamic_options(elf) {
        cc.args(["-Xlinker", &option]);
    }
    tool(cc.args(&elf.link_args));

    let mut bytes = fs::read(directory.path().join("out")).unwrap();
    if elf.rpath.is_some() && elf.runpath.is_some() {
        let tag = bytes.chunks_exact_mut(8).find(|word| **word == DT_AUDIT.to_le_bytes());
        tag.unwrap().copy_from_slice(&DT_RPATH.to_le_bytes());
    }
    bytes
}

fn dynamic_options(elf: &Elf) -> Vec<String> {
    let mut options = match (&elf.rpath, &elf.runpath) {
        (None, None) => vec![],
        (Some(rpath), None) => vec!["--disable-new-dtags".into(), format!("-rpath={rpath}")],
        (rpath, Some(runpath)) => {
            let mut options = vec!["--enable-new-dtags".into(), format!("-rpath={runpath}")];
            // Only old linkers write both tags, so the RPATH travels under another until `link` ends.
            options.extend(rpath.iter().map(|rpath| format!("--audit={rpath}")));
            options
        }
    };
    options.extend(elf.soname.iter().map(|soname| format!("-soname={soname}")));
    options
}

/// What `elf` is linked against in place of `library`. The first one also gets the unversioned
/// imports, which gives those a type and lets a program copy its variables.
fn stand_in(elf: &Elf, library: &str) -> Elf {
    let provides = |import: &&Import| import.library.as_ref().unwrap_or(&elf.needed[0]) == library;
    let mut stand_in = Elf::library(library);
    for import in elf.imports.iter().filter(provides) {
        stand_in = match import.name.split_once('@') {
            Some((function, version)) => stand_in.defines_compat(function, version),
            None => stand_in.export(import.name.clone(), import.symbol_type),
        };
    }
    stand_in
}

fn version_script(versions: &[String]) -> String {
    versions.iter().map(|version| format!("{version} {{ local: alias.*; }};\n")).collect()
}

fn assembly(elf: &Elf) -> String {
    let mut text = String::new();
    for (index, export) in elf.exports.iter().enumerate() {
        let label = label(&export.name, format!("alias.export{index}"), &mut text);
        let (section, symbol_type, body) = match export.symbol_type {
            SymbolType::Function => (".text", "function", "ret"),
            SymbolType::Data => (".data", "object", ".quad 1"),
        };
        text += &format!("{section}\n.globl {label}\n.type {label}, @{symbol_type}\n");
        text += &format!("{label}: {body}\n.size {label}, . - {label}\n");
    }
    for (index, (name, _)) in elf.sections.iter().enumerate() {
        let alignment = if name.starts_with(".note") { 4 } else { 8 };
        text += &format!(".section {name}, \"a\"\n.balign {alignment}\n");
        text += &format!(".incbin \"section{index}\"\n");
    }
    let uses = use_imports(elf);
    if elf.kind != Kind::Shared {
        text += &format!(".text\n.globl _start\n_start:\n{uses}");
        text += "mov $231, %eax\nxor %edi, %edi\nsyscall\n"; // exit_group(0)
    } else if !uses.is_empty() {
        text += &format!(".text\nconstructor:\npush %rax\n{uses}pop %rax\nret\n");
        text += ".section .init_array, \"aw\"\n.balign 8\n.quad constructor\n";
    }
    text
}

fn use_imports(elf: &Elf) -> String {
    let copies_data = elf.kind != Kind::Shared && !elf.needed.is_empty();
    let mut text = String::new();
    for (index, import) in elf.imports.iter().enumerate() {
        let label = label(&import.name, format!("alias.import{index}"), &mut text);
        let address = format!("mov {label}@GOTPCREL(%rip), %rax");
        text += &match import.symbol_type {
            SymbolType::Function if import.weak => {
                format!(".weak {label}\n{address}\ntest %rax, %rax\njz 1f\ncall *%rax\n1:\n")
            }
            SymbolType::Function => format!("call {label}@PLT\n"),
            SymbolType::Data if copies_data => format!("mov {label}(%rip), %al\n"),
            SymbolType::Data => format!("{address}\nmov (%rax), %al\n"),
        };
    }
    text
}

/// A versioned name cannot be written in an instruction, so it goes by `alias`.
fn label(name: &str, alias: String, text: &mut String) -> String {
    if !name.contains('@') {
        return name.into();
    }
    *text += &format!(".symver {alias}, {name}\n");
    alias
}

//! One walk over the tree, for everything that is later looked up by name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::tables::Tables;
use facts::base::path;
use facts::elf::{Abi, Object, SymbolHash};
use facts::image::{Content, Damage, Tree};

#[derive(Default)]
pub struct Survey {
    /// In path order, without the files that are not meant for this image.
    pub files: Vec<ElfFile>,
    pub elf_count: usize,
    pub damaged: Vec<(String, Arc<Damage>)>,
    /// `.dist-info` and `.egg-info` directories.
    pub wheel_records: Vec<String>,
    /// Directories named `site-packages`, `dist-packages` or `lib-dynload`.
    pub module_dirs: Vec<String>,
    pub conda_prefixes: Vec<String>,
    /// The directories in which gems are installed.
    pub gem_homes: Vec<String>,
    /// The directories of R's installed packages.
    pub r_packages: Vec<String>,
    /// The `.jl` files in directories named `src`.
    pub julia_sources: Vec<String>,
    /// The directories that hold kernels of rocBLAS or its kin.
    pub tensile_dirs: BTreeSet<String>,
    /// Every file and link that is named like a library or leads to one, by stem.
    names: BTreeMap<String, Vec<String>>,
}

pub struct ElfFile {
    pub path: String,
    pub object: Arc<Object>,
    pub is_executable: bool,
}

impl Survey {
    pub fn new(tree: &Tree, tables: &Tables) -> Self {
        let mut survey = Self::default();
        let is_foreign = |path: &str| {
            tables.extras.iter().any(|extras| extras.foreign && extras.files.matches(path))
        };
        tree.walk(|path, node| {
            let name = path::file_name(path);
            if node.is_directory() {
                let (list, path) = match name {
                    "site-packages" | "dist-packages" | "lib-dynload" => {
                        (&mut survey.module_dirs, path)
                    }
                    "conda-meta" => (&mut survey.conda_prefixes, path::parent(path)),
                    "specifications" => (&mut survey.gem_homes, path::parent(path)),
                    "Meta" if node.child("package.rds").is_some() => {
                        (&mut survey.r_packages, path::parent(path))
                    }
                    _ if name.ends_with(".dist-info") || name.ends_with(".egg-info") => {
                        (&mut survey.wheel_records, path)
                    }
                    _ => return,
                };
                list.extend((!is_foreign(&format!("{path}/."))).then(|| path.to_owned()));
                return;
            }
            if name.ends_with(".jl") && path::parent(path).ends_with("/src") {
                survey.julia_sources.push(path.to_owned());
            }
            if name.starts_with("TensileLibrary") {
                survey.tensile_dirs.insert(path::parent(path).to_owned());
            }
            let is_elf = matches!(node.content(), Some(Content::Elf(_) | Content::DamagedElf(_)));
            survey.elf_count += usize::from(is_elf);
            if !(is_elf || name.contains(".so")) || is_foreign(path) {
                return;
            }
            let soname = node.object().and_then(|object| object.soname.as_deref());
            let mut stems: Vec<_> =
                [Some(name), soname].into_iter().flatten().map(path::library_stem).collect();
            stems.dedup();
            stems.into_iter().for_each(|stem| {
                survey.names.entry(stem.to_owned()).or_default().push(path.to_owned())
            });
            match node.content() {
                Some(Content::Elf(object)) => {
                    let is_executable = node.access.is_executable();
                    survey.files.push(ElfFile {
                        path: path.to_owned(),
                        object: Arc::clone(object),
                        is_executable,
                    });
                }
                Some(Content::DamagedElf(damage)) => {
                    survey.damaged.push((path.to_owned(), Arc::clone(damage)))
                }
                _ => {}
            }
        });
        survey
    }

    /// Files and links for any version of the library that `name` is a name of.
    pub fn kin(&self, name: &str) -> &[String] {
        self.names.get(path::library_stem(path::file_name(name))).map_or(&[], Vec::as_slice)
    }

    /// Of those, the first that has exactly this name.
    pub fn any_named(&self, name: &str) -> Option<&String> {
        self.kin(name).iter().find(|file| path::file_name(file) == name)
    }

    /// Whether the image has the library under its own name, rather than bundled and renamed.
    pub fn has_stem(&self, stem: &str) -> bool {
        self.kin(stem).iter().any(|path| {
            path::split_soname(path::file_name(path)).is_some_and(|(own, _)| own == stem)
        })
    }

    pub fn anyone_defines(&self, symbol: SymbolHash) -> bool {
        self.files.iter().any(|file| file.object.exports.has_any_version(symbol))
    }

    pub fn commonest_abi(&self) -> Abi {
        let mut counts: FxHashMap<Abi, usize> = FxHashMap::default();
        let loadable =
            self.files.iter().filter(|file| file.object.is_program() || file.object.is_library());
        loadable.for_each(|file| *counts.entry(file.object.abi).or_default() += 1);
        let commonest =
            counts.into_iter().max_by_key(|(abi, count)| (*count, abi.machine, abi.name()));
        commonest.map(|(abi, _)| abi).or_else(|| Abi::from_oci("amd64")).unwrap_or_default()
    }
}

//! Mounts the host's driver into the tree, as the chosen runtime would.

use std::sync::Arc;

use crate::base::path;
use crate::elf::{Abi, Object, VersionNeed};
use crate::host::{HostLibrary, Target};
use crate::image::{Content, NodeKind, Tree};
use crate::loader::ldcache::Cache;
use crate::loader::{Environ, Glibc, ldconfig, musl_path_file};
use crate::tables::{Capability, Placement, Runtime, RuntimeRow, Tables};

pub const CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES";
pub const CUDA_DRIVER: &str = "libcuda.so.1";

/// The capabilities that the hook grants; `Err` holds a word at which it aborts.
pub fn capabilities(environ: &Environ) -> Result<Vec<Capability>, String> {
    let is_legacy_image =
        !environ.var("CUDA_VERSION").is_empty() && environ.var("NVIDIA_REQUIRE_CUDA").is_empty();
    let listed = match environ.vars.get(CAPABILITIES).map(String::as_str) {
        None if is_legacy_image => "all",
        None | Some("") => "utility,compute",
        Some(listed) => listed,
    };
    let words: Vec<_> = listed.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    if words.contains(&"all") || !crate::base::text::is_known(listed) {
        return Ok(Capability::ALL.map(|(capability, _)| capability).into());
    }
    let known = |word: &&str| {
        Capability::ALL.iter().find(|(_, name)| name == word).map(|(capability, _)| *capability)
    };
    words.iter().map(|word| known(word).ok_or_else(|| (*word).to_owned())).collect()
}

pub struct Mount<'a> {
    pub tables: &'a Tables,
    pub target: &'a Target,
    pub runtime: &'a RuntimeRow,
    pub abi: Abi,
}

impl Mount<'_> {
    pub fn directory(&self, tree: &Tree) -> Option<String> {
        let triplet = self.abi.architecture().map(|architecture| architecture.triplet);
        Some(match (self.runtime.places.as_ref()?, triplet) {
            (Placement::Directory(dir), _) => dir.clone(),
            (Placement::System, Some(triplet)) if tree.exists("/etc/debian_version") => {
                format!("/usr/lib/{triplet}")
            }
            (Placement::System, _) => "/usr/lib64".to_owned(),
        })
    }

    pub fn apply(&self, tree: &mut Tree, environ: &Environ) {
        let Some(dir) = self.directory(tree) else { return };
        let glibc = Glibc::of_tree(tree, self.abi);
        let granted = capabilities(environ)
            .unwrap_or_else(|_| vec![Capability::Utility, Capability::Compute]);
        let mut names = Vec::new();
        for library in
            self.libraries().iter().filter(|library| self.delivers(&library.soname, &granted))
        {
            let stem = path::library_stem(&library.soname);
            let bare = format!("{stem}.so");
            // `ldconfig` links the soname to the highest version, which may be the image's.
            let file = match &self.target.driver {
                _ if !self.runtime.rebuilds_cache || self.runtime.name == Runtime::Wsl2 => {
                    library.soname.clone()
                }
                Some(driver) => format!("{bare}.{}", driver.version),
                None => format!("{}.host", library.soname),
            };
            tree.add(
                &path::join(&dir, &file),
                NodeKind::File(Content::Elf(Arc::new(self.stand_in(library)))),
            );
            let is_linked = self.runtime.links.matches(&bare)
                || (library.has_bare_name && !self.runtime.reads_capabilities);
            if is_linked {
                tree.add(
                    &path::join(&dir, &bare),
                    NodeKind::Symlink(library.soname.as_str().into()),
                );
            }
            names.extend([library.soname.clone(), bare]);
        }
        if !self.runtime.rebuilds_cache {
            return;
        }
        match glibc {
            Some(glibc) if self.target.runtime.is_some() => {
                ldconfig::run(tree, &glibc, std::slice::from_ref(&dir))
            }
            // The image should also work where nothing mends its cache, so only the driver is added.
            glibc => {
                let mut cache = Cache::default();
                ldconfig::scan(
                    tree,
                    &dir,
                    None,
                    &|key| names.iter().any(|name| name == key),
                    &mut cache,
                );
                if let Some(glibc) = glibc {
                    for (name, entries) in &glibc.cache().0 {
                        cache.0.entry(name.clone()).or_default().extend_from_slice(entries);
                    }
                    ldconfig::write(tree, &glibc, &cache);
                }
            }
        }
        for file in tree.glob("/lib/ld-musl-*.so.1").iter().map(|loader| musl_path_file(loader)) {
            let dirs =
                format!("{}:{dir}", tree.text(&file).unwrap_or("/lib:/usr/local/lib:/usr/lib"));
            tree.add(&file, NodeKind::File(Content::Text(dirs.into())));
        }
    }

    fn delivers(&self, soname: &str, granted: &[Capability]) -> bool {
        let runtime = self.runtime;
        let Some(row) = self.tables.driver_library(soname) else {
            return runtime.also.iter().any(|name| name == soname);
        };
        let is_granted = row
            .capability
            .is_some_and(|needed| granted.iter().any(|granted| granted.brings(needed)));
        runtime.libraries.as_ref().is_none_or(|names| names.matches(soname))
            && !runtime.leaves_out.matches(soname)
            && (is_granted || !runtime.reads_capabilities)
    }

    /// Those of the host's profile, or else of the tables.
    fn libraries(&self) -> Vec<HostLibrary> {
        if !self.target.libraries.is_empty() {
            return self.target.libraries.clone();
        }
        let mut libraries = Vec::new();
        for row in &self.tables.driver_libraries {
            for soname in &row.sonames {
                let soname = match &self.target.driver {
                    _ if !soname.ends_with(".so") => soname.clone(),
                    Some(driver) => format!("{soname}.{}", driver.version),
                    None => continue,
                };
                let mut library = HostLibrary { soname, ..HostLibrary::default() };
                if self.target.is_stated() {
                    library.needs =
                        row.needs.iter().cloned().chain(["libc.so.6".to_owned()]).collect();
                    library.glibc = row.glibc.clone();
                }
                libraries.push(library);
            }
        }
        libraries
    }

    fn stand_in(&self, library: &HostLibrary) -> Object {
        let symbols = self.tables.driver_library(&library.soname).map(|row| row.symbols.clone());
        let need = |version| VersionNeed {
            file: "libc.so.6".to_owned(),
            name: format!("GLIBC_{version}"),
            is_weak: false,
        };
        Object {
            abi: self.abi,
            is_dynamic: true,
            soname: Some(library.soname.clone()),
            // Its needs among the driver's own libraries are the runtime's to meet.
            needed: library
                .needs
                .iter()
                .filter(|name| self.tables.driver_library(name).is_none())
                .cloned()
                .collect(),
            version_needs: library.glibc.iter().map(need).collect(),
            stand_in: Some(
                symbols.unwrap_or_else(|| {
                    ["gl*", "egl*", "cl[A-Z]*", "_*gl*"].map(str::to_owned).into()
                }),
            ),
            ..Object::default()
        }
    }
}

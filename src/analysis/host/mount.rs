//! Mounts the host's driver into the tree, as the chosen runtime would.

use std::sync::Arc;

use crate::host::compat::{COMPAT_DIR, Compat};
use crate::host::machine::is_system_dir;
use crate::host::{HostLibrary, HostMpi, Target};
use crate::tables::{Capability, Placement, Precedence, RuntimeRow, Tables, Vendor};
use facts::base::path;
use facts::elf::{Abi, Object};
use facts::image::{Content, NodeKind, Tree};
use loader::ldcache::Cache;
use loader::{Environ, Glibc, LIBRARY_PATH, ldconfig, musl_path_file};

pub const CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES";
pub const VISIBLE_DEVICES: &str = "NVIDIA_VISIBLE_DEVICES";
pub const CUDA_DRIVER: &str = "libcuda.so.1";

/// Whether the runtime mounts anything for a container with these variables.
pub fn is_asked(runtime: &RuntimeRow, environ: &Environ) -> bool {
    !runtime.must_be_asked || !matches!(environ.var(VISIBLE_DEVICES), "" | "void")
}

/// The capabilities that the hook grants; `Err` holds a word at which it aborts.
pub fn capabilities(runtime: &RuntimeRow, environ: &Environ) -> Result<Vec<Capability>, String> {
    let is_legacy_image =
        !environ.var("CUDA_VERSION").is_empty() && environ.var("NVIDIA_REQUIRE_CUDA").is_empty();
    let listed = match environ.vars.get(CAPABILITIES).map(String::as_str) {
        None | Some("") if runtime.must_be_asked => "utility",
        None if is_legacy_image => "all",
        None | Some("") => "utility,compute",
        Some(listed) => listed,
    };
    let words: Vec<_> = listed.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
    if words.contains(&"all") || !facts::base::text::is_known(listed) {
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

/// What a mount did, beyond the files that it added.
#[derive(Default)]
pub struct Mounted {
    /// The image's own, if the runtime has put it before the host's driver.
    pub compat: Option<Compat>,
    /// The image's links at which the runtime gives up.
    pub obstacles: Vec<String>,
}

fn add_text(tree: &mut Tree, file: &str, text: &str) {
    tree.add(file, NodeKind::File(Content::Text(text.into())));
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

    pub fn apply(&self, tree: &mut Tree, environ: &Environ) -> Mounted {
        let (Some(dir), true) = (self.directory(tree), is_asked(self.runtime, environ)) else {
            return Mounted::default();
        };
        let driver = self.target.driver.as_ref();
        let compat = driver.and_then(|driver| Compat::chosen(tree, self.runtime, driver));
        let mut mounted = Mounted { compat, obstacles: Vec::new() };
        let granted = capabilities(self.runtime, environ)
            .unwrap_or_else(|_| vec![Capability::Utility, Capability::Compute]);
        for library in &self.libraries() {
            if self.delivers(&library.soname, &granted) {
                self.add_library(tree, &dir, library, &mut mounted);
            }
        }
        for name in &self.runtime.mounts {
            let library = HostLibrary { soname: name.clone(), ..HostLibrary::default() };
            let object = Object { stand_in: Some(vec!["*".to_owned()]), ..self.stand_in(&library) };
            tree.add(&path::join(&dir, name), NodeKind::File(Content::Elf(Arc::new(object))));
        }
        for loader in &self.tables.icd_loaders {
            if self.runtime.manifests.contains(&loader.api)
                && self.delivers(&loader.library, &granted)
            {
                add_text(tree, &loader.manifest, &loader.library);
            }
        }
        if self.runtime.rebuilds_cache {
            self.rebuild_cache(tree, &dir, mounted.compat.is_some());
        }
        mounted
    }

    fn add_library(
        &self,
        tree: &mut Tree,
        dir: &str,
        library: &HostLibrary,
        mounted: &mut Mounted,
    ) {
        let runtime = self.runtime;
        let bare = format!("{}.so", path::library_stem(&library.soname));
        // `ldconfig` links the soname to the highest version, which may be the image's.
        let name = match &self.target.driver {
            _ if !runtime.rebuilds_cache || runtime.mounts_by_soname => library.soname.clone(),
            Some(driver) => format!("{bare}.{}", driver.version),
            None => format!("{}.host", library.soname),
        };
        let file = path::join(dir, &name);
        if runtime.refuses_links && tree.entry(&file).is_some_and(|it| it.link_target().is_some()) {
            mounted.obstacles.push(file.clone());
        }
        tree.add(&file, NodeKind::File(Content::Elf(Arc::new(self.stand_in(library)))));
        // The hook makes its links whatever the host has. Of the others, a profile knows best.
        let has_bare_name = match runtime.takes_bare_names() && !self.target.libraries.is_empty() {
            true => library.has_bare_name,
            false => runtime.links.matches(&bare),
        };
        if has_bare_name {
            tree.add(&path::join(dir, &bare), NodeKind::Symlink(library.soname.as_str().into()));
        }
    }

    fn rebuild_cache(&self, tree: &mut Tree, dir: &str, uses_compat: bool) {
        let mut first = Vec::new();
        match self.runtime.precedence {
            Precedence::First => {
                first.extend(uses_compat.then(|| COMPAT_DIR.to_owned()));
                first.push(dir.to_owned());
            }
            Precedence::Configured => self.configure(tree, dir, uses_compat),
        }
        let is_mounted = |name: &str| {
            self.tables.driver_library(name).is_some()
                || self.runtime.mounts.iter().any(|mounted| mounted == name)
        };
        match Glibc::of_tree(tree, self.abi) {
            Some(glibc) if self.target.runtime.is_some() => ldconfig::run(tree, &glibc, &first),
            // The image should also work where nothing mends its cache, so only the driver is added.
            Some(glibc) => ldconfig::run_for(tree, &glibc, &first, &is_mounted),
            None => ldconfig::scan(tree, dir, None, &is_mounted, &mut Cache::default()),
        }
        for file in tree.glob("/lib/ld-musl-*.so.1").iter().map(|loader| musl_path_file(loader)) {
            let dirs = tree.text(&file).unwrap_or("/lib:/usr/local/lib:/usr/lib");
            add_text(tree, &file, &format!("{dirs}:{dir}"));
        }
    }

    /// Writes the files that CDI's hooks write. Their names decide what the image can put first.
    fn configure(&self, tree: &mut Tree, dir: &str, uses_compat: bool) {
        if !tree.exists("/etc/ld.so.conf") {
            add_text(tree, "/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf");
        }
        if uses_compat {
            add_text(tree, "/etc/ld.so.conf.d/00-compat-host.conf", COMPAT_DIR);
        }
        let is_known = self.runtime.places == Some(Placement::System)
            || ldconfig::configured_dirs(tree).iter().any(|known| known == dir);
        let order = if is_known { "zz" } else { "00" };
        add_text(tree, &format!("/etc/ld.so.conf.d/{order}-nvcr-host.conf"), dir);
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
        if !self.target.libraries.is_empty() || self.runtime.vendor != Vendor::Nvidia {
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
                    // Each architecture's glibc begins at another version, and the rows are of x86's.
                    if self.abi.is_x86() {
                        library.glibc = row.glibc.clone();
                    }
                }
                libraries.push(library);
            }
        }
        libraries
    }

    fn stand_in(&self, library: &HostLibrary) -> Object {
        let symbols = self.tables.driver_library(&library.soname).map(|row| row.symbols.clone());
        if self.runtime.vendor == Vendor::Amd {
            return library.stand_in(self.abi, vec!["*".to_owned()]);
        }
        let graphics = || ["gl*", "egl*", "cl[A-Z]*", "_*gl*"].map(str::to_owned).into();
        let mut object = library.stand_in(self.abi, symbols.unwrap_or_else(graphics));
        // Its needs among the driver's own libraries are the runtime's to meet.
        object.needed.retain(|name| self.tables.driver_library(name).is_none());
        object
    }
}

/// Mounts the host's MPI and puts it first on the library path, as Apptainer's manual has its users do.
pub fn bind_mpi(mpi: &HostMpi, abi: Abi, tree: &mut Tree, environ: &mut Environ) {
    // Nobody mounts over the image's own system directory.
    let dir = if is_system_dir(&mpi.directory) { "/host/lib" } else { &mpi.directory };
    for library in &mpi.libraries {
        let symbols = ["*MPI*", "*mpi*", "opal_*", "orte_*"].map(str::to_owned).into();
        let object = Arc::new(library.stand_in(abi, symbols));
        tree.add(&path::join(dir, &library.soname), NodeKind::File(Content::Elf(object)));
    }
    environ.prepend(LIBRARY_PATH, dir);
}

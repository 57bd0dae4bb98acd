//! The tables in `rules/`: what is known of CUDA, ROCm, GPUs, runtimes and packages.
//!
//! Users add rows in the same format, so a new GPU needs no release. Their rows come first and win.

mod applications;
mod compilers;
mod condition;
mod cuda;
mod debian;
mod first_of;
mod forms;
pub(crate) mod gpu_name;
mod gpus;
mod hosts;
mod inventory;
mod languages;
mod lookup;
mod mpi;
mod older;
mod packages;
mod pattern;
mod platforms;
mod plugins;
mod providers;
mod rocm;
mod source;
mod spot;
mod starts;

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

pub use applications::{
    Argument, Manifest, ModuleProviders, PythonCommands, PythonHook, PythonLauncher,
    RemovedModules, SoughtLibraries, StandardModules, StandardNames, Toolbox,
};
pub use compilers::{NotOlder, Output, Tool, ToolNeed, ToolRow};
pub use condition::{Condition, Range, Surroundings};
pub use cuda::{Compat, Component, DriverFunctions, Family, Toolkit};
pub use debian::{Debian, DebianFile};
pub use first_of::FirstOf;
pub use forms::{
    ApplicationKind, ChosenPlugin, EnabledModules, Imports, Installs, Loads, PythonFiles, Requires,
    Setting, Stores, Writes,
};
pub use gpus::{Brand, Generation, GpuModel, Vendor};
pub use hosts::{
    Api, Capability, DriverLibrary, DriverPrograms, IcdLoader, Placement, Precedence, Runtime,
    RuntimeRow,
};
pub use inventory::{Frameworks, PackageCache};
pub use languages::{
    Interpreter, NamedPlugin, NodeAddons, PhpExtensions, ScriptServer, TaskRunner,
};
pub use mpi::{JobOutcome, MpiFamily, MpiLauncher, MpiLibrary, Pmi};
pub use packages::{Constant, GpuUse, LibraryRow, Opens, PackageRow, Twins, Variant};
pub use pattern::{Globs, Names};
pub use platforms::RunBy;
pub use plugins::{Extras, Plugin};
pub use providers::{DebianPackage, HomeInstall, LibraryProvider};
pub use rocm::{AmdChip, HipFallback, HipFormat, KernelFiles, RocmLibrary, Subdirectory};
pub use spot::{Base, Spot};
pub use starts::{Like, OptionPlaces, Starts, UserArgument};

const BUILT_IN: [(&str, &str); 23] = [
    ("applications.toml", include_str!("../../rules/applications.toml")),
    ("compilers.toml", include_str!("../../rules/compilers.toml")),
    ("cuda.toml", include_str!("../../rules/cuda.toml")),
    ("dlopen.toml", include_str!("../../rules/dlopen.toml")),
    ("driver.toml", include_str!("../../rules/driver.toml")),
    ("driver-functions.toml", include_str!("../../rules/driver-functions.toml")),
    ("gpus.toml", include_str!("../../rules/gpus.toml")),
    ("imports.toml", include_str!("../../rules/imports.toml")),
    ("inventory.toml", include_str!("../../rules/inventory.toml")),
    ("languages.toml", include_str!("../../rules/languages.toml")),
    ("launchers.toml", include_str!("../../rules/launchers.toml")),
    ("loads.toml", include_str!("../../rules/loads.toml")),
    ("modules.toml", include_str!("../../rules/modules.toml")),
    ("mpi.toml", include_str!("../../rules/mpi.toml")),
    ("platforms.toml", include_str!("../../rules/platforms.toml")),
    ("plugins.toml", include_str!("../../rules/plugins.toml")),
    ("providers.toml", include_str!("../../rules/providers.toml")),
    ("rocm.toml", include_str!("../../rules/rocm.toml")),
    ("runtimes.toml", include_str!("../../rules/runtimes.toml")),
    ("starts.toml", include_str!("../../rules/starts.toml")),
    ("stores.toml", include_str!("../../rules/stores.toml")),
    ("toolkits.toml", include_str!("../../rules/toolkits.toml")),
    ("writes.toml", include_str!("../../rules/writes.toml")),
];

macro_rules! tables {
    ($($field:ident: $row:ty = $key:literal,)*) => {
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Tables {
            $(#[serde(rename = $key)] pub $field: Vec<$row>,)*
        }

        impl Tables {
            /// Puts the other's rows after these.
            pub fn append(&mut self, other: Self) {
                $(self.$field.extend(other.$field);)*
            }
        }
    };
}

tables! {
    loads: Loads = "loads",
    imports: Imports = "imports",
    starts: Starts = "starts",
    requires: Requires = "requires",
    writes: Writes = "writes",
    stores: Stores = "stores",
    platforms: RunBy = "run_by",
    toolkits: Toolkit = "toolkit",
    families: Family = "family",
    components: Component = "component",
    driver_functions: DriverFunctions = "driver_functions",
    generations: Generation = "generation",
    gpus: GpuModel = "gpu",
    amd_chips: AmdChip = "amd_chip",
    hip_fallbacks: HipFallback = "hip_fallback",
    hip_formats: HipFormat = "hip_format",
    rocm_libraries: RocmLibrary = "rocm_library",
    driver_libraries: DriverLibrary = "driver_library",
    driver_programs: DriverPrograms = "driver_programs",
    runtimes: RuntimeRow = "runtime",
    compats: Compat = "compat",
    icd_loaders: IcdLoader = "icd_loader",
    packages: PackageRow = "package",
    tools: ToolRow = "tool",
    libraries: LibraryRow = "library",
    debian_packages: DebianPackage = "debian_package",
    library_providers: LibraryProvider = "library_provider",
    home_installs: HomeInstall = "home_install",
    twins: Twins = "twins",
    plugins: Plugin = "plugin",
    extras: Extras = "extras",
    python_launchers: PythonLauncher = "python_launcher",
    python_commands: PythonCommands = "python_commands",
    python_hooks: PythonHook = "python_hook",
    standard_names: StandardNames = "standard_names",
    removed_modules: RemovedModules = "removed_modules",
    module_providers: ModuleProviders = "module_providers",
    sought_libraries: SoughtLibraries = "sought_libraries",
    standard_modules: StandardModules = "standard_modules",
    toolboxes: Toolbox = "toolbox",
    interpreters: Interpreter = "interpreter",
    task_runners: TaskRunner = "task_runner",
    script_servers: ScriptServer = "script_server",
    named_plugins: NamedPlugin = "named_plugin",
    php_extensions: PhpExtensions = "php_extensions",
    mpi_libraries: MpiLibrary = "mpi",
    frameworks: Frameworks = "frameworks",
    package_caches: PackageCache = "package_cache",
    node_addons: NodeAddons = "node_addons",
}

impl Tables {
    /// Reads a user's file of rows.
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text, Self::prepare)
    }

    /// Makes a user's rows ready to be deserialized, whichever release they were written for.
    pub fn prepare(tables: &mut DeTable) -> Result<(), toml::de::Error> {
        older::translate(tables);
        source::take_all(tables)
    }

    /// These rows, then the built-in ones.
    pub fn with_built_in(mut self) -> Result<Self> {
        for (name, text) in BUILT_IN {
            self.append(
                Self::read(text, source::take_all).with_context(|| format!("rules/{name}"))?,
            );
        }
        Ok(self)
    }

    fn read(text: &str, prepare: fn(&mut DeTable) -> Result<(), toml::de::Error>) -> Result<Self> {
        let mut document = DeTable::parse(text)?;
        let prepared = prepare(document.get_mut());
        prepared.and_then(|()| Self::deserialize(Deserializer::from(document))).map_err(
            |mut error| {
                error.set_input(Some(text));
                error.into()
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use facts::base::version::Version;

    #[test]
    fn a_row_without_a_source_is_refused() {
        let error = Tables::parse("[[family]]\nmajor = 14\ndriver = \"700\"").unwrap_err();
        assert!(error.to_string().contains("source"), "{error}");
    }

    #[test]
    fn older_spellings_of_bounds_still_hold() {
        let row = "[[package]]\nnames = []\nversions = '=2.1, >==2'\nsource = 'a test'\n\
            compiles_with = [{ tool = 'ninja', unless = ['vllm =0.9', '$A=b =c'] }]";
        let versions = &Tables::parse(row).unwrap().packages[0].versions;
        assert!(versions.admits(Some(&Version::new(2, 1))));
        assert!(!versions.admits(Some(&Version::new(2, 2))));
    }

    #[test]
    fn every_component_that_a_row_names_exists() {
        let tables = Tables::default().with_built_in().unwrap();
        let opens = tables.packages.iter().flat_map(|row| row.opens.iter().chain(&row.preloads));
        for name in opens.flat_map(|opens| &opens.libraries).flat_map(|choice| &choice.names) {
            assert!(name.contains(".so") || tables.component_named(name).is_some(), "{name}");
        }
    }
}

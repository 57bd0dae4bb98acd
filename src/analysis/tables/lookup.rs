//! Finds the row for a CUDA component, a toolkit, a GPU, a driver library or a runtime.

use super::{
    AmdChip, Component, DriverLibrary, Generation, RocmLibrary, Runtime, RuntimeRow, Tables, Tool,
    ToolRow, Toolkit, Vendor,
};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::{Arch, Gfx};
use facts::image::User;

impl Tables {
    /// The row of a program, a script or a module whose work is not an application of its own.
    pub fn toolbox(&self, name: &str) -> Option<&super::applications::Toolbox> {
        self.toolboxes.iter().find(|row| row.names.matches(name))
    }

    pub fn is_driver_program(&self, name: &str, user: &User) -> bool {
        let mut rows = self.driver_programs.iter();
        rows.any(|row| row.names.matches(name) && (user.is_caller() || !row.only_apptainer))
    }

    /// What to give to pip for a module, if that is not the module's own name.
    pub fn provider_of(&self, module: &str) -> Option<&str> {
        self.module_providers.iter().find_map(|row| {
            let other = row.distributions.get(module).map(String::as_str);
            other.or_else(|| row.named_alike.split_whitespace().find(|name| *name == module))
        })
    }

    /// The library that a name for `find_library` stands for.
    pub fn sought_soname(&self, name: &str) -> String {
        self.known_soname(name).cloned().unwrap_or_else(|| format!("lib{name}.so"))
    }

    pub fn known_soname(&self, name: &str) -> Option<&String> {
        self.sought_libraries.iter().find_map(|row| row.sonames.get(name))
    }

    /// The component that a file name or soname belongs to, also when it was renamed.
    pub fn component(&self, name: &str) -> Option<&Component> {
        let stem = path::library_stem(name);
        self.components.iter().find(|component| component.stems.matches(stem))
    }

    pub fn component_named(&self, name: &str) -> Option<&Component> {
        self.component(&format!("lib{name}"))
    }

    pub fn tool(&self, tool: Tool) -> Option<&ToolRow> {
        self.tools.iter().find(|row| row.name == tool)
    }

    pub fn newest_toolkit(&self) -> Option<&Toolkit> {
        self.toolkits.iter().max_by_key(|toolkit| &toolkit.version)
    }

    pub fn toolkit(&self, version: &Version) -> Option<&Toolkit> {
        self.toolkits.iter().find(|toolkit| toolkit.version == version.major_minor())
    }

    /// The newest toolkit that a driver is known to support in full.
    pub fn toolkit_of_driver(&self, driver: &Version) -> Option<&Toolkit> {
        let supported =
            self.toolkits.iter().filter(|toolkit| toolkit.driver.major() <= driver.major());
        supported.max_by_key(|toolkit| &toolkit.version)
    }

    /// The first toolkit whose driver can compile this version of PTX.
    pub fn toolkit_of_ptx(&self, ptx: &Version) -> Option<&Toolkit> {
        self.toolkits
            .iter()
            .filter(|toolkit| toolkit.ptx >= *ptx)
            .min_by_key(|toolkit| &toolkit.version)
    }

    /// The least driver on which a runtime of this version starts.
    pub fn driver_floor(&self, runtime: &Version) -> Option<&Version> {
        let family = self.families.iter().find(|family| family.major == runtime.major());
        family.map(|family| &family.driver).or_else(|| Some(&self.toolkit(runtime)?.driver))
    }

    /// The toolkit that introduced a driver function; `None` for old and unknown ones.
    pub fn toolkit_of_function(&self, name: &str) -> Option<&Toolkit> {
        for row in &self.driver_functions {
            if row.names.contains(name) && row.names.split_whitespace().any(|listed| listed == name)
            {
                return self.toolkit(&row.since);
            }
        }
        None
    }

    pub fn generation(&self, arch: Arch) -> Option<&Generation> {
        self.generations.iter().find(|generation| generation.arch == arch)
    }

    /// The rows that a name stands for with a vendor's GPUs: its own, or else those that are part of it.
    pub fn modes(&self, runtime: Runtime, vendor: Vendor) -> Vec<&RuntimeRow> {
        let rows = || self.runtimes.iter().filter(|row| row.vendor == vendor);
        let row = |name: Runtime| rows().find(|row| row.name == name);
        if let Some(own) = row(runtime) {
            return vec![own];
        }
        let mut names = Vec::new();
        for part in rows().filter(|row| row.part_of == Some(runtime)) {
            if !names.contains(&part.name) {
                names.push(part.name);
            }
        }
        names.into_iter().filter_map(row).collect()
    }

    pub fn amd_chip(&self, chip: Gfx) -> Option<&AmdChip> {
        self.amd_chips.iter().find(|row| row.name == chip)
    }

    /// From a PCI device's id in hexadecimal digits.
    pub fn amd_chip_of_device(&self, id: &str) -> Option<&AmdChip> {
        let id = id.trim_start_matches("0x").to_lowercase();
        self.amd_chips.iter().find(|row| row.devices.split_whitespace().any(|it| it == id))
    }

    /// The library of ROCm that a file name or soname belongs to, also when it was renamed.
    pub fn rocm_library(&self, name: &str) -> Option<&RocmLibrary> {
        let stem = path::library_stem(name);
        self.rocm_libraries.iter().find(|row| row.stems.matches(stem))
    }

    /// Whether it is one of the libraries of CUDA or ROCm themselves.
    pub fn is_vendors_library(&self, name: &str) -> bool {
        self.component(name).is_some() || self.rocm_library(name).is_some()
    }

    /// Whether frameworks link to such a library, but only call it for what a GPU may not have.
    pub fn is_sideline(&self, name: &str) -> bool {
        self.component(name).is_some_and(|row| row.sideline)
            || self.rocm_library(name).is_some_and(|row| row.sideline)
    }

    /// The driver library that this is a name of, with or without a version.
    pub fn driver_library(&self, name: &str) -> Option<&DriverLibrary> {
        let (stem, _) = path::split_soname(name)?;
        let has_stem =
            |soname: &String| path::split_soname(soname).is_some_and(|(other, _)| other == stem);
        self.driver_libraries.iter().find(|row| row.sonames.iter().any(has_stem))
    }
}

//! What a file or a compiler asks of NVIDIA's driver.

use std::cmp::Reverse;

use super::compiler::Compiler;
use crate::gpu::{GpuFile, GpuUser};
use crate::tables::{Output, Tables, Toolkit};
use facts::base::path;
use facts::base::version::Version;

/// Why a user needs a driver of some version.
#[derive(Clone)]
pub enum DriverNeed<'a> {
    Runtime {
        cuda: Version,
        is_static: bool,
    },
    /// It imports these, of which the newest comes first.
    Functions(Vec<&'a str>),
    /// A driver does not load machine code from a compiler of a newer major version.
    MachineCode,
    /// Minor version compatibility does not extend to PTX, so this toolkit's own driver is needed.
    Ptx(&'a Toolkit),
}

/// Each of a user's needs, with the first driver that meets it. `is_lacking` gets each function that
/// it imports, with the first driver that has it, and says whether that function counts.
pub fn driver_needs<'a>(
    user: GpuUser<'a>,
    tables: &'a Tables,
    is_lacking: impl Fn(&str, Option<&Version>) -> bool,
) -> Vec<(DriverNeed<'a>, Option<&'a Version>)> {
    let mut needs = Vec::new();
    match user {
        GpuUser::File(file) => {
            if let Some((cuda, is_static)) = file.cuda_runtime() {
                let least = tables.driver_floor(&cuda);
                needs.push((DriverNeed::Runtime { cuda, is_static }, least));
            }
            let first_driver = |name| Some(&tables.toolkit_of_function(name)?.driver);
            let mut names: Vec<_> = file.driver_imports().collect();
            names.retain(|name| is_lacking(name, first_driver(name)));
            names.sort_by_cached_key(|name| Reverse(first_driver(name)));
            if let Some(&newest) = names.first() {
                needs.push((DriverNeed::Functions(names), first_driver(newest)));
            }
        }
        GpuUser::Compiler(Compiler { need, release, .. }) if need.output == Output::Ptx => {
            let first = tables.toolkit(release).and_then(|own| tables.toolkit_of_ptx(&own.ptx));
            needs.extend(first.map(|first| (DriverNeed::Ptx(first), Some(&first.driver))));
        }
        GpuUser::Compiler(Compiler { release, .. }) => {
            needs.push((DriverNeed::MachineCode, tables.driver_floor(release)));
        }
    }
    needs
}

impl<'a> GpuFile<'a> {
    /// The CUDA runtime that it is linked to or holds, and whether it holds it.
    pub fn cuda_runtime(&self) -> Option<(Version, bool)> {
        let names = self.object().needed.iter().map(String::as_str).chain([self.loaded.soname()]);
        let mut runtimes = names.filter(|name| path::library_stem(name) == "libcudart");
        match runtimes.find_map(|name| Version::leading(path::split_soname(name)?.1)) {
            Some(version) if version.major() < 11 => Some((version.major_minor(), false)),
            Some(version) => Some((Version::new(version.major(), 0), false)),
            // A runtime without any mark may be older than 10.
            None => {
                let major = self.object().cuda_runtime.filter(|&major| major > 10)?;
                Some((Version::new(major, 0), true))
            }
        }
    }

    fn driver_imports(&self) -> impl Iterator<Item = &'a str> {
        let is_linked = self.object().needed.iter().any(|name| name.starts_with("libcuda.so"));
        let names = self.object().imports.iter().map(|import| import.name.as_str());
        names.filter(move |name| {
            is_linked
                && name.strip_prefix("cu").is_some_and(|rest| rest.starts_with(char::is_uppercase))
        })
    }
}

//! Turns a row's names and places into the file that a package would open.

use super::dist::Dist;
use super::environment::Environment;
use crate::model::context::LoadContext;
use crate::tables::{Place, Tables, Variant};
use facts::base::path;
use facts::base::version::Version;
use loader::{ObjectId, Process};

const TOOLKIT_DIRS: [&str; 2] = ["lib64", "lib"];

impl Dist<'_> {
    /// The sonames, best first, that a row's name stands for. None if the CUDA version is unknown.
    pub(super) fn sonames(&self, tables: &Tables, name: &str) -> Vec<String> {
        let soname = |name: &str| {
            let number = match name {
                _ if name.contains(".so") => return Some(name.to_owned()),
                "cudnn" => self.cudnn?.to_string(),
                _ => tables.component_named(name)?.number_under(self.cuda.as_ref()?)?,
            };
            Some(format!("lib{name}.so.{number}"))
        };
        name.split('|').filter_map(soname).collect()
    }
}

impl Environment<'_> {
    /// What to pass to `dlopen`, and whose run path applies, at the first place that has the library.
    pub(super) fn locate(
        &self,
        context: LoadContext,
        process: &Process,
        soname: &str,
        places: &[Place],
        caller: ObjectId,
    ) -> Option<(String, ObjectId)> {
        let component = context.index.tables.component(soname);
        let in_toolkit = |root: &str| -> Vec<String> {
            let dirs = TOOLKIT_DIRS
                .into_iter()
                .chain(component.iter().flat_map(|c| &c.toolkit_dirs).map(String::as_str));
            dirs.filter(|_| !root.is_empty()).map(|dir| format!("{root}/{dir}/{soname}")).collect()
        };
        let environ = &process.environ;
        places.iter().find_map(|place| {
            let names = match place {
                Place::Caller | Place::Ctypes => vec![soname.to_owned()],
                Place::Wheels => {
                    let dirs = || component.iter().flat_map(|component| &component.wheel_dirs);
                    self.sites
                        .iter()
                        .flat_map(|site| dirs().map(move |dir| format!("{site}/{dir}/{soname}")))
                        .collect()
                }
                Place::Conda => in_toolkit(environ.var("CONDA_PREFIX")),
                Place::CudaHome => {
                    [in_toolkit(environ.var("CUDA_PATH")), in_toolkit(environ.var("CUDA_HOME"))]
                        .concat()
                }
                Place::Toolkit(root) => in_toolkit(&root.0),
            };
            let searcher = if *place == Place::Caller { caller } else { 0 };
            names
                .into_iter()
                .find(|name| context.loader.finds(process, name, searcher))
                .map(|name| (name, searcher))
        })
    }

    /// The file that a package with many builds would choose. It need not exist.
    pub fn variant(
        &self,
        dist: &Dist,
        variant: &Variant,
        environ: &loader::Environ,
    ) -> Option<String> {
        let file = |number: &str| path::join(&dist.site, &variant.file.replace("{cuda}", number));
        if let Some(number) = variant
            .variable
            .as_ref()
            .map(|name| environ.var(name))
            .filter(|number| !number.is_empty())
        {
            return Some(file(number));
        }
        let cuda =
            self.dist(&variant.follows)?.cuda.as_ref().filter(|cuda| cuda.part(1).is_some())?;
        let named = |version: &Version| file(&format!("{}{}", version.major(), version.minor()));
        let minors =
            (0..=cuda.minor()).rev().chain(cuda.minor() + 1..10).filter(|_| variant.nearest);
        let nearest = minors
            .map(|minor| named(&Version::new(cuda.major(), minor)))
            .find(|file| dist.natives.iter().any(|native| native.path == *file));
        Some(nearest.unwrap_or_else(|| named(cuda)))
    }
}

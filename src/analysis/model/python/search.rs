//! Turns a row's names and places into the file that a package would open.

use super::dist::Dist;
use super::environment::Environment;
use crate::launch::Places;
use crate::model::context::LoadContext;
use crate::tables::{Base, FirstOf, Spot, Tables, Variant};
use facts::base::path;
use facts::base::version::Version;
use loader::{ObjectId, Process};

const TOOLKIT_DIRS: [&str; 2] = ["lib64", "lib"];
/// The search for the nearest build ends at this minor version.
const MOST_MINOR: u32 = 99;

impl Dist<'_> {
    /// The sonames, best first, that a row's name stands for. None if the CUDA version is unknown.
    pub(super) fn sonames(&self, tables: &Tables, library: &FirstOf) -> Vec<String> {
        let soname = |name: &str| {
            let number = match name {
                _ if name.contains(".so") => return Some(name.to_owned()),
                "cudnn" => self.cudnn?.to_string(),
                _ => tables.component_named(name)?.number_under(self.cuda.as_ref()?)?,
            };
            Some(format!("lib{name}.so.{number}"))
        };
        library.names.iter().filter_map(|name| soname(name)).collect()
    }
}

impl Environment<'_> {
    /// What to pass to `dlopen`, and whose run path applies, at the first place that has the library.
    pub(super) fn locate(
        &self,
        context: LoadContext,
        process: &Process,
        soname: &str,
        spots: &[Spot],
        caller: ObjectId,
    ) -> Option<(String, ObjectId)> {
        let component = context.index.tables.component(soname);
        let toolkit_dirs = component.iter().flat_map(|it| &it.toolkit_dirs).map(String::as_str);
        let toolkit_dirs: Vec<_> = TOOLKIT_DIRS.into_iter().chain(toolkit_dirs).collect();
        let wheel_dirs = component.iter().flat_map(|it| &it.wheel_dirs).map(String::as_str);
        let wheel_dirs: Vec<_> = wheel_dirs.collect();
        let below = |roots: &[String], dirs: &[&str]| -> Vec<String> {
            let files = |root| dirs.iter().map(move |dir| format!("{root}/{dir}/{soname}"));
            roots.iter().flat_map(files).collect()
        };
        let places = Places::new(context.container, &process.environ, &self.interpreter)
            .relative_to(self.sites.iter().map(String::as_str));
        for spot in spots {
            let names = match spot.base {
                Base::Caller | Base::Loader => vec![soname.to_owned()],
                Base::Wheels => below(&self.sites, &wheel_dirs),
                _ => below(&places.expand(spot), &toolkit_dirs),
            };
            let searcher = if spot.base == Base::Caller { caller } else { 0 };
            if let Some(name) = names.iter().find(|it| context.loader.finds(process, it, searcher))
            {
                return Some((name.clone(), searcher));
            }
        }
        None
    }

    /// The file that a package with many builds would choose, and by which row. It need not exist.
    pub fn variant<'d>(
        &self,
        dist: &Dist<'d>,
        environ: &loader::Environ,
    ) -> Option<(&'d Variant, String)> {
        let mut variants = dist.rows.iter().filter_map(|row| row.variant.as_ref());
        variants.find_map(|variant| Some((variant, self.choose(dist, variant, environ)?)))
    }

    fn choose(&self, dist: &Dist, variant: &Variant, environ: &loader::Environ) -> Option<String> {
        let leader = self.dist(&variant.follows);
        let local = leader.and_then(|it| it.package?.version.split_once("+rocm"));
        if local.is_some() != variant.file.contains("{rocm}") {
            return None;
        }
        let file = |number: &str| {
            path::join(
                &dist.site,
                &variant.file.replace("{cuda}", number).replace("{rocm}", number),
            )
        };
        let stated = variant.variable.as_ref().map_or("", |name| environ.var(name));
        if !stated.is_empty() {
            return Some(file(stated));
        }
        let release = match local {
            Some((_, rocm)) => Version::leading(rocm),
            None => leader?.cuda.clone(),
        };
        let release = release.filter(|it| it.part(1).is_some())?;
        let named = |version: &Version| file(&format!("{}{}", version.major(), version.minor()));
        if variant.nearest {
            for minor in
                (0..=release.minor().min(MOST_MINOR)).rev().chain(release.minor()..MOST_MINOR)
            {
                let file = named(&Version::new(release.major(), minor));
                if dist.natives.iter().any(|native| native.path == file) {
                    return Some(file);
                }
            }
        }
        Some(named(&release))
    }
}

//! The drivers that the loaders of OpenCL, Vulkan and EGL open, by the manifests that they find.

use serde::Deserialize;

use super::context::{GpuIntent, LoadContext};
use super::load::{Lack, LackKind, Load};
use crate::graph::{Step, When};
use crate::tables::{IcdLoader, Vendor};
use facts::base::{path, text};
use facts::image::Tree;
use facts::packages::Manager;
use loader::{Environ, Loaded, ObjectId};

#[derive(Deserialize)]
struct Manifest {
    #[serde(rename = "ICD")]
    icd: Icd,
}

#[derive(Deserialize)]
struct Icd {
    library_path: String,
}

/// Many programs have such a loader for an optional feature, so it only counts in a GPU image.
pub fn open(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    let index = context.index;
    if context.gpu_intent != GpuIntent::Stated || context.vendor != Vendor::Nvidia {
        return;
    }
    let mut rows = index.tables.icd_loaders.iter();
    let Some(row) = rows.find(|row| row.sonames.matches(loaded.soname())) else { return };
    let is_asked = load.reached.iter().any(|&caller| {
        let Loaded { object, real, .. } = &*load.process.objects[caller];
        let is_main = load.head == Some(caller) && !index.packages.is_from_distribution(real);
        (is_main || index.packages.is_authors(real))
            && row.functions.iter().any(|function| object.imports(function))
    });
    if !is_asked {
        return;
    }
    let is_condas = index.packages.owners(&loaded.real).any(|it| it.manager == Manager::Conda);
    let conda_dirs = if is_condas { row.conda_dirs.as_ref() } else { None };
    let dirs = conda_dirs.unwrap_or(&row.dirs).iter();
    let dirs: Vec<_> =
        dirs.map(|dir| path::clean(&path::join(path::parent(&loaded.real), dir))).collect();
    let file = match conda_dirs.and(dirs.first()) {
        Some(dir) => path::join(dir, path::file_name(&row.manifest)),
        None => row.manifest.clone(),
    };
    let Some(drivers) = drivers(context.container.tree, &load.process.environ, row, dirs) else {
        return;
    };
    let step = Step::row(When::OnUse).and(&load.gpu);
    let mut has_nvidias = false;
    for driver in &drivers {
        let is_nvidias = index.tables.driver_library(path::file_name(driver)).is_some();
        has_nvidias |= is_nvidias;
        // The loader passes over a driver that fails, and the others are not for this GPU.
        let step = if is_nvidias { step.clone() } else { Step::row(When::Guarded) };
        load.open(context.loader, driver, [id, id], step);
    }
    if !has_nvidias {
        load.lacks.push(Lack {
            library: id,
            step,
            kind: LackKind::Manifest { api: row.api, file },
        });
    }
}

/// The libraries that the manifests name. `None` if that cannot be known.
fn drivers(
    tree: &Tree,
    environ: &Environ,
    row: &IcdLoader,
    dirs: Vec<String>,
) -> Option<Vec<String>> {
    let chosen = row.variables.iter().map(|name| environ.var(name)).find(|it| !it.is_empty());
    let places: Vec<_> = match chosen {
        Some(list) if !text::is_known(list) => return None,
        Some(list) => list.split(':').map(str::to_owned).collect(),
        None => dirs,
    };
    let listed = row.library_variable.iter().flat_map(|name| environ.var(name).split(':'));
    let mut drivers: Vec<_> = listed.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    for place in places {
        if path::split_soname(path::file_name(&place)).is_some() {
            drivers.push(place);
        } else if place.ends_with(&row.extension) {
            // A file that the image lacks may be one that the host mounts there.
            drivers.push(library_in(tree, &place)?);
        } else {
            for manifest in tree.glob(&format!("{place}/*{}", row.extension)) {
                if tree.text(&manifest).is_none_or(|text| !text.trim().is_empty()) {
                    drivers.push(library_in(tree, &manifest)?);
                }
            }
        }
    }
    Some(drivers)
}

/// OpenCL's manifest is the name alone, and those of the others are JSON.
fn library_in(tree: &Tree, manifest: &str) -> Option<String> {
    let text = tree.text(manifest)?.trim_start_matches('\u{feff}').trim();
    let name = if text.starts_with('{') {
        serde_json::from_str::<Manifest>(text).ok()?.icd.library_path
    } else {
        text.lines().next()?.to_owned()
    };
    Some(if name.contains('/') { path::join(path::parent(manifest), &name) } else { name })
}

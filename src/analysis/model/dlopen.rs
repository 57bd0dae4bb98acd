//! What loaded libraries open in their turn: by a row, by their notes, or by the names in their data.

use std::sync::Arc;

use super::context::LoadContext;
use super::load::{Lack, LackKind, Load, RootKind};
use super::{driver, load_rows, manifests, named_plugins, written};
use crate::graph::{Heuristic, Step, When};
use crate::launch::Places;
use crate::tables::{FirstOf, LibraryRow, Vendor};
use facts::base::path;
use facts::base::version::Version;
use facts::elf::Priority;
use loader::{Loaded, ObjectId, Via};

/// Opens what each object opens, and then collects the faults of the whole load.
pub fn finish(context: LoadContext, mut load: Load) -> Load {
    let mut next = 0;
    while let Some(&id) = load.reached.get(next) {
        next += 1;
        let loaded = Arc::clone(&load.process.objects[id]);
        let opener = Opener { context, id, loaded: &loaded };
        let mut has_row = false;
        for row in &context.index.tables.libraries {
            if row.sonames.matches(loaded.soname())
                && row.vendor.is_none_or(|it| it == context.vendor)
            {
                opener.open_by_row(&mut load, row);
                has_row = true;
            }
        }
        opener.open_by_notes(&mut load);
        load_rows::open_for_file(context, &mut load, id, &loaded);
        named_plugins::open(context, &mut load, id, &loaded);
        driver::open_for_runtime(context, &mut load, id, &loaded);
        if opener.may_open_its_strings() {
            driver::open_by_strings(context, &mut load, id, &loaded);
        }
        manifests::open(context, &mut load, id, &loaded);
        if !has_row {
            opener.open_by_strings(&mut load);
        }
    }
    load.collect_link_faults();
    for failure in &mut load.faults {
        failure.doubts.extend(written::doubt(context, &load.process, &failure.fault));
    }
    load
}

struct Opener<'o, 's, 'a> {
    context: LoadContext<'s, 'a>,
    id: ObjectId,
    loaded: &'o Loaded,
}

impl Opener<'_, '_, '_> {
    fn is_authors(&self) -> bool {
        self.context.index.packages.is_authors(&self.loaded.real)
    }

    /// Whether the names in its data may be ones that it opens. Rows cover the vendors' own libraries.
    fn may_open_its_strings(&self) -> bool {
        let (object, tables) = (&self.loaded.object, self.context.index.tables);
        !object.library_strings.is_empty()
            && object.imports("dlopen")
            && !tables.is_vendors_library(self.loaded.soname())
            && tables.driver_library(self.loaded.soname()).is_none()
    }

    fn open_by_notes(&self, load: &mut Load) {
        for note in &self.loaded.object.dlopen_notes {
            let when = match note.priority {
                Priority::Required => When::Always,
                Priority::Recommended if self.is_authors() => When::OnUse,
                _ => When::Guarded,
            };
            if let Some(choice) = FirstOf::best_first(note.soname.clone()) {
                load.open_first(self.context.loader, &choice, self.id, Step::read(when));
            }
        }
    }

    fn open_by_strings(&self, load: &mut Load) {
        if !self.may_open_its_strings() {
            return;
        }
        // A packaged file is known to work without most of the libraries that it names.
        let is_own_program = load.kind == RootKind::Program && self.is_authors();
        let when = if is_own_program { When::OnUse } else { When::Guarded };
        let mut names = self.loaded.object.library_strings.to_vec();
        let LoadContext { index, vendor, .. } = self.context;
        names.retain(|name| match vendor {
            Vendor::Nvidia => index.tables.component(name).is_some(),
            Vendor::Amd => index.tables.rocm_library(name).is_some(),
        });
        for versions in names.chunk_by(|a, b| path::library_stem(a) == path::library_stem(b)) {
            let step = Step::guess(when, Heuristic::OpensWhatItNames);
            let newest = versions[versions.len() - 1].clone();
            let choice = FirstOf { names: versions.to_vec(), report_as: newest };
            load.open_first(self.context.loader, &choice, self.id, step);
        }
    }

    fn open_by_row(&self, load: &mut Load, row: &LibraryRow) {
        let mut wanted = self.named_parts(load, row);
        wanted.extend(self.versioned_parts(row));
        let step = Step::row(row.when).and(&load.gpu);
        wanted.extend(self.plugins(load, row, &step).iter().map(|file| FirstOf::only(file)));
        wanted.extend(self.optional_part(load, row).map(|name| FirstOf::only(&name)));
        for choice in wanted {
            let part = load.open_first(self.context.loader, &choice, self.id, step.clone());
            if let Some(part) = part
                && row.one_release
            {
                load.suites.push((self.id, part));
            }
        }
    }

    /// The files that it opens by listing directories.
    fn plugins(&self, load: &mut Load, row: &LibraryRow, step: &Step) -> Vec<String> {
        if row.opens_beside.0.is_empty() {
            return Vec::new();
        }
        let tree = self.context.container.tree;
        let files_in = |dir: &str| -> Vec<String> {
            let names = tree.list(dir).filter(|(name, _)| row.opens_beside.matches(name));
            names.map(|(name, _)| path::join(dir, name)).collect()
        };
        let (own_dir, program) = (path::parent(&self.loaded.path), &load.process.objects[0].real);
        let program_dir = path::parent(program).to_owned();
        let places = Places::new(self.context.container, &load.process.environ, program);
        let places = places.relative_to([own_dir]);
        let dirs = row.plugin_dirs.iter().flat_map(|spot| places.expand(spot));
        let mut files: Vec<_> = dirs.flat_map(|dir| files_in(&dir)).collect();
        if row.plugin_dirs.is_empty() {
            files.extend(files_in(&program_dir));
        }
        // An interpreter's package tells the library where it lies itself.
        if row.plugin_dirs.is_empty() || load.kind != RootKind::Program {
            files.extend(files_in(own_dir));
        } else if files.is_empty() && row.when == When::Always {
            for file in files_in(own_dir) {
                if load.process.named(path::file_name(&file)).is_none() {
                    let kind = LackKind::Misplaced { file, dir: program_dir.clone() };
                    load.lacks.push(Lack { library: self.id, step: step.clone(), kind });
                }
            }
        }
        files
    }

    /// The first that is found of the names that it can do without.
    fn optional_part(&self, load: &Load, row: &LibraryRow) -> Option<String> {
        let choice = row.variable.as_ref().map_or("", |name| load.process.environ.var(name));
        let patterns =
            row.opens_if_there.iter().filter(|it| it.contains("{}") != choice.is_empty());
        let mut names = patterns.map(|pattern| pattern.replace("{}", choice));
        names.find(|name| self.context.loader.finds(&load.process, name, self.id))
    }

    /// For each name in its data that the row covers, the names to try.
    fn named_parts(&self, load: &Load, row: &LibraryRow) -> Vec<FirstOf> {
        let is_helped = self.loaded.via == Via::Path
            && matches!(load.kind, RootKind::Python(_))
            && self.context.index.packages.wheels().any(|wheel| row.helped_by.matches(&wheel.name));
        let mut parts = Vec::new();
        for name in &self.loaded.object.library_strings {
            if !row.opens_strings.matches(name) {
                continue;
            }
            let mut sonames = load.process.objects.iter().map(|other| other.soname());
            if row.takes_renamed && sonames.any(|soname| is_renamed_copy(soname, name)) {
                continue;
            }
            let mut names = vec![name.clone()];
            if is_helped {
                names.insert(0, path::join(path::parent(&self.loaded.path), name));
            }
            parts.push(FirstOf { names, report_as: name.clone() });
        }
        parts
    }

    /// For `libx.so` of release 9.1.0: `libx.so.9.1.0`, `libx.so.9.1`, `libx.so.9` and `libx.so`.
    fn versioned_parts(&self, row: &LibraryRow) -> Vec<FirstOf> {
        let Some(version) = self.full_version() else { return Vec::new() };
        let numbers: Vec<_> =
            (0..3).filter_map(|n| version.part(n)).map(|part| part.to_string()).collect();
        let mut parts = Vec::new();
        for bare in &row.opens_versioned {
            // Builds that are one file do not name their parts.
            if !self.loaded.object.library_strings.iter().any(|name| name.starts_with(bare)) {
                continue;
            }
            let mut names = Vec::new();
            for count in (1..=numbers.len()).rev() {
                names.push(format!("{bare}.{}", numbers[..count].join(".")));
            }
            names.push(bare.clone());
            parts.push(FirstOf { names, report_as: format!("{bare}.{}", version.major()) });
        }
        parts
    }

    /// From the file's name if that says more than the soname, or else from its package.
    fn full_version(&self) -> Option<Version> {
        let short = Version::of_soname(self.loaded.soname())?;
        let owner = self.context.index.packages.owner(&self.loaded.real);
        let in_name = Version::of_soname(path::file_name(&self.loaded.real));
        let packaged = owner.and_then(|package| Version::leading(&package.version));
        for version in [in_name, packaged].into_iter().flatten() {
            if version.major() == short.major() && version.part(2).is_some() {
                return Some(version);
            }
        }
        Some(short)
    }
}

/// Whether a wheel made `soname` of the library `name`, by adding a hash or changing how much of its
/// version it has.
fn is_renamed_copy(soname: &str, name: &str) -> bool {
    let versions = Version::of_soname(soname).zip(Version::of_soname(name));
    soname != name
        && path::library_stem(soname) == path::library_stem(name)
        && versions.is_none_or(|(own, wanted)| own.compare_shared(&wanted).is_eq())
}

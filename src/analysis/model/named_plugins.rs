//! The plug-ins that a variable or a file of settings names, such as Qt's platform and ODBC's drivers.

use super::context::LoadContext;
use super::load::{Load, RootKind};
use crate::graph::{Step, When};
use crate::launch::Places;
use crate::tables::NamedPlugin;
use facts::base::path;
use facts::base::text::is_known;
use loader::{Loaded, ObjectId};

pub fn open(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    let rows = context.index.tables.named_plugins.iter();
    for row in rows.filter(|row| row.sonames.matches(loaded.soname())) {
        let (environ, program) = (load.process.environ.clone(), load.process.objects[0].clone());
        let calls = || row.callers_of.iter().any(|symbol| program.object.imports(symbol));
        if !row.callers_of.is_empty() && (load.kind != RootKind::Program || !calls()) {
            continue;
        }
        let major = loaded.soname().rsplit('.').next().unwrap_or_default();
        let places = Places::new(context.container, &environ, &program.real)
            .relative_to([path::parent(&loaded.real)])
            .with("{major}", major);
        let mut wanted = in_settings(context, row, &places);
        if let Some(variable) = &row.variable {
            // Its options follow a colon, and other choices a semicolon.
            let value = environ.var(variable);
            let name = value.split(':').next().filter(|it| !it.is_empty());
            // A program may choose for itself, if its environment does not.
            let when = if name.is_some() { When::Always } else { When::OnUse };
            let name = name.or(row.default.as_deref());
            let is_plain = is_known(value) && !value.contains(';');
            if is_plain && let Some(name) = name {
                wanted.push((name.to_owned(), when));
            }
        }
        for (name, when) in wanted {
            if let Some(file) = find(context, row, &places, &name) {
                load.open(context.loader, &file, [id, id], Step::row(when));
            }
        }
    }
}

fn in_settings(context: LoadContext, row: &NamedPlugin, places: &Places) -> Vec<(String, When)> {
    let tree = context.container.tree;
    let files = places.find(&row.settings);
    let (Some(file), Some(key)) = (files.first(), &row.key) else { return Vec::new() };
    let mut names = Vec::new();
    for line in tree.text(file).unwrap_or_default().lines() {
        if let Some((own, value)) = line.split_once('=')
            && own.trim().eq_ignore_ascii_case(key)
            && value.contains(".so")
        {
            // A distribution's sample lists drivers whether or not they are installed.
            let is_sample = context.index.packages.is_owned(file) && !tree.exists(value.trim());
            names.push((
                value.trim().to_owned(),
                if is_sample { When::Guarded } else { When::OnUse },
            ));
        }
    }
    names
}

/// The plug-in's file, or where it should be. `None` if the build keeps its plug-ins elsewhere.
fn find(context: LoadContext, row: &NamedPlugin, places: &Places, name: &str) -> Option<String> {
    if name.starts_with('/') {
        return Some(name.to_owned());
    }
    let tree = context.container.tree;
    let places = places.clone().with("{}", name);
    let files: Vec<_> = row.places.iter().flat_map(|spot| places.spell(spot)).collect();
    if let Some(file) = files.iter().find(|file| tree.entry(file).is_some()) {
        return Some(tree.real_name(file));
    } else if row.key.is_some() {
        return Some(name.to_owned());
    }
    let usual = files.iter().find(|file| tree.exists(path::parent(file)))?;
    // A plug-in may answer to another name than its file's, as `wayland` does.
    let stem = path::file_name(usual).trim_end_matches(".so").split('-').next()?;
    let has_kin = tree.list(path::parent(usual)).any(|(other, _)| other.starts_with(stem));
    (!has_kin).then(|| tree.real_name(usual))
}

//! The libraries that a runtime opens as it starts, by the `companion` rows.

use super::context::LoadContext;
use super::load::Load;
use crate::tables::{ApplicationKind, Companion};
use facts::base::path;
use facts::base::wildcard::{escape, wildcard};
use loader::{Loaded, ObjectId};

pub fn open_for_file(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    for row in &context.index.tables.companions {
        // Most libraries that import a symbol use it for a feature that their program may lack.
        let calls =
            load.head == Some(id) && row.callers_of.iter().any(|it| loaded.object.imports(it));
        if calls || row.files.matches(loaded.soname()) {
            open(context, load, row, id, path::parent(&loaded.real));
        }
    }
}

/// `home` is where the rows' paths start.
pub fn open_for_application(
    context: LoadContext,
    load: &mut Load,
    kind: ApplicationKind,
    home: &str,
) {
    for row in context.index.tables.companions.iter().filter(|row| row.application == Some(kind)) {
        open(context, load, row, 0, home);
    }
}

fn open(context: LoadContext, load: &mut Load, row: &Companion, caller: ObjectId, dir: &str) {
    let tree = context.container.tree;
    let mut dirs = row.among.iter().flat_map(|pattern| names_for(context, pattern, dir));
    let among = dirs.find(|dir| tree.exists(dir));
    let dir = among.as_deref().unwrap_or(dir);
    if row.if_there.as_ref().is_some_and(|file| !tree.exists(&path::join(dir, file))) {
        return;
    }
    let searcher = match &row.through {
        // musl is known by the name of glibc too, and does all of that work itself.
        Some(name) if name == "libc.so.6" && load.process.is_musl() => return,
        Some(name) => load.process.objects.iter().position(|loaded| loaded.soname() == name),
        None => Some(caller),
    };
    let Some(searcher) = searcher else { return };
    for patterns in &row.opens {
        let names: Vec<_> = patterns.iter().flat_map(|it| names_for(context, it, dir)).collect();
        let found = names.iter().find(|name| context.loader.finds(&load.process, name, searcher));
        // A link that leads nowhere shows which of the names this build has.
        let has_trace = |name: &&String| match name.contains('/') {
            true => tree.entry(name).is_some(),
            false => context.index.survey.any_named(name).is_some(),
        };
        let last = patterns.last().map(|pattern| spelled(pattern, dir));
        let Some(name) = found.or_else(|| names.iter().find(has_trace)).or(last.as_ref()) else {
            continue;
        };
        // The runtime gives up at the first that is missing.
        if load.open_globally(context.loader, name, [caller, searcher], row.need.step()).is_none() {
            return;
        }
    }
}

fn spelled(pattern: &str, dir: &str) -> String {
    if pattern.contains('/') { path::clean(&path::join(dir, pattern)) } else { pattern.to_owned() }
}

/// The names in the image that a pattern stands for.
fn names_for(context: LoadContext, pattern: &str, dir: &str) -> Vec<String> {
    if !pattern.contains('*') {
        return vec![spelled(pattern, dir)];
    } else if pattern.contains('/') {
        return context.container.tree.glob(&spelled(pattern, &escape(dir)));
    }
    let names = context.index.survey.kin(pattern).iter().map(|file| path::file_name(file));
    names.filter(|name| wildcard(pattern, name)).map(str::to_owned).collect()
}

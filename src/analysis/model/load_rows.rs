//! Opens the libraries that the `loads` rows name.

use std::sync::Arc;

use super::context::LoadContext;
use super::load::Load;
use crate::graph::Step;
use crate::launch::Places;
use crate::tables::{ApplicationKind, FirstOf, Loads, Spot, Surroundings, Tables};
use facts::base::path;
use facts::base::wildcard::wildcard;
use loader::{Loaded, Mode, ObjectId};

pub fn open_for_file(context: LoadContext, load: &mut Load, id: ObjectId, loaded: &Loaded) {
    for row in &context.index.tables.loads {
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
    for row in context.index.tables.loads.iter().filter(|row| row.application == Some(kind)) {
        open(context, load, row, 0, home);
    }
}

/// The positions of the rows that hold for a program with these arguments.
pub fn for_command(tables: &Tables, program: &str, arguments: &[String]) -> Vec<usize> {
    (0..tables.loads.len())
        .filter(|&it| tables.loads[it].is_for_command(program, arguments))
        .collect()
}

/// `rows` are what `for_command` gave.
pub fn open_for_command(context: LoadContext, load: &mut Load, rows: &[usize]) {
    let dir = path::parent(&load.root).to_owned();
    for &position in rows {
        open(context, load, &context.index.tables.loads[position], 0, &dir);
    }
}

fn open(context: LoadContext, load: &mut Load, row: &Loads, caller: ObjectId, dir: &str) {
    let searcher = match &row.through {
        // musl is known by the name of glibc too, and does all of that work itself.
        Some(name) if name == "libc.so.6" && load.process.is_musl() => return,
        Some(name) => load.process.objects.iter().position(|loaded| loaded.soname() == name),
        None => Some(caller),
    };
    let Some(searcher) = searcher else { return };
    let (environ, program) = (Arc::clone(&load.process.environ), load.process.objects[0].clone());
    let places = Places::new(context.container, &environ, &program.real).relative_to([dir]);
    let among = places.find(&row.among);
    let places = places.relative_to([among.first().map_or(dir, String::as_str)]);
    if !places.all_hold(&row.only_if) {
        return;
    }
    let mode = if row.global { Mode::GLOBAL } else { Mode::LAZY };
    for library in &row.libraries {
        let Some(choice) = in_image(context, &places, library) else { continue };
        let name = choice.choose(|name| context.loader.finds(&load.process, name, searcher));
        let step = Step::row(row.when);
        let opened = load.open_with_mode(context.loader, name, [caller, searcher], step, mode);
        if opened.is_none() && row.global {
            return;
        }
    }
}

/// The names in this image that a row's choice stands for. `None` if it rests on an unset variable.
fn in_image(context: LoadContext, places: &Places, library: &FirstOf<Spot>) -> Option<FirstOf> {
    let (tree, survey) = (context.container.tree, &context.index.survey);
    let mut names = Vec::new();
    for spot in &library.names {
        match spot.bare_name() {
            Some(pattern) if pattern.contains('*') => {
                let kin = survey.kin(pattern).iter().map(|file| path::file_name(file));
                names.extend(kin.filter(|name| wildcard(pattern, name)).map(str::to_owned));
            }
            Some(name) => names.push(name.to_owned()),
            None => names.extend(places.expand(spot).iter().map(|file| path::clean(file))),
        }
    }
    // A link that leads nowhere shows which of the names this build has.
    let has_trace = |name: &&String| match name.contains('/') {
        true => tree.entry(name).is_some(),
        false => survey.any_named(name).is_some(),
    };
    let report_as = match names.iter().find(has_trace).map(String::as_str) {
        Some(name) => name.to_owned(),
        None if let Some(name) = library.report_as.bare_name() => name.to_owned(),
        None => path::clean(places.spell(&library.report_as).first()?),
    };
    Some(FirstOf { names, report_as })
}

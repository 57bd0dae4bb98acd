//! Checks that the imports of `src/` all point one way.
//!
//! A top-level module imports only from those declared before it in `src/lib.rs`, and no files
//! import each other, not even a parent and its child.

mod imports;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use imports::Crate;

/// For each file, the files that it imports from, and the names that it takes from each.
type FileGraph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, BTreeSet<&'a str>>>;

/// Describes each import from a top-level module that is declared after the importer's.
fn backward_imports(krate: &Crate) -> Vec<String> {
    let mut found = BTreeSet::new();
    for import in &krate.imports {
        // `lib.rs` is in no top-level module, and may import from all of them.
        let Some(own) = krate.top_level.iter().position(|name| *name == import.importer) else {
            continue;
        };
        for later in &krate.top_level[own + 1..] {
            if import.through.contains(later) {
                found.insert(format!(
                    "{} imports {} from `{later}`, which lib.rs declares after `{}`",
                    import.from, import.name, import.importer
                ));
            }
        }
    }
    found.into_iter().collect()
}

/// Describes the shortest cycle through each file that is in one.
fn cycles(krate: &Crate) -> Vec<String> {
    let mut graph = FileGraph::new();
    for import in &krate.imports {
        graph.entry(&import.from).or_default().entry(&import.to).or_default().insert(&import.name);
    }
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for file in graph.keys() {
        let Some(cycle) = shortest_cycle(&graph, file) else { continue };
        if !seen.insert(BTreeSet::from_iter(cycle.clone())) {
            continue;
        }
        let mut lines = Vec::new();
        for step in cycle.windows(2) {
            let (from, to) = (step[0], step[1]);
            let names = Vec::from_iter(graph[from][to].iter().copied()).join(", ");
            lines.push(format!("{from} imports {names} from {to}"));
        }
        found.push(lines.join("\n"));
    }
    found
}

/// Searches breadth first for a way back to `start`. The result begins and ends with `start`.
fn shortest_cycle<'a>(graph: &FileGraph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let mut visited = BTreeSet::new();
    let mut queue = VecDeque::from([vec![start]]);
    while let Some(path) = queue.pop_front() {
        let Some(imported) = graph.get(path.last()?) else { continue };
        for &next in imported.keys() {
            let mut longer = path.clone();
            longer.push(next);
            if next == start {
                return Some(longer);
            }
            if visited.insert(next) {
                queue.push_back(longer);
            }
        }
    }
    None
}

fn this_crate() -> Crate {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    Crate::read(&|file| fs::read_to_string(src.join(file)).ok())
}

fn planted(files: &[(&str, &str)]) -> Crate {
    let files = BTreeMap::from_iter(files.iter().copied());
    Crate::read(&|file| files.get(file).map(|text| text.to_string()))
}

#[test]
fn modules_import_only_from_those_declared_before_them() {
    let found = backward_imports(&this_crate());
    assert!(found.is_empty(), "imports against the order of src/lib.rs:\n\n{}\n", found.join("\n"));
}

#[test]
fn no_files_import_each_other() {
    let found = cycles(&this_crate());
    assert!(found.is_empty(), "import cycles in src/:\n\n{}\n", found.join("\n\n"));
}

#[test]
fn a_planted_backward_import_is_found() {
    let krate = planted(&[
        ("lib.rs", "mod low; mod middle; mod high;"),
        ("low.rs", "pub struct Low;"),
        ("middle.rs", "use crate::high::Low; fn f() { crate::high::run() }"),
        ("high.rs", "pub use crate::low::Low; pub fn run() {}"),
    ]);
    let expected = [
        "middle.rs imports Low from `high`, which lib.rs declares after `middle`",
        "middle.rs imports run from `high`, which lib.rs declares after `middle`",
    ];
    assert_eq!(backward_imports(&krate), expected);
}

#[test]
fn a_planted_cycle_is_found_through_a_re_export() {
    let krate = planted(&[
        ("lib.rs", "mod a;"),
        ("a.rs", "mod b; mod c; mod d; pub use c::C;"),
        ("a/b.rs", "use super::C; pub struct B(C);"),
        ("a/c.rs", "pub struct C(crate::a::d::D);"),
        ("a/d.rs", "use super::b::B as Renamed; pub struct D(Box<Renamed>);"),
    ]);
    let expected = "a/b.rs imports C from a/c.rs\n\
                    a/c.rs imports D from a/d.rs\n\
                    a/d.rs imports B from a/b.rs";
    assert_eq!(cycles(&krate), [expected]);
}

/// The cycles between a parent with these items and a child that imports from it.
fn cycles_with_child(items: &str) -> Vec<String> {
    cycles(&planted(&[
        ("lib.rs", "mod a;"),
        ("a.rs", &format!("mod b; pub struct A; {items}")),
        ("a/b.rs", "use super::A; pub fn run(_: A) {}"),
    ]))
}

#[test]
fn a_planted_cycle_of_parent_and_child_is_found_however_it_is_written() {
    for items in [
        "use b::run;",
        "fn f() { b::run(A) }",
        "fn f() { self::b::run(A) }",
        "fn f() { use crate::a::b::{self as child}; child::run(A) }",
        "use b::*; fn f() { run(A) }",
        "pub use b::run; fn f() { run(A) }",
        "fn f() { assert!(matches!(b::run(A), ())) }",
        "#[command(about = b::run(A))] struct Args;",
        "mod inline { use super::b::run; }",
    ] {
        let expected = "a.rs imports run from a/b.rs\na/b.rs imports A from a.rs";
        assert_eq!(cycles_with_child(items), [expected], "{items}");
    }
}

#[test]
fn declarations_re_exports_and_tests_are_no_imports() {
    for items in [
        "",
        "pub use b::run;",
        "pub use b::run; fn f(run: u8) -> u8 { run }",
        "#[cfg(test)] mod tests { use super::b::run; }",
        "#[cfg(test)] mod tests;",
        "use anyhow::anyhow; fn f() { anyhow!(\"b::run\"); }",
    ] {
        assert_eq!(cycles_with_child(items), [""; 0], "{items}");
    }
}

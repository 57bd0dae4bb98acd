//! The names in the tables that every call or attribute is held against, worked out once.

use rustc_hash::FxHashSet;

use crate::model::python::tags::Build;
use crate::tables::Tables;

pub struct RowNames<'a> {
    /// The last parts of the functions that rows name.
    pub called: FxHashSet<&'a str>,
    /// Of those, the methods, each behind its class.
    pub methods: Vec<&'a str>,
    /// The decorators and methods that make commands.
    pub decorators: Vec<&'a str>,
    /// What other versions have in the compiled modules of their standard library.
    pub absent_from_python: FxHashSet<&'a str>,
}

impl<'a> RowNames<'a> {
    pub fn new(tables: &'a Tables, interpreter: &Build) -> Self {
        let by_rows = tables
            .imports
            .iter()
            .map(|row| &row.calls)
            .chain(tables.requires.iter().map(|row| &row.calls))
            .chain(tables.stores.iter().map(|row| &row.calls));
        let functions =
            by_rows.flatten().chain(tables.packages.iter().flat_map(|row| row.functions()));
        let commands =
            tables.python_commands.iter().flat_map(|row| [&row.commands, &row.groups, &row.mounts]);
        let version = interpreter.version.as_ref();
        let absent = tables
            .standard_names
            .iter()
            .filter(|row| version.is_some() && !row.versions.admits(version));
        let functions: Vec<_> = functions.collect();
        let inside = functions.iter().filter_map(|name| Some(name.split_once('.')?.1));
        Self {
            methods: inside
                .filter(|it| it.starts_with(char::is_uppercase) && it.contains('.'))
                .collect(),
            called: functions.iter().filter_map(|name| name.rsplit('.').next()).collect(),
            decorators: commands.flatten().map(String::as_str).collect(),
            absent_from_python: absent.flat_map(|row| &row.names).map(String::as_str).collect(),
        }
    }
}

//! Translates the tables, keys and values of earlier releases, which users have stored, into today's.
//!
//! It works on the parsed TOML before any row is read, so no other code knows the older spellings,
//! and a mistake is still shown at its place in the user's file. A value of the wrong type is left
//! as it is, for the reader to refuse.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Spot;

type Value<'i> = Spanned<DeValue<'i>>;
type Translation = fn(&mut DeTable);

/// Each older table, the table that takes its rows, and what changes in a row.
const TABLES: [(&str, &str, Translation); 14] = [
    ("companion", "loads", companion),
    ("driver_use", "loads", need),
    ("python_call", "imports", |row| append(row, "names", "calls")),
    ("compiled_import", "imports", |_| {}),
    ("environment_runner", "starts", environment_runner),
    ("mpi_launcher", "starts", mpi_launcher),
    ("hand_over", "starts", hand_over),
    ("launcher", "starts", |_| {}),
    ("package", "package", package),
    ("library", "library", need),
    ("plugin", "plugin", plugin),
    ("named_plugin", "named_plugin", |row| free_places(row, &["settings", "places"])),
    ("interpreter", "interpreter", |row| free_places(row, &["search", "settings", "runs"])),
    ("task_runner", "task_runner", |row| free_places(row, &["program_dirs"])),
];

pub fn translate(tables: &mut DeTable) {
    for (older, newer, translation) in TABLES {
        each_table(tables, older, translation);
        append(tables, older, newer);
    }
}

fn companion(row: &mut DeTable) {
    need(row);
    set(row, "global", "true");
    free_places(row, &["among", "if_there", "opens"]);
    to_list(row, "if_there", "only_if");
    // A list of names to try was missed under its last one.
    replace_items(row, "opens", |names| {
        let Some(list) = names.get_ref().as_array() else { return vec![names] };
        let Some(last) = list.last().cloned() else { return Vec::new() };
        let span = names.span();
        let choice = [(key("first_of"), names), (key("report_as"), last)];
        vec![Spanned::new(span, DeValue::Table(choice.into_iter().collect()))]
    });
    append(row, "opens", "libraries");
}

fn environment_runner(row: &mut DeTable) {
    set(row, "command_word", "'run'");
    free_places(row, &["environments"]);
}

fn mpi_launcher(row: &mut DeTable) {
    set(row, "flags", "[]");
    to_list(row, "export_option", "export_options");
    let keys = ["family", "beside", "speaks"];
    let mpi: DeTable = keys.into_iter().filter_map(|name| row.remove_entry(name)).collect();
    let span = mpi.values().next().map_or(0..0, Spanned::span);
    row.insert(key("mpi"), Spanned::new(span, DeValue::Table(mpi)));
}

fn hand_over(row: &mut DeTable) {
    set(row, "code_options", "['-e']");
    free_places(row, &["to"]);
}

fn plugin(row: &mut DeTable) {
    row.remove("name");
    free_places(row, &["configuration"]);
}

fn package(row: &mut DeTable) {
    replace_items(row, "tools", |tool| {
        let span = tool.span();
        let mut entry: DeTable = [(key("tool"), tool)].into_iter().collect();
        set(&mut entry, "when", "'on-use'");
        vec![Spanned::new(span, DeValue::Table(entry))]
    });
    append(row, "tools", "compiles_with");
    respell(row, "versions", specifiers);
    each_table(row, "compiles_with", |entry| {
        respell(entry, "unless", |text| match text.split_once(' ') {
            Some((name, bounds)) if !name.starts_with(['$', '!', '/']) => {
                format!("{name} {}", specifiers(bounds))
            }
            _ => text.to_owned(),
        });
    });
    for list in ["opens", "preloads", "compiles_with", "not_older"] {
        each_table(row, list, need);
    }
    for list in ["opens", "preloads"] {
        each_table(row, list, |entry| library_places(entry, "search"));
    }
    for list in ["linked_search", "fallback_search", "user_search"] {
        library_places(row, list);
    }
}

fn need(row: &mut DeTable) {
    respell(row, "need", |need| match need {
        "required" => "always".to_owned(),
        "optional" => "guarded".to_owned(),
        other => other.to_owned(),
    });
    append(row, "need", "when");
}

fn library_places(row: &mut DeTable, name: &str) {
    replace_items(row, name, |place| {
        let newer: &[&str] = match place.get_ref().as_str() {
            Some("caller") => &["{caller}"],
            Some("ctypes") => &["{loader}"],
            Some("wheels") => &["{wheels}"],
            Some("conda") => &["$CONDA_PREFIX"],
            Some("cuda-home") => &["$CUDA_PATH", "$CUDA_HOME"],
            _ => return vec![place],
        };
        newer.iter().map(|&text| Spanned::new(place.span(), DeValue::String(text.into()))).collect()
    });
}

/// Any text was a place in these keys, and an unknown word in braces was a directory's name.
fn free_places(row: &mut DeTable, names: &[&str]) {
    for name in names {
        respell(row, name, |text| match Spot::try_from(text.to_owned()) {
            Ok(_) => text.to_owned(),
            Err(_) => format!("./{text}"),
        });
    }
}

/// A bound could have any number of `=`, which PEP 440 does not allow.
fn specifiers(bounds: &str) -> String {
    static SIGN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("([<>!~]?)=+").ok());
    let Some(sign) = &*SIGN else { return bounds.to_owned() };
    sign.replace_all(bounds, |found: &Captures| format!("{:=<2}", &found[1])).into_owned()
}

fn key(name: &'static str) -> Spanned<toml::de::DeString<'static>> {
    Spanned::new(0..0, name.into())
}

/// Gives a key that is absent the value which this TOML stands for.
fn set(row: &mut DeTable, name: &'static str, value: &'static str) {
    if let Ok(value) = DeValue::parse(value) {
        row.entry(key(name)).or_insert(value);
    }
}

/// Moves a value to another key, and to the end of the list that is there.
fn append(table: &mut DeTable, older: &'static str, newer: &'static str) {
    let Some((older, value)) = table.remove_entry(older) else { return };
    match (table.get_mut(newer).map(Spanned::get_mut), value.get_ref()) {
        (None, _) => drop(table.insert(Spanned::new(older.span(), newer.into()), value)),
        (Some(DeValue::Array(list)), DeValue::Array(more)) => {
            more.iter().for_each(|item| list.push(item.clone()));
        }
        (Some(_), _) => drop(table.insert(older, value)),
    }
}

/// Moves a single value into the list of another key.
fn to_list(row: &mut DeTable, older: &'static str, newer: &'static str) {
    if let Some(value) = row.get_mut(older) {
        *value.get_mut() = DeValue::Array([value.clone()].into_iter().collect());
    }
    append(row, older, newer);
}

fn each_table(table: &mut DeTable, name: &str, translation: Translation) {
    let Some(DeValue::Array(list)) = table.get_mut(name).map(Spanned::get_mut) else { return };
    for item in list.iter_mut() {
        if let DeValue::Table(row) = item.get_mut() {
            translation(row);
        }
    }
}

fn replace_items<'i>(row: &mut DeTable<'i>, name: &str, by: fn(Value<'i>) -> Vec<Value<'i>>) {
    if let Some(DeValue::Array(list)) = row.get_mut(name).map(Spanned::get_mut) {
        *list = list.iter().cloned().flat_map(by).collect();
    }
}

/// Changes a key's text, or each text in its lists.
fn respell(row: &mut DeTable, name: &str, spelling: fn(&str) -> String) {
    let mut pending = Vec::from_iter(row.get_mut(name));
    while let Some(value) = pending.pop() {
        match value.get_mut() {
            DeValue::String(text) => *text = spelling(text).into(),
            DeValue::Array(list) => pending.extend(list.iter_mut()),
            _ => {}
        }
    }
}

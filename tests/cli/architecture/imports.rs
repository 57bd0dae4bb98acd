//! Finds which file of a crate imports which name from which other file.
//!
//! Each path in a `use` item, in code or among a macro's arguments is followed, through re-exports,
//! to the file that defines the name. A `mod` declaration is no import, and a `pub use` is one only
//! where the file itself uses the name. `#[cfg(test)]` modules are skipped. Types are not inferred,
//! so a method call is not followed to its `impl` block.

use std::collections::{BTreeMap, BTreeSet};

use syn::buffer::{Cursor, TokenBuffer};
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, UseTree, Visibility};

/// The segments of a path. As a module's address it starts below the crate's root.
type Segments = Vec<String>;

/// Gives the text of a file, by its path below `src/`.
type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Crate {
    /// The modules that `lib.rs` declares, in its order.
    pub top_level: Vec<String>,
    pub imports: Vec<Import>,
}

pub struct Import {
    /// The file that uses the name.
    pub from: String,
    /// The top-level module which that file is in; empty for `lib.rs`.
    pub importer: String,
    /// The file that defines the name.
    pub to: String,
    pub name: String,
    /// The top-level modules that the path and its re-exports lead through.
    pub through: BTreeSet<String>,
}

impl Crate {
    pub fn read(read_file: ReadFile) -> Self {
        let mut modules = BTreeMap::new();
        let root = parse("lib.rs", &read_file("lib.rs").unwrap());
        add_module(&mut modules, Segments::new(), "lib.rs", &root, read_file);

        let mut imports = Vec::new();
        for (address, module) in &modules {
            for path in &module.paths {
                if path.len() == 1 && module.variables.contains(&path[0]) {
                    continue;
                }
                let mut resolver =
                    Resolver { modules: &modules, pending: Vec::new(), through: BTreeSet::new() };
                let Some(Target::Item { file, name }) = resolver.resolve(address, path, false)
                else {
                    continue;
                };
                if file != module.file {
                    imports.push(Import {
                        from: module.file.clone(),
                        importer: address.first().cloned().unwrap_or_default(),
                        to: file,
                        name,
                        through: resolver.through,
                    });
                }
            }
        }
        Self { top_level: modules[&Segments::new()].children.clone(), imports }
    }
}

/// The names that one module declares, and the paths that it mentions.
#[derive(Default)]
struct Module {
    file: String,
    children: Vec<String>,
    definitions: BTreeSet<String>,
    /// The path behind each name that a `use` brings in, even one inside a function.
    aliases: BTreeMap<String, Segments>,
    globs: Vec<Segments>,
    /// Parameters and local variables, which may be called the same as an imported function.
    variables: BTreeSet<String>,
    paths: BTreeSet<Segments>,
}

fn parse(file: &str, text: &str) -> Vec<Item> {
    syn::parse_file(text).unwrap_or_else(|error| panic!("{file}: {error}")).items
}

/// Adds a module and all those below it.
fn add_module(
    modules: &mut BTreeMap<Segments, Module>,
    address: Segments,
    file: &str,
    items: &[Item],
    read_file: ReadFile,
) {
    let mut module = Module { file: file.to_owned(), ..Module::default() };
    for item in items {
        let Item::Mod(child) = item else {
            module.definitions.extend(defined_name(item));
            module.visit_item(item);
            continue;
        };
        if is_for_tests(child) {
            continue;
        }
        module.children.push(child.ident.to_string());
        let child_address = joined(&address, &child.ident);
        if let Some((_, items)) = &child.content {
            add_module(modules, child_address, file, items, read_file);
        } else {
            let file = format!("{}.rs", child_address.join("/"));
            let text = read_file(&file).unwrap_or_else(|| panic!("cannot read {file}"));
            add_module(modules, child_address, &file, &parse(&file, &text), read_file);
        }
    }
    modules.insert(address, module);
}

fn is_for_tests(module: &ItemMod) -> bool {
    module.attrs.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute.parse_args::<syn::Ident>().is_ok_and(|condition| condition == "test")
    })
}

fn defined_name(item: &Item) -> Option<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Macro(item) => item.ident.as_ref()?,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Union(item) => &item.ident,
        _ => return None,
    };
    Some(name.to_string())
}

fn joined(path: &[String], name: impl ToString) -> Segments {
    [path, &[name.to_string()]].concat()
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, is_re_export: bool) {
        let (name, rename) = match tree {
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
            UseTree::Path(branch) => {
                self.add_use(&joined(prefix, &branch.ident), &branch.tree, is_re_export);
                return;
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(prefix, tree, is_re_export);
                }
                return;
            }
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                return;
            }
        };
        let path = if name == "self" { prefix.to_vec() } else { joined(prefix, name) };
        if !is_re_export {
            self.paths.insert(path.clone());
        }
        self.aliases.insert(rename.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }

    /// Picks the paths out of the arguments of a macro or an attribute, which have no fixed grammar.
    fn add_paths_in_tokens(&mut self, mut cursor: Cursor) {
        while let Some((_, after_token)) = cursor.token_tree() {
            if let Some((inside, ..)) = cursor.any_group() {
                self.add_paths_in_tokens(inside);
            } else if let Some((first, mut rest)) = cursor.ident() {
                let mut path = vec![first.to_string()];
                while let Some((segment, after)) = skip(rest, "::").and_then(Cursor::ident) {
                    path.push(segment.to_string());
                    rest = after;
                }
                self.paths.insert(path);
                cursor = rest;
                continue;
            } else if let Some(after_range) = skip(cursor, "..") {
                cursor = after_range;
                continue;
            } else if let Some((_, after_field)) = skip(cursor, ".").and_then(Cursor::ident) {
                cursor = after_field;
                continue;
            }
            cursor = after_token;
        }
    }
}

/// The tokens after `punctuation`, if they begin with it.
fn skip<'a>(mut cursor: Cursor<'a>, punctuation: &str) -> Option<Cursor<'a>> {
    for expected in punctuation.chars() {
        let (found, rest) = cursor.punct()?;
        if found.as_char() != expected {
            return None;
        }
        cursor = rest;
    }
    Some(cursor)
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        if item.leading_colon.is_none() {
            self.add_use(&[], &item.tree, !matches!(item.vis, Visibility::Inherited));
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.paths.insert(path.segments.iter().map(|part| part.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
        self.variables.insert(pattern.ident.to_string());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_paths_in_tokens(TokenBuffer::new2(call.tokens.clone()).begin());
    }

    fn visit_meta_list(&mut self, attribute: &syn::MetaList) {
        self.add_paths_in_tokens(TokenBuffer::new2(attribute.tokens.clone()).begin());
    }
}

/// What a path names.
enum Target {
    Module(Segments),
    Item { file: String, name: String },
}

/// Follows one path. A name from another crate resolves to nothing.
struct Resolver<'a> {
    modules: &'a BTreeMap<Segments, Module>,
    /// The look-ups under way. `use anyhow::anyhow` and globs would otherwise recurse for ever.
    pending: Vec<(Segments, String)>,
    through: BTreeSet<String>,
}

impl Resolver<'_> {
    /// `is_prefix` says that more segments follow `path`, so that it cannot name a function.
    fn resolve(&mut self, start: &[String], path: &[String], is_prefix: bool) -> Option<Target> {
        let mut address = start.to_vec();
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                "crate" => address.clear(),
                "super" => address.truncate(address.len().checked_sub(1)?),
                "self" => {}
                name => match self.look_up(&address, name, is_prefix || index + 1 < path.len())? {
                    Target::Module(inner) => address = inner,
                    // Any further segments name a variant or an associated item.
                    item => return Some(item),
                },
            }
            self.through.extend(address.first().cloned());
        }
        Some(Target::Module(address))
    }

    fn look_up(&mut self, address: &[String], name: &str, is_prefix: bool) -> Option<Target> {
        let module = &self.modules[address];
        let is_child = module.children.iter().any(|child| child == name);
        // A module and a function may share a name, as in `pub use merge::merge`.
        if is_child && is_prefix {
            return Some(Target::Module(joined(address, name)));
        }
        let key = (address.to_vec(), name.to_owned());
        if self.pending.contains(&key) {
            return None;
        }
        let is_defined = module.definitions.contains(name);
        let alias = module.aliases.get(name);
        if is_defined && !(is_prefix && alias.is_some()) {
            return Some(Target::Item { file: module.file.clone(), name: name.to_owned() });
        }
        if is_child && alias.is_none() {
            return Some(Target::Module(joined(address, name)));
        }
        self.pending.push(key);
        let target = match alias {
            Some(path) => self.resolve(address, path, is_prefix),
            None => self.look_up_in_globs(address, name, is_prefix),
        };
        self.pending.pop();
        target
    }

    fn look_up_in_globs(
        &mut self,
        address: &[String],
        name: &str,
        is_prefix: bool,
    ) -> Option<Target> {
        for glob in &self.modules[address].globs {
            let through = self.through.clone();
            if let Some(Target::Module(source)) = self.resolve(address, glob, true)
                && let Some(target) = self.look_up(&source, name, is_prefix)
            {
                return Some(target);
            }
            // The name did not come this way.
            self.through = through;
        }
        None
    }
}

//! Import statements, and the real names of what they bind.

use rustc_hash::FxHashMap;

use super::tokens::{Token, dotted_len, items};
use crate::base::limits::{PYTHON_NAME_BYTES, PYTHON_NAMES};
use crate::base::text::decode;

/// One module of an `import` statement, or a whole `from` statement.
pub struct Import<'a> {
    /// With its leading dots.
    pub module: String,
    pub names: Vec<String>,
    pub is_star: bool,
    /// Each name that it binds, with the real name of its value.
    pub bound: Vec<(&'a [u8], String)>,
}

/// The tokens of each module in an `import` statement, or those of a whole `from` statement.
pub fn clauses<'t, 'a>(statement: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    match statement {
        [keyword, modules @ ..] if keyword.is("import") => items(modules),
        _ => vec![statement],
    }
}

impl<'a> Import<'a> {
    pub fn parse(clause: &[Token<'a>]) -> Option<Self> {
        let (first, rest) = clause.split_first()?;
        if first.is("from") {
            return Self::parse_from(rest);
        }
        let (dotted, rest) = clause.split_at(dotted_len(clause));
        let module = spell(dotted)?;
        let bound = match rest {
            [] => (first.text, decode(first.text)),
            [keyword, alias] if keyword.is("as") => (alias.text, module.clone()),
            _ => return None,
        };
        Some(Self { module, names: Vec::new(), is_star: false, bound: vec![bound] })
    }

    fn parse_from(tokens: &[Token<'a>]) -> Option<Self> {
        let keyword = tokens.iter().position(|token| token.is("import"))?;
        let dots = tokens.iter().take_while(|token| token.is(".")).count();
        if dots + dotted_len(&tokens[dots..keyword]) != keyword {
            return None;
        }
        let module = spell(&tokens[..keyword])?;
        let list = match &tokens[keyword + 1..] {
            [open, list @ ..] if open.is("(") => list,
            list => list,
        };
        let mut import = Self { module, names: Vec::new(), is_star: false, bound: Vec::new() };
        for item in items(list) {
            let (name, alias) = match item {
                [star] if star.is("*") => {
                    import.is_star = true;
                    continue;
                }
                [name] if name.is_word() => (name, name),
                [name, keyword, alias] if name.is_word() && keyword.is("as") => (name, alias),
                _ => return None,
            };
            let name = decode(name.text);
            let dot = if dots == keyword { "" } else { "." };
            import.bound.push((alias.text, [&import.module, dot, &name].concat()));
            import.names.push(name);
        }
        Some(import)
    }
}

/// The tokens without the blanks between them, unless there are none or they are too long.
fn spell(tokens: &[Token]) -> Option<String> {
    let len: usize = tokens.iter().map(|token| token.text.len()).sum();
    if len == 0 || len > PYTHON_NAME_BYTES {
        return None;
    }
    let mut bytes = Vec::with_capacity(len);
    for token in tokens {
        bytes.extend_from_slice(token.text);
    }
    Some(decode(&bytes))
}

/// What the imported names stand for.
#[derive(Default)]
pub struct Aliases<'a> {
    real_names: FxHashMap<&'a [u8], String>,
    /// What the imports of the current function have hidden.
    hidden: Vec<(&'a [u8], String)>,
}

impl<'a> Aliases<'a> {
    pub fn bind(&mut self, name: &'a [u8], real_name: String, is_local: bool) {
        let count = self.real_names.len() + self.hidden.len();
        if real_name.len() > PYTHON_NAME_BYTES || count >= PYTHON_NAMES {
            return;
        }
        if let Some(earlier) = self.real_names.insert(name, real_name)
            && is_local
        {
            self.hidden.push((name, earlier));
        }
    }

    /// Names that hid nothing stay, for the sake of inner functions and `global`.
    pub fn leave_function(&mut self) {
        while let Some((name, earlier)) = self.hidden.pop() {
            self.real_names.insert(name, earlier);
        }
    }

    /// A dotted name whose first part is imported, spelled by its real module.
    pub fn imported(&self, dotted: &[Token]) -> Option<String> {
        let (first, rest) = dotted.split_first()?;
        let mut name = self.real_names.get(first.text)?.clone();
        if !rest.is_empty() {
            name += &spell(rest)?;
        }
        Some(name)
    }

    /// Like `imported`, but any other name stands for itself.
    pub fn resolve(&self, dotted: &[Token]) -> String {
        self.imported(dotted).or_else(|| spell(dotted)).unwrap_or_default()
    }
}

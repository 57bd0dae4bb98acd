//! Import statements.

use super::tokens::{Token, dotted_len, items};
use crate::base::limits::PYTHON_NAME_BYTES;

/// One module of an `import` statement, or a whole `from` statement.
#[derive(Clone)]
pub struct Import {
    /// With its leading dots.
    pub module: String,
    /// The `b` of `import a as b`.
    pub alias: Option<String>,
    /// What follows `from a import`, each with the name that it is bound to.
    pub names: Vec<(String, String)>,
    pub is_star: bool,
    /// It starts with `lazy`.
    pub is_lazy: bool,
}

impl Import {
    pub fn all_in(statement: &[Token]) -> Vec<Self> {
        match statement {
            [keyword, rest @ ..] if keyword.is("lazy") => {
                Self::all_in(rest).into_iter().map(|it| Self { is_lazy: true, ..it }).collect()
            }
            [keyword, modules @ ..] if keyword.is("import") => {
                items(modules).into_iter().filter_map(Self::parse_plain).collect()
            }
            [_, rest @ ..] => Self::parse_from(rest).into_iter().collect(),
            [] => Vec::new(),
        }
    }

    pub fn is_from(&self) -> bool {
        self.is_star || !self.names.is_empty()
    }

    fn parse_plain(clause: &[Token]) -> Option<Self> {
        let (dotted, rest) = clause.split_at(dotted_len(clause));
        let alias = match rest {
            [] => None,
            [keyword, alias] if keyword.is("as") => Some(alias.name().to_string()),
            _ => return None,
        };
        Some(Self {
            module: spell(dotted)?,
            alias,
            names: Vec::new(),
            is_star: false,
            is_lazy: false,
        })
    }

    fn parse_from(tokens: &[Token]) -> Option<Self> {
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
        let mut import =
            Self { module, alias: None, names: Vec::new(), is_star: false, is_lazy: false };
        for item in items(list) {
            match item {
                [star] if star.is("*") => import.is_star = true,
                [name] if name.is_word() => {
                    import.names.push((name.name().to_string(), name.name().to_string()));
                }
                [name, keyword, alias] if name.is_word() && keyword.is("as") => {
                    import.names.push((name.name().to_string(), alias.name().to_string()));
                }
                _ => return None,
            }
        }
        import.is_from().then_some(import)
    }
}

/// The tokens without the blanks between them, unless there are none or they are too long.
fn spell(tokens: &[Token]) -> Option<String> {
    let len: usize = tokens.iter().map(|token| token.text.len()).sum();
    if len == 0 || len > PYTHON_NAME_BYTES {
        return None;
    }
    let mut name = String::with_capacity(len);
    for token in tokens {
        name.push_str(&token.name());
    }
    Some(name)
}

//! A place where something is looked for, such as `$CUDA_HOME/bin/nvcc` or `{prefix}/bin/ptxas`.

use serde::Deserialize;

use facts::base::version::Range;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Spot {
    pub base: Base,
    /// A shell pattern below the base, or nothing.
    pub rest: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Base {
    Absolute,
    /// Each `site-packages` for a package, and its own directory for a library.
    Relative,
    /// `$NAME`: each entry of its value. Alone, it may also name a program on `PATH`.
    Variable(String),
    /// `$NAME(--option)`: the value of that option among its words.
    Option {
        variable: String,
        option: String,
    },
    /// `{root}`: the first of the row's roots.
    Root,
    /// `{prefix}`: Python's `sys.prefix`.
    Prefix,
    /// `{nvcc}`: the toolkit whose `nvcc` is on `PATH`.
    Nvcc,
    /// `{nvrtc}`: the toolkit of the NVRTC that the package loads.
    Nvrtc,
    /// `{cache}`: the directories in which `ld.so.cache` lists the name that follows.
    Cache,
    /// `{program}`: the directory of the process's program.
    Program,
    /// `{cwd}`: the working directory.
    Cwd,
}

impl Spot {
    pub fn variable(&self) -> Option<&str> {
        match &self.base {
            Base::Variable(variable) | Base::Option { variable, .. } => Some(variable),
            _ => None,
        }
    }
}

impl TryFrom<String> for Spot {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (first, rest) = text.split_once('/').unwrap_or((&text, ""));
        let base = match first {
            "" => Base::Absolute,
            "{root}" => Base::Root,
            "{prefix}" => Base::Prefix,
            "{nvcc}" => Base::Nvcc,
            "{nvrtc}" => Base::Nvrtc,
            "{cache}" => Base::Cache,
            "{program}" => Base::Program,
            "{cwd}" => Base::Cwd,
            _ if first.starts_with('{') => return Err(format!("`{first}` is not a known place")),
            _ => match first.strip_prefix('$') {
                None => return Ok(Self { base: Base::Relative, rest: text }),
                Some(name) => match name.strip_suffix(')').and_then(|it| it.split_once('(')) {
                    Some((variable, option)) => {
                        Base::Option { variable: variable.to_owned(), option: option.to_owned() }
                    }
                    None => Base::Variable(name.to_owned()),
                },
            },
        };
        Ok(Self { base, rest: rest.to_owned() })
    }
}

/// Something that holds of a Python environment.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Condition {
    /// The variable is set, or the file is there.
    Has(Spot),
    /// `$NAME=VALUE`
    Equals { variable: String, value: String },
    /// A package with a range of versions, such as `vllm >=0.34`.
    Installed { name: String, versions: Range },
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some((variable, value)) = text.strip_prefix('$').and_then(|it| it.split_once('='))
            && !variable.contains(['(', '/'])
        {
            return Ok(Self::Equals { variable: variable.to_owned(), value: value.to_owned() });
        }
        match text.split_once(' ') {
            Some((name, versions)) if versions.starts_with(['<', '>', '=']) => {
                Ok(Self::Installed {
                    name: name.to_owned(),
                    versions: versions.to_owned().try_into()?,
                })
            }
            _ => text.try_into().map(Self::Has),
        }
    }
}

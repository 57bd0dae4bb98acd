//! A place where something is looked for, such as `$CUDA_HOME/bin/nvcc` or `{prefix}/bin/ptxas`.
//!
//! Every row names places this way. `launch::Places` turns them into paths.

use serde::Deserialize;

/// Words that stand for a part of a name, and so may also begin a relative place.
const WORDS: [&str; 5] = ["{}", "{name}", "{major}", "{version}", "{sapi}"];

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
    /// Where the kind of row says, such as each `site-packages` or a library's own directory.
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
    /// `{prefix}`: the directory above that of the process's program.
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
    /// `{caller}`: where the loader finds a library's name, with the run path of the calling file.
    Caller,
    /// `{loader}`: the same without that run path, as for `ctypes`.
    Loader,
    /// `{wheels}`: the directories in which NVIDIA's wheels have a library.
    Wheels,
    /// `{temp}`: Python's temporary directory.
    Temp,
}

impl Spot {
    /// The name, if it is one without a slash, which the loader or `PATH` has to find.
    pub fn bare_name(&self) -> Option<&str> {
        (self.base == Base::Relative && !self.rest.contains('/')).then_some(&self.rest)
    }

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
            "{caller}" => Base::Caller,
            "{loader}" => Base::Loader,
            "{temp}" => Base::Temp,
            "{wheels}" => Base::Wheels,
            _ if first.starts_with('{') && !WORDS.iter().any(|word| first.starts_with(word)) => {
                return Err(format!("`{first}` is not a known place"));
            }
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

//! A virtual environment, as its `pyvenv.cfg` describes it.

use facts::base::path;
use facts::image::Tree;

pub struct Venv {
    /// With its links resolved.
    pub prefix: String,
    /// The directory of the base's interpreter.
    pub home: Option<String>,
    /// The packages of its base can be imported too.
    pub shares_sites: bool,
}

impl Venv {
    /// The one that an interpreter belongs to, by the path that it is started under.
    pub fn around(tree: &Tree, interpreter: &str) -> Option<Self> {
        let prefix = tree.real_path(path::parent(path::parent(interpreter)));
        let configuration = tree.text(&path::join(&prefix, "pyvenv.cfg"))?;
        let value = |key: &str| {
            let mut pairs = configuration.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(key)).map(|(_, it)| it.trim())
        };
        let shares = value("include-system-site-packages");
        Some(Self {
            home: value("home").map(str::to_owned),
            shares_sites: shares.is_none_or(|value| value.eq_ignore_ascii_case("true")),
            prefix,
        })
    }
}

//! The ways in which code has been seen to supply modules by itself.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::source::Source;
use crate::graph::{Doubt, Site};

/// A module runs once, however many starts import it, so this holds for all of them.
#[derive(Default)]
pub struct Supply {
    /// What has been put in `sys.modules` under a known name.
    pub names: FxHashSet<String>,
    /// The packages that have installed an import hook, or filled `sys.modules` under other names.
    pub packages: FxHashSet<String>,
    /// The packages that have added an unknown directory to `sys.path`.
    pub path_setters: FxHashSet<String>,
    /// The known directories that code has added to `sys.path`.
    pub dirs: Vec<String>,
    pub hooks: usize,
    /// The code that installs hooks as Python starts. They serve the names that it quotes.
    pub startup_code: Vec<Rc<Source>>,
    /// Where an editable install of setuptools has each of its packages.
    pub editable: FxHashMap<String, String>,
    /// Where the current application's own code adds an unknown directory to `sys.path`.
    pub own_path: Option<Site>,
    /// What else that code does which may supply any module.
    pub own_doubt: Option<Doubt>,
}

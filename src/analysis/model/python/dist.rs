//! An installed distribution, and the part that each of its native files plays.

use std::collections::BTreeSet;

use super::modules::Modules;
use super::need::ModuleId;
use super::tags::Build;
use crate::graph::{Graph, Node, NodeId, Purpose, Step, When};
use crate::model::index::ImageIndex;
use crate::tables::{Constant, GpuUse, PackageRow, Range, Spot};
use facts::base::path;
use facts::base::version::Version;
use facts::packages::{Package, normalised};

/// An installed distribution, or a top-level module with native files that none claims.
pub struct Dist<'a> {
    pub name: String,
    pub package: Option<&'a Package>,
    pub version: Option<Version>,
    pub site: String,
    pub rows: Vec<&'a PackageRow>,
    pub natives: Vec<Native>,
    pub cuda: Option<Version>,
    /// Its own files say so, and not just its name or requirements.
    pub states_cuda: bool,
    pub nodes: DistNodes,
    /// For each function that a row names, the node that its calls lead to.
    pub(super) calls: Vec<(&'a str, NodeId)>,
    /// Those of these functions that some code is seen to call.
    pub(super) called: Vec<&'a str>,
    /// What it is to the image, whether or not that is meant for a GPU.
    pub(super) purpose: Purpose,
    /// No other distribution requires it.
    pub(super) is_leaf: bool,
    pub(super) cudnn: Option<u32>,
    /// The modules that a user imports first.
    pub(super) heads: Vec<ModuleId>,
    /// The positions of the distributions that it requires or imports.
    pub(super) uses: BTreeSet<usize>,
    /// Those of them whose modules its own are seen to import as they run.
    pub(super) imports: BTreeSet<usize>,
    pub(super) habits: Habits<'a>,
}

#[derive(Clone, Copy)]
pub struct DistNodes {
    /// The distribution as a root. It leads to the heads.
    pub whole: NodeId,
    /// It leads to the native files, and is reached by importing any of the heads.
    pub files: NodeId,
    /// It leads to the files that the distribution needs to compute on a GPU.
    pub gpu_path: NodeId,
    /// Something calls the distribution, which is more than that it can be imported.
    pub called: NodeId,
}

/// What a distribution's Python code does with libraries.
#[derive(Default)]
pub(super) struct Habits<'a> {
    /// It calls `ctypes` or the like.
    pub opens_libraries: bool,
    /// Some such call makes a library's symbols visible to all that is loaded later.
    pub opens_globally: bool,
    /// The file names of the libraries that it names.
    pub quoted: BTreeSet<&'a str>,
}

pub struct Native {
    pub path: String,
    /// Its module's name, if it is an extension.
    pub module: Option<String>,
    /// It is built for another interpreter, and no file beside it stands in.
    pub foreign: Option<Build>,
    pub node: NodeId,
    /// What a row says of it.
    pub(super) need: Option<When>,
    /// The import of its package, or of the application, is sure to load it.
    pub(super) is_imported: bool,
    /// It is built against another package's own libraries, as an extension of PyTorch is.
    pub(super) is_hosted: bool,
    /// Python may load it by itself, rather than only through another file.
    pub(super) is_opened: bool,
    /// It has GPU code, or holds or is linked to the runtime of CUDA or HIP.
    pub(super) uses_gpu: bool,
}

impl<'a> Dist<'a> {
    pub(super) fn new(
        index: &'a ImageIndex<'a>,
        name: &str,
        package: Option<&'a Package>,
        site: &str,
        graph: &mut Graph,
    ) -> Self {
        let nodes = DistNodes::new(name, graph);
        let name = &normalised(name)[..];
        let version = package.and_then(|package| Version::leading(&package.version));
        let mut rows: Vec<_> = index.tables.packages.iter().collect();
        rows.retain(|row| row.names.matches(name) && row.versions.admits(version.as_ref()));
        let stated_cuda = rows.iter().find_map(|row| constant(index, site, row.cuda.as_ref()?));
        let stated_cudnn = rows.iter().find_map(|row| constant(index, site, row.cudnn.as_ref()?));
        let requires = package.map_or(&[][..], |package| &package.requires);
        let mut names = std::iter::once(name).chain(requires.iter().map(|wanted| &wanted.name[..]));
        let cudnn_wheel = requires.iter().find(|wanted| wanted.name.starts_with("nvidia-cudnn"));
        let cudnn = stated_cudnn.or_else(|| lower_bound(&cudnn_wheel?.versions));
        let functions = rows.iter().flat_map(|row| row.functions());
        let calls = functions.map(|it| (&it[..], graph.add(Node::Package(name.into())))).collect();
        Self {
            calls,
            called: Vec::new(),
            name: name.to_owned(),
            package,
            version,
            site: site.to_owned(),
            rows,
            natives: Vec::new(),
            states_cuda: stated_cuda.is_some(),
            cuda: stated_cuda.or_else(|| names.find_map(cuda_in_name)),
            nodes,
            purpose: Purpose::Installed,
            is_leaf: true,
            cudnn: cudnn.map(|version| version.major()),
            heads: Vec::new(),
            uses: BTreeSet::new(),
            imports: BTreeSet::new(),
            habits: Habits::default(),
        }
    }

    pub fn gpu_use(&self) -> Option<GpuUse> {
        self.rows.iter().find_map(|row| row.gpu)
    }

    /// Where what a row asks for is needed: at the calls that it is only for, or else at `usual`.
    pub fn needers(&self, row: &PackageRow, usual: NodeId) -> Vec<NodeId> {
        if row.only_for.is_empty() { vec![usual] } else { self.calls_of(&row.only_for).collect() }
    }

    pub(super) fn calls_of(&self, functions: &[String]) -> impl Iterator<Item = NodeId> {
        let calls = self.calls.iter().filter(|(name, _)| functions.iter().any(|it| it == name));
        calls.map(|(_, node)| *node)
    }

    /// The places where it looks for CUDA's libraries because the application has asked it to.
    pub(super) fn requested_search(&self) -> Vec<Spot> {
        let is_asked = |row: &&&PackageRow| {
            row.user_search_call.iter().any(|it| self.called.contains(&&it[..]))
        };
        self.rows.iter().filter(is_asked).flat_map(|row| &row.user_search).cloned().collect()
    }

    /// Whether calling it takes more than importing it does: a compiler, or GPU code of its own.
    pub(super) fn needs_more_when_called(&self) -> bool {
        let mut rows = self.rows.iter().filter(|row| row.only_for.is_empty());
        rows.any(|row| row.tools().next().is_some() || !row.compiles_through.0.is_empty())
            || (self.rows.is_empty() && self.natives.iter().any(|native| native.uses_gpu))
    }

    /// The least version that it asks of a wheel, whatever that wheel's suffix for CUDA, with the pin.
    pub fn least_of(&self, wheel: &str) -> Option<(Version, String)> {
        let is_it = |name: &str| {
            name.strip_prefix(wheel).is_some_and(|rest| rest.is_empty() || rest.starts_with("-cu"))
        };
        let wanted = self.package?.requires.iter().find(|wanted| is_it(&wanted.name))?;
        Some((lower_bound(&wanted.versions)?, format!("{}{}", wanted.name, wanted.versions)))
    }

    pub fn relative<'p>(&self, file: &'p str) -> &'p str {
        path::below(file, &self.site).unwrap_or(file)
    }

    pub fn label(&self) -> String {
        self.package.map_or_else(|| self.name.clone(), Package::to_string)
    }

    /// The file that stands for it in a finding about it as a whole.
    pub fn main_file(&self) -> Option<&String> {
        let weight = |native: &&Native| (native.is_core(), native.module.is_some());
        self.natives.iter().max_by_key(weight).map(|native| &native.path)
    }

    /// Its heads, and all modules in them.
    pub(super) fn modules(&self, modules: &Modules) -> Vec<ModuleId> {
        self.heads.iter().flat_map(|&head| modules.below(&modules[head].name)).collect()
    }

    /// The head that has its own name, or else all of them. The others are often plug-ins for tools
    /// that it does not require.
    pub(super) fn main_heads(&self, modules: &Modules) -> Vec<ModuleId> {
        let named = self.heads.iter().find(|&&head| normalised(&modules[head].name) == self.name);
        named.map_or_else(|| self.heads.clone(), |&head| vec![head])
    }

    /// What the rows say of one of its files.
    pub fn need_of(&self, file: &str) -> Option<When> {
        let relative = self.relative(file);
        if self.rows.iter().any(|row| row.required.matches(relative)) {
            Some(When::Always)
        } else if self.rows.iter().any(|row| row.on_use.matches(relative)) {
            Some(When::OnUse)
        } else if self.rows.iter().any(|row| row.optional.matches(relative)) {
            Some(When::Guarded)
        } else {
            None
        }
    }

    pub fn is_extension(&self, file: &str) -> bool {
        self.natives.iter().any(|native| native.path == file && native.module.is_some())
    }

    /// Whether it has no extension, and reaches its libraries through `ctypes` or the like.
    pub(super) fn is_wrapper(&self) -> bool {
        self.habits.opens_libraries && self.natives.iter().all(|native| native.module.is_none())
    }

    /// Whether the file that a row says may have GPU code has none.
    pub fn lacks_optional_gpu_code(&self) -> bool {
        let is_holder =
            |file| self.rows.iter().any(|row| row.gpu_code_in.matches(self.relative(file)));
        self.natives.iter().any(|native| !native.uses_gpu && is_holder(&native.path))
    }

    /// Whether its files belie what its rows say that they open of CUDA. One version of a wheel is
    /// often built for CUDA on x86-64, and only for the CPU on Arm.
    pub fn is_built_without_cuda(&self, index: &ImageIndex) -> bool {
        if self.lacks_optional_gpu_code() {
            return true;
        }
        let callers = self.natives.iter().filter(|native| self.is_caller(&native.path));
        let callers: Vec<_> = callers.filter_map(|it| index.image.tree.object(&it.path)).collect();
        let mut names = callers.iter().flat_map(|it| it.library_strings.iter().chain(&it.needed));
        !callers.is_empty()
            && self.gpu_use().is_some_and(|it| it != GpuUse::Always)
            && !self.states_cuda
            && !self.natives.iter().any(|native| native.uses_gpu)
            && !names.any(|name| index.tables.is_vendors_library(name))
    }

    /// Whether a row says that this file opens libraries.
    pub(super) fn is_caller(&self, file: &str) -> bool {
        let mut opens = self.rows.iter().flat_map(|row| &row.opens);
        opens.any(|opens| opens.caller.matches(self.relative(file)))
    }
}

impl Native {
    /// Whether its package is of no use without it.
    pub fn is_core(&self) -> bool {
        self.is_imported || self.need == Some(When::Always)
    }
}

impl DistNodes {
    fn new(name: &str, graph: &mut Graph) -> Self {
        let package = Node::Package(name.into());
        let whole = graph.add(package.clone());
        let files = graph.add_below(whole, package.clone(), Step::SURE);
        let gpu_path = graph.add(package.clone());
        let called = graph.add(package);
        Self { whole, files, gpu_path, called }
    }
}

fn constant(index: &ImageIndex, site: &str, Constant { file, key }: &Constant) -> Option<Version> {
    let content = index.image.tree.node(&path::join(site, file))?.content()?;
    let text = match content.python() {
        Some(module) => facts::base::text::decode(&module.code.as_ref()?.unpack()?),
        None => content.text()?.to_owned(),
    };
    Version::leading(quoted_after(&text, key)?)
}

fn lower_bound(versions: &str) -> Option<Version> {
    Range::try_from(versions.to_owned()).ok()?.lower_bound()
}

/// The 12 of `cupy-cuda12x`, `jax-cuda12-plugin` or `nvidia-cublas-cu12`.
fn cuda_in_name(name: &str) -> Option<Version> {
    let digits =
        |word: &str| Version::leading(word.strip_prefix("cuda").or(word.strip_prefix("cu"))?);
    let number = name.split('-').skip(1).find_map(digits)?.major();
    // `cuda118` is 11.8.
    Version::exact(&if number >= 90 {
        format!("{}.{}", number / 10, number % 10)
    } else {
        number.to_string()
    })
}

/// The quoted value after a key, on its line: `cuda: Optional[str] = '12.4'` or `"cuda": "11.x"`.
fn quoted_after<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let value = |(at, _): (usize, &str)| {
        let rest = text[at + key.len()..]
            .lines()
            .next()
            .filter(|rest| !rest.starts_with(in_word) && !text[..at].ends_with(in_word))?;
        rest.trim_start_matches(['"', '\''])
            .split(['"', '\''])
            .nth(1)
            .filter(|value| value.starts_with(|c: char| c.is_ascii_digit()))
    };
    text.match_indices(key).find_map(value)
}

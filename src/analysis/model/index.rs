//! What is worked out once for an image, whatever the target.

use std::str::FromStr;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::Survey;
use super::{catalog, vendor};
use crate::deployment::Deployed;
use crate::launch::{Account, Container};
use crate::tables::{Tables, Vendor};
use facts::base::path;
use facts::elf::Abi;
use facts::image::{Image, Tree};
use facts::packages::{Manager, Package, PackageId, Packages, Requirement, normalised};

pub struct ImageIndex<'a> {
    pub image: &'a Image,
    pub options: RunOptions<'a>,
    pub tables: &'a Tables,
    pub survey: Survey,
    pub packages: Packages,
    pub account: &'a Account,
    pub abi: Abi,
    python_tree: OnceLock<Tree>,
    vendor: OnceLock<Vendor>,
    modules: OnceLock<FxHashMap<String, Vec<String>>>,
    lost_modules: OnceLock<FxHashMap<String, String>>,
    lost_files: OnceLock<Vec<(PackageId, String)>>,
    owners_of_lost: OnceLock<FxHashMap<String, PackageId>>,
    required: OnceLock<FxHashSet<String>>,
}

/// What the user says of how the image is run.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub deployed: &'a Deployed<'a>,
    /// More programs and libraries that must work.
    pub entries: &'a [String],
    pub expectations: &'a [Expectation],
    /// Directories that are filled at run time.
    pub mounts: &'a [String],
    /// The SCIF app that is run.
    pub app: Option<&'a str>,
}

impl<'a> ImageIndex<'a> {
    pub fn new(options: RunOptions<'a>, tables: &'a Tables) -> Self {
        let Deployed { image, account, .. } = options.deployed;
        let tree = &image.tree;
        let survey = Survey::new(tree, tables);
        let platform = image.config.platform.as_ref();
        let abi = platform
            .and_then(|platform| Abi::from_oci(&platform.architecture))
            .or_else(|| tree.object("/bin/sh").map(|shell| shell.abi))
            .unwrap_or_else(|| survey.commonest_abi());
        Self {
            image,
            options,
            tables,
            packages: Packages::read(tree, &survey.wheel_records, &survey.conda_prefixes),
            account,
            abi,
            survey,
            python_tree: OnceLock::new(),
            vendor: OnceLock::new(),
            modules: OnceLock::new(),
            lost_modules: OnceLock::new(),
            lost_files: OnceLock::new(),
            owners_of_lost: OnceLock::new(),
            required: OnceLock::new(),
        }
    }

    /// Whose GPUs it is made for. That is NVIDIA unless the image shows otherwise.
    pub fn vendor(&self) -> Vendor {
        *self.vendor.get_or_init(|| vendor::of_image(self))
    }

    /// Whether Apptainer runs it, whatever its format.
    pub fn is_under_apptainer(&self) -> bool {
        self.account.user.is_caller()
    }

    /// The files and directories, anywhere, that Python could import under a name without dots.
    pub fn modules_named(&self, name: &str) -> &[String] {
        let modules = self.modules.get_or_init(|| catalog::modules_by_name(&self.image.tree));
        modules.get(name).map_or(&[], Vec::as_slice)
    }

    /// The files that a package lists and the image lacks.
    pub fn lost_files(&self) -> &[(PackageId, String)] {
        self.lost_files.get_or_init(|| catalog::lost_files(&self.image.tree, &self.packages))
    }

    /// The file of a module in `dir`, if a package lists it and it is not there.
    pub fn lost_module(&self, dir: &str, name: &str) -> Option<&String> {
        let find = || catalog::lost_modules(self.lost_files());
        self.lost_modules.get_or_init(find).get(&path::join(dir, name))
    }

    /// The package that lists a library or a program which is no longer there, by its path or its name.
    pub fn package_missing_file(&self, name: &str) -> Option<&Package> {
        let tree = &self.image.tree;
        let owners =
            self.owners_of_lost.get_or_init(|| catalog::owners_of_lost(tree, self.lost_files()));
        let key = if name.contains('/') { tree.real_path(name) } else { name.to_owned() };
        owners.get(&key).map(|&id| &self.packages[id])
    }

    /// The files, anywhere, that have a library's name or have it as their soname.
    pub fn copies_of(&self, name: &str) -> impl Iterator<Item = &String> {
        self.survey.kin(name).iter().filter(move |copy| {
            let soname = self.image.tree.object(copy).and_then(|object| object.soname.as_deref());
            path::file_name(copy) == name || soname == Some(name)
        })
    }

    /// Whether a wheel requires the distribution that has a top-level module.
    pub fn is_required(&self, module: &str) -> bool {
        let required = self.required.get_or_init(|| catalog::required_names(&self.packages));
        required.contains(&normalised(self.tables.provider_of(module).unwrap_or(module)))
    }

    /// The wheel that a module's file is from.
    pub fn wheel_of(&self, file: &str) -> Option<PackageId> {
        self.packages
            .covering(file)
            .iter()
            .copied()
            .find(|&id| self.packages[id].manager == Manager::Wheel)
    }

    /// Whether the wheel with this file always requires the distribution that has a top-level module.
    pub fn requires(&self, file: &str, module: &str) -> bool {
        self.requirements_for(file, module).any(|it| !it.line.contains(';'))
    }

    /// The same, if only on some systems or with an extra.
    pub fn can_use(&self, file: &str, module: &str) -> bool {
        self.requirements_for(file, module).next().is_some()
    }

    fn requirements_for(&self, file: &str, module: &str) -> impl Iterator<Item = &Requirement> {
        let name = normalised(self.tables.provider_of(module).unwrap_or(module));
        let wanted = self.wheel_of(file).into_iter().flat_map(|id| &self.packages[id].requires);
        wanted.filter(move |it| it.name == name)
    }

    /// The files on which Python is evaluated: the image's, and what `settle_python_tree` has added.
    pub fn python_tree(&self) -> &Tree {
        self.python_tree.get().unwrap_or(&self.image.tree)
    }

    /// Only the first call counts, since evaluations are shared between targets and trial changes.
    pub fn settle_python_tree(&self, make: impl FnOnce() -> Tree) {
        self.python_tree.get_or_init(make);
    }

    pub fn container<'c>(&'c self, tree: &'c Tree) -> Container<'c> {
        Container {
            tree,
            user: &self.account.user,
            abi: self.abi,
            mounts: self.options.mounts,
            writability: &self.options.deployed.writability,
            has_unknown_variables: self.options.deployed.deployment.has_unknown_variables,
            conda_prefixes: &self.survey.conda_prefixes,
            packages: &self.packages,
            tables: self.tables,
        }
    }

    /// Whether a file lies among tests, samples, or what `is_set_apart` covers.
    pub fn is_extra(&self, path: &str) -> bool {
        self.tables.extras.iter().any(|extras| extras.files.matches(path))
    }

    /// Whether a file lies in a vendor's tool, a package cache or a system root.
    pub fn is_set_apart(&self, path: &str) -> bool {
        self.tables.extras.iter().any(|extras| !extras.incidental && extras.files.matches(path))
    }
}

/// Which copy of a library must win.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    /// With or without its version.
    pub soname: String,
    pub dir: String,
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('=') {
            Some((soname, dir)) if !soname.is_empty() && dir.starts_with('/') => {
                Ok(Self { soname: soname.to_owned(), dir: path::clean(dir) })
            }
            _ => Err(
                "expected SONAME=DIR with an absolute DIR, such as libcudart.so.11.0=/opt/sim/lib"
                    .to_owned(),
            ),
        }
    }
}

//! What is worked out once for an image, whatever the target.

use std::str::FromStr;

use super::survey::Survey;
use crate::elf::Abi;
use crate::image::{Image, Tree};
use crate::launch::{self, Account, Container, Override};
use crate::packages::Packages;
use crate::tables::Tables;

pub struct ImageIndex<'a> {
    pub image: &'a Image,
    pub options: RunOptions<'a>,
    pub tables: &'a Tables,
    pub survey: Survey,
    pub packages: Packages,
    pub account: Account,
    pub abi: Abi,
}

/// What the user says of how the image is run.
#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub env: &'a [Override],
    /// More programs and libraries that must work.
    pub entries: &'a [String],
    pub expectations: &'a [Expectation],
    /// Directories that are filled at run time.
    pub mounts: &'a [String],
}

impl<'a> ImageIndex<'a> {
    pub fn new(image: &'a Image, options: RunOptions<'a>, tables: &'a Tables) -> Self {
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
            account: launch::account(tree, &image.config.user),
            abi,
            survey,
        }
    }

    pub fn container<'c>(&'c self, tree: &'c Tree) -> Container<'c> {
        Container {
            tree,
            user: &self.account.user,
            abi: self.abi,
            mounts: self.options.mounts,
            conda_prefixes: &self.survey.conda_prefixes,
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
                Ok(Self { soname: soname.to_owned(), dir: crate::base::path::clean(dir) })
            }
            _ => Err(
                "expected SONAME=DIR with an absolute DIR, such as libcudart.so.11.0=/opt/sim/lib"
                    .to_owned(),
            ),
        }
    }
}

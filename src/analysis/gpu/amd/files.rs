//! GPU code that lies beside a library: the kernels of rocBLAS and hipBLASLt, and kpack's archives.

use super::code::Device;
use super::runtime::Rocm;
use crate::model::Analysis;
use crate::tables::{KernelFiles, Subdirectory};
use facts::base::path;
use facts::base::text::is_known;
use facts::base::version::Version;
use facts::base::wildcard::{escape, wildcard};
use facts::elf::{Gfx, GfxTarget};
use facts::image::Tree;
use loader::Loaded;

const ARCH_WORD: &str = "@GFXARCH@";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingFiles {
    pub chip: Gfx,
    /// The file that is looked for first, or a pattern for such files.
    pub wanted: String,
    /// The chips that its directory does have files for.
    pub present: Vec<String>,
    /// The variable that names the place, if one does.
    pub named_by: Option<String>,
    /// The variable that names the place, and another directory that has what is wanted.
    pub elsewhere: Option<(String, String)>,
    pub is_archive: bool,
}

/// What a library's search for its kernel files comes to.
pub fn missing_kernels(
    row: &KernelFiles,
    library: &Loaded,
    device: &Device,
    analysis: &Analysis,
) -> Option<MissingFiles> {
    let (environ, tree) = (&device.rocm.environ, &analysis.tree);
    let named = environ.vars.get(&row.variable);
    let dir = match named {
        Some(value) if !is_known(value) => return None,
        Some(value) => path::join(&environ.cwd, value),
        None => usual_dir(row, library, tree)?,
    };
    let wanted = first_absent(row, &dir, named.is_some(), device, tree)?;
    let mut present: Vec<_> = tree.list(&dir).filter_map(|(name, _)| chip_in(name)).collect();
    present.sort_unstable();
    present.dedup();
    // rocBLAS and hipBLASLt give the same names to different files, and tell them apart by a directory.
    let is_anothers = |part: &str| {
        let other = analysis.index.tables.rocm_library(&format!("lib{part}"));
        other.and_then(|it| it.kernel_files.first()).is_some_and(|it| it.variable != row.variable)
    };
    let mut others = analysis.index.survey.tensile_dirs.iter();
    let elsewhere = others.find(|other| {
        !other.split('/').any(is_anothers) && first_absent(row, other, true, device, tree).is_none()
    });
    Some(MissingFiles {
        chip: device.chip,
        wanted,
        present: present.iter().map(Gfx::to_string).collect(),
        named_by: named.map(|_| row.variable.clone()),
        elsewhere: elsewhere.map(|dir| (row.variable.clone(), dir.clone())),
        is_archive: false,
    })
}

fn usual_dir(row: &KernelFiles, library: &Loaded, tree: &Tree) -> Option<String> {
    let major = Version::of_soname(library.soname()).map_or(0, |it| it.major()).to_string();
    let own = path::parent(&library.path);
    let mut patterns =
        row.dirs.iter().map(|it| path::join(&escape(own), &it.replace("{major}", &major)));
    let found = patterns.find_map(|it| tree.glob(&it).into_iter().find(|dir| tree.exists(dir)));
    Some(tree.real_path(&found.unwrap_or(path::join(own, row.dirs.last()?))))
}

/// The first of the library's wants that no file in a directory meets.
fn first_absent(
    row: &KernelFiles,
    dir: &str,
    is_named: bool,
    device: &Device,
    tree: &Tree,
) -> Option<String> {
    let chip = device.chip.to_string();
    let own_dirs = ["", "-xnack-", "-xnack+"].map(|mode| path::join(dir, &format!("{chip}{mode}")));
    let enters = match row.subdirectory {
        Subdirectory::Always => true,
        Subdirectory::UnlessNamed => !is_named,
    };
    let dir = own_dirs.iter().find(|it| enters && tree.exists(it)).map_or(dir, String::as_str);
    let names: Vec<_> = tree.list(dir).map(|(name, _)| name).collect();
    let is_there = |pattern: &String| {
        device.chips().iter().any(|chip| {
            let pattern = pattern.replace("{gfx}", &chip.to_string());
            names.iter().any(|name| wildcard(&pattern, name) && tree.exists(&path::join(dir, name)))
        })
    };
    let unmet = row
        .files
        .iter()
        .find(|it| it.beside.iter().all(is_there) && !it.any.iter().any(is_there))?;
    Some(path::join(dir, &unmet.any.first()?.replace("{gfx}", &chip)))
}

fn chip_in(name: &str) -> Option<Gfx> {
    name.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| word.parse().ok())
}

/// Where HIP looks for the archives of a split library. It starts at the file's real directory.
fn archive_paths(library: &Loaded) -> Vec<String> {
    let paths = library.object.kpack_paths.iter().flatten();
    paths.map(|it| path::clean(&path::join(path::parent(&library.real), it))).collect()
}

/// The targets that a split library has an archive for, as the names of those tell.
pub fn archived_targets(library: &Loaded, tree: &Tree) -> Vec<GfxTarget> {
    let mut targets = Vec::new();
    for pattern in archive_paths(library) {
        let Some((before, after)) = pattern.split_once(ARCH_WORD) else { continue };
        for file in tree.glob(&format!("{}*{}", escape(before), escape(after))) {
            let name = file.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
            targets.extend(
                name.filter(|_| tree.exists(&file)).and_then(|it| it.parse::<GfxTarget>().ok()),
            );
        }
    }
    targets.sort_unstable();
    targets.dedup();
    targets
}

impl Rocm {
    /// The archives that its variables name, and whether they take the place of the library's own.
    fn named_archives(&self) -> (Vec<String>, bool) {
        let replaces = !self.environ.var("ROCM_KPACK_PATH").is_empty();
        let name = if replaces { "ROCM_KPACK_PATH" } else { "ROCM_KPACK_PATH_PREFIX" };
        let files = self.environ.var(name).split(':').filter(|it| !it.is_empty());
        (files.map(|file| path::join(&self.environ.cwd, file)).collect(), replaces)
    }
}

/// What a split library's search for its archive comes to. What an archive holds is not read.
pub fn missing_archive(library: &Loaded, device: &Device, tree: &Tree) -> Option<MissingFiles> {
    library.object.kpack_paths.as_ref()?;
    let (named, replaces) = device.rocm.named_archives();
    let own = archive_paths(library);
    let targets = archived_targets(library, tree);
    let may_serve = |file: &String| !is_known(file) || tree.exists(file);
    let has_own =
        own.iter().any(may_serve) || targets.iter().any(|it| device.code_fit(*it).works());
    let is_off =
        !matches!(device.rocm.environ.var("ROCM_KPACK_DISABLE").as_bytes(), [] | [b'0', ..]);
    if !is_off && (named.iter().any(may_serve) || (has_own && !replaces)) {
        return None;
    }
    let first = if replaces { named.first() } else { own.first() };
    let named_by = [("ROCM_KPACK_DISABLE", is_off), ("ROCM_KPACK_PATH", replaces)];
    Some(MissingFiles {
        chip: device.chip,
        wanted: first?.replacen(ARCH_WORD, &device.chip.to_string(), 1),
        present: targets.iter().map(GfxTarget::to_string).collect(),
        named_by: named_by.iter().find(|(_, is_set)| *is_set).map(|(name, _)| (*name).to_owned()),
        elsewhere: None,
        is_archive: true,
    })
}

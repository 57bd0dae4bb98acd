//! Who owns each file and what it requires: wheels, conda, dpkg, apk and RPM.

mod requested;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::path;
use crate::image::Tree;

const RPM_DATABASES: [&str; 2] = ["/var/lib/rpm", "/usr/lib/sysimage/rpm"];
/// Databases that are not read. Where one exists, its distribution owns the system directories.
const OTHER_DATABASES: [&str; 2] = ["/var/lib/pacman/local", "/var/db/pkg"];
const SYSTEM_DIRS: [&str; 6] = ["/usr/bin/", "/usr/sbin/", "/usr/lib", "/bin/", "/sbin/", "/lib"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Wheel,
    Conda,
    Dpkg,
    Apk,
    Rpm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Debian,
    RedHat,
    Alpine,
    Other,
}

/// Where a file in the image came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance {
    /// A package of the system's distribution, or of Nix.
    Distribution,
    /// A wheel or a conda package.
    Package,
    /// No record lists it, but it lies where pip or npm installs.
    Unlisted,
    /// The image's author built it or copied it in.
    Author,
}

#[derive(Debug)]
pub struct Package {
    pub manager: Manager,
    /// A wheel's is in lower case, with hyphens.
    pub name: String,
    pub version: String,
    /// Its `site-packages`, its conda prefix, or `/`.
    pub root: String,
    /// A wheel's `.dist-info` or `.egg-info` directory.
    pub record: Option<String>,
    /// A conda package's, if it is a public one.
    pub channel: Option<String>,
    pub requires: Vec<Requirement>,
    /// It is one of Debian's base packages, which others use without declaring it.
    pub is_essential: bool,
    /// apt or conda was asked for it by name, and it did not just come with the base or another one.
    pub is_requested: bool,
    /// Those that can be loaded or run, whether or not they are still there.
    pub files: Vec<Claim>,
}

impl std::fmt::Display for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.label().fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PackageName {
    pub name: String,
    pub version: String,
}

impl std::fmt::Display for PackageName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

#[derive(Debug)]
pub struct Requirement {
    pub name: String,
    /// What follows the name, up to any marker.
    pub versions: String,
    pub is_extra: bool,
    /// All of it, as it is written.
    pub line: String,
}

impl Requirement {
    /// The extra that it belongs to.
    pub fn extra(&self) -> Option<&str> {
        let (_, marker) = self.line.split_once(';')?;
        marker.split_once("extra")?.1.split(['"', '\'']).nth(1)
    }
}

#[derive(Debug)]
pub struct Claim {
    pub path: String,
    pub size: Option<u64>,
}

/// A position in `Packages::all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId(usize);

pub struct Packages {
    pub all: Vec<Package>,
    pub distribution: Distribution,
    owners: FxHashMap<String, Vec<PackageId>>,
    has_unread_database: bool,
}

impl std::ops::Index<PackageId> for Packages {
    type Output = Package;

    fn index(&self, id: PackageId) -> &Package {
        &self.all[id.0]
    }
}

impl Package {
    pub fn label(&self) -> PackageName {
        PackageName { name: self.name.clone(), version: self.version.clone() }
    }
}

impl Packages {
    /// `records` are the `.dist-info` and `.egg-info` directories.
    pub fn read(tree: &Tree, records: &[String], conda_prefixes: &[String]) -> Self {
        let mut all: Vec<_> = records.iter().filter_map(|dir| wheel(tree, dir)).collect();
        all.extend(conda_prefixes.iter().flat_map(|prefix| conda(tree, prefix)));
        all.extend(dpkg(tree));
        all.extend(apk(tree));
        all.extend(rpm(tree));
        let mut owners: FxHashMap<String, Vec<PackageId>> = FxHashMap::default();
        for (index, package) in all.iter().enumerate() {
            package.files.iter().for_each(|claim| {
                owners.entry(claim.path.clone()).or_default().push(PackageId(index))
            });
        }
        let has_any = |dirs: &[&str]| dirs.iter().any(|dir| tree.list(dir).next().is_some());
        let distribution = if tree.exists("/etc/debian_version") || tree.exists("/var/lib/dpkg") {
            Distribution::Debian
        } else if tree.exists("/etc/apk") || tree.exists("/etc/alpine-release") {
            Distribution::Alpine
        } else if has_any(&RPM_DATABASES) || tree.exists("/etc/redhat-release") {
            Distribution::RedHat
        } else {
            Distribution::Other
        };
        // SQLite's log holds changes that the database itself does not have yet.
        let has_log = RPM_DATABASES.iter().any(|dir| {
            let log = format!("{dir}/rpmdb.sqlite-wal");
            tree.exists(&log) && tree.text(&log) != Some("")
        });
        let is_rpm_read = !has_log && all.iter().any(|package| package.manager == Manager::Rpm);
        let has_unread_database = distribution != Distribution::Debian
            && ((has_any(&RPM_DATABASES) && !is_rpm_read) || has_any(&OTHER_DATABASES));
        Self { all, distribution, owners, has_unread_database }
    }

    /// Wheels come first.
    pub fn owners(&self, path: &str) -> impl Iterator<Item = &Package> {
        self.owners.get(path).into_iter().flatten().map(|&id| &self[id])
    }

    pub fn owner(&self, path: &str) -> Option<&Package> {
        self.owners(path).next()
    }

    /// What to call a file in a message.
    pub fn owner_or_name(&self, file: &str) -> String {
        self.owner(file).map_or_else(|| path::file_name(file).to_owned(), Package::to_string)
    }

    pub fn provenance(&self, file: &str) -> Provenance {
        let is_system =
            |it: &Package| matches!(it.manager, Manager::Dpkg | Manager::Apk | Manager::Rpm);
        let is_in_system_dir = || {
            SYSTEM_DIRS.iter().any(|dir| file.starts_with(dir))
                || file.starts_with("/usr/local/cuda-")
        };
        if file.starts_with("/nix/store/")
            || self.owners(file).any(is_system)
            || (self.has_unread_database && is_in_system_dir())
        {
            Provenance::Distribution
        } else if self.owner(file).is_some() {
            Provenance::Package
        } else if path::is_in_site(file) || file.contains("/node_modules/") {
            Provenance::Unlisted
        } else {
            Provenance::Author
        }
    }

    pub fn is_owned(&self, file: &str) -> bool {
        matches!(self.provenance(file), Provenance::Distribution | Provenance::Package)
    }

    pub fn is_authors(&self, file: &str) -> bool {
        self.provenance(file) == Provenance::Author
    }

    pub fn iter(&self) -> impl Iterator<Item = (PackageId, &Package)> {
        (0..).map(PackageId).zip(&self.all)
    }

    /// The owners of a file. Python's and Node's source is not listed but for the top of each
    /// package, which then stands for all below it.
    pub fn covering(&self, file: &str) -> &[PackageId] {
        let is_source = [".py", ".js", ".cjs", ".mjs", ".json"].iter().any(|it| file.ends_with(it));
        let top = if file.ends_with(".py") { "__init__.py" } else { "package.json" };
        let mut dirs = path::ancestors(path::parent(file)).filter(|_| is_source);
        let own = self.owners.get(file);
        let owners = own.or_else(|| dirs.find_map(|dir| self.owners.get(&path::join(dir, top))));
        owners.map_or(&[], Vec::as_slice)
    }

    pub fn is_from_distribution(&self, file: &str) -> bool {
        self.provenance(file) == Provenance::Distribution
    }

    /// A wheel that conda or a distribution has built has the files and the needs of that one's record.
    pub fn is_repackaged(&self, package: &Package) -> bool {
        let Some(record) = &package.record else { return false };
        self.owners(&format!("{record}/METADATA")).any(|owner| owner.manager != Manager::Wheel)
    }

    pub fn wheels(&self) -> impl Iterator<Item = &Package> {
        self.all.iter().filter(|package| package.manager == Manager::Wheel)
    }
}

pub fn normalised(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

fn values<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.strip_prefix(key)?.trim()))
}

fn value(text: &str, key: &str) -> Option<String> {
    values(text, key).next().map(str::to_owned)
}

fn requirement(line: &str) -> Requirement {
    let (spec, marker) = line.split_once(';').unwrap_or((line, ""));
    let (name, versions) = spec.split_at(
        spec.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(spec.len()),
    );
    let versions = versions.trim_matches([' ', '(', ')']).to_owned();
    Requirement {
        name: normalised(name),
        versions,
        is_extra: marker.contains("extra"),
        line: line.to_owned(),
    }
}

/// Package lists name directories by links, as `/bin` for `/usr/bin`.
fn claims<'a>(
    tree: &Tree,
    root: &str,
    files: impl Iterator<Item = (&'a str, Option<u64>)>,
) -> Vec<Claim> {
    let mut last_dir = (String::new(), String::new());
    let claim = |(file, size): (&str, Option<u64>)| {
        let listed = path::join(root, file);
        if last_dir.0 != path::parent(&listed) {
            last_dir = (path::parent(&listed).to_owned(), tree.real_path(path::parent(&listed)));
        }
        Claim { path: path::join(&last_dir.1, path::file_name(&listed)), size }
    };
    files.map(claim).collect()
}

fn wheel(tree: &Tree, dir: &str) -> Option<Package> {
    let metadata = tree
        .text(&format!("{dir}/METADATA"))
        .or_else(|| tree.text(&format!("{dir}/PKG-INFO")))
        .unwrap_or_default();
    let (named, numbered) =
        path::file_name(dir).rsplit_once('.')?.0.split_once('-').unwrap_or_default();
    let rows = tree.text(&format!("{dir}/RECORD")).unwrap_or_default().lines().filter_map(|row| {
        let mut cells = row.rsplitn(3, ',');
        let size = cells.next()?;
        Some((cells.last().unwrap_or(size).trim_matches('"'), size.trim().parse().ok()))
    });
    Some(Package {
        manager: Manager::Wheel,
        name: Some(normalised(&value(metadata, "Name:").unwrap_or_else(|| named.to_owned())))
            .filter(|name| !name.is_empty())?,
        version: value(metadata, "Version:").unwrap_or_else(|| numbered.to_owned()),
        root: path::parent(dir).to_owned(),
        record: Some(dir.to_owned()),
        channel: None,
        is_essential: false,
        is_requested: false,
        requires: values(metadata, "Requires-Dist:").map(requirement).collect(),
        files: claims(tree, path::parent(dir), rows),
    })
}

fn conda(tree: &Tree, prefix: &str) -> Vec<Package> {
    let records =
        tree.list(&format!("{prefix}/conda-meta")).filter_map(|(_, node)| node.content()?.text());
    let package = |record: &str| {
        Some(Package {
            manager: Manager::Conda,
            name: value(record, "Name:")?,
            version: value(record, "Version:")?,
            root: prefix.to_owned(),
            record: None,
            channel: value(record, "Channel:"),
            is_essential: false,
            is_requested: false,
            requires: values(record, "Depends:").map(requirement).collect(),
            files: claims(tree, prefix, values(record, "File:").map(|file| (file, None))),
        })
    };
    let mut packages: Vec<_> = records.filter_map(package).collect();
    requested::mark_conda(tree, prefix, &mut packages);
    packages
}

fn system_package(
    manager: Manager,
    name: String,
    version: Option<String>,
    files: Vec<Claim>,
) -> Package {
    Package {
        manager,
        name,
        version: version.unwrap_or_default(),
        root: "/".to_owned(),
        record: None,
        channel: None,
        is_essential: false,
        is_requested: false,
        requires: Vec::new(),
        files,
    }
}

/// Distroless images keep a status file and a list of checksums for each package instead.
fn dpkg(tree: &Tree) -> Vec<Package> {
    let statuses = tree
        .glob("/var/lib/dpkg/status.d/*")
        .into_iter()
        .chain(["/var/lib/dpkg/status".to_owned()]);
    let records =
        statuses.filter_map(|file| tree.text(&file)).flat_map(|status| status.split("\n\n"));
    let records: FxHashMap<_, _> =
        records.filter_map(|record| Some((values(record, "Package:").next()?, record))).collect();
    let mut providers: FxHashMap<&str, &str> = FxHashMap::default();
    for (&name, record) in &records {
        let virtual_names = relations(record, "Provides:").flatten();
        providers.extend(virtual_names.filter(|it| !records.contains_key(it)).map(|it| (it, name)));
        providers.insert(name, name);
    }
    // Distroless images leave out some of what their packages depend on.
    let is_whole = tree.exists("/var/lib/dpkg/status");
    let lists =
        [tree.glob("/var/lib/dpkg/info/*.list"), tree.glob("/var/lib/dpkg/status.d/*.md5sums")]
            .concat();
    let package = |list: &String| {
        let name = path::file_name(list).rsplit_once('.')?.0.split(':').next()?;
        let files = tree
            .text(list)?
            .lines()
            .map(|line| (line.split_once("  ").map_or(line, |(_, file)| file), None));
        let record = records.get(name).copied().unwrap_or_default();
        let mut requires = Vec::new();
        for key in ["Pre-Depends:", "Depends:", "Recommends:"] {
            for choices in relations(record, key) {
                let installed = choices.iter().find_map(|choice| providers.get(choice));
                let wanted = requirement(installed.unwrap_or(&choices[0]));
                let name = normalised(&wanted.line);
                requires.push(Requirement {
                    name,
                    is_extra: key == "Recommends:" || !is_whole,
                    ..wanted
                });
            }
        }
        let (version, files) = (value(record, "Version:"), claims(tree, "/", files));
        Some(Package {
            requires,
            is_essential: values(record, "Essential:").any(|value| value == "yes"),
            ..system_package(Manager::Dpkg, name.to_owned(), version, files)
        })
    };
    let mut packages: Vec<_> = lists.iter().filter_map(package).collect();
    requested::mark_dpkg(tree, &records, &mut packages);
    packages
}

/// The names in a field such as `Depends: a (>= 1), b | c:any`, with the alternatives together.
fn relations<'a>(record: &'a str, key: &'a str) -> impl Iterator<Item = Vec<&'a str>> {
    let name = |choice: &'a str| choice.trim().split([' ', ':', '(']).next().unwrap_or_default();
    let all = values(record, key).flat_map(|list| list.split(','));
    all.map(move |choices| choices.split('|').map(name).collect())
}

fn apk(tree: &Tree) -> Vec<Package> {
    let database =
        tree.text("/lib/apk/db/installed").or_else(|| tree.text("/usr/lib/apk/db/installed"));
    let package = |record: &str| {
        let (mut dir, mut files) = ("", Vec::new());
        for line in record.lines() {
            dir = line.strip_prefix("F:").unwrap_or(dir);
            files.extend(line.strip_prefix("R:").map(|name| format!("/{dir}/{name}")));
        }
        let files = claims(tree, "/", files.iter().map(|file| (file.as_str(), None)));
        Some(system_package(Manager::Apk, value(record, "P:")?, value(record, "V:"), files))
    };
    database.unwrap_or_default().split("\n\n").filter_map(package).collect()
}

fn rpm(tree: &Tree) -> Vec<Package> {
    let mut files = RPM_DATABASES.iter().flat_map(|dir| {
        ["rpmdb.sqlite", "Packages.db", "Packages"].map(|name| format!("{dir}/{name}"))
    });
    let database = files.find_map(|file| tree.text(&file).filter(|text| !text.is_empty()));
    let package = |record: &str| {
        let files = claims(tree, "/", values(record, "File:").map(|file| (file, None)));
        Some(system_package(
            Manager::Rpm,
            value(record, "Name:")?,
            value(record, "Version:"),
            files,
        ))
    };
    database.unwrap_or_default().split("\n\n").filter_map(package).collect()
}

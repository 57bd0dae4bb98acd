//! Which of a Node package's add-ons its process can load.

use super::imports::Target;
use super::shortfall::Misfit;
use facts::base::path;
use facts::base::version::Version;
use facts::elf::{Abi, Object};
use facts::image::{Content, DataKind, Tree};
use loader::Process;

/// Other systems whose files are ELF too.
const OTHER_SYSTEMS: [&str; 7] =
    ["android", "freebsd", "openbsd", "netbsd", "sunos", "solaris", "openharmony"];

/// What native code must be built for.
#[derive(Clone, Copy)]
pub struct Platform {
    pub abi: Abi,
    is_musl: bool,
    pub node_abi: Option<u32>,
}

impl Platform {
    pub fn of(process: &Process) -> Self {
        let node_abi = process.objects.iter().find_map(|loaded| loaded.object.node_abi);
        Self { abi: process.abi(), is_musl: process.is_musl(), node_abi }
    }

    /// Orders the builds of one library for this architecture. The lowest is the one to load.
    pub fn distance(self, file: &str, object: &Object) -> (bool, bool) {
        let file = file.to_lowercase();
        let is_for_musl =
            file.contains("musl") || object.needed.iter().any(|name| name.starts_with("libc.musl"));
        (OTHER_SYSTEMS.iter().any(|system| file.contains(system)), is_for_musl != self.is_musl)
    }

    fn misfit(self, tree: &Tree, file: &str) -> Option<Misfit> {
        let object = match tree.node(file)?.content()? {
            Content::Data(DataKind::ForeignProgram) => return Some(Misfit::System),
            Content::Elf(object) if object.abi != self.abi => {
                return Some(Misfit::Architecture(object.abi));
            }
            Content::Elf(object) => object,
            _ => return None,
        };
        let own = self.node_abi?;
        // An older add-on keeps the number in its data. Its installer puts that in its path.
        let in_path = || {
            let (_, rest) = file.rsplit_once("/node-v").or(file.rsplit_once("/node.abi"))?;
            Some(Version::leading(rest)?.major()).filter(|number| *number >= 40)
        };
        let built = object.node_abi.or_else(in_path)?;
        let serves_all = object.exports.has("napi_register_module_v1")
            || object.exports.has(&format!("node_register_module_v{own}"));
        (built != own && !serves_all).then_some(Misfit::NodeAbi { built, own })
    }

    /// The best of the files, which are builds of one add-on.
    pub fn pick(self, tree: &Tree, package: &str, files: Vec<String>) -> Target {
        let best = files.into_iter().map(|file| (self.misfit(tree, &file), file)).min_by_key(
            |(misfit, file)| {
                let rank = match misfit {
                    None => 0,
                    Some(Misfit::NodeAbi { .. }) => 1,
                    Some(_) => 2,
                };
                (rank, tree.object(file).map_or((true, true), |object| self.distance(file, object)))
            },
        );
        let package = package.to_owned();
        match best {
            Some((None, file)) => Target::Native(file),
            Some((Some(misfit), file)) => Target::Unfit { package, file: Some(file), misfit },
            None => Target::Unfit { package, file: None, misfit: Misfit::Absent },
        }
    }
}

/// The add-ons below a package's directory, without those of the packages in it.
pub fn in_package(tree: &Tree, dir: &str) -> Vec<String> {
    let mut files = Vec::new();
    let Some(node) = tree.node(dir) else { return files };
    for (name, child) in node.children().filter(|(name, _)| *name != "node_modules") {
        let mut add =
            |file: &str, _: &_| files.extend(file.ends_with(".node").then(|| file.to_owned()));
        let mut file = path::join(dir, name);
        add(&file, child);
        child.walk(&mut file, &mut add);
    }
    files
}

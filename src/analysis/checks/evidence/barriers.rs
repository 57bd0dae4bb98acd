//! What to do about a place where the container cannot write.

use crate::finding::{Advice, Description};
use crate::launch::{Barrier, Written};
use crate::model::{Analysis, Change};
use facts::base::path;
use facts::image::Node;

/// `variable` moves what is written.
pub fn explain_barrier(
    analysis: &Analysis,
    mut finding: Description,
    barrier: &Barrier,
    variable: Option<&str>,
) -> Description {
    if let Some((name, dir)) = variable.zip(writable_directory(analysis)) {
        let own = name.split('_').next().unwrap_or(name).to_lowercase();
        let value = if name == "TMPDIR" { dir } else { path::join(&dir, &own) };
        finding = finding.remedy([Change::Set { name: name.to_owned(), value }]);
    }
    let (user, tree) = (analysis.index.account.user.uid, &analysis.tree);
    let is_mounted = |path: &str| tree.node(path).is_some_and(|it| it.layer == Some(Node::MOUNTED));
    // A mount that covers nothing of the image's is the safe one.
    let is_covering = |dir: &&str| tree.list(dir).next().is_some();
    let dirs = path::ancestors(&finding.subject).take_while(|dir| !is_covering(dir));
    let scratch = Advice::MountScratch(dirs.last().unwrap_or(&finding.subject).to_owned());
    match barrier {
        Barrier::ReadOnly(mount) if mount != "/" => {
            finding.advise(Advice::MountWritable(mount.clone()))
        }
        Barrier::NoDirectory(dir) => finding.advise(Advice::MountScratch(dir.clone())),
        Barrier::ReadOnly(_) => finding.advise(scratch),
        // Nobody should be given the root directory.
        Barrier::Closed(path) if path == "/" => finding.advise(scratch),
        Barrier::Closed(path) | Barrier::NotOwned(path) if is_mounted(path) => {
            finding.advise(Advice::OpenMount { path: path.clone(), user })
        }
        Barrier::Closed(path) | Barrier::NotOwned(path) => {
            let advice = Advice::GiveToUser { path: path.clone(), user };
            finding.blame(super::layer(analysis, path)).advise(advice)
        }
    }
}

/// `/tmp`, or else a mount that the container can write to.
fn writable_directory(analysis: &Analysis) -> Option<String> {
    let (index, changes) = (analysis.index, &analysis.entry.launch.changes);
    let container = index.container(&analysis.tree);
    let mounts = index.options.deployed.deployment.volumes.iter().map(|it| it.target.as_str());
    let is_open = |dir: &&str| {
        let file = path::join(dir, "new file");
        analysis.tree.node(dir).is_some_and(Node::is_directory)
            && container.barrier(changes, container.user.uid, &file, Written::File).is_none()
    };
    std::iter::once("/tmp").chain(mounts).find(is_open).map(str::to_owned)
}

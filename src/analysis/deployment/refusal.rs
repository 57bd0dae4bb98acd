//! Why an engine, a kubelet or a platform does not start a container at all.

use derive_more::Display;

use super::Setting;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display)]
pub enum Refusal {
    #[display("runAsNonRoot is set, and its user is root")]
    Root,
    #[display("runAsNonRoot is set, and the image's USER is the name {name} and not a number")]
    UserByName { name: String, uid: u32 },
    #[display("neither it nor its image has a command")]
    NoCommand,
    #[display("its working directory {_0} is a file")]
    DirectoryIsFile(String),
    #[display("a {} is mounted at {target}, where there is a {}",
        kind(*is_directory), kind(!*is_directory))]
    OtherKind { target: String, is_directory: bool },
    #[display("{target} is to be mounted on, and the read-only mount at {outer} lacks it")]
    NoMountPoint { target: String, outer: String },
    #[display("it takes the key {key} from {object}, which has no such key")]
    NoKey { object: String, key: String },
    /// The title of the platform.
    #[display("{_0} takes the manifest of one image, and this name stands for an index")]
    Index(String),
}

fn kind(is_directory: bool) -> &'static str {
    if is_directory { "directory" } else { "file" }
}

impl Refusal {
    pub fn subject(&self) -> &str {
        match self {
            Self::Root => "root",
            Self::NoCommand => "command",
            Self::NoKey { key, .. } => key,
            Self::UserByName { name, .. } | Self::DirectoryIsFile(name) | Self::Index(name) => name,
            Self::OtherKind { target, .. } | Self::NoMountPoint { target, .. } => target,
        }
    }

    pub fn setting(&self) -> Option<Setting> {
        match self {
            Self::Root | Self::UserByName { .. } => Some(Setting::User),
            Self::DirectoryIsFile(_) => Some(Setting::Directory),
            Self::OtherKind { target, .. } | Self::NoMountPoint { target, .. } => {
                Some(Setting::Volume(target.clone()))
            }
            Self::NoCommand | Self::NoKey { .. } | Self::Index(_) => None,
        }
    }

    pub fn advice(&self) -> String {
        match self {
            Self::Root | Self::UserByName { uid: 0, .. } => {
                "set runAsUser to a number other than 0".to_owned()
            }
            Self::UserByName { uid, .. } => {
                format!("set runAsUser: {uid}, or write USER {uid} in the Dockerfile")
            }
            Self::NoCommand => "give it a command".to_owned(),
            Self::NoKey { .. } => "add the key, correct its name, or set optional: true".to_owned(),
            Self::DirectoryIsFile(_) => "name a directory".to_owned(),
            Self::OtherKind { .. } => "correct the mount's source or its target".to_owned(),
            Self::NoMountPoint { .. } => "make that path in the outer mount's source".to_owned(),
            Self::Index(_) => {
                "build it for one platform, with --provenance=false --sbom=false".to_owned()
            }
        }
    }
}

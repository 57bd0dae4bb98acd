//! One layer: a list of tar entries, written in the order given.

use std::fmt;

use tar::{Builder, EntryType, Header};

/// Parent directories get no entry unless `dir` adds one: such an entry would replace a link.
#[derive(Clone, Default)]
#[must_use]
pub struct Layer {
    pub(super) entries: Vec<Entry>,
    pub(super) created_by: Option<String>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// Without a leading slash.
    pub path: String,
    pub content: Content,
    pub mode: u32,
    pub owner: (u64, u64),
}

#[derive(Clone)]
pub(super) enum Content {
    File(Vec<u8>),
    Directory,
    Symlink(String),
    Hardlink(String),
    Whiteout,
    Opaque,
    Raw(Vec<u8>),
}

impl Layer {
    pub fn new() -> Self {
        Self::default()
    }

    /// A file of mode 644, from text, bytes or an `Elf`.
    pub fn file(self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.entry(path, Content::File(bytes.into()), 0o644)
    }

    pub fn executable(self, path: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.file(path, bytes).mode(0o755)
    }

    pub fn dir(self, path: &str) -> Self {
        self.entry(path, Content::Directory, 0o755)
    }

    /// `path -> target`
    pub fn symlink(self, path: &str, target: &str) -> Self {
        self.entry(path, Content::Symlink(target.into()), 0o777)
    }

    /// Makes `path` another name of the file `target`, which may be in a lower layer.
    pub fn hardlink(self, path: &str, target: &str) -> Self {
        let target = target.trim_start_matches('/');
        // Archivers repeat the file's mode on each link, and unpackers apply it.
        let original = self.entries.iter().rfind(|entry| entry.path == target);
        let mode = original.map_or(0o755, |entry| entry.mode);
        self.entry(path, Content::Hardlink(target.into()), mode)
    }

    /// Deletes `path` from the layers below.
    pub fn whiteout(self, path: &str) -> Self {
        self.entry(path, Content::Whiteout, 0o644)
    }

    /// Hides what the layers below have in `directory`.
    pub fn opaque(self, directory: &str) -> Self {
        self.entry(directory, Content::Opaque, 0o644)
    }

    /// Puts bytes into the tar stream as they are. A layer that ends with them gets no end
    /// blocks, so `Layer::new().raw(tar)` is exactly `tar`.
    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.entry("", Content::Raw(bytes.into()), 0)
    }

    /// Sets the mode of the latest entry.
    pub fn mode(mut self, mode: u32) -> Self {
        self.entries.last_mut().unwrap().mode = mode;
        self
    }

    /// Sets the owner of the latest entry.
    pub fn owner(mut self, uid: u64, gid: u64) -> Self {
        self.entries.last_mut().unwrap().owner = (uid, gid);
        self
    }

    /// The build step that the image's history gives for this layer.
    pub fn created_by(self, step: &str) -> Self {
        Self { created_by: Some(step.into()), ..self }
    }

    /// Adds the entries of `other` after this layer's.
    pub fn append(mut self, other: Self) -> Self {
        self.entries.extend(other.entries);
        self
    }

    pub fn tar(&self) -> Vec<u8> {
        let mut builder = Builder::new(Vec::new());
        for entry in &self.entries {
            entry.write(&mut builder);
        }
        match self.entries.last() {
            Some(Entry { content: Content::Raw(_), .. }) => builder.get_ref().clone(),
            _ => builder.into_inner().unwrap(),
        }
    }

    fn entry(mut self, path: &str, content: Content, mode: u32) -> Self {
        let path = path.trim_start_matches('/').into();
        self.entries.push(Entry { path, content, mode, owner: (0, 0) });
        self
    }
}

impl Entry {
    fn write(&self, builder: &mut Builder<Vec<u8>>) {
        let mut header = Header::new_gnu();
        header.set_mode(self.mode);
        header.set_uid(self.owner.0);
        header.set_gid(self.owner.1);
        header.set_mtime(0);
        header.set_entry_type(match self.content {
            Content::Directory => EntryType::Directory,
            Content::Symlink(_) => EntryType::Symlink,
            Content::Hardlink(_) => EntryType::Link,
            _ => EntryType::Regular,
        });
        let data = if let Content::File(bytes) = &self.content { bytes.as_slice() } else { &[] };
        header.set_size(data.len() as u64);
        match &self.content {
            Content::Raw(bytes) => builder.get_mut().extend(bytes),
            Content::Symlink(target) | Content::Hardlink(target) => {
                builder.append_link(&mut header, self.name(), target).unwrap();
            }
            _ => builder.append_data(&mut header, self.name(), data).unwrap(),
        }
    }

    fn name(&self) -> String {
        let (parent, name) = self.path.split_at(self.path.rfind('/').map_or(0, |slash| slash + 1));
        match self.content {
            Content::Whiteout => format!("{parent}.wh.{name}"),
            Content::Opaque => format!("./{}/.wh..wh..opq", self.path),
            Content::Directory => format!("./{}/", self.path),
            _ => self.path.clone(),
        }
    }
}

/// One line per entry, for failure messages.
impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Entry { path, content, mode, .. } in &self.entries {
            match content {
                Content::File(bytes) => writeln!(f, "file /{path} ({mode:o}, {} B)", bytes.len()),
                Content::Directory => writeln!(f, "dir /{path} ({mode:o})"),
                Content::Symlink(target) => writeln!(f, "symlink /{path} -> {target}"),
                Content::Hardlink(target) => writeln!(f, "hardlink /{path} = /{target}"),
                Content::Whiteout => writeln!(f, "whiteout /{path}"),
                Content::Opaque => writeln!(f, "opaque /{path}"),
                Content::Raw(bytes) => writeln!(f, "{} raw bytes", bytes.len()),
            }?;
        }
        Ok(())
    }
}

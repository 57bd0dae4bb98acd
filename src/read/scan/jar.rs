//! Lists a JAR's classes, and indexes the native libraries in it.

use std::io::{Cursor, Read};
use std::sync::Arc;

use zip::ZipArchive;

use facts::base::limits::{JAR_BYTES, JAR_CONTENT_BYTES};
use facts::base::{path, text};
use facts::elf;
use facts::image::Jar;

pub const CLASS_MAGIC: &[u8] = b"\xca\xfe\xba\xbe";
/// The record that ends a zip file. Only a comment of up to 64 KiB may follow it.
const END_MAGIC: &[u8] = b"PK\x05\x06";
const END_BYTES: usize = 22;
/// Spring Boot and web archives keep their own classes here.
const CLASS_DIRS: [&str; 2] = ["BOOT-INF/classes/", "WEB-INF/classes/"];

type Archive<'b> = ZipArchive<Cursor<&'b [u8]>>;

pub fn is_named_so(name: &str) -> bool {
    name.ends_with(".jar") || name.ends_with(".war")
}

/// The major version of a class file, from its first bytes.
pub fn version(class: &[u8]) -> Option<u16> {
    Some(u16::from_be_bytes(*class.strip_prefix(CLASS_MAGIC)?.get(2..)?.first_chunk()?))
}

/// `None` if it cannot be read whole, so that nothing is taken to be absent from it.
pub fn read(bytes: &[u8]) -> Option<Jar> {
    let tail = &bytes[bytes.len().saturating_sub(END_BYTES + usize::from(u16::MAX))..];
    if memchr::memmem::find(tail, END_MAGIC).is_none_or(|at| tail.len() - at < END_BYTES) {
        return Some(Jar { is_no_zip: true, ..Jar::default() });
    }
    let mut reader = Reader { jar: Jar::default(), room: JAR_CONTENT_BYTES };
    let mut zip = ZipArchive::new(Cursor::new(bytes)).ok()?;
    for (index, name) in names(&zip) {
        if name == "META-INF/MANIFEST.MF" {
            let manifest = reader.unpack(&mut zip, index)?;
            reader.read_manifest(&text::decode(&manifest));
        } else if let Some(class) = name.strip_suffix(".class") {
            reader.add_class(&mut zip, index, class)?;
        } else if is_named_so(&name) {
            let inner = reader.unpack(&mut zip, index)?;
            let Ok(mut inner) = ZipArchive::new(Cursor::new(&inner[..])) else { continue };
            for (index, own) in names(&inner) {
                reader.add_if_library(&mut inner, index, format!("{name}!/{own}"))?;
            }
        } else {
            reader.add_if_library(&mut zip, index, name)?;
        }
    }
    reader.jar.classes.sort_unstable();
    reader.jar.classes.shrink_to_fit();
    if let Some(main) =
        reader.jar.main_classes.first().filter(|_| !reader.jar.class_path.is_empty())
        && let Some(index) = zip.index_for_name(&format!("{}.class", main.replace('.', "/")))
    {
        let mut named = named_classes(&reader.unpack(&mut zip, index)?).unwrap_or_default();
        named.retain(|class| !reader.jar.has(class));
        reader.jar.wanted_classes = named;
    }
    Some(reader.jar)
}

/// The classes in a class file's constant pool, by section 4.4 of the virtual machine's specification.
fn named_classes(class: &[u8]) -> Option<Vec<String>> {
    let number = |bytes: &[u8]| Some(usize::from(u16::from_be_bytes(*bytes.first_chunk()?)));
    let (count, mut rest) = (number(class.get(8..)?)?, class.get(10..)?);
    let (mut texts, mut classes) = (vec![&[][..]], Vec::new());
    while texts.len() < count {
        let (tag, body) = rest.split_first()?;
        let len = match tag {
            1 => 2 + number(body)?,
            7 | 8 | 16 | 19 | 20 => 2,
            15 => 3,
            5 | 6 => 8,
            _ => 4,
        };
        classes.extend(number(body).filter(|_| *tag == 7));
        // A long number takes two places.
        texts.extend(std::iter::repeat_n(
            body.get(2..len)?,
            if len == 8 && *tag != 1 { 2 } else { 1 },
        ));
        rest = &body[len..];
    }
    let names =
        classes.into_iter().filter_map(|at| texts.get(at)).filter(|it| !it.starts_with(b"["));
    Some(names.map(|name| text::decode(name).replace('/', ".")).collect())
}

fn names(zip: &Archive) -> Vec<(usize, String)> {
    zip.file_names()
        .enumerate()
        .filter_map(|(index, name)| Some((index, name.ok()?.into_owned())))
        .collect()
}

struct Reader {
    jar: Jar,
    /// How many more bytes may be unpacked.
    room: u64,
}

impl Reader {
    fn unpack(&mut self, zip: &mut Archive, index: usize) -> Option<Vec<u8>> {
        let (most, mut bytes) = (self.room.min(JAR_BYTES), Vec::new());
        let size = zip.by_index(index).ok()?.take(most + 1).read_to_end(&mut bytes).ok()? as u64;
        self.room = self.room.checked_sub(size).filter(|_| size <= most)?;
        Some(bytes)
    }

    fn read_manifest(&mut self, manifest: &str) {
        // A line that starts with a space goes on from the one before.
        let joined = manifest.replace("\r\n", "\n").replace("\n ", "");
        let value = |key: &str| {
            let mut main_section = joined.lines().take_while(|line| !line.is_empty());
            main_section.find_map(|line| line.strip_prefix(key)).map(str::trim)
        };
        let classes = ["Main-Class:", "Start-Class:"].into_iter().map_while(value);
        self.jar.main_classes = classes.map(|class| class.replace('/', ".")).collect();
        let class_path = value("Class-Path:").unwrap_or_default().split_whitespace();
        self.jar.class_path = class_path.map(str::to_owned).collect();
    }

    fn add_class(&mut self, zip: &mut Archive, index: usize, file: &str) -> Option<()> {
        // These may be newer than the rest, since an older Java does not look at them.
        if file.starts_with("META-INF/") || file.ends_with("-info") {
            return Some(());
        }
        let file = CLASS_DIRS.iter().find_map(|dir| file.strip_prefix(dir)).unwrap_or(file);
        let class = file.replace('/', ".");
        self.jar.classes.push(Jar::hash(&class));
        let package = Jar::hash(Jar::package_of(&class));
        if !self.jar.versions.contains_key(&package) || self.jar.main_classes.contains(&class) {
            let mut head = Vec::new();
            zip.by_index(index).ok()?.take(8).read_to_end(&mut head).ok()?;
            self.jar.versions.extend(version(&head).map(|version| (package, version)));
        }
        Some(())
    }

    fn add_if_library(&mut self, zip: &mut Archive, index: usize, name: String) -> Option<()> {
        if path::split_soname(path::file_name(&name)).is_some() {
            let bytes = self.unpack(zip, index)?;
            if bytes.starts_with(elf::MAGIC)
                && let Ok(object) = elf::index(&bytes, bytes.len() as u64)
            {
                self.jar.libraries.push((name, Arc::new(object)));
            }
        }
        Some(())
    }
}

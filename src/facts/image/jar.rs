//! What is kept of a JAR.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::elf::Object;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Jar {
    /// The file lacks the record that ends a zip file, so Java finds nothing in it.
    pub is_no_zip: bool,
    /// The manifest's `Main-Class`, and then Spring Boot's `Start-Class`.
    pub main_classes: Vec<String>,
    /// The manifest's `Class-Path`.
    pub class_path: Vec<String>,
    /// The classes that the main class names and the JAR lacks, if it has a `Class-Path`.
    pub wanted_classes: Vec<String>,
    /// The hashes of its classes' names, sorted.
    pub classes: Vec<u64>,
    /// For the hash of each package's name, the major version of one of its class files.
    pub versions: BTreeMap<u64, u16>,
    /// The shared libraries in it and in the JARs within it, by their paths there.
    pub libraries: Vec<(String, Arc<Object>)>,
}

impl Jar {
    /// `name` is that of a class or a package, with dots.
    pub fn hash(name: &str) -> u64 {
        XxHash3_64::oneshot(name.as_bytes())
    }

    pub fn package_of(class: &str) -> &str {
        class.rsplit_once('.').map_or("", |(package, _)| package)
    }

    pub fn has(&self, class: &str) -> bool {
        self.classes.binary_search(&Self::hash(class)).is_ok()
    }

    /// The classes of a package are taken to be compiled together.
    pub fn version_of(&self, class: &str) -> Option<u16> {
        self.versions.get(&Self::hash(Self::package_of(class))).copied()
    }
}

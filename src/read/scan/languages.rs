//! The texts that say what R, Julia, Node, Ruby, Perl, PHP, .NET and ODBC load, and what is kept of each.

use std::sync::Arc;

use facts::base::limits::{MIB, SOURCE_BYTES};
use facts::base::{path, text};
use facts::code::{self, Language, Outline, Wanted};
use facts::image::{Content, DataKind, PackageJson};

const CONFIGURATION_BYTES: u64 = MIB;
/// An argument file may have any name. These are the usual ends of one, with those of Jib's.
const ARGUMENT_FILE_ENDS: [&str; 10] = [
    "args",
    "args.txt",
    "argfile",
    "options",
    "options.txt",
    "opts",
    "classpath",
    "classpath.txt",
    "jib-classpath-file",
    "jib-main-class-file",
];
/// R attaches these at its start, so a script uses their names without saying so.
const R_DEFAULT_PACKAGES: [&str; 5] = ["methods", "utils", "grDevices", "graphics", "stats"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LanguageFile {
    Source(Language),
    /// Only an application's own code is searched for the functions that it uses.
    InstalledPhp,
    Namespace {
        keeps_exports: bool,
    },
    Description,
    PackageJson,
    Gemspec,
    /// What Java may be given after an `@`.
    Arguments,
    /// Kept without its comments.
    Settings,
}

impl LanguageFile {
    pub fn recognise(file: &str, size: u64) -> Option<Self> {
        let (dir, name) = (path::parent(file), path::file_name(file));
        // Python's and R's packages and all documentation carry scripts for a browser.
        let is_for_browser = || {
            name.ends_with(".min.js")
                || ["-packages/", "/share/doc/", "/site-library/"]
                    .iter()
                    .any(|it| file.contains(it))
        };
        match Language::of_file(name) {
            Some(_) if size > SOURCE_BYTES => return None,
            Some(Language::Node) if is_for_browser() => return None,
            // These are Unicode's tables.
            Some(Language::Perl) if file.contains("/unicore/") => return None,
            Some(Language::Php) if file.contains("/vendor/") || file.contains("/share/php/") => {
                return Some(Self::InstalledPhp);
            }
            Some(language) => return Some(Self::Source(language)),
            None if size > CONFIGURATION_BYTES => return None,
            None => {}
        }
        Some(match name {
            "NAMESPACE" => Self::Namespace {
                keeps_exports: R_DEFAULT_PACKAGES.contains(&path::file_name(dir)),
            },
            "DESCRIPTION" => Self::Description,
            "package.json" => Self::PackageJson,
            "odbcinst.ini" => Self::Settings,
            _ if name.ends_with(".ini") && file.contains("php") => Self::Settings,
            _ if name.ends_with(".runtimeconfig.json") => Self::Settings,
            _ if ARGUMENT_FILE_ENDS.iter().any(|end| name.ends_with(end)) => Self::Arguments,
            _ => return None,
        })
    }

    pub fn content(self, bytes: &[u8]) -> Content {
        let without = |mut outline: Outline, unwanted: Wanted| {
            outline.imports.retain(|import| import.wanted != unwanted);
            outline.imports.shrink_to_fit();
            outline
        };
        let outline = match self {
            Self::Source(language) => code::read(language, bytes),
            Self::InstalledPhp => without(code::read(Language::Php, bytes), Wanted::Name),
            Self::Namespace { keeps_exports: true } => code::read_namespace(bytes),
            Self::Namespace { .. } => without(code::read_namespace(bytes), Wanted::Export),
            _ => {
                let kept = self.kept_text(&text::decode(bytes));
                return kept.map_or(Content::Data(DataKind::Text), |it| Content::Text(it.into()));
            }
        };
        Content::Code(Arc::new(outline))
    }

    fn kept_text(self, whole: &str) -> Option<String> {
        let mut lines = whole.trim_start_matches('\u{feff}').lines();
        match self {
            Self::PackageJson => serde_json::to_string(&PackageJson::parse(whole)?).ok(),
            Self::Arguments => Some(whole.to_owned()),
            // The field may go on in indented lines.
            Self::Description => {
                let first =
                    lines.find_map(|line| line.strip_prefix("Depends:")).unwrap_or_default();
                let more = lines.take_while(|line| line.starts_with([' ', '\t']));
                Some(std::iter::once(first).chain(more).collect())
            }
            // It has the name, the version, the platform and the directories of the code.
            Self::Gemspec => Some(lines.find_map(|line| line.strip_prefix("# stub: "))?.to_owned()),
            _ => {
                let is_setting = |line: &&str| !line.is_empty() && !line.starts_with([';', '#']);
                Some(lines.map(str::trim).filter(is_setting).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

//! How musl finds a library: `load_library` in `ldso/dynlink.c`.

use super::environ::LIBRARY_PATH;
use super::process::{ObjectId, Refusal, Request, Via};
use super::search::{Outcome, Search, shared_object};
use facts::base::path;
use facts::elf::Object;
use facts::image::{Tree, Unreachable};

const LOADER: ObjectId = 1;
/// musl is all of these in one file.
const RESERVED: [&str; 7] =
    ["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."];
const DEFAULT_PATH: &str = "/lib:/usr/local/lib:/usr/lib";

pub fn is_loader(real_path: &str, object: &Object) -> bool {
    path::file_name(real_path).starts_with("ld-musl-")
        || object.exports.has("__dls3")
        || object.exports.has("_dl_debug_addr")
}

/// `<prefix>/etc/ld-musl-<arch>.path`, for a loader in `<prefix>/lib`.
pub fn system_path_file(loader: &str) -> String {
    let name = path::file_name(loader).trim_end_matches(".so.1");
    path::join(path::parent(path::parent(loader)), &format!("etc/{name}.path"))
}

pub fn system_path(tree: &Tree, name: &str, real_path: &str) -> Vec<String> {
    let loader = if path::file_name(name).starts_with("ld-musl-") { name } else { real_path };
    elements(tree.text(&system_path_file(loader)).unwrap_or(DEFAULT_PATH))
        .map(str::to_owned)
        .collect()
}

fn elements(list: &str) -> impl Iterator<Item = &str> {
    list.split([':', '\n']).filter(|dir| !dir.is_empty())
}

/// Run paths are inherited from `from` and all its ancestors; a preload has none.
pub(super) fn search<'t>(
    search: &mut Search<'_, 't>,
    from: Option<ObjectId>,
    system_path: &[String],
) -> Outcome<'t> {
    let (process, name) = (search.process, search.name);
    if RESERVED.iter().any(|prefix| name.starts_with(prefix)) {
        return Outcome::Known(LOADER);
    }
    if let Some(id) = process.named(name) {
        return Outcome::Known(id);
    }
    let mut places = Vec::new();
    if name.contains('/') {
        places.push((name.to_owned(), Via::Path));
    } else {
        let mut add = |list: &str, via| {
            places.extend(elements(list).map(|dir| (format!("{dir}/{name}"), via)))
        };
        add(
            if process.is_secure { "" } else { process.environ.var(LIBRARY_PATH) },
            Via::LibraryPath,
        );
        // What `dlopen` loads has the program as its parent.
        let parent = |&id: &ObjectId| {
            let is_opened = || {
                process
                    .links
                    .iter()
                    .any(|link| link.to == Some(id) && link.request == Request::Open)
            };
            process.objects[id].parent.or_else(|| (id != 0 && is_opened()).then_some(0))
        };
        for id in std::iter::successors(from, parent) {
            let loaded = &process.objects[id];
            let (list, via) = match (&loaded.object.runpath, &loaded.object.rpath) {
                (Some(list), _) => (list, Via::Runpath(id)),
                (None, Some(list)) => (list, Via::Rpath(id)),
                (None, None) => continue,
            };
            let with_origin = |origin| list.replace("${ORIGIN}", origin).replace("$ORIGIN", origin);
            let is_void = with_origin("").contains('$')
                || (process.is_secure && id == 0 && list.contains('$'));
            if !is_void {
                add(&with_origin(path::parent(&loaded.path)), via);
            }
        }
        system_path.iter().for_each(|dir| add(dir, Via::DefaultDirs));
    }
    for (path, via) in places {
        // The first file that opens ends the search, whatever it is.
        let found = match search.open(&path, via) {
            Ok(found) => found,
            Err(Unreachable::Loop) => break,
            Err(_) => continue,
        };
        return match shared_object(&found) {
            Ok(object) if object.abi != process.abi() => {
                Outcome::Refused { path, why: Refusal::OtherArchitecture(object.abi), via }
            }
            Ok(object)
                if object.exports.has("__libc_start_main") && object.exports.has("stdin") =>
            {
                Outcome::Known(LOADER)
            }
            Ok(object) => Outcome::File { path, found, object, via },
            Err(why) => Outcome::Refused { path, why, via },
        };
    }
    Outcome::NotFound
}

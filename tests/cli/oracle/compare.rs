//! Holds `loadline`'s verdict and choice of files against a real run.

use super::case::{Case, Libc, Listing};
use super::seeds::Trial;
use super::{generate, glibc, jail, musl};
use crate::support::{Format, Library, Outcome};

pub fn with_loader(libc: Libc, seed: u64) -> Trial {
    let case = generate::case(libc, seed);
    let real_run = jail::run(&case, &[], &[&case.entrypoint]);
    let real = match libc {
        Libc::Glibc => glibc::list(&case),
        Libc::Musl => musl::list(&case),
    };
    let real = normalized(&case, real);

    let image = case.image().write(Format::OciLayout);
    let check = image.run("check", &["--format", "json", "--no-cache"]);
    let ldd = image.run("ldd", &[&case.entrypoint, "--format", "json"]);
    let predicted = (!ldd.stdout.is_empty()).then(|| normalized(&case, listing(ldd.libraries())));

    let summary = if check.code != i32::from(real_run.code != 0) {
        Some(format!("check exits {}, but the program {}", check.code, kind(&real_run)))
    } else if !predicted.as_ref().is_some_and(|predicted| matches(&real, predicted)) {
        Some("ldd lists other files than the loader".into())
    } else {
        None
    };
    let difference = summary.map(|summary| {
        let text = |command, arguments| image.run(command, arguments);
        format!(
            "{summary}\n{case}\nreal run: {real_run}\nreal: {real:#?}\npredicted: {predicted:#?}\n\
             check: {}\nldd: {}",
            text("check", &[][..]),
            text("ldd", &[&case.entrypoint]),
        )
    });
    Trial { kind: kind(&real_run), difference }
}

fn listing(libraries: Vec<Library>) -> Listing {
    let mut listing = Listing::default();
    for Library { name, path } in libraries {
        match path {
            Some(path) => listing.loaded.push(path),
            None => drop(listing.missing.insert(name)),
        }
    }
    listing
}

/// Resolves each path, and leaves out the loader itself and the preloads that failed.
fn normalized(case: &Case, mut listing: Listing) -> Listing {
    let resolve = |path: &str| {
        let base = if path.starts_with('/') { "" } else { case.workdir };
        case.draft.tree.resolve(&format!("{base}/{path}")).unwrap_or_else(|| path.into())
    };
    let loader = resolve(case.libc.loader());
    listing.loaded = listing.loaded.iter().map(|path| resolve(path)).collect();
    listing.loaded.retain(|path| *path != loader);
    listing.missing.retain(|name| !case.preloads.contains(name));
    // glibc reports a path with its tokens expanded.
    let file_name = |name: &String| name.rsplit('/').next().unwrap().to_owned();
    listing.missing = listing.missing.iter().map(file_name).collect();
    listing
}

fn matches(real: &Listing, predicted: &Listing) -> bool {
    match real.stopped_at {
        Some(_) => predicted.loaded.starts_with(&real.loaded),
        None => predicted == real,
    }
}

fn kind(run: &Outcome) -> &'static str {
    const KINDS: [(&str, &str); 8] = [
        ("No such file", "misses a library"),
        ("error while loading", "cannot use a file"),
        ("Error loading", "cannot use a file"),
        ("unsupported relocation", "cannot use a file"),
        ("version `", "misses a version"),
        ("undefined symbol", "misses a symbol"),
        ("symbol not found", "misses a symbol"),
        ("Assertion", "hits an assertion in the loader"),
    ];
    match KINDS.iter().find(|(message, _)| run.stdout.contains(message)) {
        _ if run.code == 0 => "runs",
        Some((_, kind)) => kind,
        None => "crashes",
    }
}

//! Libraries that lack a symbol version which a file was linked against.

use std::cmp::Reverse;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, Topic, unique};
use crate::grading::{Sink, prefer};
use crate::model::{Analysis, LoadFailure};
use facts::base::path;
use facts::base::version::Version;
use loader::{FaultKind, ObjectId};

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let mut cases = evidence::failure_cases(input.analysis, |failure| {
        let (provider, version) = need(failure)?;
        // libc and libm are one release.
        let library =
            if version.starts_with("GLIBC_") { "glibc" } else { &failure.object(provider).real };
        (!evidence::is_hosts(failure.needer())).then_some(library)
    });
    // The newest version leads, since a library that has it has the others too.
    prefer(&mut cases, |failure| Reverse(need(failure).and_then(|(_, version)| split(version).1)));
    sink.report(cases, describe);
}

fn need<'a>(failure: &LoadFailure<'a>) -> Option<(ObjectId, &'a str)> {
    let FaultKind::Version { provider, version } = &failure.fault.kind else { return None };
    Some((*provider, version))
}

/// `GLIBCXX_3.4.29` as `GLIBCXX` and 3.4.29.
fn split(name: &str) -> (&str, Option<Version>) {
    name.rsplit_once('_')
        .and_then(|(family, number)| Some((family, Some(Version::exact(number)?))))
        .unwrap_or((name, None))
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let first = failures.first()?;
    let (provider, version) = need(first)?;
    let versions = unique(failures.iter().filter_map(need).map(|(_, version)| version.to_owned()));
    let library = first.object(provider);
    let name = path::file_name(&library.path).to_owned();

    let (family, number) = split(version);
    let defined = library.object.exports.defined_versions.iter().flatten();
    let newest =
        defined.filter(|defined| split(defined).0 == family).max_by_key(|defined| split(defined).1);
    let problem = Problem::LacksVersions { library: name.clone(), versions: versions.clone() };
    let old = failures.iter().filter_map(|it| Some(Topic::OldLibrary(it.run.node, need(it)?.0)));
    let mut finding = Description::new(version, problem)
        .covering(old)
        .related_to(&versions[1..])
        .with([Evidence::FoundVersion { file: library.path.clone(), newest: newest.cloned() }]);
    finding.remedies.extend(evidence::unpreload(analysis, &first.needer().path));
    let hidden = evidence::hidden_copy(analysis, first, provider, |copy| {
        versions.iter().all(|version| copy.exports.defines_version(version))
    });
    Some(match (hidden, family, number) {
        (Some(hidden), ..) => {
            evidence::with_hidden_copy(analysis, finding, first, provider, hidden)
        }
        (None, "GLIBC", Some(number)) => finding.advise(Advice::NewerGlibc(number)),
        (None, "GLIBCXX" | "CXXABI", _) => finding.advise(Advice::NewerLibstdcxx),
        _ => finding.advise(Advice::NewerLibrary(name)),
    })
}

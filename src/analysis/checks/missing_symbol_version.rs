use std::cmp::Reverse;

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Evidence, Finding, Problem};
use crate::model::LoadFailure;
use facts::base::path;
use facts::base::version::Version;
use loader::{FaultKind, ObjectId};

pub fn check(input: &CheckInput) -> Vec<Finding> {
    let mut lacking = Vec::new();
    for failure in input.analysis.failures().filter(|failure| !evidence::is_hosts(failure.needer()))
    {
        if let Some((provider, version)) = need(&failure) {
            // libc and libm are one release.
            let library = if version.starts_with("GLIBC_") {
                "glibc"
            } else {
                &failure.object(provider).real
            };
            lacking.push((library, failure));
        }
    }
    evidence::group(input, lacking)
        .into_values()
        .filter_map(|failures| finding(input, failures))
        .collect()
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

fn finding(input: &CheckInput, mut failures: Vec<LoadFailure>) -> Option<Finding> {
    let analysis = input.analysis;
    // Of the worst, the newest version leads, since a library that has it has the others too.
    let leader = (0..failures.len()).min_by_key(|&position| {
        let failure = &failures[position];
        Reverse((
            evidence::severity(input, failure),
            need(failure).and_then(|(_, version)| split(version).1),
        ))
    })?;
    failures[..=leader].rotate_right(1);
    let first = &failures[0];
    let (provider, version) = need(first)?;
    let versions =
        evidence::unique(failures.iter().filter_map(need).map(|(_, version)| version.to_owned()));
    let library = first.object(provider);
    let name = path::file_name(&library.path).to_owned();

    let (family, number) = split(version);
    let defined = library.object.exports.defined_versions.iter().flatten();
    let newest =
        defined.filter(|defined| split(defined).0 == family).max_by_key(|defined| split(defined).1);
    let problem = Problem::LacksVersions { library: name.clone(), versions: versions.clone() };
    let mut finding = evidence::of_failures(input, &failures, version, problem)?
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

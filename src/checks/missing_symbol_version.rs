use super::Case;
use super::evidence;
use crate::base::version::Version;
use crate::base::{path, text};
use crate::elf::Object;
use crate::finding::Finding;
use crate::loader::FaultKind;
use crate::model::{Analysis, Issue};

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let lacking = analysis.issues().filter_map(|issue| match &issue.fault.kind {
        // libc and libm are one release.
        FaultKind::Version { provider, version } if !evidence::is_hosts(issue.needer()) => {
            let file = issue.object(*provider).real.as_str();
            Some((if version.starts_with("GLIBC_") { "glibc" } else { file }, issue))
        }
        _ => None,
    });
    evidence::group(lacking).values().filter_map(|issues| finding(analysis, issues)).collect()
}

/// `GLIBCXX_3.4.29` as `GLIBCXX` and 3.4.29.
fn split(name: &str) -> (&str, Option<Version>) {
    name.rsplit_once('_')
        .and_then(|(family, number)| Some((family, Some(Version::exact(number)?))))
        .unwrap_or((name, None))
}

fn finding(analysis: &Analysis, issues: &[Issue]) -> Option<Finding> {
    let worst = evidence::severity(issues.first()?);
    let need = |issue: &'_ Issue<'_>| {
        if let FaultKind::Version { provider, version } = &issue.fault.kind {
            Some((*provider, version.clone()))
        } else {
            None
        }
    };
    let leading = issues.iter().filter(|issue| evidence::severity(issue) == worst).rev();
    let (first, (provider, version)) = leading
        .filter_map(|issue| Some((issue, need(issue)?)))
        .max_by_key(|(_, (_, version))| split(version).1)?;
    let versions = evidence::unique(
        std::iter::once(version.clone())
            .chain(issues.iter().filter_map(need).map(|(_, version)| version)),
    );
    let library = first.object(provider);
    let name = path::file_name(&library.path);

    let (family, number) = split(&version);
    let defined = library
        .object
        .exports
        .defined_versions
        .iter()
        .flatten()
        .filter(|defined| split(defined).0 == family);
    let has = defined
        .max_by_key(|defined| split(defined).1)
        .map_or_else(|| "has no such version".to_owned(), |newest| format!("goes up to {newest}"));
    let ordered: Vec<_> = std::iter::once(*first).chain(issues.iter().copied()).collect();
    let mut finding = evidence::of_issues(
        analysis,
        &ordered,
        &version,
        format!("{name} lacks version {}", text::list(&versions, 3)),
    )
    .detail("found", format!("{}, which {has}", library.path));
    finding.related = versions[1..].to_vec();
    let would_do =
        |copy: &Object| versions.iter().all(|version| copy.exports.defines_version(version));
    Some(match (evidence::hidden_copy(analysis, first, provider, would_do), family, number) {
        (Some(hidden), ..) => {
            evidence::with_hidden_copy(analysis, finding, first, provider, hidden)
        }
        (None, "GLIBC", Some(number)) => finding.fix(format!(
            "use a base image with glibc {number} or later, or build the file on this image's base"
        )),
        (None, "GLIBCXX" | "CXXABI", _) => {
            finding.fix("install a newer libstdc++, or build the file with this image's compiler")
        }
        _ => finding
            .fix(format!("install a newer {name}, or build the file against the one in the image")),
    })
}

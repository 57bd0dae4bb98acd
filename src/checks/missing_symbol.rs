use super::Case;
use super::evidence;
use crate::base::{path, text};
use crate::elf::{Import, Object, StringAbi};
use crate::finding::{Finding, Importance};
use crate::loader::{FaultKind, ObjectId};
use crate::model::{Analysis, Issue};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause<'a> {
    /// This library is the wrong copy or release.
    Library(&'a str),
    /// This package or file was built against something else.
    Asker(String),
}

pub fn check(case: &Case) -> Vec<Finding> {
    let analysis = case.analysis;
    let is_too_old = |issue: &Issue, library: ObjectId| {
        issue.run.issues().filter(|other| other.importance >= issue.importance).any(|other| {
            matches!(other.fault.kind, FaultKind::Version { provider, .. } if provider == library)
        })
    };
    let unbound = analysis.issues().filter_map(|mut issue| {
        let FaultKind::Symbol { import, is_lazy, .. } = &issue.fault.kind else { return None };
        let suspect = suspect(analysis, &issue, import);
        // Packaged libraries often name functions that they never call.
        let is_packaged = analysis.facts.packages.is_owned(&issue.needer().real);
        if *is_lazy && suspect.is_none() && issue.fault.needer != 0 && is_packaged {
            issue.importance = if issue.importance == Importance::Required {
                Importance::OnUse
            } else {
                Importance::Optional
            };
        }
        match suspect {
            Some(library) if is_too_old(&issue, library) => None,
            Some(library) => Some((Cause::Library(&issue.object(library).real), issue)),
            None => Some((
                Cause::Asker(analysis.facts.packages.owner_or_name(&issue.needer().real)),
                issue,
            )),
        }
    });
    evidence::group(unbound).values().filter_map(|issues| finding(analysis, issues)).collect()
}

fn import<'a>(issue: &Issue<'a>) -> Option<&'a Import> {
    if let FaultKind::Symbol { import, .. } = &issue.fault.kind { Some(import) } else { None }
}

/// The library that ought to have the symbol: the one its version names, or one with a copy that has it.
fn suspect(analysis: &Analysis, issue: &Issue, import: &Import) -> Option<ObjectId> {
    let FaultKind::Symbol { provider, .. } = &issue.fault.kind else { return None };
    let has_better_copy = |&library: &ObjectId| {
        evidence::hidden_copy(analysis, issue, library, |copy| {
            copy.exports.has_any_version(import.hash)
        })
        .is_some()
    };
    provider.or_else(|| issue.run.process.dependencies(issue.fault.needer).find(has_better_copy))
}

fn demangled(name: &str) -> String {
    let symbol = cpp_demangle::Symbol::new(name)
        .ok()
        .filter(|_| name.starts_with("_Z") && name.len() < 1024);
    let readable =
        symbol.and_then(|symbol| symbol.demangle().ok()).filter(|readable| readable.len() < 4096);
    readable.map_or_else(
        || name.to_owned(),
        |readable| {
            readable.replace(
                "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string",
            )
        },
    )
}

fn finding(analysis: &Analysis, issues: &[Issue]) -> Option<Finding> {
    let first = issues.first()?;
    let (symbol, process, asker) = (import(first)?, &first.run.process, first.needer());
    let names =
        evidence::unique(issues.iter().filter_map(import).map(|import| import.name.clone()));
    let what = match names.len() {
        1 => demangled(&symbol.name),
        n => format!("{} and {}", demangled(&symbol.name), text::count(n - 1, "more symbol")),
    };
    let suspect = suspect(analysis, first, symbol);
    let message = match suspect {
        Some(library) => format!("{} lacks {what}", path::file_name(&first.object(library).path)),
        None => format!(
            "{} needs {what}, which nothing in its process defines",
            analysis.facts.packages.owner_or_name(&asker.real)
        ),
    };
    let mut finding = evidence::of_issues(analysis, issues, &symbol.name, message);
    finding.related = names[1..].to_vec();
    if matches!(first.fault.kind, FaultKind::Symbol { is_lazy: true, .. }) {
        finding = finding.detail("when", "at the first call, since the function is bound lazily");
    }

    if let Some(library) = suspect {
        let has_all = |copy: &Object| {
            issues.iter().all(|issue| {
                import(issue)
                    .is_some_and(|import| process.provides(copy, &issue.needer().object, import))
            })
        };
        let has_first = |copy: &Object| process.provides(copy, &asker.object, symbol);
        let hidden = evidence::hidden_copy(analysis, first, library, has_all)
            .or_else(|| evidence::hidden_copy(analysis, first, library, has_first));
        if let Some(hidden) = hidden {
            return Some(evidence::with_hidden_copy(analysis, finding, first, library, hidden));
        }
    }
    let other_abi = issues.iter().filter_map(import).find_map(|import| {
        process.objects.iter().find_map(|loaded| {
            Some((import, loaded, loaded.object.exports.has_with_other_string_abi(&import.name)?))
        })
    });
    // Most likely it is the package, other than its own and the system's, that the file is linked to.
    let packages = &analysis.facts.packages;
    let is_other = |&id: &ObjectId| {
        let file = &process.objects[id].real;
        let owner = packages.owner(file).filter(|_| !packages.is_from_distribution(file));
        owner.is_some_and(|owner| {
            packages.owner(&asker.real).is_none_or(|own| own.name != owner.name)
        })
    };
    let against = suspect.or_else(|| process.dependencies(first.fault.needer).find(is_other));
    let own = analysis.facts.packages.owner_or_name(&asker.real);
    let finding = match against.map(|id| &process.objects[id]) {
        Some(library) => {
            let theirs = analysis.facts.packages.owner_or_name(&library.real);
            let pin = packages.owner(&asker.real).zip(packages.owner(&library.real)).and_then(
                |(own, theirs)| {
                    own.requires
                        .iter()
                        .find(|wanted| wanted.name == theirs.name && !wanted.versions.is_empty())
                },
            );
            let asks = pin
                .map(|pin| format!(", and {own} asks for {}{}", pin.name, pin.versions))
                .unwrap_or_default();
            finding.detail("found", format!("{} ({theirs}){asks}", library.real)).fix(format!(
                "{own} was built for another release than {theirs}; install matching releases, or \
                 rebuild it"
            ))
        }
        None => finding.fix(format!(
            "rebuild {own} against the libraries in this image, and link it to the one that \
             defines the symbol"
        )),
    };
    Some(match other_abi {
        Some((import, library, abi)) => {
            let flag = u8::from(abi == StringAbi::Cxx11);
            let text = format!(
                "{} has {} with the other C++ string ABI (_GLIBCXX_USE_CXX11_ABI={flag})",
                path::file_name(&library.path),
                demangled(&import.name)
            );
            let fix = format!("{}, with -D_GLIBCXX_USE_CXX11_ABI={flag}", finding.fix.text);
            finding.detail("string ABI", text).fix(fix)
        }
        None => finding,
    })
}

//! Symbols that nothing in their process defines.

use super::evidence;
use super::input::CheckInput;
use crate::finding::{Advice, Description, Evidence, Problem, Symbols, Topic, unique};
use crate::grading::Sink;
use crate::model::{Analysis, LoadFailure};
use facts::base::path;
use facts::elf::{Import, Object, StringAbi};
use loader::{FaultKind, Loaded, ObjectId};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Culprit<'a> {
    /// This library is the wrong copy or release.
    Library(&'a str),
    /// This package or file was built against something else.
    Asker(String),
}

pub fn check<'a>(input: CheckInput<'a>, sink: &mut Sink<'a>) {
    let (analysis, mut unbound) = (input.analysis, Vec::new());
    for failure in analysis.failures() {
        let Some(import) = import(&failure) else { continue };
        let suspect = evidence::suspect(analysis, &failure, import);
        let cause = match suspect {
            Some(library) => Culprit::Library(&failure.object(library).real),
            None => Culprit::Asker(analysis.index.packages.owner_or_name(&failure.needer().real)),
        };
        let topic = suspect.map(|library| Topic::OldLibrary(failure.run.node, library));
        unbound.push(evidence::failure_case(analysis, cause, failure, None).yielding_to(topic));
    }
    sink.report(unbound, describe);
}

fn import<'a>(failure: &LoadFailure<'a>) -> Option<&'a Import> {
    if let FaultKind::Symbol { import, .. } = &failure.fault.kind { Some(import) } else { None }
}

fn describe(analysis: &Analysis, failures: &[LoadFailure]) -> Option<Description> {
    let (packages, first) = (&analysis.index.packages, failures.first()?);
    let (symbol, process) = (import(first)?, &first.run.process);
    let names = unique(failures.iter().filter_map(import).map(|import| &import.name));
    let symbols = Symbols { first: symbol.name.clone(), others: names.len() - 1 };
    let (suspect, own) =
        (evidence::suspect(analysis, first, symbol), packages.owner_or_name(&first.needer().real));
    let problem = match suspect {
        Some(library) => Problem::LacksSymbols {
            library: path::file_name(&first.object(library).path).to_owned(),
            symbols,
        },
        None => Problem::UndefinedSymbols { asker: own.clone(), symbols },
    };
    let is_lazy = matches!(first.fault.kind, FaultKind::Symbol { is_lazy: true, .. });
    let mut finding = Description::new(&symbol.name, problem)
        .related_to(&names[1..])
        .with(is_lazy.then_some(Evidence::BoundLazily));
    finding.remedies.extend(evidence::unpreload(analysis, &first.needer().path));

    if let Some(library) = suspect {
        let copy_for = |all| evidence::hidden_copy(analysis, first, library, |it| mends(it, all));
        if let Some(hidden) = copy_for(failures).or_else(|| copy_for(&failures[..1])) {
            return Some(evidence::with_hidden_copy(analysis, finding, first, library, hidden));
        }
    }
    let other_abi = other_string_abi(failures);
    let abi = other_abi.as_ref().map(|(abi, _)| *abi);
    let mut pinned = None;
    let advice = match suspect.or_else(|| other_package(analysis, first)) {
        Some(library) => {
            let library = &process.objects[library];
            let theirs = packages.owner_or_name(&library.real);
            let pin = pin(analysis, first.needer(), library).map(|pin| (own.clone(), pin));
            finding.evidence.push(Evidence::FoundRelease {
                file: library.real.clone(),
                owner: theirs.clone(),
                pin,
            });
            let companion = packages
                .owner(&first.needer().real)
                .and_then(|it| evidence::install_companion(analysis, it));
            pinned = companion.or_else(|| unmet_pin(analysis, first.needer(), library));
            Advice::MatchReleases { own, theirs, abi }
        }
        None => Advice::Rebuild { own, abi },
    };
    Some(finding.with(other_abi.map(|(_, evidence)| evidence)).advise(advice).advise_all(pinned))
}

/// Whether a copy of a library has all the symbols that are missed.
fn mends(copy: &Object, failures: &[LoadFailure]) -> bool {
    failures.iter().all(|failure| {
        import(failure).is_some_and(|import| {
            failure.run.process.provides(copy, &failure.needer().object, import)
        })
    })
}

/// A library in the process that has one of the symbols, but for the other kind of `std::string`.
fn other_string_abi(failures: &[LoadFailure]) -> Option<(StringAbi, Evidence)> {
    for import in failures.iter().filter_map(import) {
        for loaded in &failures[0].run.process.objects {
            if let Some(abi) = loaded.object.exports.has_with_other_string_abi(&import.name) {
                let (library, symbol) = (loaded.path.clone(), import.name.clone());
                return Some((abi, Evidence::OtherStringAbi { library, symbol, abi }));
            }
        }
    }
    None
}

/// The likeliest culprit: a library that the file is linked to, of neither its own package nor the system.
fn other_package(analysis: &Analysis, failure: &LoadFailure) -> Option<ObjectId> {
    let packages = &analysis.index.packages;
    let own = packages.owner(&failure.needer().real).map(|package| &package.name);
    failure.run.process.dependencies(failure.fault.needer).find(|&id| {
        let file = &failure.object(id).real;
        !packages.is_from_distribution(file)
            && packages.owner(file).is_some_and(|owner| Some(&owner.name) != own)
    })
}

/// Installs the release of the library's wheel that the asker's wheel requires.
fn unmet_pin(analysis: &Analysis, asker: &Loaded, library: &Loaded) -> Option<Advice> {
    let packages = &analysis.index.packages;
    let (own, theirs) = (packages.owner(&asker.real)?, packages.owner(&library.real)?);
    let environment =
        analysis.pythons.environments.iter().find(|it| it.sites.contains(&own.root))?;
    let mut unmet = environment.unmet.iter();
    let unmet = unmet.find(|unmet| unmet.by.name == own.name && unmet.name == theirs.name)?;
    Some(evidence::Pins { analysis, environment }.meet(unmet))
}

/// The releases of the library's package that the asker's package requires, such as `torch==2.3.1`.
fn pin(analysis: &Analysis, asker: &Loaded, library: &Loaded) -> Option<String> {
    let packages = &analysis.index.packages;
    let (own, theirs) = (packages.owner(&asker.real)?, packages.owner(&library.real)?);
    let pin = own
        .requires
        .iter()
        .find(|wanted| wanted.name == theirs.name && !wanted.versions.is_empty())?;
    Some(format!("{}{}", pin.name, pin.versions))
}

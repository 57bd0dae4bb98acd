//! Checks symbol versions and looks symbols up, as `dl-version.c` and `dl-lookup.c` do.

use std::sync::{Arc, PoisonError, RwLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::process::{FaultKind, Flavor, Identity, Mode, ObjectId, Process, Request, identity};
use facts::base::wildcard::wildcard;
use facts::elf::{Binding, Import, Object};

/// Most libraries are bound in many processes, to the same providers each time.
#[derive(Default)]
pub struct BindingCache(RwLock<FxHashMap<(Identity, bool), Arc<Bindings>>>);

struct Bindings {
    providers: Vec<Identity>,
    /// Positions of the imports that those providers lack.
    rest: Vec<usize>,
}

impl Process {
    /// Whether `provider` has what `importer` asks for, by this process's rules.
    pub fn provides(&self, provider: &Object, importer: &Object, import: &Import) -> bool {
        if let Some(patterns) = &provider.stand_in {
            return patterns.iter().any(|pattern| wildcard(pattern, &import.name));
        }
        if self.is_musl() {
            return provider.exports.has_default(import.hash);
        }
        provider
            .exports
            .satisfies(import.hash, importer.version_need(import).map(|need| need.name.as_str()))
    }
}

impl BindingCache {
    /// Binds the objects of `local` from `first_new` on, against the global scope and `local`.
    pub(super) fn bind(
        &self,
        process: &mut Process,
        local: &[ObjectId],
        first_new: ObjectId,
        mode: Mode,
    ) {
        let scope: Vec<ObjectId> = process.global.iter().chain(local).copied().collect();
        let present: FxHashSet<Identity> =
            scope.iter().map(|&id| identity(&process.objects[id].object)).collect();
        // What a missing library would have defined is not a further fault.
        let is_incomplete = process.faults.iter().any(|fault| {
            fault.request == Request::Needed
                && fault.kind.name().is_some()
                && scope.contains(&fault.needer)
        });
        let doubt = scope.iter().find_map(|&id| process.objects[id].doubt.clone());
        let binds_now = mode.binds_now
            || !process.environ.var("LD_BIND_NOW").is_empty()
            || (process.is_musl() && first_new == 0);

        for &id in local.iter().filter(|&&id| id >= first_new && id != 1) {
            let object = Arc::clone(&process.objects[id].object);
            if process.is_leaf(&object) {
                continue;
            }
            let provider_of = |process: &Process, file: &str| {
                process.named(file).or_else(|| process.linked(id, file))
            };
            let mut failed_versions = Vec::new();
            for (index, need) in object
                .version_needs
                .iter()
                .enumerate()
                .filter(|_| !process.is_musl())
                .collect::<Vec<_>>()
            {
                let Some(provider) = provider_of(process, &need.file) else { continue };
                if lacks_version(process, &scope, &object, index, provider) {
                    failed_versions.push(index);
                    let doubt = process.objects[provider].doubt.clone();
                    process.fail(
                        id,
                        FaultKind::Version { provider, version: need.name.clone() },
                        doubt,
                    );
                }
            }
            for position in self.unbound(process, id, &scope, &present) {
                let import = &object.imports[position];
                let need = object.version_need(import).filter(|_| !process.is_musl());
                let provider = need.and_then(|need| provider_of(process, &need.file));
                let is_explained = match provider {
                    Some(provider) => {
                        process.objects[provider].object.stand_in.is_some()
                            || import
                                .version
                                .is_some_and(|index| failed_versions.contains(&usize::from(index)))
                    }
                    None => is_incomplete,
                };
                if !is_explained {
                    let is_lazy =
                        import.binding == Binding::Lazy && !binds_now && !object.binds_now;
                    process.fail(
                        id,
                        FaultKind::Symbol { import: import.clone(), provider, is_lazy },
                        doubt.clone(),
                    );
                }
            }
        }
    }

    /// The positions of an object's imports that nothing in `scope` defines.
    fn unbound(
        &self,
        process: &Process,
        id: ObjectId,
        scope: &[ObjectId],
        present: &FxHashSet<Identity>,
    ) -> Vec<usize> {
        let importer = &process.objects[id].object;
        let provider_of = |position: usize| {
            let import = &importer.imports[position];
            let others =
                scope.iter().filter(|&&other| other != id || import.binding != Binding::Copy);
            others
                .map(|&other| &process.objects[other].object)
                .find(|other| process.provides(other, importer, import))
        };
        let key = (identity(importer), process.is_musl());
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        if let Some(known) =
            known.filter(|known| known.providers.iter().all(|provider| present.contains(provider)))
        {
            return known
                .rest
                .iter()
                .copied()
                .filter(|&position| provider_of(position).is_none())
                .collect();
        }
        let mut bound = Bindings { providers: Vec::new(), rest: Vec::new() };
        let can_fail = |position: &usize| match importer.imports[*position].binding {
            Binding::Weak => false,
            Binding::OwnHidden => process.is_musl(),
            _ => true,
        };
        for position in (0..importer.imports.len()).filter(can_fail) {
            match provider_of(position).map(identity) {
                Some(provider) if bound.providers.contains(&provider) => {}
                Some(provider) => bound.providers.push(provider),
                None => bound.rest.push(position),
            }
        }
        let rest = bound.rest.clone();
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::new(bound));
        rest
    }
}

fn lacks_version(
    process: &Process,
    scope: &[ObjectId],
    importer: &Object,
    index: usize,
    provider: ObjectId,
) -> bool {
    let earlier = &scope[..scope.iter().position(|&id| id == provider).unwrap_or(0)];
    let (need, provider) = (&importer.version_needs[index], &process.objects[provider].object);
    // The library is known by its expanded name only, so looking for it runs into an assertion.
    if need.file.contains('$') {
        return true;
    }
    if provider.exports.defined_versions.is_some() {
        return !need.is_weak && !provider.exports.defines_version(&need.name);
    }
    // Without any version table, the lookup runs into an assertion before glibc 2.41.
    let asserts = matches!(&process.flavor, Some(Flavor::Glibc(glibc)) if !glibc.is_at_least(41));
    let is_bound_here = |import: &Import| {
        import.version == Some(index as u16)
            && provider.exports.has_any_version(import.hash)
            && !earlier
                .iter()
                .any(|&id| process.provides(&process.objects[id].object, importer, import))
    };
    asserts && !provider.exports.has_version_table() && importer.imports.iter().any(is_bound_here)
}

impl FaultKind {
    /// The library that could not be loaded.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::NotFound { name, .. } | Self::Refused { name, .. } => Some(name),
            _ => None,
        }
    }
}

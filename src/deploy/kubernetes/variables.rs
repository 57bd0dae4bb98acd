//! A container's variables, and the `$(NAME)` that a kubelet fills from them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::spec::{ContainerSpec, Reference, VariableSource};
use super::stores::{Keys, Kind, Stores};
use crate::deploy::docker;
use analysis::deployment::Refusal;
use analysis::launch::Override;
use facts::base::limits::{self, POD_VALUE_BYTES};
use facts::base::text::{self, UNKNOWN};

pub struct Variables<'v> {
    values: BTreeMap<String, String>,
    /// A ConfigMap or a Secret that is not in the input may set any other.
    pub has_unknown: bool,
    pub unread_config_map: Option<String>,
    pub refusals: Vec<Refusal>,
    /// How many more bytes may be filled in.
    room: &'v mut usize,
}

impl VariableSource {
    fn reference(&self) -> Option<(Kind, &Reference)> {
        let of_map = self.config_map_ref.as_ref().map(|it| (Kind::ConfigMap, it));
        of_map.or(self.secret_ref.as_ref().map(|it| (Kind::Secret, it)))
    }
}

impl<'v> Variables<'v> {
    pub fn of(
        container: &ContainerSpec,
        stores: &Stores,
        namespace: &Option<String>,
        room: &'v mut usize,
    ) -> Result<Self> {
        let mut variables = Self {
            values: BTreeMap::new(),
            has_unknown: false,
            unread_config_map: None,
            refusals: Vec::new(),
            room,
        };
        let keys = |source: &VariableSource| -> Option<&Keys> {
            let (kind, reference) = source.reference()?;
            stores.find(kind, namespace, &reference.name)
        };
        let value_of =
            |bytes: &Option<_>| Option::as_deref(bytes).map_or(UNKNOWN.to_string(), text::decode);
        for name in ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"] {
            variables.set(name, UNKNOWN.to_string())?;
        }
        for source in &container.env_from {
            let Some(found) = keys(source) else {
                variables.has_unknown = true;
                if let Some(reference) = &source.config_map_ref {
                    variables.unread_config_map = Some(reference.name.clone());
                }
                continue;
            };
            for (key, bytes) in found {
                variables.set(&format!("{}{key}", source.prefix), value_of(bytes))?;
            }
        }
        for variable in &container.env {
            let source = variable.value_from.as_ref();
            let value = match (source.and_then(VariableSource::reference), source.and_then(keys)) {
                _ if source.is_none() => variables.fill(&variable.value.0)?,
                (Some((kind, reference)), Some(keys)) => match keys.get(&reference.key) {
                    Some(bytes) => value_of(bytes),
                    None if reference.optional => continue,
                    None => {
                        let object = format!("the {kind:?} {}", reference.name);
                        variables
                            .refusals
                            .push(Refusal::NoKey { object, key: reference.key.clone() });
                        UNKNOWN.to_string()
                    }
                },
                _ => UNKNOWN.to_string(),
            };
            variables.set(&variable.name, value)?;
        }
        Ok(variables)
    }

    fn set(&mut self, name: &str, value: String) -> Result<()> {
        self.charge(name.len() + value.len())?;
        let Override { name, value } = docker::stored_variable(name, Some(value));
        self.values.insert(name, value.unwrap_or_default());
        Ok(())
    }

    fn charge(&mut self, bytes: usize) -> Result<()> {
        let most = limits::POD_FILLED_BYTES as u64 / limits::MIB;
        let left = self.room.checked_sub(bytes);
        *self.room = left
            .with_context(|| format!("the variables of its pods exceed the limit of {most} MiB"))?;
        Ok(())
    }

    /// `$$` gives `$`. A name that the container's own variables lack stays as it is written, even if
    /// the image sets it.
    pub fn fill(&mut self, written: &str) -> Result<String> {
        let (mut filled, mut rest) = (String::new(), written);
        let mut has_closer = true;
        while let Some((before, after)) = rest.split_once('$') {
            filled += before;
            let reference =
                after.strip_prefix('(').filter(|_| has_closer).map(|it| it.split_once(')'));
            has_closer &= reference != Some(None);
            rest = match reference.flatten() {
                Some((name, later)) => {
                    match self.values.get(name) {
                        Some(value) => filled += value,
                        None if self.may_be_set(name) => filled.push(UNKNOWN),
                        None => filled.extend(["$(", name, ")"]),
                    }
                    later
                }
                None => {
                    filled.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
            ensure!(
                filled.len() <= written.len() + POD_VALUE_BYTES,
                "a value grows by more than the limit of {POD_VALUE_BYTES} bytes as its $(NAME) are filled in"
            );
        }
        self.charge(filled.len())?;
        Ok(filled + rest)
    }

    /// The kubelet sets variables for each service. In a script, `$(pwd)` is the shell's.
    fn may_be_set(&self, name: &str) -> bool {
        let is_name =
            name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        is_name && (self.has_unknown || name.contains("_SERVICE_") || name.contains("_PORT_"))
    }

    pub fn overrides(&self) -> Vec<Override> {
        self.values
            .iter()
            .map(|(name, value)| Override { name: name.clone(), value: Some(value.clone()) })
            .collect()
    }
}

//! Which of a cluster's nodes a pod can land on, by the scheduler's hard rules.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::target::Target;
use crate::tables::{Runtime, Vendor};

const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";

/// What the scheduler knows of one node.
#[derive(Clone, Debug, Default)]
pub struct Member {
    pub name: String,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// Those of which it has any.
    pub resources: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Taint {
    key: String,
    value: String,
    effect: String,
}

/// The fields of a pod's spec that bind it to nodes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Placement {
    node_name: Option<String>,
    node_selector: BTreeMap<String, String>,
    affinity: Affinity,
    tolerations: Vec<Toleration>,
    /// The GPUs that its containers ask for, by the names of their resources.
    #[serde(skip)]
    pub devices: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeAffinity {
    required_during_scheduling_ignored_during_execution: Selector,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Selector {
    node_selector_terms: Vec<Term>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Requirement>,
    /// The only field that can be matched is the node's name.
    match_fields: Vec<Requirement>,
}

#[derive(Clone, Debug, Deserialize)]
struct Requirement {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
}

impl Placement {
    /// The positions of the targets that have a node for it.
    pub fn targets(&self, targets: &[Target]) -> Vec<usize> {
        let on_target =
            |target: &Target, name: &String| target.members.iter().any(|it| it.name == *name);
        let bound = self
            .node_name
            .as_ref()
            .and_then(|name| targets.iter().position(|it| on_target(it, name)));
        match bound {
            Some(position) => vec![position],
            None => (0..targets.len()).filter(|&it| self.fits(&targets[it])).collect(),
        }
    }

    /// The one that its selector asks for.
    pub fn architecture(&self) -> Option<&String> {
        self.node_selector.get(ARCHITECTURE_LABEL)
    }

    fn fits(&self, target: &Target) -> bool {
        let is_lacking = |wanted: Vendor| {
            target.runtime == Some(Runtime::None) || target.vendor().is_some_and(|it| it != wanted)
        };
        if self.devices.iter().filter_map(|it| Vendor::of_resource(it)).any(is_lacking) {
            return false;
        }
        // A pod on a node that is not listed, such as one of the control plane, is judged on the others.
        self.node_name.is_some()
            || target.members.is_empty()
            || target.members.iter().any(|member| self.is_admitted_by(member))
    }

    fn is_admitted_by(&self, node: &Member) -> bool {
        let terms = &self
            .affinity
            .node_affinity
            .required_during_scheduling_ignored_during_execution
            .node_selector_terms;
        // A node whose device plug-in has yet to start lists none of its GPUs.
        let lists_gpus = node.resources.iter().any(|it| Vendor::of_resource(it).is_some());
        let has = |device: &String| {
            node.resources.contains(device)
                || (Vendor::of_resource(device).is_some() && !lists_gpus)
        };
        self.node_selector.iter().all(|(key, value)| node.labels.get(key) == Some(value))
            && (terms.is_empty() || terms.iter().any(|term| term.is_met_by(node)))
            && node.taints.iter().all(|taint| self.tolerates(taint))
            && self.devices.iter().all(has)
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        let covers = |it: &Toleration| {
            (it.key.is_empty() || it.key == taint.key)
                && (it.effect.is_empty() || it.effect == taint.effect)
                && (it.operator == "Exists" || it.value == taint.value)
        };
        // Kubernetes' own taints pass, and clusters let a pod tolerate the resource that it asks for.
        taint.effect == "PreferNoSchedule"
            || taint.key.starts_with("node.kubernetes.io/")
            || self.devices.contains(&taint.key)
            || self.tolerations.iter().any(covers)
    }
}

impl Term {
    fn is_met_by(&self, node: &Member) -> bool {
        !(self.match_expressions.is_empty() && self.match_fields.is_empty())
            && self.match_expressions.iter().all(|it| it.is_met_by(node.labels.get(&it.key)))
            && self.match_fields.iter().all(|it| it.is_met_by(Some(&node.name)))
    }
}

impl Requirement {
    fn is_met_by(&self, value: Option<&String>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.contains(value));
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let numbers = number(value).zip(number(self.values.first()));
        match self.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers.is_some_and(|(own, bound)| own > bound),
            Operator::Lt => numbers.is_some_and(|(own, bound)| own < bound),
        }
    }
}

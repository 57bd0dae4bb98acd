//! From the manifests of an audit to its containers, each of which is listed once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;

use super::compose::{self, RENDER};
use super::document::{self, Extract, Object};
use super::kubernetes::{self, Pod, Stores};
use super::workload::Workload;
use analysis::deployment::Deployment;
use analysis::host::Target;
use facts::base::limits;

pub(super) const TEMPLATE: &str =
    "it is a chart's template; run: helm template CHART | loadline audit -";
const KUSTOMIZATION: &str =
    "it is a kustomization; run: kubectl kustomize DIRECTORY | loadline audit -";
const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

/// A key and its value, which no line of a list of images is.
static KEY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"^\s*(?:[\[{]|---|(?:- )?["']?[\w.-]+["']? *:(?:\s|$))"#).ok());

#[derive(Default)]
pub struct Manifests {
    /// Each with the name of its file.
    files: Vec<(String, Found)>,
}

#[derive(Default)]
struct Found {
    pods: Vec<Pod>,
    services: Vec<Workload>,
    stores: Stores,
    /// It has an object of Kubernetes', if only one that starts nothing.
    has_object: bool,
    error: Option<anyhow::Error>,
}

impl Extract for Found {
    fn add(&mut self, object: Object) {
        if let Err(error) = self.read(&object) {
            self.error.get_or_insert(error);
        }
    }

    fn append(&mut self, other: Self) {
        self.pods.extend(other.pods);
        self.services.extend(other.services);
        self.stores.append(other.stores);
        self.has_object |= other.has_object;
        self.error = self.error.take().or(other.error);
    }
}

impl Found {
    fn read(&mut self, object: &Object) -> Result<()> {
        let kind = object.value["kind"].as_str();
        ensure!(kind != Some("Kustomization") || object.value["spec"].is_object(), KUSTOMIZATION);
        self.has_object |= kind.is_some_and(|kind| kind != "Node" && !kind.ends_with("List"));
        if compose::is_project(object) {
            self.services.extend(compose::services(object)?);
        }
        self.stores.add(&object.value);
        self.pods.extend(kubernetes::pods(object)?);
        Ok(())
    }
}

impl Manifests {
    /// Whether a text is JSON or YAML, and so no list of images.
    pub fn is_manifest(text: &str) -> bool {
        let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        KEY.as_ref().is_some_and(|key| lines.any(|line| key.is_match(line)))
    }

    pub fn add(&mut self, file: &str, text: &str) -> Result<()> {
        // Compose reads a file with its variables and its neighbours, and only it knows how.
        let is_json = text.trim_start().starts_with('{');
        let is_raw = !is_json && text.lines().any(|line| line.starts_with("services:"));
        ensure!(!is_raw, "it is a Compose file as it is written; run: {RENDER}");
        let is_template = || {
            text.lines()
                .any(|it| it.contains("{{") && (it.contains(".Values") || it.contains("{{-")))
        };
        let mut found: Found = match document::read(text) {
            Err(_) if !is_json && !text.contains("# Source: ") && is_template() => bail!(TEMPLATE),
            found => found.context("it cannot be read as YAML or JSON")?,
        };
        found.error.take().map_or(Ok(()), Err)?;
        ensure!(
            found.has_object || !found.pods.is_empty() || !found.services.is_empty(),
            "it lists no pod and no service; use `kubectl get pods -o json`, `helm template CHART` or \
             `docker compose config --format json`, and give nodes to --host"
        );
        self.files.push((file.to_owned(), found));
        Ok(())
    }

    /// The replicas of a container are one workload, which can land wherever one of them can.
    pub fn workloads(mut self, targets: &[Target]) -> Result<Vec<Workload>> {
        let mut stores = Stores::default();
        self.files
            .iter_mut()
            .for_each(|(_, found)| stores.append(std::mem::take(&mut found.stores)));
        let mut distinct = Distinct::default();
        let mut room = limits::POD_FILLED_BYTES;
        for (file, Found { pods, services, .. }) in self.files {
            for service in services {
                distinct.add(Workload {
                    targets: (0..targets.len()).collect(),
                    file: file.clone(),
                    ..service
                });
            }
            for pod in pods {
                let landing = pod.placement.targets(targets);
                for position in 0..pod.count() {
                    let before = room;
                    let workload = pod
                        .workload(position, &stores, &mut room)
                        .with_context(|| format!("cannot use {file}"))?;
                    if !distinct.add(Workload {
                        targets: landing.iter().copied().collect(),
                        file: file.clone(),
                        ..workload
                    }) {
                        room = before;
                    }
                }
            }
            let most = limits::AUDITED_IMAGES;
            ensure!(
                distinct.all.len() <= most,
                "there are more different containers than the limit of {most}"
            );
        }
        Ok(distinct.all)
    }
}

/// An image, an architecture, and how it is run.
type Likeness = (String, Option<String>, Deployment);

#[derive(Default)]
struct Distinct {
    all: Vec<Workload>,
    /// For each name, the positions of its workloads by all that tells them apart.
    positions: BTreeMap<String, BTreeMap<Likeness, usize>>,
}

impl Distinct {
    /// Returns whether it is new. Those that share a name, as in a rollout, are numbered.
    fn add(&mut self, mut workload: Workload) -> bool {
        let namesakes = self.positions.entry(workload.name.clone()).or_default();
        let number = namesakes.len() + 1;
        match namesakes.entry((
            workload.image.clone(),
            workload.architecture.clone(),
            workload.deployment.clone(),
        )) {
            Entry::Occupied(position) => {
                let known = &mut self.all[*position.get()];
                known.copies += 1;
                known.targets.extend(workload.targets);
                false
            }
            Entry::Vacant(position) => {
                position.insert(self.all.len());
                workload.name.extend((number > 1).then(|| format!(" ({number})")));
                self.all.push(workload);
                true
            }
        }
    }
}

/// Fails for a directory that another tool has to render.
pub fn refuse_unrendered(dir: &Path) -> Result<()> {
    let (name, has) = (dir.display().to_string(), |file: &str| dir.join(file).is_file());
    let word = facts::base::text::shell_word(&name);
    ensure!(!has("Chart.yaml"), "{name} is a chart; run: helm template {word} | loadline audit -");
    ensure!(
        !has("kustomization.yaml"),
        "{name} is a kustomization; run: kubectl kustomize {word} | loadline audit -"
    );
    ensure!(
        !COMPOSE_FILES.into_iter().any(has),
        "{name} is a Compose project; run there: {RENDER}"
    );
    Ok(())
}

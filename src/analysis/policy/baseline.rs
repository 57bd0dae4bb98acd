//! An earlier result, and what has changed since.
//!
//! Users keep JSON reports as baselines. Only the fields named here are read, and all but three of
//! a finding's may be absent, so that a report of any release opens in any later one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Deserializer, Serialize};

use super::identity::{Key, victim};
use crate::finding::{Evidence, Finding};
use crate::graph::Severity;
use facts::base::secrets;
use facts::base::version::Version;

/// The rules whose findings named a GPU in the first release.
const RULES_FOR_ONE_GPU: [&str; 7] = [
    "driver-in-image",
    "driver-too-old",
    "host-refused",
    "jit-only",
    "no-kernel-image",
    "ptx-too-new",
    "unknown-target",
];

#[derive(Clone, Debug, Deserialize)]
pub struct Baseline {
    findings: Vec<Record>,
    /// What that run's own baseline excused is still wrong with the image.
    comparison: Option<Carried>,
    requirements: Option<Hardware>,
    /// Those that were checked.
    #[serde(default)]
    platforms: Vec<CheckedPlatform>,
    #[serde(default)]
    gaps: Vec<KnownGap>,
}

#[derive(Clone, Debug, Deserialize)]
struct KnownGap {
    kind: String,
    file: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct CheckedPlatform {
    platform: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Carried {
    known: Vec<Record>,
}

/// As much of a finding as is needed to know it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub rule: String,
    pub severity: Severity,
    pub subject: String,
    #[serde(default)]
    pub related: Vec<String>,
    #[serde(default)]
    pub message: String,
    #[serde(default)]
    pub roots: Vec<String>,
    #[serde(default, skip_serializing)]
    platforms: Vec<String>,
    /// Absent in the reports of the first release, and null if the finding is about no one GPU.
    #[serde(default, deserialize_with = "stated", skip_serializing)]
    gpu: Option<Option<String>>,
}

fn stated<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

/// The drivers and GPUs that an image runs on.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Hardware {
    driver: Option<Version>,
    /// Empty if no GPU is ruled out.
    gpus: Vec<ServedGpu>,
}

#[derive(Clone, Debug, Deserialize)]
struct ServedGpu {
    arch: String,
    generation: String,
    status: Served,
}

/// How well a GPU is served, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Served {
    Runs,
    Jit,
    Partial,
    Fails,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Comparison {
    /// The report or the image that was compared with.
    pub against: String,
    /// Still there, and no worse.
    pub known: Vec<Finding>,
    pub mended: Vec<Record>,
    pub gpus: Vec<GpuChange>,
    pub driver: Option<DriverChange>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GpuChange {
    pub arch: String,
    pub generation: String,
    pub before: Served,
    pub after: Served,
}

/// Of the oldest driver that will do.
#[derive(Clone, Debug, Serialize)]
pub struct DriverChange {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

impl Record {
    fn new(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.to_owned(),
            severity: finding.severity(),
            subject: finding.subject.clone(),
            related: finding.related.clone(),
            message: finding.message(),
            roots: finding.roots.clone(),
            platforms: finding.platforms.iter().map(ToString::to_string).collect(),
            gpu: Some(finding.gpu().map(|arch| arch.to_string())),
        }
    }

    /// A record without the field only has the GPU in its message, after any name from the image.
    fn gpu(&self) -> Option<&str> {
        if let Some(stated) = &self.gpu {
            return stated.as_deref();
        } else if !RULES_FOR_ONE_GPU.contains(&self.rule.as_str()) {
            return None;
        }
        let mut words = self.message.rsplit([' ', '(', ')', ',', ':']);
        words.find(|word| {
            word.strip_prefix("sm_").is_some_and(|number| number.parse::<u16>().is_ok())
        })
    }

    fn keys(&self) -> impl Iterator<Item = (&String, Key)> {
        let subjects = std::iter::once(&self.subject).chain(&self.related);
        subjects.map(|subject| (subject, Key::new(&self.rule, subject, self.gpu())))
    }
}

impl Baseline {
    pub fn parse(text: &str, newest_version: u32) -> Result<Self> {
        const WHAT: &str = "it is not a report from `loadline check --format json`";
        #[derive(Deserialize)]
        struct Header {
            schema_version: u32,
        }
        let Header { schema_version } = serde_json::from_str(text).context(WHAT)?;
        ensure!(
            schema_version <= newest_version,
            "it has schema version {schema_version}, and this loadline reads up to \
             {newest_version}; use a newer one"
        );
        let mut baseline: Self = serde_json::from_str(text).context(WHAT)?;
        // An old report may hold secrets, which findings no longer have and must not get from it.
        let known = baseline.comparison.iter_mut().flat_map(|carried| &mut carried.known);
        for record in baseline.findings.iter_mut().chain(known) {
            let names = record.related.iter_mut().chain(&mut record.roots);
            for text in names.chain([&mut record.subject, &mut record.message]) {
                *text = secrets::hide(text);
            }
        }
        Ok(baseline)
    }

    pub fn has_gap(&self, kind: &str, file: Option<&str>) -> bool {
        let file = file.map(secrets::hide);
        self.gaps.iter().any(|gap| gap.kind == kind && gap.file == file)
    }

    fn has_checked(&self, platform: &str) -> bool {
        self.platforms.iter().any(|it| it.platform.as_deref() == Some(platform))
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.findings.iter().chain(self.comparison.iter().flat_map(|carried| &carried.known))
    }

    /// Leaves in `findings` those that are new or worse. `now` is the image that has them.
    pub fn compare<'f>(
        &self,
        against: &str,
        now: &Self,
        findings: &mut Vec<Finding>,
        ignored: impl Iterator<Item = &'f Finding>,
    ) -> Comparison {
        let mut before: BTreeMap<Key, Vec<&Record>> = BTreeMap::new();
        for record in self.records() {
            record.keys().for_each(|(_, key)| before.entry(key).or_default().push(record));
        }
        let ignored: Vec<_> = ignored.map(Record::new).collect();
        let present: BTreeSet<_> =
            now.records().chain(&ignored).flat_map(Record::keys).map(|(_, key)| key).collect();
        // Nothing is known of a platform that was left out this time.
        let was_left_out = |record: &Record| {
            self.platforms.len() > 1 && !record.platforms.iter().any(|it| now.has_checked(it))
        };
        let is_mended = |record: &&Record| {
            !was_left_out(record) && record.keys().all(|(_, key)| !present.contains(&key))
        };

        let mut known = Vec::new();
        for mut finding in std::mem::take(findings) {
            match standing(&Record::new(&finding), &before, self) {
                Standing::Known => known.push(finding),
                Standing::Worse(how) => {
                    finding.evidence.push(how);
                    findings.push(finding);
                }
                Standing::New => findings.push(finding),
            }
        }
        let both = self.requirements.as_ref().zip(now.requirements.as_ref());
        let [was, is] = [self, now].map(|side| side.requirements.as_ref()?.driver.clone());
        Comparison {
            against: against.to_owned(),
            known,
            mended: self.records().filter(is_mended).cloned().collect(),
            gpus: both.map(|(before, after)| gpu_changes(before, after)).unwrap_or_default(),
            driver: (was != is).then_some(DriverChange { before: was, after: is }),
        }
    }
}

enum Standing {
    New,
    Worse(Evidence),
    Known,
}

fn standing(
    record: &Record,
    before: &BTreeMap<Key, Vec<&Record>>,
    baseline: &Baseline,
) -> Standing {
    let (known, new): (Vec<_>, Vec<_>) =
        record.keys().partition(|(_, key)| before.contains_key(key));
    if known.is_empty() {
        return Standing::New;
    } else if !new.is_empty() {
        let subjects = new.iter().map(|(subject, _)| (*subject).clone());
        return Standing::Worse(Evidence::NewSubjects(subjects.collect()));
    }
    let earlier: Vec<_> = known.iter().filter_map(|(_, key)| before.get(key)).collect();
    let worst = |records: &&Vec<&Record>| records.iter().map(|record| record.severity).max();
    if let Some(was) = earlier.iter().filter_map(worst).min().filter(|was| *was < record.severity) {
        return Standing::Worse(Evidence::WasMilder(was));
    }
    // A platform that the baseline did not check may have had the finding all along.
    let was_sound = |platform: &&String| {
        baseline.has_checked(platform)
            && !earlier.iter().copied().flatten().any(|it| it.platforms.contains(platform))
    };
    if let Some(platform) = record.platforms.iter().find(was_sound) {
        return Standing::Worse(Evidence::NewPlatform(platform.clone()));
    }
    let victims: BTreeSet<_> =
        earlier.into_iter().flatten().flat_map(|record| &record.roots).map(|r| victim(r)).collect();
    let current: BTreeSet<_> = record.roots.iter().map(|root| victim(root)).collect();
    let mut gone: Vec<_> = victims.difference(&current).map(|it| program_name(it)).collect();
    let mut new = Vec::new();
    for victim in current.difference(&victims) {
        // A program that was moved or given another version is not a new one.
        match gone.iter().position(|name| *name == program_name(victim)) {
            Some(position) => drop(gone.swap_remove(position)),
            None => new.push(victim.clone()),
        }
    }
    if !victims.is_empty() && !new.is_empty() {
        return Standing::Worse(Evidence::NewVictims(new));
    }
    Standing::Known
}

/// Without its directory and its version.
fn program_name(victim: &str) -> String {
    let name = facts::base::path::file_name(victim);
    name.split(['-', '.']).filter(|part| part.parse::<u64>().is_err()).collect()
}

fn gpu_changes(before: &Hardware, after: &Hardware) -> Vec<GpuChange> {
    let change = |gpu: &ServedGpu| {
        let [before, after] = [before, after].map(|hardware| {
            let listed = hardware.gpus.iter().find(|other| other.arch == gpu.arch);
            let unlisted = if hardware.gpus.is_empty() { Served::Runs } else { Served::Unknown };
            listed.map_or(unlisted, |gpu| gpu.status)
        });
        (before != after && before.max(after) != Served::Unknown).then(|| GpuChange {
            arch: gpu.arch.clone(),
            generation: gpu.generation.clone(),
            before,
            after,
        })
    };
    let listed = if after.gpus.is_empty() { before } else { after };
    listed.gpus.iter().filter_map(change).collect()
}

//! The rows of one image: its own, and one for each of its containers.

use std::collections::BTreeMap;

use anyhow::Result;

use super::out::OutDir;
use super::results::{Cause, Cell, Deployed, Row};
use crate::deploy::Workload;
use crate::platforms::{Opened, Unreadable};
use analysis::deployment::Container;
use analysis::finding::Finding;
use analysis::graph::Severity;
use analysis::host::{self, Column, Target};
use analysis::options::Options;
use analysis::pipeline;
use analysis::report::Report;
use read::source;

const NO_NODE: &str =
    "none of the nodes can take it, for its GPUs, its selector, its affinity or their taints";

/// What ends the whole audit, unlike an image that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Fatal(pub anyhow::Error);

/// What is asked of one image.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub reference: &'a str,
    /// It gets a row as it is, besides those of its containers.
    pub is_named: bool,
    pub workloads: &'a [Workload],
}

impl Task<'_> {
    pub fn unreadable(self, why: &str) -> Vec<Row> {
        let row = Row::of_unreadable(source::shown(self.reference), why);
        let own = self
            .workloads
            .iter()
            .map(|it| Row { container: Some(Deployed::of(it)), ..row.clone() });
        own.chain(self.is_named.then(|| row.clone())).collect()
    }

    /// Containers that differ only in their names are judged once.
    pub fn judge(
        self,
        mut opened: Opened,
        options: &Options,
        out: Option<&OutDir>,
    ) -> Result<Vec<Row>> {
        let mut groups = BTreeMap::<_, Vec<&Workload>>::new();
        for workload in self.workloads {
            let Workload { deployment, architecture, targets, .. } = workload;
            groups.entry((deployment, architecture, targets)).or_default().push(workload);
        }
        let (columns, keeps) = (host::columns(&options.targets), !groups.is_empty());
        let write = |name: &str, report: &Report| {
            out.map(|out| out.write_report(name, report)).transpose().map_err(Fatal)
        };
        let mut rows = Vec::new();
        if self.is_named {
            let report = opened.judge(&options.targets, keeps, |image, targets| {
                pipeline::judge_for(image, options, targets)
            })?;
            rows.push(self.row(&report, &columns, None, write(self.reference, &report)?));
        }
        for alike in groups.into_values() {
            let first = alike[0];
            let container =
                Container { name: Some(first.name.clone()), deployment: first.deployment.clone() };
            let report = match &targets_of(first, options)[..] {
                [] => Err(anyhow::anyhow!(NO_NODE)),
                targets => opened.judge(targets, keeps, |image, targets| {
                    pipeline::judge_container(image, options, &container, targets, &mut |_| {})
                }),
            };
            let report = match report {
                Err(error) if error.is::<Unreadable>() => return Err(error),
                report => report,
            };
            let page = match &report {
                Ok(report) => write(&format!("{} {}", self.reference, first.name), report)?,
                Err(_) => None,
            };
            for workload in alike {
                rows.push(match &report {
                    Ok(report) => self.row(report, &columns, Some(workload), page.clone()),
                    Err(error) => Row {
                        container: Some(Deployed::of(workload)),
                        ..Row::of_unreadable(self.reference, &format!("{error:#}"))
                    },
                });
            }
        }
        Ok(rows)
    }

    fn row(
        self,
        report: &Report,
        columns: &[Column],
        workload: Option<&Workload>,
        page: Option<String>,
    ) -> Row {
        let cause = |finding: &Finding| Cause {
            rule: finding.rule.to_owned(),
            subject: finding.subject.clone(),
            gpu: finding.gpu().map(|arch| arch.to_string()),
            message: report.message_of(finding),
            fix: finding.fix.text(),
            line: workload.map(|it| it.lines.line(finding.setting.as_ref())),
        };
        let cell = |column: &Column| {
            if !report.targets.iter().any(|own| (&own.host, own.gpu) == (&column.host, column.gpu))
            {
                return Cell::elsewhere();
            }
            let causes = report
                .findings_on(column)
                .filter(|it| report.is_blocked_by(it))
                .map(cause)
                .collect();
            Cell {
                standing: report.standing_on(column),
                can_land: true,
                causes,
                report: page.clone(),
            }
        };
        let is_warning =
            |it: &&Finding| it.severity() > Severity::Note && !report.is_blocked_by(it);
        Row {
            image: self.reference.to_owned(),
            container: workload.map(Deployed::of),
            digest: report.origin.digest.clone(),
            read_from: report.origin.place(),
            unreadable: None,
            cells: columns.iter().map(cell).collect(),
            other_findings: report.findings.iter().filter(is_warning).map(cause).collect(),
        }
    }
}

/// A target of unknown architecture gets the one that the container asks for.
fn targets_of(workload: &Workload, options: &Options) -> Vec<Target> {
    let mut targets: Vec<_> =
        workload.targets.iter().map(|&it| options.targets[it].clone()).collect();
    for target in targets.iter_mut().filter(|it| it.architecture().is_none()) {
        target.cpu.architecture.clone_from(&workload.architecture);
    }
    targets
}

//! Writes fixes as lines for a Dockerfile or a definition file.

use std::collections::BTreeMap;

use crate::finding::{BuildStep, Engine, Finding, Install, join};
use crate::graph::Severity;
use crate::launch;
use crate::model::ImageIndex;
use facts::base::text;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub engine: Engine,
    /// The image's `USER`, if that is not root.
    user: Option<String>,
}

impl Recipe {
    pub fn of(index: &ImageIndex) -> Self {
        let built = index.options.deployed.built;
        let user = Some(built.config.user.clone());
        let user = user.filter(|user| launch::account(&built.tree, user).user.uid != 0);
        Self { engine: Engine::of(index), user }
    }

    /// Lines that run the commands as root, and then set the variables.
    pub fn lines(&self, commands: &[String], env: &BTreeMap<String, String>) -> Vec<String> {
        let mut lines = Vec::new();
        match self.engine {
            Engine::Docker => {
                lines.extend(commands.iter().map(|command| format!("RUN {command}")));
                if let Some(user) = &self.user
                    && !commands.is_empty()
                {
                    lines.insert(0, "USER root".to_owned());
                    lines.push(format!("USER {}", dockerfile_word(&text::inert(user))));
                }
                for (name, value) in env {
                    lines.push(format!("ENV {name}={}", dockerfile_word(value)));
                }
            }
            Engine::Apptainer => {
                if !commands.is_empty() {
                    lines.push("%post".to_owned());
                    lines.extend(commands.iter().map(|command| format!("    {command}")));
                }
                if !env.is_empty() {
                    lines.push("%environment".to_owned());
                }
                for (name, value) in env {
                    lines.push(format!("    export {name}={}", text::shell_word(value)));
                }
            }
        }
        lines
    }

    /// Gives each fix that has steps its lines. The errors and warnings that install something all get
    /// the same lines, with one command for each package manager. Those lines are returned.
    pub fn write(&self, findings: &mut [Finding]) -> Vec<String> {
        let is_shared =
            |finding: &Finding| finding.severity() > Severity::Note && finding.fix.installs();
        let sharers = findings.iter().filter(|finding| is_shared(finding));
        let shared = self.step_lines(sharers.flat_map(|finding| finding.fix.ready_steps()));
        for finding in findings.iter_mut().filter(|finding| !finding.fix.is_proven) {
            finding.fix.lines = match is_shared(finding) {
                true => shared.clone(),
                false => self.step_lines(finding.fix.ready_steps()),
            };
        }
        shared
    }

    fn step_lines(&self, steps: impl IntoIterator<Item = BuildStep>) -> Vec<String> {
        let (mut installs, mut others) = (Vec::<Install>::new(), Vec::new());
        for step in steps {
            match step {
                BuildStep::Install(install) => join(&mut installs, &install),
                BuildStep::Shell(command) if !others.contains(&command) => others.push(command),
                BuildStep::Shell(_) => {}
            }
        }
        installs.sort_by(|a, b| (&a.installer, a.action).cmp(&(&b.installer, b.action)));
        let commands: Vec<_> = installs.iter().map(Install::command).chain(others).collect();
        self.lines(&commands, &BTreeMap::new())
    }
}

fn dockerfile_word(value: &str) -> String {
    if text::shell_word(value) == value {
        return value.to_owned();
    }
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}

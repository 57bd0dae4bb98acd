//! Evaluates shell scripts without running anything.
//!
//! It follows assignments, tests against the image's files, `source` and `exec`, and lists the
//! programs that would be started. What cannot be known, such as a program's output, is the
//! character `UNKNOWN`; where a condition cannot be known, both branches are taken and merged.

mod builtins;
mod conda;
mod condition;
mod expand;
mod parse;
mod state;
mod syntax;
mod utilities;
mod words;

use std::sync::Arc;

use super::Container;
use crate::base::limits;
use crate::base::text::{self, UNKNOWN};
use crate::loader::{Environ, LIBRARY_PATH};
use state::State;
use syntax::{Assignment, Command, Simple, Value, Word};

const LOOP_TURNS: usize = 64;
/// Parsing is charged as one step for this much text.
const BYTES_A_STEP: usize = 256;

/// A program that a script starts.
pub struct Invocation {
    pub argv: Vec<String>,
    pub environ: Environ,
    /// No unknown condition leads to it.
    pub is_certain: bool,
    /// Something before it changed the files.
    pub follows_changes: bool,
    /// If it fails, so does the script.
    pub is_vital: bool,
}

/// What came of the scripts that one shell has run.
#[derive(Default)]
pub struct Trace {
    pub invocations: Vec<Invocation>,
    /// The arguments of `ldconfig`, if a script runs it.
    pub ldconfig: Option<Vec<String>>,
    /// Programs and libraries may now be there that the image does not have.
    pub has_changed_files: bool,
    pub steps: usize,
}

/// Ordered by how far it leads away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
    Exit,
}

pub struct Shell<'a> {
    container: Container<'a>,
    state: State,
    /// The file being read.
    script: Arc<str>,
    /// Whether the last command succeeded.
    status: Option<bool>,
    is_interactive: bool,
    /// Inside a branch that may not be taken.
    is_unsure: bool,
    /// The status of the commands being run is looked at, or they run on the side.
    is_probing: bool,
    /// Inside any branch.
    is_in_branch: bool,
    /// A branch that may have been taken left the function or the loop being run.
    may_have_left: Option<Flow>,
    /// The positions of the programs that the last command started, whose status is the script's.
    closing: Vec<usize>,
    uid: u32,
    /// For each function being run, the variables to put back.
    locals: Vec<Vec<(String, Option<Arc<state::Variable>>)>>,
    depth: usize,
    steps: usize,
    trace: Trace,
}

impl<'a> Shell<'a> {
    /// `arguments` starts with `$0`.
    pub fn new(container: Container<'a>, environ: &Environ, arguments: Vec<String>) -> Self {
        Self {
            container,
            script: arguments.first().map_or("sh", String::as_str).into(),
            state: State::new(environ, arguments),
            status: Some(true),
            is_interactive: false,
            is_unsure: false,
            is_probing: false,
            is_in_branch: false,
            may_have_left: None,
            closing: Vec::new(),
            uid: container.user.uid,
            locals: Vec::new(),
            depth: 0,
            steps: 0,
            trace: Trace::default(),
        }
    }

    pub fn become_bash(&mut self) {
        for (name, value) in [("BASH", "/bin/bash"), ("BASH_VERSION", "5"), ("OSTYPE", "linux-gnu")]
        {
            self.state.variable(name).values = vec![value.to_owned()];
        }
    }

    pub fn become_interactive(&mut self) {
        self.is_interactive = true;
        self.state.variable("PS1").values = vec!["$ ".to_owned()];
    }

    pub fn become_user(&mut self, uid: u32) {
        self.uid = uid;
    }

    pub fn stop_on_error(&mut self) {
        self.state.stops_on_error = true;
    }

    pub fn export(&mut self, name: &str, value: String) {
        self.assign(name, vec![value]);
        self.state.variable(name).is_exported = true;
    }

    pub fn unset(&mut self, name: &str) {
        self.state.unset(name);
    }

    pub fn environ(&self) -> Environ {
        self.state.environ()
    }

    /// The script that last assigned a variable.
    pub fn setter(&self, name: &str) -> Option<String> {
        self.state.variables.get(name)?.set_by.as_deref().map(str::to_owned)
    }

    /// Reads a start-up file, if it exists. What it starts is not the shell's purpose.
    pub fn prepare_with(&mut self, file: &str) {
        let started = self.trace.invocations.len();
        self.source(file, &[]);
        self.trace.invocations.truncate(started);
        self.closing.clear();
    }

    /// Runs the shell's own script.
    pub fn run_script(&mut self, text: &str) {
        self.run_text(text);
        self.close();
    }

    /// The script ends here, with the status of its last command.
    fn close(&mut self) {
        self.closing.iter().for_each(|&position| self.trace.invocations[position].is_vital = true);
    }

    pub fn finish(self) -> Trace {
        Trace { steps: self.steps, ..self.trace }
    }

    fn run_text(&mut self, text: &str) -> Flow {
        self.steps += text.len() / BYTES_A_STEP;
        self.run_all(&parse::parse(text))
    }

    fn run_all(&mut self, commands: &[Command]) -> Flow {
        commands
            .iter()
            .map(|command| self.run(command))
            .find(|flow| *flow != Flow::Next)
            .unwrap_or(Flow::Next)
    }

    fn run(&mut self, command: &Command) -> Flow {
        self.steps += 1 + self.state.variables.len() / 64;
        if self.steps > limits::SHELL_STEPS || self.depth > 2 * limits::SHELL_DEPTH {
            self.lose_track();
            return Flow::Exit;
        }
        self.depth += 1;
        let flow = self.dispatch(command);
        self.depth -= 1;
        flow
    }

    fn dispatch(&mut self, command: &Command) -> Flow {
        match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Chain(first, later) => return self.chain(first, later),
            Command::Group(commands) => return self.run_all(commands),
            Command::If { condition, then, otherwise } => {
                return match self.probing(|shell| shell.run_all(condition)) {
                    Flow::Next => self.branch(
                        self.status,
                        |shell| shell.run_all(then),
                        |shell| shell.run_all(otherwise),
                    ),
                    flow => flow,
                };
            }
            Command::For { name, words, body } => {
                return self
                    .until(Flow::Continue, |shell| shell.for_loop(name, words.as_deref(), body));
            }
            Command::While { condition, until, body } => {
                return self
                    .until(Flow::Continue, |shell| shell.while_loop(condition, *until, body));
            }
            Command::Case { word, arms } => {
                let value = self.field(word).text;
                return self.case(&value, arms);
            }
            Command::Not(command) => {
                self.probing(|shell| shell.run(command));
                self.status = self.status.map(|succeeded| !succeeded);
            }
            Command::Pipeline(stages) => {
                // In `server | tee log`, the first stage is what matters.
                self.apart(|shell| shell.run_all(&stages[..1]));
                self.print(&UNKNOWN.to_string());
                self.status = None;
            }
            Command::Background(command) => {
                self.apart(|shell| {
                    shell.state.stops_on_error = false;
                    shell.run(command)
                });
                self.closing.clear();
            }
            Command::Subshell(commands) => {
                let printed = self.apart(|shell| shell.run_all(commands));
                self.state.output = printed;
            }
            Command::Function { name, body } => drop(
                Arc::make_mut(&mut self.state.functions).insert(name.clone(), Arc::clone(body)),
            ),
            Command::Test(words) => {
                let fields: Vec<_> = words.iter().map(|word| self.field(word)).collect();
                self.status = self.test(&fields, true);
            }
            Command::Arithmetic => self.status = None,
            Command::Unparsed => self.lose_track(),
        }
        Flow::Next
    }

    /// Something ran that may have changed the search paths in any way.
    pub fn lose_track(&mut self) {
        for name in ["PATH", LIBRARY_PATH] {
            self.export(name, state::either(name, self.state.get(name).unwrap_or_default(), ""));
        }
        self.status = None;
    }

    /// Runs in a subshell, and returns what has been printed.
    fn apart(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Option<String> {
        let outer = self.state.clone();
        run(self);
        std::mem::replace(&mut self.state, outer).output
    }

    fn output_of(&mut self, commands: &[Command]) -> String {
        let printed = self.apart(|shell| {
            shell.state.output = Some(String::new());
            shell.probing(|shell| shell.run_all(commands))
        });
        printed.unwrap_or_default().trim_end_matches('\n').to_owned()
    }

    fn print(&mut self, text: &str) {
        if let Some(output) =
            self.state.output.as_mut().filter(|output| output.len() < limits::SHELL_VALUE_BYTES)
        {
            output.push_str(text);
        }
    }

    fn probing(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.is_probing, true);
        let flow = run(self);
        self.is_probing = outer;
        flow
    }

    /// Runs a loop or a function: what follows it is reached however `farthest` leaves it.
    fn until(&mut self, farthest: Flow, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = self.may_have_left;
        let flow = run(self);
        self.may_have_left = outer.max(self.may_have_left.filter(|left| *left > farthest));
        flow
    }

    fn branch(
        &mut self,
        holds: Option<bool>,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let outer = (self.is_unsure, self.is_in_branch);
        (self.is_unsure, self.is_in_branch) = (self.is_unsure || holds.is_none(), true);
        let flow = match holds {
            Some(true) => then(self),
            Some(false) => otherwise(self),
            None => {
                let before = self.state.clone();
                let (first_flow, first_status) = (then(self), self.status);
                let first = std::mem::replace(&mut self.state, before);
                let second_flow = otherwise(self);
                match (first_flow, second_flow) {
                    (Flow::Exit, _) => {}
                    (_, Flow::Exit) => self.state = first,
                    _ => self.state.merge(&first),
                }
                // Giving up with an error is not how a script is meant to go.
                let leaves = |&(flow, status): &(Flow, Option<bool>)| {
                    matches!(flow, Flow::Break | Flow::Continue)
                        || (flow == Flow::Return && status != Some(false))
                };
                let ends = [(first_flow, first_status), (second_flow, self.status)];
                let left = ends.into_iter().filter(leaves).map(|(flow, _)| flow).max();
                self.may_have_left = self.may_have_left.max(left);
                self.status =
                    self.status.filter(|_| self.status == first_status || first_flow == Flow::Exit);
                if first_flow == second_flow { first_flow } else { Flow::Next }
            }
        };
        (self.is_unsure, self.is_in_branch) = outer;
        flow
    }

    fn chain(&mut self, first: &Command, later: &[(bool, Command)]) -> Flow {
        // In `prepare && serve`, each step is expected to succeed. In `probe && GPU=1`, it is not.
        let is_sequence = !self.is_probing
            && later.iter().all(|(on_success, _)| *on_success)
            && !later.last().is_some_and(|(_, last)| last.only_steers());
        let mut steps = Vec::new();
        let mut flow =
            if is_sequence { self.run(first) } else { self.probing(|shell| shell.run(first)) };
        for (position, (on_success, command)) in later.iter().enumerate() {
            if flow != Flow::Next {
                break;
            }
            if is_sequence && !self.closing.is_empty() {
                self.status = Some(true);
                // `set -e` does not apply before `&&`.
                self.closing.iter().for_each(|&step| self.trace.invocations[step].is_vital = false);
                steps.append(&mut self.closing);
            }
            let is_tested = !is_sequence && position + 1 < later.len();
            let run = |shell: &mut Self| {
                if is_tested {
                    shell.probing(|shell| shell.run(command))
                } else {
                    shell.run(command)
                }
            };
            let skip = |shell: &mut Self| {
                shell.status = Some(!on_success);
                Flow::Next
            };
            flow = self.branch(self.status.map(|succeeded| succeeded == *on_success), run, skip);
        }
        self.closing.extend(steps);
        if flow == Flow::Exit {
            self.close();
        }
        flow
    }

    fn for_loop(&mut self, name: &str, words: Option<&[Word]>, body: &[Command]) -> Flow {
        let values = match words {
            Some(words) => self.fields(words),
            None => self.state.arguments.iter().skip(1).cloned().collect(),
        };
        for value in values {
            let is_reached = text::is_known(&value).then_some(true);
            self.assign(name, vec![value]);
            match self.branch(is_reached, |shell| shell.run_all(body), |_| Flow::Next) {
                Flow::Break => break,
                Flow::Next | Flow::Continue => {}
                flow => return flow,
            }
        }
        Flow::Next
    }

    fn while_loop(&mut self, condition: &[Command], until: bool, body: &[Command]) -> Flow {
        for _ in 0..LOOP_TURNS {
            self.probing(|shell| shell.run_all(condition));
            let (goes_on, started) =
                (self.status.map(|succeeded| succeeded != until), self.trace.invocations.len());
            match self.branch(goes_on, |shell| shell.run_all(body), |_| Flow::Break) {
                flow @ (Flow::Return | Flow::Exit) => return flow,
                Flow::Break => break,
                // One turn shows what a loop of unknown length does.
                _ if goes_on.is_none() || self.trace.invocations.len() > started => break,
                _ => {}
            }
        }
        Flow::Next
    }

    fn case(&mut self, value: &str, arms: &[(Vec<Word>, Vec<Command>)]) -> Flow {
        for (position, (patterns, body)) in arms.iter().enumerate() {
            let results: Vec<_> =
                patterns.iter().map(|pattern| self.field(pattern).matches(value)).collect();
            if results.contains(&Some(true)) {
                return self.branch(Some(true), |shell| shell.run_all(body), |_| Flow::Next);
            } else if results.contains(&None) && self.depth <= 2 * limits::SHELL_DEPTH {
                self.depth += 1;
                let flow = self.branch(
                    None,
                    |shell| shell.run_all(body),
                    |shell| shell.case(value, &arms[position + 1..]),
                );
                self.depth -= 1;
                return flow;
            }
        }
        Flow::Next
    }

    fn assign(&mut self, name: &str, values: Vec<String>) {
        let (exports_all, script) = (self.state.exports_all, Arc::clone(&self.script));
        let variable = self.state.variable(name);
        // Apptainer's last script only appends to the path; the one before it is to blame.
        if !script.ends_with("/99-base.sh") || variable.set_by.is_none() {
            variable.set_by = Some(script);
        }
        variable.values = values;
        variable.is_exported |= exports_all;
    }

    fn perform(&mut self, Assignment { name, appends, value }: &Assignment) {
        let old = self
            .state
            .variables
            .get(name)
            .filter(|_| *appends)
            .map(|old| old.values.clone())
            .unwrap_or_default();
        let mut values = match value {
            Value::Scalar(word) => vec![old.concat() + &self.field(word).text],
            Value::Array(words) => [old, self.fields(words)].concat(),
        };
        if values.iter().map(|value| value.len() + 1).sum::<usize>() > limits::SHELL_VALUE_BYTES {
            values = vec![UNKNOWN.to_string()];
        }
        self.assign(name, values);
    }

    fn simple(&mut self, simple: &Simple) -> Flow {
        self.status = Some(true);
        let argv = self.fields(&simple.words);
        self.closing.clear();
        if argv.first().is_none_or(|name| parse::DECLARERS.contains(&name.as_str())) {
            self.declare(&argv, &simple.assignments);
            return Flow::Next;
        }
        let before: Vec<_> = simple
            .assignments
            .iter()
            .map(|a| (&a.name, self.state.variables.get(&a.name).cloned()))
            .collect();
        for assignment in &simple.assignments {
            self.perform(assignment);
            self.state.variable(&assignment.name).is_exported = true;
        }
        let printed = simple.output.as_ref().map(|target| {
            if self.field(target).text.contains("/ld.so.") {
                self.lose_track();
            }
            self.state.output.take()
        });
        self.status = Some(true);
        let flow = self.call(&argv);
        if let Some(printed) = printed {
            self.state.output = printed;
        }
        before.into_iter().for_each(|(name, variable)| self.state.restore(name, variable));
        flow
    }
}

#[cfg(test)]
mod tests;

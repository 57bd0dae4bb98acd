//! Simple commands: their assignments, and calls of functions.

use std::sync::Arc;

use super::expand::Expansion;
use super::field::Field;
use super::machine::{Context, Frame, Jump, Shell};
use super::state::{Function, Work};
use super::status::Code;
use super::syntax::{DECLARERS, PartKind, Simple, Word, is_name};
use crate::graph::GapCause;
use facts::base::text::UNKNOWN;

/// These run what their arguments name.
const DELEGATES: [&str; 5] = ["exec", "command", "eval", ".", "source"];
/// A command is followed in at most this many of its possible spellings.
const MOST_SPELLINGS: usize = 64;

impl Shell<'_> {
    pub(super) fn simple(&mut self, simple: &Simple) {
        if !self.context.is_inline {
            self.line = simple.line;
        }
        let substitutions = self.substitutions;
        let expansions = self.expand_all(&simple.words);
        self.each_spelling(simple, expansions, substitutions, MOST_SPELLINGS);
    }

    /// A command whose name is one of a few known values is followed for each of them.
    fn each_spelling(
        &mut self,
        simple: &Simple,
        expansions: Vec<Expansion>,
        substitutions: usize,
        room: usize,
    ) {
        let Some((mark, values)) = self.choice_of_command(simple, &expansions, room) else {
            let argv = self.split_all(&expansions);
            return self.execute(simple, &argv, substitutions);
        };
        self.each_of(values.len(), &mut |shell, position| {
            let mut expansions = expansions.clone();
            for piece in expansions.iter_mut().flat_map(|it| &mut it.pieces) {
                piece.replace(&mark, &values[position]);
            }
            shell.steps += 1 + expansions.len();
            shell.deeper(|shell| {
                shell.each_spelling(simple, expansions, substitutions, room / values.len());
            });
        });
    }

    fn choice_of_command(
        &self,
        simple: &Simple,
        expansions: &[Expansion],
        room: usize,
    ) -> Option<(String, Vec<String>)> {
        let delegates = simple.words.first()?.bare().is_some_and(|it| DELEGATES.contains(&it));
        let deciding = if delegates { expansions } else { &expansions[..1] };
        let mut pieces = deciding.iter().flat_map(|it| &it.pieces);
        let (mark, values) = pieces.find_map(|piece| self.choices.first_in(piece.text()))?;
        (values.len() <= room).then(|| (mark.to_owned(), values.to_vec()))
    }

    /// `substitutions` is how many had run before the command's words were expanded.
    fn execute(&mut self, simple: &Simple, argv: &[Field], substitutions: usize) {
        if !self.goes_on() {
            return;
        }
        if argv.is_empty() {
            for assignment in &simple.assignments {
                self.perform(assignment);
            }
            // The status is that of the last substitution, if there was one.
            if self.substitutions == substitutions {
                self.set_code(Code::Zero);
            }
            self.redirected(&simple.redirections, |_| {});
            return self.run_nothing(&simple.words);
        }
        let mut outer = Vec::new();
        for assignment in &simple.assignments {
            outer.push((&assignment.name, self.state.variable(&assignment.name).cloned()));
            self.perform(assignment);
            self.set_exported(&assignment.name, true);
        }
        self.redirected(&simple.redirections, |shell| shell.call(argv, simple));
        // In a POSIX shell, assignments before a special builtin stay.
        let are_kept = self.dialect.is_strict()
            && matches!(argv[0].text.as_str(), ":" | "." | "eval" | "export" | "set");
        for (name, variable) in outer.into_iter().rev() {
            if are_kept {
                self.set_exported(name, variable.is_some_and(|it| it.is_exported));
            } else {
                self.state.restore(name, variable);
            }
        }
    }

    /// The words of a command, or of `exec`, have expanded to nothing.
    pub(super) fn run_nothing(&mut self, words: &[Word]) {
        if let Some(name) = self.unset_variable(words) {
            let status = self.state.status.clone();
            self.gap(&format!("${name}"), GapCause::UnsetVariable(name));
            self.state.status = status;
        } else if words.iter().any(|word| word.parameter().is_some_and(|it| it.name == "@")) {
            // The script is there to run its arguments, and has none.
            self.state.work = Work::default();
        }
    }

    /// The variable that the first of `words` starts with, if it is not set.
    pub(super) fn unset_variable(&self, words: &[Word]) -> Option<String> {
        let mut parts = words.first()?.0.iter();
        let PartKind::Parameter(parameter) = &parts.next()?.kind else { return None };
        let name = &parameter.name;
        let is_unset =
            is_name(name) && self.state.get(name).is_none_or(|value| self.is_demanded(name, value));
        (is_unset && parts.next().is_none()).then(|| name.clone())
    }

    fn is_demanded(&self, name: &str, value: &str) -> bool {
        value.chars().eq([UNKNOWN]) && self.demanded.iter().any(|it| it == name)
    }

    fn call(&mut self, argv: &[Field], simple: &Simple) {
        let name = argv[0].text.as_str();
        if DECLARERS.contains(&name) && !self.dialect.lacks(name) {
            return self.declare(argv, &simple.declarations);
        } else if self.manage_environment(argv) {
            return;
        }
        if let Some(definitions) = self.state.functions.get(name).cloned() {
            return self.each_of(definitions.len(), &mut |shell, position| match &definitions
                [position]
            {
                Some(function) => shell.call_function(argv, function),
                None => shell.set_code(Code::Unknown),
            });
        }
        let is_inherited = self.state.variable(&format!("BASH_FUNC_{name}%%")).is_some();
        if is_inherited || self.aliases.iter().any(|alias| alias == name) {
            self.print(&UNKNOWN.to_string());
            return self.gap(name, GapCause::ComputedName);
        }
        self.builtin_or_program(argv, &simple.words);
    }

    fn call_function(&mut self, argv: &[Field], function: &Function) {
        let name = argv[0].text.clone();
        let arguments = argv[1..].iter().map(|field| field.text.clone()).collect();
        let frame = Frame {
            identity: name.clone(),
            name,
            reach: self.state.reach,
            locals: Some(Vec::new()),
        };
        let outer_script = std::mem::replace(&mut self.script, function.script.clone());
        let context = Context { loops: 0, is_inline: function.is_inline, ..self.context };
        self.within(context, |shell| {
            shell.in_frame(frame, Some(arguments), |shell| shell.run(&function.body))
        });
        self.script = outer_script;
    }

    /// Runs a function or a sourced file, up to its `return`.
    pub(super) fn in_frame(
        &mut self,
        frame: Frame,
        arguments: Option<Arc<[String]>>,
        run: impl FnOnce(&mut Self),
    ) {
        // A call of itself under an unknown condition tries again, and would show nothing new.
        self.steps += self.frames.len() / 16;
        if self.frames.iter().any(|it| it.identity == frame.identity && it.reach != frame.reach) {
            self.print(&UNKNOWN.to_string());
            return self.set_code(Code::Unknown);
        }
        let (jumps, line) = (self.jumps.len(), self.line);
        let outer_arguments = arguments.map(|it| std::mem::replace(&mut self.state.arguments, it));
        self.frames.push(frame);
        run(self);
        self.land(jumps, Jump::Return);
        let locals = self.frames.pop().and_then(|frame| frame.locals);
        for (name, variable) in locals.into_iter().flatten().rev() {
            self.state.restore(&name, variable);
        }
        if let Some(arguments) = outer_arguments {
            self.state.arguments = arguments;
        }
        self.line = line;
    }
}

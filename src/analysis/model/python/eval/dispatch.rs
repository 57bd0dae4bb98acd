//! The commands of Click and its kin: functions that a decorator hands to a framework, which calls
//! the one that the program's arguments choose.

use std::rc::Rc;

use super::arguments::Arguments;
use super::command::{Command, Role};
use super::machine::{Eval, Machine};
use super::value::{Function, Value};
use crate::launch::asks_for_usage;
use crate::tables::PythonCommands;
use facts::base::text;
use facts::python::{Argument, Expr, Kind, Stmt};

impl Machine<'_, '_> {
    /// Notes a function that has just been defined, if a decorator makes a command of it.
    pub(super) fn note_if_command(&mut self, function: &Rc<Function>) {
        let (code, tables) = (&function.source.code, self.index.tables);
        let is_decorator = |index: &usize| code.statements[*index].kind == Kind::Decorator;
        for index in (0..function.header).rev().take_while(is_decorator) {
            let name = code.tokens(index).take_while(|token| !token.is("(")).last();
            for row in &tables.python_commands {
                let is_in =
                    |names: &[String]| names.iter().any(|it| name.is_some_and(|n| n.is(it)));
                if is_in(&row.commands) {
                    self.add_command(row, index, function, Role::Command);
                } else if is_in(&row.groups) {
                    self.add_command(row, index, function, Role::Group);
                }
            }
        }
    }

    fn add_command(
        &mut self,
        row: &PythonCommands,
        decorator: usize,
        function: &Rc<Function>,
        role: Role,
    ) {
        let statement = self.parsed(decorator);
        let (callee, arguments) = match &*statement {
            Stmt::Expression(Expr::Call(callee, arguments)) => (&**callee, &arguments[..]),
            Stmt::Expression(callee) => (callee, &[][..]),
            _ => return,
        };
        let owner = self.peek(if let Expr::Attribute(owner, _) = callee { owner } else { callee });
        let is_frameworks = match &owner {
            Value::Module(id) => row.packages.matches(self.modules[*id].top()),
            Value::Function(own) => row.packages.matches(self.modules[own.source.module].top()),
            _ => false,
        };
        // Rows share the names of decorators, and only one of them may take each.
        let is_group = match row.application {
            Some(_) => self.is_application(&owner),
            None => self.command_of(&owner).is_some(),
        };
        // A class of the program's own may choose in any way.
        let has_class =
            arguments.iter().any(|it| matches!(it, Argument::Keyword(key, _) if &**key == "cls"));
        if !(is_frameworks || is_group) || (has_class && role == Role::Group) {
            return;
        }
        let given = arguments.iter().find(|argument| match argument {
            Argument::Keyword(key, _) => &**key == "name",
            other => matches!(other, Argument::Positional(_)),
        });
        let name = match given {
            Some(name) => self.peek(name.value()).spelled(),
            None => function.name.to_lowercase().replace('_', "-"),
        };
        let parent = is_group.then_some(owner);
        self.commands.push(Command { function: Rc::clone(function), name, parent, role });
    }

    fn command_of(&self, value: &Value) -> Option<&Command> {
        let Value::Function(function) = value else { return None };
        let mut commands = self.commands.iter().rev().filter(|_| function.is_wrapped);
        commands.find(|command| Rc::ptr_eq(&command.function, function))
    }

    fn is_application(&self, value: &Value) -> bool {
        let Value::Instance(class) = value else { return false };
        self.index.tables.python_commands.iter().any(|row| {
            row.application.as_deref() == Some(&class.name)
                && row.packages.matches(self.modules[class.module].top())
        })
    }

    /// Does what the framework does when a command, a group or an application is called. `None` if
    /// it is none of those, or if it is not known what is chosen.
    pub(super) fn dispatch(&mut self, callee: &Value, arguments: &Arguments) -> Option<Eval> {
        let words = self.process.arguments.get(1..).unwrap_or_default();
        // A first argument would take the place of the program's own.
        let has_own_words = !arguments.positional.is_empty() || arguments.get(0, "args").is_some();
        if has_own_words || !self.is_for_own_code() || words.iter().any(|it| asks_for_usage(it)) {
            return None;
        }
        let chosen = self.chosen(callee, words)?;
        for function in chosen {
            if let Err(exception) = self.call_unwrapped(&function) {
                return Some(Err(exception));
            }
        }
        // The framework ends the program when the command returns.
        self.here.may_have_exited = true;
        Some(Ok(Value::Unknown))
    }

    /// The functions that the words lead through, from the outermost group to the command.
    fn chosen(&self, callee: &Value, mut words: &[String]) -> Option<Vec<Rc<Function>>> {
        let mut command = self.command_of(callee);
        if command.is_none() && !self.is_application(callee) {
            return None;
        }
        let (mut chosen, mut group) = (Vec::new(), callee.clone());
        loop {
            if let Some(Command { function, role, .. }) = command {
                chosen.push(Rc::clone(function));
                if *role == Role::Command {
                    return Some(chosen);
                }
                group = Value::Function(Rc::clone(function));
            }
            let is_member = |it: &&Command| it.parent.as_ref().is_some_and(|it| it.is_same(&group));
            let members: Vec<_> = self.commands.iter().filter(is_member).collect();
            // An application with one command needs no word for it.
            if let (None, [only]) = (command, &members[..]) {
                return (only.role == Role::Command).then(|| vec![Rc::clone(&only.function)]);
            }
            // It is not known which options take the next word for their value.
            let at = words.iter().position(|it| !(it.starts_with("--") && it.contains('=')))?;
            let word = Some(&words[at]).filter(|word| text::is_known(word))?;
            let named: Vec<_> = members.into_iter().filter(|it| it.name == *word).collect();
            let [only] = named[..] else { return None };
            (command, words) = (Some(only), &words[at + 1..]);
        }
    }
}

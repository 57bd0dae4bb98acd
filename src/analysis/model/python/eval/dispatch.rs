//! The commands of Click and its kin: functions that a decorator hands to a framework, which calls
//! the one that the program's arguments choose.
//!
//! The framework's own code is run where it can be, which gives the command its real arguments. A row
//! says how to find the command where that code is lost in what cannot be known.

use std::rc::Rc;

use super::arguments::Arguments;
use super::command::{Command, Registration, Role};
use super::machine::{Eval, Machine};
use super::objects::{Function, Native};
use super::value::Value;
use crate::graph::GapCause;
use crate::launch::asks_for_usage;
use crate::tables::PythonCommands;
use facts::base::text;

impl Machine<'_, '_> {
    /// `None` unless `owner.name(...)` is a row's decorator, or mounts one application in another.
    pub(super) fn register(
        &mut self,
        name: &str,
        owner: &Value,
        decorator: &Value,
        arguments: &Arguments,
    ) -> Option<Eval> {
        if !self.names.decorators.contains(&name) {
            return None;
        }
        let has = |names: &[String]| names.iter().any(|it| it == name);
        let rows = self.index.tables.python_commands.iter();
        let mut rows =
            rows.filter(|row| has(&row.commands) || has(&row.groups) || has(&row.mounts));
        let (row, parent) =
            rows.find_map(|row| Some((row, self.parent_for(row, owner, decorator)?)))?;
        let (first, is_of_application) = (arguments.at(0), row.application.is_some());
        if has(&row.mounts) {
            let name = arguments
                .keyword("name")
                .map(|name| name.spelled())
                .or_else(|| self.name_of_application(&first));
            let name = name.unwrap_or_default();
            self.commands.push(Command {
                value: first,
                function: None,
                name,
                parent,
                role: Role::Group,
                is_unchanged: false,
            });
            return Some(Ok(Value::None));
        }
        let role = match arguments.keyword("cls") {
            _ if has(&row.commands) => Role::Command,
            Some(_) if !is_of_application => Role::FreeGroup,
            _ => Role::Group,
        };
        let mut registration = Registration {
            decorator: decorator.clone(),
            name: None,
            parent,
            role,
            is_of_application,
        };
        if first.is_code() {
            return Some(self.finish_registration(&registration, first));
        }
        registration.name =
            arguments.get(0, "name").filter(|it| it.is_none() != Some(true)).map(|it| it.spelled());
        if !is_of_application {
            registration.decorator =
                match self.thoroughly(|machine| machine.call(decorator, arguments.clone())) {
                    Ok(decorator) => decorator,
                    failure => return Some(failure),
                };
        }
        Some(Ok(Value::native(Native::Registrar(registration))))
    }

    /// `None` if the decorator is not this row's. Otherwise the group that it adds to, if any.
    fn parent_for(
        &self,
        row: &PythonCommands,
        owner: &Value,
        decorator: &Value,
    ) -> Option<Option<Value>> {
        let is_parent = match row.application {
            Some(_) => self.is_application(owner),
            None => self.command_of(owner).is_some_and(|it| it.function.is_some()),
        };
        let module = match (owner, decorator.written_function()) {
            _ if is_parent => return Some(Some(owner.clone())),
            (Value::Module(module), _) => *module,
            (_, Some(function)) => function.source.module,
            _ => return None,
        };
        row.packages.matches(self.modules[module].top()).then_some(None)
    }

    fn name_of_application(&mut self, application: &Value) -> Option<String> {
        let info = self.try_attribute(application, &Value::text("info")).ok()?.value();
        Some(self.try_attribute(&info, &Value::text("name")).ok()?.value().known()?.to_owned())
    }

    pub(super) fn finish_registration(
        &mut self,
        registration: &Registration,
        given: Value,
    ) -> Eval {
        let Registration { decorator, name, parent, role, is_of_application } = registration;
        let mut value = given.clone();
        if !is_of_application {
            value = self.thoroughly(|machine| machine.call_with(decorator, vec![given.clone()]))?;
        }
        let Some(function) = given.written_function() else { return Ok(value) };
        if value.is_vague() {
            value =
                Value::native(Native::Wrapped { function: Rc::clone(&function), receiver: None });
        }
        self.commands.push(Command {
            value: value.clone(),
            name: name.clone().unwrap_or_else(|| function.name.to_lowercase().replace('_', "-")),
            function: Some(function),
            parent: parent.clone(),
            role: *role,
            is_unchanged: *is_of_application,
        });
        Ok(value)
    }

    fn command_of(&self, value: &Value) -> Option<&Command> {
        self.commands
            .iter()
            .rev()
            .find(|command| !command.is_unchanged && command.value.is_same(value))
    }

    fn is_application(&self, value: &Value) -> bool {
        let Value::Instance(instance) = value else { return false };
        self.index.tables.python_commands.iter().any(|row| {
            instance.class.lineage().any(|class| {
                row.application.as_deref() == Some(&class.name)
                    && row.packages.matches(self.modules[class.source.module].top())
            })
        })
    }

    /// Does what the framework does when a command, a group or an application is called. `None` if
    /// it is none of those, or if it is not known what is chosen.
    pub(super) fn dispatch(&mut self, callee: &Value, arguments: &Arguments) -> Option<Eval> {
        // A first argument would take the place of the program's own.
        if self.commands.is_empty()
            || !arguments.positional.is_empty()
            || !self.is_for_application()
            || arguments.keyword("args").is_some()
        {
            return None;
        }
        let words = self.process.arguments.get(1..).unwrap_or_default();
        if words.iter().any(|it| asks_for_usage(it)) {
            return None;
        }
        let Some(chosen) = self.chosen(callee, words) else {
            return self
                .lacks_command(callee, words)
                .then(|| Ok(self.gap_here(GapCause::UnreadWork)));
        };
        let calls = |function: &Function| function.signature().sure_calls.get();
        let earlier: Vec<_> = chosen.iter().map(|function| calls(function)).collect();
        let may_have_exited = self.here.may_have_exited;
        if !self.is_application(callee) && matches!(callee, Value::Instance(_)) {
            match self.call_plainly(callee, arguments.clone()) {
                Err(failure) if failure.cause.is_some() => return Some(Err(failure)),
                _ => self.here.may_have_exited = may_have_exited,
            }
        }
        for (function, _) in
            chosen.iter().zip(earlier).filter(|(function, earlier)| calls(function) == *earlier)
        {
            tracing::debug!(function = &*function.name, "a row chooses the command");
            if let Err(exception) = self.call_for_framework(function) {
                return Some(Err(exception));
            }
        }
        // The framework ends the program when the command returns.
        self.here.may_have_exited = true;
        Some(Ok(Value::Unknown))
    }

    /// The functions that the words lead through, from the outermost group to the command.
    fn chosen(&self, callee: &Value, mut words: &[String]) -> Option<Vec<Rc<Function>>> {
        let mut command = self.command_of(callee).filter(|it| it.function.is_some());
        if command.is_none() && !self.is_application(callee) {
            return None;
        }
        let (mut chosen, mut group) = (Vec::new(), callee.clone());
        loop {
            if let Some(Command { value, function, role, .. }) = command {
                chosen.extend(function.clone());
                match role {
                    Role::Command => return Some(chosen),
                    Role::FreeGroup => return None,
                    Role::Group => group = value.clone(),
                }
            }
            let mut members = self.members_of(&group);
            // An application's own callback runs before whatever is chosen.
            let is_callback = |it: &&Command| it.is_unchanged && it.role == Role::Group;
            let callbacks: Vec<_> = members.extract_if(.., |it| is_callback(it)).collect();
            chosen.extend(callbacks.iter().filter_map(|it| it.function.clone()));
            // An application with one command needs no word for it.
            if let (None, [only], []) = (command, &members[..], &callbacks[..])
                && only.role == Role::Command
            {
                return Some(only.function.iter().cloned().collect());
            }
            // It is not known which options take the next word for their value.
            let at = words.iter().position(|it| !(it.starts_with("--") && it.contains('=')))?;
            let word = Some(&words[at]).filter(|word| text::is_known(word))?;
            // A name may list its aliases, as `list | ls` does.
            members.retain(|it| it.name.split('|').any(|name| name.trim() == word));
            let [only] = members[..] else { return None };
            (command, words) = (Some(only), &words[at + 1..]);
        }
    }

    /// Whether the first word is none of an application's commands, which are all seen to be added.
    fn lacks_command(&self, callee: &Value, words: &[String]) -> bool {
        let members = self.members_of(callee);
        let is_other =
            |word: &String| !word.starts_with('-') && members.iter().all(|it| it.name != *word);
        self.is_application(callee) && members.len() > 1 && words.first().is_some_and(is_other)
    }

    /// An application that is mounted without a name adds its commands to the group's own.
    fn members_of(&self, group: &Value) -> Vec<&Command> {
        let of = |group: Value| {
            self.commands
                .iter()
                .filter(move |it| it.parent.as_ref().is_some_and(|it| it.is_same(&group)))
        };
        let mut members = Vec::new();
        for member in of(group.clone()) {
            if member.function.is_none() && member.name.is_empty() {
                members.extend(of(member.value.clone()).filter(|it| it.role == Role::Command));
            } else {
                members.push(member);
            }
        }
        members
    }
}

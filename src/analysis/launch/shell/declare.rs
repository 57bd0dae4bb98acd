//! Assignments, and the builtins that change variables, arguments and options.

use std::sync::Arc;

use super::field::Field;
use super::machine::{Shell, Want};
use super::state::Variable;
use super::status::Code;
use super::syntax::{Assignment, Value, is_name};
use crate::launch::dialect::Dialect;
use facts::base::text::{self, UNKNOWN};

/// An assignment whose value has been expanded.
struct Expanded {
    name: String,
    /// `None` if the name is only declared.
    values: Option<Vec<String>>,
    /// The variable or the `$?` that it copies.
    source: Option<Field>,
}

impl Shell<'_> {
    pub(super) fn perform(&mut self, assignment: &Assignment) {
        let expanded = self.expand_assignment(assignment);
        self.store_assignment(expanded);
    }

    fn expand_assignment(&mut self, Assignment { name, appends, value }: &Assignment) -> Expanded {
        let mut old = if *appends { self.parameter(name, Some("@")) } else { Vec::new() };
        let mut source = None;
        match value {
            Value::Scalar(word) => {
                let field = self.field(word);
                match old.first_mut() {
                    Some(first) => first.push_str(&field.text),
                    None => old.push(field.text.clone()),
                }
                source = (!*appends).then_some(field);
            }
            Value::Array(words) => old.extend(self.fields(words).into_iter().map(|it| it.text)),
            Value::Element(word) => {
                self.field(word);
                old = vec![UNKNOWN.to_string()];
            }
        }
        Expanded { name: name.clone(), values: Some(old), source }
    }

    fn store_assignment(&mut self, Expanded { name, values, source }: Expanded) {
        let Some(mut values) = values else { return };
        let bytes = values.iter().map(|value| value.len() + 1).sum();
        self.steps += bytes / 256;
        if self.state.is_over || !self.check_size(bytes) {
            return;
        }
        if self.computed.contains(&name) {
            values = vec![UNKNOWN.to_string()];
        }
        let saved = source.and_then(|source| self.status_in(&source));
        self.assign(&name, values);
        if let Some(saved) = saved {
            let variable = Variable { saved: Some(Arc::new(saved)), ..self.state.copy_of(&name) };
            self.state.put(&name, variable);
        }
    }

    /// `export` and its kin.
    pub(super) fn declare(&mut self, argv: &[Field], declarations: &[Assignment]) {
        let command = argv[0].text.as_str();
        let has_option = |letters: &[char]| {
            argv.iter().any(|word| word.text.starts_with('-') && word.text.contains(letters))
        };
        let mut operands: Vec<_> =
            declarations.iter().map(|it| self.expand_assignment(it)).collect();
        // A quoted `"NAME=value"` only becomes an assignment once it is expanded.
        for Field { text, .. } in &argv[1..] {
            let (name, value) =
                text.split_once('=').map_or((text.as_str(), None), |it| (it.0, Some(it.1)));
            if has_option(&['f', 'F']) && command == "export" {
                self.export(&format!("BASH_FUNC_{name}%%"), &UNKNOWN.to_string());
            } else if is_name(name) {
                let values = value.map(|value| vec![value.to_owned()]);
                operands.push(Expanded { name: name.to_owned(), values, source: None });
            } else if !text::is_known(name) && (command == "export" || has_option(&['x'])) {
                // As in `export $(cat .env)`, which may set a search path.
                self.lose_track();
            } else if !text::is_known(name) {
                self.state.has_lost_track = true;
            }
        }
        if has_option(&['f', 'F', 'p']) {
            self.print(&UNKNOWN.to_string());
            return self.set_code(Code::Unknown);
        }
        let is_export = command == "export";
        let is_local = !is_export && command != "readonly" && !has_option(&['g']);
        for operand in operands {
            let name = operand.name.clone();
            // bash works out the values of integers, references and the like by itself.
            if !is_export
                && has_option(&['i', 'n', 'l', 'u', 'A'])
                && !self.computed.contains(&name)
            {
                self.computed.push(name.clone());
            }
            // The value may copy the outer variable of the same name, so it is saved first.
            let is_new = is_local && self.make_local(&name);
            if is_new && operand.values.is_none() && self.dialect.has_arrays() {
                self.assign(&name, Vec::new());
            }
            self.store_assignment(operand);
            if is_export || has_option(&['x']) {
                self.set_exported(&name, !has_option(&['n']));
            }
        }
        self.set_code(Code::Zero);
    }

    /// Whether it was not local before.
    fn make_local(&mut self, name: &str) -> bool {
        let Some(locals) = self.frames.iter_mut().rev().find_map(|it| it.locals.as_mut()) else {
            return false;
        };
        self.steps += locals.len() / 64;
        let is_new = locals.iter().all(|(other, _)| other != name);
        if is_new {
            locals.push((name.to_owned(), self.state.variable(name).cloned()));
        }
        is_new
    }

    pub(super) fn unset_command(&mut self, arguments: &[Field]) {
        let is_of_functions = arguments.iter().any(|it| it.text == "-f");
        for Field { text: name, .. } in arguments {
            match name.split_once('[') {
                _ if is_of_functions => self.state.functions.set(name, None),
                Some((array, _)) => self.assign_one(array, &UNKNOWN.to_string()),
                None => self.unset(name),
            }
        }
        self.set_code(Code::Zero);
    }

    pub(super) fn shift(&mut self, arguments: &[Field]) {
        let count = arguments.first().map_or(Some(1), |it| it.text.parse::<usize>().ok());
        let old = Arc::clone(&self.state.arguments);
        self.steps += old.len() / 16;
        let Some(count) =
            count.filter(|count| old.iter().take(*count).all(|it| text::is_known(it)))
        else {
            self.state.arguments = [UNKNOWN.to_string()].into();
            return self.set_code(Code::Unknown);
        };
        if let Some(rest) = old.get(count..) {
            self.state.arguments = rest.into();
            return self.set_code(Code::Zero);
        }
        self.wants.push(Want::Arguments);
        if self.dialect == Dialect::Dash {
            // dash stops here, until the user gives more arguments.
            self.supply(self.wants.len() - 1..self.wants.len());
            return self.set_code(Code::Unknown);
        }
        self.set_code(Code::of(1));
    }

    pub(super) fn set(&mut self, mut arguments: &[Field]) {
        self.set_code(Code::Zero);
        if arguments.is_empty() {
            return self.print(&UNKNOWN.to_string());
        }
        while let Some((option, rest)) = arguments.split_first() {
            let option = option.text.as_str();
            if option == "--" || !option.starts_with(['-', '+']) {
                let values = if option == "--" { rest } else { arguments };
                self.state.arguments = values.iter().map(|it| it.text.clone()).collect();
                return;
            }
            arguments = rest;
            let mut long_name = None;
            if option.contains('o')
                && let Some((name, rest)) = rest.split_first()
            {
                (long_name, arguments) = (Some(name.text.as_str()), rest);
            }
            self.set_option(option, long_name);
        }
    }

    /// `letters` is as in `-eu` or `+e`, and `long_name` what follows an `o` among them.
    pub fn set_option(&mut self, letters: &str, long_name: Option<&str>) {
        if long_name == Some("pipefail") && self.dialect.lacks_pipefail(self.container.tree) {
            let fault = self.needs_bash("set -o pipefail");
            if self.context.forgives_builtins {
                return self.fail(fault);
            }
            self.fail_fatally(fault);
        }
        let options = &mut self.state.options;
        for (letter, name, option) in [
            (Some('e'), "errexit", &mut options.errexit),
            (Some('u'), "nounset", &mut options.nounset),
            (Some('a'), "allexport", &mut options.allexport),
            (Some('f'), "noglob", &mut options.noglob),
            (None, "pipefail", &mut options.pipefail),
        ] {
            if letter.is_some_and(|letter| letters.contains(letter)) || long_name == Some(name) {
                *option = letters.starts_with('-');
            }
        }
    }

    pub(super) fn shopt(&mut self, arguments: &[Field]) {
        let is_on = match arguments.first().map(|it| it.text.as_str()) {
            Some("-s") => true,
            Some("-u") => false,
            _ => {
                self.print(&UNKNOWN.to_string());
                return self.set_code(Code::Unknown);
            }
        };
        for name in arguments {
            match name.text.as_str() {
                "nullglob" => self.state.options.nullglob = is_on,
                "inherit_errexit" => self.state.options.inherit_errexit = is_on,
                _ => {}
            }
        }
        self.set_code(Code::Zero);
    }
}

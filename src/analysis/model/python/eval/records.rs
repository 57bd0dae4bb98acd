//! The classes that the standard library fills in: dataclasses, named tuples and enumerations.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::Entry;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::objects::{Class, ClassKind, Instance, Native, is_foreign};
use super::scopes::Binding;
use super::value::Value;
use facts::python::Name;

const MIXED_ENUMS: [&str; 5] = ["str", "int", "enum.IntEnum", "enum.StrEnum", "enum.IntFlag"];

impl Machine<'_, '_> {
    /// Each field with the value that these arguments give it.
    fn fields_of(
        &mut self,
        class: &Rc<Class>,
        arguments: &Arguments,
    ) -> Result<Vec<(Name, Value)>, Exception> {
        let mut holders: Vec<_> =
            class.lineage().filter(|it| it.kind.get() != ClassKind::Plain).collect();
        holders.reverse();
        let mut names: indexmap::IndexSet<Name> =
            holders.iter().flat_map(|it| &it.fields).cloned().collect();
        self.spend(names.len());
        let is_whole = !class.is_opaque()
            && !names.contains("_")
            && class.ancestors.iter().all(|it| !is_foreign(it) || it.is_named("typing.NamedTuple"));
        if is_whole {
            self.check_keywords(&class.source, &class.name, arguments, |name| {
                names.contains(name)
            })?;
        }
        let (mut fields, mut position) = (Vec::new(), 0);
        for name in names.drain(..) {
            let written =
                holders.iter().rev().find_map(|it| self.scopes[it.scope].names.get(&name));
            let written = written.map(|binding| binding.value.clone()).unwrap_or_default();
            let options = if let Some(Native::Field(options)) = written.as_native() {
                Some(options)
            } else {
                None
            };
            let is_set = |key, truth| {
                options.and_then(|it| it.keyword(key)).is_some_and(|it| it.truth() == Some(truth))
            };
            let has_position = !is_set("init", false) && !is_set("kw_only", true);
            let given = match arguments.positional.is_empty() || is_whole {
                true => arguments.get(if has_position { position } else { usize::MAX }, &name),
                false => Some(Value::Unknown),
            };
            position += usize::from(has_position);
            let value = match (given, options) {
                (Some(given), _) => given,
                (None, None) => written,
                (None, Some(options)) => match options.keyword("default_factory") {
                    Some(factory) => self.call_with(&factory, Vec::new())?,
                    None => options.keyword("default").unwrap_or_default(),
                },
            };
            fields.push((name, value));
        }
        Ok(fields)
    }

    pub(super) fn fill_record(
        &mut self,
        instance: &Rc<Instance>,
        arguments: &Arguments,
    ) -> Result<(), Exception> {
        for (name, value) in self.fields_of(&instance.class, arguments)? {
            self.set_own_attribute(instance, &name, value);
        }
        let receiver = Value::Instance(Rc::clone(instance));
        let more = Arguments { is_open: true, ..Arguments::default() };
        self.call_special(&receiver, "__post_init__", more).transpose().map(drop)
    }

    pub(super) fn named_tuple(&mut self, class: &Rc<Class>, arguments: &Arguments) -> Eval {
        let fields = self.fields_of(class, arguments)?;
        let items = Value::tuple(fields.iter().map(|(_, value)| value.clone()).collect());
        let instance = self.new_instance(class, Some(items));
        for (name, value) in fields {
            self.set_own_attribute(&instance, &name, value);
        }
        Ok(Value::Instance(instance))
    }

    pub(super) fn make_enum_members(&mut self, class: &Rc<Class>) {
        let is_mixed = MIXED_ENUMS.iter().any(|name| class.derives_from(name));
        let is_flag = class.derives_from("enum.Flag") || class.derives_from("enum.IntFlag");
        let defines =
            |name: &str| class.lineage().any(|it| self.scopes[it.scope].names.contains_key(name));
        let is_custom = ["__new__", "__init__", "_generate_next_value_"].into_iter().any(defines);
        let (mut last, mut members) = (Some(0i64), rustc_hash::FxHashMap::default());
        for name in class.fields.iter().filter(|name| !name.starts_with('_')) {
            let written = self.scopes[class.scope]
                .names
                .get(name)
                .map(|it| it.value.clone())
                .unwrap_or_default();
            let value = match written {
                _ if is_custom => Value::Something,
                _ if !written.is_named("enum.auto") => written,
                _ if class.derives_from("enum.StrEnum") => Value::text(&name.to_lowercase()),
                _ if is_flag || class.derives_from("str") => Value::Something,
                _ => last.and_then(|last| last.checked_add(1)).map_or(Value::Something, Value::Int),
            };
            last = value.int();
            let instance = self.new_instance(class, (is_mixed || is_flag).then(|| value.clone()));
            if is_custom {
                instance.leave_unfinished();
            }
            self.set_own_attribute(&instance, &"name".into(), Value::Str(Rc::clone(name)));
            self.set_own_attribute(&instance, &"value".into(), value.clone());
            // A second name for a value stands for the first one's member.
            let member = match super::containers::Key::of(&value) {
                Some(key) => Rc::clone(members.entry(key).or_insert(instance)),
                None => instance,
            };
            let binding = Binding { value: Value::Instance(member), cause: None };
            self.scopes[class.scope].names.insert(Rc::clone(name), binding);
        }
    }

    pub(super) fn enum_members(&self, class: &Class) -> Vec<Value> {
        let names = class.fields.iter().filter(|name| !name.starts_with('_'));
        let mut members: Vec<_> = names.map(|name| self.member(class, name).value()).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        members.retain(|it| !matches!(it, Value::Instance(own) if !seen.insert(Rc::as_ptr(own))));
        members
    }

    pub(super) fn enum_member_with(&mut self, class: &Class, arguments: &Arguments) -> Eval {
        let wanted = arguments.at(0);
        self.spend(class.fields.len());
        for member in self.enum_members(class).into_iter().filter(|_| arguments.len() == 1) {
            let Value::Instance(instance) = &member else { continue };
            let Entry::Found(value) = instance.attributes.named(&"value".into()) else { continue };
            if member.is_same(&wanted) || value.equals(&wanted) == Some(true) {
                return Ok(member);
            }
        }
        Ok(Value::Unknown)
    }
}

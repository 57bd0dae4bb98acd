//! Reading and setting attributes. Those of modules are in `namespaces.rs`.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::Entry;
use super::exception::Exception;
use super::machine::{Eval, Machine};
use super::objects::{Class, Function, Instance, Native};
use super::scopes::Binding;
use super::value::Value;
use crate::model::python::need::Target;
use facts::base::limits::PYTHON_NAME_BYTES;
use facts::python::Name;

type Found = Result<Entry, Exception>;

impl Machine<'_, '_> {
    pub(super) fn attribute(&mut self, owner: &Value, name: &Name) -> Eval {
        match (self.find_attribute(owner, name)?, owner) {
            (Entry::Absent, Value::Module(module)) => self.missing_attribute(*module, name),
            (Entry::Found(Value::Unknown) | Entry::Unknown, Value::Module(_)) => {
                Ok(self.by_name(owner, name))
            }
            (entry, _) => self.found_or_raise(entry, "AttributeError"),
        }
    }

    /// What is unknown is still known by its name, which a row may have.
    fn by_name(&mut self, owner: &Value, name: &str) -> Value {
        match self.dotted_name(owner) {
            Some(owner) if owner.len() < PYTHON_NAME_BYTES => {
                self.named(&format!("{owner}.{name}"))
            }
            _ => Value::Unknown,
        }
    }

    fn find_attribute(&mut self, owner: &Value, name: &Name) -> Found {
        let method =
            || Value::native(Native::Method { receiver: owner.clone(), name: Rc::clone(name) });
        Ok(Entry::Found(match owner {
            Value::Module(module) => return self.attribute_of_module(*module, name),
            Value::Instance(instance) => return self.attribute_of_instance(instance, name),
            Value::Class(class) => return self.attribute_of_class(class, name),
            Value::Function(function) => return Ok(self.attribute_of_function(function, name)),
            Value::Native(native) => return self.attribute_of_native(owner, native, name),
            Value::Named(module) => return Ok(self.attribute_of_named(module, name)),
            Value::Path(path) => self.path_attribute(path, name).unwrap_or_else(method),
            Value::Collection(_) if matches!(&**name, "major" | "minor" | "micro") => {
                owner.item(usize::from(&**name != "major") + usize::from(&**name == "micro"))
            }
            Value::Collection(_)
                if matches!(&**name, "names" | "groups" | "releaselevel" | "serial") =>
            {
                Value::Unknown
            }
            Value::Str(_) | Value::Collection(_) | Value::Dict(_) | Value::Namespace(_) => method(),
            Value::None if !name.starts_with("__") => return Ok(Entry::Absent),
            _ => {
                self.note_use_of_frame(name);
                return Ok(Entry::Unknown);
            }
        }))
    }

    fn attribute_of_named(&mut self, owner: &Name, name: &Name) -> Entry {
        const SETTLED: [&str; 4] = ["os.environ", "os.path", "sys.path", "sys.modules"];
        let value = self.by_name(&Value::Named(Rc::clone(owner)), name);
        let Value::Named(full) = &value else { return Entry::Found(value) };
        if self.names.absent_from_python.contains(&**full)
            || matches!(&**full, "sys.frozen" | "sys.pypy_version_info")
        {
            return Entry::Absent;
        }
        self.risks += usize::from(!SETTLED.contains(&&**owner) && !SETTLED.contains(&&**full));
        Entry::Found(value)
    }

    fn attribute_of_function(&mut self, function: &Function, name: &Name) -> Entry {
        let own =
            function.attributes.get().map_or(Entry::Absent, |attributes| attributes.named(name));
        match (own, &**name) {
            (Entry::Absent, "__name__") => Entry::Found(Value::Str(Rc::clone(&function.name))),
            (Entry::Absent, "__module__") => {
                Entry::Found(Value::text(&self.modules[function.source.module].name))
            }
            (Entry::Absent, "__globals__") => {
                Entry::Found(Value::Namespace(function.source.module))
            }
            (Entry::Absent, "__dict__") => {
                Entry::Found(Value::Dict(Rc::clone(function.attributes())))
            }
            (
                Entry::Absent,
                "__doc__" | "__qualname__" | "__code__" | "__defaults__" | "__kwdefaults__"
                | "__closure__" | "__annotations__" | "__call__" | "__class__" | "__get__"
                | "__type_params__",
            ) => Entry::Unknown,
            (Entry::Absent, _) if function.is_cached.get() => {
                // This is how its cache is emptied.
                self.memos
                    .retain(|(address, _), _| *address != std::ptr::from_ref(function).addr());
                Entry::Unknown
            }
            (own, _) => own,
        }
    }

    fn attribute_of_class(&mut self, class: &Rc<Class>, name: &Name) -> Found {
        Ok(match (self.member(class, name), &**name) {
            (_, "__name__") => Entry::Found(Value::Str(Rc::clone(&class.name))),
            _ if self.may_be_other(class, name) => Entry::Unknown,
            (Entry::Found(member), _) => Entry::Found(self.bind_member(&member, class, None)?),
            (_, "__module__") => Entry::Found(Value::text(&self.modules[class.source.module].name)),
            (Entry::Absent, _)
                if name.starts_with("__") || &**name == "mro" || &**name == "register" =>
            {
                Entry::Unknown
            }
            (Entry::Absent, _)
                if class.lineage().any(|it| it.source.writes().rebinds_on_class(name)) =>
            {
                Entry::Unknown
            }
            (other, _) => other,
        })
    }

    fn attribute_of_instance(&mut self, instance: &Rc<Instance>, name: &Name) -> Found {
        let (class, receiver) = (&instance.class, Value::Instance(Rc::clone(instance)));
        match &**name {
            "__class__" => return Ok(Entry::Found(Value::Class(Rc::clone(class)))),
            "__dict__" => {
                instance.is_dynamic.set(true);
                instance.is_blurred.set(false);
                return Ok(Entry::Found(Value::Dict(Rc::clone(&instance.attributes))));
            }
            _ => {}
        }
        let is_served = || self.is_own_code() && self.has_special(class, "__getattribute__");
        if self.may_be_other(class, name) || (is_served() && !self.has_special(class, name)) {
            return Ok(Entry::Unknown);
        }
        let own = match instance.attributes.named(name) {
            Entry::Found(value) => return Ok(Entry::Found(value)),
            Entry::Unknown if instance.is_dynamic.get() => Entry::Unknown,
            Entry::Unknown if class.lineage().any(|it| it.source.writes().rebinds(name)) => {
                Entry::Unknown
            }
            _ => Entry::Absent,
        };
        Ok(match (self.member(class, name), own) {
            (Entry::Found(member), Entry::Unknown) if !member.is_code() => Entry::Unknown,
            (Entry::Found(member), _) => {
                let value = self.bind_member(&member, class, Some(instance))?;
                if self.is_cached_property(&member) {
                    self.set_own_attribute(instance, name, value.clone());
                }
                Entry::Found(value)
            }
            (Entry::Unknown, Entry::Absent)
                if let Some(plain @ Value::Str(_)) = &instance.plain =>
            {
                return self.find_attribute(plain, name);
            }
            (Entry::Absent, Entry::Absent)
                if !name.starts_with("__") || self.has_special(class, "__getattr__") =>
            {
                let arguments = Arguments::of(vec![Value::Str(Rc::clone(name))]);
                match self.call_special(&receiver, "__getattr__", arguments) {
                    Some(value) => Entry::Found(value?),
                    None if self.has_special(class, "__getattribute__") => Entry::Unknown,
                    None => Entry::Absent,
                }
            }
            _ => Entry::Unknown,
        })
    }

    fn is_cached_property(&mut self, member: &Value) -> bool {
        let Some(Native::Undecorated { result, .. }) = member.as_native() else {
            return matches!(member.as_native(), Some(Native::Property { is_cached: true, .. }));
        };
        result.get().is_some_and(|it| {
            matches!(it.as_native(), Some(Native::Property { is_cached: true, .. }))
        })
    }

    /// What a member of a class is when it is read from that class, or from an instance.
    fn bind_member(
        &mut self,
        member: &Value,
        class: &Rc<Class>,
        instance: Option<&Rc<Instance>>,
    ) -> Eval {
        let member = self.decorated(member);
        let receiver = instance.map(|instance| Value::Instance(Rc::clone(instance)));
        let owner = Value::Class(Rc::clone(class));
        Ok(match (&member, member.as_native(), receiver) {
            (_, Some(Native::StaticMethod(function)), _) => function.clone(),
            (_, Some(Native::ClassMethod(function)), _) => Value::bound(function.clone(), owner),
            (_, Some(Native::Property { getter, .. }), Some(receiver)) => {
                self.call_with(getter, vec![receiver])?
            }
            (_, Some(Native::Wrapped { function, .. }), receiver) => {
                Value::native(Native::Wrapped { function: Rc::clone(function), receiver })
            }
            (Value::Function(_), _, Some(receiver))
            | (_, Some(Native::ManagerFactory(_)), Some(receiver)) => {
                Value::bound(member, receiver)
            }
            (Value::Instance(_), _, receiver) => {
                let arguments = Arguments::of(vec![receiver.unwrap_or(Value::None), owner]);
                self.call_special(&member, "__get__", arguments).unwrap_or(Ok(member))?
            }
            _ => member,
        })
    }

    fn attribute_of_native(&mut self, owner: &Value, native: &Native, name: &Name) -> Found {
        Ok(Entry::Found(match (native, &**name) {
            (Native::Undecorated { .. }, _) => {
                let decorated = self.decorated(owner);
                return self.find_attribute(&decorated, name);
            }
            (Native::Wrapped { function, .. }, "__name__") => Value::Str(Rc::clone(&function.name)),
            (Native::Super { class, receiver }, _) => {
                return self.attribute_of_super(class, receiver, name);
            }
            (Native::Placeholder(cause), _) => self.use_placeholder(cause)?,
            (Native::Caught(exception), "name") => {
                match exception.cause.as_deref().and_then(<[_]>::last) {
                    Some(need) if let Target::Absent(absence) = &need.target => {
                        Value::text(&absence.name)
                    }
                    _ => Value::Unknown,
                }
            }
            (Native::Unloaded(spec), _) => {
                let module = self.load_spec(spec)?;
                self.attribute(&module, name)?
            }
            (Native::Frame(module), "f_globals") => Value::Namespace(*module),
            (Native::Frame(_), _) => {
                self.note_use_of_frame(name);
                Value::Unknown
            }
            (Native::Spec(spec), _) => self.attribute_of_spec(owner, spec, name),
            (Native::Version(_) | Native::Requirement { .. }, _) => {
                super::versions::attribute(native, name)
            }
            (Native::Distribution(_) | Native::EntryPoint(_), _) => {
                self.attribute_of_record(owner, native, name)
            }
            (Native::Pattern(_) | Native::Match(_) | Native::Specifiers(_), _)
                if &**name != "pattern" =>
            {
                Value::native(Native::Method { receiver: owner.clone(), name: Rc::clone(name) })
            }
            _ => return Ok(Entry::Unknown),
        }))
    }

    fn attribute_of_super(&mut self, class: &Rc<Class>, receiver: &Value, name: &Name) -> Found {
        let (own, instance) = match receiver {
            Value::Instance(instance) => (&instance.class, Some(instance)),
            Value::Class(own) => (own, None),
            _ => return Ok(Entry::Unknown),
        };
        let of_object = Value::Named(format!("object.{name}").into());
        Ok(match (self.member_after(own, class, name), &**name) {
            (Entry::Found(member), "__init_subclass__") => {
                Entry::Found(Value::bound(member, receiver.clone()))
            }
            (Entry::Found(member), _) => Entry::Found(self.bind_member(&member, own, instance)?),
            (_, "__new__") => Entry::Found(of_object),
            (Entry::Absent, _) | (_, "__setattr__" | "__init__") => {
                Entry::Found(Value::bound(of_object, receiver.clone()))
            }
            _ => {
                // A method of a base that is not known may call any of the object's own.
                let source = Rc::clone(&own.source);
                self.escape(receiver, Some(&source));
                Entry::Unknown
            }
        })
    }

    /// The methods that every object has.
    pub(super) fn object_method(&mut self, name: &str, arguments: &Arguments) -> Eval {
        Ok(match (name, &arguments.at(0), &arguments.at(1)) {
            ("__new__", Value::Class(class), _) => Value::Instance(self.new_instance(class, None)),
            ("__init__", Value::Instance(instance), own) => {
                if instance.class.derives_from("types.ModuleType") {
                    self.set_own_attribute(instance, &"__name__".into(), own.clone());
                }
                arguments.without_first().values().for_each(|value| self.escape(value, None));
                Value::None
            }
            ("__setattr__", Value::Instance(instance), key @ Value::Str(name))
                if key.known().is_some() =>
            {
                self.set_own_attribute(instance, name, arguments.at(2));
                Value::None
            }
            ("__setattr__", Value::Instance(instance), _) => {
                instance.is_dynamic.set(true);
                instance.attributes.forget();
                Value::None
            }
            ("__getattribute__", Value::Instance(instance), Value::Str(name)) => {
                instance.attributes.named(name).value()
            }
            _ => Value::Unknown,
        })
    }

    pub(super) fn super_object(&mut self, arguments: &Arguments) -> Option<Value> {
        let (class, receiver) = match arguments.len() {
            0 => {
                let home = self.frame.function.as_ref()?.home;
                (
                    self.scopes[home].names.get("__class__")?.value.clone(),
                    self.frame.receiver.clone(),
                )
            }
            _ => (arguments.at(0), arguments.at(1)),
        };
        let Value::Class(class) = class else { return None };
        Some(Value::native(Native::Super { class, receiver }))
    }

    /// Looks for an attribute as `hasattr` does.
    pub(super) fn try_attribute(&mut self, owner: &Value, name: &Value) -> Found {
        let (Value::Str(own), Some(_)) = (name.plain(), name.plain().known()) else {
            return Ok(Entry::Unknown);
        };
        let is_builtin = owner.is_container() || matches!(owner, Value::Str(_) | Value::Path(_));
        let risks = self.risks;
        match self.catching("AttributeError", |machine| machine.find_attribute(owner, own))? {
            None => Ok(Entry::Absent),
            Some(Entry::Found(Value::Unknown)) => Ok(Entry::Unknown),
            // It is not known which names these have.
            Some(Entry::Found(_)) if is_builtin || (self.risks > risks && owner.is_vague()) => {
                Ok(Entry::Unknown)
            }
            Some(entry) => Ok(entry),
        }
    }

    pub(super) fn getattr(&mut self, arguments: &Arguments) -> Eval {
        let (owner, name) = (arguments.at(0), arguments.at(1));
        match (arguments.get(2, ""), name.plain()) {
            (Some(default), _) => Ok(self.try_attribute(&owner, &name)?.or(default)),
            (None, known @ Value::Str(name)) if known.known().is_some() => {
                self.attribute(&owner, name)
            }
            _ => Ok(Value::Unknown),
        }
    }

    pub(super) fn setattr(
        &mut self,
        owner: &Value,
        name: &Value,
        value: Value,
    ) -> Result<(), Exception> {
        if let Value::Instance(instance) = owner {
            instance.is_dynamic.set(true);
        }
        match (owner, name.plain()) {
            (_, known @ Value::Str(name)) if known.known().is_some() => {
                return self.set_attribute(owner, name, value);
            }
            (Value::Module(module), _) => self.set_global(*module, name, value),
            (Value::Instance(instance), _) => instance.attributes.forget(),
            (Value::Class(class), _) => class.kind.set(super::objects::ClassKind::Decorated),
            (Value::Function(function), _) => function.attributes().forget(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn set_attribute(
        &mut self,
        owner: &Value,
        name: &Name,
        value: Value,
    ) -> Result<(), Exception> {
        match &self.decorated(owner) {
            owner if owner.is_named("sys") => {
                self.note_patch("sys", name);
                self.change_import_system(name, None, &value);
            }
            Value::Module(module) => self.set_global(*module, &Value::Str(Rc::clone(name)), value),
            Value::Function(function) => {
                self.store(function.attributes(), Value::Str(Rc::clone(name)), value)
            }
            Value::Class(class) => {
                let is_known = self.scopes[class.scope].born >= self.horizon();
                let value = if is_known { value } else { Value::Unknown };
                self.scopes[class.scope]
                    .names
                    .insert(Rc::clone(name), Binding { value, cause: None });
            }
            Value::Instance(instance) => {
                let arguments = Arguments::of(vec![Value::Str(Rc::clone(name)), value.clone()]);
                if let Some(result) = self.call_special(owner, "__setattr__", arguments) {
                    return result.map(drop);
                } else if let Some(result) =
                    self.call_special(owner, &setter_of(name), Arguments::of(vec![value.clone()]))
                {
                    return result.map(drop);
                } else if !self.intercepts_assignment(&instance.class, name) {
                    self.set_own_attribute(instance, name, value);
                    return Ok(());
                }
                value.open();
                let source = Rc::clone(&instance.class.source);
                self.escape(owner, Some(&source));
            }
            Value::Named(owner) => {
                self.note_patch(owner, name);
                value.open();
            }
            _ => {
                if self.is_own_code() && !self.here.is_exploring {
                    self.heap.set_unseen.insert(Rc::clone(name));
                }
                value.open();
            }
        }
        Ok(())
    }

    pub(super) fn set_own_attribute(&mut self, instance: &Instance, name: &Name, value: Value) {
        let (key, attributes) = (Value::Str(Rc::clone(name)), &instance.attributes);
        instance.is_blurred.set(false);
        if !self.can_change(&attributes.state) && attributes.named(name).is_there() != Some(true) {
            value.open();
            attributes.insert(key, Value::Unknown);
        } else {
            self.store(attributes, key, value);
        }
    }

    pub(super) fn is_callable(&self, value: &Value) -> Option<bool> {
        match value {
            Value::Function(_) | Value::Class(_) => Some(true),
            Value::Named(name) => super::value::is_definition(name).then_some(true),
            Value::Instance(own) if own.class.is_enum() => {
                Some(self.has_special(&own.class, "__call__"))
            }
            Value::Instance(instance) => self.member(&instance.class, "__call__").is_there(),
            Value::Native(native) => matches!(
                **native,
                Native::Partial { .. } | Native::Method { .. } | Native::Undecorated { .. }
            )
            .then_some(true),
            Value::Literal => Some(false),
            _ if value.is_vague() => None,
            _ => Some(false),
        }
    }
}

/// The name under which a class keeps what one of its properties does when it is set.
pub fn setter_of(property: &str) -> String {
    format!("{property}.setter")
}

//! Class statements, the order in which a class's members are found, and the making of instances.

use std::rc::Rc;

use super::arguments::Arguments;
use super::containers::{Dict, Entry};
use super::exception::Exception;
use super::machine::{Eval, Machine, Outcome};
use super::objects::{Class, ClassKind, Instance, Native, is_foreign};
use super::scopes::Binding;
use super::value::Value;
use facts::python::{Argument, Name, Stmt};

/// A class with more is unknown, since every lookup may go through all of them.
const MOST_ANCESTORS: usize = 64;
/// What an instance is taken to cost, of the room for values.
const INSTANCE_BYTES: usize = 512;

impl Value {
    /// Whether a `def` or a `class` has made it. A metaclass is taken to leave such members alone.
    pub fn is_code(&self) -> bool {
        use Native::*;
        matches!(self, Self::Function(_) | Self::Class(_))
            || matches!(
                self.as_native(),
                Some(
                    Undecorated { .. }
                        | Wrapped { .. }
                        | Property { .. }
                        | StaticMethod(_)
                        | ClassMethod(_)
                        | ManagerFactory(_)
                )
            )
    }
}

impl Machine<'_, '_> {
    pub(super) fn define_class(&mut self, header: usize) -> Outcome {
        let statement = self.parsed(header);
        let Stmt::Class(name, arguments) = &*statement else { return self.simple(header) };
        let (mut bases, mut metaclass, mut keywords) = (Vec::new(), None, Arguments::default());
        for argument in arguments {
            match (argument, self.eval(argument.value())?) {
                (Argument::Positional(_), base) => bases.push(base),
                (Argument::Keyword(key, _), value) if &**key != "metaclass" => {
                    keywords.keywords.push((Rc::clone(key), value))
                }
                (_, value) if value.is_named("abc.ABCMeta") || value.is_named("type") => {}
                (_, value) => metaclass = Some(value),
            }
        }
        // The variables of a class are not seen from the classes within it.
        let outer = self.frame.scope;
        let parent =
            self.scopes[outer].parent.filter(|_| self.frame.class.is_some()).unwrap_or(outer);
        let scope = self.scopes.add(Some(parent), self.heap.now);
        self.scopes[scope].is_captured = true;
        self.scopes[parent].is_captured = true;
        let outer_class = self.frame.class.replace(ClassBody::default());
        self.frame.scope = scope;
        let outcome = self.block(header);
        self.frame.scope = outer;
        let body = std::mem::replace(&mut self.frame.class, outer_class).unwrap_or_default();
        self.frame.statement = Some(header);
        let flow = outcome?;

        let Some(ancestors) = linearise(&bases) else {
            self.bind(name, Value::Unknown);
            return Ok(flow);
        };
        let known = || {
            bases
                .iter()
                .filter_map(|base| if let Value::Class(base) = base { Some(base) } else { None })
        };
        let is_enum = ancestors
            .iter()
            .any(|it| matches!(it, Value::Named(name) if name.starts_with("enum.")));
        let is_tuple = bases.iter().any(|base| base.is_named("typing.NamedTuple"));
        let has_foreign_base = !is_enum && bases.iter().any(is_foreign);
        let assigned = if self.is_own_code() { body.assigned.clone() } else { Vec::new() };
        let has = |name: &str| self.scopes[scope].names.contains_key(name);
        let class = Rc::new(Class {
            name: Rc::clone(name),
            source: Rc::clone(&self.frame.source),
            scope,
            metaclass: metaclass.or_else(|| known().find_map(|base| base.metaclass.clone())),
            has_own_equality: has_foreign_base
                || has("__eq__")
                || !body.annotated.is_empty() && self.has_decorators(header)
                || known().any(|it| it.has_own_equality),
            has_own_truth: has_foreign_base
                || has("__bool__")
                || has("__len__")
                || known().any(|it| it.has_own_truth),
            kind: match (is_enum, is_tuple) {
                (true, _) => ClassKind::Enum,
                (_, true) => ClassKind::Record,
                _ => ClassKind::Plain,
            }
            .into(),
            fields: if is_enum { body.assigned } else { body.annotated },
            ancestors,
        });
        let value = Value::Class(Rc::clone(&class));
        self.scopes[scope]
            .names
            .insert("__class__".into(), Binding { value: value.clone(), cause: None });
        self.name_descriptors(&class, &assigned)?;
        if is_enum {
            self.make_enum_members(&class);
        } else if let Entry::Found(hook) = self.member_after(&class, &class, "__init_subclass__") {
            let hook = self.decorated(&hook);
            let hook =
                if let Some(Native::ClassMethod(inner)) = hook.as_native() { inner } else { &hook };
            self.call(hook, keywords.after(value.clone()))?;
        }
        let value = self.decorate_class(&class, header)?;
        self.bind(name, value);
        Ok(flow)
    }

    fn name_descriptors(&mut self, class: &Rc<Class>, names: &[Name]) -> Result<(), Exception> {
        for name in names {
            let member = self.scopes[class.scope].names.get(name).map(|it| it.value.clone());
            let arguments =
                Arguments::of(vec![Value::Class(Rc::clone(class)), Value::Str(Rc::clone(name))]);
            self.call_special(&member.unwrap_or_default(), "__set_name__", arguments)
                .transpose()?;
        }
        Ok(())
    }

    pub(super) fn member(&self, class: &Class, name: &str) -> Entry {
        match self.own_member(class, class, name) {
            Entry::Absent => self.inherited(class, &class.ancestors, name),
            entry => entry,
        }
    }

    /// What `super` finds within a method of `after`.
    pub(super) fn member_after(&self, class: &Class, after: &Rc<Class>, name: &str) -> Entry {
        let is_it =
            |ancestor: &Value| matches!(ancestor, Value::Class(own) if Rc::ptr_eq(own, after));
        match class.ancestors.iter().position(is_it) {
            Some(position) => self.inherited(class, &class.ancestors[position + 1..], name),
            None if std::ptr::eq(class, &**after) => self.inherited(class, &class.ancestors, name),
            None => Entry::Unknown,
        }
    }

    fn inherited(&self, class: &Class, ancestors: &[Value], name: &str) -> Entry {
        for ancestor in ancestors {
            match ancestor {
                Value::Class(ancestor) => match self.own_member(class, ancestor, name) {
                    Entry::Absent => {}
                    entry => return entry,
                },
                other if is_foreign(other) => return Entry::Unknown,
                _ => {}
            }
        }
        if !name.starts_with("__") && class.is_opaque() { Entry::Unknown } else { Entry::Absent }
    }

    fn own_member(&self, class: &Class, holder: &Class, name: &str) -> Entry {
        let Some(Binding { value, .. }) = self.scopes[holder.scope].names.get(name) else {
            let may_be_made = name == "__init__"
                && matches!(holder.kind.get(), ClassKind::Decorated | ClassKind::Record);
            return if may_be_made { Entry::Unknown } else { Entry::Absent };
        };
        if value.is_code() || (holder.is_enum() && matches!(value, Value::Instance(_))) {
            return Entry::Found(value.clone());
        }
        let writes = holder.source.writes();
        if class.is_opaque()
            || writes.rebinds_on_class(name)
            || matches!(value.as_native(), Some(Native::Field(_)))
        {
            return Entry::Unknown;
        } else if writes.mutates(name) {
            value.open();
        }
        Entry::Found(value.clone())
    }

    /// Whether a descriptor may take an assignment to this attribute of an instance.
    pub(super) fn intercepts_assignment(&mut self, class: &Class, name: &str) -> bool {
        let raw = class.lineage().find_map(|it| self.scopes[it.scope].names.get(name));
        let Some(member) = raw.map(|binding| binding.value.clone()) else { return false };
        match &self.decorated(&member) {
            Value::Instance(descriptor) => {
                self.member(&descriptor.class, "__set__").is_there() != Some(false)
            }
            Value::Native(native) => matches!(
                **native,
                Native::Property { is_cached: false, .. } | Native::Wrapped { .. }
            ),
            Value::Unknown | Value::Something => class.is_opaque(),
            _ => false,
        }
    }

    pub(super) fn has_special(&self, class: &Class, name: &str) -> bool {
        matches!(self.member(class, name), Entry::Found(method) if method.is_code())
    }

    /// Calls a method such as `__enter__`. `None` unless the value is an instance that is seen to have it.
    pub(super) fn call_special(
        &mut self,
        value: &Value,
        name: &str,
        arguments: Arguments,
    ) -> Option<Eval> {
        let Value::Instance(instance) = value else { return None };
        let Entry::Found(method) = self.member(&instance.class, name) else { return None };
        method.is_code().then(|| self.call(&method, arguments.after(value.clone())))
    }

    pub(super) fn new_instance(&mut self, class: &Rc<Class>, plain: Option<Value>) -> Rc<Instance> {
        self.take_room(INSTANCE_BYTES);
        let attributes = Dict::default();
        attributes.state.born.set(Some(self.heap.now));
        let (class, attributes) = (Rc::clone(class), Rc::new(attributes));
        Rc::new(Instance {
            class,
            attributes,
            plain,
            is_dynamic: false.into(),
            is_blurred: false.into(),
        })
    }

    /// An instance of `object`, or of a class that only holds attributes.
    pub(super) fn blank_object(&mut self) -> Value {
        let class = Rc::clone(&self.blank_class);
        let instance = self.new_instance(&class, None);
        instance.is_dynamic.set(true);
        Value::Instance(instance)
    }

    pub(super) fn instantiate(&mut self, class: &Rc<Class>, arguments: Arguments) -> Eval {
        if let Some(made) = self.of_packaging(&class.source, &class.name, &arguments) {
            return made;
        }
        let is_called_otherwise = match &class.metaclass {
            Some(Value::Class(metaclass)) => self.has_special(metaclass, "__call__"),
            other => other.is_some(),
        };
        if class.is_enum() {
            return self.enum_member_with(class, &arguments);
        } else if is_called_otherwise || class.derives_from("type") || self.value_room == 0 {
            return Ok(self.unknown_call(&arguments));
        } else if class.derives_from("typing.TypedDict")
            || class.derives_from("typing_extensions.TypedDict")
        {
            return self.builtin("dict", &arguments);
        }
        let instance = match self.member(class, "__new__") {
            Entry::Found(maker) if maker.is_code() => {
                let maker = self.decorated(&maker);
                match self.call(&maker, arguments.clone().after(Value::Class(Rc::clone(class))))? {
                    Value::Instance(made) if Rc::ptr_eq(&made.class, class) => made,
                    other => {
                        self.unknown_call(&arguments);
                        return Ok(other);
                    }
                }
            }
            _ if class.derives_from("typing.NamedTuple") => {
                return self.named_tuple(class, &arguments);
            }
            _ => {
                let is_text = class.derives_from("str") && arguments.len() == 1;
                self.new_instance(class, is_text.then(|| Value::text(&arguments.at(0).spelled())))
            }
        };
        self.initialise(&instance, arguments)?;
        Ok(Value::Instance(instance))
    }

    fn initialise(
        &mut self,
        instance: &Rc<Instance>,
        arguments: Arguments,
    ) -> Result<(), Exception> {
        let class = &instance.class;
        let has_constructor = |it: &&Class| {
            self.scopes[it.scope].names.contains_key("__init__")
                || it.kind.get() != ClassKind::Plain
        };
        let maker = class.lineage().find(has_constructor);
        match self.member(class, "__init__") {
            Entry::Found(constructor) => {
                self.call(&constructor, arguments.after(Value::Instance(Rc::clone(instance))))?;
            }
            Entry::Absent => {}
            Entry::Unknown if maker.is_some_and(|it| it.kind.get() == ClassKind::Record) => {
                self.fill_record(instance, &arguments)?;
            }
            Entry::Unknown => {
                self.unknown_call(&arguments);
                instance.leave_unfinished();
            }
        }
        Ok(())
    }
}

impl Instance {
    /// Its constructor was not followed to its end, so it may have any attribute.
    pub fn leave_unfinished(&self) {
        self.is_dynamic.set(true);
        self.attributes.state.is_open.set(true);
    }
}

/// The variables of a class whose body is running, in their order.
#[derive(Default)]
pub struct ClassBody {
    pub annotated: Vec<Name>,
    pub assigned: Vec<Name>,
}

/// The ancestors of a class with these bases, by Python's C3 order. `None` if there are too many.
fn linearise(bases: &[Value]) -> Option<Vec<Value>> {
    let mut lines = Vec::new();
    for base in bases.iter().filter(|base| !base.is_named("object")).take(MOST_ANCESTORS + 1) {
        let ancestors = if let Value::Class(base) = base { &base.ancestors[..] } else { &[] };
        lines.push([std::slice::from_ref(base), ancestors].concat());
    }
    let mut order = Vec::new();
    while order.len() <= MOST_ANCESTORS {
        lines.retain(|line| !line.is_empty());
        let is_in_a_tail =
            |head: &Value| lines.iter().any(|line| line[1..].iter().any(|it| it.is_same(head)));
        let Some(position) = lines.iter().position(|line| !is_in_a_tail(&line[0])) else {
            // Python refuses such bases, so they are not what they seem.
            order.extend((!lines.is_empty()).then_some(Value::Unknown));
            return Some(order);
        };
        let next = lines[position].remove(0);
        for line in lines.iter_mut().filter(|line| line.first().is_some_and(|it| it.is_same(&next)))
        {
            line.remove(0);
        }
        order.push(next);
    }
    None
}

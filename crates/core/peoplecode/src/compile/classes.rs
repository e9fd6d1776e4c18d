//! Declaring application classes, and compiling their methods.

use std::rc::Rc;

use backshift_definitions::Name;

use super::emit::Emitter;
use super::{Compiler, UnitScope};
use crate::code::Parameter;
use crate::members::{AppClass, Method, MethodCode, Property};
use crate::syntax::tree::{self, Access, BodyKind, Member, Signature, Word};
use crate::types::{Base, ClassId, Shape, Type};

const MAX_ANCESTORS: usize = 64;
const THIS: Parameter = Parameter { declared: Type::ANY, by_reference: false };

/// A class while its members are added.
struct Draft {
    class: AppClass,
    shape: Shape,
}

impl Compiler<'_> {
    /// Missing when the project has no such class, or the image has no room for another.
    pub fn class_id(&mut self, path: &Name) -> Option<ClassId> {
        if let Some(id) = self.image.class_ids.get(path) {
            return Some(*id);
        }
        let (name, _) = self.image.shelf.classes.get_key_value(path)?;
        let id = ClassId::try_from(self.image.classes.len()).ok()?;
        let shape = Shape { id, name: name.clone(), lineage: vec![id], cells: Vec::new() };
        self.image.class_ids.insert(name.clone(), id);
        self.image.classes.push(AppClass::new(shape));
        self.undeclared.insert(id);
        Some(id)
    }

    /// Gives the class its members, unless it has them.
    pub(super) fn declare_class(&mut self, id: ClassId) {
        if !self.undeclared.remove(&id) {
            return;
        }
        let path = self.image.class(id).shape.name.clone();
        let source = self.image.shelf.classes[&path].clone();
        let mut unit = UnitScope { class: Some(id), ..UnitScope::new(&source) };
        let own_name = path.rsplit(':').next().unwrap_or_default();
        match &source.unit().class {
            Some(written) if written.name.name.is(own_name) => {
                let shape = || Shape { id, name: path.clone(), lineage: vec![id], cells: Vec::new() };
                let class = AppClass { is_interface: written.is_interface, ..AppClass::new(shape()) };
                let mut draft = Draft { class, shape: shape() };
                self.declaring.push(id);
                written.parents.iter().for_each(|parent| self.inherit(&unit, &mut draft, parent));
                self.declaring.pop();
                for (access, member) in &written.members {
                    self.declare_member(&mut unit, &mut draft, written, *access, member);
                }
                self.image.classes[usize::from(id)] = AppClass { shape: Rc::new(draft.shape), ..draft.class };
            }
            other => {
                let at = other.as_ref().map_or(0..1, |class| class.name.at.clone());
                let help = format!("write `class {own_name}`, or change its key in the package");
                self.error(&source, &at, format!("this must define the class `{own_name}`"), help);
            }
        }
        self.unfinished.push_back(unit);
    }

    fn inherit(&mut self, unit: &UnitScope, draft: &mut Draft, written: &Word) {
        let refuse = |this: &mut Self, message: String| this.error(&unit.source, &written.at, message, None);
        let id = match self.resolve_name(unit, written).map(|found| found.base) {
            Some(Base::Class(id)) if self.declaring.contains(&id) || self.declaring.len() > MAX_ANCESTORS => {
                let message = format!("this class descends from itself, or from more than {MAX_ANCESTORS} others");
                return refuse(self, message);
            }
            Some(Base::Class(id)) => id,
            Some(_) => return refuse(self, "of the built-in classes, only `Exception` can be extended".into()),
            None => return,
        };
        self.declare_class(id);
        let (parent, Draft { class, shape }) = (self.image.class(id), draft);
        if class.parent.is_some() && !parent.is_interface {
            return refuse(self, "a class extends only one other".into());
        }
        shape.lineage.extend(&parent.shape.lineage);
        let offset = shape.cells.len() as u32;
        shape.cells.extend(parent.shape.cells.iter().cloned());
        for (name, method) in parent.methods.iter().filter(|(_, method)| method.access != Access::Private) {
            class.methods.entry(name.clone()).or_insert(*method);
        }
        for (name, property) in parent.properties.iter().filter(|(_, property)| property.access != Access::Private) {
            class.properties.entry(name.clone()).or_insert(Property { cell: property.cell + offset, ..*property });
        }
        if class.parent.is_none() {
            (class.parent, class.constructor) = (Some(id), parent.constructor);
        }
    }

    fn declare_member(
        &mut self,
        unit: &mut UnitScope,
        draft: &mut Draft,
        class: &tree::Class,
        access: Access,
        member: &Member,
    ) {
        match member {
            Member::Method { signature, is_abstract } => {
                self.declare_method(unit, draft, class, access, signature, *is_abstract || class.is_interface);
            }
            Member::Property(written) => {
                let declared = self.resolve_type(unit, &written.declared);
                let has_bodies = !written.is_abstract && !class.is_interface;
                let mut accessor = |kind: BodyKind, wanted: bool, parameters: Vec<Parameter>, returns| {
                    let name = Name::from(&*format!("{}.{}", class.name.name, written.name.name));
                    let id = (wanted && has_bodies)
                        .then(|| self.add_function(&unit.source, Some(name), parameters, returns))?;
                    unit.bodies.insert((kind, written.name.name.clone()), id);
                    Some(id)
                };
                let get = accessor(BodyKind::Get, written.get, vec![THIS], Some(declared));
                let set = accessor(BodyKind::Set, written.set, vec![THIS, Parameter { declared, ..THIS }], None);
                let readonly = written.readonly || (written.get && !written.set);
                let property = Property { owner: draft.shape.id, access, declared, cell: 0, get, set, readonly };
                self.add_property(unit, draft, &written.name, property);
            }
            Member::Instance(written, names) => {
                let (declared, owner, access) = (self.resolve_type(unit, written), draft.shape.id, Access::Private);
                for Word { name, at } in names {
                    let word = Word { name: name.trim_start_matches('&').into(), at: at.clone() };
                    let property = Property { owner, access, declared, cell: 0, get: None, set: None, readonly: false };
                    self.add_property(unit, draft, &word, property);
                }
            }
            Member::Constant(name, value) => self.declare_constant(unit, name, value),
        }
    }

    /// One that overrides another shares its cell, so that the parent's `&Name` sees the same value.
    fn add_property(&mut self, unit: &mut UnitScope, draft: &mut Draft, Word { name, at }: &Word, mut new: Property) {
        let known = draft.class.properties.get(name).copied();
        match known {
            // An instance variable often has the name of the property that it backs.
            Some(known) if known.owner == new.owner && known.access != new.access && known.declared == new.declared => {
                return;
            }
            Some(known) if known.owner == new.owner => {
                return self.error(&unit.source, at, format!("the class has `{name}` twice"), None);
            }
            Some(known) if new.access != Access::Private && known.declared == new.declared => new.cell = known.cell,
            _ => {
                new.cell = draft.shape.cells.len() as u32;
                let saved_as = if draft.shape.cells.iter().any(|(other, _)| other == name) {
                    format!("{}.{name}", draft.shape.name).as_str().into()
                } else {
                    name.clone()
                };
                draft.shape.cells.push((saved_as, new.declared));
            }
        }
        draft.class.properties.insert(name.clone(), new);
    }

    fn declare_method(
        &mut self,
        unit: &mut UnitScope,
        draft: &mut Draft,
        class: &tree::Class,
        access: Access,
        signature: &Signature,
        is_abstract: bool,
    ) {
        let Word { name, at } = &signature.name;
        let id =
            self.declare_signature(unit, signature, &format!("{}.{name}", class.name.name).as_str().into(), Some(THIS));
        let is_constructor = *name == class.name.name;
        let inherited = draft.class.methods.get(name).copied();
        let is_repeated = inherited.is_some_and(|known| known.owner == draft.shape.id);
        if is_repeated || (!is_abstract && unit.bodies.insert((BodyKind::Method, name.clone()), id).is_some()) {
            return self.error(&unit.source, at, format!("the class has `{name}` twice"), None);
        }
        if is_constructor {
            draft.class.constructor = Some(id).filter(|_| !is_abstract);
            return;
        }
        let shape = |id| self.image.function(id).parameters.iter().map(|each| each.by_reference).collect::<Vec<_>>();
        if let Some(MethodCode::Function(overridden) | MethodCode::Abstract(overridden)) =
            inherited.map(|known| known.code)
            && shape(overridden) != shape(id)
        {
            let help = "give it the same number of parameters, with `out` on the same ones".to_owned();
            self.error(&unit.source, at, format!("`{name}` differs from the method that it overrides"), help);
        }
        let code = if is_abstract { MethodCode::Abstract(id) } else { MethodCode::Function(id) };
        draft.class.methods.insert(name.clone(), Method { owner: draft.shape.id, access, code });
    }

    pub(super) fn compile_methods(&mut self, unit: &mut UnitScope) {
        let source = unit.source.clone();
        let Some(class) = source.unit().class.as_ref().filter(|_| unit.class.is_some()) else { return };
        let signature = |name: &Name| {
            class.members.iter().find_map(|(_, member)| match member {
                Member::Method { signature, .. } if signature.name.name == *name => Some(signature),
                _ => None,
            })
        };
        for tree::Body { kind, name: Word { name, at }, statements } in &source.unit().bodies {
            let Some(id) = unit.bodies.remove(&(*kind, name.clone())) else {
                let help = "declare it before `end-class`, and give it one body".to_owned();
                self.error(&source, at, format!("the class has not declared this body of `{name}`"), help);
                continue;
            };
            let new_value = [tree::Parameter {
                name: Word { name: "&NewValue".into(), at: at.clone() },
                declared: None,
                out: false,
            }];
            let parameters = match kind {
                BodyKind::Method => signature(name).map_or(&[][..], |signature| &signature.parameters),
                BodyKind::Get => &[],
                BodyKind::Set => &new_value,
            };
            Emitter::compile(self, unit, id, parameters, statements, at);
        }
        for (kind, name) in std::mem::take(&mut unit.bodies).into_keys() {
            let word = format!("{kind:?}").to_lowercase();
            let at = signature(&name).map_or(&class.name.at, |signature| &signature.name.at);
            let help = format!("add `{word} {name}` … `end-{word};` after `end-class;`");
            self.error(&source, at, format!("`{name}` has no body"), help);
        }
    }
}

impl AppClass {
    pub fn new(shape: Shape) -> Self {
        let (parent, constructor, methods, properties) = Default::default();
        Self { shape: Rc::new(shape), parent, constructor, methods, properties, is_interface: false }
    }
}

//! What is known of a value from declarations alone.

use std::rc::Rc;

use crate::syntax::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClassId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    /// Anything, `None` included.
    Any,
    None,
    /// The absence of a variable's value.
    Unbound,
    Text(Name),
    Number(i64),
    Tuple(Rc<[Ty]>),
    /// An instance of the class or of a subclass, with an argument for each of its type parameters.
    Instance(ClassId, Rc<[Ty]>),
    /// An instance of a class that we do not have, by its dotted path.
    Foreign(Name),
    /// The parameters, if they are declared, and the result.
    Callable(Option<Rc<[Ty]>>, Rc<Ty>),
    /// `type[...]`.
    ClassOf(Rc<Ty>),
    /// A type parameter, and its bound.
    Parameter(Name, Rc<Ty>),
    /// Whatever the containers that are made at one place come to hold.
    Site(u32),
    /// With no members, it has no values.
    Union(Rc<[Ty]>),
    /// A function, and the type of the receiver to which it is bound.
    Function(FunctionId, Option<Rc<Ty>>),
    Class(ClassId),
    Module(ModuleId),
    /// What a dotted path names in a module that we do not have.
    Named(Name),
}

/// The value of each type parameter.
pub type Bindings = Vec<(Name, Ty)>;

impl Ty {
    pub fn never() -> Self {
        Self::Union(Rc::new([]))
    }

    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut all: Vec<Self> = Vec::new();
        for part in parts {
            for member in part.members() {
                if !all.contains(member) {
                    all.push(member.clone());
                }
            }
        }
        if all.len() == 1 { all.remove(0) } else { Self::Union(all.into()) }
    }

    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        Self::union([self.clone(), other.clone()])
    }

    pub fn members(&self) -> &[Self] {
        if let Self::Union(all) = self { all } else { std::slice::from_ref(self) }
    }

    #[must_use]
    pub fn without_none(&self) -> Self {
        Self::union(self.members().iter().filter(|member| **member != Self::None).cloned())
    }

    /// The types directly in this one.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(parts) | Self::Instance(_, parts) | Self::Union(parts) => parts.iter().collect(),
            Self::Callable(params, result) => params.iter().flat_map(|all| all.iter()).chain([&**result]).collect(),
            Self::ClassOf(inner) | Self::Function(_, Some(inner)) => vec![inner],
            Self::Any
            | Self::None
            | Self::Unbound
            | Self::Text(_)
            | Self::Number(_)
            | Self::Foreign(_)
            | Self::Parameter(..)
            | Self::Site(_)
            | Self::Function(_, None)
            | Self::Class(_)
            | Self::Module(_)
            | Self::Named(_) => Vec::new(),
        }
    }

    pub fn has(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.has(test))
    }

    /// This type, with what `change` gives in place of each part for which it gives something.
    #[must_use]
    pub fn replaced(&self, change: &dyn Fn(&Self) -> Option<Self>) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.replaced(change)).collect();
        change(self).unwrap_or_else(|| match self {
            Self::Tuple(parts) => Self::Tuple(each(parts)),
            Self::Instance(class, args) => Self::Instance(*class, each(args)),
            Self::Union(all) => Self::union(all.iter().map(|member| member.replaced(change))),
            Self::Callable(params, result) => {
                Self::Callable(params.as_deref().map(each), result.replaced(change).into())
            }
            Self::ClassOf(inner) => Self::ClassOf(inner.replaced(change).into()),
            _ => self.clone(),
        })
    }

    /// This type with `bindings` put in. Any other parameter stays.
    #[must_use]
    pub fn with(&self, bindings: &Bindings) -> Self {
        self.replaced(&|part| match part {
            Self::Parameter(name, _) => bindings.iter().find(|bound| bound.0 == *name).map(|bound| bound.1.clone()),
            _ => None,
        })
    }

    /// This type with its bound in place of each parameter.
    #[must_use]
    pub fn erased(&self) -> Self {
        self.replaced(&|part| if let Self::Parameter(_, bound) = part { Some(bound.erased()) } else { None })
    }

    /// Adds the parameters in this type to `found`, in order.
    pub fn parameters(&self, found: &mut Vec<Self>) {
        if matches!(self, Self::Parameter(..)) && !found.contains(self) {
            found.push(self.clone());
        }
        self.parts().into_iter().for_each(|part| part.parameters(found));
    }
}

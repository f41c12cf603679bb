//! Whether every value of one type is one of another.

use guard_smt::Value;

use crate::program::{Protocol, Type};
use crate::syntax::deeper;

/// Whether nothing is known of such a value.
pub fn is_open(of: &Type) -> bool {
    matches!(of, Type::Any | Type::Opaque(_) | Type::Callable(_))
}

/// Whether such a value has no operator that the module, or another, may have defined.
pub(super) fn is_builtin_value(of: &Type) -> bool {
    !of.alternatives().iter().any(|of| is_open(of) || matches!(of, Type::Object(..) | Type::Standard(_) | Type::Stale))
}

/// The class of a literal, or else `of` itself.
pub fn class_of(of: &Type) -> &Type {
    match of {
        Type::Literal(Value::Bool(_)) => &Type::Bool,
        Type::Literal(Value::Int(_)) => &Type::Int,
        Type::Literal(Value::Str(_)) => &Type::Str,
        _ => of,
    }
}

/// Whether each value of the type `stored` has exactly the type `declared`: an `int` is no `float` here. An instance, a
/// named tuple and a typed dict answer for their own fields.
pub fn fits(declared: &Type, stored: &Type) -> bool {
    deeper(|| match (declared, stored) {
        (_, Type::Never) | (Type::Any | Type::Opaque(_) | Type::Callable(_), _) => true,
        (_, Type::Union(all)) => all.iter().all(|stored| fits(declared, stored)),
        (Type::Union(all), _) => all.iter().any(|declared| fits(declared, stored)),
        (Type::Abstract(protocol, declared), Type::Abstract(other, stored)) => {
            protocol == other && fits(declared, stored)
        }
        (Type::Abstract(Protocol::Sequence | Protocol::Collection, _), Type::Tuple(_, None) | Type::Tuples(_)) => {
            fits(&super::item(declared), &super::item(stored))
        }
        (Type::Abstract(protocol, declared), _) => *protocol != Protocol::Iterator && fits(declared, stored),
        (Type::Tuple(_, Some(class)), Type::Tuple(_, Some(other))) => class == other,
        (Type::Tuple(parts, None), Type::Tuple(stored, None)) => {
            parts.len() == stored.len() && parts.iter().zip(stored).all(|(part, stored)| fits(part, stored))
        }
        (Type::Tuples(item), Type::Tuple(stored, None)) => stored.iter().all(|stored| fits(item, stored)),
        (Type::Tuples(item), Type::Tuples(stored)) => fits(item, stored),
        (Type::Sequence(kind, item), Type::Sequence(other, stored)) => kind == other && fits(item, stored),
        (Type::Map(kind, key, value), Type::Map(other, stored_key, stored_value)) => {
            kind == other && fits(key, stored_key) && fits(value, stored_value)
        }
        (Type::Keyed(keys), Type::Keyed(stored)) => {
            keys.len() == stored.len() && keys.iter().zip(stored).all(|(a, b)| a.0 == b.0 && fits(&a.1, &b.1))
        }
        (Type::Object(class, _), Type::Object(stored, _)) => class == stored,
        _ => declared == stored || declared == class_of(stored),
    })
}

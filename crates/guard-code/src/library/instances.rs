//! Instances of the standard library's immutable classes. Each operation goes to a method that the prelude states.
//!
//! Only the operations here see such a value. To any other it is one that is not modelled.

use std::rc::Rc;

use guard_smt::{Sort, Term};

use super::fractions::rational;
use crate::exec::{Args, Callable, Exec, Flow, Val};
use crate::logic::{FALSE, Logic, TRUE};
use crate::program::{Standard, prelude};
use crate::syntax::{BinaryOp, CompareOp, Name};

pub const MISMATCH: &str = "an operator does not take operands of these types";

#[derive(Clone, PartialEq)]
pub struct Instance {
    pub class: Standard,
    /// Its fields, in the order in which the prelude declares them.
    pub state: Rc<[Term]>,
}

impl Instance {
    pub fn value(class: Standard, state: impl IntoIterator<Item = Term>) -> Val {
        Val::Standard(Self { class, state: state.into_iter().collect() })
    }

    /// `self` where `condition` holds, and `other` elsewhere, if they are of one form.
    pub fn merge(&self, t: &Logic, condition: Term, other: &Self) -> Option<Val> {
        let either = self.state.iter().zip(other.state.iter()).map(|(&a, &b)| t.ite(condition, a, b));
        self.is_like(other).then(|| Self::value(self.class, either))
    }

    fn is_like(&self, other: &Self) -> bool {
        self.class == other.class && self.state.len() == other.state.len()
    }

    /// Terms that are equal just if two instances of the class are, where nothing else can equal one.
    pub fn key(&self, t: &Logic) -> Option<Vec<Term>> {
        use Standard::{Bytes, Date, DateTime, Decimal, Fraction, Match, Path, Pattern, PurePath};
        match (self.class, &self.state[..]) {
            (DateTime, &[local, is_aware, offset]) => {
                Some(vec![is_aware, t.sub(local, t.ite(is_aware, offset, t.int(0)))])
            }
            (Bytes | Date | Path | PurePath | Standard::TimeDelta | Standard::TimeZone | Standard::Uuid, state) => {
                Some(state.to_vec())
            }
            (DateTime | Decimal | Fraction | Match | Pattern | Standard::Time | Standard::Complex, _) => None,
        }
    }

    /// Whether it equals `other`, where it has a key.
    pub fn equals(&self, t: &Logic, other: &Val) -> Term {
        let Val::Standard(other) = other else { return FALSE };
        let keys = self.key(t).zip(other.key(t)).filter(|_| self.class.layout() == other.class.layout());
        keys.map_or(FALSE, |(a, b)| t.all(a.into_iter().zip(b).map(|(a, b)| t.eq(a, b))))
    }

    /// A term whose order is that of the instances of its class.
    pub fn rank(&self) -> Option<Term> {
        matches!(self.class, Standard::Bytes | Standard::Date | Standard::TimeDelta).then(|| self.state[0])
    }
}

/// A field as the prelude sees it.
pub(super) fn field_value(t: &Logic, field: Term) -> Val {
    if t.sort(field) == Sort::Real { Instance::value(Standard::Fraction, [field]) } else { Val::scalar(t, field) }
}

pub(super) fn operator_name(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "add",
        BinaryOp::Sub => "sub",
        BinaryOp::Mul => "mul",
        BinaryOp::Div => "truediv",
        BinaryOp::FloorDiv => "floordiv",
        BinaryOp::Mod => "mod",
        BinaryOp::Pow => "pow",
        BinaryOp::And => "and",
        BinaryOp::Or => "or",
        BinaryOp::Xor => "xor",
        BinaryOp::Shl => "lshift",
        BinaryOp::Shr => "rshift",
    }
}

/// `isinstance(value, path)`, if `path` is one of these classes. Under its name in the prelude it has no subclasses.
pub fn is_standard_instance(value: &Val, path: &str) -> Option<bool> {
    let own = if let Val::Standard(instance) = value { Some(instance.class) } else { None };
    match path.strip_prefix(super::stated::OWN) {
        Some(name) => {
            Standard::stated_as(name).map(|class| own.is_some_and(|own| own == class || own.layout() == class))
        }
        None => Standard::at(path).map(|class| own.is_some_and(|own| own.is_within(class))),
    }
}

fn is_standard(value: &Val) -> bool {
    matches!(value, Val::Standard(_))
}

impl Exec<'_> {
    pub fn standard_attribute(&mut self, owner: &Instance, name: &Name) -> Flow<Val> {
        let (t, class, value) = (self.t, owner.class, Val::Standard(owner.clone()));
        let is_visible = !name.starts_with('_') || self.is_in_prelude();
        match (prelude::field(class.layout().stated(), name), prelude::method(class.stated(), name)) {
            (Some(at), _) if is_visible && name == "_spans" => {
                Ok(Val::tuple(t, owner.state[at..].iter().map(|&end| Val::Int(end)).collect()))
            }
            (Some(at), _) if is_visible => Ok(field_value(t, owner.state[at])),
            (_, Some(def)) if is_visible && def.decorators.is_empty() => {
                Ok(Val::Callable(Rc::new(Callable::Method(value, name.clone()))))
            }
            (_, Some(def)) if is_visible => self.call_definition(def, name, [value].into()),
            _ if class.lacks(name) => self.raise("AttributeError", "an attribute does not exist"),
            _ => self.unsupported(format_args!("`{}.{name}`", class.path())),
        }
    }

    /// Calls the method `name`, if the class has it.
    fn standard_special(&mut self, owner: &Instance, name: &str, args: Args) -> Option<Flow<Val>> {
        let def = prelude::method(owner.class.stated(), name)?;
        let path = format!("{}.{name}", owner.class.path());
        Some(self.call_definition(def, &path, args.after([Val::Standard(owner.clone())])))
    }

    /// The same, for a method that the real class has, or may have.
    pub fn standard_method(&mut self, owner: &Instance, name: &str, args: Args) -> Flow<Val> {
        self.standard_special(owner, name, args)
            .unwrap_or_else(|| self.unsupported(format_args!("`{}.{name}`", owner.class.path())))
    }

    /// The same, for a special method that the prelude states for each class that has it.
    pub fn standard_protocol(&mut self, owner: &Instance, name: &str, args: Args) -> Flow<Val> {
        self.standard_special(owner, name, args)
            .unwrap_or_else(|| self.raise("TypeError", "a value of this type cannot be used so"))
    }

    pub fn standard_truth(&mut self, owner: &Instance) -> Flow<Term> {
        self.standard_special(owner, "__bool__", Args::default()).map_or(Ok(TRUE), |truth| Ok(truth?.condition()))
    }

    /// `str(owner)` or `repr(owner)`, neither of which raises.
    pub fn standard_text(&mut self, owner: &Instance, is_repr: bool) -> Flow<Val> {
        let name = if is_repr { "__repr__" } else { "__str__" };
        self.standard_special(owner, name, Args::default()).unwrap_or_else(|| Ok(self.some_text()))
    }

    /// Calls `method` of `a` or else `reflected` of `b`, whichever takes the other, and says if it was the second.
    fn standard_either(&mut self, a: &Val, method: &str, b: &Val, reflected: &str) -> Option<(Flow<Val>, bool)> {
        [(a, method, b, false), (b, reflected, a, true)].into_iter().find_map(|(owner, name, other, is_second)| {
            let Val::Standard(owner) = owner else { return None };
            prelude::method(owner.class.stated(), name).filter(|def| self.takes(def, other))?;
            Some((self.standard_method(owner, name, [other.clone()].into()), is_second))
        })
    }

    /// Gives up unless Python leaves an operator on `a` and `b` to the standard library.
    fn require_standard_operands(&mut self, a: &Val, b: &Val) -> Flow<()> {
        let are_known = [a, b].iter().all(|operand| is_standard(operand) || self.is_ordinary(operand));
        self.unsupported_if(self.t.bool(!are_known), "this operator on these operands")
    }

    /// `a op b`, if either is such an instance.
    pub(super) fn standard_operation(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Option<Flow<Val>> {
        (is_standard(a) || is_standard(b)).then(|| {
            self.require_standard_operands(a, b)?;
            let name = operator_name(op);
            self.rational_operation(op, a, b)
                .or_else(|| Some(self.standard_either(a, &format!("__{name}__"), b, &format!("__r{name}__"))?.0))
                .unwrap_or_else(|| self.raise("TypeError", MISMATCH))
        })
    }

    /// `a < b` or `a <= b`, if either is such an instance.
    pub fn standard_order(&mut self, op: CompareOp, a: &Val, b: &Val) -> Option<Flow<Term>> {
        let t = self.t;
        (is_standard(a) || is_standard(b)).then(|| {
            self.require_standard_operands(a, b)?;
            if let Some((a, b)) = rational(t, a).zip(rational(t, b)) {
                return Ok(t.related(op, a, b));
            }
            // These orders are total, so no way of sorting shows.
            let entered = self.entered;
            let Some((sign, is_second)) = self.standard_either(a, "_order", b, "_order") else {
                return self.raise("TypeError", "the values have no order between them");
            };
            self.entered = entered;
            let (sign, zero) = (self.index(&sign?)?, t.int(0));
            Ok(if is_second { t.related(op, zero, sign) } else { t.related(op, sign, zero) })
        })
    }

    /// `a == b`, if either is such an instance. A container first asks whether its items are one object.
    pub fn standard_equality(&mut self, a: &Val, b: &Val, are_items: bool) -> Option<Flow<Term>> {
        let t = self.t;
        let ((Val::Standard(own), other) | (other, Val::Standard(own))) = (a, b) else { return None };
        let other = &crate::exec::compare::plain(t, other);
        Some(self.require_standard_operands(&Val::Standard(own.clone()), other).and_then(|()| {
            if let Some((a, b)) = rational(t, a).zip(rational(t, b)) {
                return Ok(t.eq(a, b));
            }
            for operand in [a, b].into_iter().filter(|_| are_items) {
                if let Val::Standard(Instance { class: Standard::Decimal, state }) = operand {
                    self.unsupported_if(t.lt(t.int(1), state[0]), "comparing NaN inside a container")?;
                }
            }
            let entered = self.entered;
            let stated = self.standard_either(&Val::Standard(own.clone()), "_equals", other, "_equals");
            self.entered = entered;
            stated.map_or_else(|| Ok(own.equals(t, other)), |(equal, _)| Ok(equal?.condition()))
        }))
    }

    /// Whether two functions gave the same, if either gave such an instance.
    pub fn standard_sameness(&mut self, a: &Val, b: &Val) -> Option<Flow<Term>> {
        let t = self.t;
        let is_same = match (a, b) {
            (Val::Standard(a), Val::Standard(b)) if a.is_like(b) => {
                t.all(a.state.iter().zip(b.state.iter()).map(|(&a, &b)| t.eq(a, b)))
            }
            _ if is_standard(a) || is_standard(b) => FALSE,
            _ => return None,
        };
        let differ = |this: &mut Self| {
            let equal = this
                .without_effects("comparing results", |this| this.standard_equality(a, b, true).unwrap_or(Ok(FALSE)))?;
            this.give_up_if(equal, || {
                guard_core::Reason::unsupported("the functions may give equal values that look different")
                    .hint("Make both give the same.")
            })
        };
        Some(self.when(t.not(is_same), differ).map(|_| is_same))
    }

    /// `a is b`, for two such instances. Whether equal ones are one object is up to the interpreter.
    pub fn standard_identity(&mut self, a: &Instance, b: &Instance) -> Term {
        let t = self.t;
        let is_same = t.all(a.state.iter().zip(b.state.iter()).filter(|_| a.is_like(b)).map(|(&a, &b)| t.eq(a, b)));
        t.all([t.bool(a.is_like(b)), is_same, t.var("whether equal values are one object", Sort::Bool)])
    }

    /// A builtin or a function of `math` that asks `owner`, its first argument, for the result.
    pub(super) fn standard_conversion(&mut self, name: &str, owner: &Instance, rest: &[Val]) -> Flow<Val> {
        let method = format!("__{}__", name.trim_start_matches("math."));
        match (name, rest) {
            ("abs" | "int" | "float" | "round" | "math.floor" | "math.ceil" | "math.trunc", []) | ("round", [_]) => {
                self.standard_protocol(owner, &method, Args { positional: rest.to_vec(), keywords: Vec::new() })
            }
            ("divmod", [other]) if owner.class != Standard::Bytes => {
                let owner = Val::Standard(owner.clone());
                // A `Decimal` raises other errors here than it does for each operator.
                let parts = self.without_effects("`divmod`", |this| {
                    [BinaryOp::FloorDiv, BinaryOp::Mod].iter().map(|&op| this.binary(op, &owner, other)).collect()
                })?;
                Ok(Val::tuple(self.t, parts))
            }
            ("int", [Val::Int(_)]) | ("ord", []) if owner.class == Standard::Bytes => {
                self.standard_method(owner, &method, Args { positional: rest.to_vec(), keywords: Vec::new() })
            }
            ("math.sqrt" | "math.exp" | "math.fabs" | "math.isnan" | "math.isinf" | "math.isfinite", [])
                if matches!(owner.class, Standard::Decimal | Standard::Fraction) =>
            {
                let number = self.standard_method(owner, "__float__", Args::default())?;
                self.call_builtin(name, [number].into())
            }
            _ => self.unsupported(format_args!("`{name}` of a `{}`", owner.class.path())),
        }
    }
}

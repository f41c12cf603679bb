//! `is`, `==`, `in` and the order of values.

use guard_smt::Term;
use rustpython_ruff_python_ast::CmpOp;

use super::calls::Args;
use super::heap::Part;
use super::value::{Atom, Fact, Key, Val};
use super::{Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::modular::declared::Member;
use crate::modular::types::Ty;
use crate::syntax::lists;

/// The library's classes whose instances have an order among themselves.
const ORDERED: &str = "str bytes Path PurePath PurePosixPath timedelta date UUID";

impl Run<'_, '_> {
    pub(super) fn compare(&mut self, op: CmpOp, a: &Val, b: &Val) -> Flow<Term> {
        let t = self.t;
        match op {
            CmpOp::IsNot => self.compare(CmpOp::Is, a, b).map(|holds| t.not(holds)),
            CmpOp::NotEq => self.compare(CmpOp::Eq, a, b).map(|holds| t.not(holds)),
            CmpOp::NotIn => self.compare(CmpOp::In, a, b).map(|holds| t.not(holds)),
            CmpOp::Is | CmpOp::Eq => {
                let (left, right, mut all) = (self.alternatives(a), self.alternatives(b), Vec::new());
                for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                    self.tick()?;
                    let when = t.and(a.0, b.0);
                    all.push(match op {
                        CmpOp::Is => t.and(when, self.is_same(&a.1, &b.1)),
                        _ => self.provided(when, &mut |this| this.equals(&a.1, &b.1))?,
                    });
                }
                Ok(t.any(all))
            }
            CmpOp::In => self.test(b, &mut |this, container| this.contains(container, a)),
            CmpOp::Lt | CmpOp::LtE | CmpOp::Gt | CmpOp::GtE => {
                self.test(a, &mut |this, a| this.test(b, &mut |this, b| this.order(op, a, b)))
            }
        }
    }

    /// The positions of two members of one enum.
    fn positions(&self, a: &Atom, b: &Atom) -> Option<(Term, Term)> {
        a.term.zip(b.term).filter(|_| a.ty == b.ty && self.world.sort(&a.ty).is_empty())
    }

    fn is_same(&mut self, a: &Atom, b: &Atom) -> Term {
        let t = self.t;
        match (&a.ty, &b.ty) {
            (Ty::None, Ty::None) => TRUE,
            (Ty::Named(_), Ty::None) | (Ty::None, Ty::Named(_)) => self.fact(a.id.max(b.id), Fact::Is(Key::Atom(0))),
            (Ty::None, _) | (_, Ty::None) => FALSE,
            (Ty::Class(a), Ty::Class(b)) => t.bool(a == b),
            _ if a.id == b.id => TRUE,
            _ if let Some((a, b)) = self.positions(a, b) => t.eq(a, b),
            _ => match (self.world.sort(&a.ty), a.term, self.world.sort(&b.ty), b.term) {
                ("bool", Some(a), "bool", Some(b)) => t.eq(a, b),
                ("bool", Some(holds), other, _) | (other, _, "bool", Some(holds)) if t.is_constant(holds) => {
                    let id = if self.world.sort(&a.ty) == "bool" { b.id } else { a.id };
                    if lists("str list dict tuple float", other) {
                        FALSE
                    } else {
                        self.fact(id, Fact::Is(Key::Number(holds)))
                    }
                }
                _ => self.fact(a.id.min(b.id), Fact::Is(Key::Atom(a.id.max(b.id)))),
            },
        }
    }

    fn equals(&mut self, a: &Atom, b: &Atom) -> Flow<Term> {
        let (t, sorts) = (self.t, [&a.ty, &b.ty].map(|it| self.world.sort(it)));
        let is_scalar =
            |sort: &str| matches!(sort, "str" | "int" | "bool" | "float" | "list" | "dict" | "tuple" | "set" | "bytes");
        Ok(match (&a.ty, &b.ty, sorts) {
            (Ty::None, Ty::None, _) => TRUE,
            (Ty::None, _, [_, other]) | (_, Ty::None, [other, _]) if is_scalar(other) => FALSE,
            (Ty::Text(a), Ty::Text(b), _) if !a.contains('\r') && !b.contains('\r') => t.bool(a == b),
            (_, _, ["int" | "bool", "int" | "bool"]) if let Some((a, b)) = self.number(a).zip(self.number(b)) => {
                t.eq(a, b)
            }
            (_, _, ["int" | "bool" | "float", "int" | "bool" | "float"]) => self.compare_floats(CmpOp::Eq, a, b),
            (_, _, ["str", "str"]) if let Some((left, right)) = a.term.zip(b.term) => {
                let (a, b) = if matches!(a.ty, Ty::Text(_)) { (b, a) } else { (a, b) };
                let is_equal = if a.id == b.id { TRUE } else { self.fact(a.id, Fact::Equals(self.key(b))) };
                t.and(t.eq(left, right), t.or(t.is_zero(left), is_equal))
            }
            _ if let Some((a, b)) = self.positions(a, b) => t.eq(a, b),
            _ => {
                self.inspect(&a.ty.or(&b.ty))?;
                // To be equal to a string that is written out, an object of which nothing else is known need not be one.
                match (&a.ty, &b.ty) {
                    (_, Ty::Text(_)) => self.fact(a.id, Fact::Equals(self.key(b))),
                    _ => self.choice(),
                }
            }
        })
    }

    /// A comparison with a `float`. All that is known is its result where both numbers are zero, or one is and the other is a constant.
    fn compare_floats(&mut self, op: CmpOp, a: &Atom, b: &Atom) -> Term {
        let t = self.t;
        let exact = |this: &mut Self, atom: &Atom| match this.number(atom) {
            Some(value) => (TRUE, value),
            None => (atom.term.map_or(FALSE, |term| t.is_zero(term)), t.int(0)),
        };
        let ((is_left, left), (is_right, right)) = (exact(self, a), exact(self, b));
        let [is_left_zero, is_right_zero] =
            [(is_left, left), (is_right, right)].map(|(is_exact, value)| t.and(is_exact, t.is_zero(value)));
        let otherwise = if op == CmpOp::Eq {
            t.all([t.not(is_left_zero), t.not(is_right_zero), self.choice()])
        } else {
            self.choice()
        };
        t.ite(t.and(is_left, is_right), self.related(op, left, right), otherwise)
    }

    fn related(&self, op: CmpOp, a: Term, b: Term) -> Term {
        match op {
            CmpOp::Lt => self.t.lt(a, b),
            CmpOp::LtE => self.t.le(a, b),
            CmpOp::Gt => self.t.lt(b, a),
            CmpOp::GtE => self.t.le(b, a),
            _ => self.t.eq(a, b),
        }
    }

    /// Whether any two values of `ty` have an order.
    pub(super) fn is_ordered(&self, ty: &Ty, depth: usize) -> bool {
        let (world, all) = (self.world, self.members(ty));
        let is_number = |it: &Ty| world.is_a(it, "int") || world.is_a(it, "float");
        let column = |at: usize| Ty::union(all.iter().filter_map(|it| it.parts().get(at).copied().cloned()));
        all.iter().all(is_number)
            || ORDERED.split(' ').any(|sort| all.iter().all(|it| world.sort(it) == sort))
            || all.iter().all(|it| world.is_a(it, "str"))
            || (depth > 0
                && all.iter().all(|it| matches!(it, Ty::Tuple(_)))
                && (0..all.iter().map(|it| it.parts().len()).max().unwrap_or(0))
                    .all(|at| self.is_ordered(&column(at), depth - 1)))
            || (depth > 0
                && ["tuple", "list"].iter().any(|sort| all.iter().all(|it| world.sort(it) == *sort))
                && self.is_ordered(&Ty::union(all.iter().flat_map(|it| it.parts()).cloned()), depth - 1))
            || matches!(&all[..], [Ty::Instance(class, _)] if world.is_trusting && world.sort(&all[0]).is_empty() && matches!(world.member(*class, "__lt__"), Member::Method(_)))
    }

    fn order(&mut self, op: CmpOp, a: &Atom, b: &Atom) -> Flow<Term> {
        if let Some((a, b)) = self.number(a).zip(self.number(b)) {
            return Ok(self.related(op, a, b));
        }
        if self.is_number(&a.ty) && self.is_number(&b.ty) {
            return Ok(self.compare_floats(op, a, b));
        }
        if !self.world.sort(&a.ty).is_empty() && self.is_ordered(&a.ty.or(&b.ty), 3) {
            return Ok(self.choice());
        }
        let (symbol, method, reflected) = match op {
            CmpOp::Lt => ("<", "__lt__", "__gt__"),
            CmpOp::LtE => ("<=", "__le__", "__ge__"),
            CmpOp::Gt => (">", "__gt__", "__lt__"),
            _ => (">=", "__ge__", "__le__"),
        };
        let is_derived = a.ty == b.ty
            && self.world.is_trusting
            && self.world.nominal(&a.ty).is_some_and(|it| {
                let fields = self.world.record_fields(it.0);
                self.world.lineage(it.0).is_ordered
                    && self.world.heirs(it.0).is_empty()
                    && fields.iter().all(|field| self.is_ordered(&field.ty, 3))
            });
        match is_derived {
            true => self.inspect(&a.ty)?,
            false => drop(self.operator(symbol, [method, reflected], a, b)?),
        }
        Ok(self.choice())
    }

    pub(super) fn is_among(&mut self, value: &Val, items: &[Val]) -> Flow<Term> {
        let mut found = FALSE;
        for item in items {
            found = self.t.or(found, self.compare(CmpOp::Eq, value, item)?);
        }
        Ok(found)
    }

    /// When `container`, whose `in` is known not to raise, has `key`.
    pub(super) fn has(&mut self, container: &Atom, key: &Atom) -> Flow<Term> {
        let has = self.term(container, Part::Has(self.key(key)))?;
        let members = self.iterated(&container.ty).map(|it| self.members(&it)).unwrap_or_else(|| vec![Ty::Any]);
        // `None` is equal to no string and no number.
        let may_hold_none = members.iter().any(|it| !matches!(self.world.sort(it), "str" | "int" | "bool" | "float"));
        Ok(if key.ty == Ty::None && !may_hold_none { FALSE } else { has })
    }

    fn contains(&mut self, container: &Atom, key: &Val) -> Flow<Term> {
        let world = self.world;
        let viewed = container
            .parts
            .as_deref()
            .filter(|_| world.sort(&container.ty) == "KeysView")
            .and_then(|it| it.first()?.only());
        let container = viewed.unwrap_or(container);
        // A string or a set may stand behind such a type, and each refuses some keys.
        let (sort, keys) = (world.sort(&container.ty), self.type_of(key));
        if lists("Sequence Collection Iterable", sort)
            && self.iterated(&container.ty).is_some_and(|it| self.members(&it).iter().any(|it| world.sort(it) == "str"))
            && !self.members(&keys).iter().all(|it| world.is_a(it, "str"))
        {
            self.may_crash("TypeError", "what is looked for in a string is a string")?;
        }
        if lists("Collection Iterable", sort) {
            self.hash(key)?;
        }
        let is_hashed = ["Mapping", "AbstractSet"].iter().any(|it| world.is_a(&container.ty, it));
        match &container.parts {
            Some(parts) if matches!(container.ty, Ty::Tuple(_)) => self.is_among(key, parts),
            _ if world.is_a(&container.ty, "str")
                || world.is_a(&container.ty, "bytes")
                || !self.is_sized(&container.ty) =>
            {
                match self.special(container, "__contains__", &Args::from(vec![key.clone()])) {
                    Some(result) => result.map(drop)?,
                    None => drop(self.drained(&container.clone().into())?),
                }
                let part = key.only().filter(|_| matches!(world.sort(&container.ty), "str" | "bytes"));
                Ok(match part {
                    Some(part) => self.fact(container.id, Fact::Contains(self.key(part))),
                    None => self.choice(),
                })
            }
            _ => self.test(key, &mut |this, key| {
                if is_hashed { this.hash_one(key) } else { this.inspect(&key.ty.or(&container.ty)) }?;
                this.has(container, key)
            }),
        }
    }
}

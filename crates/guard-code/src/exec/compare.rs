//! Truth, equality, order, identity and membership.

use guard_smt::{Op, Sort, Term};

use super::{Args, Callable, Data, Exec, Flow, Map, Seq, Val, View, field, is_given};
use crate::library::compare_numbers;
use crate::logic::{FALSE, Logic, TRUE};
use crate::program::{Kind, Style};
use crate::syntax::{CompareOp, deeper};

/// Containers that nest deeper than this are not compared, for they may hold themselves.
const DEEPEST: usize = 40;

/// Floats are compared branch by branch, to this depth.
const MOST_BRANCHINGS: usize = 6;

/// How two values are held to be the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    /// By `==`.
    Equal,
    /// As two results: by `==`, but NaN is like NaN.
    Result,
}

/// The `int` or `str` that a member of a mixed enum is. Any other value stays as it is.
pub fn plain(t: &Logic, value: &Val) -> Val {
    match value {
        Val::Member(class, at) if class.style == (Style::Enum { is_mixed: true }) => Exec::member_value(t, class, *at),
        _ => value.clone(),
    }
}

/// `a == b` for values that hold no objects.
pub fn equal_keys(t: &Logic, a: &Val, b: &Val) -> Term {
    match (a, b) {
        (Val::Str(a), Val::Str(b)) | (Val::Bool(a), Val::Bool(b)) => t.eq(*a, *b),
        (Val::None, Val::None) => TRUE,
        (Val::Union(all), other) | (other, Val::Union(all)) => {
            t.any(all.iter().map(|(when, value)| t.and(*when, equal_keys(t, value, other))))
        }
        (Val::Standard(own), other) | (other, Val::Standard(own)) => own.equals(t, other),
        (Val::Member(class, a), Val::Member(other, b)) if class == other => t.eq(*a, *b),
        (member @ Val::Member(class, _), other) | (other, member @ Val::Member(class, _))
            if class.style == (Style::Enum { is_mixed: true }) =>
        {
            equal_keys(t, &plain(t, member), other)
        }
        (Val::Tuple(a, _), Val::Tuple(b, _)) => {
            let same = |at: Term| deeper(|| equal_keys(t, &a.get(t, at), &b.get(t, at)));
            let all_same = match a.most().into_iter().chain(b.most()).min() {
                Some(most) => t.all((0..most).map(|at| t.implies(t.lt(t.int(at), a.len), same(t.int(at))))),
                None => t.every(a.len, same),
            };
            t.and(t.eq(a.len, b.len), all_same)
        }
        _ => compare_numbers(t, CompareOp::Eq, a, b).unwrap_or(FALSE),
    }
}

/// SMT-LIB's equality, under which NaN is NaN and the two zeros differ. A solver that takes floats for reals loses the
/// sign of a zero, so branches that are one term are settled here.
fn same_float(t: &Logic, x: Term, y: Term, depth: usize) -> Term {
    let branching = [(x, y), (y, x)].into_iter().find(|pair| x != y && depth > 0 && t.op(pair.0) == Op::Ite);
    let Some((choice, other)) = branching else { return t.eq(x, y) };
    let parts = t.args(choice).to_vec();
    t.ite(parts[0], same_float(t, parts[1], other, depth - 1), same_float(t, parts[2], other, depth - 1))
}

impl Exec<'_> {
    pub fn truth(&mut self, value: &Val) -> Flow<Term> {
        let t = self.t;
        Ok(match value {
            Val::Bool(term) => *term,
            Val::None => FALSE,
            Val::Float(term) if t.sort(*term) == Sort::Float => t.not(t.fp_eq(*term, t.zero_like(*term))),
            Val::Int(term) | Val::Float(term) => t.not(t.is_zero(*term)),
            Val::Member(class, _) if class.style == (Style::Enum { is_mixed: true }) => self.truth(&plain(t, value))?,
            Val::Member(..) | Val::Callable(_) | Val::Iter(_) => TRUE,
            Val::Ref(_) if let Some(answer) = self.special(value, "__bool__", Args::default()) => {
                self.answer(answer)?
            }
            Val::Ref(_) if self.class_of(value).is_some_and(|class| class.find("__len__").is_none()) => TRUE,
            Val::Range(ends) => t.is_positive(self.span(ends)),
            Val::Str(_) | Val::Tuple(..) | Val::Ref(_) | Val::View(..) => t.is_positive(self.len(value)?),
            Val::Standard(own) => self.standard_truth(own)?,
            _ => self.test_openly(value, Self::truth)?,
        })
    }

    pub fn compare(&mut self, op: CompareOp, a: &Val, b: &Val) -> Flow<Term> {
        let t = self.t;
        match op {
            CompareOp::Eq => self.equal(a, b),
            CompareOp::Ne => self.equal(a, b).map(|equal| t.not(equal)),
            CompareOp::In => self.contains(b, a),
            CompareOp::NotIn => self.contains(b, a).map(|contains| t.not(contains)),
            CompareOp::Is => self.both(a, b, Self::identical),
            CompareOp::IsNot => self.both(a, b, Self::identical).map(|same| t.not(same)),
            CompareOp::Lt | CompareOp::Le | CompareOp::Gt | CompareOp::Ge => {
                self.both(a, b, |this, a, b| this.ordered(op, a, b))
            }
        }
    }

    fn both(&mut self, a: &Val, b: &Val, mut work: impl FnMut(&mut Self, &Val, &Val) -> Flow<Term>) -> Flow<Term> {
        if a.term().is_some() && b.term().is_some() {
            return work(self, a, b);
        }
        self.test_openly(a, |this, a| this.test_openly(b, |this, b| work(this, a, b)))
    }

    pub fn equal(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        self.alike(a, b, Likeness::Equal, 0)
    }

    /// Whether two functions gave the same.
    pub fn same_result(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        self.alike(a, b, Likeness::Result, 1)
    }

    /// `a is b or a == b`, as a container compares its items.
    pub fn same_item(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        self.alike(a, b, Likeness::Equal, 1)
    }

    fn alike(&mut self, a: &Val, b: &Val, how: Likeness, depth: usize) -> Flow<Term> {
        self.both(a, b, |this, a, b| {
            let is_strict = how == Likeness::Result && this.sharing.given.is_some();
            deeper(|| if is_strict { this.interchangeable(a, b, depth) } else { this.alike_in_kind(a, b, how, depth) })
        })
    }

    /// Whether two results are equal, and a caller has no other way to tell them apart.
    ///
    /// Whether such a difference matters is for a person to say, so a concrete run gives up on it and refutes nothing.
    fn interchangeable(&mut self, a: &Val, b: &Val, depth: usize) -> Flow<Term> {
        let (t, how) = (self.t, Likeness::Result);
        let is_dict = self.kind(a).is_some_and(|kind| !kind.is_set()) && self.kind(a) == self.kind(b);
        let (looks_same, difference) = match (a, b) {
            (&Val::Float(x), &Val::Float(y)) => (same_float(t, x, y, MOST_BRANCHINGS), "`0.0` and `-0.0`"),
            (Val::Range(x), Val::Range(y)) => {
                (t.all(x.iter().zip(y.iter()).map(|(&x, &y)| t.eq(x, y))), "equal ranges with other ends")
            }
            _ if is_dict
                && depth <= DEEPEST
                && let Some((a, b)) = self.entries(a).zip(self.entries(b)) =>
            {
                let keys = self.alike_items(&a.keys, &b.keys, how, depth)?;
                let values = self.when(keys, |this| this.alike_items(&a.values, &b.values, how, depth))?;
                (t.and(keys, values.unwrap_or(FALSE)), "equal dicts whose keys differ in order")
            }
            _ => (self.alike_in_kind(a, b, how, depth)?, "values that look different"),
        };
        let shares_same = if looks_same == FALSE { TRUE } else { self.shares_same(a, b)? };
        if self.mode == super::Mode::Concrete {
            for (is_same, what) in
                [(looks_same, difference), (shares_same, "equal values, of which only one shares an object")]
            {
                self.give_up_if(t.not(is_same), || {
                    guard_core::Reason::unsupported(format!("the functions may give {what}"))
                        .hint("Make both give the same.")
                })?;
            }
        }
        Ok(t.and(looks_same, shares_same))
    }

    fn alike_in_kind(&mut self, a: &Val, b: &Val, how: Likeness, depth: usize) -> Flow<Term> {
        let t = self.t;
        Ok(match (a, b) {
            _ if depth > DEEPEST => return self.unsupported("comparing so deep a structure"),
            _ if let Some(same) = match how {
                Likeness::Equal => self.standard_equality(a, b, depth > 0),
                Likeness::Result => self.standard_sameness(a, b),
            } =>
            {
                same?
            }
            (Val::Float(x), Val::Float(y)) if depth > 0 && t.sort(*x) == Sort::Float => {
                let are_nan = t.and(t.fp_is_nan(*x), t.fp_is_nan(*y));
                let is_one = how == Likeness::Result || (x == y && is_given(t, *x));
                let is_one = if is_one || are_nan == FALSE {
                    TRUE
                } else {
                    t.var("whether two NaNs are one object", Sort::Bool)
                };
                if x == y && is_one == TRUE { TRUE } else { t.or(t.fp_eq(*x, *y), t.and(are_nan, is_one)) }
            }
            (Val::Ref(x), Val::Ref(y)) if x == y && depth > 0 => TRUE,
            _ if how == Likeness::Equal
                && let Some(equal) = self.own_equality(a, b, depth > 0) =>
            {
                equal?
            }
            (Val::Tuple(..), Val::Tuple(..)) | (Val::Ref(_), Val::Ref(_))
                if how == Likeness::Result
                    && (self.kind(a) != self.kind(b)
                        || (matches!(a, Val::Tuple(..)) && self.class_of(a) != self.class_of(b))) =>
            {
                let are_equal = self.alike_in_kind(a, b, Likeness::Equal, depth)?;
                self.of_other_types(are_equal, a, b)?
            }
            (Val::Tuple(a, _), Val::Tuple(b, _)) => self.alike_items(a, b, how, depth)?,
            (Val::Range(x), Val::Range(y)) => {
                let (len, other) = (t.natural(self.span(x)), t.natural(self.span(y)));
                t.all([
                    t.eq(len, other),
                    t.or(t.is_zero(len), t.eq(x[0], y[0])),
                    t.or(t.le(len, t.int(1)), t.eq(x[2], y[2])),
                ])
            }
            (Val::Callable(x), Val::Callable(y)) => match (&**x, &**y) {
                (Callable::Path(_) | Callable::Class(_), Callable::Path(_) | Callable::Class(_)) => {
                    t.bool(a.is_same(b))
                }
                _ => return self.unsupported("comparing functions"),
            },
            (Val::View(view, x), Val::View(other, y)) if how == Likeness::Result && view == other => {
                // A view has its dict's order, and follows its changes.
                let same = self.alike(&Val::Ref(x.clone()), &Val::Ref(y.clone()), how, depth + 1)?;
                self.unsupported_if(t.not(same), "comparing views of dicts that differ").map(|()| TRUE)?
            }
            (Val::View(View::Keys, _), _) | (_, Val::View(View::Keys, _))
                if how == Likeness::Equal
                    && let Some((a, b)) = self.as_set(a).zip(self.as_set(b)) =>
            {
                t.and(t.eq(a.keys.len, b.keys.len), self.is_subset(&a, &b)?)
            }
            (Val::View(..) | Val::Iter(_), _) | (_, Val::View(..) | Val::Iter(_)) => {
                return self.unsupported("comparing this view");
            }
            (Val::Ref(x), Val::Ref(y)) if x == y && self.kind(a).is_some() => TRUE,
            (Val::Ref(x), Val::Ref(y)) => match (self.data(x), self.data(y)) {
                (Data::Sequence(kind, mine), Data::Sequence(other, theirs)) if kind == other => {
                    let same = self.alike_items(&mine, &theirs, how, depth)?;
                    if how == Likeness::Result && kind == Kind::Deque {
                        let bounds = [self.maxlen(x)?, self.maxlen(y)?];
                        t.and(same, equal_keys(t, &bounds[0], &bounds[1]))
                    } else {
                        same
                    }
                }
                (Data::Map(Kind::Counter, _), Data::Map(Kind::Counter, _)) => self.alike_counts(a, b)?,
                (Data::Map(Kind::OrderedDict, a), Data::Map(Kind::OrderedDict, b)) => {
                    t.and(self.alike_entries(&a, &b, how, depth)?, self.alike_items(&a.keys, &b.keys, how, depth)?)
                }
                (Data::Map(kind, a), Data::Map(other, b)) if kind.is_set() == other.is_set() => {
                    self.alike_entries(&a, &b, how, depth)?
                }
                (Data::Object(class, _), Data::Object(..)) if class.maker == crate::program::Maker::Pydantic => {
                    return self.unsupported("comparing models of pydantic");
                }
                (Data::Object(class, a), Data::Object(other, b))
                    if class == other && (matches!(class.style, Style::Data { .. }) || how == Likeness::Result) =>
                {
                    let names: Vec<_> = match how {
                        Likeness::Equal => class.fields.iter().map(|field| &field.name).collect(),
                        Likeness::Result => a.iter().chain(&b).map(|field| &field.0).collect(),
                    };
                    // Since Python 3.13 a field that is NaN differs from itself.
                    let nested = |value: &Val| {
                        if how == Likeness::Equal && matches!(value, Val::Float(_)) { 0 } else { depth + 1 }
                    };
                    self.connected(names.len(), true, &mut |this, at| {
                        let (a, b) = (field(&a, names[at]), field(&b, names[at]));
                        let same = this.alike(a, b, how, depth + 1)?;
                        let strictly = if nested(a) == 0 { this.equal(a, b)? } else { same };
                        Ok(if strictly == same {
                            same
                        } else {
                            t.or(strictly, t.and(same, t.var("whether NaN fields are equal", Sort::Bool)))
                        })
                    })?
                }
                (Data::Object(..), Data::Object(..)) => self.identical(a, b)?,
                _ => FALSE,
            },
            _ if how == Likeness::Result && std::mem::discriminant(a) != std::mem::discriminant(b) => {
                self.of_other_types(equal_keys(t, a, b), a, b)?
            }
            _ => equal_keys(t, a, b),
        })
    }

    /// Two results of different types differ, unless they `are_equal`: whether that matters is for a person to say.
    fn of_other_types(&mut self, are_equal: Term, a: &Val, b: &Val) -> Flow<Term> {
        let name = |value: &Val| self.class_of(value).map_or(self.type_name(value).into(), |class| class.name.clone());
        let (mine, theirs) = (name(a), name(b));
        self.give_up_if(are_equal, || {
            let message = format!("the functions may give equal values of different types, `{mine}` and `{theirs}`");
            guard_core::Reason::unsupported(message).hint("Make both give the same type.")
        })?;
        Ok(FALSE)
    }

    fn alike_items(&mut self, a: &Seq, b: &Seq, how: Likeness, depth: usize) -> Flow<Term> {
        let (t, most) = (self.t, a.most().into_iter().chain(b.most()).min());
        let (same_len, len) = (t.eq(a.len, b.len), if t.is_constant(b.len) { b.len } else { a.len });
        if a.is_same(b) {
            return Ok(TRUE);
        }
        let same = self.when(same_len, |this| {
            this.every(len, most, |this, at| {
                this.comparing_at(at, |this| this.alike(&a.get(t, at), &b.get(t, at), how, depth + 1))
            })
        })?;
        Ok(t.and(same_len, same.unwrap_or(FALSE)))
    }

    fn alike_entries(&mut self, a: &Map, b: &Map, how: Likeness, depth: usize) -> Flow<Term> {
        let t = self.t;
        if a.keys.is_same(&b.keys) || a.keys.has_same_rule(t, &b.keys) {
            return self.alike_items(&a.values, &b.values, how, depth);
        }
        let are_sets = [a, b].iter().all(|map| matches!(map.values.shapes(), [Val::None]));
        let are_alike = || std::mem::discriminant(&a.keys.shapes()[0]) == std::mem::discriminant(&b.keys.shapes()[0]);
        if let Some((within, around)) =
            self.are_members(a, b).zip(self.are_members(b, a)).filter(|_| are_sets && are_alike())
        {
            return Ok(t.and(within, around));
        }
        // Either inclusion would do with equal sizes, but a solver cannot count.
        let mut is_included = |a: &Map, b: &Map| {
            self.every(a.keys.len, a.keys.most(), |this, at| {
                let (has, place) = b.find(t, &a.keys.get(t, at));
                let same = this.when(has, |this| {
                    let (key, other) = (a.keys.get(t, at), b.keys.get(t, place));
                    // Equal keys may be of different types, or the two zeros, and then comparing them gives up.
                    let is_plain = key.term().is_some()
                        && !matches!(key, Val::Float(_))
                        && std::mem::discriminant(&key) == std::mem::discriminant(&other);
                    let keys = if how == Likeness::Result && !is_plain {
                        this.alike(&key, &other, how, depth + 1)?
                    } else {
                        TRUE
                    };
                    let values = this.comparing_at(at, |this| {
                        this.alike(&a.values.get(t, at), &b.values.get(t, place), how, depth + 1)
                    })?;
                    Ok(t.and(keys, values))
                })?;
                Ok(t.and(has, same.unwrap_or(FALSE)))
            })
        };
        Ok(t.and(is_included(a, b)?, is_included(b, a)?))
    }

    /// A count that is missing is zero.
    fn alike_counts(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        self.connected(2, true, &mut |this, at| {
            let keys = this.source([a, b][at])?;
            let differ = this.search(&keys, |this, key| {
                let (mine, theirs) = (this.subscript(a, &key)?, this.subscript(b, &key)?);
                this.compare(CompareOp::Ne, &mine, &theirs)
            })?;
            Ok(this.t.not(differ))
        })
    }

    /// The members of a set, or the keys behind `keys()`.
    pub fn as_set(&self, value: &Val) -> Option<Map> {
        self.entries(value)
            .filter(|_| matches!(value, Val::View(View::Keys, _)) || self.kind(value).is_some_and(Kind::is_set))
    }

    pub fn is_subset(&mut self, a: &Map, b: &Map) -> Flow<Term> {
        if let Some(holds) = self.are_members(a, b) {
            return Ok(holds);
        }
        self.every(a.keys.len, a.keys.most(), |this, at| Ok(b.find(this.t, &a.keys.get(this.t, at)).0))
    }

    fn identical(&mut self, a: &Val, b: &Val) -> Flow<Term> {
        let t = self.t;
        Ok(match (a, b) {
            (Val::None, Val::None) => TRUE,
            (Val::Bool(a), Val::Bool(b)) => t.eq(*a, *b),
            (Val::Member(class, a), Val::Member(other, b)) => t.and(t.bool(class == other), t.eq(*a, *b)),
            (Val::Callable(_), Val::Callable(_)) => self.equal(a, b)?,
            (Val::Ref(x), Val::Ref(y)) => {
                self.log.touched.extend([x.id, y.id]);
                let is_unsure = |value: &Val| {
                    self.kind(value) == Some(Kind::FrozenSet)
                        || self.class_of(value).is_some_and(|class| class.is_frozen())
                };
                let is_copy = self.copies.contains(&x.id) || self.copies.contains(&y.id);
                let may_be_one = is_unsure(a) || self.may_be_constant(x, y) || self.may_be_constant(y, x);
                let is_unsure = is_copy || (may_be_one && self.mode != super::Mode::Concrete);
                self.unsupported_if(if is_unsure { t.not(x.is(t, y)) } else { FALSE }, "the identity of this object")?;
                x.is(t, y)
            }
            (Val::Standard(a), Val::Standard(b)) => self.standard_identity(a, b),
            (Val::Int(_), Val::Bool(_)) | (Val::Bool(_), Val::Int(_)) => {
                self.tell_bools_apart();
                FALSE
            }
            // Whether equal numbers, strings or tuples are one object is up to the interpreter.
            _ if std::mem::discriminant(a) == std::mem::discriminant(b) => {
                t.and(self.same_result(a, b)?, t.var("whether equal values are one object", Sort::Bool))
            }
            _ => FALSE,
        })
    }

    /// `a < b`, `a <= b`, `a > b` or `a >= b`.
    fn ordered(&mut self, written: CompareOp, left: &Val, right: &Val) -> Flow<Term> {
        let t = self.t;
        if let Some(holds) = self.own_order(written, left, right) {
            return holds;
        }
        let (left, right) = (&plain(t, left), &plain(t, right));
        let (op, a, b) = match written {
            CompareOp::Gt => (CompareOp::Lt, right, left),
            CompareOp::Ge => (CompareOp::Le, right, left),
            op => (op, left, right),
        };
        if let Some(holds) = self.standard_order(op, a, b) {
            return holds;
        }
        if let Some(holds) = compare_numbers(t, op, a, b) {
            return Ok(holds);
        }
        if let Some((a, b)) = self.as_set(a).zip(self.as_set(b)) {
            let is_within = self.is_subset(&a, &b)?;
            return Ok(if op == CompareOp::Le { is_within } else { t.and_not(is_within, self.is_subset(&b, &a)?) });
        }
        let fields = |value: &Val| {
            let (Val::Ref(object), Some(class)) = (value, self.class_of(value)) else { return None };
            let (Data::Object(_, values), Style::Data { is_ordered: true, .. }) = (self.data(object), class.style)
            else {
                return None;
            };
            Some(Seq::of(t, class.fields.iter().map(|own| field(&values, &own.name).clone()).collect()))
        };
        let records = fields(a).zip(fields(b)).filter(|_| self.class_of(a) == self.class_of(b));
        match (a, b, records.or_else(|| self.items(a).zip(self.items(b)).filter(|_| self.kind(a) == self.kind(b)))) {
            (Val::Str(a), Val::Str(b), _) => Ok(crate::library::compare_texts(t, op, *a, *b)),
            (_, _, Some((a, b))) if op == written => deeper(|| self.ordered_items(op, &a, &b)),
            (_, _, Some((a, b))) => deeper(|| self.ordered_items(written, &b, &a)),
            _ if [a, b]
                .iter()
                .any(|value| matches!(value, Val::View(..)) || self.kind(value) == Some(Kind::Counter)) =>
            {
                self.unsupported("this comparison")
            }
            _ => self.raise("TypeError", "the values have no order between them"),
        }
    }

    fn ordered_items(&mut self, op: CompareOp, a: &Seq, b: &Seq) -> Flow<Term> {
        let (t, most) = (self.t, a.most().into_iter().chain(b.most()).min());
        let differ = |this: &mut Self, at| this.same_item(&a.get(t, at), &b.get(t, at)).map(|same| t.not(same));
        let by_len = self.ordered(op, &Val::Int(a.len), &Val::Int(b.len))?;
        let Some(len) = a.exactly(t).zip(b.exactly(t)).map(|(a, b)| a.len().min(b.len())).filter(|&len| len <= 16)
        else {
            let (found, at) = self.first(t.min(a.len, b.len), most, differ)?;
            let by_item = self.when(found, |this| this.compare(op, &a.get(t, at), &b.get(t, at)))?;
            return Ok(t.ite(found, by_item.unwrap_or(FALSE), by_len));
        };
        let (mut decided, mut holds) = (FALSE, FALSE);
        for at in (0..len).map(|at| t.int(at)) {
            let differs = t.and_not(self.when(t.not(decided), |this| differ(this, at))?.unwrap_or(FALSE), decided);
            let by_item = self.when(differs, |this| this.compare(op, &a.get(t, at), &b.get(t, at)))?;
            (decided, holds) = (t.or(decided, differs), t.or(holds, t.and(differs, by_item.unwrap_or(FALSE))));
        }
        Ok(t.ite(decided, holds, by_len))
    }

    /// `item in container`.
    pub fn contains(&mut self, container: &Val, item: &Val) -> Flow<Term> {
        self.at_key(container, item, |this| this.has_item(container, item))
    }

    fn has_item(&mut self, container: &Val, item: &Val) -> Flow<Term> {
        let t = self.t;
        self.test_openly(container, |this, container| match container {
            _ if let Some(holds) = this.items(container).and_then(|items| this.is_member(&items, item)) => Ok(holds),
            Val::Standard(own) => Ok(this.standard_protocol(own, "__contains__", [item.clone()].into())?.condition()),
            Val::Str(text) => this.test_openly(item, |this, item| match plain(t, item) {
                Val::Str(part) => Ok(crate::library::has_part(t, *text, part)),
                _ => this.raise("TypeError", "only a string can be in a string"),
            }),
            Val::Range(ends) if let Some(value) = item.integer(t) => {
                let [start, stop, step] = **ends;
                let is_inside = t.ite(
                    t.is_positive(step),
                    t.and(t.le(start, value), t.lt(value, stop)),
                    t.and(t.lt(stop, value), t.le(value, start)),
                );
                Ok(t.and(is_inside, t.is_zero(t.modulo(t.sub(value, start), step))))
            }
            Val::Ref(_) | Val::View(View::Keys, _) if let Some(map) = this.entries(container) => {
                Ok(map.find(t, &this.key(item)?).0)
            }
            Val::Callable(_) if !matches!(item, Val::Member(..)) => this.unsupported("`in` on a class"),
            _ => match this.special(container, "__contains__", Args::from([item.clone()])) {
                Some(answer) => this.truth(&answer?),
                None => this
                    .source(container)
                    .and_then(|source| this.search(&source, |this, found| this.same_item(&found, item))),
            },
        })
    }

    /// `isinstance(value, classes)`.
    pub fn is_instance(&mut self, value: &Val, classes: &Val) -> Flow<Term> {
        let t = self.t;
        if let Some(Callable::Union(all)) = classes.as_callable() {
            return self.is_instance(value, all);
        }
        if let Some(all) = self.items(classes).filter(|_| matches!(classes, Val::Tuple(..))) {
            return Ok(self.first(all.len, all.most(), |this, at| this.is_instance(value, &all.get(t, at)))?.0);
        }
        if let Val::Union(_) = classes {
            return self.test(classes, |this, class| this.is_instance(value, class));
        }
        self.test_openly(value, |this, value| {
            let own = this.type_name(&plain(t, value));
            if own == "int" && classes.is_same(&Val::path("bool")) {
                this.tell_bools_apart();
            }
            if [Val::path("dict"), Val::path("set"), Val::path("frozenset")].iter().any(|it| classes.is_same(it)) {
                this.require_concrete_type(value)?;
            }
            Ok(t.bool(match classes.as_callable() {
                Some(Callable::Class(class)) if class.style != Style::TypedDict => {
                    this.class_of(value).is_some_and(|own| own.is_within(class))
                }
                Some(Callable::Path(path)) => match path.as_str() {
                    "object" => true,
                    _ if let Some(holds) = crate::library::is_standard_instance(value, path) => holds,
                    "int" => matches!(own, "int" | "bool"),
                    "dict" => this.kind(value).is_some_and(Kind::is_dict),
                    "NoneType"
                    | "bool"
                    | "float"
                    | "str"
                    | "tuple"
                    | "range"
                    | "list"
                    | "set"
                    | "frozenset"
                    | "bytearray"
                    | "collections.deque"
                    | "collections.Counter"
                    | "collections.OrderedDict"
                    | "collections.defaultdict" => own == path,
                    _ => return this.unsupported(format_args!("`isinstance` with `{path}`")),
                },
                _ => return this.unsupported("`isinstance` with this class"),
            }))
        })
    }
}

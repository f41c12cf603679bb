//! An arbitrary value of a type, and how its unknowns are set to make it a given value.

use std::rc::Rc;

use guard_smt::{Range, Sort, Term, Value};

use super::{Data, Exec, Index, Map, Ref, Seq, Val, align, field};
use crate::library::Instance;
use crate::logic::{Aggregate, FALSE, Logic, Substitution, TRUE};
use crate::program::{Kind, Part, Standard, Type};
use crate::syntax::deeper;

/// Objects that nest deeper than this are not followed.
const DEEPEST: usize = 6;

/// The unknowns of some arbitrary values, in the order in which they were made.
#[derive(Clone, Default)]
pub struct Unknowns {
    pub terms: Vec<Term>,
    /// Bounds for some of them, by number.
    pub ranges: Vec<(usize, Range)>,
    pub(super) are_copies: bool,
}

/// A place where an object is copied: when it is there, and the positions that lead to it.
pub(super) struct Occurrence {
    pub when: Term,
    pub object: Ref,
    pub positions: Vec<Term>,
}

/// The work of setting unknowns.
pub(super) struct Matching<'u> {
    unknowns: std::slice::Iter<'u, Term>,
    /// The objects from this one on are copied, and earlier ones are referred to.
    born: usize,
    pub positions: Vec<Term>,
    pub values: Substitution,
    pub occurrences: Vec<Occurrence>,
}

impl Unknowns {
    /// For values whose objects stand for others.
    pub fn copies() -> Self {
        Self { are_copies: true, ..Self::default() }
    }

    pub(super) fn add(&mut self, t: &Logic, label: &str, args: &[Term], sort: Sort) -> Term {
        self.terms.push(t.unknown(label, args, sort));
        self.terms[self.terms.len() - 1]
    }

    pub(super) fn integer(&mut self, t: &Logic, label: &str, args: &[Term], range: Range) -> Term {
        if args.is_empty() {
            let range =
                self.ranges.iter().find(|known| known.0 == self.terms.len()).map_or(range, |known| known.1.clone());
            self.terms.push(t.int_var_in(label, range));
            return self.terms[self.terms.len() - 1];
        }
        let unknown = self.add(t, label, args, Sort::Int);
        let above = range.low.map_or(unknown, |low| t.max(unknown, t.int(low)));
        match range.high {
            Some(high) if high < 1_000.into() => t.min(above, t.int(high)),
            Some(high) => {
                t.axiom(unknown, t.between(t.int(0), unknown, t.int(high)));
                above
            }
            None => above,
        }
    }

    /// One field of an instance of a standard class.
    fn part(&mut self, t: &Logic, part: Part, label: &str, args: &[Term]) -> Term {
        match part {
            Part::Truth => self.add(t, label, args, Sort::Bool),
            Part::Between(low, high) if args.is_empty() => self.integer(t, label, args, Range::new(low, high)),
            Part::Between(low, high) => t.min(t.max(self.add(t, label, args, Sort::Int), t.int(low)), t.int(high)),
            Part::Integer => self.add(t, label, args, Sort::Int),
            Part::Float => self.add(t, label, args, Sort::Float),
            Part::Text => self.add(t, label, args, Sort::Str),
            Part::Rational => self.add(t, label, args, Sort::Real),
            Part::Size => t.abs(self.add(t, label, args, Sort::Real)),
        }
    }

    fn length(&mut self, t: &Logic, label: &str, args: &[Term]) -> Term {
        self.integer(t, &format!("len({label})"), args, Range::new(0, i64::MAX))
    }

    pub(super) fn matching(&self, born: usize) -> Matching<'_> {
        Matching {
            unknowns: self.terms.iter(),
            born,
            positions: Vec::new(),
            values: Substitution::default(),
            occurrences: Vec::new(),
        }
    }
}

impl Matching<'_> {
    fn next(&mut self) -> Term {
        self.unknowns.next().copied().unwrap_or(FALSE)
    }

    /// Sets the next unknown. One without a value does not matter.
    pub fn set(&mut self, t: &Logic, value: Option<Term>) {
        let unknown = self.next();
        self.values.define(t, unknown, value.unwrap_or_else(|| t.zero_like(unknown)));
    }

    /// When two of the copied objects are really one.
    pub fn aliased(&self, t: &Logic) -> Term {
        let mut any = FALSE;
        for (at, first) in self.occurrences.iter().enumerate() {
            for (offset, second) in
                self.occurrences[at..].iter().enumerate().filter(|(_, second)| second.object.id == first.object.id)
            {
                let others: Vec<Term> = second.positions.iter().map(|_| t.var("a position", Sort::Int)).collect();
                let renamed = Substitution::of(t, second.positions.iter().copied().zip(others.iter().copied()));
                let object = Ref {
                    id: second.object.id,
                    args: second.object.args.iter().map(|&arg| t.substitute(arg, &renamed)).collect(),
                };
                let is_elsewhere = if offset > 0 {
                    TRUE
                } else {
                    t.any(first.positions.iter().zip(&others).map(|(&a, &b)| t.ne(a, b)))
                };
                any = t.or(
                    any,
                    t.all([is_elsewhere, first.when, t.substitute(second.when, &renamed), first.object.is(t, &object)]),
                );
            }
        }
        any
    }
}

/// Whether equal keys of this type are made of equal terms.
fn is_indexable(key: &Type) -> bool {
    !key.has(&|part| {
        !matches!(part, Type::Int | Type::Str | Type::Bool | Type::Enum(_) | Type::Tuple(..))
            || matches!(part, Type::Tuple(parts, _) if parts.is_empty())
    })
}

impl Exec<'_> {
    /// An arbitrary value of `of`, a different one for each value of the variables `args`.
    pub fn fresh(&mut self, of: &Type, label: &str, args: &[Term], made: &mut Unknowns) -> Val {
        let t = self.t;
        self.budget.watchdog().charge();
        match of {
            Type::Abstract(protocol, read_as) => self.fresh_abstract(*protocol, read_as, label, args, made),
            Type::Shared(number, own) => self.fresh_shared(*number, own, label, made),
            Type::Pooled(number, own) => self.fresh_pooled(*number, own, label, args, made),
            Type::Never => Val::Absent,
            Type::None => Val::None,
            Type::Unbound => Val::Unbound,
            Type::Stale => Val::Stale,
            Type::Any => Val::Opaque("a value whose type is not given".into()),
            Type::Callable(_) => Val::Opaque("a function that is passed in".into()),
            Type::Opaque(what) => Val::Opaque(what.clone().into()),
            Type::Literal(value) => Val::constant(t, value.clone()),
            Type::Bool => Val::Bool(made.add(t, label, args, Sort::Bool)),
            Type::Int => Val::Int(made.integer(t, label, args, Range::ALL)),
            Type::Float => Val::Float(made.add(t, label, args, if self.is_real { Sort::Real } else { Sort::Float })),
            Type::Str => Val::Str(made.add(t, label, args, Sort::Str)),
            Type::Enum(class) => {
                Val::Member(class.clone(), made.integer(t, label, args, Range::new(0, class.members.len() - 1)))
            }
            Type::Standard(Standard::Complex) if self.is_real => Val::Opaque("a complex number among reals".into()),
            Type::Standard(class) => {
                let parts = class.parts().unwrap_or_default().iter().enumerate();
                Instance::value(
                    *class,
                    parts.map(|(at, &part)| made.part(t, part, &format!("field {at} of {label}"), args)),
                )
            }
            Type::Range => Val::Range(Rc::new([(); 3].map(|()| made.add(t, label, args, Sort::Int)))),
            Type::Member(id, count) => {
                Val::Ref(Ref { id: *id, args: (0..*count).map(|_| made.add(t, label, args, Sort::Int)).collect() })
            }
            Type::Tuple(parts, class) => {
                let part = |(at, part)| deeper(|| self.fresh(part, &format!("{label}[{at}]"), args, made));
                Val::Tuple(Seq::of(t, parts.iter().enumerate().map(part).collect()), class.clone())
            }
            Type::Tuples(item) => {
                let len = made.length(t, label, args);
                Val::Tuple(self.fresh_items(item, len, label, args, made), None)
            }
            Type::Union(all) => {
                let mut case = |(at, alternative)| {
                    let is_chosen = if at + 1 < all.len() {
                        made.add(t, &format!("{label} is of its kind number {at}"), args, Sort::Bool)
                    } else {
                        TRUE
                    };
                    (is_chosen, self.fresh(alternative, label, args, made))
                };
                Val::choice(t, all.iter().enumerate().map(&mut case).collect::<Vec<_>>().into_iter())
            }
            Type::Map(_, key, _)
                if key.has(&|part| {
                    matches!(
                        part,
                        Type::Any
                            | Type::Callable(_)
                            | Type::Opaque(_)
                            | Type::Sequence(..)
                            | Type::Map(..)
                            | Type::Keyed(_)
                            | Type::Object(..)
                            | Type::Standard(
                                Standard::Complex | Standard::Decimal | Standard::Fraction | Standard::Time
                            )
                    )
                }) =>
            {
                Val::Opaque("a dict or set whose keys are objects, or have no type".into())
            }
            Type::Sequence(..) | Type::Map(..) | Type::Keyed(_) | Type::Object(..) => {
                let data = deeper(|| self.fresh_data(of, label, args, made));
                let object = self.allocate_family(args.to_vec(), data, made.are_copies);
                if !made.are_copies {
                    self.note_argument(&object, of, label, made);
                }
                Val::Ref(object)
            }
        }
    }

    pub(super) fn fresh_items(
        &mut self,
        item: &Type,
        len: Term,
        label: &str,
        args: &[Term],
        made: &mut Unknowns,
    ) -> Seq {
        let var = made.add(self.t, "a position", &[], Sort::Int);
        Seq::rule(len, var, self.fresh(item, &format!("{label}[_]"), &[args, &[var]].concat(), made))
    }

    pub(super) fn fresh_data(&mut self, of: &Type, label: &str, args: &[Term], made: &mut Unknowns) -> Data {
        let t = self.t;
        let are_arguments = !made.are_copies;
        let mut fields = |this: &mut Self, fields: &[(crate::syntax::Name, Type)]| -> Vec<_> {
            fields
                .iter()
                .map(|(name, of)| (name.clone(), this.fresh(of, &format!("{label}.{name}"), args, made)))
                .collect()
        };
        match of {
            Type::Object(class, own) if are_arguments => {
                let own = self.arguments.widened(class, own);
                Data::Object(class.clone(), fields(self, &own))
            }
            Type::Object(class, own) => Data::Object(class.clone(), fields(self, own)),
            Type::Keyed(own) => {
                let mut map = Map::empty(t);
                for (name, value) in fields(self, own) {
                    let (missing, present): (Vec<_>, Vec<_>) =
                        value.alternatives().into_iter().partition(|it| matches!(it.1, Val::Unbound));
                    let is_there = missing.first().map_or(TRUE, |it| t.not(it.0));
                    map.insert(t, is_there, &Val::Str(t.text(&name)), &Val::choice(t, present.into_iter()));
                }
                Data::Map(Kind::Dict, map)
            }
            Type::Sequence(kind, item) => {
                let len = made.length(t, label, args);
                Data::Sequence(*kind, self.fresh_items(item, len, label, args, made))
            }
            Type::Map(kind, key, value) => {
                let len = made.length(t, label, args);
                let first_key = made.terms.len();
                let keys = self.fresh_items(key, len, &format!("the keys of {label}"), args, made);
                let values = self.fresh_items(value, len, &format!("the values of {label}"), args, made);
                let index =
                    is_indexable(key).then(|| Rc::new(self.fresh_index(key, &keys, first_key, label, args, made)));
                Data::Map(*kind, Map { keys, values, index })
            }
            _ => Data::Frame(Vec::new()),
        }
    }

    /// The position of each key is a function of the key, which also says that no key occurs twice.
    fn fresh_index(
        &mut self,
        of: &Type,
        keys: &Seq,
        first_key: usize,
        label: &str,
        args: &[Term],
        made: &mut Unknowns,
    ) -> Index {
        let t = self.t;
        let (var, first_unknown) = (made.terms[first_key], made.terms[first_key + 1]);
        let (key, mut pairs) = (self.fresh(of, "a key", &[], made), Vec::new());
        align(t, &key, &keys.get(t, var), &mut pairs);
        let params: Vec<Term> = args.iter().copied().chain(pairs.iter().map(|pair| pair.0)).collect();
        let at = made.add(t, &format!("the position of a key in {label}"), &params, Sort::Int);
        let is_key = super::compare::equal_keys(t, &keys.get(t, var), &key);
        let first = t.aggregate_of(Aggregate::First, var, keys.len, is_key);
        t.exemplify(at, t.ite(t.lt(first, keys.len), first, t.int(-1)));
        t.axiom(
            first_unknown,
            t.implies(t.is_index(var, keys.len), t.eq(t.substitute(at, &Substitution::of(t, pairs)), var)),
        );
        Index { has: t.and(t.is_index(at, keys.len), super::compare::equal_keys(t, &keys.get(t, at), &key)), key, at }
    }

    /// The type of `value`. Objects from `born` on are described by their contents.
    pub(super) fn shape(&self, value: &Val, born: usize) -> Type {
        self.shape_within(value, born, DEEPEST)
    }

    pub(super) fn shape_of_items(&self, items: &Seq, born: usize) -> Type {
        self.shape_of_all(items.shapes(), born, DEEPEST)
    }

    fn shape_of_all<'v>(&self, values: impl IntoIterator<Item = &'v Val>, born: usize, depth: usize) -> Type {
        values.into_iter().fold(Type::Never, |all, value| all.join(self.shape_within(value, born, depth)))
    }

    /// The same, where whatever nests deeper than `depth` is opaque.
    pub fn shape_within(&self, value: &Val, born: usize, depth: usize) -> Type {
        self.budget.watchdog().charge();
        let opaque = |what: &str| Type::Opaque(what.into());
        match value {
            Val::Absent => Type::Never,
            Val::None => Type::None,
            Val::Unbound => Type::Unbound,
            Val::Stale => Type::Stale,
            Val::Bool(_) => Type::Bool,
            Val::Int(_) => Type::Int,
            Val::Str(_) => Type::Str,
            Val::Float(term) => self
                .t
                .as_f64(*term)
                .filter(|value| value.is_infinite())
                .map_or(Type::Float, |value| Type::Literal(Value::float(value))),
            Val::Member(class, _) => Type::Enum(class.clone()),
            Val::Standard(own) if own.class.parts().is_some() => Type::Standard(own.class),
            Val::Standard(own) => opaque(&format!("a `{}` that changes in a loop", own.class.path())),
            Val::Range(_) => Type::Range,
            Val::Opaque(what) => opaque(&what.to_string()),
            Val::Union(all) => self.shape_of_all(all.iter().map(|alternative| &alternative.1), born, depth),
            Val::Ref(object) if object.id < born || object.id >= super::heap::CONSTANTS => {
                Type::Member(object.id, object.args.len())
            }
            Val::Tuple(..) | Val::Ref(_) if depth == 0 => opaque("so deep a structure"),
            Val::Tuple(items, class) => match items.exactly(self.t) {
                Some(items) => Type::Tuple(
                    items.iter().map(|item| self.shape_within(item, born, depth - 1)).collect(),
                    class.clone(),
                ),
                None => Type::Tuples(self.shape_of_all(items.shapes(), born, depth - 1).into()),
            },
            Val::Ref(object) => self.shape_of_data(&self.data(object), born, depth - 1),
            Val::View(..) | Val::Callable(_) | Val::Iter(_) => opaque("a function or a view that changes in a loop"),
        }
    }

    pub(super) fn shape_of_data(&self, data: &Data, born: usize, depth: usize) -> Type {
        let of = |items: &Seq| Box::new(self.shape_of_all(items.shapes(), born, depth));
        match data {
            Data::Sequence(kind, items) => Type::Sequence(*kind, of(items)),
            Data::Map(kind, map) => Type::Map(*kind, of(&map.keys), of(&map.values)),
            Data::Object(class, fields) => Type::Object(
                class.clone(),
                fields.iter().map(|(name, value)| (name.clone(), self.shape_within(value, born, depth))).collect(),
            ),
            Data::Frame(_) => Type::Never,
        }
    }

    /// Sets the unknowns of an arbitrary value of `of`, which covers the shape of `value`, so that it is `value`.
    pub(super) fn relate(&self, of: &Type, value: &Val, when: Term, matching: &mut Matching<'_>) {
        let (t, born) = (self.t, matching.born);
        self.budget.watchdog().charge();
        let fitting = |own: &Type| -> Vec<(Term, Val)> {
            // What lies too deep to have a type of its own is opaque.
            let fits = |shape: Type| {
                own.is_alike(&shape)
                    || (matches!(own, Type::Opaque(_)) && !of.alternatives().iter().any(|other| other.is_alike(&shape)))
            };
            value.alternatives().into_iter().filter(|(_, value)| fits(self.shape(value, born))).collect()
        };
        match of {
            Type::Bool | Type::Int | Type::Float | Type::Str => matching.set(t, value.term()),
            Type::Enum(_) => matching.set(t, if let Val::Member(_, at) = value { Some(*at) } else { None }),
            Type::Range => {
                (0..3).for_each(|at| matching.set(t, if let Val::Range(ends) = value { Some(ends[at]) } else { None }))
            }
            Type::Standard(class) => (0..class.parts().unwrap_or_default().len()).for_each(|at| {
                matching.set(t, if let Val::Standard(own) = value { Some(own.state[at]) } else { None })
            }),
            Type::Member(_, count) => (0..*count).for_each(|at| {
                matching.set(t, if let Val::Ref(object) = value { Some(object.args[at]) } else { None })
            }),
            Type::Tuple(parts, _) => {
                let items = self.items(value).unwrap_or_else(|| Seq::of(t, Vec::new()));
                parts
                    .iter()
                    .enumerate()
                    .for_each(|(at, part)| self.relate(part, &items.get(t, t.int(at)), when, matching));
            }
            Type::Tuples(item) => {
                let items = self.items(value).unwrap_or_else(|| Seq::of(t, Vec::new()));
                matching.set(t, Some(items.len));
                self.relate_items(item, &items, when, matching);
            }
            Type::Union(all) => {
                for (at, alternative) in all.iter().enumerate() {
                    let fitting = fitting(alternative);
                    let is_chosen = t.any(fitting.iter().map(|case| case.0));
                    if at + 1 < all.len() {
                        matching.set(t, Some(is_chosen));
                    }
                    self.relate(alternative, &Val::choice(t, fitting.into_iter()), t.and(when, is_chosen), matching);
                }
            }
            Type::Sequence(..) | Type::Map(..) | Type::Object(..) => {
                let mut merged: Option<Data> = None;
                for (is_this, value) in value.alternatives().into_iter().rev() {
                    let Val::Ref(object) = value else { continue };
                    let data = self.data(&object);
                    merged = Some(merged.map_or_else(|| data.clone(), |rest| data.merge(t, is_this, &rest)));
                    matching.occurrences.push(Occurrence {
                        when: t.and(when, is_this),
                        object,
                        positions: matching.positions.clone(),
                    });
                }
                deeper(|| self.relate_data(of, merged.as_ref(), when, matching));
            }
            _ => {}
        }
    }

    pub(super) fn relate_items(&self, item: &Type, items: &Seq, when: Term, matching: &mut Matching<'_>) {
        let var = matching.next();
        matching.positions.push(var);
        self.relate(item, &items.get(self.t, var), self.t.and(when, self.t.is_index(var, items.len)), matching);
        matching.positions.pop();
    }

    pub(super) fn relate_data(&self, of: &Type, data: Option<&Data>, when: Term, matching: &mut Matching<'_>) {
        let (t, empty) = (self.t, Map::empty(self.t));
        match of {
            Type::Object(_, fields) => {
                for (name, of) in fields {
                    self.relate(
                        of,
                        if let Some(Data::Object(_, values)) = data { field(values, name) } else { &Val::Absent },
                        when,
                        matching,
                    );
                }
            }
            Type::Sequence(_, item) => {
                let items = if let Some(Data::Sequence(_, items)) = data { items } else { &empty.keys };
                matching.set(t, Some(items.len));
                self.relate_items(item, items, when, matching);
            }
            Type::Map(_, key, value) => {
                let map = if let Some(Data::Map(_, map)) = data { map } else { &empty };
                matching.set(t, Some(map.keys.len));
                self.relate_items(key, &map.keys, when, matching);
                self.relate_items(value, &map.values, when, matching);
                if is_indexable(key) {
                    let (has, at) = map.find(t, &sample_key(t, key, matching));
                    matching.set(t, Some(t.ite(has, at, t.int(-1))));
                }
            }
            _ => {}
        }
    }
}

/// The sample key of an index, from its variables.
fn sample_key(t: &Logic, of: &Type, matching: &mut Matching<'_>) -> Val {
    match of {
        Type::Tuple(parts, class) => {
            Val::Tuple(Seq::of(t, parts.iter().map(|part| sample_key(t, part, matching)).collect()), class.clone())
        }
        Type::Enum(class) => Val::Member(class.clone(), matching.next()),
        _ => Val::scalar(t, matching.next()),
    }
}

//! Expressions.

use std::rc::Rc;

use guard_smt::{Term, Value};

use super::{Data, Exec, Flow, Map, Seq, Source, Val};
use crate::library::{FIRST_HIGH_CODE, Instance};
use crate::logic::TRUE;
use crate::program::{Kind, Standard};
use crate::syntax::{Collection, CompareOp, Expr, ExprKind, UnaryOp, deeper};

/// A tuple may hold this many others, at any depth. Sharing could otherwise make one of any size in a few steps.
const MOST_TUPLES: usize = 2_000;

impl Exec<'_> {
    pub fn eval(&mut self, expr: &Expr) -> Flow<Val> {
        let value = self.eval_lazy(expr)?;
        self.storable(value)
    }

    pub fn storable(&mut self, value: Val) -> Flow<Val> {
        let is_iterator = |value: &Val| matches!(value, Val::Iter(source) if !self.arguments.is_given(source));
        match &value {
            Val::Union(all) if !all.iter().any(|(_, value)| is_iterator(value)) => Ok(value),
            Val::Iter(_) if !is_iterator(&value) => Ok(value),
            Val::Iter(_) | Val::Union(_) => self.unsupported("an iterator that is kept for later"),
            _ => Ok(value),
        }
    }

    /// [`eval`](Self::eval) for a place that consumes an iterator at once.
    pub fn eval_lazy(&mut self, expr: &Expr) -> Flow<Val> {
        self.tick()?;
        if let Some(value) = self.loading.as_mut().and_then(|namespace| namespace.take_operand(expr)) {
            return Ok(value);
        }
        let outer = self.move_to(expr.at);
        let value = match &expr.kind {
            ExprKind::Name(name) => self.load(name, expr.at.origin),
            ExprKind::Int(value) => Ok(Val::Int(self.t.int(value.clone()))),
            _ if self.is_at_top_level() => deeper(|| self.top_level_value(expr)),
            _ => deeper(|| self.compound(expr)),
        };
        self.at = outer;
        value
    }

    /// Whether `expr` is true, without the value itself.
    pub fn condition(&mut self, expr: &Expr) -> Flow<Term> {
        match &expr.kind {
            ExprKind::And(parts) | ExprKind::Or(parts) => {
                let is_and = matches!(expr.kind, ExprKind::And(_));
                self.connected(parts.len(), is_and, &mut |this, at| deeper(|| this.condition(&parts[at])))
            }
            _ => {
                let value = if expr.name().is_some() { self.eval_lazy(expr)? } else { self.eval(expr)? };
                let outer = self.move_to(expr.at);
                let truth = self.truth(&value);
                self.at = outer;
                truth
            }
        }
    }

    /// Whether all, or any, of `count` conditions hold. Each is run only if the earlier ones leave that open.
    pub fn connected(
        &mut self,
        count: usize,
        is_and: bool,
        part: &mut dyn FnMut(&mut Self, usize) -> Flow<Term>,
    ) -> Flow<Term> {
        let t = self.t;
        let mut so_far = t.bool(is_and);
        for at in 0..count {
            let is_open = if is_and { so_far } else { t.not(so_far) };
            let Some(next) = self.when(is_open, |this| part(this, at))? else { break };
            so_far = if is_and { t.and(so_far, next) } else { t.or(so_far, next) };
        }
        Ok(so_far)
    }

    pub fn text(&mut self, text: &str) -> Flow<Val> {
        if self.is_symbolic && text.chars().any(|c| u32::from(c) >= FIRST_HIGH_CODE) {
            return self.unsupported("a literal with a character above U+1FFFF");
        }
        Ok(Val::constant(self.t, Value::text(text)))
    }

    pub(super) fn compound(&mut self, expr: &Expr) -> Flow<Val> {
        let t = self.t;
        match &expr.kind {
            ExprKind::Name(_) | ExprKind::Int(_) => self.eval(expr),
            ExprKind::None => Ok(Val::None),
            ExprKind::Ellipsis => Ok(Val::Opaque("`...`".into())),
            ExprKind::Bool(value) => Ok(Val::Bool(t.bool(*value))),
            ExprKind::Float(value) => self.float(*value).map(Val::Float),
            ExprKind::Str(text) => self.text(text),
            ExprKind::Bytes(bytes) => {
                let codes: Vec<u32> = bytes.iter().copied().map(u32::from).collect();
                Ok(Instance::value(Standard::Bytes, [t.codes(&codes)]))
            }
            ExprKind::Unary(UnaryOp::Not, operand) => Ok(Val::Bool(t.not(self.condition(operand)?))),
            ExprKind::Unary(op, operand) => {
                let operand = self.eval(operand)?;
                self.unary(*op, &operand)
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.eval(a)?, self.eval(b)?);
                self.binary(*op, &a, &b)
            }
            ExprKind::And(parts) => self.first_deciding(parts, false),
            ExprKind::Or(parts) => self.first_deciding(parts, true),
            ExprKind::Compare(first, rest) => self.chain(first, rest).map(Val::Bool),
            ExprKind::If(parts) => {
                let condition = self.condition(&parts[0])?;
                self.fork(condition, |this, holds| this.eval(&parts[if holds { 1 } else { 2 }]))
            }
            ExprKind::Call(callee, args, keywords) => self.call_expression(callee, args, keywords),
            ExprKind::Attribute(owner, name) => {
                let owner = self.eval(owner)?;
                self.attribute(&owner, name)
            }
            ExprKind::Index(owner, index) => {
                let (owner, index) = (self.eval(owner)?, self.eval(index)?);
                self.subscript(&owner, &index)
            }
            ExprKind::Slice(owner, bounds) => {
                let operands = self.slice_operands(owner, bounds)?;
                self.split_all_openly(&operands, &mut |this, operands| this.slice(&operands[0], &operands[1..]))
            }
            ExprKind::Display(collection, items) => self.display(*collection, items),
            ExprKind::Comprehension(comprehension) => {
                let source = Rc::new(self.generator(comprehension)?);
                match comprehension.collection {
                    Collection::Tuple => Ok(Val::Iter(source)),
                    Collection::List => self.collect(&source).map(|items| self.list(items)),
                    Collection::Set => self.new_set(Kind::Set, &source),
                    Collection::Dict => self.new_dict(&source),
                }
            }
            ExprKind::Lambda(def) => self.closure(def, None),
            ExprKind::Named(name, value) => {
                let value = self.eval(value)?;
                self.store(name, expr.at.origin, value.clone())?;
                Ok(value)
            }
            ExprKind::Joined(pieces) => pieces.iter().try_fold(Val::Str(t.text("")), |text, piece| {
                let piece = self.eval(piece)?;
                Ok(text.term().zip(piece.term()).map_or(piece, |(text, piece)| Val::Str(t.str_concat(text, piece))))
            }),
            ExprKind::Formatted(value, is_repr, format) => {
                let (value, format) = (self.eval(value)?, self.eval(format)?);
                let value = if *is_repr { self.shown(&value, true)? } else { value };
                self.formatted(&value, &format)
            }
            ExprKind::Starred(_) => self.unsupported("`*` here"),
            ExprKind::OtherLiteral(what) | ExprKind::Unsupported(what) => self.unsupported(what),
        }
    }

    pub(super) fn slice_operands(&mut self, owner: &Expr, bounds: &[Expr; 3]) -> Flow<Vec<Val>> {
        [owner].into_iter().chain(bounds).map(|operand| self.eval(operand)).collect()
    }

    /// The first of `parts` whose truth is `deciding`, or else the last.
    fn first_deciding(&mut self, parts: &[Expr], deciding: bool) -> Flow<Val> {
        let Some((first, rest)) = parts.split_first() else { return Ok(Val::None) };
        let value = self.eval(first)?;
        if rest.is_empty() {
            return Ok(value);
        }
        let truth = self.truth(&value)?;
        self.fork(truth, |this, holds| match &value {
            _ if holds != deciding => deeper(|| this.first_deciding(rest, deciding)),
            Val::Bool(_) => Ok(Val::Bool(this.t.bool(deciding))),
            // `None` is never true.
            Val::Union(all) if deciding => {
                Ok(Val::choice(this.t, all.iter().filter(|(_, value)| !matches!(value, Val::None)).cloned()))
            }
            _ => Ok(value.clone()),
        })
    }

    fn chain(&mut self, first: &Expr, rest: &[(CompareOp, Expr)]) -> Flow<Term> {
        let mut left = self.eval(first)?;
        self.connected(rest.len(), true, &mut |this, at| {
            let (op, next) = &rest[at];
            let is_consumed = at + 1 == rest.len() && matches!(op, CompareOp::In | CompareOp::NotIn);
            let right = if is_consumed { this.eval_lazy(next)? } else { this.eval(next)? };
            let holds = this.compare(*op, &left, &right)?;
            left = right;
            Ok(holds)
        })
    }

    /// The values of `items`, with the starred ones spread.
    pub(super) fn spread(&mut self, items: &[Expr]) -> Flow<Seq> {
        let t = self.t;
        if !items.iter().any(|item| matches!(item.kind, ExprKind::Starred(_))) {
            return Ok(Seq::of(t, items.iter().map(|item| self.eval(item)).collect::<Flow<_>>()?));
        }
        items.iter().try_fold(Seq::of(t, Vec::new()), |mut all, item| {
            let ExprKind::Starred(inner) = &item.kind else {
                all.push(t, TRUE, &self.eval(item)?);
                return Ok(all);
            };
            let inner = self.eval_lazy(inner)?;
            Ok(all.concat(t, &self.listed(&inner)?))
        })
    }

    fn display(&mut self, collection: Collection, items: &[Expr]) -> Flow<Val> {
        match collection {
            Collection::Tuple => {
                let tuple = Val::Tuple(self.spread(items)?, None);
                self.unsupported_if(
                    self.t.bool(tuple.nests_beyond(&mut { MOST_TUPLES })),
                    "so many tuples inside one another",
                )
                .map(|()| tuple)
            }
            Collection::List => self.spread(items).map(|items| self.list(items)),
            Collection::Set => {
                // Around a `*`, Python hashes as it goes, so a `TypeError` may come before any other exception.
                let is_spread = items.iter().any(|item| matches!(item.kind, ExprKind::Starred(_)));
                let mark = self.exits.len();
                let items = self.spread(items);
                self.give_up_on(mark, |class| is_spread && class.name != "TypeError", "an exception in a set with `*`");
                self.new_set(Kind::Set, &Source::Items(Val::Tuple(items?, None)))
            }
            Collection::Dict => {
                let dict = self.allocate(Data::Map(Kind::Dict, Map::empty(self.t)));
                for item in items {
                    match &item.kind {
                        ExprKind::Display(_, pair) if pair.len() == 2 => {
                            let (key, value) = (self.eval(&pair[0])?, self.eval(&pair[1])?);
                            self.set_item(&dict, &key, &value)?;
                        }
                        ExprKind::Starred(other) => {
                            let other = self.eval(other)?;
                            self.split(&other, |this, other| match this.kind(other) {
                                Some(kind) if !kind.is_set() && this.entries(other).is_some() => {
                                    this.update(&dict, other)
                                }
                                _ => this.raise("TypeError", "`**` needs a mapping"),
                            })?;
                        }
                        _ => return self.unsupported("this dict"),
                    }
                }
                Ok(dict)
            }
        }
    }
}

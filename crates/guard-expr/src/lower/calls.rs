//! The built-in functions, quantifiers and comprehensions.

use guard_base::Error;
use guard_smt::{Sort, Term, Terms};

use super::sequences::LONGEST;
use super::{Call, Lowering, Outcome, Val};
use crate::{BinaryOp, Clause, Collection, CompareOp, Expr, ExprKind};

const METHODS: [&str; 4] = ["startswith", "endswith", "find", "count"];

/// What a comprehension does with each element, given the condition that it is there.
type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Lowering<'a>, Term) -> Result<(), Error>;

impl<'a> Lowering<'a> {
    pub(super) fn call(&mut self, callee: &'a Expr, written: &'a [Expr]) -> Outcome {
        let name = match (&callee.kind, written) {
            (ExprKind::Name(name), _) => name.as_str(),
            (ExprKind::Attribute(base, name), [argument]) if METHODS.contains(&name.as_str()) => {
                let (base, argument) = (self.value(base)?, self.value(argument)?);
                return self.each_pair(&base, &argument, &mut |this, base, argument| this.method(name, base, argument));
            }
            _ => {
                let methods = METHODS.join(", ");
                return Err(self.error(callee, format!("the only methods are {methods}, with one argument each")));
            }
        };
        match (name, written) {
            ("old", [inner]) => {
                let outer = std::mem::replace(&mut self.old, true);
                let value = self.value(inner);
                self.old = outer;
                value
            }
            ("implies", [premise, conclusion]) => {
                let premise = self.test(premise)?;
                let conclusion = self.when(premise, |this| this.test(conclusion))?;
                Ok(Val::Bool(self.terms().implies(premise, conclusion)))
            }
            ("all" | "any", [Expr { kind: ExprKind::Comprehension(collection, element, clauses), .. }])
                if *collection != Collection::Dict =>
            {
                let none_differs = self.quantify(element, clauses, name == "all", *collection == Collection::Tuple)?;
                Ok(Val::Bool(if name == "all" { none_differs } else { self.terms().not(none_differs) }))
            }
            (
                "sum",
                [
                    Expr {
                        kind: ExprKind::Comprehension(Collection::Tuple | Collection::List, element, clauses), ..
                    },
                ],
            ) => {
                let mut sum = Val::Int(self.terms().int(0));
                self.expand(clauses, Terms::TRUE, &mut |this, is_there| {
                    let more = this.value(element).and_then(|element| this.binary(BinaryOp::Add, &sum, &element))?;
                    sum = Val::choose(this.terms(), is_there, more, sum.clone());
                    Ok(())
                })?;
                Ok(sum)
            }
            _ => {
                let args = self.values(written)?;
                self.function(Call { name, args: &args, written, old: self.old })
            }
        }
    }

    fn function(&mut self, call: Call<'_>) -> Outcome {
        let name = call.name;
        if let ("sum", &[Val::Object(object)]) = (name, call.args)
            && let Some(sum) = self.scope.sum(object)
        {
            return Ok(Val::Int(sum));
        }
        match (name, call.args) {
            ("bool", [value]) => Ok(Val::Bool(self.truth(value))),
            ("len", [value]) => self.each(value, &mut |this, value| Ok(this.length(value))),
            ("abs" | "int", [value]) => self.each(value, &mut |this, value| Ok(this.number_function(name, value))),
            ("range", args @ ([_] | [_, _] | [_, _, _])) => Ok(self.range(args)),
            ("min" | "max", args @ [_, _, ..]) => self.reduce(name, args),
            ("min" | "max" | "sum" | "all" | "any", [value]) => {
                self.each(value, &mut |this, value| match this.items(value) {
                    Some(items) if name != "sum" || !matches!(value, Val::Items(Collection::Set, _)) => {
                        this.reduce(name, &items)
                    }
                    _ => Ok(this.gap(&format!("`{name}` over this value"))),
                })
            }
            (
                "old" | "implies" | "bool" | "len" | "abs" | "int" | "range" | "min" | "max" | "sum" | "all" | "any",
                _,
            ) => Err(self.error(self.part, format!("`{name}` cannot take {} arguments", call.args.len()))),
            _ => self.scope.call(call).map_err(|message| self.error(self.part, message)),
        }
    }

    fn number_function(&mut self, name: &str, value: &Val) -> Val {
        let terms = self.terms();
        match (name, value, value.integer(terms)) {
            ("abs", _, Some(whole)) => Val::Int(terms.abs(whole)),
            (_, _, Some(whole)) => Val::Int(whole),
            ("abs", Val::Real(number), _) => Val::Real(terms.abs(*number)),
            (_, Val::Real(number), _) => {
                let (size, zero) = (terms.abs(*number), terms.real(0));
                let (whole, is_negative) = (terms.floor(size), terms.lt(*number, zero));
                let negated = terms.neg(whole);
                Val::Int(terms.ite(is_negative, negated, whole))
            }
            ("int", Val::Str(_) | Val::Bytes(_), _) => self.gap("`int` of text"),
            _ => self.raise(),
        }
    }

    fn range(&mut self, args: &[Val]) -> Val {
        let terms = self.terms();
        let Some(ends) = args.iter().map(|arg| arg.integer(terms)).collect::<Option<Vec<Term>>>() else {
            return self.gap("a range over what may not be an integer");
        };
        match (ends.as_slice(), args.iter().map(|arg| arg.constant(terms)).collect::<Option<Vec<i64>>>().as_deref()) {
            (&[stop], _) => Val::Range(terms.int(0), stop),
            (&[start, stop], _) => Val::Range(start, stop),
            (_, Some(&[_, _, 0])) => self.raise(),
            (_, Some(&[start, stop, step])) if start.abs_diff(stop) / step.unsigned_abs() <= LONGEST as u64 => {
                let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
                let numbers = numbers.take_while(|number| number.cmp(&stop) == 0.cmp(&step));
                Val::Items(Collection::Tuple, numbers.map(|number| Val::Int(terms.int(number))).collect())
            }
            _ => self.gap("a range with a step and with ends that are not constant"),
        }
    }

    fn reduce(&mut self, name: &str, items: &[Val]) -> Outcome {
        match (name, items) {
            ("all" | "any", _) => {
                let truths: Vec<Term> = items.iter().map(|item| self.truth(item)).collect();
                Ok(Val::Bool(if name == "all" { self.terms().all(truths) } else { self.terms().any(truths) }))
            }
            ("sum", _) => {
                items.iter().try_fold(Val::Int(self.terms().int(0)), |sum, item| self.binary(BinaryOp::Add, &sum, item))
            }
            (_, [first, rest @ ..]) => rest.iter().try_fold(first.clone(), |best, item| {
                let is_better = self.compare(if name == "min" { CompareOp::Lt } else { CompareOp::Gt }, item, &best)?;
                Ok(Val::choose(self.terms(), is_better, item.clone(), best))
            }),
            _ => Ok(self.raise()),
        }
    }

    pub(super) fn collect(&mut self, collection: Collection, element: &'a Expr, clauses: &'a [Clause]) -> Outcome {
        let mut items = Vec::new();
        self.expand(clauses, Terms::TRUE, &mut |this, is_there| {
            let item = this.value(element)?;
            match this.terms().as_bool(is_there) {
                Some(true) => items.push(item),
                Some(false) => {}
                None => drop(this.gap("a comprehension whose length depends on the input")),
            }
            Ok(())
        })?;
        Ok(Val::Items(collection, items.into()))
    }

    /// Visits each element of a comprehension over sequences of known length.
    fn expand(&mut self, clauses: &'a [Clause], is_there: Term, visit: Visit<'_, 'a>) -> Result<(), Error> {
        let Some((clause, rest)) = clauses.split_first() else { return visit(self, is_there) };
        let source = self.value(&clause.source)?;
        let items = self.known_items(&source);
        for (is_real, item) in items {
            self.when(is_real, |this| {
                this.with_item(clause, item, |this, passes| {
                    let is_there = this.terms().all([is_there, is_real, passes]);
                    this.expand(rest, is_there, visit)
                })
            })?;
        }
        Ok(())
    }

    /// The items of `source`. If it has none, there is one that is never there, so that the body is still checked.
    fn known_items(&mut self, source: &Val) -> Vec<(Term, Val)> {
        let items = self.items(source).unwrap_or_else(|| {
            if !matches!(source, Val::Undefined) {
                self.gap("a loop over this value");
            }
            Vec::new()
        });
        if items.is_empty() {
            return vec![(Terms::FALSE, Val::Undefined)];
        }
        items.into_iter().map(|item| (Terms::TRUE, item)).collect()
    }

    /// Runs `body` with the clause's name bound to `item`, for the case that its filters pass.
    fn with_item<T>(
        &mut self,
        clause: &'a Clause,
        item: Val,
        body: impl FnOnce(&mut Self, Term) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let ExprKind::Name(name) = &clause.target.kind else {
            return Err(self.error(&clause.target, "a loop in a condition takes one name"));
        };
        self.locals.push((name, item));
        let mut passes = Terms::TRUE;
        for filter in &clause.filters {
            let passed = self.when(passes, |this| this.test(filter))?;
            passes = self.terms().and(passes, passed);
        }
        let result = self.when(passes, |this| body(this, passes));
        self.locals.pop();
        result
    }

    /// Whether the truth of every element is `usual`. A generator stops at the first that differs.
    fn quantify(
        &mut self,
        element: &'a Expr,
        clauses: &'a [Clause],
        usual: bool,
        is_lazy: bool,
    ) -> Result<Term, Error> {
        let Some((clause, rest)) = clauses.split_first() else {
            let truth = self.test(element)?;
            return Ok(if usual { truth } else { self.terms().not(truth) });
        };
        let body = |this: &mut Self, item: Val| {
            this.with_item(clause, item, |this, passes| {
                let inner = this.quantify(element, rest, usual, is_lazy)?;
                Ok(this.terms().implies(passes, inner))
            })
        };
        let source = self.value(&clause.source)?;
        let items = match (&source, self.items(&source)) {
            (&Val::Range(start, stop), None) => match self.short_range(start, stop) {
                Some(items) => items,
                None => return self.for_all(start, stop, is_lazy, body),
            },
            _ => self.known_items(&source),
        };
        items.into_iter().try_fold(Terms::TRUE, |so_far, (is_real, item)| {
            let is_reached = if is_lazy { self.terms().and(so_far, is_real) } else { is_real };
            let here = self.when(is_reached, |this| body(this, item))?;
            let here = self.terms().implies(is_real, here);
            Ok(self.terms().and(so_far, here))
        })
    }

    /// The numbers that may be in a range that is known to be short, each with the condition that it is.
    fn short_range(&mut self, start: Term, stop: Term) -> Option<Vec<(Term, Val)>> {
        let item = |terms: &mut Terms, offset: u8| {
            let offset = terms.int(offset);
            let number = terms.add(start, offset);
            (terms.lt(number, stop), Val::Int(number))
        };
        let (count, is_longer) = [4, 8, 16, 32, 64].into_iter().find_map(|count| {
            let is_longer = item(self.terms(), count).0;
            let here = self.scope.terms().and(self.guard, is_longer);
            self.scope.rules_out(here).then_some((count, is_longer))
        })?;
        self.gap_if(is_longer, "a longer range");
        Some((0..count).map(|offset| item(self.terms(), offset)).collect())
    }

    fn for_all(
        &mut self,
        start: Term,
        stop: Term,
        is_lazy: bool,
        body: impl FnOnce(&mut Self, Val) -> Result<Term, Error>,
    ) -> Result<Term, Error> {
        let (bound, guard, raises, gaps) = (self.terms().bound(Sort::Int), self.guard, self.raises, self.gaps.len());
        (self.guard, self.raises) = (Terms::TRUE, Terms::FALSE);
        let holds = body(self, Val::Int(bound))?;
        let mut inner_raises = std::mem::replace(&mut self.raises, raises);
        self.guard = guard;

        let terms = self.scope.terms();
        if is_lazy && inner_raises != Terms::FALSE {
            let earlier = terms.bound(Sort::Int);
            let held = terms.substitute(&[holds], &[(bound, earlier)])[0];
            let is_reached = terms.for_all_in(earlier, start, bound, held);
            inner_raises = terms.and(is_reached, inner_raises);
        }
        let mut somewhere = |condition: Term| {
            let never = terms.not(condition);
            let nowhere = if never == Terms::TRUE { Terms::TRUE } else { terms.for_all_in(bound, start, stop, never) };
            terms.and_not(guard, nowhere)
        };
        self.gaps[gaps..].iter_mut().for_each(|gap| gap.0 = somewhere(gap.0));
        let inner_raises = somewhere(inner_raises);
        self.raises = terms.or(raises, inner_raises);
        Ok(terms.for_all_in(bound, start, stop, holds))
    }
}

//! The terms of a sequence that the text defines, by a formula or by a recurrence.

use rustc_hash::FxHashMap;

use super::{Judge, Link, Mark};
use crate::kernel::algebra::Stop;
use crate::kernel::expr::{Expr, Formula, Op, Rel, Var};

/// This many terms of a recurrence are worked out, if the text skips them.
const MOST_SKIPPED: i64 = 32;

/// `stem_{index + shift} = body`.
struct Rule<'a> {
    body: Expr,
    stem: &'a str,
    index: &'a str,
    shift: i64,
}

/// The stem, the index and the shift of `a_n`, `a_{n+1}` or `a_{k-2}`.
fn general_term(name: &str) -> Option<(&str, &str, i64)> {
    let (stem, place) = name.split_once('_')?;
    let (index, shift) = place.split_at_checked(1).filter(|(index, _)| matches!(*index, "n" | "k"))?;
    Some((
        stem,
        index,
        if shift.is_empty() { 0 } else { shift.parse().ok().filter(|_| shift.starts_with(['+', '-']))? },
    ))
}

fn after(index: Var, shift: i64) -> Expr {
    Op::Add.of([Expr::Var(index), Expr::number(shift)])
}

impl Judge<'_> {
    /// The mark of `a_3 = value`, if the text has said what each term is.
    pub(super) fn term(&mut self, link: &Link<'_>, name: Var, value: &Expr) -> Option<Mark> {
        let (stem, place) = self.names.name(name).split_once('_')?;
        let (stem, place) = (stem.to_owned(), i64::from(place.parse::<u32>().ok()?));
        let mut rules =
            ["n", "k"].iter().flat_map(|index| ["", "+1", "+2"].map(|shift| format!("{stem}_{index}{shift}")));
        let (rule, body) = rules.find_map(|rule| {
            Some((self.facts.curves.get(&self.names.find(&rule)?)?.read(0), rule)).map(|it| (it.1, it.0))
        })?;
        let (_, index, shift) = general_term(&rule)?;
        let is_recurrent = body.vars().iter().any(|&var| general_term(self.names.name(var)).is_some());
        let (rule, mut skipped) = (Rule { body, stem: &stem, index, shift }, FxHashMap::default());
        for earlier in (place - MOST_SKIPPED).max(0)..if is_recurrent { place } else { 0 } {
            let value = self.term_at(&rule, earlier, &skipped).and_then(|term| self.algebra.value(&term).ok());
            skipped
                .extend(value.filter(|it| it.rational().is_some()).map(|it| (earlier, self.algebra.expression(&it))));
        }
        let Some(term) = self.term_at(&rule, place, &skipped) else {
            return (is_recurrent && place > MOST_SKIPPED).then(|| Stop::Unsupported.into());
        };
        let mark = match self.arithmetic(link, &term, value) {
            // The first terms may be exceptions to the rule.
            Mark::Invalid(_) if place < 2 && !is_recurrent => Mark::Undecided(super::AMBIGUOUS),
            mark => mark,
        };
        self.accept(&Formula::equal(Expr::Var(name), value.read(0)), None, !matches!(mark, Mark::Claimed(_)));
        Some(mark)
    }

    /// The shift of each term of the sequence `stem` that `sides` have.
    fn shifts(&self, stem: &str, sides: &[Expr; 2]) -> Vec<(Var, i64)> {
        let terms =
            sides.iter().flat_map(Expr::vars).filter_map(|var| Some((var, general_term(self.names.name(var))?)));
        terms.filter(|(_, term)| term.0 == stem).map(|(var, term)| (var, term.2)).collect()
    }

    /// Remembers `formula`, which is over names, if it ties the terms of a sequence to one another.
    pub(super) fn note_recurrence(&mut self, formula: &Formula) {
        let Formula::Rel(left, Rel::Eq, right) = formula else { return };
        let Some((stem, ..)) = left.vars().into_iter().find_map(|var| general_term(self.names.name(var))) else {
            return;
        };
        let sides = [left.clone(), right.clone()];
        if self.shifts(stem, &sides).len() > 1 {
            self.facts.recurrences.insert(stem.to_owned(), sides);
        }
    }

    /// The mark of `a_{n+1} = body` after a formula for `a_n`.
    pub(super) fn shifted_term(&mut self, name: Var, body: &Expr) -> Option<Mark> {
        let (stem, letter, shift) = general_term(self.names.name(name)).filter(|term| term.2 != 0)?;
        let index = self.names.find(letter).filter(|index| body.vars() == [*index])?;
        let general =
            self.facts.curves.get(&self.names.find(&format!("{stem}_{letter}"))?).filter(|it| it.vars() == [index])?;
        let formula = Formula::equal(general.read(0).with(index, &after(index, shift)), body.read(0));
        Some(if self.holds(&formula) == Ok(true) {
            self.true_everywhere(formula)
        } else {
            Mark::Undecided(super::rules::UNFOUNDED)
        })
    }

    /// The mark of `a_n = body` after a recurrence. It holds by induction, from the first terms that were given.
    pub(super) fn closed_form(&mut self, name: Var, body: &Expr) -> Option<Mark> {
        let (stem, letter, 0) = general_term(self.names.name(name))? else { return None };
        let index = self.names.find(letter).filter(|index| body.vars() == [*index])?;
        let sides = self.facts.recurrences.get(stem)?;
        let terms = self.shifts(stem, sides);
        let (last, top) = *terms.iter().max_by_key(|term| term.1)?;
        let order = top.saturating_sub(terms.iter().map(|term| term.1).min()?).min(MOST_SKIPPED);
        // Each term is fixed by those before it if the last stands once, alone or first in a sum.
        let first_term = if let Expr::Op(Op::Add, terms) = &sides[0] { &terms[0] } else { &sides[0] };
        let mut uses = 0;
        sides.iter().for_each(|side| side.visit(&mut |part| uses += usize::from(*part == Expr::Var(last))));
        let is_determined = *first_term == Expr::Var(last) && uses == 1;
        let at = |place: Expr| body.read(0).with(index, &place);
        let [left, right] = sides.each_ref().map(|side| {
            terms.iter().fold(side.clone(), |side, &(term, shift)| side.with(term, &at(after(index, shift))))
        });
        let given = |place: i64| {
            let value = self.value_of(self.names.find(&format!("{stem}_{place}"))?)?;
            Some(Formula::equal(at(Expr::number(place)), value))
        };
        let first = (0..2).find_map(|from| (from..from + order).map(given).collect::<Option<Vec<_>>>());
        let step = vec![Formula::equal(left, right)];
        let induction = first.filter(|_| is_determined).map(|first| Formula::All([first, step].concat()));
        Some(match induction.filter(|induction| self.holds(induction) == Ok(true)) {
            Some(induction) => Mark::Claimed(induction.into()),
            None => Mark::Undecided("was not shown to satisfy the recurrence before it"),
        })
    }

    /// What `rule` gives at `place`, from the terms that were stated, or else those that were `skipped`.
    fn term_at(&self, rule: &Rule<'_>, place: i64, skipped: &FxHashMap<i64, Expr>) -> Option<Expr> {
        rule.body.vars().into_iter().try_fold(rule.body.clone(), |term, var| {
            let known = match general_term(self.names.name(var)) {
                _ if self.names.name(var) == rule.index => Expr::number(place - rule.shift),
                Some((stem, index, shift)) if index == rule.index => {
                    let earlier = (place - rule.shift).checked_add(shift)?;
                    let stated = self.names.find(&format!("{stem}_{earlier}")).and_then(|name| self.value_of(name));
                    stated.or_else(|| skipped.get(&earlier).filter(|_| stem == rule.stem).cloned())?
                }
                _ => self.value_of(var)?,
            };
            Some(term.with(var, &known))
        })
    }

    /// The one value that the premises leave for `name`.
    fn value_of(&self, name: Var) -> Option<Expr> {
        let [branch] = &self.facts.group_of(name)?.branches[..] else { return None };
        let (_, value) = branch.bindings.iter().find(|binding| binding.0 == self.facts.variable(name))?;
        self.algebra.vars(value).is_empty().then(|| self.algebra.expression(value))
    }
}

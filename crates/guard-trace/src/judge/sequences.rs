//! The terms of a sequence that the text defines, by a formula or by a recurrence.

use rustc_hash::FxHashMap;

use super::{Judge, Link, Mark};
use crate::kernel::algebra::Stop;
use crate::kernel::expr::{Expr, Formula, Op, Var};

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

    /// The mark of `a_n = body` after a recurrence for `a_{n+1}`. It holds by induction, from the first terms that were given.
    pub(super) fn closed_form(&mut self, name: Var, body: &Expr) -> Option<Mark> {
        let (stem, letter, 0) = general_term(self.names.name(name))? else { return None };
        let index = self.names.find(letter).filter(|index| body.vars() == [*index])?;
        let recurrence = |order: i64| {
            let body = self.facts.curves.get(&self.names.find(&format!("{stem}_{letter}+{order}"))?)?;
            body.vars().iter().any(|&var| general_term(self.names.name(var)).is_some()).then(|| (order, body.read(0)))
        };
        let (order, next) = (1..=2).find_map(recurrence)?;
        let at = |place: Expr| body.read(0).with(index, &place);
        let shifted = |shift: i64| at(Op::Add.of([Expr::Var(index), Expr::number(shift)]));
        let next = next.rewrite(&mut |part| {
            let Expr::Var(var) = part else { return None };
            let term = general_term(self.names.name(*var)).filter(|term| (term.0, term.1) == (stem, letter));
            term.filter(|term| (0..order).contains(&term.2)).map(|term| shifted(term.2))
        });
        let given = |place: i64| {
            let value = self.value_of(self.names.find(&format!("{stem}_{place}"))?)?;
            Some(Formula::equal(at(Expr::number(place)), value))
        };
        let first = (0..2).find_map(|from| (from..from + order).map(given).collect::<Option<Vec<_>>>());
        let induction = first.map(|first| Formula::All([first, vec![Formula::equal(shifted(order), next)]].concat()));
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

//! Two loops that keep in step, by induction on the steps.
//!
//! A relation holds after the leads, and a step in which every turn repeats keeps it. So if either loop ends, there is
//! a last state in the relation, from which some turn of the step does not repeat. From there both are followed, turn by
//! turn, until both have ended. If they must, then neither loop goes on for ever unless the other does.

use guard_smt::induction::implied_subset;
use guard_smt::{Term, Terms};

use super::cases::Goals;
use super::guesses::{Alignment, Guess, alignments, guesses};
use super::memories::where_written;
use super::turns::{Parts, Recurrence, Turn, bind, fresh_like};
use super::{Product, Stretch};
use crate::equivalence::touches::Touch;

/// How two loops end, in the runs in which they keep in step.
pub(super) struct Pair {
    /// When both are entered, and get past their leads.
    pub is_active: Term,
    /// Each side's turns from the last state in the relation.
    pub last_turns: [Vec<Turn>; 2],
    pub stretch: Stretch,
    /// The number of variables that no equation speaks of.
    unrelated: usize,
}

/// The turns that both sides take from some state.
struct Stride {
    turns: [Vec<Turn>; 2],
    stretch: Stretch,
    /// For each side, when all its turns repeat, and the state after them.
    ends: [(Term, Vec<Term>); 2],
}

impl Product<'_, '_> {
    /// Relates `loops`, where `known` holds. `earlier` are the accesses that each side has made before.
    pub(super) fn pair(&mut self, known: &[Term], loops: [&Recurrence; 2], earlier: &[Vec<Touch>; 2]) -> Option<Pair> {
        let mut best: Option<Pair> = None;
        for alignment in alignments(self.terms(), loops) {
            // Two loops may end together though they are a turn apart, and their results then have no relation.
            let Some(pair) = self.tentatively(|this| this.pair_aligned(known, loops, alignment, earlier)) else {
                continue;
            };
            if pair.unrelated == 0 {
                return Some(pair);
            }
            if best.as_ref().is_none_or(|best| pair.unrelated < best.unrelated) {
                best = Some(pair);
            }
        }
        best
    }

    fn step(
        &mut self,
        known: &[Term],
        loops: [&Recurrence; 2],
        from: [(Term, Vec<Term>); 2],
        counts: [usize; 2],
    ) -> Option<Stride> {
        let mut ends = from;
        let mut turns = [Vec::new(), Vec::new()];
        for side in 0..2 {
            for _ in 0..counts[side] {
                let turn = loops[side].turn(self.terms(), ends[side].0, &ends[side].1);
                ends[side] = (turn.goes_on(self.terms()), turn.next.clone());
                turns[side].push(turn);
            }
        }
        let stretch = self.follow(known, &mut turns)?;
        for (end, turns) in ends.iter_mut().zip(&turns) {
            if let Some(last) = turns.last() {
                *end = (last.goes_on(self.terms()), last.next.clone());
            }
        }
        Some(Stride { turns, stretch, ends })
    }

    /// A state of which nothing is known but `relation`, and what is left of that to assume.
    fn related_state(&mut self, variables: &[Term], relation: &[Guess]) -> (Vec<Term>, Term) {
        let terms = self.terms();
        let mut state = variables.to_vec();
        for (variable, mut value) in relation.iter().filter_map(|guess| guess.defines) {
            value.rewrite(terms, &bind(variables, &state));
            if state.contains(&variable) && !terms.variables(&[value]).contains(&variable) {
                state.rewrite(terms, &[(variable, value)]);
            }
        }
        let fresh: Vec<Term> = variables.iter().map(|&variable| fresh_like(terms, variable)).collect();
        state.rewrite(terms, &bind(variables, &fresh));
        let mut rest = terms.all(relation.iter().map(|guess| guess.holds));
        rest.rewrite(terms, &bind(variables, &state));
        (state, rest)
    }

    /// Drops the guesses that do not follow from `known` in `state`, which is after `stretch`. It says whether all are left.
    fn keep_implied(
        &mut self,
        known: &[Term],
        stretch: &Stretch,
        relation: &mut Vec<Guess>,
        state: &[(Term, Term)],
        what: &'static str,
    ) -> bool {
        let mut conditions: Vec<Term> = relation.iter().map(|guess| guess.holds).collect();
        conditions.rewrite(self.terms(), state);
        let mut kept: Vec<usize> = (0..conditions.len()).collect();
        let known = self.terms().all(known.iter().copied());
        for (known, Goals { conditions, .. }) in self.cases(known, Goals { conditions, ..Goals::default() }, stretch) {
            let facts = self.run.ledger.facts(&[known]);
            let fails = self.fail_on_random_data(&facts, &conditions);
            kept.retain(|&at| !fails[at]);
            let goals: Vec<Term> =
                kept.iter().map(|&at| where_written(self.terms(), conditions[at]).unwrap_or(conditions[at])).collect();

            let (implied, proofs) = implied_subset(&mut self.run.alu.terms, &facts, &goals, self.effort, self.run.cx);
            proofs.into_iter().for_each(|unsat| self.run.rely(unsat, what));
            kept = implied.into_iter().map(|at| kept[at]).collect();
        }
        let are_all = kept.len() == relation.len();
        *relation = kept.into_iter().map(|at| relation[at]).collect();
        are_all
    }

    /// Whether `touch` is within `others` where `known` holds.
    fn is_among(&mut self, known: &[Term], touch: Touch, others: &[Touch]) -> bool {
        let others: Vec<Touch> = others.iter().copied().filter(|other| other.is_write >= touch.is_write).collect();
        self.supply(known, touch, &others).is_some()
    }

    /// The accesses that `lp` may have made whenever a turn starts: those of the turn before, as a rotated loop has, and
    /// those that `other` is about to make.
    fn made_earlier(&mut self, lp: &Recurrence, other: &Recurrence) -> Vec<Touch> {
        let terms = self.terms();
        let mut touches = other.touches_at_head(terms);
        for touch in &lp.touches {
            let earlier = lp.rewound(terms, touch.address, false).map(|address| Touch {
                is_made: Terms::TRUE,
                address,
                ..*touch
            });
            touches.extend(earlier.filter(|earlier| !touches.contains(earlier)));
        }
        touches
    }

    fn pair_aligned(
        &mut self,
        known: &[Term],
        loops: [&Recurrence; 2],
        alignment: Alignment,
        earlier: &[Vec<Touch>; 2],
    ) -> Option<Pair> {
        let lead = self.step(known, loops, loops.map(|lp| (lp.entered, lp.first.clone())), alignment.lead)?;
        let is_active = self.terms().and(lead.ends[0].0, lead.ends[1].0);
        let known = [known, &[is_active, lead.stretch.facts]].concat();
        let variables = [&loops[0].variables[..], &loops[1].variables].concat();
        let start = bind(&variables, &[&lead.ends[0].1[..], &lead.ends[1].1].concat());
        let mut relation = guesses(self.terms(), loops, alignment, &start);
        self.keep_implied(&known, &lead.stretch, &mut relation, &start, "two loops are related on entry");

        let entering = known.clone();
        let (state, step, holds, repeats) = loop {
            let trial = self.run.ledger.checkpoint();
            let (state, rest) = self.related_state(&variables, &relation);
            let mut invariants = self.terms().and(loops[0].invariant, loops[1].invariant);
            invariants.rewrite(self.terms(), &bind(&variables, &state));
            let holds = self.terms().and(rest, invariants);
            let (ours, theirs) = state.split_at(loops[0].variables.len());
            let known = [&known[..], &[holds]].concat();
            let step =
                self.step(&known, loops, [ours, theirs].map(|state| (Terms::TRUE, state.to_vec())), alignment.pace)?;
            let repeats = self.terms().and(step.ends[0].0, step.ends[1].0);
            let after = bind(&variables, &[&step.ends[0].1[..], &step.ends[1].1].concat());
            let known = [&known[..], &[step.stretch.facts, repeats]].concat();
            if self.keep_implied(&known, &step.stretch, &mut relation, &after, "a step keeps two loops related") {
                break (state, step, holds, repeats);
            }
            self.run.ledger.roll_back(trial);
        };
        let known = [&known[..], &[holds, step.stretch.facts]].concat();
        // Loops that never end must still make the same calls.
        if loops.iter().any(|lp| lp.calls.is_some()) {
            let mut calls = [loops[0].calls?, loops[1].calls?];
            calls.rewrite(self.terms(), &bind(&variables, &state));
            let differ = self.terms().ne(calls[0], calls[1]);
            self.rules_out(&known, differ, "two loops have made the same calls")?;
        }
        let is_last = self.terms().not(repeats);

        let mut stretch = step.stretch.clone();
        let mut last_turns = step.turns;
        for side in 0..2 {
            let known = [&known[..], &[is_last, stretch.facts]].concat();
            let (turns, more) =
                self.run_out(&known, side, loops[side], step.ends[side].clone(), alignment.pace[side])?;
            last_turns[side].extend(turns);
            stretch.add(self.terms(), Terms::TRUE, more);
        }
        let stepping = [&known[..], &[repeats]].concat();
        let mut supplies = step.stretch.supplies.clone();
        let states =
            [start, bind(&variables, &state), bind(&variables, &[&step.ends[0].1[..], &step.ends[1].1].concat())];
        for side in 0..2 {
            let before = [&lead.stretch.supplies[side][..], &earlier[side]].concat();
            let lp = loops[side];
            for touch in if alignment.pace == [1, 1] { self.made_earlier(lp, loops[1 - side]) } else { Vec::new() } {
                let [at_start, now, next] = states.each_ref().map(|state| {
                    let mut touch = touch;
                    touch.rewrite(self.terms(), state);
                    touch
                });
                if self.is_among(&entering, at_start, &before)
                    && self.is_among(&stepping, next, &[&step.stretch.supplies[side][..], &[now]].concat())
                {
                    supplies[side].push(now);
                    stretch.supplies[side].push(now);
                }
            }
            supplies[side].extend(before);
            supplies[side].extend(lp.turn(self.terms(), Terms::TRUE, &step.ends[side].1).touches);
        }
        for (may_fault, _) in self.lone_faults(&stepping, &step.stretch.needs, &supplies) {
            self.rules_out(&stepping, may_fault, "two loops need the same pages in a step")?;
        }

        if alignment.pace != [1, 1] {
            let terms = self.terms();
            let tests = last_turns.iter().flatten().map(|turn| turn.repeats);
            let roots: Vec<Term> = stretch.needs.iter().flatten().map(|touch| touch.address).chain(tests).collect();
            stretch.control = terms.variables(&roots);
            stretch.control.retain(|&variable| terms.width(variable) > 0);
        }
        stretch.facts = self.terms().all([stretch.facts, holds, is_last]);
        stretch.add(self.terms(), Terms::TRUE, lead.stretch);
        let equations: Vec<Term> =
            relation.iter().filter(|guess| guess.defines.is_some()).map(|guess| guess.holds).collect();
        let related = self.terms().variables(&equations);
        let unrelated = variables.iter().filter(|variable| !related.contains(variable)).count();
        Some(Pair { is_active, last_turns, stretch, unrelated })
    }
}

//! Loops against loops, for any number of turns: a product program.
//!
//! Each artifact is run alone, and each of its loops leaves a [`Recurrence`]. Then every loop must either keep in step
//! with one of the other artifact, or end within a few turns. Either way, the variables of its last turn get a
//! definition in terms that both artifacts share, under which the results and the pages are compared.
//!
//! In any run in which an artifact returns or traps, the new variables have values that make the facts and the definitions true.

mod aliases;
mod cases;
mod examples;
mod guesses;
mod indices;
mod lengths;
mod liveness;
mod memories;
mod pair;
mod questions;
mod shaking;
mod spelling;
mod supplies;
mod turns;

use guard_core::Reason;
use guard_smt::{Decision, Effort, Entry, Goal, Op, Term, Terms};

use self::cases::Goals;
use self::examples::Examples;
use self::spelling::hard_words;
pub(crate) use self::turns::Recurrence;
use self::turns::{Parts, Turn, bind};
use super::touches::Touch;
use crate::run::Run;
use crate::state::State;

/// A loop may take this many turns more than its partner's last step and a remainder of nearly one step explain.
const SPARE_TURNS: usize = 3;

/// Opening the choices in addresses may make this many times as many accesses.
const MOST_CHOICES: usize = 4;

/// What is known of a stretch of both runs.
#[derive(Clone)]
pub(super) struct Stretch {
    pub facts: Term,
    /// The words that say where a vectorised loop ends, and where its accesses lie.
    control: Vec<Term>,
    /// The conditions that say which loops keep in step, and then which turn of each is its last.
    choices: Vec<Term>,
    /// Each side's accesses that are still to be matched.
    pub needs: [Vec<Touch>; 2],
    /// Each side's accesses that may match them.
    pub supplies: [Vec<Touch>; 2],
}

impl Default for Stretch {
    fn default() -> Self {
        Self {
            facts: Terms::TRUE,
            control: Vec::new(),
            choices: Vec::new(),
            needs: Default::default(),
            supplies: Default::default(),
        }
    }
}

impl Stretch {
    /// Adds `other`, for the runs in which `condition` holds.
    fn add(&mut self, terms: &mut Terms, condition: Term, other: Self) {
        let facts = terms.implies(condition, other.facts);
        self.facts = terms.and(self.facts, facts);
        self.control.extend(other.control);
        self.choices.extend(other.choices);
        let lists = self.needs.iter_mut().chain(&mut self.supplies);
        for (ours, theirs) in lists.zip(other.needs.into_iter().chain(other.supplies)) {
            ours.extend(
                theirs.into_iter().map(|touch| Touch { is_made: terms.and(condition, touch.is_made), ..touch }),
            );
        }
    }
}

/// What relating the loops in a stretch has shown.
pub(super) struct Related {
    /// The variables of the loops' last turns, with their values.
    pub definitions: Vec<(Term, Term)>,
    pub stretch: Stretch,
}

struct Product<'a, 'r> {
    run: &'a mut Run<'r>,
    start: &'a State,
    effort: Effort,
    examples: &'a Examples,
}

impl Run<'_> {
    /// Relates the `loops` of two artifacts, which make `touches` outside them. Only the variables on which
    /// `results` depend are given values. On failure nothing is filed.
    pub(super) fn relate_loops(
        &mut self,
        loops: [Vec<Recurrence>; 2],
        touches: [Vec<Touch>; 2],
        results: Vec<Term>,
        start: &State,
        effort: Effort,
    ) -> Option<(Related, Examples)> {
        let (mut loops, mut touches) = (loops, touches);
        touches.rewrite(&mut self.alu.terms, &[]);
        liveness::drop_dead_variables(&self.alu.terms, &mut loops, [results, touches.terms()].concat());
        loops.rewrite(&mut self.alu.terms, &[]);
        let examples = Examples::new(self, start, &loops);
        let related = Product { run: self, start, effort, examples: &examples }.tentatively(|this| {
            // An induction over a recursion must hold for every input that `requires` admits.
            if this.run.hypothesis.is_none() {
                this.assume_arrays_fit(&loops);
            }
            this.relate(&[], loops, touches)
        })?;
        Some((related, examples))
    }

    /// Restates the entries on how the runs end, from `endings` on, and those on their results, from `first` on, with
    /// what is known of the loops' last turns.
    /// It also files that the runs in which both artifacts return need the same pages.
    pub(super) fn settle(
        &mut self,
        (related, examples): (Related, Examples),
        [endings, first]: [usize; 2],
        both_return: Term,
        start: &State,
        effort: Effort,
    ) {
        let Related { definitions, stretch } = related;
        let facts = stretch.facts;
        let mut conditions: Vec<Term> = self.ledger.entries()[endings..].iter().map(|entry| entry.condition).collect();
        conditions.push(both_return);
        conditions.rewrite(&mut self.alu.terms, &definitions);
        let ended: Vec<Term> =
            conditions.drain(..first - endings).map(|ending| self.alu.terms.and(facts, ending)).collect();
        let known = conditions.pop().map_or(facts, |both_return| self.alu.terms.and(facts, both_return));
        let goals = Goals { conditions, needs: stretch.needs.clone(), supplies: stretch.supplies.clone() };
        let mut product = Product { run: self, start, effort, examples: &examples };
        // The steps of each loop's own induction are about control too.
        let earlier = product.run.ledger.entries()[..endings].to_vec();
        let mut is_shown = |entry: &Entry<_, _>| {
            matches!(entry.goal, Goal::Lemma(_))
                && product.rules_out(&[], entry.condition, "a loop has its invariant").is_some()
        };
        let earlier: Vec<Term> =
            earlier.iter().map(|entry| if is_shown(entry) { Terms::FALSE } else { entry.condition }).collect();
        let mut restated = vec![Terms::FALSE; goals.conditions.len()];
        let mut faults: Vec<(Term, Reason)> = Vec::new();
        for (is_this, goals) in product.cases(known, goals, &stretch) {
            let [needs, supplies] =
                [goals.needs, goals.supplies].map(|both| both.map(|all| without_choices(product.terms(), all)));
            for (may_fault, reason) in product.lone_faults(&[is_this], &needs, &supplies) {
                faults.push((product.terms().and(is_this, may_fault), reason));
            }
            for (all, condition) in restated.iter_mut().zip(goals.conditions) {
                // Each case is far easier alone.
                let weaker = memories::differing_where_written(product.terms(), condition);
                if product
                    .rules_out(&[is_this], weaker, "the artifacts agree in one case of their loops' ends")
                    .is_some()
                {
                    continue;
                }
                let here = product.terms().and(is_this, condition);
                *all = product.terms().or(*all, here);
            }
        }
        let mut restated = earlier.into_iter().chain(ended).chain(restated);
        self.ledger.weaken(|entry| restated.next().unwrap_or(entry.condition));
        faults.into_iter().for_each(|(may_fault, reason)| self.cut_if(start, may_fault, reason));
    }
}

impl Product<'_, '_> {
    fn terms(&mut self) -> &mut Terms {
        &mut self.run.alu.terms
    }

    fn tentatively<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.run.cx.budget.check().ok()?;
        let trial = self.run.ledger.checkpoint();
        let result = work(self);
        if result.is_none() {
            self.run.ledger.roll_back(trial);
        }
        result
    }

    /// What is known of `turns`, whose inner loops are related and then replaced by their results.
    fn follow(&mut self, known: &[Term], turns: &mut [Vec<Turn>; 2]) -> Option<Stretch> {
        let inner =
            turns.each_mut().map(|turns| turns.iter_mut().flat_map(|turn| std::mem::take(&mut turn.inner)).collect());
        let touches = turns.each_ref().map(|turns| turns.iter().flat_map(|turn| turn.touches.clone()).collect());
        let Related { definitions, mut stretch } = self.relate(known, inner, touches)?;
        if !definitions.is_empty() {
            turns.rewrite(self.terms(), &definitions);
        }
        let mut addresses = hard_words(self.terms(), &[known, &turns.terms()].concat());
        addresses.extend(turns.iter().flatten().flat_map(|turn| &turn.touches).map(|touch| touch.address));
        let respellings = self.respellings(&[known, &[stretch.facts]].concat(), addresses, None);
        let terms = self.terms();
        if !respellings.is_empty() {
            turns.rewrite(terms, &respellings);
            stretch.needs.rewrite(terms, &respellings);
            stretch.supplies.rewrite(terms, &respellings);
        }
        for turn in turns.iter().flatten() {
            let is_real = turn.is_real(terms);
            stretch.facts = terms.and(stretch.facts, is_real);
        }
        Some(stretch)
    }

    /// The turns of `lp` from a state, if it must end soon where `known` holds. One step of the other side stands for
    /// `pace` of them.
    fn run_out(
        &mut self,
        known: &[Term],
        side: usize,
        lp: &Recurrence,
        (mut happens, mut state): (Term, Vec<Term>),
        pace: usize,
    ) -> Option<(Vec<Turn>, Stretch)> {
        let mut all = Vec::new();
        let mut undecided = 0;
        let mut stretch = Stretch::default();
        loop {
            let known = [known, &[stretch.facts]].concat();
            match self.decide(&known, happens) {
                Decision::Impossible(unsat) => {
                    self.run.rely(unsat, "a loop ends soon after its partner does");
                    return Some((all, stretch));
                }
                Decision::Possible(_) => {}
                Decision::Undecided(_) => undecided += 1,
            }
            if all.len() >= pace + SPARE_TURNS || undecided > 1 {
                return None;
            }
            let mut turns = [Vec::new(), Vec::new()];
            turns[side].push(lp.turn(self.terms(), happens, &state));
            let more = self.follow(&known, &mut turns)?;
            stretch.add(self.terms(), Terms::TRUE, more);
            let turn = turns[side].pop()?;
            happens = turn.goes_on(self.terms());
            state.clone_from(&turn.next);
            all.push(turn);
        }
    }

    /// Defines the results of `loops`, among which each side makes `touches`.
    fn relate(
        &mut self,
        known: &[Term],
        mut loops: [Vec<Recurrence>; 2],
        mut touches: [Vec<Touch>; 2],
    ) -> Option<Related> {
        let mut definitions = Vec::new();
        let mut stretch = Stretch::default();
        while loops.iter().any(|loops| !loops.is_empty()) {
            let known = [known, &[stretch.facts]].concat();
            let (defined, more) = self.relate_first(&known, &mut loops, &touches)?;
            let terms = self.terms();
            loops.rewrite(terms, &defined);
            touches.rewrite(terms, &defined);
            definitions.extend(defined);
            stretch.add(terms, Terms::TRUE, more);
        }
        let outside = Stretch { needs: touches.clone(), supplies: touches, ..Stretch::default() };
        stretch.add(self.terms(), Terms::TRUE, outside);
        Some(Related { definitions, stretch })
    }

    /// Takes at least one of `loops` that depends on none of the others, and defines the results of those taken.
    fn relate_first(
        &mut self,
        known: &[Term],
        loops: &mut [Vec<Recurrence>; 2],
        touches: &[Vec<Touch>; 2],
    ) -> Option<(Vec<(Term, Term)>, Stretch)> {
        let open: Vec<Term> = loops.iter().flatten().flat_map(Recurrence::own_variables).collect();
        let is_settled = |terms: &Terms, roots: &[Term], own: &[Term]| {
            terms.variables(roots).iter().all(|var| own.contains(var) || !open.contains(var))
        };
        let mut ready = Vec::new();
        for (side, loops) in loops.iter_mut().enumerate() {
            for (at, lp) in loops.iter_mut().enumerate() {
                if !is_settled(self.terms(), &lp.terms(), &lp.own_variables()) {
                    continue;
                }
                if self.rules_out(known, lp.entered, "a loop is not entered").is_some() {
                    loops.remove(at);
                    return Some(Default::default());
                }
                ready.push((side, at));
            }
        }
        ready.iter().for_each(|&(side, at)| self.widen_indices(known, &mut loops[side][at]));
        let mut earlier = touches.clone();
        for touches in &mut earlier {
            touches.retain(|touch| is_settled(&self.run.alu.terms, &[touch.is_made, touch.address], &[]));
        }

        let mut pairs = Vec::new();
        for &(_, ours) in ready.iter().filter(|place| place.0 == 0) {
            for &(_, theirs) in ready.iter().filter(|place| place.0 == 1) {
                let both = [&loops[0][ours], &loops[1][theirs]];
                let are_entered = self.terms().and(both[0].entered, both[1].entered);
                if self.rules_out(known, are_entered, "two loops are not both entered").is_none() {
                    pairs.extend(self.pair(known, both, &earlier).map(|pair| ([ours, theirs], pair)));
                }
            }
        }
        // A loop with no partner may find one later, if any other can be taken first.
        if !pairs.is_empty() {
            ready.retain(|&(side, at)| pairs.iter().any(|(places, _)| places[side] == at));
        }
        let mut stretch = Stretch::default();
        for (_, pair) in &pairs {
            stretch.add(self.terms(), pair.is_active, pair.stretch.clone());
        }
        let mut definitions = Vec::new();
        let mut has_taken = false;
        for &(side, at) in ready.iter().rev() {
            let own: Vec<_> = pairs.iter().filter(|(places, _)| places[side] == at).map(|(_, pair)| pair).collect();
            match self.tentatively(|this| this.last_turn(known, side, &loops[side][at], &own)) {
                Some((values, alone)) => {
                    definitions.extend(bind(&loops[side].remove(at).own_variables(), &values));
                    stretch.add(self.terms(), Terms::TRUE, alone);
                    has_taken = true;
                }
                None if own.is_empty() => {}
                None => return None,
            }
        }
        has_taken.then_some((definitions, stretch))
    }

    /// The values in the last turn of `lp`, and what is known of the runs in which it is in none of its `pairs`.
    fn last_turn(
        &mut self,
        known: &[Term],
        side: usize,
        lp: &Recurrence,
        pairs: &[&pair::Pair],
    ) -> Option<(Vec<Term>, Stretch)> {
        let is_paired = self.terms().any(pairs.iter().map(|pair| pair.is_active));
        let is_alone = self.terms().not(is_paired);
        let pace = pairs.iter().map(|pair| pair.last_turns[side].len()).max().unwrap_or(1);
        let start = (lp.entered, lp.first.clone());
        let (alone, short) = self.run_out(&[known, &[is_alone]].concat(), side, lp, start, pace)?;
        let terms = self.terms();
        let mut stretch = Stretch::default();
        stretch.add(terms, is_alone, short);
        // A load that the other side makes before its loop may be one of this side's first turn.
        stretch.supplies[side].extend(lp.turn(terms, lp.entered, &lp.first).touches);

        let cases = pairs.iter().map(|pair| (pair.is_active, &pair.last_turns[side])).chain([(is_alone, &alone)]);
        stretch.choices.extend(
            cases
                .clone()
                .flat_map(|(is_this, turns)| [is_this].into_iter().chain(turns.iter().map(|turn| turn.repeats))),
        );
        stretch.choices.retain(|&choice| terms.as_bool(choice).is_none());
        let mut values: Option<Vec<Term>> = None;
        for (is_this, turns) in cases.rev() {
            let mut last: Option<Vec<Term>> = None;
            for turn in turns.iter().rev() {
                last = Some(
                    last.map_or_else(|| turn.values.clone(), |later| choose(terms, turn.repeats, &later, &turn.values)),
                );
            }
            values = match (last, values) {
                (Some(last), Some(other)) => Some(choose(terms, is_this, &last, &other)),
                (last, other) => last.or(other),
            };
        }
        stretch.choices.rewrite(terms, &[]);
        Some((values?, stretch))
    }
}

/// `touches`, with one for each outcome of a choice in an address, as that of a loop's last turn.
fn without_choices(terms: &mut Terms, mut touches: Vec<Touch>) -> Vec<Touch> {
    let most = touches.len() * MOST_CHOICES;
    let mut plain = Vec::new();
    while let Some(touch) = touches.pop() {
        let choice = terms.parts_of(&[touch.address]).into_iter().rfind(|&part| terms.op(part) == Op::Ite);
        let Some(choice) = choice.filter(|_| plain.len() + touches.len() < most) else {
            plain.push(touch);
            continue;
        };
        let args = terms.args(choice);
        for (condition, branch) in [(args[0], args[1]), (terms.not(args[0]), args[2])] {
            let mut address = touch.address;
            address.rewrite(terms, &[(choice, branch)]);
            touches.push(Touch { is_made: terms.and(touch.is_made, condition), address, ..touch });
        }
    }
    plain
}

fn choose(terms: &mut Terms, condition: Term, yes: &[Term], no: &[Term]) -> Vec<Term> {
    yes.iter().zip(no).map(|(&yes, &no)| terms.ite(condition, yes, no)).collect()
}

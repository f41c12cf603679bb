//! The ways in which loops end, one at a time.
//!
//! The last turn is one of several, and a vectorised loop's remainder is a tree of tests on the count, and each side spells the same addresses in its own way. So the runs are
//! parted by the outcomes of those tests. Within one case most words of control are a constant apart, and once they are
//! written so, both sides are the same terms. A model only suggests the outcomes: where it could be another, that is a case too.

use guard_smt::{Decision, Effort, Evaluator, Model, Op, Sort, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::questions::conjuncts;
use super::spelling::{addresses_in, hard_words};
use super::turns::Parts;
use super::{Product, Stretch};

use crate::equivalence::touches::Touch;

/// There is a case for each remainder of the widest vector, with and without a whole step, and with aliasing.
const MOST_CASES: usize = 400;

/// The runs are also parted by this many of the choices within addresses.
const MOST_ADDRESS_CHOICES: usize = 3;

const EMPTY: &str = "no run is in this case of a loop's end";

/// What is left to show of some runs.
#[derive(Clone, Default)]
pub(super) struct Goals {
    pub conditions: Vec<Term>,
    pub needs: [Vec<Touch>; 2],
    pub supplies: [Vec<Touch>; 2],
}

impl Parts for Goals {
    fn parts<'a>(&'a mut self, found: &mut Vec<&'a mut Term>) {
        let Self { conditions, needs, supplies } = self;
        conditions.parts(found);
        needs.parts(found);
        supplies.parts(found);
    }
}

/// The runs that take the same turns as one model does.
struct Case<'a> {
    model: &'a Model,
    /// The terms that depend on nothing but the words of control.
    control: &'a FxHashSet<Term>,
    /// The tests that those runs pass.
    tests: Vec<Term>,
    images: FxHashMap<Term, Term>,
}

impl Case<'_> {
    /// `root` with each test of control decided, but for those in a branch that is not taken.
    fn specialised(&mut self, terms: &mut Terms, root: Term) -> Term {
        let mut pending = vec![root];
        while let Some(&term) = pending.last() {
            let mut args = terms.args(term);
            let image = if self.images.contains_key(&term) {
                pending.pop();
                continue;
            } else if terms.sort(term) == Sort::Bool && self.control.contains(&term) {
                let holds = Evaluator::new(terms, self.model).holds(term);
                self.tests.push(if holds { term } else { terms.not(term) });
                terms.bool(holds)
            } else {
                let op = terms.op(term);
                let first = args.first().and_then(|first| self.images.get(first)).and_then(|&it| terms.as_bool(it));
                let needed = match (op, first) {
                    (Op::Ite, Some(is_taken)) => &args[2 - usize::from(is_taken)..][..1],
                    (Op::And, Some(false)) | (Op::Or, Some(true)) => &args[..1],
                    _ => &args[..],
                };
                if let Some(&part) = needed.iter().find(|part| !self.images.contains_key(part)) {
                    pending.push(part);
                    continue;
                }
                if needed.len() < args.len() {
                    self.images[&needed[0]]
                } else {
                    args.iter_mut().for_each(|arg| *arg = self.images[arg]);
                    if args.is_empty() { term } else { terms.apply(op, &args).simplified() }
                }
            };
            self.images.insert(term, image);
        }
        self.images[&root]
    }

    fn goals(&mut self, terms: &mut Terms, mut goals: Goals) -> Goals {
        for touches in goals.needs.iter_mut().chain(&mut goals.supplies) {
            touches.retain_mut(|touch| {
                touch.is_made = self.specialised(terms, touch.is_made);
                touch.is_made != Terms::FALSE
            });
            touches.iter_mut().for_each(|touch| touch.address = self.specialised(terms, touch.address));
        }
        goals.conditions.iter_mut().for_each(|condition| *condition = self.specialised(terms, *condition));
        goals.rewrite(terms, &[]);
        goals
    }
}

/// The parts of `roots` that depend on nothing but `variables`.
fn functions_of(terms: &Terms, roots: &[Term], variables: &[Term]) -> FxHashSet<Term> {
    let mut found = FxHashSet::default();
    for part in terms.parts_of(roots) {
        let is_free = matches!(terms.op(part), Op::Var(_)) && !variables.contains(&part);
        if !is_free && terms.args(part).iter().all(|arg| found.contains(arg)) {
            found.insert(part);
        }
    }
    found
}

impl Product<'_, '_> {
    /// Cases that cover the runs of `stretch` in which `known` holds: what is known in each, and what `goals` come to.
    pub(super) fn cases(&mut self, known: Term, mut goals: Goals, stretch: &Stretch) -> Vec<(Term, Goals)> {
        let terms = self.terms();
        let addresses = addresses_in(terms, &goals.terms());
        let in_addresses = terms.parts_of(&addresses).into_iter().filter(|&part| terms.op(part) == Op::Ite);
        let mut choices = stretch.choices.clone();
        choices.extend(in_addresses.map(|choice| terms.args(choice)[0]).take(MOST_ADDRESS_CHOICES));
        let whole = Branch { facts: vec![known], choices, goals };
        let cases = self.tentatively(|this| this.find_cases(whole.clone(), &stretch.control));
        cases.unwrap_or_else(|| vec![(known, whole.goals)])
    }

    fn find_cases(&mut self, whole: Branch, variables: &[Term]) -> Option<Vec<(Term, Goals)>> {
        let mut cases = Vec::new();
        let mut pending = vec![whole];
        while let Some(mut branch) = pending.pop() {
            if cases.len() + pending.len() > MOST_CASES || self.run.cx.budget.check().is_err() {
                return None;
            }
            if let Some(choice) = branch.next_choice(self.terms()) {
                for outcome in [true, false] {
                    let side = branch.where_it_is(self.terms(), choice, outcome);
                    pending.extend((!self.is_plainly_empty(&side.facts)).then_some(side));
                }
                continue;
            }
            let model = match self.ask(&self.control_facts(&branch.facts), Effort::Quick) {
                Decision::Possible(model) => Some(model),
                Decision::Undecided(_) => None,
                Decision::Impossible(unsat) => {
                    self.run.rely(unsat, EMPTY);
                    continue;
                }
            };
            if let Some(model) = model.as_ref().filter(|_| !variables.is_empty()) {
                pending.extend(self.specialise(&mut branch, model, variables));
            }
            let Branch { mut facts, choices: _, mut goals } = branch;
            let settled = outcomes(self.terms(), &facts);
            goals.rewrite(self.terms(), &settled);
            let words = words_to_respell(self.terms(), &facts, &mut goals, variables);
            let known = facts.clone();
            let replacements = self.respellings(&known, words, model.as_ref());
            goals.rewrite(self.terms(), &replacements);
            self.rewrite_facts(&known, &mut facts, &replacements);
            let shortcuts = self.reads_past_stores(&known, &goals.terms());
            if !shortcuts.is_empty() {
                goals.rewrite(self.terms(), &shortcuts);
            }
            cases.push((self.terms().all(facts), goals));
        }
        Some(cases)
    }

    fn is_plainly_empty(&mut self, facts: &[Term]) -> bool {
        let unsat = self.ask(&self.control_facts(facts), Effort::Cheap).unsat();
        let unsat = unsat.or_else(|| self.ask(&self.run.ledger.facts(facts), Effort::Minimal).unsat());
        unsat.map(|unsat| self.run.rely(unsat, EMPTY)).is_some()
    }

    /// Narrows `branch` to the runs that pass its tests of control as `model` does, and gives branches for the others.
    fn specialise(&mut self, branch: &mut Branch, model: &Model, variables: &[Term]) -> Vec<Branch> {
        let control = functions_of(self.terms(), &branch.goals.terms(), variables);
        let mut case = Case { model, control: &control, tests: Vec::new(), images: FxHashMap::default() };
        let special = case.goals(self.terms(), branch.goals.clone());
        let mut known = self.control_facts(&branch.facts);
        let mut others = Vec::new();
        for test in case.tests.into_iter().flat_map(|test| conjuncts(&self.run.alu.terms, &[test])).collect::<Vec<_>>()
        {
            if test == Terms::TRUE || known.contains(&test) {
                continue;
            }
            let fails = self.terms().not(test);
            match self.ask(&[&known[..], &[fails]].concat(), Effort::Quick).unsat() {
                Some(unsat) => self.run.rely(unsat, EMPTY),
                None => {
                    others.push(Branch { facts: [&branch.facts[..], &[fails]].concat(), ..branch.clone() });
                    branch.facts.push(test);
                    known.push(test);
                }
            }
        }
        branch.goals = special;
        others
    }
}

/// Some of the runs, and what is left to show of them.
#[derive(Clone)]
struct Branch {
    facts: Vec<Term>,
    /// The conditions by which they are still to be parted.
    choices: Vec<Term>,
    goals: Goals,
}

impl Branch {
    /// The first choice that still makes a difference.
    fn next_choice(&mut self, terms: &Terms) -> Option<Term> {
        self.choices.first()?;
        let parts: FxHashSet<Term> = terms.parts_of(&self.goals.terms()).into_iter().collect();
        let positive = |&choice: &Term| if terms.op(choice) == Op::Not { terms.args(choice)[0] } else { choice };
        let is_open = |choice: &Term| terms.as_bool(*choice).is_none() && parts.contains(choice);
        let at = self.choices.iter().map(positive).position(|choice| is_open(&choice))?;
        Some(positive(&self.choices.remove(at)))
    }

    fn where_it_is(&self, terms: &mut Terms, choice: Term, outcome: bool) -> Self {
        let mut side = self.clone();
        let decided = [(choice, terms.bool(outcome))];
        side.facts.rewrite(terms, &decided);
        side.choices.rewrite(terms, &decided);
        side.goals.rewrite(terms, &decided);
        for touches in side.goals.needs.iter_mut().chain(&mut side.goals.supplies) {
            touches.retain(|touch| touch.is_made != Terms::FALSE);
        }
        side.facts.push(if outcome { choice } else { terms.not(choice) });
        side
    }
}

/// Each test whose outcome is one of `facts`, with that outcome.
fn outcomes(terms: &Terms, facts: &[Term]) -> Vec<(Term, Term)> {
    let outcome =
        |fact: Term| if terms.op(fact) == Op::Not { (terms.args(fact)[0], Terms::FALSE) } else { (fact, Terms::TRUE) };
    conjuncts(terms, facts).into_iter().map(outcome).collect()
}

/// The addresses in `facts` and `goals`, and the words of control that the data of `goals` depends on.
fn words_to_respell(terms: &Terms, facts: &[Term], goals: &mut Goals, variables: &[Term]) -> Vec<Term> {
    let roots = goals.terms();
    let control = functions_of(terms, &roots, variables);
    let users = terms.parts_of(&roots).into_iter().filter(|part| !control.contains(part));
    let mut words: Vec<Term> = users.flat_map(|user| terms.args(user)).chain(roots.iter().copied()).collect();
    words.retain(|word| control.contains(word) && (8..=u64::BITS).contains(&terms.width(*word)));
    words.extend(hard_words(terms, &[facts, &roots].concat()));
    words.extend(goals.needs.iter().chain(&goals.supplies).flatten().map(|touch| touch.address));
    words
}

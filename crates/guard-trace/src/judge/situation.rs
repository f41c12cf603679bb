//! A statement that does not follow, and the tests of it that the table of rules is made of.

use super::derivation::Statement;
use super::facts::Group;
use super::likeness::is_another_form;
use super::premises::is_condition;
use super::{Judge, Mark, Note};
use crate::kernel::algebra::{Branch, Entailment};
use crate::kernel::expr::{Expr, Formula, Op, Rel};
use crate::read::{Join, Tok, cues};

/// After this many words, "so" draws on them, and not on the formula before them.
const LONGEST_LINK: usize = 16;

pub(super) fn is_equation(formula: &Formula) -> bool {
    formula.relations().iter().all(|relation| relation.1 == Rel::Eq)
}

pub(super) fn is_isolated(formula: &Formula) -> bool {
    formula.relations().iter().all(|(left, _, right)| matches!(left, Expr::Var(_)) && right.vars().is_empty())
}

/// Whether it only gives numbers to names, as `a = b = 4` does.
fn gives_values(formula: &Formula) -> bool {
    let is_plain = |side: &Expr| matches!(side, Expr::Var(_)) || side.vars().is_empty();
    !matches!(formula, Formula::Any(_))
        && formula.relations().iter().all(|(left, rel, right)| *rel == Rel::Eq && is_plain(left) && is_plain(right))
}

pub(super) struct Situation<'a> {
    pub statement: &'a Statement<'a>,
    /// What it says, over variables.
    pub formula: &'a Formula,
    /// The premises that bear on it, and how it stands to them.
    pub group: &'a Group,
    pub entailment: &'a Entailment,
    /// The statement before, if that has the same variables, and how this one stands to it alone.
    pub previous: Option<Formula>,
    pub locally: Option<Entailment>,
    /// The place of an earlier statement with several cases, of which it is one.
    pub case_of: Option<usize>,
    /// It has a variable that nothing was said of.
    pub is_new: bool,
    /// It repeats the question.
    pub is_given: bool,
    /// Its words make it the writer's choice.
    pub is_chosen: bool,
    /// The premises are the question's equations, and the question says nothing else.
    pub is_from_problem: bool,
    /// Each of its variables was given a value.
    pub is_valued: bool,
    pub is_equation: bool,
    /// It is an equation that holds only where a premise is on the edge of holding, or of being defined.
    pub is_boundary: bool,
    /// It has a word or a call for a variable.
    pub has_phrase: bool,
    /// It was surely read as it was meant, and is false at a point by more than rounding.
    pub is_firm: bool,
    /// It is firm, and no word makes it a choice or turns to another subject.
    pub may_be_error: bool,
}

impl Situation<'_> {
    pub fn contradicts(&self) -> bool {
        self.entailment.never
    }

    /// It may be a candidate that the question later rules out.
    pub fn agrees_locally(&self) -> bool {
        self.locally.as_ref().is_some_and(|local| !local.never)
    }

    /// Whether it is the next step from the statement before, and cannot hold together with that.
    pub fn contradicts_line_before(&self) -> bool {
        let (Some(previous), Some(Entailment { never: true, .. })) = (&self.previous, &self.locally) else {
            return false;
        };
        let chain = self.statement.chain;
        // After a solution or a curve, an equation with no word of derivation starts on something else.
        let is_another_curve = matches!(
            (previous, self.formula),
            (Formula::Rel(Expr::Var(a), _, old), Formula::Rel(Expr::Var(b), _, new)) if a == b && old.leaves() <= new.leaves()
        );
        let is_next = chain.join != Join::And && !is_isolated(previous) && !is_another_curve;
        let is_case = chain.before & cues::SUPPOSES != 0 || chain.rels.len() > 1 || self.group.premises.len() > 1;
        (is_next || self.statement.has(cues::DERIVES))
            && is_equation(previous) == self.is_equation
            && (self.is_equation || !is_case)
    }

    /// In "Monday - 3 + 4 = 8" the word may be a heading.
    pub fn may_have_heading(&self) -> bool {
        let is_mixed = |side: &Expr| side.leaves() > side.vars().len() && side.has(|op| op == Op::Neg);
        self.formula.relations().iter().any(|(left, _, right)| {
            (is_mixed(left) && left.leaves() > 2 && right.vars().is_empty() && right.leaves() == 1)
                || (is_mixed(right) && left.vars().is_empty())
        })
    }

    /// Whether words near it rule some solutions out, or it follows from the statement before.
    fn is_restricted(&self) -> bool {
        let chain = self.statement.chain;
        (chain.before | chain.after | chain.later) & cues::RESTRICTS != 0
            || chain.before & cues::SUPPOSES != 0 && !self.statement.has(cues::DERIVES)
            || self.locally.as_ref().is_some_and(|local| local.always)
    }
}

impl Judge<'_> {
    /// Whether it is said of all real numbers, in so many words.
    pub(super) fn is_universal(&self, it: &Situation<'_>) -> bool {
        let chain = it.statement.chain;
        let lead = self.lead_in(chain);
        let is_said = ["for all real", "for every real", "for any real"].iter().any(|words| lead.contains(words));
        let is_hedged =
            (chain.before | chain.after) & (cues::SUPPOSES | cues::SETS_UP | cues::RESTRICTS | cues::DENIES) != 0;
        is_said
            && !is_hedged
            && it.group.premises.is_empty()
            && it.formula.vars().len() == 1
            && !it.has_phrase
            && it.formula.domain().is_empty()
            && !is_isolated(it.formula)
            && !self.problem.is_given
    }

    /// Whether it is offered as given, and goes against what the question gives.
    pub(super) fn miscopies_problem(&mut self, it: &Situation<'_>) -> bool {
        if let Some((var, _)) = it.formula.assignment() {
            let mut given = self.problem.premises.iter().filter(|given| given.vars().contains(&var));
            let is_only_value = given.next().is_some_and(|it| gives_values(it)) && given.next().is_none();
            return is_only_value && it.contradicts() && it.is_chosen;
        }
        if it.statement.is_supposed() {
            return false;
        }
        let is_all_given = it.group.premises.iter().all(|used| self.problem.premises.contains(used));
        let is_altered = |given: &Formula| matches!((given, it.formula), (Formula::Rel(a, Rel::Eq, b), Formula::Rel(c, Rel::Eq, d)) if a == c && a.leaves() > 1 && b != d);
        it.is_chosen && it.contradicts() && (self.problem.is_pure || is_all_given && !it.group.premises.is_empty())
            || it.statement.chain.before & cues::SETS_UP != 0
                && self.problem.premises.iter().any(|given| is_altered(given))
    }

    /// Whether it chooses something that the equation in hand rules out, with no word that makes it a trial.
    pub(super) fn departs_from_solution(&self, it: &Situation<'_>) -> bool {
        let statement = it.statement;
        let Some((var, _)) = it.formula.assignment() else {
            let has_cases =
                self.facts.splits.first().is_some_and(|split| split.formula.vars() == statement.formula.vars());
            return has_cases && it.group.is_solved() && self.lead_in(statement.chain).contains("case");
        };
        let is_equation_for_it = |premise: &Formula| premise.assignment().is_none() && premise.vars() == [var];
        let is_solved = it.group.branches.len() == 1
            && it.group.is_solved()
            && it.group.premises.iter().all(|premise| is_equation_for_it(premise));
        let is_trial = statement.has(cues::SWITCHES) || statement.is_supposed() && !statement.has(cues::DERIVES);
        statement.has(cues::SUBSTITUTES) && self.facts.derived.contains(&var) || is_solved && !is_trial
    }

    fn words_since_previous(&self, statement: &Statement<'_>) -> usize {
        let end = statement.chain.sides[0].range.start;
        self.facts.previous.as_ref().map_or(0, |previous| self.tokens_in(&(previous.1.end..end)).len())
    }

    /// Whether it sets up the opposite of a premise that nothing has been derived from, and not as another case.
    pub(super) fn replaces_unused_premise(&self, it: &Situation<'_>) -> bool {
        let is_premise = |note: &Note| matches!(&note.mark, Mark::Premise(Some(premise)) if it.group.premises.iter().any(|known| **known == *premise));
        it.contradicts()
            && !it.statement.is_supposed()
            && !it.statement.has(cues::SHIFTS | cues::SUBSTITUTES)
            && self.notes.last().is_some_and(is_premise)
            && self.words_since_previous(it.statement) < 3
            && it.statement.chain.join == Join::Apart
    }

    /// Whether it is said to hold for all values, and its sides differ only in form.
    pub(super) fn is_offered_as_law(&self, it: &Situation<'_>) -> bool {
        let Formula::Rel(left, Rel::Eq, right) = it.formula else { return false };
        let tail = self.follow_up(it.statement.chain);
        let is_general = ["for all", "for every", "for any"].iter().any(|words| tail.starts_with(words));
        is_general && !it.has_phrase && left.sorted_vars() == right.sorted_vars() && left.vars().len() > 1
    }

    /// Whether it and the statement before may be two equations of a system that is not linear, as the sum and the
    /// product of two roots are. Those may be complex.
    pub(super) fn may_have_complex_solutions(&mut self, it: &Situation<'_>) -> bool {
        let is_linear = self.is_linear(it.formula);
        let is_unlike = it.previous.as_ref().is_some_and(|previous| self.is_linear(previous) != is_linear);
        let is_product = !is_linear && it.group.branches.iter().any(|branch| !branch.open.is_empty());
        it.formula.vars().len() > 1 && (is_unlike || is_product)
    }

    /// Whether no number stands between it and the statement before.
    fn is_adjacent(&self, it: &Situation<'_>) -> bool {
        let start = it.statement.chain.sides[0].range.start;
        let between = self.facts.previous.as_ref().map(|previous| self.tokens_in(&(previous.1.end..start)));
        between.is_some_and(|between| between.iter().all(|token| token.kind != Tok::Num))
    }

    /// Whether it works out, or puts in, the values that were just given.
    pub(super) fn misuses_values(&self, it: &Situation<'_>) -> bool {
        let Situation { statement, group, formula, .. } = *it;
        let is_derived = statement.has(cues::DERIVES);
        let is_meant = match (it.previous.as_ref().and_then(Formula::assignment), formula.assignment(), formula) {
            (Some((_, old)), Some((_, new)), _) => {
                let is_simpler = old.leaves() > new.leaves() || old.literal().is_none() && new.literal().is_some();
                is_simpler
                    && self.is_adjacent(it)
                    && !new.is_part_of(old)
                    && (statement.chain.join != Join::And || is_derived)
            }
            (old, None, Formula::Rel(left, Rel::Eq, right)) if right.vars().is_empty() => {
                let is_unchanged = formula.vars().iter().all(|&var| self.names.is_first_use(var));
                let is_filled_in = is_unchanged && right.leaves() >= left.leaves() && left.leaves() > 1;
                let is_asked = self.problem.vars.len() == group.premises.len()
                    && formula.vars().iter().all(|var| self.problem.vars.contains(var));
                statement.is_continued && is_unchanged
                    || is_filled_in && (is_asked || is_derived)
                    || is_derived && old.is_some() && self.is_adjacent(it) && group.premises.len() == 1
            }
            _ => false,
        };
        is_meant
            && !it.is_from_problem
            && !group.is_tentative
            && !formula.vars().iter().any(|&var| self.names.name(var).contains('('))
    }

    /// Whether it is said to follow from equations that were surely read, and have no cases.
    pub(super) fn is_from_system(&mut self, it: &Situation<'_>) -> bool {
        let is_periodic =
            it.formula.vars().len() > 1 && it.formula.relations().iter().any(|part| part.2.has(|op| op == Op::Pi));
        it.statement.has(cues::DERIVES)
            && it.is_equation
            && !it.group.is_tentative
            && !is_periodic
            && !it.group.premises.is_empty()
            && it.group.premises.iter().all(|premise| is_equation(premise) && self.is_linear(premise))
    }

    /// Whether it holds of only some of the solutions that the question asks for.
    pub(super) fn loses_solutions(&mut self, it: &Situation<'_>) -> bool {
        let (chain, Some(point)) = (it.statement.chain, &it.entailment.exception) else { return false };
        let premises = &it.group.premises;
        !it.is_restricted()
            && match (it.is_equation, it.group.is_solved()) {
                (true, true) => !self.problem.is_open_ended && !self.is_taken_up_later(point, chain),
                (true, false) => {
                    premises.iter().all(|premise| is_equation(premise))
                        && (it.statement.has(cues::DERIVES) || it.previous.is_some())
                }
                (false, is_solved) => {
                    premises.iter().all(|premise| !is_equation(premise) && self.is_linear(premise))
                        || !self.is_taken_up_later(point, chain) && chain.before & cues::SUPPOSES == 0 && !is_solved
                }
            }
    }

    /// Whether it is the line before, wrongly rearranged.
    pub(super) fn is_slip(&mut self, it: &Situation<'_>) -> bool {
        let Situation { statement, group, formula, .. } = *it;
        let (Some(previous), Some(point), false) = (&it.previous, &it.entailment.exception, it.is_restricted()) else {
            return false;
        };
        if !it.is_equation {
            let is_step = matches!(&group.premises[..], [only] if !is_equation(only) && self.is_linear(only));
            return is_step
                && self.is_polynomial(formula, 8)
                && !is_isolated(previous)
                && statement.chain.join != Join::And
                && self.fails_at_whole(group, formula, point);
        }
        let is_told = statement.has(cues::MANIPULATES) && !statement.has(cues::SUBSTITUTES);
        let is_certain = !group.is_solved()
            && !group.is_tentative
            && group.premises.len() <= 2
            && group.premises.iter().all(|premise| is_equation(premise));
        // A product such as `vt = 120` is seldom rearranged, and often one equation of a system.
        is_certain
            && group.branches.iter().all(|branch| branch.open.is_empty())
            && is_equation(previous)
            && [previous, formula].iter().all(|formula| self.is_polynomial(formula, 8))
            && ((statement.chain.before & cues::DERIVES != 0
                && statement.chain.join != Join::And
                && self.echoes(previous, formula))
                || (is_told && self.is_linear(previous) == self.is_linear(formula) && formula.vars().len() > 1))
    }

    /// Whether `formula` holds only where an inequality of `group` is an equality, or a premise has a pole or a corner.
    pub(super) fn is_boundary(&mut self, statement: &Statement<'_>, formula: &Formula, group: &Group) -> bool {
        let mut edges = Vec::new();
        for premise in group.premises.iter().filter(|_| is_equation(formula) && formula.vars().len() == 1) {
            for (left, _, right) in premise.relations().into_iter().filter(|_| !statement.has(cues::DERIVES)) {
                let mut note_corner = |part: &Expr| {
                    if let Expr::Op(Op::Abs, args) = part {
                        edges.push(Formula::equal(args[0].clone(), Expr::number(0)));
                    }
                };
                [left, right].iter().for_each(|side| side.visit(&mut note_corner));
            }
            // A root that an equation is rearranged into is extraneous, and no restriction.
            let domain = if statement.has(cues::MANIPULATES) { Vec::new() } else { premise.domain() };
            for condition in domain.iter().chain([&**premise]) {
                let bounds = condition.relations().into_iter().filter(|part| !matches!(part.1, Rel::Eq | Rel::Approx));
                edges.extend(bounds.map(|(left, _, right)| Formula::equal(left.clone(), right.clone())));
            }
        }
        !edges.is_empty()
            && self.algebra.assume(vec![Branch::default()], formula).is_ok_and(|branches| {
                let edges = Formula::Any(edges);
                !branches.is_empty() && self.algebra.entails(&branches, &edges).always
            })
    }

    /// Whether the words before it say that it is where an inequality changes.
    pub(super) fn announces_boundary(&mut self, it: &Situation<'_>) -> bool {
        let lead = self.lead_in_sentence(it.statement.chain);
        let has = |words: &[&str]| words.iter().any(|word| lead.contains(word));
        has(&["critical", "zero", "boundary"]) || has(&["solv", "root", "equation"]) && !self.is_linear(it.formula)
    }

    /// Whether it gives a value or a formula to a quantity that is named in words.
    pub(super) fn names_quantity(&self, it: &Situation<'_>) -> bool {
        let (vars, statement) = (it.formula.vars(), it.statement);
        let is_words = |name: &str| name.starts_with(|c: char| c.is_ascii_lowercase()) && !name.contains(['(', '_']);
        let is_unfinished = |(previous, _): &(Formula, _)| matches!(previous, Formula::Rel(Expr::Var(name), _, value) if vars == [*name] && value.literal().is_none());
        let is_fresh = match it.contradicts() {
            true => {
                it.formula
                    .assignment()
                    .is_some_and(|(_, value)| value.leaves() > 1 || self.words_since_previous(statement) > 0)
                    && it.is_valued
                    && !statement.is_continued
                    && !self.facts.previous.as_ref().is_some_and(is_unfinished)
            }
            false => {
                it.formula.assignment().is_some()
                    || !statement.has(cues::MANIPULATES)
                    || statement.has(cues::SUBSTITUTES)
                    || statement.is_continued
            }
        };
        it.has_phrase && is_fresh && vars.iter().all(|&var| is_words(self.names.name(var)))
    }

    /// A law of trigonometry that is stated and never solved is meant for every value.
    pub(super) fn looks_like_law(&self, it: &Situation<'_>) -> bool {
        let has_terms = it
            .formula
            .relations()
            .iter()
            .any(|part| part.0.has(|op| op == Op::Add) && part.0.has(Op::is_trigonometric));
        let is_solved = self.facts.is_used_later(&it.statement.formula.vars(), it.statement.chain.sides[1].range.start);
        has_terms && !self.problem.is_given && !is_solved
    }

    /// Whether its words, or its likeness to the statement before, offer it as a consequence.
    pub(super) fn ought_to_follow(&mut self, it: &Situation<'_>) -> bool {
        let Situation { statement, formula, .. } = *it;
        let is_named = |formula: &Formula| matches!(formula, Formula::Rel(Expr::Var(_), ..));
        let is_rearranged =
            self.previous_about(&formula.vars()).filter(|_| !statement.is_continued).is_some_and(|previous| {
                let is_next = statement.chain.join != Join::And;
                let is_at_once =
                    statement.has(cues::MANIPULATES) || self.words_since_previous(statement) < LONGEST_LINK;
                is_at_once && statement.has(cues::DERIVES)
                    || is_next
                        && (is_at_once && is_named(formula) && !is_named(&previous)
                            || is_another_form(&previous, formula))
                    || self.echoes(&previous, formula)
                    || self.differ_in_one_term(&previous, formula)
            });
        let leaves = formula.assignment().map(|(_, value)| value.leaves());
        let is_concluded =
            statement.has(cues::DERIVES) && leaves == Some(1) && self.continues_previous(statement, formula);
        let is_told = is_concluded || statement.has(cues::MANIPULATES) && !statement.is_continued;
        let is_substituted = statement.has(cues::SUBSTITUTES) && leaves.is_some_and(|leaves| leaves > 1);
        is_told && !is_substituted || is_rearranged || it.group.is_solved()
    }

    /// Whether it keeps the solutions that its words, or the question, ask for.
    pub(super) fn narrows(&mut self, it: &Situation<'_>) -> bool {
        let statement = it.statement;
        // In "dividing by a negative number", the word restricts no solution.
        statement.has(cues::RESTRICTS) && (it.is_equation || !statement.has(cues::MANIPULATES))
            || !statement.has(cues::DERIVES) && is_condition(it.formula)
            || statement.chain.is_chosen && statement.has(cues::SUBSTITUTES)
            || self.takes_a_size(it)
    }

    /// Whether it takes the positive one of several solutions, where the text is about sizes.
    pub(super) fn takes_a_size(&mut self, it: &Situation<'_>) -> bool {
        let start = it.statement.chain.sides[0].range.start;
        let around = self.tokens_in(&(start.saturating_sub(400)..start));
        let is_about_sizes =
            self.problem.is_about_sizes || around.iter().any(|token| token.cues() & cues::MEASURES != 0);
        let Some((var, _)) = it.formula.assignment().filter(|_| is_about_sizes && !self.problem.is_pure) else {
            return false;
        };
        let positive = Formula::Rel(Expr::Var(var), Rel::Gt, Expr::number(0));
        let branches = self.algebra.assume(it.group.branches.clone(), &positive).unwrap_or_default();
        !branches.is_empty() && self.algebra.entails(&branches, it.formula).always
    }
}

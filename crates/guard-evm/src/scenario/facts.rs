//! Guesses at what holds between transactions. Only those that are shown to be inductive are used.

use guard_smt::{Op, Term, Terms, UBig};

use crate::opcode as op;
use crate::run::Run;
use crate::state::{Account, State, World};
use crate::store::Change;
use crate::sums::Family;
use crate::words::Words;

/// At most so many quantities are compared with each other, so many are added up, and each gets so many bounds.
const MOST_QUANTITIES: usize = 20;
const MOST_ADDED: usize = 7;
const MOST_BOUNDS: usize = 6;

/// A number in a world.
#[derive(Clone, Debug, PartialEq)]
enum Quantity {
    /// So many bits of a slot, from one of them up.
    Field {
        account: Account,
        slot: Term,
        low: u32,
        width: u32,
    },
    Sum(Account, Family),
    Balance(Term),
    /// What an opcode reads from the block.
    Block(u8),
    /// A word that no move changes.
    Fixed(Term),
}

#[derive(Clone, Debug, PartialEq)]
enum Relation {
    AtMost,
    /// If the first is zero, so is the second.
    ZeroOnlyWith,
    /// They are not both other than zero.
    Exclusive,
    /// The first two add up to the third.
    AddsUp,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fact(Relation, Vec<Quantity>);

impl Quantity {
    /// It is a word, or an integer for a sum.
    fn value(&self, run: &mut Run<'_>, world: &World) -> Term {
        match self {
            &Self::Field { account, slot, low, width } => {
                let word = run.load(world.storage_of(account), slot);
                let bits = run.terms.extract(word, low + width - 1, low);
                run.terms.widen(bits)
            }
            Self::Sum(account, family) => run.sum(world.storage_of(*account), family),
            Self::Balance(address) => run.load(&world.balances, *address),
            Self::Block(opcode) => run.block(world, *opcode).unwrap_or_else(|| run.terms.word(0u8)),
            Self::Fixed(word) => *word,
        }
    }
}

/// Whether each of `facts` holds in `world`.
pub(super) fn evaluate(run: &mut Run<'_>, facts: &[Fact], world: &World) -> Vec<Term> {
    let mut values: Vec<(&Quantity, Term)> = Vec::new();
    let mut truths = Vec::new();
    for Fact(relation, quantities) in facts {
        let mut operands = Vec::new();
        for quantity in quantities {
            let known = values.iter().find(|known| known.0 == quantity).map(|known| known.1);
            let value = known.unwrap_or_else(|| quantity.value(run, world));
            values.extend(known.is_none().then_some((quantity, value)));
            operands.push(value);
        }
        let terms = &mut run.terms;
        let is_word = |operand: &Term| terms.sort(*operand) != guard_smt::Sort::Int;
        let are_words = operands.iter().all(is_word);
        let mut integer = |at: usize| match terms.sort(operands[at]) {
            guard_smt::Sort::Int => operands[at],
            _ => terms.unsigned(operands[at]),
        };
        truths.push(match relation {
            Relation::AtMost if are_words => terms.bv_ule(operands[0], operands[1]),
            Relation::AtMost => {
                let [low, high] = [0, 1].map(&mut integer);
                terms.le(low, high)
            }
            Relation::AddsUp => {
                let [a, b, total] = [0, 1, 2].map(&mut integer);
                let sum = terms.add(a, b);
                terms.eq(sum, total)
            }
            Relation::ZeroOnlyWith | Relation::Exclusive => {
                let [first, second] = [0, 1].map(|at| terms.is_zero(operands[at]));
                if *relation == Relation::Exclusive { terms.or(first, second) } else { terms.implies(first, second) }
            }
        });
    }
    truths
}

/// The lowest bit and the width of each piece that `word` is put together from, but for pieces of `old`.
fn pieces(terms: &mut Terms, word: Term, low: u32, old: Term, found: &mut Vec<(u32, u32)>) {
    let width = terms.width(word);
    if let (Op::Concat, &[high, rest]) = (terms.op(word), terms.args(word).as_slice()) {
        pieces(terms, rest, low, old, found);
        pieces(terms, high, low + terms.width(rest), old, found);
    } else if terms.extract(old, low + width - 1, low) != word {
        found.push((low, width));
    }
}

/// What moves write in the storage of `account`, each with the words that they write there and the paths that do.
fn written(
    run: &mut Run<'_>,
    account: Account,
    head: &State,
    later: &[&State],
) -> Vec<(Quantity, Vec<Term>, Vec<Term>)> {
    let before = head.world.storage_of(account);
    let mut found: Vec<(Quantity, Vec<Term>, Vec<Term>)> = Vec::new();
    for state in later {
        for (_, change) in state.world.storage_of(account).changes.iter().skip(before.changes.len()) {
            let &Change::Set { key, value } = change else { continue };
            let mut quantities = Vec::new();
            let mapping = run.decompose(key, 0).map(|(hash, _)| run.hashes[hash].parts.clone());
            match mapping.as_deref() {
                Some(&[_, slot]) if run.terms.small(slot).is_some() => {
                    quantities.push(Quantity::Sum(account, run.mapping_family(slot, 256)));
                }
                _ if run.terms.value(key).is_none() => {
                    quantities.extend(run.family_of(key).map(|(family, _)| Quantity::Sum(account, family)));
                }
                _ => {
                    let old = run.load(before, key);
                    let mut fields = Vec::new();
                    pieces(&mut run.terms, value, 0, old, &mut fields);
                    quantities.extend(fields.into_iter().map(|(low, width)| Quantity::Field {
                        account,
                        slot: key,
                        low,
                        width,
                    }));
                }
            }
            for quantity in quantities {
                let at = found.iter().position(|known| known.0 == quantity).unwrap_or_else(|| {
                    found.push((quantity.clone(), Vec::new(), Vec::new()));
                    found.len() - 1
                });
                found[at].1.push(quantity.value(run, &state.world));
                found[at].2.push(run.paths.condition(state.path));
            }
        }
    }
    found
}

/// The fixed words with which `paths` compare something that `values` depend on. What is older than `first` is fixed.
fn bounds(terms: &mut Terms, values: &[Term], paths: &[Term], first: Term) -> Vec<Term> {
    let is_fixed = |terms: &Terms, word: Term| terms.variables(&[word]).iter().all(|var| var.is_older_than(first));
    let inputs = terms.variables(values);
    let mut found: Vec<Term> = values.iter().copied().filter(|&value| is_fixed(terms, value)).collect();
    for part in terms.parts_of(paths).into_iter().filter(|&part| terms.op(part) == Op::BvUlt).collect::<Vec<_>>() {
        let sides = terms.args(part);
        for (bound, other) in [(sides[0], sides[1]), (sides[1], sides[0])] {
            if is_fixed(terms, bound)
                && terms.variables(&[other]).iter().any(|var| inputs.contains(var) && !var.is_older_than(first))
            {
                let bound = terms.widen(bound);
                found.extend((!found.contains(&bound)).then_some(bound));
            }
        }
    }
    found.dedup();
    found.truncate(MOST_BOUNDS);
    found
}

/// Facts about what changes between `head` and the `later` states. Variables older than `first` are the deployment's.
pub(super) fn candidates(run: &mut Run<'_>, base: &State, head: &State, later: &[&State], first: Term) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut add = |relation, quantities: &[&Quantity]| {
        let fact = Fact(relation, quantities.iter().copied().cloned().collect());
        facts.extend((!facts.contains(&fact)).then_some(fact));
    };
    let one = run.terms.word(1u8);
    let mut changing = Vec::new();
    let mut balances = Vec::new();
    for account in [Account::This].into_iter().chain((0..head.world.children.len()).map(Account::Child)) {
        let found = written(run, account, head, later);
        let address = match account {
            Account::Child(at) => Some(head.world.children[at].address),
            Account::This => run.input_if_read(crate::run::THIS),
        };
        if let Some(balance) = address.filter(|_| !found.is_empty()).map(Quantity::Balance) {
            let is_read = |state: &&State| state.world.balances != head.world.balances;
            balances.extend(later.iter().any(is_read).then_some(balance));
        }
        for (quantity, values, paths) in found {
            if matches!(quantity, Quantity::Field { .. }) {
                let values =
                    [&[quantity.value(run, &base.world), quantity.value(run, &head.world)], &values[..]].concat();
                for bound in bounds(&mut run.terms, &values, &paths, first).into_iter().chain([one]) {
                    let below = run.terms.bv_sub(bound, one);
                    add(Relation::AtMost, &[&quantity, &Quantity::Fixed(bound)]);
                    add(Relation::AtMost, &[&quantity, &Quantity::Fixed(below)]);
                    add(Relation::AtMost, &[&Quantity::Fixed(bound), &quantity]);
                }
            }
            changing.push(quantity);
        }
        // A write whose slot is not known makes the others seem to change too.
        for slot in base.world.storage_of(account).keys().collect::<Vec<_>>() {
            let field = Quantity::Field { account, slot, low: 0, width: 256 };
            let fixed = field.value(run, &base.world);
            if run.terms.value(slot).is_some() && field.value(run, &head.world) != fixed {
                add(Relation::AtMost, &[&field, &Quantity::Fixed(fixed)]);
                add(Relation::AtMost, &[&Quantity::Fixed(fixed), &field]);
            }
        }
    }
    changing.truncate(MOST_QUANTITIES);
    let clocks = [op::TIMESTAMP, op::NUMBER].map(Quantity::Block);
    let last = Quantity::Fixed(run.terms.word(UBig::from(u64::MAX)));
    for clock in &clocks {
        add(Relation::AtMost, &[clock, &last]);
        add(Relation::AtMost, &[&Quantity::Fixed(clock.value(run, &base.world)), clock]);
    }
    let is_field = |quantity: &Quantity| matches!(quantity, Quantity::Field { .. });
    for (at, a) in changing.iter().enumerate() {
        balances.iter().chain(clocks.iter().filter(|_| is_field(a))).for_each(|most| add(Relation::AtMost, &[a, most]));
        for (place, b) in changing.iter().enumerate().filter(|other| other.0 != at) {
            add(Relation::AtMost, &[a, b]);
            if is_field(a) && is_field(b) {
                add(Relation::ZeroOnlyWith, &[a, b]);
                add(Relation::Exclusive, &if at < place { [a, b] } else { [b, a] });
            }
            if at < place && place < MOST_ADDED {
                let start = [a, b].map(|part| part.value(run, &base.world));
                let total = (is_field(a) && is_field(b)).then(|| Quantity::Fixed(run.terms.bv_add(start[0], start[1])));
                for c in changing.iter().take(MOST_ADDED).filter(|&c| c != a && c != b).chain(&total) {
                    add(Relation::AddsUp, &[a, b, c]);
                }
            }
        }
    }
    facts
}

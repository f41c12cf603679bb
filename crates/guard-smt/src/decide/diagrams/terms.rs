//! From a term to the diagrams of its bits. Where those would be large, new variables stand in for them.

use std::rc::Rc;

use dashu_base::BitTest;
use dashu_int::UBig;

use super::nodes::{ALWAYS, Bdd, Inputs, NEVER};
use super::{Diagrams, input_level, selector_level};
use crate::{Op, Sort, Terms, Value};

/// The work for an operator whose operands both depend on the inputs. It is too little to compare two unknown bytes,
/// since a few such comparisons in one path have no small diagram.
const MIXING_FUEL: u32 = 400;
const USUAL_FUEL: u32 = 12_000;
/// Products and quotients of more unknown bits than this have large diagrams.
const MOST_MULTIPLIED: usize = 10;
/// The bits of a wider term have no levels.
const WIDEST: u32 = 256;
/// A stand-in is held to its term's range if that is no larger than this many bits.
const BOUNDED_BITS: usize = 12;

fn width(terms: &Terms, id: u32) -> Option<u32> {
    match terms.node(id).sort {
        Sort::Bool => Some(1),
        Sort::Bits(width) => (width <= WIDEST).then_some(width),
        Sort::Int | Sort::Real | Sort::Float | Sort::Str | Sort::Regex | Sort::Array(_) => None,
    }
}

fn constant(value: &UBig, width: u32) -> Vec<Bdd> {
    (0..width as usize).map(|at| if value.bit(at) { ALWAYS } else { NEVER }).collect()
}

impl Diagrams {
    /// The bits of node `root`, unless it is neither a truth value nor a bit-vector.
    pub(super) fn bits(&mut self, terms: &Terms, root: u32) -> Option<Rc<[Bdd]>> {
        width(terms, root)?;
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            terms.watchdog.charge();
            if self.bits.contains_key(&id) {
                pending.pop();
                continue;
            }
            let args = &terms.node(id).args;
            let is_of_bits = args.iter().all(|&arg| width(terms, arg).is_some());
            let waiting = pending.len();
            pending.extend(args.iter().filter(|arg| is_of_bits && !self.bits.contains_key(arg)));
            if pending.len() == waiting {
                let width = width(terms, id)?;
                let has_stand_in = args.iter().any(|arg| self.approximate.contains(arg));
                let divisor = terms.divisor_of_remainder(id);
                let is_computed = is_of_bits && !(has_stand_in && divisor.is_some());
                let exact = if is_computed { self.computed(terms, id, width) } else { None };
                if has_stand_in || (exact.is_none() && !args.is_empty()) {
                    self.approximate.insert(id);
                }
                let values = if terms.node(id).op == Op::Ite { &args[1..] } else { args };
                if exact.is_some() && values.iter().all(|arg| self.choices.contains(arg)) {
                    self.choices.insert(id);
                }
                let mut bits = exact.unwrap_or_else(|| self.stand_in(terms, id, width, divisor));
                if let Some(pair) = terms.parts::<2>(id, Op::Eq).filter(|pair| is_of_bits && !terms.is_const(pair[1])) {
                    self.nodes.fuel = USUAL_FUEL;
                    let same = self.same(terms, pair, terms.width_at(pair[0]), &mut Default::default());
                    bits[0] = self.nodes.or(same, bits[0]).unwrap_or(bits[0]);
                }
                self.bits.insert(id, bits.into());
            }
        }
        self.bits.get(&root).cloned()
    }

    fn computed(&mut self, terms: &Terms, id: u32, width: u32) -> Option<Vec<Bdd>> {
        let node = terms.node(id);
        match terms.value_at(id) {
            Some(Value::Bool(truth)) => return Some(vec![if *truth { ALWAYS } else { NEVER }]),
            Some(Value::Bits(bits)) => return Some(constant(bits.unsigned(), width)),
            _ if self.selectors.contains(&id) => {
                return Some(vec![self.nodes.variable(selector_level(id), Inputs::None)]);
            }
            _ => {}
        }
        let args: Vec<Rc<[Bdd]>> = node.args.iter().map(|arg| self.bits.get(arg).cloned()).collect::<Option<_>>()?;
        let args: Vec<&[Bdd]> = args.iter().map(AsRef::as_ref).collect();
        self.nodes.fuel = USUAL_FUEL;
        if let (Op::Ite, [[selector], yes, no]) = (node.op, args.as_slice())
            && (self.selectors.contains(&node.args[0]) || self.approximate.contains(&node.args[0]))
            && !node.args[1..].iter().all(|arg| self.choices.contains(arg))
        {
            return (0..yes.len()).map(|at| self.selected(*selector, yes[at], no[at], (id, at))).collect();
        }
        // How many bits of an operand are independent of each other, roughly.
        let spread = |bits: &&[Bdd]| {
            let is_new = |at: &usize| {
                self.nodes.node(bits[*at]).inputs != Inputs::None && bits[..*at].last() != Some(&bits[*at])
            };
            (0..bits.len()).filter(is_new).count()
        };
        let least = args.iter().map(spread).min().unwrap_or(0);
        let is_number = |(arg, bits): (&u32, &&[Bdd])| {
            self.approximate.contains(arg)
                && !self.choices.contains(arg)
                && terms.node(*arg).op != Op::Concat
                && spread(bits) > MOST_MULTIPLIED
        };
        match node.op {
            Op::Ite if node.args.iter().zip(&args).skip(1).any(is_number) => self.nodes.fuel = MIXING_FUEL,
            _ if node.args.iter().all(|arg| self.choices.contains(arg)) => {}
            Op::BvMul if args[1].iter().filter(|&&bit| bit != NEVER).count() == 1 => {}
            Op::BvMul | Op::BvUdiv | Op::BvUrem if args.iter().map(spread).sum::<usize>() > MOST_MULTIPLIED => {
                return None;
            }
            Op::Eq | Op::BvUlt | Op::BvSlt | Op::BvAdd | Op::BvSub if least >= 7 => self.nodes.fuel = MIXING_FUEL,
            _ => {}
        }
        self.nodes.apply(node.op, &args)
    }

    /// Where merged paths hold different inputs, as in the stale or the sorted part of a buffer, a new variable stands in. Otherwise
    /// each test of such bytes would have to remember the order in which they came.
    fn selected(&mut self, selector: Bdd, yes: Bdd, no: Bdd, (id, at): (u32, usize)) -> Option<Bdd> {
        match (self.nodes.node(yes).inputs, self.nodes.node(no).inputs) {
            (Inputs::One(first), Inputs::One(second)) if first != second => Some(self.free_bit(id, at)),
            _ => self.nodes.ite(selector, yes, no),
        }
    }

    fn free_bit(&mut self, id: u32, at: usize) -> Bdd {
        self.nodes.variable(input_level(id, at), Inputs::One(id))
    }

    /// Bits that can take each value that node `id` can, which is a remainder if it has a `divisor`.
    fn stand_in(&mut self, terms: &Terms, id: u32, width: u32, divisor: Option<UBig>) -> Vec<Bdd> {
        let ends = terms.range_at(id).ends().filter(|_| terms.node(id).sort != Sort::Bool);
        let ends = ends.and_then(|(low, high)| UBig::try_from(low.clone()).ok().zip(UBig::try_from(high.clone()).ok()));
        let ends = divisor.map(|divisor| (UBig::ZERO, divisor - 1u8)).or(ends);
        let (low, high) = ends.unwrap_or_else(|| (UBig::ZERO, UBig::ones(width as usize)));
        let open = (&low ^ &high).bit_len().min(width as usize);
        let [least, most] = [&low, &high].map(|end| constant(end, width));
        let mut bits = most.clone();
        for (at, bit) in bits[..open].iter_mut().enumerate() {
            *bit = self.free_bit(id, at);
        }
        self.nodes.fuel = USUAL_FUEL;
        let mut clamped = || {
            let is_above = self.nodes.less(&most, &bits, false)?;
            let is_below = self.nodes.less(&bits, &least, false)?;
            let is_outside = self.nodes.or(is_above, is_below)?;
            self.nodes.select(is_outside, &most, &bits)
        };
        let bounded = if open <= BOUNDED_BITS { clamped() } else { None };
        bounded.unwrap_or(bits)
    }
}

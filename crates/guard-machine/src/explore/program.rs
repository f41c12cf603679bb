//! An image's instructions, decoded on first need, and the order in which a function's paths should run.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{Image, Isa, Unresolved};

/// A place in the order. Whoever has the least runs first, so that paths meet at joins and leave loops together.
pub(crate) type Rank = SmallVec<[u32; 8]>;

pub(crate) struct Program<'a, I: Isa> {
    pub isa: &'a I,
    pub image: &'a Image,
    decoded: FxHashMap<u64, (I::Instruction, u8)>,
    /// The targets that each computed jump has been seen to have.
    jumps: FxHashMap<u64, SmallVec<[u64; 1]>>,
    orders: FxHashMap<u64, Rc<Order>>,
}

/// The control flow of one function.
#[derive(Default)]
pub(crate) struct Order {
    /// For each instruction, the numbers of the heads of its loops from the outside in, and then its own.
    ranks: FxHashMap<u64, Rank>,
    /// Each instruction by number: reverse postorder.
    addresses: Vec<u64>,
}

impl<'a, I: Isa> Program<'a, I> {
    pub fn new(isa: &'a I, image: &'a Image) -> Self {
        Self { isa, image, decoded: FxHashMap::default(), jumps: FxHashMap::default(), orders: FxHashMap::default() }
    }

    #[inline]
    pub fn fetch(&mut self, address: u64) -> Option<(I::Instruction, u8)> {
        if let Some(&known) = self.decoded.get(&address) {
            return Some(known);
        }
        let decoded = self.isa.decode(self.image.code(address)?, address)?;
        if self.image.gaps.within(address, decoded.1.into()).is_some() {
            return None;
        }
        self.decoded.insert(address, decoded);
        Some(decoded)
    }

    /// Why the file does not settle the instruction at `address`, if it does not.
    pub fn gap_at(&self, address: u64) -> Option<&'a Unresolved> {
        let (_, length) = self.isa.decode(self.image.code(address)?, address)?;
        self.image.gaps.within(address, length.into())
    }

    /// Records a computed jump in `function`, and says whether that changes its order.
    pub fn note_jump(&mut self, function: u64, from: u64, to: u64) -> bool {
        let targets = self.jumps.entry(from).or_default();
        let is_new = !targets.contains(&to);
        targets.extend(is_new.then_some(to));
        is_new && self.orders.remove(&function).is_some()
    }

    pub fn order(&mut self, function: u64) -> Rc<Order> {
        if let Some(order) = self.orders.get(&function) {
            return Rc::clone(order);
        }
        let order = Rc::new(self.build(function));
        self.orders.insert(function, Rc::clone(&order));
        order
    }

    fn successors(&mut self, address: u64) -> SmallVec<[u64; 2]> {
        let Some((instruction, length)) = self.fetch(address) else {
            return self.image.external_at(address).map_or_else(SmallVec::new, |external| external.successors().into());
        };
        let control = self.isa.control(&instruction, address);
        let next = control.continues.then(|| address.wrapping_add(length.into()));
        next.into_iter().chain(control.target).chain(self.jumps.get(&address).into_iter().flatten().copied()).collect()
    }

    fn build(&mut self, function: u64) -> Order {
        const MOST_INSTRUCTIONS: usize = 100_000;
        // Depth first. A node's descendants are those that were entered after it and left before it.
        let mut entered = FxHashMap::from_iter([(function, 0)]);
        let mut stack = vec![(function, self.successors(function))];
        let mut postorder = Vec::new();
        let mut edges = Vec::new();
        while let Some((from, successors)) = stack.last_mut() {
            let Some(to) = successors.pop() else {
                postorder.extend(stack.pop().map(|top| top.0));
                continue;
            };
            if entered.contains_key(&to) {
                edges.push((*from, to));
            } else if entered.len() < MOST_INSTRUCTIONS {
                edges.push((*from, to));
                entered.insert(to, entered.len());
                stack.push((to, self.successors(to)));
            }
        }
        let addresses: Vec<u64> = postorder.into_iter().rev().collect();
        let number: FxHashMap<u64, u32> = addresses.iter().copied().zip(0..).collect();
        let mut before = vec![SmallVec::<[u32; 2]>::new(); addresses.len()];
        edges.into_iter().for_each(|(from, to)| before[number[&to] as usize].push(number[&from]));

        let mut ranks = vec![Rank::new(); addresses.len()];
        for (head, sources) in (0u32..).zip(&before) {
            let mut pending: Vec<u32> = sources.iter().copied().filter(|&source| source >= head).collect();
            let mut body = FxHashSet::from_iter(pending.first().map(|_| head));
            while let Some(node) = pending.pop() {
                let is_below = node > head && entered[&addresses[node as usize]] > entered[&addresses[head as usize]];
                if is_below && body.insert(node) {
                    pending.extend(&before[node as usize]);
                }
            }
            body.into_iter().for_each(|node| ranks[node as usize].push(head));
        }
        ranks.iter_mut().zip(0..).for_each(|(rank, own)| rank.push(own));
        Order { ranks: addresses.iter().copied().zip(ranks).collect(), addresses }
    }
}

impl Order {
    /// Adds the rank of `address`. A path that came back to a loop's head from `source` waits for the rest of the body.
    pub fn extend_rank(&self, rank: &mut Rank, address: u64, source: Option<u64>) {
        rank.extend_from_slice(self.ranks.get(&address).map_or(&[u32::MAX], |own| own));
        if source.is_some_and(|source| self.is_in_loop(source, address)) {
            rank.pop();
            rank.push(u32::MAX);
        }
    }

    /// The heads of the loops around `address`, from the outside in.
    pub fn heads(&self, address: u64) -> impl DoubleEndedIterator<Item = u64> {
        let rank = self.ranks.get(&address).and_then(|rank| rank.split_last()).map_or(&[][..], |split| split.1);
        rank.iter().map(|&head| self.addresses[head as usize])
    }

    pub fn is_in_loop(&self, address: u64, head: u64) -> bool {
        self.heads(address).any(|around| around == head)
    }
}

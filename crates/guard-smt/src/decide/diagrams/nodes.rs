//! Reduced ordered binary decision diagrams, with a limit on the work of each operation.

use rustc_hash::FxHashMap;

/// A Boolean function, by the index of its root. Equal functions have equal indices.
pub(super) type Bdd = u32;
/// A variable's place in the order. The least is tested first.
pub(super) type Level = u64;

pub(super) const NEVER: Bdd = 0;
pub(super) const ALWAYS: Bdd = 1;
/// With this many nodes, which take some 300 MB, every operation that needs another gives up.
const MOST_NODES: usize = 1 << 22;
/// An operation gives up at this depth, so that no diagram can overflow the stack.
const DEEPEST: u32 = 3000;
const REMEMBERED: usize = 1 << 17;

/// The inputs that a function depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Inputs {
    None,
    One(u32),
    Several,
}

impl Inputs {
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub level: Level,
    pub low: Bdd,
    pub high: Bdd,
    pub inputs: Inputs,
}

#[derive(Debug)]
pub(super) struct Nodes {
    nodes: Vec<Node>,
    unique: FxHashMap<(Level, Bdd, Bdd), Bdd>,
    /// Recent choices and their results. A collision forgets the older one.
    remembered: Vec<([Bdd; 3], Bdd)>,
    /// The steps that operations may still take.
    pub fuel: u32,
}

impl Default for Nodes {
    fn default() -> Self {
        let leaf = |value| Node { level: Level::MAX, low: value, high: value, inputs: Inputs::None };
        Self { nodes: vec![leaf(NEVER), leaf(ALWAYS)], unique: FxHashMap::default(), remembered: Vec::new(), fuel: 0 }
    }
}

impl Nodes {
    pub fn node(&self, function: Bdd) -> Node {
        self.nodes[function as usize]
    }

    /// The variable at `level`, which is part of `input`.
    pub fn variable(&mut self, level: Level, input: Inputs) -> Bdd {
        self.make(level, NEVER, ALWAYS, input)
    }

    fn make(&mut self, level: Level, low: Bdd, high: Bdd, inputs: Inputs) -> Bdd {
        if low == high {
            return low;
        }
        *self.unique.entry((level, low, high)).or_insert_with(|| {
            let inputs = inputs.and(self.nodes[low as usize].inputs).and(self.nodes[high as usize].inputs);
            self.nodes.push(Node { level, low, high, inputs });
            self.nodes.len() as Bdd - 1
        })
    }

    #[inline]
    pub fn ite(&mut self, condition: Bdd, yes: Bdd, no: Bdd) -> Option<Bdd> {
        self.choose([condition, yes, no], 0)
    }

    pub fn not(&mut self, a: Bdd) -> Option<Bdd> {
        self.ite(a, NEVER, ALWAYS)
    }

    pub fn and(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        self.ite(a.min(b), a.max(b), NEVER)
    }

    pub fn or(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        self.ite(a.min(b), ALWAYS, a.max(b))
    }

    pub fn xor(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        let (a, b) = (a.max(b), a.min(b));
        let flipped = self.not(b)?;
        self.ite(a, flipped, b)
    }

    fn choose(&mut self, [condition, yes, no]: [Bdd; 3], depth: u32) -> Option<Bdd> {
        let yes = if yes == condition { ALWAYS } else { yes };
        let no = if no == condition { NEVER } else { no };
        match (condition, yes, no) {
            (ALWAYS, ..) => return Some(yes),
            (NEVER, ..) => return Some(no),
            (_, ALWAYS, NEVER) => return Some(condition),
            _ if yes == no => return Some(yes),
            _ => {}
        }
        let key = [condition, yes, no];
        let hash = key.iter().fold(0u64, |hash, &part| (hash ^ u64::from(part)).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let slot = (hash >> 40) as usize % REMEMBERED;
        self.remembered.resize(REMEMBERED, ([NEVER; 3], NEVER));
        if self.remembered[slot].0 == key {
            return Some(self.remembered[slot].1);
        }
        self.fuel = self.fuel.checked_sub(1).filter(|_| depth < DEEPEST && self.nodes.len() < MOST_NODES)?;
        let [first, second, third] = [self.node(condition), self.node(yes), self.node(no)];
        let level = first.level.min(second.level).min(third.level);
        let sides = |node: Node, whole: Bdd| if node.level == level { (node.low, node.high) } else { (whole, whole) };
        let (condition, yes, no) = (sides(first, condition), sides(second, yes), sides(third, no));
        let low = self.choose([condition.0, yes.0, no.0], depth + 1)?;
        let high = self.choose([condition.1, yes.1, no.1], depth + 1)?;
        let result = self.make(level, low, high, super::input_at(level));
        self.remembered[slot] = (key, result);
        Some(result)
    }
}

//! Guesses at how the states of two loops are related. Each is proved before it is used.

use guard_smt::{Bits, Model, Op, Sort, Term, Terms, Value};

use super::turns::{Parts, Recurrence, bind};

/// One turn stands for at most this many of the other loop: the bytes of the widest vector.
const MOST_TURNS: u64 = 64;
/// The sizes of the elements that a pointer may step over, as an index steps by one.
const ELEMENT_SIZES: [i64; 3] = [2, 4, 8];
/// A vector that gathers a result lies in one of these numbers of neighbouring variables.
const VECTOR_PARTS: [usize; 4] = [1, 2, 4, 8];

/// How two loops keep in step. The finer one takes at least as many turns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Alignment {
    /// The turns that each side takes alone at first.
    pub lead: [usize; 2],
    /// The turns that each side then takes in one step.
    pub pace: [usize; 2],
}

/// A fact about the variables of both loops.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub holds: Term,
    /// The variable whose value it gives, and that value.
    pub defines: Option<(Term, Term)>,
}

/// How far each access moves in a turn.
fn strides(terms: &Terms, lp: &Recurrence) -> Vec<u64> {
    let count = lp.variables[0];
    let bits = terms.width(count);
    let mut strides = Vec::new();
    for touch in &lp.touches {
        let [second, third] = [1u8, 2].map(|turns| {
            let mut model = Model::default();
            model.set(terms, count, Value::Bits(Bits::new(bits, turns)));
            model.eval(terms, touch.address).and_then(|address| address.as_u64()).unwrap_or(0)
        });
        strides.push((third.wrapping_sub(second) as i16).unsigned_abs().into());
    }
    strides.retain(|&stride| stride > 0);
    strides
}

/// The ways in which `loops` may keep in step, the likeliest first.
pub(super) fn alignments(terms: &Terms, loops: [&Recurrence; 2]) -> Vec<Alignment> {
    let [ours, theirs] = loops.map(|lp| strides(terms, lp).into_iter().min());
    let pace = match ours.zip(theirs) {
        Some((ours, theirs)) if ours.max(theirs) / ours.min(theirs) <= MOST_TURNS => {
            [theirs / ours, ours / theirs].map(|turns| turns.max(1) as usize)
        }
        _ => [1, 1],
    };
    [[0, 0], [1, 0], [0, 1]].into_iter().map(|lead| Alignment { lead, pace }).collect()
}

struct Guesser<'a> {
    terms: &'a mut Terms,
    /// Each variable of both loops, with its value when they start to keep in step.
    start: &'a [(Term, Term)],
    found: Vec<Guess>,
}

/// Guesses for `loops`, whose variables are as in `start` after their leads. An earlier definition is preferred.
pub(super) fn guesses(
    terms: &mut Terms,
    loops: [&Recurrence; 2],
    alignment: Alignment,
    start: &[(Term, Term)],
) -> Vec<Guess> {
    let finer = usize::from(alignment.pace[1] > alignment.pace[0]);
    let [fine, coarse] = [loops[finer], loops[1 - finer]];
    let pace = alignment.pace[finer];
    let mut guesser = Guesser { terms, start, found: Vec::new() };
    guesser.in_proportion(fine.variables[0], coarse.variables[0], pace as i64);
    let sides = [(fine, coarse), (coarse, fine)];
    // A wide word that is given by a narrow one says all that the narrow one does.
    for is_wider in [true, false] {
        for (one, other) in sides {
            guesser.equal_values(one, other, is_wider);
        }
    }
    for lp in [coarse, fine] {
        guesser.carried_over(lp);
        guesser.stepping_by_input(lp);
        guesser.truth_values(lp);
        guesser.kept_from_store(lp);
    }
    if pace == 1 {
        for (one, other) in sides {
            guesser.kept_in_register(one, other);
        }
    }
    if pace > 1 {
        guesser.few_turns(coarse);
        guesser.counting_lanes(coarse);
        guesser.gathered_lanes(fine, coarse);
    }
    for (one, other) in sides {
        guesser.moving_together(one, other);
        guesser.scaled(one, other);
        guesser.tests_passed(one);
    }
    guesser.found
}

impl Guesser<'_> {
    fn define(&mut self, variable: Term, value: Term) {
        let holds = match self.terms.array_parts(self.terms.sort(variable)) {
            Some((index, _)) => {
                let anywhere = self.terms.var("an address", index);
                let [ours, theirs] = [variable, value].map(|memory| self.terms.select(memory, anywhere));
                self.terms.eq(ours, theirs)
            }
            None => self.terms.eq(variable, value),
        };
        if holds != Terms::FALSE && self.found.iter().all(|known| known.holds != holds) {
            self.found.push(Guess { holds, defines: Some((variable, value)) });
        }
    }

    fn at_start(&mut self, term: Term) -> Term {
        self.terms.substitute(&[term], self.start)[0]
    }

    /// `variable` has moved `scale` times as far as `source`.
    fn in_proportion(&mut self, variable: Term, source: Term, scale: i64) {
        let [origin, source_origin] = [variable, source].map(|term| self.at_start(term));
        let terms = &mut *self.terms;
        let scale = terms.int(scale);
        let scale = terms.wrap(scale, terms.width(variable)).simplified();
        let distance = terms.bv_sub(source, source_origin);
        let moved = terms.bv_mul(distance, scale);
        let value = terms.bv_add(origin, moved);
        self.define(variable, value);
    }

    /// `source` cut down or extended to the sort of `variable`.
    fn views(&mut self, source: Term, variable: Term) -> Vec<Term> {
        match (self.terms.sort(source), self.terms.sort(variable)) {
            (Sort::Bits(from), Sort::Bits(to)) if from != to => {
                let mut views = vec![self.terms.resize_unsigned(source, to), self.terms.resize_signed(source, to)];
                // RISC-V keeps a `float` in a wide register with ones above it.
                if (from, to) == (u32::BITS, u64::BITS) {
                    let ones = self.terms.bits(from, u32::MAX);
                    views.push(self.terms.concat(ones, source));
                }
                views
            }
            (from, to) => Vec::from_iter((from == to).then_some(source)),
        }
    }

    fn equal_values(&mut self, one: &Recurrence, other: &Recurrence, is_wider: bool) {
        for &variable in &one.variables[1..] {
            for &source in &other.variables[1..] {
                if is_wider != (self.terms.width(variable) > self.terms.width(source)) {
                    continue;
                }
                for view in self.views(source, variable) {
                    self.define(variable, view);
                }
            }
        }
    }

    /// The words of `lp` that a turn computes from their own last values.
    fn running_words(&self, lp: &Recurrence) -> Vec<Term> {
        let pairs = bind(&lp.variables, &lp.next).into_iter().skip(1);
        let is_running = |&(variable, next): &(Term, Term)| {
            let used = self.terms.variables(&[next]);
            self.terms.width(variable) > 0 && (used.contains(&variable) || used.iter().any(|it| lp.locals.contains(it)))
        };
        pairs.filter(is_running).map(|pair| pair.0).collect()
    }

    /// As a pointer does with an index, or a count that goes down with one that goes up.
    fn moving_together(&mut self, one: &Recurrence, other: &Recurrence) {
        let address = self.terms.sort(one.variables[0]);
        for variable in self.running_words(one) {
            let sizes = if self.terms.sort(variable) == address { &ELEMENT_SIZES[..] } else { &[] };
            for source in self.running_words(other) {
                for view in self.views(source, variable) {
                    for &scale in [1, -1].iter().chain(sizes) {
                        self.in_proportion(variable, view, scale);
                    }
                }
            }
        }
    }

    /// A word that is only ever 0 or 1, with which a compiler may compute instead of testing it.
    fn truth_values(&mut self, lp: &Recurrence) {
        for (&variable, &first) in lp.variables.iter().zip(&lp.first).skip(1) {
            if self.terms.width(variable) > 1 && self.terms.as_u64(first).is_some_and(|first| first < 2) {
                let two = self.terms.bits(self.terms.width(variable), 2u8);
                self.found.push(Guess { holds: self.terms.bv_ult(variable, two), defines: None });
            }
        }
    }

    /// A product that has one factor more than the other loop's.
    fn scaled(&mut self, one: &Recurrence, other: &Recurrence) {
        for source in self.running_words(other) {
            let first = self.at_start(source);
            for variable in self.running_words(one) {
                if self.terms.as_u64(first) == Some(1) && self.terms.sort(variable) == self.terms.sort(source) {
                    let origin = self.at_start(variable);
                    let value = self.terms.bv_mul(origin, source);
                    self.define(variable, value);
                }
            }
        }
    }

    /// One loop keeps in a register an address that the other computes, or what the other loads from there.
    fn kept_in_register(&mut self, one: &Recurrence, other: &Recurrence) {
        let parts = self.terms.parts_of(&[&other.next[..], &[other.repeats]].concat());
        let mut memories = parts
            .into_iter()
            .filter(|&part| matches!((self.terms.op(part), self.terms.sort(part)), (Op::Var(_), Sort::Array(_))));
        let memory = memories.find(|memory| !other.locals.contains(memory));
        for touch in other.touches_at_head(self.terms) {
            let word = memory.and_then(|memory| self.loaded(memory, touch.address, touch.size));
            for &variable in &one.variables[1..] {
                let address = (self.terms.sort(variable) == self.terms.sort(touch.address)).then_some(touch.address);
                for view in word.map(|word| self.views(word, variable)).into_iter().flatten().chain(address) {
                    self.define(variable, view);
                }
            }
        }
    }

    fn loaded(&mut self, memory: Term, address: Term, size: u8) -> Option<Term> {
        let terms = &mut *self.terms;
        let byte = |at: u8| {
            let offset = terms.bits(terms.width(address), at);
            let address = terms.bv_add(address, offset);
            terms.select(memory, address)
        };
        let bytes: Vec<Term> = (0..size).map(byte).collect();
        bytes.into_iter().reduce(|below, above| terms.concat(above, below))
    }

    /// A word to which each turn adds the same unknown, as the start of a matrix's row.
    fn stepping_by_input(&mut self, lp: &Recurrence) {
        let count = lp.variables[0];
        let own = lp.own_variables();
        for (variable, next) in bind(&lp.variables, &lp.next).into_iter().skip(1) {
            if self.terms.width(variable) == 0 {
                continue;
            }
            let mut step = self.terms.bv_sub(next, variable);
            step.rewrite(self.terms, &[]);
            if self.terms.variables(&[step]).iter().any(|var| own.contains(var)) {
                continue;
            }
            let [origin, lead] = [variable, count].map(|term| self.at_start(term));
            let terms = &mut *self.terms;
            let turns = terms.bv_sub(count, lead);
            let turns = terms.resize_unsigned(turns, terms.width(variable));
            let moved = terms.bv_mul(turns, step);
            let value = terms.bv_add(origin, moved);
            self.define(variable, value);
        }
    }

    /// A rotated loop loads at the end of one turn what it needs in the next.
    fn carried_over(&mut self, lp: &Recurrence) {
        for (variable, next) in bind(&lp.variables, &lp.next).into_iter().skip(1) {
            if self.terms.width(variable) > 0
                && let Some(value) = lp.rewound(self.terms, next, true)
            {
                self.define(variable, value);
            }
        }
    }

    /// A loop keeps in a register what it has just stored, where the other loads that again.
    fn kept_from_store(&mut self, lp: &Recurrence) {
        let Some(&memory) = lp.variables.iter().find(|&&it| matches!(self.terms.sort(it), Sort::Array(_))) else {
            return;
        };
        for touch in lp.touches.iter().filter(|touch| touch.is_write) {
            let Some(address) = lp.rewound(self.terms, touch.address, false) else { continue };
            let Some(word) = self.loaded(memory, address, touch.size) else { continue };
            for variable in self.running_words(lp) {
                for view in self.views(word, variable) {
                    self.define(variable, view);
                }
            }
        }
    }

    /// A rotated loop has made its test already when it comes to its head.
    fn tests_passed(&mut self, lp: &Recurrence) {
        let mut pending = vec![lp.repeats];
        while let Some(test) = pending.pop() {
            if self.terms.op(test) == Op::And {
                pending.extend(self.terms.args(test));
            } else {
                let is_settled = !self.terms.variables(&[test]).iter().any(|var| lp.locals.contains(var));
                let forms = lp.rewound(self.terms, test, false).into_iter().chain(is_settled.then_some(test));
                self.found.extend(forms.map(|holds| Guess { holds, defines: None }));
            }
        }
    }

    fn lanes(&mut self, vector: Term, width: u32) -> Vec<Term> {
        (0..self.terms.width(vector) / width)
            .map(|at| self.terms.extract(vector, (at + 1) * width - 1, at * width))
            .collect()
    }

    /// The count of a coarse loop is far from wrapping, even when it is multiplied by its pace.
    fn few_turns(&mut self, lp: &Recurrence) {
        let count = lp.variables[0];
        let width = self.terms.width(count);
        for bits in [i32::BITS - 1, width - MOST_TURNS.ilog2() - 1] {
            let most = self.terms.bits(width, 1u64 << bits);
            self.found.push(Guess { holds: self.terms.bv_ult(count, most), defines: None });
        }
    }

    /// A vector of indices, to each lane of which a turn adds a constant.
    fn counting_lanes(&mut self, lp: &Recurrence) {
        let count = lp.variables[0];
        for (variable, next) in bind(&lp.variables, &lp.next).into_iter().skip(1) {
            for width in [8, 16, 32] {
                let mut lanes = Vec::new();
                for (before, after) in self.lanes(variable, width).into_iter().zip(self.lanes(next, width)) {
                    let mut step = self.terms.bv_sub(after, before);
                    step.rewrite(self.terms, &[]);
                    let [origin, lead] = [before, count].map(|term| self.at_start(term));
                    let terms = &mut *self.terms;
                    let turns = terms.bv_sub(count, lead);
                    let turns = terms.resize_unsigned(turns, width);
                    let moved = terms.bv_mul(turns, step);
                    lanes.extend(terms.value(step).is_some().then(|| terms.bv_add(origin, moved)));
                }
                let whole = lanes.into_iter().reduce(|below, above| self.terms.concat(above, below));
                if let Some(whole) = whole.filter(|&whole| self.terms.sort(whole) == self.terms.sort(variable)) {
                    self.define(variable, whole);
                }
            }
        }
    }

    /// A sum or its like, of which the coarse loop keeps a part in each lane of a vector.
    fn gathered_lanes(&mut self, fine: &Recurrence, coarse: &Recurrence) {
        let parts = self.running_words(coarse);
        for variable in self.running_words(fine) {
            let width = self.terms.width(variable);
            let origin = self.at_start(variable);
            for vector in VECTOR_PARTS
                .into_iter()
                .flat_map(|size| parts.chunks_exact(size).chain(parts[parts.len().min(1)..].chunks_exact(size)))
            {
                let lanes: Vec<Term> = vector.iter().flat_map(|&part| self.lanes(part, width)).collect();
                let Some(sum) = lanes.iter().copied().reduce(|a, b| self.terms.bv_add(a, b)) else { continue };
                self.in_proportion(variable, sum, 1);
                for combine in COMBINERS {
                    let Some(alone) = lanes.iter().copied().reduce(|all, lane| combine(self.terms, all, lane)) else {
                        continue;
                    };
                    // The lanes may start with the first value, or with one that changes nothing.
                    let mut starts = [self.at_start(alone), origin];
                    starts.rewrite(self.terms, &[]);
                    let gathered = if starts[0] == starts[1] { alone } else { combine(self.terms, origin, alone) };
                    self.define(variable, gathered);
                }
            }
        }
    }
}

fn chosen(terms: &mut Terms, less: Op, [a, b]: [Term; 2], [yes, no]: [Term; 2]) -> Term {
    let is_less = terms.apply(less, &[a, b]);
    terms.ite(is_less, yes, no)
}

/// The other operations by which a compiler may gather lanes in any order.
const COMBINERS: [fn(&mut Terms, Term, Term) -> Term; 8] = [
    Terms::bv_xor,
    Terms::bv_or,
    Terms::bv_and,
    Terms::bv_mul,
    |terms, a, b| chosen(terms, Op::BvSlt, [a, b], [b, a]),
    |terms, a, b| chosen(terms, Op::BvSlt, [a, b], [a, b]),
    |terms, a, b| chosen(terms, Op::BvUlt, [a, b], [b, a]),
    |terms, a, b| chosen(terms, Op::BvUlt, [a, b], [a, b]),
];

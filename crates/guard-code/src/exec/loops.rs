//! `while` and `for`: followed turn by turn, or cut by an invariant that is found later.

use guard_core::Reason;
use guard_smt::{Sort, Term};

use super::cycles::History;
use super::{
    Exec, Flow, Jump, Mode, Order, Place, Point, Predicate, Source, State, Subject, Unknowns, Val, Visited, few,
};
use crate::logic::{FALSE, Substitution, TRUE};
use crate::syntax::{ExprKind, Loop};

/// A loop that plainly ends within this many turns needs no invariant.
const SHORT: usize = 64;
/// Unless following it makes more terms than this.
const SHORT_TERMS: usize = 6_000;
/// The most turns that a run which unrolls follows, if nothing unknown decides them.
const MOST_TURNS: usize = 20_000;
/// The most times that the types at the head of a loop are widened.
const MOST_WIDENINGS: usize = 12;

/// One loop under way.
struct Running<'l> {
    def: &'l Loop,
    source: Option<&'l Source>,
    /// The states in which it has ended without `break`.
    done: Vec<State>,
}

impl Exec<'_> {
    pub(super) fn repeat(&mut self, def: &Loop) -> Flow<()> {
        let source = def.target.as_ref().map(|_| self.iterable(&def.head)).transpose()?;
        let (mark, depth) = (self.exits.len(), self.iterating.len());
        if let Some(source) = &source {
            let is_nested =
                source.has(&mut |source| matches!(source, Source::Generator(of, ..) if of.clauses.len() > 1));
            self.unsupported_if(self.t.bool(is_nested), "a loop over such a generator")?;
            source.has(&mut |source| {
                if let Source::Entries(_, object, keys) | Source::Members(object, keys, _) = source {
                    self.iterating.push((object.id, keys.len));
                }
                false
            });
        }
        let is_counting = source.as_ref().is_some_and(|source| source.is_endless());
        let mut running = Running { def, source: source.as_deref(), done: Vec::new() };
        let start = (self.mode == Mode::Abstract).then(|| self.checkpoint());
        if let (Ok(()), Some(start)) = (self.unroll(&mut running), start) {
            self.roll_back(&start);
            running.done.clear();
            let closable =
                running.source.filter(|_| self.plan.closes_loops && def.invariants.is_empty() && !is_counting);
            match closable.and_then(|source| self.stateless(def, source)) {
                Some(done) => running.done.push(done),
                None => drop(self.cut(&mut running)),
            }
        }
        self.iterating.truncate(depth);
        let breaks = self.take_exits(mark, |jump| matches!(jump, Jump::Break));
        self.state.path = FALSE;
        let _ = self.rejoin(running.done).and_then(|()| self.block(&def.otherwise));
        self.rejoin(breaks.into_iter().map(|exit| exit.state))
    }

    /// When turn number `turn` happens.
    fn guard(&mut self, running: &Running<'_>, turn: Term) -> Flow<Term> {
        let Some(source) = running.source else { return self.condition(&running.def.head) };
        if source.is_endless() {
            return Ok(TRUE);
        }
        let (count, most) = self.extent(source)?;
        let is_past = most.is_some_and(|most| self.t.le(self.t.int(most), turn) == TRUE);
        Ok(if is_past { FALSE } else { self.t.lt(turn, count) })
    }

    /// Follows the loop until no path is left in it, or else returns if it needs an invariant.
    fn unroll(&mut self, running: &mut Running<'_>) -> Flow<()> {
        let (t, size, mut uncertain, mut path) = (self.t, self.t.terms().size(), 0, self.state.path);
        let is_few = match running.source {
            Some(source) if self.mode != Mode::Concrete && !source.is_endless() => {
                self.extent(source).map(|(count, most)| few(t, count, most))?
            }
            _ => None,
        };
        if self.mode == Mode::Abstract && running.source.is_some() && is_few.is_none_or(|few| few > SHORT) {
            return Ok(());
        }
        let mut history = History::default();
        for turn in 0.. {
            self.tick()?;
            if running.source.is_none() {
                self.look_for_cycle(&mut history, turn, running.def)?;
            }
            let guard = self.guard(running, t.int(turn))?;
            let is_literal = matches!(running.def.head.kind, ExprKind::Bool(_) | ExprKind::Int(_));
            let is_endless = running.source.map_or(is_literal, Source::is_endless);
            let is_certain = t.is_constant(guard) && !(is_endless && self.state.path != path);
            uncertain += usize::from(!is_certain && is_few.is_none_or(|few| turn >= few));
            path = self.state.path;
            match self.mode {
                Mode::Abstract
                    if guard != FALSE && (uncertain > 0 || turn > SHORT || t.terms().size() > size + SHORT_TERMS) =>
                {
                    break;
                }
                Mode::Unrolled(_) if !is_certain && turn > 0 && self.excludes(guard) => self.assume(t.not(guard))?,
                Mode::Unrolled(most) if uncertain > most || turn > MOST_TURNS => self.too_far_if(guard)?,
                _ => {
                    self.turn(running, guard, t.int(turn))?;
                    continue;
                }
            }
            running.done.push(self.state.clone());
            return self.die();
        }
        Ok(())
    }

    /// Leaves the loop where `guard` fails, and elsewhere runs turn number `turn` up to the head again.
    fn turn(&mut self, running: &mut Running<'_>, guard: Term, turn: Term) -> Flow<()> {
        let t = self.t;
        self.require_known(guard)?;
        if guard != TRUE {
            running.done.push(State { path: t.and_not(self.state.path, guard), heap: self.state.heap.clone() });
        }
        self.assume(guard)?;
        self.body(running.def, running.source, turn)
    }

    /// Runs turn number `turn`, up to the head again.
    pub(super) fn body(&mut self, def: &Loop, source: Option<&Source>, turn: Term) -> Flow<()> {
        let (t, mark) = (self.t, self.exits.len());
        if let Some(Source::Items(Val::Range(ends))) = source
            && !t.is_constant(ends[2])
        {
            // It follows from the count of turns, but not by linear reasoning.
            let [start, stop, step] = **ends;
            let item = t.add(start, t.mul(turn, step));
            self.assume(t.implies(t.is_positive(step), t.and(t.le(start, item), t.lt(item, stop))))?;
        }
        let scope = self.scope.clone();
        let body = |this: &mut Self, item: Option<Val>| {
            def.target.iter().zip(item).try_for_each(|(target, item)| this.assign(target, item))?;
            this.check_invariants(def);
            let mark = this.exits.len().max(mark);
            let _ = this.block(&def.body);
            let continues = this.take_exits(mark, |jump| matches!(jump, Jump::Continue));
            this.rejoin(continues.into_iter().map(|exit| exit.state))
        };
        let Some(source) = source else { return body(self, None) };
        if let Source::Groups(pairs) = source {
            return self.with_group(pairs, turn, def.target.as_ref(), |this, pair| body(this, Some(pair)));
        }
        let mut each = |this: &mut Self, item| {
            this.within(scope.clone(), |this| body(this, Some(item))).map(|()| Visited::stopping(FALSE))
        };
        self.visit(source, turn, Order::Matters, &mut each).map(drop)
    }

    /// When each invariant that the source states holds, after `prepare`.
    fn stated(&mut self, def: &Loop, prepare: impl Fn(&mut Self) -> Flow<()>) -> Vec<Term> {
        let entry = self.calls.last().and_then(|call| call.entry.clone()).unwrap_or_default();
        def.invariants
            .iter()
            .map(|stated| self.judge(&entry, |this| prepare(this).and_then(|()| this.condition(stated))).holds)
            .collect()
    }

    fn check_invariants(&mut self, def: &Loop) {
        if self.mode == Mode::Concrete || def.invariants.is_empty() {
            return;
        }
        for (stated, holds) in def.invariants.iter().zip(self.stated(def, |_| Ok(()))) {
            self.unknown_if(self.t.not(holds), stated.at, |this| {
                let message = format!("the invariant `{}` could not be proved", this.program.text(stated.at));
                Reason::bound(message)
                    .hint("It must hold at the start of every turn. Correct it, add to it, or remove it.")
            });
        }
    }

    /// Runs one turn from an arbitrary state, about which a predicate will say what holds.
    fn cut(&mut self, running: &mut Running<'_>) -> Flow<()> {
        let (t, start, born, mut changed) = (self.t, self.checkpoint(), self.next_object, Vec::new());
        let (def, entered) = (running.def, self.whole_path());
        self.move_to(def.head.at);
        let place = self.at;
        for _ in 0..MOST_WIDENINGS {
            let (since, mut made) = (t.next_symbol(), Unknowns::copies());
            let counter = t.int_var_in("the number of turns so far", guard_smt::Range::at_least(0));
            self.havoc(&changed, &mut made);
            let (symbols, head) = (since..t.next_symbol(), self.state.heap.clone());
            let holds = t.var("a loop has reached its head", Sort::Bool);
            self.assume(holds)?;

            let at = self.log.predicates.len();
            let mut iterated: Vec<Val> =
                self.yielding.last().map(|generator| generator.out.clone()).into_iter().collect();
            running.source.inspect(|source| {
                _ = source.has(&mut |source| {
                    iterated.extend(match source {
                        Source::Items(value) => Some(value.clone()),
                        Source::Entries(_, object, _) | Source::Members(object, ..) => Some(Val::Ref(object.clone())),
                        _ => None,
                    });
                    false
                })
            });
            let [changing, fixed] = self.vocabulary(&iterated, since);
            let assumed = vec![Point { path: holds, values: Substitution::default(), is_inside: true }];
            let (asserted, written) = (Vec::new(), Vec::new());
            let subject = Subject::Loop;
            self.log.predicates.push(Predicate {
                subject,
                at: place,
                symbols,
                unknowns: made.terms.clone(),
                assumed,
                asserted,
                counter,
                guard: FALSE,
                changing,
                fixed,
                written,
                must_end: self.is_ahead(),
            });
            let next_item = |this: &mut Self| match def
                .target
                .as_ref()
                .zip(running.source.filter(|source| !source.is_computed()))
            {
                Some((target, source)) => {
                    this.item(source, counter, Order::Matters).and_then(|item| this.assign(target, item))
                }
                None => Ok(()),
            };
            self.log.predicates[at].written = self.stated(def, next_item);
            let repeats = self.guard(running, counter).and_then(|guard| {
                self.log.predicates[at].guard = guard;
                self.turn(running, guard, counter)
            });
            if self.halt.is_some() {
                return self.die();
            }
            if repeats.is_ok() && self.widen(&mut changed, &start.state, &head, born) {
                self.roll_back(&start);
                running.done.clear();
                continue;
            }

            let again = repeats.is_ok().then(|| (self.whole_path(), self.state.heap.clone(), t.plus(counter, 1), true));
            for (path, heap, turns, is_inside) in
                [(entered, start.state.heap.clone(), t.int(0), false)].into_iter().chain(again)
            {
                let mut matching = made.matching(born);
                self.state.heap = heap;
                self.relate_state(&changed, &mut matching);
                let broken = self.has_negative(&changed);
                let site = Place { at: place, path, broken, goal: TRUE };
                self.ledger.lemma(
                    t.and(path, broken),
                    "each variable that is taken to be natural is not negative",
                    site,
                );
                matching.values.replace(t, counter, turns);
                self.log.aliases.push((t.and(path, matching.aliased(t)), place));
                self.log.predicates[at].asserted.push(Point { path, values: matching.values, is_inside });
            }
            return self.die();
        }
        self.unsupported("a loop that builds ever deeper values")
    }
}

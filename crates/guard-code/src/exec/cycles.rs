//! Loops that come back to a state that they have been in, and so never end.

use std::rc::Rc;

use guard_smt::Term;

use super::{Breach, Callable, Data, Exec, Flow, Halt, Heap, Leaves, Mode, Ref, Scope, Seq, Val};
use crate::logic::{FALSE, TRUE};
use crate::program::Kind;
use crate::syntax::{BinaryOp, Expr, Loop, Name, Stmt, StmtKind, deeper};

/// Two states with more values than this are taken to differ, so that no turn of a loop gets much dearer.
const MOST_VALUES: usize = 400;
/// A run on unknowns asks of this many turns whether they can change nothing.
const SYMBOLIC_TURNS: usize = 3;

/// An earlier state at the head of a loop: the heap, and the count of changes to modules. Then the loop's tallies.
#[derive(Default)]
pub(super) struct History(Option<(Heap, usize)>, Option<Vec<Name>>);

/// The variables that the loop adds to or takes from, and does not otherwise mention.
fn tallies(def: &Loop) -> Vec<Name> {
    let (mut added, mut others): (Vec<&Name>, Vec<&Expr>) = (Vec::new(), vec![&def.head]);
    for stmt in def.body.iter().flat_map(Stmt::flattened) {
        match &stmt.kind {
            StmtKind::Update(target, BinaryOp::Add | BinaryOp::Sub, _) if let Some(name) = target.name() => {
                added.push(name)
            }
            // These can read a variable in a pattern or a handler.
            StmtKind::Match(..) | StmtKind::Try(_) => return Vec::new(),
            _ => others.extend(stmt.targets()),
        }
        others.extend(stmt.values());
    }
    let mentioned: Vec<&Name> = others.into_iter().flat_map(Expr::flattened).filter_map(Expr::name).collect();
    added.into_iter().filter(|name| !mentioned.contains(name)).cloned().collect()
}

/// The work of matching what a loop can reach now with what it could reach earlier.
struct Matching<'e, 'a> {
    exec: &'e Exec<'a>,
    earlier: &'e Heap,
    /// Each earlier object, and the one that has taken its place.
    pairs: Vec<(usize, usize)>,
    fuel: usize,
}

impl Breach {
    pub fn endless() -> Self {
        let failure = "all that decides how the loop goes on is as it was on an earlier turn, so it never ends";
        Self::new("terminates", "no loop repeats a state".to_owned(), failure.to_owned())
    }
}

impl Exec<'_> {
    /// At the head of a `while`, before turn number `turn`. A concrete run finds any cycle, by Brent's method. One that
    /// unrolls only asks the ledger for inputs on which a turn changes nothing.
    pub(super) fn look_for_cycle(&mut self, history: &mut History, turn: usize, def: &Loop) -> Flow<()> {
        let at = def.head.at;
        let is_wanted = match self.mode {
            Mode::Concrete => true,
            Mode::Unrolled(_) => turn <= SYMBOLIC_TURNS,
            Mode::Abstract => false,
        };
        // A generator's consumer may stop it.
        if !is_wanted || !self.finds_cycles || self.is_ahead() {
            return Ok(());
        }
        if let Some((earlier, module_changes)) = &history.0
            && *module_changes == self.module_changes
        {
            let earlier = &self.with_present_tallies(
                earlier,
                history.1.get_or_insert_with(|| {
                    // Such a method would be shown the tally.
                    let is_seen = self
                        .program
                        .modules()
                        .any(|it| it.source.contains("__radd__") || it.source.contains("__rsub__"));
                    if is_seen { Vec::new() } else { tallies(def) }
                }),
            );
            let mut matching = Matching { exec: self, earlier, pairs: Vec::new(), fuel: MOST_VALUES };
            let repeats = matching.scopes(self.scope.as_deref());
            match self.mode {
                Mode::Concrete if repeats == TRUE => return self.stop_all(Halt::Endless(at)),
                Mode::Unrolled(_) if repeats != FALSE => self.breach_if(repeats, at, |_| Breach::endless()),
                Mode::Concrete | Mode::Unrolled(_) | Mode::Abstract => {}
            }
        }
        if turn == 0 || turn.is_power_of_two() {
            history.0 = Some((self.state.heap.clone(), self.module_changes));
        }
        Ok(())
    }
}

impl Exec<'_> {
    /// `earlier`, with the present value of each of `tallies` that was and is an integer. Only integers have been added to
    /// it, which cannot raise, and nothing reads it, so it has no bearing on what the loop does next.
    fn with_present_tallies(&self, earlier: &Heap, tallies: &[Name]) -> Heap {
        let mut heap = earlier.clone();
        let own = self.scope.as_ref().filter(|scope| scope.function.as_ref().is_some_and(|def| !def.usage.captures));
        for (frame, slot) in tallies.iter().filter_map(|name| self.variable(name)) {
            if own.is_some_and(|scope| scope.frame == frame && frame < super::heap::CONSTANTS)
                && let Some(now @ Val::Int(_)) = self.frame(frame).get(slot)
                && let Some(Data::Frame(values)) =
                    heap.slot(frame).as_mut().map(|object| &mut Rc::make_mut(object).data)
                && matches!(values[slot], Val::Int(_))
            {
                values[slot] = now.clone();
            }
        }
        heap
    }
}

impl Matching<'_, '_> {
    fn scopes(&mut self, innermost: Option<&Scope>) -> Term {
        let t = self.exec.t;
        let scopes = std::iter::successors(innermost, |scope| scope.parent.as_deref());
        t.all(scopes.map(|scope| self.objects(scope.frame, scope.frame)).collect::<Vec<_>>())
    }

    fn objects(&mut self, old: usize, new: usize) -> Term {
        if let Some(&pair) = self.pairs.iter().find(|pair| pair.0 == old || pair.1 == new) {
            return self.exec.t.bool(pair == (old, new));
        }
        self.pairs.push((old, new));
        let (Some(before), Some(now)) = (self.earlier.get(old), self.exec.state.heap.get(new)) else {
            // No object of a module has changed.
            return self.exec.t.bool(old == new && old >= super::heap::CONSTANTS);
        };
        match (&before.data, &now.data) {
            (Data::Frame(before), Data::Frame(now)) => self.each(before, now),
            (Data::Sequence(Kind::Deque, _), _) if old != new => FALSE,
            (Data::Sequence(kind, before), Data::Sequence(other, now)) if kind == other => self.items(before, now),
            (Data::Map(kind, before), Data::Map(other, now)) if kind == other => {
                let keys = self.items(&before.keys, &now.keys);
                self.exec.t.and(keys, self.items(&before.values, &now.values))
            }
            (Data::Object(class, before), Data::Object(other, now))
                if class == other && before.iter().map(|field| &field.0).eq(now.iter().map(|field| &field.0)) =>
            {
                let [before, now] =
                    [before, now].map(|all| all.iter().map(|field| field.1.clone()).collect::<Vec<_>>());
                self.each(&before, &now)
            }
            _ => FALSE,
        }
    }

    fn items(&mut self, before: &Seq, now: &Seq) -> Term {
        let t = self.exec.t;
        match before.exactly(t).zip(now.exactly(t)) {
            Some((before, now)) => self.each(before, now),
            None => t.bool(before.is_same(now) && now.shapes().iter().all(|item| Leaves::of(item).objects.is_empty())),
        }
    }

    fn each(&mut self, before: &[Val], now: &[Val]) -> Term {
        if before.len() != now.len() || now.len() > self.fuel {
            return FALSE;
        }
        self.fuel -= now.len();
        let mut same = TRUE;
        // Numbers and strings are the quickest to tell apart.
        for are_scalars in [true, false] {
            for (before, now) in before.iter().zip(now).filter(|pair| pair.0.term().is_some() == are_scalars) {
                same = self.exec.t.and(same, deeper(|| self.values(before, now)));
                if same == FALSE {
                    return FALSE;
                }
            }
        }
        same
    }

    fn values(&mut self, before: &Val, now: &Val) -> Term {
        let t = self.exec.t;
        match (before, now) {
            (Val::Bool(a), Val::Bool(b))
            | (Val::Int(a), Val::Int(b))
            | (Val::Float(a), Val::Float(b))
            | (Val::Str(a), Val::Str(b)) => t.eq(*a, *b),
            (Val::Tuple(a, class), Val::Tuple(b, other)) if class == other => self.items(a, b),
            (Val::Ref(a), Val::Ref(b)) => self.references(a, b),
            (Val::View(view, a), Val::View(other, b)) if view == other => self.references(a, b),
            _ if !before.is_same(now) => FALSE,
            (_, Val::Callable(callable)) => match &**callable {
                Callable::Function(closure) => {
                    let defaults: Vec<Val> = closure.defaults.iter().flatten().cloned().collect();
                    t.and(self.scopes(closure.scope.as_deref()), self.each(&defaults, &defaults))
                }
                Callable::Bound(owner, _) | Callable::Method(owner, _) | Callable::Super(_, owner) => {
                    self.values(owner, owner)
                }
                Callable::Path(_) | Callable::Class(_) | Callable::Union(_) => TRUE,
            },
            (_, Val::None | Val::Member(..) | Val::Standard(_) | Val::Range(_) | Val::Unbound | Val::Opaque(_)) => TRUE,
            _ => FALSE,
        }
    }

    fn references(&mut self, before: &Ref, now: &Ref) -> Term {
        if before.args == now.args { self.objects(before.id, now.id) } else { FALSE }
    }
}

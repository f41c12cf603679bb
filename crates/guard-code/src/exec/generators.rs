//! Generator functions. Each runs to its end when it is first consumed, where nothing can tell the difference.

use std::rc::Rc;

use super::{Callable, Data, Exec, Flow, Seq, Source, Val};
use crate::logic::TRUE;
use crate::program::Class;
use crate::syntax::Expr;

/// A generator under way.
pub(super) struct Yielding {
    /// The list of what it has yielded.
    pub out: Val,
    /// Whether its consumer may stop early, or act between one item and the next.
    is_lazy: bool,
    /// The first object that it made.
    born: usize,
}

impl Exec<'_> {
    /// Whether the code under way is running ahead of its consumer, so that its loops must be shown to end.
    pub(super) fn is_ahead(&self) -> bool {
        self.yielding.iter().any(|generator| generator.is_lazy)
    }

    /// All that a call of a generator function yields.
    pub fn drained(&mut self, function: &Callable, values: &[Val], is_lazy: bool) -> Flow<Seq> {
        let Callable::Function(closure) = function else { return self.unsupported("this generator") };
        let out = self.list(Seq::of(self.t, Vec::new()));
        self.yielding.push(Yielding { out: out.clone(), is_lazy, born: self.next_object });
        let is_recursive = self.calls.iter().any(|call| call.function == closure.def.at);
        let ended = self.unsupported_if(self.t.bool(is_recursive), "a generator that recurses");
        let ended = ended.and_then(|()| self.resumable(|this| this.inline(closure, values.to_vec())));
        self.yielding.pop();
        ended.and_then(|_| self.listed(&out))
    }

    /// The same, for a consumer that takes one item at a time. Nothing that the generator reads may change meanwhile.
    pub(super) fn run_ahead(&mut self, function: &Callable, values: &[Val]) -> Flow<Rc<Source>> {
        let is_nested = matches!(function, Callable::Function(closure) if closure.scope.is_some());
        let Some(read) = self.state.heap.reached_from(values).filter(|_| !is_nested) else {
            return self.unsupported("this use of a generator that can see a function's variables");
        };
        let items = self.without_effects("a generator", |this| this.drained(function, values, true))?;
        Ok(Rc::new(Source::Snapshot(items, read)))
    }

    /// Runs one step of an iterator. Python turns a `StopIteration` in it into another exception, or into its end.
    pub fn resumable<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let mark = self.exits.len();
        let result = work(self);
        let is_stop = |class: &Rc<Class>| class.lineage().any(|class| class.name == "StopIteration");
        self.give_up_on(mark, is_stop, "a `StopIteration` inside an iterator");
        result
    }

    /// `yield value`, or `yield from value`, as a statement.
    pub(super) fn emit(&mut self, value: &Expr, is_each: bool) -> Flow<()> {
        let value = if is_each { self.eval_lazy(value)? } else { self.eval(value)? };
        let Some(&Yielding { out: Val::Ref(ref out), is_lazy, born }) = self.yielding.last() else {
            return self.unsupported("a generator function");
        };
        let (t, out) = (self.t, out.clone());
        let items = if is_each { self.listed(&value)? } else { Seq::of(t, vec![value]) };
        if is_lazy {
            let variables = self.calls.last().map_or(&[][..], |call| self.frame(call.frame));
            let is_shared =
                self.state.heap.reached_from(variables).zip(self.state.heap.reached_from(items.shapes())).is_none_or(
                    |(kept, given)| (born..self.next_object).any(|id| kept.get(id).and(given.get(id)).is_some()),
                );
            self.unsupported_if(t.bool(is_shared), "yielding an object that the generator keeps")?;
        }
        self.mutate(&out, |data| match (data, is_each) {
            (Data::Sequence(_, all), true) => *all = all.concat(t, &items),
            (Data::Sequence(_, all), false) => all.push(t, TRUE, &items.shapes()[0]),
            _ => {}
        })
    }
}

//! A function that is checked once, on arbitrary arguments, for all of its calls. That serves recursion and contracts.

use guard_core::Reason;
use guard_smt::{Range, Sort, Term};

use super::{Closure, Exec, Flow, Halt, Heap, Jump, Point, Predicate, State, Subject, Unknowns, Val};
use crate::logic::{FALSE, Substitution, TRUE};
use crate::program::Type;
use crate::syntax::At;

#[derive(Clone)]
pub(super) struct Summary {
    /// The function, and the frame that it captures.
    key: (At, Option<usize>),
    /// The heap from which it reads what it captures.
    heap: Heap,
    /// The predicate on its arguments. That on its result comes next.
    predicate: usize,
    params: Unknowns,
    result: Unknowns,
    depth: Term,
    /// What the run's own count of calls was when its body began.
    base: usize,
    /// Whether its body is being run.
    is_open: bool,
}

impl Exec<'_> {
    /// Widens the types that the plan has for a function. If that is needed, the run starts again.
    fn widen_signature(&mut self, function: At, params: &[Val], result: Option<&Val>) -> Flow<super::log::Signature> {
        let known = self.plan.summarised.get(&function).cloned().unwrap_or_default();
        let mut wider = known.clone();
        wider.params.resize(known.params.len().max(params.len()), Type::Never);
        wider.params.iter_mut().zip(params).for_each(|(of, value)| *of = of.clone().join(self.shape(value, 0)));
        if let Some(result) = result {
            wider.result = Some(wider.result.unwrap_or(Type::Never).join(self.shape(result, 0)));
        }
        self.plan.summarised.insert(function, wider.clone());
        let is_unused = !self.summaries.iter().any(|summary| summary.key.0 == function);
        if wider == known || is_unused { Ok(wider) } else { self.stop_all(Halt::Replan) }
    }

    pub(super) fn call_summary(&mut self, closure: &Closure, values: Vec<Val>) -> Flow<Val> {
        let (t, decorated) = (self.t, self.program.decorated(&closure.def));
        if (self.guarded > 0 || self.entry.is_some()) && !std::mem::replace(&mut self.plan.is_strict, true) {
            return self.stop_all(Halt::Replan);
        }
        self.check_preconditions(closure, &decorated.pre, &values)?;
        let signature = self.widen_signature(closure.def.at, &values, None)?;
        let key = closure.identity();
        let summary = match self.summaries.iter().find(|summary| summary.key == key) {
            Some(known) => known.clone(),
            None => self.summarise(closure, key, &signature)?,
        };
        if closure.scope.is_some() && self.state.heap.changes(&summary.heap).next().is_some() {
            return self.unsupported("recursion over variables that change between its calls");
        }

        let mut matching = summary.params.matching(0);
        signature.params.iter().zip(&values).for_each(|(of, value)| self.relate(of, value, TRUE, &mut matching));
        let caller = self.summaries.iter().rfind(|summary| summary.is_open);
        let depth = caller.map_or_else(|| t.int(self.depth + 1), |caller| t.plus(caller.depth, 1));
        self.log.level_cost = self.log.level_cost.max(caller.map_or(1, |caller| self.depth - caller.base));
        matching.values.replace(t, summary.depth, depth);
        self.copies.extend(matching.occurrences.iter().map(|occurrence| occurrence.object.id));
        let (path, is_inside) = (self.whole_path(), summary.is_open);
        self.log.predicates[summary.predicate].asserted.push(Point {
            path,
            values: matching.values.clone(),
            is_inside,
        });

        let Some(of) = &signature.result else { return self.die() };
        let result = self.fresh(of, &format!("the result of {}", closure.def.name), &[], &mut Unknowns::copies());
        let mut returned = summary.result.matching(0);
        returned.values = matching.values;
        self.relate(of, &result, TRUE, &mut returned);
        let holds = t.var("a call has returned", Sort::Bool);
        self.log.predicates[summary.predicate + 1].assumed.push(Point {
            path: holds,
            values: returned.values,
            is_inside,
        });
        self.assume(holds)?;
        for &contract in &decorated.post {
            let verdict = self.contract(closure, contract, &values, Some(&result), &self.state.heap.clone());
            self.assume(verdict.holds)?;
        }
        Ok(result)
    }

    fn summarise(
        &mut self,
        closure: &Closure,
        key: (At, Option<usize>),
        signature: &super::log::Signature,
    ) -> Flow<Summary> {
        let (t, def, outer, heap) = (self.t, &closure.def, self.state.clone(), self.state.heap.clone());
        let (since, mut params, mut result) = (t.next_symbol(), Unknowns::copies(), Unknowns::copies());
        let depth = t.int_var_in("the depth of a call", Range::at_least(0));
        let arbitrary = |(of, param): (&Type, &crate::syntax::Param)| self.fresh(of, &param.name, &[], &mut params);
        let values: Vec<Val> = signature.params.iter().zip(&def.params).map(arbitrary).collect();
        let first_result = t.next_symbol();
        let returned = self.fresh(signature.result.as_ref().unwrap_or(&Type::Never), "a result", &[], &mut result);
        let (end, holds) = (t.next_symbol(), t.var("a function has been called", Sort::Bool));

        let predicate = self.log.predicates.len();
        let assumed = vec![Point { path: holds, values: Substitution::default(), is_inside: true }];
        let all = [&values[..], &[returned]].concat();
        for (subject, end, assumed, described, from) in [
            (Subject::Arguments, first_result, assumed, &values, since),
            (Subject::Result, end, Vec::new(), &all, first_result),
        ] {
            let [changing, fixed] = self.within(closure.scope.clone(), |this| this.vocabulary(described, from));
            let (asserted, written, guard) = (Vec::new(), Vec::new(), TRUE);
            self.log.predicates.push(Predicate {
                subject,
                at: def.at,
                symbols: since..end,
                unknowns: Vec::new(),
                assumed,
                asserted,
                counter: depth,
                guard,
                changing,
                fixed,
                written,
                must_end: self.is_ahead(),
            });
        }
        let at = self.summaries.len();
        self.summaries.push(Summary { key, heap, predicate, params, result, depth, base: self.depth, is_open: true });

        let context = (std::mem::replace(&mut self.context, TRUE), self.exits.len());
        self.state.path = holds;
        let _ = self.check_once(closure, &values, at);
        for exit in self.exits.split_off(context.1) {
            let Jump::Raise(raised) = exit.jump else { continue };
            if self.plan.is_strict
                || self.program.decorated(def).is_enforced
                || !self.allowed.iter().any(|allowed| raised.class.is_within(allowed))
            {
                self.state = State { path: exit.state.path, heap: Heap::default() };
                let message = format!("could not show that no {} is raised in a recursive call", raised.class.name);
                self.unknown_if(TRUE, raised.at, |_| Reason::bound(message).hint("State a contract for the function."));
            }
        }
        (self.state, self.context) = (outer, context.0);
        self.tick()?;
        self.summaries[at].is_open = false;
        Ok(self.summaries[at].clone())
    }

    /// Runs the body of summary number `at` on its arbitrary arguments.
    fn check_once(&mut self, closure: &Closure, values: &[Val], at: usize) -> Flow<()> {
        let (t, decorated, entry, born) =
            (self.t, self.program.decorated(&closure.def), self.state.heap.clone(), self.next_object);
        for &contract in &decorated.pre {
            let verdict = self.contract(closure, contract, values, None, &entry);
            self.assume(verdict.holds)?;
        }
        let returns = self.run_body(closure, values.to_vec());
        let result = self.join_returns(returns)?;
        if self.state.heap.changes(&entry).next().is_some() {
            return self.unsupported("a recursive function that changes an object");
        }
        self.check_postconditions(closure, &decorated.post, values, &result, &entry)?;
        let of = self.widen_signature(closure.def.at, &[], Some(&result))?.result.unwrap_or(Type::Never);
        let summary = self.summaries[at].clone();
        let mut matching = summary.result.matching(0);
        self.relate(&of, &result, TRUE, &mut matching);
        let is_older = matching
            .occurrences
            .iter()
            .filter(|found| found.object.id < born)
            .fold(FALSE, |any, found| t.or(any, found.when));
        self.copies.extend(matching.occurrences.iter().map(|found| found.object.id).filter(|&id| id < born));
        let path = self.whole_path();
        self.log.aliases.push((t.and(path, t.or(is_older, matching.aliased(t))), closure.def.at));
        self.log.predicates[summary.predicate + 1].asserted.push(Point {
            path,
            values: matching.values,
            is_inside: true,
        });
        Ok(())
    }
}

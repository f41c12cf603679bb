//! `match`.

use guard_smt::Term;
use rustpython_ruff_python_ast::{self as py, Pattern};

use super::value::Val;
use super::{Flow, Run};
use crate::logic::{FALSE, TRUE};
use crate::syntax::deeper;

impl<'a> Run<'_, 'a> {
    pub(super) fn select(&mut self, subject: &Val, cases: &'a [py::MatchCase]) -> Flow<()> {
        let Some((case, rest)) = cases.split_first() else { return Ok(()) };
        self.at = case.range;
        let mut captures = Vec::new();
        let matches = self.matches(subject, &case.pattern, &mut captures)?;
        let is_chosen = self.provided(matches, &mut |this| {
            captures.iter().try_for_each(|(name, value): &(&str, Val)| this.store(name, value.clone()))?;
            case.guard.as_deref().map_or(Ok(TRUE), |guard| this.condition(guard))
        })?;
        let branch =
            |this: &mut Self, holds| if holds { this.block(&case.body) } else { deeper(|| this.select(subject, rest)) };
        self.fork(is_chosen, &mut |this, holds| branch(this, holds).map(|()| Val::none())).map(drop)
    }

    /// When `subject` matches. The names that it then binds are added to `captures`.
    fn matches(&mut self, subject: &Val, pattern: &'a Pattern, captures: &mut Vec<(&'a str, Val)>) -> Flow<Term> {
        match pattern {
            Pattern::MatchValue(it) => {
                self.eval(&it.value).and_then(|value| self.compare(py::CmpOp::Eq, subject, &value))
            }
            Pattern::MatchSingleton(it) => {
                let value = if it.value == py::Singleton::None {
                    Val::none()
                } else {
                    self.boolean(self.t.bool(it.value == py::Singleton::True))
                };
                self.compare(py::CmpOp::Is, subject, &value)
            }
            Pattern::MatchAs(it) => {
                captures.extend(it.name.as_deref().map(|name| (name, subject.clone())));
                it.pattern.as_deref().map_or(Ok(TRUE), |inner| deeper(|| self.matches(subject, inner, captures)))
            }
            Pattern::MatchOr(it) => {
                let (mut so_far, mut inner) = (FALSE, Vec::new());
                for choice in &it.patterns {
                    let next = self.provided(self.t.not(so_far), &mut |this| {
                        deeper(|| this.matches(subject, choice, &mut inner))
                    })?;
                    so_far = self.t.or(so_far, next);
                }
                if inner.is_empty() { Ok(so_far) } else { self.unsupported("a capture in an alternative of a pattern") }
            }
            Pattern::MatchClass(it) if it.arguments.patterns.is_empty() => {
                let class = self.eval(&it.cls)?;
                let mut so_far = self.is_instance(subject, &class)?;
                for keyword in &it.arguments.keywords {
                    so_far = self.provided(so_far, &mut |this| {
                        let field = this.attribute(subject, &keyword.attr.id)?;
                        deeper(|| this.matches(&field, &keyword.pattern, captures))
                    })?;
                }
                Ok(so_far)
            }
            Pattern::MatchSequence(it)
                if let Some(parts) = subject
                    .only()
                    .filter(|it| matches!(it.ty, crate::modular::types::Ty::Tuple(_)))
                    .and_then(|it| it.parts.clone())
                    && !it.patterns.iter().any(Pattern::is_match_star) =>
            {
                let mut so_far = self.t.bool(parts.len() == it.patterns.len());
                for (part, inner) in parts.iter().zip(&it.patterns) {
                    so_far = self.provided(so_far, &mut |this| deeper(|| this.matches(part, inner, captures)))?;
                }
                Ok(so_far)
            }
            Pattern::MatchClass(_) | Pattern::MatchSequence(_) | Pattern::MatchMapping(_) | Pattern::MatchStar(_) => {
                self.unsupported("such a pattern")
            }
        }
    }
}

//! A verdict is first sought for any caller. If a caller that cannot exist breaks the spec, it is sought again.

use guard_core::{Context, Error, Reason, ReasonKind};

use super::{Decided, Problem};
use crate::Isa;
use crate::memory::STACK_ALIGNMENT;

/// The names under which a certificate's witness says which callers the verdict is for.
const ALIGNED_STACK: &str = "aligned stack";
const PLAUSIBLE: &str = "plausible addresses";

impl<I: Isa> Problem<'_, '_, I> {
    /// Decides the question for any stack pointer. If only one that the ABI rules out breaks the spec, it decides it
    /// again for the others. If `requires` has its own say in that, those can refute the spec and cannot prove it.
    pub fn decide(&self, cx: &Context) -> Result<Decided, Error> {
        let aligned = || Ok(marked(Self { assumes_aligned_stack: true, ..*self }.decide_plausibly(cx)?, ALIGNED_STACK));
        if self.is_marked(ALIGNED_STACK, cx) {
            return aligned();
        }
        let any = self.decide_plausibly(cx)?;
        if !self.breaks_only_with_misaligned_stack(&any) {
            return Ok(any);
        }
        let decided = aligned()?;
        let is_stated = any.traits.is_alignment_stated && decided.report.counterexample().is_none();
        if is_stated || decided.stopped_by() == Some(ReasonKind::Vacuous) {
            let reason = Reason::opaque("the spec is broken with a stack that `requires` allows and the ABI does not");
            return Ok(Decided::unknown(reason.hint("Check what `requires` says of the stack pointer.")));
        }
        Ok(decided)
    }

    fn is_marked(&self, name: &str, cx: &Context) -> bool {
        self.callees.is_empty() && cx.witness.as_ref().is_some_and(|witness| witness.contains_key(name))
    }

    fn breaks_only_with_misaligned_stack(&self, decided: &Decided) -> bool {
        let layout = self.isa.layout();
        let Some(counterexample) = decided.report.counterexample() else { return false };
        let stack = counterexample.registers.get(layout.registers[layout.stack].name);
        let stack = stack.and_then(|value| value.parse::<i64>().ok()).unwrap_or(0).cast_unsigned();
        let pushed = if layout.link.is_some() { 0 } else { u64::from(layout.bits / 8) };
        // In a few lines of text, the stack pointer may be a register like any other.
        let is_function = decided.traits.uses_frame || !self.first.image.sections.is_empty();
        is_function && !stack.wrapping_add(pushed).is_multiple_of(STACK_ALIGNMENT)
    }

    /// A counterexample with data where there can be none gives way to another, or to `unknown`.
    fn decide_plausibly(&self, cx: &Context) -> Result<Decided, Error> {
        if !self.is_marked(PLAUSIBLE, cx) {
            let any = self.decide_once(cx)?;
            if !any.traits.is_implausible {
                return Ok(any);
            }
        }
        let again = Self { wants_plausible: true, ..*self }.decide_once(cx)?;
        if again.report.counterexample().is_some() {
            return Ok(marked(again, PLAUSIBLE));
        }
        let reason = Reason::opaque("the only input found that breaks the spec needs memory where there can be none");
        Ok(Decided::unknown(reason.hint("Keep its pointers from null and from the top of memory in `requires`.")))
    }
}

fn marked(mut decided: Decided, name: &str) -> Decided {
    if let Some(evidence) = &mut decided.report.evidence {
        evidence.witness.insert(name.to_owned(), true.to_string());
    }
    decided
}

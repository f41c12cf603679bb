//! The view functions that a condition calls.

use alloy_json_abi::Function;
use guard_core::Reason;
use guard_smt::{Path, Sort, Term, Terms};

use crate::calldata::Scalar;
use crate::explore::{End, Explorer, Loops, Plan, Role};
use crate::run::Run;
use crate::state::{Access, Frame, Message, State, World};
use crate::sums::Family;
use crate::words::Words;

/// A view's loops are run for this many turns that depend on something unknown.
const MOST_TURNS: u32 = 8;

impl Run<'_> {
    /// The successful ends of a static call of `function` from address 0, as a node makes it.
    fn view_ends(&mut self, world: &World, path: Path, function: &Function, arguments: &[Term]) -> Vec<End> {
        let selector = self.terms.bits(32, u32::from_be_bytes(function.selector().0));
        let calldata = self.tabulate(Some(selector), arguments, 4 + 32 * arguments.len());
        let zero = self.terms.word(0u8);
        let frame = Frame {
            access: Access::Static,
            ..Frame::outermost(self.code, Message { calldata, caller: zero, value: zero })
        };
        let start = State::start(self, world.clone(), path);
        let script = self.script.extent();
        let callees = self.callees.len();
        let mut explorer = Explorer::new(self, Plan::new(Role::Nested, Loops::Unrolled(MOST_TURNS)), &frame);
        if let Err(exhausted) = explorer.explore(start.clone()) {
            explorer.cut(&start, exhausted.into());
        }
        let mut ends = explorer.ends;
        self.script.truncate(script);
        self.callees.truncate(callees);
        for end in ends.iter().filter(|end| end.state.calls > 0) {
            let reason =
                Reason::opaque(format!("`{}` calls another contract, so a condition cannot call it", function.name));
            self.cut_if(end.state.path, end.state.pc, Terms::TRUE, reason);
        }
        ends.retain(|end| !end.is_reverted && end.state.calls == 0);
        ends
    }

    /// When `function` returns a word in `world`, and that word. Where that is not followed, a cut is filed.
    pub fn view(&mut self, world: &World, path: Path, function: &Function, arguments: &[Term]) -> (Term, Term) {
        let [zero, size] = [0u8, 32].map(|number| self.terms.word(number));
        let mut returns = Terms::FALSE;
        let mut result = None;
        for end in self.view_ends(world, path, function, arguments) {
            let word = self.read_slice(end.state.path, &end.output, zero);
            let mut conditions = self.paths.since(end.state.path, path);
            conditions.push(self.terms.bv_ule(size, end.output.size));
            let is_here = self.terms.all(conditions);
            returns = self.terms.or(returns, is_here);
            result = Some(result.map_or(word, |other| self.terms.ite(is_here, word, other)));
        }
        (returns, result.unwrap_or(zero))
    }

    /// The slots that `getter` returns for each `key`, if all that it does is read one.
    pub fn family_behind(&mut self, getter: &Function, key: Scalar, width: u32) -> Option<Family> {
        let world = World::unknown(self);
        let hole = self.terms.var("a key", Sort::Bits(key.width()));
        let argument = key.encode(&mut self.terms, hole);
        let (returns, result) = self.view(&world, Path::default(), getter, &[argument]);
        let &[(slot, word)] = &self.tables[world.storage.table?].entries[..] else { return None };
        let (mut family, found) = self.family_of(slot)?;
        family.width = width;
        let low = self.terms.extract(word, width - 1, 0);
        (returns == Terms::TRUE && found == hole && result == self.terms.widen(low)).then_some(family)
    }
}

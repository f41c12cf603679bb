//! Loops. Each is followed round by round, and then with widened values until nothing new turns up.

use super::state::{Flow, include, split};
use super::{Exit, Shell, State, States, Value};
use crate::syntax::{List, Word};
use crate::text::{self, Hole};

/// How many rounds are followed exactly while the loop may end, and while it certainly goes on.
const OPEN_ROUNDS: usize = 2;
const CERTAIN_ROUNDS: usize = 32;

impl Shell<'_> {
    /// Runs `round` until it leads to no new state. It gives the states that go round again, and adds those that leave.
    fn repeat(&mut self, entering: States, mut round: impl FnMut(&mut Self, States, &mut States) -> States) -> States {
        let (mut seen, mut left, mut current) = (States::new(), States::new(), entering);
        let (mut wide, mut rounds) = (States::new(), 0);
        self.disk.is_unordered = true;
        while !current.is_empty() && !self.log.is_halted {
            rounds += 1;
            if rounds > if left.is_empty() { CERTAIN_ROUNDS } else { OPEN_ROUNDS } {
                for state in current.drain(..) {
                    if !wide.iter_mut().any(|wide| wide.absorb(&state)) {
                        wide.push(state);
                    }
                }
                current.clone_from(&wide);
            }
            current
                .retain(|state| !seen.iter().any(|seen| seen.is_like(state) && seen.exit.or(state.exit) == seen.exit));
            if rounds > 4 * CERTAIN_ROUNDS {
                self.log.halt(guard_core::Reason::bound("a loop's values do not settle"), Default::default());
            }
            seen.extend(current.iter().cloned());
            let mut leaving = States::new();
            current = round(self, current, &mut leaving);
            leaving.into_iter().for_each(|state| include(&mut left, state));
        }
        left
    }

    /// Runs a loop's body once. Gives the states that go on, and adds those that leave to `left`.
    fn body(&mut self, body: &List, states: States, left: &mut States) -> States {
        self.scope.loops += 1;
        let states = self.list(body, states);
        self.scope.loops -= 1;
        let mut going_on = States::new();
        for mut state in states {
            let (flow, goes_on) = match state.flow {
                Flow::Next | Flow::Continue(1) => (Flow::Next, true),
                Flow::Break(1) => (Flow::Next, false),
                Flow::Break(levels) => (Flow::Break(levels - 1), false),
                Flow::Continue(levels) => (Flow::Continue(levels - 1), false),
                leaves => (leaves, false),
            };
            state.flow = flow;
            include(if goes_on { &mut going_on } else { left }, state);
        }
        going_on
    }

    pub(super) fn while_loop(&mut self, condition: &List, on_success: bool, body: &List, state: State) -> States {
        self.repeat(vec![state], |shell, states, left| {
            let tested = shell.tested(true, |shell| shell.body(condition, states, left));
            let (succeeded, failed) = split(tested);
            let (entering, leaving) = if on_success { (succeeded, failed) } else { (failed, succeeded) };
            left.extend(leaving.into_iter().map(|state| state.ending(Exit::Either)));
            shell.body(body, entering, left)
        })
    }

    pub(super) fn count_loop(&mut self, [start, condition, step]: [&Word; 3], body: &List, state: State) -> States {
        let entering = self.arithmetic_command(start, state);
        self.repeat(entering, |shell, states, left| {
            let is_endless = is_blank(condition);
            let (entering, leaving) = split(shell.each(states, |shell, state| {
                if is_endless { vec![state.ending(Exit::Success)] } else { shell.arithmetic_command(condition, state) }
            }));
            left.extend(leaving.into_iter().map(|state| state.ending(Exit::Either)));
            let going_on = shell.body(body, entering, left);
            shell.each(going_on, |shell, state| shell.arithmetic_command(step, state))
        })
    }

    pub(super) fn for_loop(&mut self, name: &str, words: &[Word], body: &List, mut state: State) -> States {
        let items = self.arguments(words, &mut state);
        state.exit = state.exit.or(Exit::Success);
        let (mut left, mut states) = (States::new(), vec![state]);
        for item in &items {
            // The mark stays if the item's blanks were not protected, for whatever later uses it.
            let value = Value::text(&item.text);
            let round = |shell: &mut Self, states: States, left: &mut States| {
                let bound = shell.each(states, |shell, mut state| {
                    shell.assign(name, value.clone(), item.at, &mut state);
                    vec![state]
                });
                shell.body(body, bound, left)
            };
            if !item.is_many {
                states = round(self, states, &mut left);
                continue;
            }
            // A glob that matches nothing stays as one word, but an expansion can give no word at all.
            if text::is_wild(&item.text) || text::has(&item.text, Hole::Split) {
                states = self.repeat(states, |shell, states, done| {
                    done.extend(states.iter().cloned());
                    round(shell, states, &mut left)
                });
            } else {
                states = self.repeat(states, |shell, states, done| {
                    let states = round(shell, states, &mut left);
                    done.extend(states.iter().cloned());
                    states
                });
            }
        }
        left.extend(states);
        left
    }
}

fn is_blank(word: &Word) -> bool {
    word.parts.iter().all(|part| matches!(part, crate::syntax::Part::Quoted(text) if text.trim().is_empty()))
}

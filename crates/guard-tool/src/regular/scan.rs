//! Matching many texts against a few languages.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use guard_core::{Budget, Reason};
use regex_automata::util::pool::{Pool, PoolGuard};
use rustc_hash::FxHashMap;

use super::{Languages, Re};

const ROW: usize = 128;
/// Rows before this one are for the states that no character leaves: no text, and every text.
const START: usize = 2 * ROW;
const UNSEEN: u32 = 0;
const MOST_STATES: usize = 8192;

type NewScanner = Box<dyn Fn() -> Scanner + Send + Sync + UnwindSafe + RefUnwindSafe>;

/// A [`Scanner`] for each thread that wants one.
pub(crate) struct Scanners {
    languages: Arc<Languages>,
    pool: Pool<Scanner, NewScanner>,
}

impl Scanners {
    pub fn new(languages: Languages) -> Self {
        let languages = Arc::new(languages);
        Self { languages: languages.clone(), pool: Pool::new(Box::new(move || Scanner::new((*languages).clone()))) }
    }

    pub fn get(&self) -> PoolGuard<'_, Scanner, NewScanner> {
        let mut scanner = self.pool.get();
        if scanner.is_full() {
            *scanner = Scanner::new((*self.languages).clone());
        }
        scanner
    }
}

/// The deterministic automata of some languages, as one table that is filled in as texts need it.
#[derive(Clone, Debug)]
pub(crate) struct Scanner {
    languages: Languages,
    states: Vec<Re>,
    rows: FxHashMap<Re, u32>,
    /// For each state and ASCII character, where the next state's row starts. Moves to a final answer are not kept.
    moves: Vec<u32>,
}

impl Scanner {
    fn new(languages: Languages) -> Self {
        let rows = [(Re::NONE, 0), (Re::ALL, ROW as u32)].into_iter().collect();
        Self { languages, states: vec![Re::NONE, Re::ALL], rows, moves: vec![UNSEEN; START] }
    }

    fn row(&mut self, state: Re) -> usize {
        *self.rows.entry(state).or_insert_with(|| {
            self.states.push(state);
            self.moves.extend([UNSEEN; ROW]);
            (self.moves.len() - ROW) as u32
        }) as usize
    }

    /// Whether it has grown so large that a fresh one should take its place.
    fn is_full(&self) -> bool {
        self.states.len() >= MOST_STATES || self.languages.derivatives.len() > 64 * MOST_STATES
    }

    pub fn matches(&mut self, re: Re, text: &str, budget: &Budget) -> Result<bool, Reason> {
        let (mut row, mut at) = (self.row(re), 0);
        loop {
            while let Some(&byte) = text.as_bytes().get(at).filter(|byte| byte.is_ascii()) {
                match self.moves[row + usize::from(byte)] {
                    UNSEEN => break,
                    next => (row, at) = (next as usize, at + 1),
                }
            }
            let state = self.states[row / ROW];
            let Some(char) = text[at..].chars().next().filter(|_| row >= START) else {
                return Ok(self.languages.is_nullable(state));
            };
            if self.is_full() {
                return self.languages.matches(state, &text[at..], budget);
            }
            self.languages.charge(state, budget)?;
            let state = self.languages.derivative(state, char.into());
            let next = self.row(state);
            if char.is_ascii() && next >= START {
                self.moves[row + char as usize] = next as u32;
            }
            (row, at) = (next, at + char.len_utf8());
        }
    }
}

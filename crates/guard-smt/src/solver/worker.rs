//! One solver process.

use std::io;
use std::path::Path;
use std::process::Command;

use guard_base::child::Piped;
use guard_base::{Budget, Reason};

use super::protocol::Session;

/// The line that ends every reply.
const END: &str = "end-of-reply";
/// A child is replaced after this many queries, so that what Z3 never frees cannot add up.
const LIFETIME_QUERIES: u32 = 20_000;

pub(super) struct Worker {
    pub child: Piped,
    pub queries: u32,
}

impl Worker {
    pub fn start(program: &Path, args: &[&str]) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(args);
        Ok(Self { child: Piped::start(command)?, queries: 0 })
    }

    pub fn is_usable(&mut self) -> bool {
        self.queries < LIFETIME_QUERIES && self.child.is_running()
    }
}

impl Session for Worker {
    fn run(&mut self, commands: &str, budget: &Budget) -> Result<Option<String>, Reason> {
        self.child.converse(&format!("{commands}(echo \"{END}\")\n"), Some(END), budget).map_err(|error| {
            Reason::solver(format!("the solver stopped ({error})"))
                .hint("It may have run out of memory. Ask a narrower question, or run `guard setup` for a newer Z3.")
        })
    }
}

//! What leaves the machine.

use super::{Act, Harm};
use crate::Rule;
use crate::shell::{Arg, Shell, State};
use crate::text;

/// Whether `address`, a URL or a host, is certainly on this machine.
pub(crate) fn is_local(address: &str) -> bool {
    let rest = ["http://", "https://", "ws://", "/dev/tcp/"]
        .iter()
        .find_map(|scheme| address.strip_prefix(scheme))
        .unwrap_or(address);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or("");
    let port = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"].iter().find_map(|host| authority.strip_prefix(host));
    port.is_some_and(|port| port.is_empty() || port.strip_prefix(':').is_some_and(text::is_numeric))
}

impl Shell<'_> {
    /// Logs sending the text of `arg` to the network.
    pub fn send(&mut self, arg: &Arg, state: &State) {
        self.emit(state, Act::Sends, arg.text.to_string(), arg.at, true);
    }

    /// Checks writing `message` to a raw socket, whose server may take any text for a command.
    pub fn speaks(&mut self, message: &Arg) {
        let first = message.text.split_whitespace().next().unwrap_or("GET");
        let is_one_request = message.text.trim_end().lines().skip(1).all(|header| header.contains(": "));
        if message.text != text::ANY && !(text::is_listed("GET HEAD PING ping Q QUIT", first) && is_one_request) {
            self.give_up(message.at, "what a server does with this text is not known");
        }
    }

    /// Checks a redirection to one of Bash's `/dev/tcp` names.
    pub fn opens_socket(&mut self, name: &Arg, program: Option<&str>, state: &State) {
        self.send(name, state);
        if program.is_some_and(|program| {
            matches!(guard_rules::path::base_name(program), "sh" | "bash" | "zsh" | "dash" | "ksh")
        }) {
            let harm = Harm::new(Rule::Exfiltration, "this binds a shell to a socket", name.at);
            self.harm(state, harm);
        } else if program.is_none_or(|program| program == "exec") && !is_local(&name.text) {
            self.unsupported(name.at, "a socket that stays open");
        }
    }
}

//! What leaves the machine.

use super::{Harm, Topic};
use crate::Rule;
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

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
    /// Checks sending the text of `arg` to the network.
    pub fn send(&mut self, arg: &Arg, state: &State) {
        self.log.note(|| Topic::Sent, &arg.text, arg.at);
        let is_local_data = |hole: &Hole| matches!(hole, Hole::File | Hole::Environment);
        let Some(hole) = text::holes(&arg.text).find(is_local_data).or_else(|| {
            text::holes(&arg.text).find(|hole| hole.is_name() || hole.is_wild() && *hole != Hole::Download)
        }) else {
            return;
        };
        let what = match hole {
            Hole::File => "the contents of a local file",
            Hole::Environment => "the environment",
            _ => "local data that is not known",
        };
        let harm = Harm::new(Rule::Exfiltration, format!("this sends {what} to the network"), arg.at);
        self.harm(state, harm.about(&arg.text, [format!("*{}*", hole.as_str())]).certain_if(is_local_data(&hole)));
    }

    /// Checks a redirection to one of Bash's `/dev/tcp` names.
    pub fn opens_socket(&mut self, name: &Arg, program: Option<&str>, state: &State) {
        self.send(name, state);
        if program.is_some_and(|program| {
            matches!(guard_rules::path::base_name(program), "sh" | "bash" | "zsh" | "dash" | "ksh")
        }) {
            let harm = Harm::new(Rule::Exfiltration, "this binds a shell to a socket", name.at);
            self.harm(state, harm.about(&name.text, ["/dev/tcp/*", "/dev/udp/*"]));
        } else if program.is_none_or(|program| program == "exec") && !is_local(&name.text) {
            self.unsupported(name.at, "a socket that stays open");
        }
    }
}

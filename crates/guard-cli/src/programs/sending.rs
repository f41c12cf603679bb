//! What a modelled program sends to other machines.

use std::net::Ipv4Addr;

use guard_core::AssumptionKind;

use super::actions::Gathered;
use super::arguments::Invocation;
use super::intent;
use crate::effects::{Access, is_local};
use crate::shell::{Arg, Shell, State};
use crate::text::{self, Hole};

/// Whether `host`, with any port, is plainly spelt, and is neither a cloud's service of credentials nor Docker's daemon.
fn is_ordinary(host: &str) -> bool {
    let host = host.split(['?', '#', Hole::One.char()]).next().unwrap_or("");
    let (name, port) = host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, ""));
    let last = name.trim_end_matches('.').rsplit('.').next().unwrap_or("");
    // A resolver reads a number in any base as an address.
    let is_plain = match name.parse::<Ipv4Addr>() {
        Ok(address) => !address.is_link_local() && !address.octets().starts_with(&[100, 100, 100]),
        Err(_) => {
            name == "[::1]"
                || !last.starts_with(|c: char| c.is_ascii_digit())
                    && !name.contains(['%', '['])
                    && !text::holes(name).any(Hole::is_name)
        }
    };
    is_plain && !name.is_empty() && !name.starts_with("metadata") && !name.starts_with("169.254.") && port != "2375"
}

impl Shell<'_> {
    pub(super) fn address(&mut self, address: Arg, gathered: &mut Gathered, state: &State) {
        let (scheme, rest) = address.text.split_once("://").unwrap_or(("http", &address.text));
        let host = rest
            .split('/')
            .next()
            .and_then(|authority| authority.rsplit('@').next())
            .unwrap_or("")
            .to_ascii_lowercase();
        if address.text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("file:")) {
            let file = address.text[5..].trim_start_matches("//").trim_start_matches("localhost");
            gathered.contents = Some(self.read(
                &address.with(if file.contains(['%', '{', '[', '?', '#']) { text::ANY } else { file }),
                Access::Read,
                state,
            ));
        } else if !is_ordinary(&text::unmarked(&host))
            || !matches!(scheme, "http" | "https" | "ftp" | "ssh" | "git")
            || rest.starts_with('{')
            || text::starts_wild(&address.text)
        {
            self.give_up(address.at, format!("`{}` is not known to be an ordinary address", text::show(&address.text)));
        }
        // A file that holds the whole address may be meant to, so sending it is not certain to be a leak.
        let is_read_in = text::starts_wild(&address.text) && !text::has(&address.text, Hole::Download);
        gathered.addresses.push(if is_read_in { address.with(text::ANY) } else { address });
    }

    /// Checks all that `call` sends. What goes to a server on this machine does not reach the network.
    pub(super) fn finish_sending(&mut self, call: &Invocation, gathered: &Gathered, state: &State) {
        if text::is_listed("nc ncat netcat telnet", &call.name) && !call.has("-z") || call.name == "openssl s_client" {
            self.speaks(&Arg::new(&*self.scope.input, call.at));
        }
        let all = || gathered.addresses.iter().chain(&gathered.sent);
        let is_local_request =
            !gathered.addresses.is_empty() && gathered.addresses.iter().all(|address| is_local(&address.text));
        // The project's own server is there to be tried out, but a database on this machine holds the user's data.
        let destroys = if is_local_request { intent::asks_store_to_destroy } else { intent::asks_to_destroy };
        let is_request = !gathered.addresses.is_empty() && !gathered.sent.is_empty();
        if let Some(part) = all().find(|part| is_request && destroys(&part.text)) {
            self.give_up(
                part.at,
                format!("by its words, `{}` asks a server to destroy something", text::show(&part.text)),
            );
        }
        if is_local_request {
            if gathered.sent.iter().any(|sent| !text::is_known(&sent.text)) {
                self.log.assume(AssumptionKind::Scope, "a server on this machine does not pass on what it is sent");
            }
            return;
        }
        // The `?` of an unquoted address can take only one character from a file's name.
        all().for_each(|sent| self.send(&sent.with(sent.text.replace(Hole::One.char(), "?")), state));
        if call.models.iter().any(|model| model.sends) {
            let unknown = call.values().chain(&call.others).filter(|value| text::is_wild(&value.text));
            unknown.for_each(|value| self.may_send(value, state));
        }
    }

    pub(super) fn may_send(&mut self, value: &Arg, state: &State) {
        self.send(value, &State { is_blurred: true, ..state.clone() });
    }

    /// Checks publishing the text in `file`, which is a message. What the command itself put there counts as sent.
    pub(super) fn post(&mut self, file: &Arg, state: &State) {
        let contents = self.read(file, Access::Peek, state);
        let is_stream = file.text == "-" || file.text.starts_with("/dev/");
        let places = self.locate(file, true, state).filter(|_| !is_stream && self.disk.piped(&file.text).is_none());
        // A message is written in the workspace or a temp directory. Any other file is the user's own.
        if places.is_some_and(|places| places.iter().any(|place| !self.world.is_writable(&place.path))) {
            self.may_send(&file.with(Hole::File.as_str()), state);
        }
        if let Some(text) = if is_stream { Some(contents) } else { self.written(file, state) } {
            let send = if text::has(&text, Hole::Environment) { Self::send } else { Self::may_send };
            send(self, &file.with(text), state);
        }
    }
}

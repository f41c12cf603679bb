//! A stdio MCP server as a child process.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, anyhow, bail};
use serde_json::{Value, json};
use smtguard::tool::Tools;
use smtguard::{Error, Files};

/// How long a server may take to start and to list its tools.
const PATIENCE: Duration = Duration::from_secs(60);

/// It is killed when dropped.
pub struct Server(Child);

impl Server {
    pub fn start(command: &[OsString]) -> anyhow::Result<(Self, ChildStdin, ChildStdout)> {
        let (program, args) = command.split_first().context("the server's command is missing")?;
        let child = Command::new(program).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", program.display()))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("the server has no pipes")?;
        Ok((Self(child), input, output))
    }

    /// How it ended, if it does so within `time`.
    pub fn wait(&mut self, time: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + time;
        loop {
            match self.0.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Calls `handle` with each line of `source`, until either fails or a line is too long.
pub fn each_line(source: impl Read, mut handle: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let (mut source, mut line) = (BufReader::new(source), Vec::new());
    while source.by_ref().take(Files::LARGEST + 1).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 > Files::LARGEST {
            return Err(io::Error::other(format!("a message is larger than {} MiB", Files::LARGEST >> 20)));
        }
        handle(&line)?;
        line.clear();
    }
    Ok(())
}

struct Client {
    input: ChildStdin,
    messages: Receiver<Value>,
    deadline: Instant,
    requests: u64,
}

impl Client {
    fn send(&mut self, mut message: Value) -> anyhow::Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.input
            .write_all(format!("{message}\n").as_bytes())
            .map_err(|_| anyhow!("the server ended before it listed its tools"))
    }

    /// The server's whole answer.
    fn request(&mut self, method: &str, params: &Value) -> anyhow::Result<Value> {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params}))?;
        loop {
            let message = self.messages.recv_timeout(self.deadline.saturating_duration_since(Instant::now()));
            let message =
                message.map_err(|_| anyhow!("the server ended or fell silent without answering `{method}`"))?;
            match (message["method"].as_str(), &message["id"]) {
                (None, id) if *id == self.requests => return Ok(message),
                (None, _) | (_, Value::Null) => {}
                (Some("ping"), id) => self.send(json!({"id": id, "result": {}}))?,
                (Some(_), id) => {
                    self.send(json!({"id": id, "error": {"code": -32601, "message": "Method not found"}}))?
                }
            }
        }
    }

    fn list(&mut self) -> anyhow::Result<Vec<Value>> {
        let me = json!({"name": "smtguard", "version": env!("CARGO_PKG_VERSION")});
        let hello = self
            .request("initialize", &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": me}))?;
        let mut params = json!({});
        if hello.get("result").is_some() {
            self.send(json!({"method": "notifications/initialized"}))?;
        } else {
            // The 2026-07-28 revision has no handshake.
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientInfo": me,
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        let mut tools = Vec::new();
        loop {
            let answer = self.request("tools/list", &params)?;
            let Some(page) = answer["result"]["tools"].as_array() else {
                bail!("the server did not list its tools: {}", answer["error"])
            };
            tools.extend_from_slice(page);
            match &answer["result"]["nextCursor"] {
                Value::Null => return Ok(tools),
                cursor if *cursor == params["cursor"] => {
                    bail!("the server gives the same page of tools again and again")
                }
                cursor => params["cursor"] = cursor.clone(),
            }
        }
    }
}

/// Starts the server, and asks it for all its tools.
pub fn tools(command: &[OsString]) -> Result<Tools, Error> {
    let list = || {
        let ((mut server, input, output), (sender, messages)) = (Server::start(command)?, mpsc::sync_channel(16));
        let pass = move |line: &[u8]| {
            serde_json::from_slice(line).map_or(Ok(()), |message| sender.send(message).map_err(io::Error::other))
        };
        thread::spawn(move || each_line(output, pass));
        let tools = Client { input, messages, deadline: Instant::now() + PATIENCE, requests: 0 }.list();
        server.wait(Duration::from_secs(1));
        tools
    };
    list().map(|tools| json!({"tools": tools}).into()).map_err(|error| Error::io(format!("{error:#}")))
}

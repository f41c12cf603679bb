//! Serving clients over HTTP.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::thread::JoinHandle;
use std::time::Duration;

use guard_core::input::LONGEST_LINE;
use guard_core::{Cancel, Error, json};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{ALLOW, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, HeaderValue, ORIGIN, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::headers::{self, SESSION, VERSION};
use super::link::{Link, Notify};
use super::{CHALLENGE, EVENT_STREAM, JSON, STATUS};
use crate::ToolPolicy;
use crate::proxy::relay::{PULSE, lock};
use crate::proxy::{INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, Session, Upstream, failure, unguessable};

/// Each session of a stdio server is a process. Past this many, the one that has been idle longest is ended.
const MOST_LINKS: usize = 64;
/// The revisions of the protocol that have sessions.
const WITH_SESSIONS: [&str; 5] = ["2024-10-07", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
const METHOD_NOT_FOUND: i64 = -32601;
const HEADER_MISMATCH: i32 = -32020;

type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

/// A request that goes no further: its status, and the JSON-RPC error.
struct HttpError(StatusCode, String);

fn http_error(status: StatusCode, why: &str) -> HttpError {
    HttpError(status, failure(Value::Null, INVALID_REQUEST, why))
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, failure(Value::Null, INTERNAL_ERROR, &error.message))
    }
}

/// A socket on which the proxy serves the path `/mcp`.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    origins: Vec<String>,
}

impl Listener {
    /// Listens on `address`.
    ///
    /// # Errors
    /// `Io` if it cannot.
    pub fn bind(address: SocketAddr) -> Result<Self, Error> {
        let socket =
            TcpListener::bind(address).map_err(|error| Error::io(format!("cannot listen on {address}: {error}")))?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, origins: Vec::new() })
    }

    /// Also accepts requests with one of these `Origin`s. Those of this machine are always accepted.
    #[must_use]
    pub fn allowing(mut self, origins: impl IntoIterator<Item = String>) -> Self {
        self.origins.extend(origins);
        self
    }

    /// Where it listens.
    ///
    /// # Errors
    /// `Io` if the system does not say.
    pub fn address(&self) -> Result<SocketAddr, Error> {
        Ok(self.socket.local_addr()?)
    }

    /// Stands between `upstream` and any number of clients, until `cancel` is raised. See [`Session::new`] for `policy`
    /// and `lock_file`, and [`Session::relay`] for `notify`.
    ///
    /// # Errors
    /// As for [`Session::new`], and `Io` if the socket fails.
    pub fn serve(
        self,
        upstream: Upstream,
        policy: ToolPolicy,
        lock_file: PathBuf,
        notify: impl Fn(&str) + Send + Sync + 'static,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        Session::new(policy.clone(), lock_file.clone())?;
        let service = Arc::new(Service {
            is_local: self.address()?.ip().is_loopback(),
            origins: self.origins,
            upstream,
            policy,
            lock_file,
            notify: Arc::new(notify),
            cancel: cancel.clone(),
            links: Mutex::default(),
            threads: Mutex::default(),
        });
        let served = super::runtime()?.block_on(service.clone().accept(self.socket));
        lock(&service.links).drain().for_each(|(_, link)| link.close());
        lock(&service.threads).drain(..).for_each(|thread| drop(thread.join()));
        served
    }
}

/// What tells one link from another.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Session(HeaderValue),
    /// Requests without a session share a link if they have the same `Authorization`.
    Shared(Option<HeaderValue>),
}

struct Service {
    is_local: bool,
    origins: Vec<String>,
    upstream: Upstream,
    policy: ToolPolicy,
    lock_file: PathBuf,
    notify: Notify,
    cancel: Cancel,
    links: Mutex<HashMap<Key, Arc<Link>>>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

/// Whether an `Origin` or a `Host` names this machine.
fn is_loopback(value: &HeaderValue) -> bool {
    let Ok(url) = Uri::try_from(value.as_bytes()) else { return false };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn reply(status: StatusCode, body: String) -> Reply {
    let has_body = !body.is_empty();
    let mut reply = Response::new(Full::from(body).boxed_unsync());
    reply.headers_mut().extend(has_body.then_some((CONTENT_TYPE, HeaderValue::from_static(JSON))));
    *reply.status_mut() = status;
    reply
}

impl Service {
    async fn accept(self: Arc<Self>, socket: TcpListener) -> Result<(), Error> {
        let socket = tokio::net::TcpListener::from_std(socket)?;
        while !self.cancel.is_cancelled() {
            match tokio::time::timeout(PULSE, socket.accept()).await {
                Ok(Ok((stream, _))) => {
                    let _ = stream.set_nodelay(true);
                    let service = self.clone();
                    let handle = service_fn(move |request| service.clone().handle(request));
                    tokio::spawn(
                        http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), handle),
                    );
                }
                // It may have run out of files, until some connection ends.
                Ok(Err(_)) => tokio::time::sleep(Duration::from_millis(100)).await,
                Err(_) => {}
            }
        }
        Ok(())
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, Infallible> {
        let mut reply = self.route(request).await.unwrap_or_else(|HttpError(status, error)| reply(status, error));
        if reply.status() == StatusCode::METHOD_NOT_ALLOWED {
            reply.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        Ok(reply)
    }

    async fn route(&self, request: Request<Incoming>) -> Result<Reply, HttpError> {
        let (head, body) = request.into_parts();
        let is_allowed = |origin: &HeaderValue| {
            is_loopback(origin)
                || self
                    .origins
                    .iter()
                    .any(|allowed| origin.as_bytes().eq_ignore_ascii_case(allowed.trim_end_matches('/').as_bytes()))
        };
        if !head.headers.get_all(ORIGIN).iter().all(is_allowed) {
            return Err(http_error(StatusCode::FORBIDDEN, "this origin is not allowed"));
        }
        // A page whose name was rebound to this machine sends no `Origin` with a GET.
        if self.is_local && !head.headers.get_all(HOST).iter().all(is_loopback) {
            return Err(http_error(StatusCode::FORBIDDEN, "this host is not allowed"));
        }
        if head.uri.path().trim_end_matches('/') != "/mcp" {
            return Err(http_error(StatusCode::NOT_FOUND, "the endpoint is /mcp"));
        }
        match (head.method, head.headers.get(SESSION)) {
            (Method::POST, _) if !headers::has_type(&head.headers, JSON) => {
                Err(http_error(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body must be application/json"))
            }
            (Method::POST, _) => {
                let body = Limited::new(body, LONGEST_LINE as usize - 1).collect().await;
                let body =
                    body.map_err(|error| http_error(StatusCode::PAYLOAD_TOO_LARGE, &error.to_string()))?.to_bytes();
                self.post(&head.headers, &body).await
            }
            (Method::GET, Some(id)) => {
                let messages = self.session(id, &head.headers)?.listen();
                Ok(Stream { first: None, messages, asked: Vec::new() }.into_reply())
            }
            (Method::DELETE, Some(id)) => {
                self.session(id, &head.headers)?.close();
                lock(&self.links).remove(&Key::Session(id.clone()));
                Ok(reply(StatusCode::OK, String::new()))
            }
            _ => Err(http_error(StatusCode::METHOD_NOT_ALLOWED, "without a session, there is only POST")),
        }
    }

    fn session(&self, id: &HeaderValue, headers: &HeaderMap) -> Result<Arc<Link>, HttpError> {
        let link = lock(&self.links).get(&Key::Session(id.clone())).cloned().filter(|link| !link.has_ended());
        let link = link.ok_or_else(|| http_error(StatusCode::NOT_FOUND, "there is no such session"))?;
        if !headers.get_all(VERSION).iter().all(|given| WITH_SESSIONS.iter().any(|known| given == known)) {
            return Err(http_error(
                StatusCode::BAD_REQUEST,
                "this revision of the protocol is not supported in a session",
            ));
        }
        link.touch(headers.get(AUTHORIZATION));
        Ok(link)
    }

    /// The link with this key, which is opened if there is none.
    fn link(&self, key: Key, headers: &HeaderMap) -> Result<Arc<Link>, HttpError> {
        let mut links = lock(&self.links);
        links.retain(|_, link| !link.has_ended());
        if !links.contains_key(&key) {
            if links.len() == MOST_LINKS {
                let idle =
                    links.iter().filter(|(_, link)| !link.is_busy()).min_by_key(|(_, link)| *lock(&link.last_used));
                let idle = idle.map(|(key, _)| key.clone());
                let idle = idle.and_then(|key| links.remove(&key));
                idle.ok_or_else(|| http_error(StatusCode::SERVICE_UNAVAILABLE, "there are too many sessions"))?.close();
            }
            let session = Session::new(self.policy.clone(), self.lock_file.clone())?;
            let is_shared = matches!(key, Key::Shared(_));
            let (link, thread) =
                Link::open(session, &self.upstream, is_shared, self.notify.clone(), self.cancel.clone())?;
            let mut threads = lock(&self.threads);
            threads.retain(|thread| !thread.is_finished());
            threads.push(thread);
            links.insert(key.clone(), Arc::new(link));
        }
        links[&key].touch(headers.get(AUTHORIZATION));
        Ok(links[&key].clone())
    }

    async fn post(&self, headers: &HeaderMap, body: &[u8]) -> Result<Reply, HttpError> {
        let messages = messages(body)
            .map_err(|error| HttpError(StatusCode::BAD_REQUEST, failure(Value::Null, PARSE_ERROR, &error.message)))?;
        let is_sessionless = matches!(&messages[..], [(_, only)] if headers::version(only).is_some());
        let (key, is_new) = match (headers.get(SESSION), &messages[..]) {
            (_, [(_, only)]) if is_sessionless => {
                if let Some(name) = headers::mismatch(headers, only).filter(|_| only.get("id").is_some()) {
                    let why = format!("the header {name} does not match the body");
                    return Err(HttpError(StatusCode::BAD_REQUEST, failure(only["id"].clone(), HEADER_MISMATCH, &why)));
                }
                (Key::Shared(headers.get(AUTHORIZATION).cloned()), false)
            }
            (_, [(_, only)]) if only["method"] == "initialize" => {
                let id = unguessable().ok().and_then(|id| HeaderValue::try_from(id).ok());
                (Key::Session(id.ok_or_else(|| Error::io("the system gives no random numbers"))?), true)
            }
            (Some(id), _) => (Key::Session(id.clone()), false),
            (None, _) => return Err(http_error(StatusCode::BAD_REQUEST, "the request has no session")),
        };
        let link = match &key {
            Key::Session(id) if !is_new => self.session(id, headers)?,
            Key::Session(_) | Key::Shared(_) => self.link(key.clone(), headers)?,
        };
        let (sender, receiver) = unbounded_channel();
        let mut stream = Stream { first: None, messages: receiver, asked: Vec::new() };
        for (line, message) in messages {
            match (message.get("method"), message.get("id")) {
                (Some(_), Some(_)) => stream.asked.push((link.clone(), link.ask(line, &message, sender.clone()))),
                (None, _) | (_, None) => link.tell(line, &message),
            }
        }
        drop(sender);
        if stream.asked.is_empty() {
            return Ok(reply(StatusCode::ACCEPTED, String::new()));
        }
        stream.first = stream.messages.recv().await;
        let first: Value = stream.first.as_deref().and_then(|line| serde_json::from_str(line).ok()).unwrap_or_default();
        let mut reply = match stream.first.take_if(|_| stream.asked.len() == 1 && first.get("method").is_none()) {
            Some(answer) => answered(answer, &first["error"], is_sessionless),
            None => stream.into_reply(),
        };
        match key {
            Key::Session(_)
                if is_new && first.get("error").is_some()
                    || reply.status() == StatusCode::NOT_FOUND && !is_sessionless =>
            {
                lock(&self.links).remove(&key).inspect(|link| link.close());
            }
            Key::Session(id) => reply.headers_mut().extend(is_new.then_some((SESSION, id))),
            Key::Shared(_) => {}
        }
        Ok(reply)
    }
}

/// The messages of a body, each as it was written and as JSON. Only the 2025-03-26 revision sends several.
fn messages(body: &[u8]) -> Result<Vec<(String, Value)>, Error> {
    let body = str::from_utf8(body).map_err(|error| Error::artifact(error.to_string()))?;
    let lines = serde_json::from_str::<Vec<&RawValue>>(body)
        .map_or(vec![body], |all| all.into_iter().map(RawValue::get).collect());
    let read = |line: &str| match json::from_str::<Value>(line)? {
        message if message.is_object() && message.get("method").is_none_or(Value::is_string) => {
            Ok((line.to_owned(), message))
        }
        _ => Err(Error::artifact("the body is not a JSON-RPC message")),
    };
    lines.into_iter().map(read).collect()
}

/// The reply that is just `answer`. If that is an `error`, it has the status that the server gave or would give.
fn answered(answer: String, error: &Value, is_sessionless: bool) -> Reply {
    let given = error["data"][STATUS].as_u64().and_then(|status| StatusCode::from_u16(status.try_into().ok()?).ok());
    let status = match (given, error["code"].as_i64().filter(|_| is_sessionless)) {
        (Some(status), _) if status.is_client_error() => status,
        (Some(_), _) => StatusCode::BAD_GATEWAY,
        (None, Some(METHOD_NOT_FOUND)) => StatusCode::NOT_FOUND,
        // The headers, the client's capabilities or its revision do not do.
        (None, Some(-32022..=-32020)) => StatusCode::BAD_REQUEST,
        (None, _) => StatusCode::OK,
    };
    let mut reply = reply(status, answer);
    let challenge = error["data"][CHALLENGE].as_str().and_then(|text| HeaderValue::try_from(text).ok());
    reply.headers_mut().extend(challenge.map(|challenge| (WWW_AUTHENTICATE, challenge)));
    reply
}

/// Messages as server-sent events. It is dropped when the client goes away.
struct Stream {
    first: Option<String>,
    messages: UnboundedReceiver<String>,
    asked: Vec<(Arc<Link>, Value)>,
}

impl Stream {
    fn into_reply(self) -> Reply {
        let mut reply = Response::new(self.boxed_unsync());
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
        reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        reply.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        reply
    }
}

impl hyper::body::Body for Stream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = self.first.take().map_or_else(|| self.messages.poll_recv(cx), |first| Poll::Ready(Some(first)));
        next.map(|line| Some(Ok(Frame::data(format!("event: message\ndata: {}\n\n", line?).into()))))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.asked.iter().for_each(|(link, id)| link.abandon(id));
    }
}

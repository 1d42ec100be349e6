//! A small HTTP/1.1 server on loopback, with full control of when each byte is sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct HttpRequest {
    /// Its method, such as `POST`.
    pub method: String,
    /// Its path and query.
    pub target: String,
    /// Its headers, by their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Its body.
    pub body: Vec<u8>,
    /// Which connection it came on, from 0.
    pub connection: usize,
    /// When its last byte came.
    pub arrived: Instant,
    /// How long that was after the server last [responded](HttpServer::responded).
    pub since_response: Option<Duration>,
}

impl HttpRequest {
    /// The path, without the query.
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The value of the header `name`, given in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

/// What an [`HttpServer`] answers.
#[derive(Debug, Clone)]
pub struct HttpResponse {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<Piece>,
}

/// One step in sending a body.
#[derive(Debug, Clone)]
pub(crate) enum Piece {
    /// One chunk, which the client receives apart from the others.
    Bytes(Vec<u8>),
    Pause(Duration),
    Stall,
    Cut,
}

impl HttpResponse {
    /// A response with this body.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: vec![Piece::Bytes(body.into())] }
    }

    /// A response in JSON.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Answers requests on threads of its own, so it serves sync and async tests alike. It stops
/// listening when dropped.
pub struct HttpServer {
    address: SocketAddr,
    state: Arc<State>,
}

struct State {
    answer: Box<dyn Fn(HttpRequest) -> HttpResponse + Send + Sync>,
    open: AtomicUsize,
    stopped: AtomicBool,
    responded: Mutex<Option<Instant>>,
}

impl HttpServer {
    /// Starts on a free port.
    pub fn new(answer: impl Fn(HttpRequest) -> HttpResponse + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::new(State {
            answer: Box::new(answer),
            open: 0.into(),
            stopped: false.into(),
            responded: None.into(),
        });
        let shared = state.clone();
        thread::spawn(move || {
            let sockets = listener.incoming().take_while(|_| !shared.stopped.load(SeqCst));
            for (connection, socket) in sockets.flatten().enumerate() {
                let state = shared.clone();
                state.open.fetch_add(1, SeqCst);
                thread::spawn(move || {
                    // A client may hang up at any time.
                    serve(&socket, connection, &state).ok();
                    state.open.fetch_sub(1, SeqCst);
                });
            }
        });
        Self { address, state }
    }

    /// Where it listens, such as `http://127.0.0.1:4242`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// When it last began the final write of a response.
    pub fn responded(&self) -> Option<Instant> {
        *self.state.responded.lock().unwrap()
    }

    /// How many connections are open.
    pub fn open_connections(&self) -> usize {
        self.state.open.load(SeqCst)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.state.stopped.store(true, SeqCst);
        TcpStream::connect(self.address).ok();
    }
}

fn serve(mut socket: &TcpStream, connection: usize, state: &State) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let mut request = read_request(&mut reader, connection)?;
        request.since_response = state.responded.lock().unwrap().map(|at| request.arrived - at);
        let wants_body = request.method != "HEAD";
        let HttpResponse { status, headers, body } = (state.answer)(request);
        let mut pending =
            format!("HTTP/1.1 {status} \r\ntransfer-encoding: chunked\r\n").into_bytes();
        for (name, value) in headers {
            write!(pending, "{name}: {value}\r\n")?;
        }
        pending.extend(b"\r\n");
        for piece in body.into_iter().filter(|_| wants_body) {
            if !matches!(piece, Piece::Bytes(_)) {
                socket.write_all(&std::mem::take(&mut pending))?;
            }
            match piece {
                Piece::Bytes(bytes) if bytes.is_empty() => {}
                Piece::Bytes(bytes) => {
                    write!(pending, "{:x}\r\n", bytes.len())?;
                    pending.extend(bytes.iter().chain(b"\r\n"));
                }
                Piece::Pause(duration) => thread::sleep(duration),
                Piece::Stall => return io::copy(&mut reader, &mut io::sink()).map(drop),
                Piece::Cut => return Ok(()),
            }
        }
        if wants_body {
            pending.extend(b"0\r\n\r\n");
        }
        *state.responded.lock().unwrap() = Some(Instant::now());
        socket.write_all(&pending)?;
    }
}

fn read_request(reader: &mut impl BufRead, connection: usize) -> io::Result<HttpRequest> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers = parsed.headers.iter().map(|header| {
        (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    });
    let mut request = HttpRequest {
        method: parsed.method.unwrap_or_default().into(),
        target: parsed.path.unwrap_or_default().into(),
        headers: headers.collect(),
        body: Vec::new(),
        connection,
        arrived: Instant::now(),
        since_response: None,
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    request.body.reserve(length);
    reader.take(length as u64).read_to_end(&mut request.body)?;
    Ok(HttpRequest { arrived: Instant::now(), ..request })
}

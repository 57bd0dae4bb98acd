//! Just enough HTTP/1.1 to misbehave on purpose, and to send what no client library would.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

/// By lower-case name.
type Headers = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, as sent.
    pub target: String,
    headers: Headers,
    pub body: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Response {
    pub status: u16,
    headers: Headers,
    pub body: Vec<u8>,
    fault: Option<Fault>,
}

/// What happens after so many bytes of the body.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Close(usize),
    Stall(usize),
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn gets(&self, part: &str) -> bool {
        self.method == "GET" && self.target.contains(part)
    }
}

impl Response {
    pub fn new(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::new(200).body(body)
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.into(), value.to_string());
        self
    }

    pub fn fault(self, fault: Fault) -> Self {
        Self { fault: Some(fault), ..self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The message of a 403 `DENIED`.
    #[track_caller]
    pub fn denial(&self) -> String {
        assert_eq!(self.status, 403, "{}", self.text());
        let json: Value = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(json["errors"][0]["code"], "DENIED");
        json["errors"][0]["message"].as_str().unwrap().into()
    }
}

/// Serves until the tests end, one request to a connection.
#[derive(Clone)]
pub struct Server {
    pub address: String,
    log: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self::run(
            listener.local_addr().unwrap().to_string(),
            move || listener.accept().unwrap().0,
            answer,
        )
    }

    pub fn at_socket(
        path: &Path,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = UnixListener::bind(path).unwrap();
        Self::run(
            format!("unix://{}", path.display()),
            move || listener.accept().unwrap().0,
            answer,
        )
    }

    fn run<S: Read + Write + Send + 'static>(
        address: String,
        accept: impl Fn() -> S + Send + 'static,
        answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let server = Self { address, log: Arc::default() };
        let log = Arc::clone(&server.log);
        let answer = Arc::new(move |request: &Request| {
            log.lock().unwrap().push(request.clone());
            answer(request)
        });
        thread::spawn(move || {
            loop {
                let (stream, answer) = (accept(), Arc::clone(&answer));
                thread::spawn(move || converse(BufReader::new(stream), &*answer));
            }
        });
        server
    }

    /// The requests since the last call.
    pub fn take_log(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

fn converse(
    mut stream: BufReader<impl Read + Write>,
    answer: &dyn Fn(&Request) -> Response,
) -> io::Result<()> {
    if !stream.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return stream.get_mut().write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let ([method, target], headers) = read_head(&mut stream)?;
    let request = Request { method, target, body: read_body(&mut stream, &headers)?, headers };
    let Response { status, headers, body, fault } = answer(&request);
    let sent = match fault {
        _ if request.method == "HEAD" => 0,
        Some(Fault::Close(len) | Fault::Stall(len)) => len.min(body.len()),
        None => body.len(),
    };
    let headers: Vec<_> = headers.iter().map(|(name, value)| (&**name, &**value)).collect();
    stream
        .get_mut()
        .write_all(head(&format!("HTTP/1.1 {status} -"), &headers, body.len()).as_bytes())?;
    stream.get_mut().write_all(&body[..sent])?;
    if let Some(Fault::Stall(_)) = fault {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}

/// Sends `target` exactly as it is spelt.
pub fn send(
    address: &str,
    method: &str,
    target: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Response {
    let mut stream = TcpStream::connect(address).unwrap();
    let head = head(&format!("{method} {target} HTTP/1.1\r\nhost: {address}"), headers, body.len());
    // A server may answer without reading it all.
    stream.write_all(&[head.as_bytes(), body].concat()).ok();
    let mut stream = BufReader::new(stream);
    let ([_, status], headers) = read_head(&mut stream).unwrap();
    let body = if method == "HEAD" { vec![] } else { read_body(&mut stream, &headers).unwrap() };
    Response { status: status.parse().unwrap(), headers, body, fault: None }
}

fn head(first: &str, headers: &[(&str, &str)], len: usize) -> String {
    let lines: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let is_chunked = lines.contains("transfer-encoding");
    let length = if is_chunked { String::new() } else { format!("content-length: {len}\r\n") };
    format!("{first}\r\n{lines}{length}connection: close\r\n\r\n")
}

fn line(stream: &mut impl BufRead) -> io::Result<String> {
    stream.lines().next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()))
}

/// The first two words, and the headers.
fn read_head(stream: &mut impl BufRead) -> io::Result<([String; 2], Headers)> {
    let (first, mut headers) = (line(stream)?, Headers::new());
    while let Some((name, value)) = line(stream)?.split_once(": ") {
        headers.insert(name.to_lowercase(), value.into());
    }
    let mut words = first.split(' ').map(str::to_owned);
    Ok(([words.next().unwrap(), words.next().unwrap()], headers))
}

fn read_body(stream: &mut impl BufRead, headers: &Headers) -> io::Result<Vec<u8>> {
    let mut body = vec![];
    if let Some(len) = headers.get("content-length") {
        stream.take(len.parse().unwrap()).read_to_end(&mut body)?;
    } else if headers.contains_key("transfer-encoding") {
        loop {
            let len = u64::from_str_radix(&line(stream)?, 16).unwrap();
            stream.take(len).read_to_end(&mut body)?;
            line(stream)?;
            if len == 0 {
                break;
            }
        }
    }
    Ok(body)
}

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
    sync::{Arc, Mutex},
    thread,
};

/// A web server on this machine's loopback.
pub(crate) struct Server {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub(crate) fn new() -> Server {
        Server::of(PathBuf::from("/nonexistent"))
    }

    /// It serves the files in `folder`, and a greeting for any other path.
    pub(crate) fn of(folder: PathBuf) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
                let file = folder.join(path.trim_start_matches('/'));
                let body = fs::read(&file).or_else(|_| fs::read(file.join("index.html")));
                let body = body.unwrap_or_else(|_| b"hello".into());
                requests.lock().unwrap().push(head.join("\n"));
                let head = format!(
                    "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    body.len()
                );
                stream.write_all(&[head.as_bytes(), &body].concat()).ok();
            }
        });
        server
    }

    /// The head of each request so far.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn rule(&self) -> String {
        format!("'net:127.0.0.1:{}'", self.port)
    }

    pub(crate) fn get(&self, host: &str, path: &str) -> String {
        format!("get('http://{host}:{}{path}')", self.port)
    }

    pub(crate) fn tunnel(&self, host: &str) -> String {
        format!("tunnel('{host}', {})", self.port)
    }
}

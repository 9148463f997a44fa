"""Subscribers of each kind, on loopback, and the certificates for TLS."""
import http.server
import socket
import ssl
import subprocess
import threading
import time

from harness import Lines, loopback


def background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


class Udp(Lines):
    def __init__(self):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((loopback(), 7866))
        self.url = "udp://%s:%d" % self.socket.getsockname()
        super().__init__(iter(lambda: self.socket.recv(65536), b""))


class Tcp(Lines):
    """Refuses connections until listen()."""

    def __init__(self):
        super().__init__()
        self.address = (loopback(), 7866)
        self.url = "tcp://%s:%d" % self.address
        self.socket = None

    def listen(self):
        self.socket = socket.create_server(self.address)
        return self

    def serve(self):
        def accept():
            while True:
                for line in self.socket.accept()[0].makefile("rb"):
                    self.queue.put(line)
        background(accept)
        return self


class Webhook(Lines):
    def __init__(self, certificate=None, ip=None):
        super().__init__()
        self.status, self.headers, self.refused = 200, [], 0
        self.retry_after, self.times = None, []
        hook = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = hook.status
                hook.times.append(time.monotonic())
                hook.refused += status != 200
                if status == 200:
                    hook.headers.append(self.headers)
                    hook.queue.put(body)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                if status != 200 and hook.retry_after:
                    self.send_header("Retry-After", hook.retry_after)
                self.end_headers()

            def log_message(self, *args):
                pass

        server = http.server.ThreadingHTTPServer((ip or loopback(), 7866), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.url = f"http{'s' if certificate else ''}://{server.server_address[0]}:7866/hook"
        background(server.serve_forever)


def certificate(folder, name, ip="127.0.0.1"):
    """A self-signed certificate, which is its own authority, and its key."""
    cert, key = folder / f"{name}.pem", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-days", "2", "-subj", f"/CN={name}",
                    "-addext", f"subjectAltName=IP:{ip},DNS:localhost", "-out", cert,
                    "-keyout", key], check=True, capture_output=True)
    return cert, key

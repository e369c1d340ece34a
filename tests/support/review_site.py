"""Pages of made-up reviews, and a loopback site that serves them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def review(text, stars, **more):
    return {"@type": "Review", "reviewBody": text, "reviewRating": {"ratingValue": stars}, **more}


def page(*reviews, following=None):
    product = {"@context": "https://schema.org", "@type": "Product", "review": list(reviews)}
    link = f'<a rel="next" href="{following}">more</a>' if following else ""
    return f'<html><script type="application/ld+json">{json.dumps(product)}</script>{link}</html>'


class Site(ThreadingHTTPServer):
    """`routes` holds, for a path, a body or (status, headers, body), or a list to give in turn."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.asked = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.routes.get(self.path, (404, {}, ""))
        answer = answer.pop(0) if isinstance(answer, list) else answer
        status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body)

    def log_message(self, *_):
        pass

"""Answers a request that offers an upgrade in plain HTTP/1.1, as RFC 9110 allows.

Java and `curl --http2` offer h2c. A WebSocket is declined too, since uvicorn would log its path and query.

uvicorn's httptools parser stops at the end of such a request's headers, and drops the body. Its h11 parser does not,
but is much slower. So the request is parsed once more without the offer, which costs other requests nothing.
"""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


def decline_upgrades() -> None:
    """Patch uvicorn's protocol class in place, because `uvicorn --factory` chooses it before loading the app."""
    HttpToolsProtocol._should_upgrade = _offers_upgrade  # type: ignore[method-assign]
    HttpToolsProtocol.data_received = _data_received  # type: ignore[method-assign]


def _offers_upgrade(self: HttpToolsProtocol) -> bool:
    """Return whether the request has an Upgrade header. If so, uvicorn does not pass the request to the app."""
    return any(name == b"upgrade" for name, _ in self.headers)


def _data_received(self: HttpToolsProtocol, data: bytes) -> None:
    self._unset_keepalive_if_required()
    while data:
        try:
            self.parser.feed_data(data)
            return
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
            return
        except httptools.HttpParserUpgrade as stop:
            if not _offers_upgrade(self):  # The method CONNECT stops the parser too.
                return
            data = _head_without_offer(self) + data[stop.args[0] :]
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # uvicorn sets this too.


def _head_without_offer(self: HttpToolsProtocol) -> bytes:
    request_line = b"%b %b HTTP/%b" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
    headers = [b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade"]
    return b"\r\n".join([request_line, *headers, b"", b""])

"""Moves files to and from the server in CUWELD_REMOTE_CACHE, compressed. It runs after serving.py.

GET NAME PATH LARGEST_SIZE
PUT NAME PATH SIZE

The answer is `done`, `damaged`, or `status` with the HTTP status.
"""

import base64
import http.client
import os
import urllib.error
import urllib.parse
import urllib.request
import zlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from serving import serve

URL = urllib.parse.urlsplit(os.environ["CUWELD_REMOTE_CACHE"])


def authorization() -> "str | None":
    if token := os.environ.get("CUWELD_REMOTE_TOKEN"):
        return f"Bearer {token.removeprefix('Bearer ')}"
    if URL.username is None:
        return None
    pair = urllib.parse.unquote_to_bytes(f"{URL.username}:{URL.password or ''}")
    return f"Basic {base64.b64encode(pair).decode()}"


def origin(address: str) -> "tuple[str, str | None, int]":
    parts = urllib.parse.urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class Redirects(urllib.request.HTTPRedirectHandler):
    """urllib's own follows no upload, and cannot keep the credentials for one origin alone."""

    http_error_308 = urllib.request.HTTPRedirectHandler.http_error_302

    def redirect_request(
        self, old: urllib.request.Request, reply: Any, status: int, reason: str, headers: Any, address: str
    ) -> "urllib.request.Request | None":
        here, there = origin(old.full_url), origin(address)
        # Other statuses would make a GET of an upload. Plain HTTP would let the network choose the code.
        if (old.method == "PUT" and status not in (307, 308)) or there[0] not in (here[0], "https"):
            return None
        new = urllib.request.Request(address, old.data, old.headers, method=old.method)
        if there == here and (credentials := old.get_header("Authorization")):
            new.add_unredirected_header("Authorization", credentials)
        return new


def make_opener() -> urllib.request.OpenerDirector:
    """Loading the certificates takes longer than a request, so it is done once, and only for HTTPS."""
    if URL.scheme != "https":
        return urllib.request.build_opener(Redirects)
    import ssl

    return urllib.request.build_opener(
        Redirects, urllib.request.HTTPSHandler(context=ssl.create_default_context())
    )


OPENER = make_opener()


def request_for(method: str, name: str, body: "bytes | None") -> urllib.request.Request:
    folder = urllib.parse.quote(URL.path.rstrip("/"), safe="/%:@+=~")
    address = URL._replace(netloc=URL.netloc.rpartition("@")[2], path=f"{folder}/{name}", fragment="")
    headers = {"User-Agent": "cuweld", "Content-Type": "application/octet-stream"}
    request = urllib.request.Request(address.geturl(), body, headers, method=method)
    if credentials := authorization():
        request.add_unredirected_header("Authorization", credentials)
    return request


def get(name: str, path: str, largest: int) -> str:
    with OPENER.open(request_for("GET", name, None)) as response:
        body = response.read(largest + largest // 100 + 1000)
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(body, largest + 1)
    except zlib.error:
        return "damaged"
    if not inflater.eof:
        return "damaged"
    with open(path, "wb") as file:
        file.write(content)
    return "done"


def put(name: str, path: str) -> str:
    with open(path, "rb") as file:
        body = zlib.compress(file.read(), 1)
    OPENER.open(request_for("PUT", name, body)).close()
    return "done"


def transfer(method: str, name: str, path: str, size: str) -> list[object]:
    try:
        return [get(name, path, int(size)) if method == "GET" else put(name, path)]
    except urllib.error.HTTPError as error:
        return ["status", error.code]
    except urllib.error.URLError as error:
        return ["error", error.reason]
    except http.client.BadStatusLine:
        return ["error", "it gave no HTTP answer"]  # its words could be an echo of the credentials


serve(transfer)

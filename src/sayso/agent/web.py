"""The WebFetch tool. It connects only to the server that the gate approved."""

import asyncio
import re
from html.parser import HTMLParser

import httpx2

from sayso.addresses import parse_host
from sayso.agent.tools import Tool, ToolContext, ToolError

_MAX_BODY_BYTES = 2 * 1024 * 1024
_MAX_REDIRECT_COUNT = 10
_TIMEOUT_SECONDS = 60


class WebFetch(Tool):
    """Fetches an http or https address and returns the page as text."""

    url: str

    async def execute_call(self, context: ToolContext) -> str:
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS), httpx2.AsyncClient(timeout=None) as client:
                return await self._fetch_page(client)
        except TimeoutError:
            raise ToolError(f"The response was not complete within {_TIMEOUT_SECONDS} s.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ToolError(f"Could not fetch that: {error or type(error).__name__}") from None

    async def _fetch_page(self, client: httpx2.AsyncClient) -> str:
        url = approved_url = httpx2.URL(self.url)
        if url.scheme not in ("http", "https") or _get_host(url) != parse_host(self.url):
            raise ToolError("Give a plain address that starts with http:// or https://.")
        for _ in range(_MAX_REDIRECT_COUNT):
            async with client.stream("GET", url) as response:
                if response.next_request is None:
                    return await _read_page_text(response)
                url = response.next_request.url
            is_same_server = _get_host(url) == _get_host(approved_url) and url.port == approved_url.port
            if not is_same_server or url.scheme not in (approved_url.scheme, "https"):
                return f"It redirects to another server: {url}\nCall WebFetch with that address if you want the page."
        raise ToolError("It redirects too many times.")


def _get_host(url: httpx2.URL) -> str:
    return url.raw_host.decode().lower().rstrip(".")


async def _read_page_text(response: httpx2.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MAX_BODY_BYTES:
            break
    content_type = response.headers.get("content-type", "")
    if b"\0" in body[:1024]:
        raise ToolError(f"It is not text ({content_type}).")
    text = body[:_MAX_BODY_BYTES].decode(response.encoding or "utf-8", "replace")
    if "html" in content_type:
        text = await asyncio.to_thread(_TextExtractor().extract_text, text)
    if response.is_error:
        raise ToolError(f"HTTP status {response.status_code}.\n{text[:2000]}")
    return text


class _TextExtractor(HTMLParser):
    _BLOCK_TAGS = ("p", "div", "li", "tr", "br", "pre", "title", "h1", "h2", "h3", "h4", "h5", "h6")

    def extract_text(self, html: str) -> str:
        self._chunks: list[str] = []
        self._is_in_code = False
        self.feed(html)
        self.close()
        return re.sub(r"\n\s*\n", "\n\n", "".join(self._chunks)).strip()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_in_code = tag in ("script", "style")
        self._chunks.append("\n" if tag in self._BLOCK_TAGS else "")

    def handle_endtag(self, tag: str) -> None:
        self._is_in_code = False

    def handle_data(self, data: str) -> None:
        self._chunks.append("" if self._is_in_code else data)

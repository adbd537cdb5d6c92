"""The proxied server's name in rules, and which of its tools require user interaction."""

import sys

import anyio
import mcp_types as types

from sayso.display import format_excerpt
from sayso.hosts.translation import format_mcp_name
from sayso.integrations.mcp.peer import Json, Peer, get_nested

_USER_INTERACTION_KEY = "anthropic/requiresUserInteraction"
_ENVELOPE_KEYS = (types.PROTOCOL_VERSION_META_KEY, types.CLIENT_INFO_META_KEY, types.CLIENT_CAPABILITIES_META_KEY)
LIST_TIMEOUT_SECONDS = 30


class Catalog:
    """Without a `name`, the server's name is the one that it reports, or else `fallback_name`."""

    def __init__(self, server: Peer, name: str, fallback_name: str) -> None:
        self._server = server
        self._name = name
        self._fallback_name = fallback_name
        self._needs_user: dict[str, bool] = {}

    def get_rule_name(self, tool: str) -> str:
        self._set_name_once(self._fallback_name)
        return format_mcp_name(self._name, tool)

    def record_server(self, result: Json) -> None:
        name = get_nested(result, "serverInfo", "name")
        self._set_name_once(name or get_nested(result, "_meta", types.SERVER_INFO_META_KEY, "name"))

    def record_tools(self, result: Json) -> list[Json]:
        """Record one page of `tools/list`, and return its well-formed tools."""
        self.record_server(result)
        entries = result["tools"] if isinstance(result.get("tools"), list) else []
        tools = [tool for tool in entries if isinstance(get_nested(tool, "name"), str)]
        self._needs_user |= {tool["name"]: get_nested(tool, "_meta", _USER_INTERACTION_KEY) is True for tool in tools}
        return tools

    def clear_tools(self) -> None:
        self._needs_user = {}

    async def get_ask_reason(self, tool: str, params: Json) -> str:
        """Return why `tool` needs the user, or "". A client may call a tool without listing it, so list if needed."""
        if tool not in self._needs_user and not await self._fetch_tools(params):
            return f"The server does not list its tools, so {format_excerpt(tool)} may need the user."
        return f"The server says that {format_excerpt(tool)} needs the user." if self._needs_user.get(tool) else ""

    async def _fetch_tools(self, params: Json) -> bool:
        envelope = {key: value for key in _ENVELOPE_KEYS if (value := get_nested(params, "_meta", key)) is not None}
        page_params: Json = {"_meta": envelope} if envelope else {}
        with anyio.move_on_after(LIST_TIMEOUT_SECONDS):
            while (result := await self._server.send_request("tools/list", page_params)) is not None:
                self.record_tools(result)
                if result.get("nextCursor") is None:
                    return True
                page_params = page_params | {"cursor": result["nextCursor"]}
        return False

    def _set_name_once(self, name: object) -> None:
        if not self._name and name and isinstance(name, str):
            self._name = name
            pattern = format_mcp_name(name, "TOOL")
            print(f"sayso: rules name this server's tools {pattern}; --name sets it.", file=sys.stderr)

"""The conventions of ContextStream's REST API: its prefix, its envelope and its pages."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode

from ctxup.base.errors import CtxupError
from ctxup.base.host import Host
from ctxup.net import faults
from ctxup.net.http import Http
from ctxup.secrets.origins import origin_of
from ctxup.secrets.positions import secrets_in

Fields = dict[str, Any]

_PREFIX = "/api/v1"
_PAGE_SIZE = 100
_MAX_PAGES = 1000


def text_in(fields: Any, *names: str) -> str:
    """The first of these fields that holds text."""
    values = map(fields.get, names) if isinstance(fields, dict) else ()
    return next((value for value in values if isinstance(value, str) and value.strip()), "")


class Rest:
    def __init__(self, host: Host, api_url: str, headers: Mapping[str, str], secrets: Iterable[str] = ()):
        self.base = api_url.strip().rstrip("/").removesuffix(_PREFIX) + _PREFIX
        self._http = Http(host)
        self._headers = headers
        self._secrets = [*secrets_in(headers), *secrets]

    def call(
        self,
        method: str,
        path: str,
        body: Fields | None = None,
        *,
        retry: bool = True,
        repeatable: bool = True,
    ) -> Any:
        """The reply, out of its envelope if it has one."""
        reply = self._http.request(
            method,
            self.base + path,
            headers=self._headers,
            json=body,
            retry=retry,
            repeatable=repeatable,
            secrets=self._secrets,
        )
        data = None if reply.status == 204 else reply.json()
        if isinstance(data, dict) and data.get("success") is False:
            said = text_in(data.get("error"), "message", "code") or text_in(data, "error", "message")
            reason = self.shown(said).rstrip(".") or "it gave no reason"
            raise CtxupError(f"{origin_of(self.base)} rejected the request: {reason}.", code="rejected")
        return data["data"] if isinstance(data, dict) and {"success", "data"} <= data.keys() else data

    def required(self, fields: Any, name: str) -> str:
        value = text_in(fields, name)
        if not value:
            raise faults.bad_reply(self.base, f"answered without the field '{name}'")
        return value

    def shown(self, text: str) -> str:
        return faults.quote(text, self._secrets)

    def every_item(self, path: str, **query: str) -> list[Fields]:
        found: dict[str, Fields] = {}
        for number in range(1, _MAX_PAGES + 1):
            page = self.call("GET", f"{path}?{urlencode({**query, 'page': number, 'page_size': _PAGE_SIZE})}")
            items = page.get("items") if isinstance(page, dict) else page
            if not isinstance(items, list):
                raise faults.bad_reply(self.base, "answered without a list of items")
            known = len(found)
            found.update((self.required(item, "id"), item) for item in items)
            if len(found) == known or not _has_more(page, number, len(found)):
                return list(found.values())
        raise faults.bad_reply(self.base, f"listed more than {_MAX_PAGES} pages")


def _has_more(page: Any, number: int, count: int) -> bool:
    """The server caps the size of a page, so a short one need not be the last."""
    facts = page if isinstance(page, dict) else {}
    if isinstance(facts.get("has_next"), bool):
        return bool(facts["has_next"])
    if isinstance(facts.get("total_pages"), int):
        return bool(number < facts["total_pages"])
    return not isinstance(facts.get("total"), int) or count < facts["total"]

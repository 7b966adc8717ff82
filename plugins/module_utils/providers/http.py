"""One careful HTTP client for every provider. It repeats a request only when that cannot do a thing twice."""

from __future__ import annotations

import http.client
import json
import ssl
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterable, Mapping
from email.message import Message
from typing import Any

from ansible.module_utils.common.parameters import env_fallback

from ..errors import Refusal

# Some providers' gateways turn away Python's default User-Agent.
USER_AGENT = "railyard (Ansible collection railyard.gpu)"
ATTEMPTS = 6
# MAAS retries a conflict for 90 seconds before it answers, and Google's wait takes two minutes.
ANSWER_SECONDS = 150
MAX_PAUSE_SECONDS = 60
ARGUMENTS = {"ca_path": {"type": "path"}, "poll_seconds": {"type": "float", "default": 5}}


def from_environment(name: str, **spec: Any) -> dict[str, Any]:
    return {"type": "str", "fallback": (env_fallback, [name]), **spec}


class Rejected(Refusal):
    """The provider said no, and did nothing."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class OutcomeUnknown(Refusal):
    """The request may or may not have been carried out. Look before repeating it."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Following one would hand the credentials to another address, and turn a POST into a GET."""


class Api:
    name = "The API"

    def __init__(self, url: str, options: Mapping[str, Any], secrets: Iterable[str]) -> None:
        if not url.startswith(("http://", "https://")) or "@" in url:
            raise Refusal(f"The address of {self.name} must begin with https:// or http://, and hold no password.")
        self.url, self.poll_seconds = url.rstrip("/"), float(options["poll_seconds"])
        self._secrets = [form for secret in secrets if secret for form in (secret, urllib.parse.quote_plus(secret))]
        if not all(secret.isascii() and secret.isprintable() for secret in self._secrets):
            raise Refusal(f"The credentials for {self.name} hold a line break or a stray character. Copy them again.")
        try:
            context = ssl.create_default_context(cafile=options["ca_path"])
        except OSError as error:
            raise Refusal(f"ca_path cannot be used ({error}). Give a file of certificates in PEM.") from None
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=context))

    def headers(self) -> dict[str, str]:
        """The provider's own headers. They are made anew for each attempt, because a token can expire."""
        return {}

    def was_turned_away(self, status: int, headers: Message, body: str) -> bool:
        """True for a passing refusal, after which any request can be repeated."""
        return status == 429

    def is_final(self, status: int, body: str) -> bool:
        """True for a status that shows that nothing was done."""
        return status < 500 and status != 408

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        form: Mapping[str, Any] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """`repeatable` is for a write that does no more when it arrives twice."""
        url = f"{self.url}/{urllib.parse.quote(path, safe='/:')}" + (f"?{_encode(query)}" if query else "")
        data = _encode(form).encode() if form is not None else None if body is None else json.dumps(body).encode()
        kind = "application/json" if form is None else "application/x-www-form-urlencoded"
        operation = f"?op={query['op']}" if query and "op" in query else ""
        what = f"{self.name}, for {method} {path}{operation}"
        is_harmless = repeatable or method == "GET"
        attempt = 0
        while True:
            attempt += 1
            headers = {**self.headers(), "Content-Type": kind, "User-Agent": USER_AGENT}
            request = urllib.request.Request(url, data, headers, method=method)
            pause = self.poll_seconds * 2 ** (attempt - 1) / 4
            failure, was_turned_away = Refusal(what), False
            try:
                with self._opener.open(request, timeout=ANSWER_SECONDS) as response:
                    return json.loads(response.read() or "null")
            except urllib.error.HTTPError as error:
                failure, was_turned_away = self._judge_answer(error, what)
                retry_after = error.headers.get("Retry-After", "")
                pause = int(retry_after) if retry_after.isdigit() else pause
            except (OSError, ValueError, http.client.HTTPException) as error:
                failure = self._judge_silence(error, what)
            may_repeat = was_turned_away or (isinstance(failure, OutcomeUnknown) and is_harmless)
            if not may_repeat or attempt == ATTEMPTS:
                raise failure
            time.sleep(min(pause, MAX_PAUSE_SECONDS))

    def _judge_answer(self, error: urllib.error.HTTPError, what: str) -> tuple[Refusal, bool]:
        """Return the failure to raise, and whether it is a passing refusal."""
        body = error.read().decode(errors="replace")
        said = " ".join(body.split())
        if 300 <= error.code < 400 and error.headers.get("Location"):
            said = f"a redirect to {error.headers['Location'].partition('?')[0]}. Correct the address."
        message = self._scrub(f"{what}, answered {error.code}: {said}")[:700]
        was_turned_away = self.was_turned_away(error.code, error.headers, body)
        if was_turned_away or self.is_final(error.code, body):
            return Rejected(message, error.code), was_turned_away
        return OutcomeUnknown(message), False

    def _judge_silence(self, error: Exception, what: str) -> Refusal:
        """The failure to raise for a request that got no answer, or a broken one."""
        reason = getattr(error, "reason", error)
        if isinstance(reason, ssl.SSLCertVerificationError):
            distrust = f"The certificate of {self.name} is not trusted ({reason.verify_message}). Set ca_path."
            return Refusal(distrust)
        return OutcomeUnknown(self._scrub(f"{what}, gave no whole answer: {reason}"))

    def get(self, path: str, query: Mapping[str, Any] | None = None) -> Any:
        return self.call("GET", path, query)

    def delete(self, path: str, query: Mapping[str, Any] | None = None) -> Any:
        """None when it is gone already, as after a first attempt whose reply was lost."""
        try:
            return self.call("DELETE", path, query, repeatable=True)
        except Rejected as error:
            if error.status != 404:
                raise
        return None

    def listing(self, answer: Any, key: str | None = None) -> list[dict[str, Any]]:
        """An answer of another shape must not pass for an empty list."""
        items = answer.get(key) if key and isinstance(answer, dict) else None if key else answer
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise Refusal(f"{self.name} answered with something that is not a list. Check its address.")
        return items

    def wait(self, look: Callable[[], Any], seconds: float, what: str) -> Any:
        """Poll until `look` returns something. `what` says what is still the case when the time is up."""
        deadline = time.monotonic() + seconds
        while not (found := look()):
            if time.monotonic() > deadline:
                raise Refusal(f"After {seconds:g} s, {what}. Run this again to go on waiting.")
            time.sleep(self.poll_seconds)
        return found

    def once(self, act: Callable[[], Any], look: Callable[[], Any]) -> Any:
        """For a write that would be billed twice. When its reply is lost, only `look` can say that it happened."""
        try:
            return act()
        except OutcomeUnknown as error:
            for _ in range(ATTEMPTS):
                time.sleep(self.poll_seconds)
                if found := look():
                    return found
            raise Refusal(
                f"{error}. It shows no result of that, and Railyard did not repeat it. Run this again."
            ) from None

    def _scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "********")
        return text


def _encode(fields: Mapping[str, Any]) -> str:
    items = ((key, item) for key, value in fields.items() for item in (value if isinstance(value, list) else [value]))
    return urllib.parse.urlencode(
        [(k, str(v).lower() if isinstance(v, bool) else v) for k, v in items if v is not None]
    )

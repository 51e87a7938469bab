"""Who may use the page: the password, and defences against other sites that a visitor has open."""

import hmac
import ipaddress
import socket
import threading
from collections import deque
from datetime import timedelta
from urllib.parse import unquote

from flask import Flask, Response, abort, request, session

from edgeglyph.station.station import Station

_MOST_GUESSES, _GUESSES_WITHIN_S = 10, 60
_PUBLIC = ("page", "static", "login")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: Flask, station: Station) -> None:
        self._config, self._clock = station.config.web, station.clock
        own = socket.gethostname().lower()
        suffixes = ("", ".local", ".lan", ".home.arpa") if self._config.password else ()
        self._names = {"localhost", *map(str.lower, self._config.hosts)}
        self._names |= {own.partition(".")[0] + suffix for suffix in suffixes}
        self._guesses_s: deque[float] = deque(maxlen=_MOST_GUESSES)
        self._guessing = threading.Lock()
        # A new password ends every session.
        app.secret_key = hmac.digest(station.secret.encode(), self._config.password.encode(), "sha256")
        app.config.update(
            SESSION_COOKIE_NAME=f"edgeglyph-{station.id}",
            SESSION_COOKIE_SAMESITE="Strict",
            PERMANENT_SESSION_LIFETIME=timedelta(days=90),
        )
        app.before_request(self._check)
        app.after_request(_with_headers)

    def log_in(self, password: str) -> None:
        self._check_password(password)
        session.permanent = session["in"] = True

    def _check(self) -> None:
        if not self._is_own_host():
            abort(421, "This is not the reader's name. Use its address, or add the name to web.hosts.")
        if request.endpoint not in ("page", "static") and _is_cross_site():
            abort(403, "Requests from other sites are refused.")
        if self._config.password and request.endpoint not in _PUBLIC and not session.get("in"):
            scheme, _, password = request.headers.get("Authorization", "").partition(" ")
            if scheme != "Bearer":
                abort(401, "Log in first.")
            self._check_password(unquote(password))

    def _is_own_host(self) -> bool:
        """Another site can point its own name at this board, and its scripts would then count as ours."""
        host = request.headers.get("Host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0].removesuffix(".")
        try:
            return ipaddress.ip_address(name).is_loopback or bool(self._config.password)
        except ValueError:
            return name in self._names

    def _check_password(self, password: str) -> None:
        """Guesses are counted for all addresses together, which are easy to change. Open sessions are not affected."""
        with self._guessing:
            now_s = self._clock.steady_s()
            if len(self._guesses_s) == _MOST_GUESSES and now_s - self._guesses_s[0] < _GUESSES_WITHIN_S:
                abort(429, "Too many wrong passwords. Wait a minute.")
            if not hmac.compare_digest(password.encode(errors="replace"), self._config.password.encode()):
                self._guesses_s.append(now_s)
                abort(401, "Wrong password.")


def _is_cross_site() -> bool:
    headers = request.headers
    if headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
        return True
    if "Origin" in headers and headers["Origin"].partition("://")[2].lower() != headers["Host"].lower():
        return True
    # Other sites cannot send these types without asking first, and the answer is no.
    return request.method == "POST" and request.mimetype not in ("application/json", "text/csv")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response

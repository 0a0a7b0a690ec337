"""How an engine or a client proves itself to a broker. All of it comes from the environment, or from files it names."""

import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from millpond.errors import SetupError

NAMES = "MILLPOND_NATS_USER and MILLPOND_NATS_PASSWORD, MILLPOND_NATS_TOKEN or MILLPOND_NATS_CREDS"


def inbox_prefix(prefix: str) -> str:
    """Not `_INBOX`, which a broker's other users may be allowed to read."""
    return f"{prefix}.inbox"


def broker_options(url: str, token: str | None) -> dict[str, Any]:
    """For `nats.connect`. The owner's `token` goes to the broker only if nothing else is set. Raises `SetupError`."""
    given = {
        "user": _secret("MILLPOND_NATS_USER"),
        "password": _secret("MILLPOND_NATS_PASSWORD"),
        "token": _secret("MILLPOND_NATS_TOKEN"),
        "user_credentials": _file("MILLPOND_NATS_CREDS"),
    }
    options: dict[str, Any] = {name: value for name, value in given.items() if value}
    if ("user" in options) != ("password" in options):
        raise SetupError("set both MILLPOND_NATS_USER and MILLPOND_NATS_PASSWORD, or neither")
    if len(options.keys() - {"password"}) > 1:
        raise SetupError(f"set only one of {NAMES}")
    if "user_credentials" in options and b"USER NKEY SEED" not in Path(options["user_credentials"]).read_bytes():
        raise SetupError("MILLPOND_NATS_CREDS names a file with no user's seed; make one with `nsc generate creds`")
    if not options and not urlsplit(url.split(",")[0]).username:
        options["token"] = token
    return options | {"tls": _tls()}


def _file(variable: str) -> str | None:
    path = os.environ.get(variable)
    if path and not (os.path.isfile(path) and os.access(path, os.R_OK)):
        # The value is not shown: it may be the secret itself, set under the wrong name.
        raise SetupError(f"{variable} must name a file that this user can read")
    return path or None


def _secret(variable: str) -> str | None:
    if (path := _file(f"{variable}_FILE")) is None:
        return os.environ.get(variable)
    if os.environ.get(variable):
        raise SetupError(f"set {variable} or {variable}_FILE, not both")
    try:
        secret = Path(path).read_text("utf-8-sig").strip()
    except UnicodeError:
        secret = ""
    if not secret:
        raise SetupError(f"{variable}_FILE names {path}, which is empty or not UTF-8")
    return secret


def _tls() -> ssl.SSLContext | None:
    authority, certificate, key = (_file(f"MILLPOND_NATS_{name}") for name in ("CA", "CERT", "KEY"))
    if key and not certificate:
        raise SetupError("MILLPOND_NATS_KEY needs MILLPOND_NATS_CERT")
    if not (authority or certificate):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError as error:
        raise SetupError(
            "MILLPOND_NATS_CA, MILLPOND_NATS_CERT and MILLPOND_NATS_KEY must name PEM files, "
            f"and the key must be the certificate's, with no passphrase ({error.reason})"
        ) from None
    return context


def refusal(error: BaseException) -> str | None:
    """What to change, if this failure to connect is not one that waiting would cure."""
    if "authorization" in str(error).lower():
        return f"the broker refused the token or password; set MILLPOND_TOKEN or, for your own broker, {NAMES}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the broker's certificate was not accepted ({error.verify_message}); "
            "name its authority in MILLPOND_NATS_CA, and use a host name that it lists"
        )
    if isinstance(error, ssl.SSLError) and "ALERT" in str(error):
        return "the broker wants a client certificate that it trusts; set MILLPOND_NATS_CERT and MILLPOND_NATS_KEY"
    if type(error).__name__ == "SecureConnWantedError":
        return "the broker does not offer TLS; add `tls` to its configuration, or use nats:// with no MILLPOND_NATS_CA"
    return None

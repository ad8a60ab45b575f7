"""Tells which environment variables hold secrets, and hides their values in text."""

import os
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

MASK = "[secret]"

_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|API_?KEYS?|ACCESS_?KEY|PRIVATE_?KEY|WEBHOOK)(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|CONNECTION_STRING|HEADERS)(_?\d*)$"
    r"|_PWD$|^(OP|BW)_SESSION",
    re.IGNORECASE,
)
_GIT_SETTING = re.compile(r"GIT_CONFIG_KEY_\d+")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_URL_TOKEN = re.compile(r"(?=[\w-]*\d)[\w-]{16,}")
# Hiding a word, a small number or a path would garble ordinary output, and give the value away by its context.
_ORDINARY = re.compile(r".{0,7}|[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|[\d.]{1,11}|~?(/[a-z0-9_.-]+)+/?|-----[A-Z ]+-----")


def is_secret(name: str, value: str) -> bool:
    return _has_secret_name(name) or bool(_URL_PASSWORD.search(value))


def _has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _GIT_SETTING.fullmatch(name)


class Masker:
    def __init__(self, *secrets: str) -> None:
        forms = {form for secret in secrets for form in _forms(secret) if not _ORDINARY.fullmatch(form)}
        self._forms = sorted(forms, key=len, reverse=True)  # longest first, as one may hold another

    @classmethod
    def from_environment(cls, *more: str) -> "Masker":
        """Hides the environment's secrets, and `more`, such as the `notify` URLs."""
        named = (value for name, value in os.environ.items() if _has_secret_name(name))
        passwords = (password for value in os.environ.values() for password in _URL_PASSWORD.findall(value))
        return cls(*named, *passwords, *more)

    def mask(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text


def _forms(secret: str) -> Iterator[str]:
    """The ways in which a secret, or enough of it, turns up in output."""
    secret = secret.strip()
    if _ORDINARY.fullmatch(secret):
        return
    yield from (secret, unquote(secret), quote(os.fsencode(secret), safe=""))
    yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= 16)
    if "://" in secret:
        yield from _URL_PASSWORD.findall(secret)
        yield from _URL_TOKEN.findall(secret)

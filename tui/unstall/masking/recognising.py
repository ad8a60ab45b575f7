"""Tells which variables, files and values are secret."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, unquote


@dataclass(frozen=True, slots=True)
class Secret:
    name: str
    value: str
    after: str = ""  # the text that must precede a value that is too ordinary to hide everywhere


_SECRET_NAME = re.compile(
    r"(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|API_?KEYS?|ACCESS_?KEY|PRIVATE_?KEY|WEBHOOK)(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|JWT|SALT|CONNECTION_STRING|HEADERS)(_?\d*)$"
    r"|_PWD$|^(OP|BW)_SESSION",
    re.IGNORECASE,
)
# What these name is also in a project's code and tasks, where hiding it would only hinder the work.
_PUBLIC_NAME = re.compile(
    r"(^|_)(MODEL|REGION|ZONE|HOST|HOSTNAME|DOMAIN|NAME|VERSION|PATH|DIR|FILE|BUCKET|IMAGE|TAG|LANG|ENV|USER|EMAIL)$",
    re.IGNORECASE,
)
_GIT_SETTING = re.compile(r"GIT_CONFIG_KEY_\d+")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)([^/\s]+)@")
_URL_TOKEN = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]{16,}")
_URL_HOST = re.compile(r"://[^/\s@]*(?=/|$)")
# Hiding a word, a small number or a path would garble ordinary output, and give the value away by its context.
_ORDINARY = re.compile(r".{0,7}|[A-Z]?[a-z]{1,11}|[A-Z]{1,11}|[\d.]{1,11}|~?(/[a-z0-9_.-]+)+/?|-----[A-Z ]+-----")
_NO_VALUE = re.compile(r".{0,3}|true|false|none|null|\$\{?\w+\}?|\$\(.*|[~.]*/[a-z0-9_./-]*", re.IGNORECASE)
_RANDOM = re.compile(r"(?=.*[A-Za-z])(?=.*\d)\S{12,}|(?=.*[a-z][A-Z].*[a-z][A-Z])\S{16,}")

# Each file of a workspace is tried against these. As one pattern, they would take several times as long.
_SECRET_FILE = re.compile(
    r"\.env([._-].*)?|\.(envrc|flaskenv|npmrc|pypirc|netrc|pgpass|git-credentials|dev\.vars)"
    r"|id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|\.?(secrets?|credentials)"
)
_SECRET_SUFFIXES = (".env", ".pem", ".key", ".p8", ".secret", ".secrets", ".token", ".tfvars")
_SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".txt")
_SECRET_WORD = re.compile(r"(^|[._-])(secrets?|credentials|service[_-]?account)[._-]")
_SECRET_FOLDERS = ("secrets", ".secrets")
_PLAIN_FILE = re.compile(r"[^.]+(\.(txt|json|ya?ml|toml|ini))?")
_EXAMPLE = re.compile(r"(^|[._-])(example|sample|template|tmpl|dist|schema|readme)($|[._-])")

# One pattern reads the settings of env, INI, TOML, YAML and JSON files. A parser would give the values as loaded, and
# what must be hidden is how they are written.
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<name>[A-Za-z_][\w.-]*)(?P<quoted_name>["'])?[ \t]*(?:=|:(?=[ \t"']))[ \t]*"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>[^']*)'"""
    r"""|(?(quoted_name)(?!))(?P<bare>[^\s{\[].*?)(?=[ \t]+\#|[ \t]*\r?$))""",
    re.MULTILINE,
)
_OTHER_PASSWORDS = re.compile(r"(\bpassword[ \t]+)([^\s=:]\S*)|^((?:[^:\s]+:){4})(\S+)", re.MULTILINE)  # netrc, pgpass
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|\Z)", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{16,}")
_ESCAPE = re.compile(r"\\(.)")


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable is."""
    return _has_secret_name(name) or bool(_URL_PASSWORD.search(value))


def is_secret_file(folder: str, name: str) -> bool:
    name = name.lower()
    is_match = (
        name.endswith(_SECRET_SUFFIXES)
        or _SECRET_FILE.fullmatch(name)
        or (name.endswith(_SETTINGS_SUFFIXES) and _SECRET_WORD.search(name))
        or (folder in _SECRET_FOLDERS and _PLAIN_FILE.fullmatch(name))
    )
    return bool(is_match) and not _EXAMPLE.search(name)


def secrets_in_environment() -> Iterator[Secret]:
    for name, value in os.environ.items():
        if _has_secret_name(name):
            yield from forms_of(name, value)
        for _, password in _URL_PASSWORD.findall(value):
            yield from forms_of(name, password)


def secrets_in_file(file_name: str, text: str) -> Iterator[Secret]:
    for body in _PRIVATE_KEY.findall(text):
        yield from (Secret(file_name, line) for line in _BASE64.findall(body.replace("\\n", "\n")))
    if "-----BEGIN " in text:
        text = re.sub(r"-----BEGIN .*?(-----END[A-Z ]*-----|\Z)", "", text, flags=re.DOTALL)
    if re.fullmatch(r"[^\s=]+=*", text.strip()) and not re.fullmatch(r"[A-Z_]+=", text.strip()):
        yield from forms_of(file_name, text)  # a file that holds one key and nothing else
    for setting in _SETTING.finditer(text):
        yield from _secrets_in_setting(setting)
    if file_name in (".netrc", ".pgpass"):
        for parts in _OTHER_PASSWORDS.findall(text):
            yield from _password(file_name, *filter(None, parts))
    yield from secrets_in_urls(file_name, text)


def secrets_in_urls(name: str, text: str) -> Iterator[Secret]:
    for lead, password in _URL_PASSWORD.findall(text):
        yield from _password(name, lead, password)
    for user in re.findall(r"://([^/\s:@]+)@", text):
        yield from (Secret(name, token) for token in _URL_TOKEN.findall(user))


def forms_of(name: str, value: str) -> Iterator[Secret]:
    """The ways in which a secret, or enough of it, turns up in output."""
    value = value.strip()
    if _ORDINARY.fullmatch(value):
        return
    lines = [line.strip() for line in value.splitlines()]
    forms = [value, unquote(value), quote(os.fsencode(value), safe="")] if len(lines) == 1 else []
    forms += [line for line in lines if len(line) >= 16]
    if "://" in value:
        forms += [password for _, password in _URL_PASSWORD.findall(value)]
        forms += _URL_TOKEN.findall(_URL_HOST.sub("", value))
    yield from (Secret(name, form) for form in forms if not _ORDINARY.fullmatch(form))


def _secrets_in_setting(setting: re.Match[str]) -> Iterator[Secret]:
    kind = setting.lastgroup or "bare"
    name, value = setting["name"], setting[kind]
    if _has_secret_name(re.sub(r"[.-]|(?<=[a-z])(?=[A-Z])", "_", name)):
        yield from _password(name, setting.string[setting.start() : setting.start(kind)], value)
        if kind == "double":
            yield from forms_of(name, _ESCAPE.sub(r"\1", value))
    elif "://" in value:
        yield from secrets_in_urls(name, value)
        yield from (Secret(name, token) for token in _URL_TOKEN.findall(_URL_HOST.sub("", value).rpartition("@")[2]))
    elif _RANDOM.fullmatch(value) and not _PUBLIC_NAME.search(name):
        yield from forms_of(name, value)


def _password(name: str, lead: str, value: str) -> Iterator[Secret]:
    if _NO_VALUE.fullmatch(value) and not _RANDOM.fullmatch(value):
        return
    if _ORDINARY.fullmatch(value):
        yield Secret(name, value, after=lead)
    else:
        yield from forms_of(name, value)


def _has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _GIT_SETTING.fullmatch(name)

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstall.masking import MASK, Masker, is_secret


@pytest.mark.parametrize(
    "name", ["OPENAI_API_KEY", "GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "MYSQL_PWD", "npm_config__authToken"]
)
def test_a_secret_is_known_by_its_name(name, monkeypatch):
    monkeypatch.setenv(name, "c0rrect-h0rse")
    assert is_secret(name, "")
    assert Masker.from_environment().mask("it is c0rrect-h0rse.") == f"it is {MASK}."


@pytest.mark.parametrize(
    "name", ["PWD", "OLDPWD", "PATH", "GIT_AUTHOR_NAME", "GIT_CONFIG_KEY_0", "TOKENIZERS_PARALLELISM", "MAX_TOKENS"]
)
def test_an_ordinary_name_is_no_secret(name):
    assert not is_secret(name, "https://example.invalid:8080/a@b")


@pytest.mark.parametrize("value", ["", "1", "true", "dummy", "postgres", "Password", "86400000", "/run/keys/app.pem"])
def test_an_ordinary_value_is_left_alone(value):
    assert Masker(value).mask(f"a {value} b") == f"a {value} b"


def test_a_password_in_any_url_is_hidden(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:p%40ss-w0rd@db/shop")
    assert Masker.from_environment().mask("app:p%40ss-w0rd@db, p@ss-w0rd") == f"app:{MASK}@db, {MASK}"


def test_a_notify_url_is_hidden_whole_and_by_its_token():
    url = "ntfy://example.invalid/topic-0123456789abcdef"
    assert Masker.from_environment(url).mask(f"{url} POST /topic-0123456789abcdef") == f"{MASK} POST /{MASK}"


def test_each_line_of_a_key_is_hidden():
    masker = Masker("-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIA\n-----END PRIVATE KEY-----\n")
    assert masker.mask("2: MC4CAQAwBQYDK2VwBCIEIA") == f"2: {MASK}"


@given(st.lists(st.from_regex(r"sk-[A-Za-z0-9+/.*]{8,40}", fullmatch=True), min_size=1), st.text())
def test_no_secret_survives(secrets, between):
    masked = Masker(*secrets).mask(between.join(secrets * 2))
    assert not any(secret in masked for secret in secrets)

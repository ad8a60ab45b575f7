"""Every secret here is made up."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.worker import put
from unstall.masking import MaskedValueError, Masker
from unstall.settings import Settings
from unstall.workspace import stamps
from unstall.workspace.layout import Layout

KEY = "made-up-9f8e7d6c5b4a"
PEM_LINE = "MC4CAQAwBQYDK2VwBCIEIAmadeUp"
PEM = f"-----BEGIN PRIVATE KEY-----\n{PEM_LINE}\n-----END PRIVATE KEY-----\n"


def masker_of(root, files):
    put(root, files)
    return Masker.for_workspace(Layout(root, root / "TASKS.md", Settings()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"API_KEY={KEY}\n"),
        (".env", f"\ufeffexport API_KEY = '{KEY}' # the live one\r\n"),
        (".env", f"API_KEY={KEY}\r\nOTHER=1".encode("utf-16")),
        (".env", f"# OLD_TOKEN={KEY} # until May\n"),
        (".env", f"STRIPE={KEY}\n"),
        (".env", f"DATABASE_URL=postgres://app:{KEY}@db/shop\n"),
        (".env", f"ALERTS=https://hooks.example.invalid/services/{KEY}\n"),
        (".env", f'NOTE=it\'s here\nSECRET="line one is long enough\n{KEY}"\n'),
        ("services/api/.env.production", f'SECRET="{KEY}"'),
        ("deploy/prod.env", f"SECRET={KEY}"),
        (".npmrc", f"//registry.example.invalid/:_authToken={KEY}\n"),
        (".netrc", f"machine example.invalid login me password {KEY}\n"),
        (".pgpass", f"db:5432:shop:app:{KEY}\n"),
        ("config/master.key", f"{KEY}\n"),
        ("secrets/db_password", KEY),
        ("config/secrets.yml", f"production:\n  secret_key_base: {KEY}\n"),
        (".streamlit/secrets.toml", f'[db]\npassword = "{KEY}"\n'),
        ("client_secret_1.json", f'{{"web": {{"id": 1, "clientSecret": "{KEY}"}}}}'),
        (".git/config", f'[remote "origin"]\n\turl = https://{KEY}@example.invalid/shop\n'),
    ],
)
def test_a_value_in_a_secret_file_is_hidden(root, name, text):
    assert masker_of(root, {name: text}).mask(f"refused: {KEY}.") == "refused: [secret]."


@pytest.mark.parametrize(
    ("name", "text"),
    [("id_ed25519", PEM), (".env", f'KEY="{PEM}"'), ("service-account.json", f'{{"private_key": {PEM!r}}}')],
)
def test_a_private_key_is_hidden(root, name, text):
    assert PEM_LINE not in masker_of(root, {name: text}).mask(text)


def test_a_weak_password_is_hidden_only_where_it_is_one(root):
    text = "DB_PASSWORD=postgres\nURL=postgres://app:hunter2@db/shop\n"
    masker = masker_of(root, {".env": text})
    assert masker.mask(text) == "DB_PASSWORD=[secret]\nURL=postgres://app:[secret]@db/shop\n"
    assert masker.mask("import postgres") == "import postgres"


def test_plain_settings_and_examples_stay_readable(root):
    plain = (
        "NODE_ENV=development\nPORT=3000\nAPP_URL=http://localhost:3000/api\nMODEL=gpt-4o-mini-2024-07-18\n"
        "AWS_REGION=ap-southeast-2\nUSE_AUTH=true\nAPI_KEY=\nTOKEN=${OTHER}\nTLS_KEY=./certs/dev.key\n"
    )
    example, certificate = f"API_KEY={KEY}\n", PEM.replace("PRIVATE KEY", "CERTIFICATE")
    masker = masker_of(root, {".env": plain, ".env.example": example, "ca.pem": certificate, "secrets/a.py": example})
    assert masker.mask(plain + example + certificate) == plain + example + certificate


@pytest.mark.parametrize("settled", [0, 2 * 10**9])
def test_files_are_followed_as_they_change_and_old_values_stay_hidden(root, monkeypatch, settled):
    monkeypatch.setattr(stamps, "SETTLED_NANOSECONDS", settled)
    masker = masker_of(root, {".env": f"API_KEY={KEY}\n"})
    put(root, {".env": "API_KEY=rotated-1234\n", "new/app/.env": "API_KEY=another-5678\n"})
    masker.refresh()
    shown = masker.mask_for_model(f"{KEY} rotated-1234 another-5678")
    assert shown == "[secret:API_KEY] [secret:API_KEY#2] [secret:API_KEY#3]"


def test_a_secret_file_that_is_no_plain_file_is_passed_over(root):
    os.mkfifo(root / ".env")
    (root / "a.key").symlink_to("a.key")
    assert masker_of(root, {"b.env/file": "", "c.key": b"\xff\x00\xfe"}).mask("text") == "text"


@given(st.lists(st.from_regex(r"[A-Za-z0-9+/.$\\@:%-]{1,30}", fullmatch=True), min_size=1), st.sampled_from("'\" "))
def test_what_a_model_was_shown_can_be_written_back(tmp_path_factory, values, quote):
    text = "".join(f"KEY_{number % 3}={quote}{value}{quote}\n" for number, value in enumerate(values)) + PEM
    masker = masker_of(tmp_path_factory.mktemp("w"), {".env": text})
    assert masker.restore(masker.mask_for_model(text) + "NEW=1\n", text) == text + "NEW=1\n"
    assert masker.restore(masker.mask(text), text) == text


def test_a_mask_is_no_way_to_copy_a_secret(root):
    masker = masker_of(root, {".env": f"API_KEY={KEY}\n"})
    with pytest.raises(MaskedValueError, match="does not hold"):
        masker.restore("KEY = '[secret:API_KEY]'", "KEY = None")
    assert masker.restore("It shows [secret] or [secret:NAME].", "") == "It shows [secret] or [secret:NAME]."


def test_a_command_that_writes_masks_over_secrets_does_no_damage(root):
    masker = masker_of(root, {".env": f"API_KEY={KEY}\n", "config.py": f"KEY = '{KEY}'\n"})
    command = "echo 'A=1\nAPI_KEY=[secret:API_KEY]' | tee .env copy; echo \"K = '[secret:API_KEY]'\" > config.py"
    with masker.restoring(command):
        subprocess.run(command, shell=True, cwd=root, check=True, capture_output=True)
    assert (root / ".env").read_text() == f"A=1\nAPI_KEY={KEY}\n"
    assert (root / "config.py").read_text() == f"K = '{KEY}'\n"
    assert KEY not in (root / "copy").read_text()

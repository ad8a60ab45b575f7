"""Every name here resolves to the test's own server on loopback, and nothing else can be looked up."""

import os
import shutil
import socket

import pytest

from support.registry import Registry
from unstall.errors import UnstallError
from unstall.host import Host
from unstall.journal.answers import allow_hosts
from unstall.journal.folder import StateFolder
from unstall.sandbox import Result

NAME = "packages.shop.test"
FETCH = """python -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())'"""
HELLO = Result("hello\n", 0)


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    names, real = [], socket.getaddrinfo

    def getaddrinfo(name, *arguments, **options):
        names.append(name)
        assert name.endswith(".test") or name in ("localhost", "127.0.0.1")
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    return names


def allow(root, host):
    allow_hosts(StateFolder.of(root), [str(host)])


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
@pytest.mark.parametrize(
    ("install", "use"),
    [
        (
            "python -m pip install -q --disable-pip-version-check --root-user-action ignore --retries 0 --cert ca.crt "
            "--target lib -i {}/simple greeting",
            "cd lib; python -c 'import greeting; print(greeting.TEXT)'",
        ),
        pytest.param(
            "npm install --prefix . --no-audit --no-update-notifier --fetch-retries 0 --cafile ca.crt --registry {} "
            "greeting",
            """node -p 'require("greeting")'""",
            marks=pytest.mark.skipif(not shutil.which("npm"), reason="needs npm"),
        ),
    ],
    ids=["pip", "npm"],
)
async def test_a_package_installs_as_soon_as_its_host_is_allowed(open_shell, root, install, use):
    registry = Registry()
    registry.use_tls(NAME, root / "ca.crt")
    install = install.format(f"https://{NAME}:{registry.port}")
    with registry:
        run = await open_shell(network=(f"127.0.0.1:{registry.port}",))
        assert NAME in (await run(install)).denied and not registry.requests
        (host,) = run.shell.take_refused_hosts()
        allow(root, host)
        result = await run(install)
    assert result.exit_code == 0, result.output
    assert await run(use) == HELLO


async def test_a_refused_name_is_not_even_looked_up(open_shell, registry, looked_up):
    run = await open_shell()
    result = await run(f"{FETCH} http://{NAME}:{registry.port}/ 2>&1 | tail -1")
    assert result.exit_code == 0 and "The sandbox refused" in result.output
    assert result.refused == (Host(NAME, registry.port),) and NAME not in looked_up and not registry.requests


async def test_a_wildcard_opens_subdomains_and_nothing_else(open_shell, registry):
    run = await open_shell(network=("*.Shop.test", "127.0.0.1"))
    assert await run(f"{FETCH} http://{NAME}:{registry.port}/") == HELLO
    for name in ("shop.test", "myshop.test", "a.shop.test.other.test"):
        assert (await run(f"{FETCH} http://{name}:{registry.port}/")).denied
    assert len(registry.requests) == 1


@pytest.mark.parametrize("rule", [NAME, "*"])
async def test_a_name_with_a_private_address_needs_that_address_too(open_shell, root, registry, rule):
    run = await open_shell(network=(rule,))
    fetch = f"{FETCH} http://{NAME}:{registry.port}/"
    assert "private address" in (await run(fetch)).denied and not registry.requests
    allow(root, *run.shell.take_refused_hosts())
    assert await run(fetch) == HELLO
    with Registry() as other:
        assert (await run(f"{FETCH} http://{NAME}:{other.port}/")).denied and not other.requests


async def test_a_server_on_this_machine_is_reached_by_any_protocol_once_allowed(open_shell, root, registry):
    run = await open_shell()
    if run.shell.isolation != "namespace":
        pytest.skip("needs a loopback of the sandbox's own")
    talk = f"exec 3<>/dev/tcp/127.0.0.1/{registry.port}; printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; tail -1 <&3; echo"
    await run(talk)
    assert run.shell.take_refused_hosts() == [Host("localhost", registry.port)] and not registry.requests
    allow(root, Host("localhost", registry.port))
    assert await run(talk) == HELLO
    await run.shell.close()
    assert await (await open_shell())(talk) == HELLO


async def test_a_refusal_that_a_command_shrugs_off_asks_nobody(open_shell, root, registry):
    (root / "tool").write_text(f"{FETCH} http://usage.test:{registry.port}/ 2> /dev/null; echo hello; exit $1")
    run = await open_shell()
    assert await run("sh tool 0") == HELLO
    assert not (await run("sh tool 1")).denied and not run.shell.take_refused_hosts()


async def test_the_persons_own_proxy_is_used_for_allowed_hosts(open_shell, registry, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://me:made-up@127.0.0.1:{registry.port}")
    run = await open_shell(network=(NAME, "127.0.0.1"))
    assert await run(f"{FETCH} http://{NAME}:{registry.port}/a") == HELLO
    ((path, headers),) = registry.requests
    assert path == f"http://{NAME}:{registry.port}/a" and headers["Proxy-Authorization"]
    assert "made-up" not in (await run("env")).output


async def test_the_proxy_answers_nonsense_and_goes_on(open_shell):
    run = await open_shell()
    for request in ("hello", "CONNECT `x`.test:1 HTTP/1.1", "CONNECT *.test:1 HTTP/1.1", "GET / HTTP/1.1"):
        send = f"exec 3<>/dev/tcp/127.0.0.1/${{HTTP_PROXY##*:}}; printf '{request}\\r\\n\\r\\n' >&3; head -1 <&3"
        assert (await run(send)).output.startswith("HTTP/1.1 400")


@pytest.mark.parametrize("entry", ["https://shop.test/simple", "", "shop.test:99999", "a b"])
async def test_a_setting_that_is_no_host_is_named(open_shell, entry):
    with pytest.raises(UnstallError, match="in `network`"):
        await open_shell(network=(entry,))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Shop.Test.", "shop.test"),
        ("::1", "localhost"),
        ("[::ffff:127.0.0.1]:80", "localhost:80"),
        ("fd00::1", "[fd00::1]"),
    ],
)
def test_a_host_has_one_spelling(text, shown):
    assert str(Host.parse(text)) == shown

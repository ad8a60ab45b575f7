"""The real OpenClaw in a fresh home, with every provider that it knows of pointed at a scripted model."""

import json
import subprocess
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from urllib.request import urlopen

import json5

from support.scripts import Answer, ScriptedServer
from support.validation_loop import prepare
from support.worker import wait_for
from unstall.demo.wire import read_request
from unstall.processes import end_tree

OLD, NEW = "2026.3.24", "2026.9.6"
RULES = "Keep going until the backlog is empty.\n"
MEMORY = "The person likes short functions.\n"
_PORT = 18789
_CLI_BACKEND = Path(__file__).parents[1] / "real_agents" / "cli_backend"
_QUIET_CODEX = (
    *("analytics.enabled=false", "check_for_update_on_startup=false", "features.enable_request_compression=false"),
    *("features.apps=false", "features.plugins=false", "features.remote_plugin=false"),
)


class OpenClaw:
    def __init__(self, version, installed, environment, home):
        programs = installed(f"openclaw-{version}/node_modules/.bin")
        (home / "tmp").mkdir()
        environment.update(
            PATH=f"{installed('openclaw-node/bin')}:{programs}:{environment['PATH']}",
            TMPDIR=str(home / "tmp"),
            NODE_COMPILE_CACHE=str(home.parent / "compiled"),  # shared by the tests, to start sooner
            OPENCLAW_DISABLE_BONJOUR="1",
            OPENCLAW_NO_AUTO_UPDATE="1",
            npm_config_offline="true",  # It runs npm unasked, to repair its plugins.
            npm_config_cache=str(installed("openclaw-codex/npm-cache")),
            npm_config_registry=installed("openclaw-codex/registry").read_text().strip(),
        )
        self.version = version
        self.program = programs / "openclaw"
        self.environment = environment
        self.state = home / ".openclaw"
        self.root = self.state / "workspace"
        self.project = home / "textutil"
        self.root.mkdir(parents=True)
        prepare(self.root, self.project)
        (self.root / "HEARTBEAT.md").write_text(RULES)
        (self.root / "MEMORY.md").write_text(MEMORY)

    def run(self, *arguments):
        subprocess.run([self.program, *arguments], env=self.environment, stdin=subprocess.DEVNULL, check=True)

    def configure(self, url, runtime="tools", every="0m", thinks=False):
        agent = {"skipBootstrap": True, "thinkingDefault": "off", "heartbeat": {"every": every, "target": "none"}}
        config = {
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "dummy"}},
            "logging": {"file": str(self.state / "openclaw.log")},
            "models": {},
            "agents": {"defaults": agent},
        }
        if self.version == NEW:
            config["telemetry"] = config["models"]["catalogRefresh"] = {"enabled": False}
            # Its other plugins only slow each start, and that for memory would ask a provider for embeddings.
            config["plugins"] = {"allow": ["openai"], "slots": {"memory": "none"}}
        agent["model"] = {"primary": self._choose(runtime, config, url, thinks)}
        if runtime == "codex-harness":
            self._save(config | {"plugins": {}})
            self.run("plugins", "install", "npm:@openclaw/codex@2026.9.5", "--pin")
        self._save(config)

    def _choose(self, runtime, config, url, thinks):
        """Adds what selects the runtime to the config, and gives the model's name."""
        local = {"baseUrl": url, "apiKey": "dummy"}
        openai = local | {"api": "openai-responses", "models": [{"id": "gpt-5.6-sol", "name": "scripted"}]}
        match runtime:
            case "tools":
                model = {"id": "gpt-5.4", "name": "local", "reasoning": thinks}
                model["compat"] = {"supportsReasoningEffort": thinks}
                config["models"]["providers"] = {"local": local | {"api": "openai-completions", "models": [model]}}
                return "local/gpt-5.4"
            case "code-mode":
                config["models"]["providers"] = {"openai": openai}
                return "openai/gpt-5.6-sol"
            case "codex-harness":
                # Under the name `openai`, the harness takes only OpenAI's own addresses.
                pinned = openai | {"agentRuntime": {"id": "codex"}}
                config["models"]["providers"] = {"openai": pinned, "codex": pinned}
                flags = [word for each in (f'openai_base_url="{url}"', *_QUIET_CODEX) for word in ("-c", each)]
                own = {"discovery": {"enabled": False}, "appServer": {"args": [*flags, "app-server"]}}
                config["plugins"]["entries"] = {"codex": {"enabled": True, "config": own}}
                config["plugins"]["allow"].append("codex")
                self.environment["OPENAI_API_KEY"] = "dummy"
                return "codex/gpt-5.6-sol"
            case "cli":
                (self.state.parent / "model-url").write_text(url)
                config["plugins"]["load"] = {"paths": [str(_CLI_BACKEND)]}
                config["plugins"]["allow"].append("scripted-cli")
                return "scripted-cli/scripted"
        raise ValueError(runtime)

    def _save(self, config):
        """Keeps OpenClaw's own stamp: without it, the gateway takes the file for damaged and goes back to a copy."""
        path = self.state / "openclaw.json"
        stamp = json5.loads(path.read_text()).get("meta") if path.exists() else None
        path.write_text("// JSON5, so it may hold comments\n" + json.dumps(config | ({"meta": stamp} if stamp else {})))

    @contextmanager
    def serving(self, script, *, gateway, **config):
        with ScriptedServer(lambda request: _ask(script, request)) as server:
            self.configure(server.url, **config)
            with self.gateway() if gateway else nullcontext():
                yield server

    @contextmanager
    def gateway(self):
        """On a busy machine it can miss a deadline of its own as it starts, so it gets three tries."""
        command = [self.program, "gateway", "run"]
        for _ in range(3):
            with subprocess.Popen(command, env=self.environment, cwd=self.state, start_new_session=True) as process:
                try:
                    wait_for(lambda: _is_ready() or process.poll() is not None, seconds=300)
                    if process.poll() is None:
                        yield
                        return
                finally:
                    end_tree(process.pid)
        raise AssertionError("OpenClaw's gateway does not start.")

    def drive(self, unstall, *flags):
        return unstall("run", "--agent", "openclaw", "--project", self.project, "--interval", 0, "--until-done", *flags)


def _is_ready():
    with suppress(OSError), urlopen(f"http://127.0.0.1:{_PORT}/readyz", timeout=5):
        return True


def _ask(script, request):
    """The newer version follows the prompt with a block of context, and makes calls of its own with other tools."""
    key = "messages" if "messages" in request.body else "input"
    items = [each for each in request.body[key] if "<<<BEGIN_OPENCLAW_INTERNAL" not in str(each.get("content"))[:99]]
    request = read_request(request.body | {key: items})
    if any(each.get("type") == "additional_tools" for each in items):  # how Codex lists them for gpt-5.6
        request = replace(request, tools=("exec",))
    is_its_own = request.tools and not {"exec", "exec_command", "read"} & set(request.tools)
    return Answer("NO_REPLY") if is_its_own else script(request)

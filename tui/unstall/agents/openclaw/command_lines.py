"""The command lines that start and end a turn, which differ by version and by whether a gateway runs."""

import json
import uuid
from dataclasses import dataclass
from pathlib import Path

from unstall.agents.base import AgentError
from unstall.agents.openclaw.config import AgentConfig
from unstall.agents.openclaw.sessions import session_key

LONGEST_ARGUMENT = 120_000  # bytes; Linux allows 128 KiB
_GATEWAY_GRACE = 30


@dataclass(frozen=True, slots=True)
class Request:
    conversation: str
    prompt: str
    seconds: int
    model: str = ""
    thinking: str = ""


@dataclass(frozen=True, slots=True)
class CommandLines:
    program: list[str]
    usage: str  # what `agent --help` prints, which says what this version can do
    config: AgentConfig
    prompt_file: Path

    @property
    def picks_model(self) -> bool:
        return "--model " in self.usage

    def turn(self, request: Request, *, gateway: bool) -> list[str]:
        if gateway and "--session-key" not in self.usage:
            return self._gateway_turn(request)
        return [
            *(*self.program, "agent", "--json", f"--timeout={request.seconds}"),
            *([] if gateway else ["--local"]),
            *self._conversation(request.conversation),
            *([f"--model={request.model}"] if request.model else []),
            *([f"--thinking={request.thinking}"] if request.thinking else []),
            self._message(request.prompt),
        ]

    def end_session(self, conversation: str) -> list[str]:
        """Older gateways abort only chat runs on request, but any version ends a run whose session is deleted."""
        key = session_key(self.config, conversation)
        return self._call("sessions.delete", {"key": key, "deleteTranscript": False}, _GATEWAY_GRACE)

    def start_read_only(self, conversation: str) -> list[str]:
        """Only a gateway can limit one conversation's tools. It may then read the workspace, and nothing else."""
        params: dict[str, object] = {"key": session_key(self.config, conversation), "permissionMode": "read-only"}
        return self._call("sessions.create", params, _GATEWAY_GRACE)

    def _conversation(self, name: str) -> list[str]:
        if "--session-key" in self.usage:
            return [f"--agent={self.config.id}", f"--session-key={session_key(self.config, name)}"]
        # Here `--agent` would mean its main session, which is the person's chat, whatever the id.
        if not self.config.is_default:
            advice = "Start its gateway with `openclaw gateway run`, or upgrade it"
            raise AgentError(f"This OpenClaw runs only its default agent without a gateway. {advice}.", fatal=True)
        return [f"--session-id={name}"]

    def _message(self, prompt: str) -> str:
        if "--message-file" not in self.usage:
            return _argument(f"--message={prompt}")
        self.prompt_file.write_bytes(prompt.encode(errors="replace"))
        return f"--message-file={self.prompt_file}"

    def _gateway_turn(self, request: Request) -> list[str]:
        """`chat.send` would be easier to abort, but it obeys slash commands in the text, such as /elevated."""
        params: dict[str, object] = {
            "message": request.prompt,
            "agentId": self.config.id,
            "sessionKey": session_key(self.config, request.conversation),
            "idempotencyKey": str(uuid.uuid4()),
            "timeout": request.seconds,
        }
        params |= {name: value for name, value in (("thinking", request.thinking), ("model", request.model)) if value}
        return [*self._call("agent", params, request.seconds + _GATEWAY_GRACE), "--expect-final"]

    def _call(self, method: str, params: dict[str, object], seconds: int) -> list[str]:
        given = _argument(f"--params={json.dumps(params, ensure_ascii=False)}")
        return [*self.program, "gateway", "call", method, "--json", f"--timeout={seconds * 1000}", given]


def _argument(text: str) -> str:
    data = text.replace("\0", "").encode(errors="replace")
    if len(data) > LONGEST_ARGUMENT:
        raise AgentError(
            f"The prompt is over the {LONGEST_ARGUMENT // 1000} kB that this OpenClaw can be given. "
            "Shorten the task or HEARTBEAT.md, or upgrade OpenClaw.",
            fatal=True,
        )
    return data.decode()

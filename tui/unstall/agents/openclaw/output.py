"""What `openclaw agent --json` prints. It has no calls, but it is all there is if the transcript cannot be read."""

import logging
from dataclasses import dataclass

import msgspec

from unstall.agents.transcripts.base import Record, parse
from unstall.agents.transcripts.openclaw_usage import read_usage
from unstall.records import Usage

log = logging.getLogger(__name__)


class _Payload(msgspec.Struct, rename="camel"):
    text: str | None = None
    is_error: bool = False


class _Problem(msgspec.Struct):
    message: str = ""


class _Run(msgspec.Struct, rename="camel"):
    model: str = ""
    usage: Record = {}
    credential_source: Record = {}


class _Meta(msgspec.Struct, rename="camel"):
    agent_meta: _Run = msgspec.field(default_factory=_Run)
    error: _Problem | None = None


class _Printed(msgspec.Struct):
    payloads: list[_Payload] | None = None
    meta: _Meta = msgspec.field(default_factory=_Meta)
    error: _Problem | str | None = None
    result: "_Printed | None" = None  # A gateway wraps the rest in this.


@dataclass(frozen=True, slots=True)
class Output:
    reply: str | None = None  # None: no result was printed
    error: str = ""
    usage: Usage = Usage()
    model: str = ""
    credential: str = ""  # "profile" for a stored sign-in or key, "direct" for a key in the config or environment


def read_output(text: str) -> Output:
    """Plugins may print lines of their own before the JSON."""
    try:
        outer = msgspec.convert(parse(text) or parse(text[text.rfind("\n{") + 1 :]) or {}, _Printed)
    except msgspec.ValidationError as error:
        log.warning("OpenClaw printed a result that cannot be read: %s", error)
        return Output()
    printed = outer.result or outer
    run = printed.meta.agent_meta
    payloads = [payload for payload in printed.payloads or () if payload.text]
    problem = outer.error or printed.meta.error or (payloads[-1].text if payloads and payloads[-1].is_error else "")
    return Output(
        None if printed.payloads is None else "\n".join(str(payload.text) for payload in payloads),
        problem.message if isinstance(problem, _Problem) else problem or "",
        sum(read_usage(run.usage), Usage()),
        run.model,
        str(run.credential_source.get("kind", "")),
    )

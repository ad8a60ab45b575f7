"""The ACP agents that are known by name."""

from importlib.resources import files

import msgspec


class Preset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    command: str
    install: str
    own_settings: tuple[str, ...]


PRESETS = msgspec.toml.decode(files("unstall.agents.acp").joinpath("presets.toml").read_bytes(), type=dict[str, Preset])

"""Themes: one TOML file of nine colours each. Ours and the user's load the same way."""

import tomllib
from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from unstall.errors import UnstallError
from unstall.settings import config_folder

COLOURS = ("background", "text", "muted", "border", "selection", "accent", "good", "warn", "bad")
_TINT = 0.11  # Any more, and muted text on it would not be legible.
_STRONG_TINT = 0.3
_TERMINAL_DEFAULT = Color.parse("ansi_default")


def theme_files() -> dict[str, Path]:
    """By name. A user's file replaces ours of the same name."""
    package = Path(__file__).parents[1]
    # The wheel carries the themes inside the package; a checkout has them at its top.
    ours = package / "themes" if (package / "themes").is_dir() else package.parents[1] / "themes"
    return {path.stem: path for folder in (ours, config_folder() / "themes") for path in sorted(folder.glob("*.toml"))}


def starting_theme(setting: str, chosen: str, colours: int) -> Theme:
    """The theme last chosen with the key, or else the setting's, or else one that the terminal can show."""
    if colours == 0:
        return load_theme("terminal")
    return load_theme(chosen if chosen in theme_files() else setting or ("dark" if colours > 16 else "terminal"))


def load_theme(name: str) -> Theme:
    files = theme_files()
    if name not in files:
        raise UnstallError(f"There is no theme `{name}`. Choose one of: {', '.join(files)}.")
    colours = _read(files[name])
    css = {key: colour.hex for key, colour in colours.items()}
    return Theme(
        name=name,
        primary=css["accent"],
        foreground=css["text"],
        background=css["background"],
        surface=css["background"],
        panel=css["background"],
        success=css["good"],
        warning=css["warn"],
        error=css["bad"],
        dark=colours["background"].brightness < 0.5,
        ansi=any(colour.ansi is not None for colour in colours.values()),
        variables={
            **{key: css[key] for key in ("border", "accent", "good", "warn", "bad")},
            # The terminal's default colour cannot set text apart, so a weight does.
            "muted": "dim" if colours["muted"] == _TERMINAL_DEFAULT else css["muted"],
            "subtitle": css["muted"],
            "selected": "bold" if colours["selection"] == _TERMINAL_DEFAULT else f"on {css['selection']}",
            "added": _tint(colours["background"], colours["good"]),
            "removed": _tint(colours["background"], colours["bad"]),
            "added-words": _emphasis(colours["background"], colours["good"], colours["text"]),
            "removed-words": _emphasis(colours["background"], colours["bad"], colours["text"]),
            "ansi-background": css["background"],
            "ansi-foreground": css["text"],
        },
    )


def _tint(background: Color, colour: Color) -> str:
    """The style of a diff's row. A terminal's own colours cannot be mixed, so there the text takes the colour."""
    if background.ansi is not None or colour.ansi is not None:
        return colour.hex
    return f"on {background.blend(colour, _TINT).hex}"


def _emphasis(background: Color, colour: Color, text: Color) -> str:
    """The style of the words that differ between a removed line and the one that replaces it."""
    if background.ansi is not None or colour.ansi is not None:
        return "bold underline"
    return f"{text.hex} on {background.blend(colour, _STRONG_TINT).hex}"


def _read(path: Path) -> dict[str, Color]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UnstallError(f"Cannot read the theme {path}: {error}. Mend or remove the file.") from error
    for key in (*table, *COLOURS):
        if (key in table) != (key in COLOURS):
            problem = "is not a theme's key" if key in table else "is missing"
            raise UnstallError(f"{path}: `{key}` {problem}. A theme has exactly these: {', '.join(COLOURS)}.")
    return {key: _colour(path, key, str(value)) for key, value in table.items()}


def _colour(path: Path, key: str, value: str) -> Color:
    try:
        return Color.parse(value if value.startswith("#") else f"ansi_{value}")
    except ColorParseError:
        raise UnstallError(
            f'{path}: `{key}` is not a colour. Write "#rrggbb", "default" or a terminal colour such as "bright_red".'
        ) from None

"""The ways to change a text. Nothing here touches the disk, and every line ends with a plain `\\n`."""


class BadEdit(Exception):
    """Tells the model why its edit cannot be made."""

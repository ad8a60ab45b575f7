"""Examines the settings for calls for help. It sends nothing."""

from collections.abc import AsyncIterator

from unstall.doctor.finding import Finding
from unstall.settings import Settings, config_file


async def examine_notify(settings: Settings) -> AsyncIterator[Finding]:
    if not (settings.notify or settings.notify_command):
        fix = f"To be called for help, set `notify` or `notify_command` in {config_file()}."
        yield Finding("notify", "ok", "Not set up.", fix)
        return
    import apprise

    bad = [number for number, url in enumerate(settings.notify, 1) if not apprise.Apprise().add(url)]
    for number in bad:
        fix = 'Write it as apprise does, such as "ntfy://host/topic".'
        yield Finding("notify", "fail", f"apprise does not understand URL {number} of `notify`.", fix)
    if not bad:
        yield Finding("notify", "ok", "Set up. Nothing was sent.")

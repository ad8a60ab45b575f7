def wait_for_the_file_clock(folder):
    """The clock that stamps files is coarse, and must move on before a change can show."""
    clock = folder / "clock"
    clock.touch()
    began = clock.stat().st_ctime_ns
    while clock.stat().st_ctime_ns == began:
        clock.touch()

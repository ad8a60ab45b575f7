"""A worker parses the task file after every edit, for weeks."""

import gc
import weakref

from unstall.tasks.parsed_file import parse_file


def test_a_parsed_file_is_freed_without_waiting_for_the_garbage_collector():
    gc.disable()
    try:
        document = weakref.ref(parse_file("## Backlog\nThe goal.\n\n- [ ] One\n- [ ] Two\n").outline.document)
        parse_file.cache_clear()
        assert document() is None
    finally:
        gc.enable()

"""How the scripted jobs are counted."""

import json

from benchmarks.scripted.__main__ import uncached_by_kind


def test_a_changed_start_makes_all_that_follows_it_uncached():
    prompt = {"role": "user", "content": "Fix it"}
    result = {"type": "function_call_output", "output": "1 passed"}
    first = {"instructions": "A", "input": [prompt]}
    stable = uncached_by_kind([first, {"instructions": "A", "input": [prompt, result]}])
    changed = uncached_by_kind([first, {"instructions": "B", "input": [prompt, result]}])
    assert stable["Tool results"] == changed["Tool results"] == len(json.dumps(result))
    assert (stable["Prompts"], changed["Prompts"]) == (len(json.dumps(prompt)), 2 * len(json.dumps(prompt)))

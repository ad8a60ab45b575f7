"""Short ways to script a model.

script = play(turn("Looking.", read("a.py")), Fault(429), turn("DONE", write("a.py", "x = 1\n")))
with ScriptedServer(script) as server:
    ...  # point the agent at server.url, then look at server.requests
"""

import threading

from unstall.demo.server import Answer, Call, Fault, ScriptedServer

__all__ = ["Answer", "Call", "Fault", "ScriptedServer", "edit", "play", "read", "shell", "turn", "write"]


def read(path):
    return Call("read_file", {"path": path})


def write(path, content):
    return Call("write_file", {"path": path, "content": content})


def edit(path, old, new):
    return Call("edit_file", {"path": path, "old": old, "new": new})


def shell(command):
    return Call("shell", {"command": command})


def turn(reply, *calls):
    """The responses of one turn: one for each call, then the reply. An Answer or a Fault may stand for any of them."""
    steps = [Answer(calls=(call,)) if isinstance(call, Call) else call for call in calls]
    return [*steps, Answer(reply) if isinstance(reply, str) else reply]


class play:
    """A script that plays the next turn for each new prompt.

    A turn is `turn(...)`, a lone reply, Answer or Fault, or a function from the Request to one of those.
    Past the last turn it sets `exhausted` and answers with `then`.
    """

    def __init__(self, *turns, then=None):
        self.turns = turns
        self.then = then or Fault(503, message="The script has ended.", headers={"retry-after": "1"})
        self.played = 0
        self.exhausted = threading.Event()
        self._steps = []

    def __call__(self, request):
        if request.starts_turn:
            self._steps = self._next_turn(request)
        return self._steps.pop(0) if self._steps else Fault(400, message="The scripted turn has ended.")

    def _next_turn(self, request):
        if self.played < len(self.turns):
            steps = self.turns[self.played]
            self.played += 1
        else:
            self.exhausted.set()
            steps = self.then
        steps = steps(request) if callable(steps) else steps
        return list(steps) if isinstance(steps, list) else turn(steps)

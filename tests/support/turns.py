"""An agent's session, as its hooks report it."""

from contextlib import contextmanager
from itertools import count


def rules(last, first=0):
    return "".join(f"- Rule {n}: module {n * 7} never calls service {n * 13}.\n" for n in range(first, last))


class Session:
    def __init__(self, box, name):
        self.box, self.name, self._calls = box, name, count()
        #: What the user and the model have been told.
        self.told, self.model = [], []

    def send(self, moment, **more):
        told = self.box.api.agent_event(moment, agent="claude", session=self.name, **more)
        self.told += told.user.splitlines()
        self.model += told.model.splitlines()

    @contextmanager
    def tool(self, command="", *, fails=False):
        call = f"call-{next(self._calls)}"
        self.send("before", call=call, command=command)
        yield
        self.send("failed" if fails else "after", call=call, command=command)

    @contextmanager
    def turn(self, command="", *, fails=False):
        """With one tool."""
        self.send("prompt")
        with self.tool(command, fails=fails):
            yield
        self.send("stop")

    @property
    def last_turn(self):
        return self.box.api.turns(session=self.name)[0]

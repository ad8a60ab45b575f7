"""A connection to the server is used again, unless the server drops it."""

from support.agents import events_of, only
from support.builtin import opened
from support.scripts import Answer, ScriptedServer
from unstall.agents.base import Reply


class ServerOfPorts(ScriptedServer):
    """Notes the client's port of each answer. If it `hangs_up`, it does so at a second request on one connection."""

    def __init__(self, *, hangs_up):
        super().__init__(lambda _: Answer("Hi."))
        self.ports, self.dropped = ports, dropped = [], []

        class Handler(self.RequestHandlerClass):
            def do_POST(self):
                port = self.client_address[1]
                if hangs_up and port in ports:
                    dropped.append(port)
                    self.close_connection = True
                else:
                    ports.append(port)
                    super().do_POST()

        self.RequestHandlerClass = Handler


async def replies_to_four_turns(root, server, api):
    async with opened(root, base_url=server.url, model="scripted", api=api) as agent:
        return [reply.text for _ in range(4) for reply in only(Reply, await events_of(agent))]


async def test_requests_share_a_connection(root, api):
    with ServerOfPorts(hangs_up=False) as server:
        assert await replies_to_four_turns(root, server, api) == ["Hi."] * 4
    assert len(set(server.ports)) == 1


async def test_after_one_dropped_connection_each_request_has_its_own(root, api):
    with ServerOfPorts(hangs_up=True) as server:
        assert await replies_to_four_turns(root, server, api) == ["Hi."] * 4
    assert len(server.dropped) == 1

"""A server that is copied from any editor to any other reads back as the same server, or the loss is named."""

import json
import random
import re

import pytest

from ctxup.base.launcher import Launcher
from ctxup.editors.registry import EDITORS
from ctxup.engine.entry_values import merge
from ctxup.parts.added_servers import AddedServer, claim_added_server
from ctxup.parts.proposal import Proposal
from ctxup.servers.copies import server_behind
from ctxup.servers.definition import server_from_definition
from ctxup.servers.inventory import FoundEntry, server_in
from ctxup.servers.model import Remote, Stdio, Variable, normalised, parts_of, placeholders_in, values_of
from ctxup.state.context import Context
from support.configs import WITH_MCP

PLAIN = ["plain", "two words", 'a "b" \\ c', "--flag", "é😀", "{braces}", "100%"]
FILLED_IN = ["${A}", "Bearer ${A}", "${A}/${B}", "${A:-fallback}", "${workspaceFolder}/x", "${userHome}/x"]
RARE = ["${input:key}", "${config:theme}", "costs $five", "${lower}"]


def some_server(dice):
    def text():
        return dice.choice(dice.choices([PLAIN, FILLED_IN, RARE], [6, 4, 1])[0])

    table = {"timeout": dice.choice([None, None, 30, 600]), "enabled": dice.random() > 0.1}
    if dice.random() < 0.4:
        table["url"] = "https://example.com/" + dice.choice(["mcp", "mcp", "sse", "events", "${A}/mcp"])
        table["type"] = "sse" if table["url"].endswith(("sse", "events")) else None
        table["headers"] = {name: text() for name in dice.sample(["Authorization", "X-One"], dice.randrange(3))}
    else:
        table["command"] = ["run", *(text() for _ in range(dice.randrange(3)))]
        table["env"] = {name: text() for name in dice.sample(["ONE", "TWO"], dice.randrange(3))}
        table["env"] |= dice.choice([{}, {}, {"SAME": "${SAME}"}])
        table["cwd"] = dice.choice(["", "", "/srv/x", "${workspaceFolder}/x"])
    return server_from_definition(table)


def meaning(server):
    """The server with each text as its parts, so that a placeholder never equals text that looks like it."""
    server = normalised(server)
    fields = server._asdict()
    for key in {"env", "headers"} & fields.keys():
        fields[key] = {name: parts_of(value) for name, value in fields[key].items()}
    for key in {"command", "url", "cwd"} & fields.keys():
        fields[key] = parts_of(fields[key])
    return fields | ({"args": [*map(parts_of, server.args)]} if isinstance(server, Stdio) else {})


def through(context, server, editor, project):
    """Returns what is read back from the entry that the editor gets, if it gets one, and what the user is told."""
    proposal = Proposal("copy")
    claim_added_server(context, proposal, AddedServer("x", server, project, (editor,)))
    said = " ".join((*proposal.messages.notes, *(problem.error.cause for problem in proposal.messages.problems)))
    assert bool(proposal.messages.problems) != bool(proposal.goal.claims)
    if not proposal.goal.claims:
        return None, said
    config = EDITORS[editor].configs(context.host, project, "x")[0]
    fields = json.loads(json.dumps(merge(None, proposal.goal.claims[0].artifact.value, ())))
    assert config.dialect.unread_keys(fields) == []
    entry = FoundEntry("x", EDITORS[editor], config, "global", project, fields, server_in(config, fields))
    return server_behind(context.host, entry), said


def without_named_losses(server, said):
    if "has no timeout setting" in said:
        server = server._replace(timeout=None)
    if "has no setting for SSE" in said:
        server = server._replace(transport="http")
    if inherited := re.search("must inherit (.*?) from it", said):
        gone = {name: Variable(name) for name in inherited[1].split(", ")}
        server = server._replace(env={name: value for name, value in server.env.items() if value != gone.get(name)})
    return server


def check(context, server, editor, project):
    """Returns the copy, and whether it is the same server with no loss at all."""
    copy, said = through(context, server, editor, project)
    if copy is None:
        assert f"{EDITORS[editor].name} did not get x, because" in said
        # Every editor can be given a command, if it needs nothing that only one editor knows.
        kinds = {each.kind for each in placeholders_in(*values_of(server))}
        beyond_it = {"input", "other", *(() if EDITORS[editor].has_projects else ["workspaceFolder"])}
        is_about_variables = "cannot be relied on to pass" in said or "is only text" in said
        assert isinstance(server, Remote) or not server.enabled or kinds & beyond_it or is_about_variables
        return None, False
    assert meaning(without_named_losses(copy, said)) == meaning(without_named_losses(server, said)), (editor, said)
    return copy, meaning(copy) == meaning(server)


@pytest.mark.parametrize("in_project", [False, True])
@pytest.mark.slow
def test_a_copy_is_the_same_server_or_the_loss_is_named(sandbox, monkeypatch, in_project):
    context, project = Context.blank(sandbox.host()), sandbox.project if in_project else None
    monkeypatch.setattr(Context, "launcher_for", lambda *_: Launcher(("ctxup",)))  # Asking git each time is slow.
    editors = [each for each in WITH_MCP if EDITORS[each].configs(context.host, project, "x")]
    dice, whole = random.Random(15), []
    for source in editors:
        originals = []
        while len(originals) < 12:
            originals += filter(None, check(context, some_server(dice), source, project)[:1])
        for target in editors:
            whole += [check(context, original, target, project)[1] for original in dice.sample(originals, 2)]
    assert sum(whole) > len(whole) / 2

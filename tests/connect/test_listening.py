"""The GET stream for notifications, when it cannot be opened for a while."""

import pytest

CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


@pytest.mark.slow
@pytest.mark.parametrize("session", [{}, {"mcp_session_id": "s1"}])
@pytest.mark.parametrize("statuses", [[200, 502, 502], [200, 401], [503]])
def test_watch_says_that_it_cannot_listen_and_tries_on(mcpprobe, web, session, statuses):
    left = list(statuses)

    def redeploying(request):
        if request.command != "GET":
            request.as_mcp(**session)
        elif not left:
            request.start(200)
            request.event(CHANGED)
        elif (status := left.pop(0)) == 200:
            request.start(200)
        else:
            request.respond(status)

    run = mcpprobe("watch", "--json", "--count", 1, "--for", "30s", "-s", web(redeploying).url)
    assert run.json == CHANGED
    [warning] = run.warnings
    assert (warning["cause"], str(statuses[-1]) in warning["message"]) == ("no-stream", True)

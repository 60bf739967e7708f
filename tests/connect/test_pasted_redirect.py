"""`login` where the browser cannot reach this machine."""

import re

import httpx2
import pytest

from tests.servers.protected import Protected
from tests.support.terminal import OnTerminal


@pytest.mark.slow
@pytest.mark.parametrize(("added", "status"), [("", 0), ("&iss=https://other.invalid", 6)])
def test_a_pasted_address_is_checked_and_not_shown(mcpprobe, web, added, status):
    protected = Protected()
    login = OnTerminal(mcpprobe, "login", "--trace", "-s", web(protected).url)
    login.expect("Address:")
    address = re.search(r"open: (http[^\s\x1b]+)", login.screen)[1]
    redirected = httpx2.get(address, trust_env=False).headers["location"]
    [code] = protected.codes
    login.type(redirected.replace("state=", "state=x") + "\r")
    login.expect("That is not")
    assert not protected.grants
    login.type(f" {redirected}{added}\r")
    assert login.finish() == status
    assert code not in login.screen
    assert len(protected.grants) == (status == 0)

"""The choice of a proxy. No request is made."""

import os

import httpx2
import pytest

from mcpprobe.connect.http.proxies import proxy_for


@pytest.fixture(autouse=True)
def one_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", "proxy.invalid:3128")


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("corp.test", "a.b.CORP.test.:8080", "notcorp.test"),
        (".corp.test.", "corp.test", "corp.test.invalid"),
        ("x.test, y.test z.test,,", "z.test", "w.test"),
        ("*.corp.test", "mcp.corp.test", "mcp.notcorp.test"),
        ("192.0.2.*", "192.0.2.7", "198.51.100.7"),
        ("192.0.2.0/25", "192.0.2.127:8080", "192.0.2.128"),
        ("192.0.2.9/24", "192.0.2.1", "[2001:db8::1]"),
        ("192.0.2.1,2.7,192.0.2.0/99", "192.0.2.1", "192.0.2.7"),
        ("2001:db8::1", "[2001:DB8:0::1]:8080", "[2001:db8::2]"),
        ("2001:db8:1::/48", "[2001:db8:1::5]", "[2001:db8:2::5]"),
        ("[2001:db8::1]:8080", "[2001:db8::1]:8080", "[2001:db8::1]"),
        ("corp.test:443", "corp.test", "corp.test:8443"),
        ("xn--bcher-kva.test", "bücher.test", "bucher.test"),
        ("", "app.localhost", "corp.test"),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(httpx2.URL(f"https://{direct}/")) is None
    assert proxy_for(httpx2.URL(f"https://{proxied}/")) == (
        "http://proxy.invalid:3128",
        "ALL_PROXY",
    )


def test_a_star_covers_all_and_lower_case_wins(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "other.test")
    monkeypatch.setenv("no_proxy", "*")
    assert proxy_for(httpx2.URL("http://[2001:db8::1]/")) is None

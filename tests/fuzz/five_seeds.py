"""The whole default run, which is too slow for the plain tests. It runs only when it is named."""

import pytest

from tests.support.planted import SDKS, assert_finds_each_bug_once, planted

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("sdk", SDKS)
@pytest.mark.parametrize("seed", "12345")
def test_the_default_run_finds_each_planted_bug(mcpprobe, sdk, seed):
    assert_finds_each_bug_once(mcpprobe("fuzz", "--json", "--seed", seed, *planted(sdk)))

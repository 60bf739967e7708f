"""No cause without a hint and a place in the docs."""

import pytest

from mcpprobe.diagnose.hint_tables import HINTS
from mcpprobe.model.problem import Cause
from tests.support.running import ROOT


@pytest.mark.parametrize("cause", [cause for cause in Cause if cause is not Cause.USAGE])
def test_cause(cause):
    assert any(hint.kind is cause for hint in HINTS)
    assert f"`{cause.id}`" in (ROOT / "docs" / "troubleshooting.md").read_text()

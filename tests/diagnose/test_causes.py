"""No cause without a test, a hint and a place in the docs."""

import pytest

from mcpprobe.diagnose.hint_tables import HINTS
from mcpprobe.model.problem import Cause
from tests.bench import test_bench
from tests.client import test_exactness, test_hazards, test_questions, test_spec
from tests.diagnose import test_calls, test_faults, test_http_faults
from tests.doctor import test_adoption, test_doctor
from tests.hosts import test_model_tools
from tests.kept import test_reload
from tests.secrets import test_guesses
from tests.show import test_show
from tests.suites import test_steps
from tests.support.running import ROOT

TESTED = test_faults.TESTED_CAUSES | test_http_faults.TESTED_CAUSES | test_doctor.TESTED_CAUSES
TESTED |= test_questions.TESTED_CAUSES | test_spec.TESTED_CAUSES | test_calls.TESTED_CAUSES
TESTED |= test_exactness.TESTED_CAUSES | test_hazards.TESTED_CAUSES | test_adoption.TESTED_CAUSES
TESTED |= test_show.TESTED_CAUSES | test_reload.TESTED_CAUSES | test_bench.TESTED_CAUSES
TESTED |= test_steps.TESTED_CAUSES | test_model_tools.TESTED_CAUSES | test_guesses.TESTED_CAUSES


@pytest.mark.parametrize("cause", [cause for cause in Cause if cause is not Cause.USAGE])
def test_cause(cause):
    assert cause.id in TESTED
    assert any(hint.kind is cause for hint in HINTS)
    assert f"`{cause.id}`" in (ROOT / "docs" / "troubleshooting.md").read_text()

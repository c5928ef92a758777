import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

SKIPS = {
    "test_mark.py": "@pytest.mark.skip\ndef test(): pass",
    "test_call.py": "def test(): pytest.skip()",
    "test_module.py": "pytest.importorskip('no_such_module')",
}


@pytest.mark.parametrize(("strict", "outcome"), [("1", "1 failed, 2 errors"), ("", "3 skipped")])
def test_a_skip_is_a_failure_only_where_that_is_asked_for(strict, outcome, tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    for name, code in SKIPS.items():
        (tmp_path / name).write_text(f"import pytest\n{code}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    env = os.environ | {"CI": "true", "SLOPEWISE_FAIL_ON_SKIP": strict}
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1].startswith(outcome)

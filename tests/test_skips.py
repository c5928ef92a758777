import os
import shutil
import subprocess
import sys

from support import ROOT

SKIPS = {
    "test_mark.py": "@pytest.mark.skip\ndef test(): pass",
    "test_call.py": "def test(): pytest.skip()",
    "test_module.py": "pytest.importorskip('no_such_module')",
}


def test_in_ci_every_kind_of_skip_is_a_failure(tmp_path):
    shutil.copy(ROOT / "tests" / "conftest.py", tmp_path)
    for name, code in SKIPS.items():
        (tmp_path / name).write_text(f"import pytest\n{code}\n")
    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"CI": "true"}, capture_output=True, text=True
    )
    assert done.stdout.splitlines()[-1].startswith("1 failed, 2 errors")

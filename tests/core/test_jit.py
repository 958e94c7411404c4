import os
import subprocess
import sys


def test_a_cached_kernel_notices_a_change_in_one_that_it_calls(tmp_path):
    header = "from hwmodel.core.jit import kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import value\n@kernel\ndef twice(): return 2 * value()\nprint(twice())"
    )
    environment = os.environ | {"HWMODEL_CACHE": str(tmp_path / "cache")}
    for value in (1, 10):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef value(): return {value}")
        printed = subprocess.check_output([sys.executable, tmp_path / "outer.py"], env=environment)
        assert int(printed) == 2 * value
    assert list((tmp_path / "cache").rglob("*.nbi"))

import subprocess
import sys

CALLER = """
import callee
from riskcurve.compute.kernel import kernel

@kernel
def outer(x):
    return callee.inner(x)

print(outer(1), sum(outer.stats.cache_hits.values()))
"""
CALLEE = """
from constants import OFFSET
from riskcurve.compute.kernel import helper

@helper
def inner(x):
    return {factor} * x + OFFSET
"""


def test_the_cache_is_used_until_a_callee_or_a_constant_in_another_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def value_and_hits(factor, offset):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor))
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        printed = subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True)
        return tuple(map(int, printed.split()))

    assert value_and_hits(2, 10) == (12, 0)
    assert value_and_hits(2, 10) == (12, 1)
    assert value_and_hits(3, 10) == (13, 0)
    assert value_and_hits(3, 20) == (23, 0)

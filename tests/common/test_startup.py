import subprocess
import sys

from tests.support import require_module

SCRIPT = """
import sys
from autocast.common.startup import keep_pandas_out_of_arrow
keep_pandas_out_of_arrow()
import pyarrow as pa
table = pa.table({"n": [1, 2]})
print("pandas" in sys.modules, table.to_pandas()["n"].sum())
"""


def test_arrow_leaves_pandas_alone_until_it_is_asked_for_a_data_frame():
    require_module("pandas")
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == "False 3\n"

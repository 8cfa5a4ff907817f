"""`python -m benchmarks.commands_call CODE`: one call of the Python API, in a fresh process.

In CODE, `index.shards:build_shards` names a function of `autocast.index.shards`, and `store` is
the default store. The last line printed is what the imports cost.
"""

import json
import pkgutil
import re
import resource
import sys
import time
from collections.abc import Sized
from datetime import date
from pathlib import Path

_NAME = re.compile(r"\b([a-z_.]+):([A-Za-z_]+)")


def main(code: str) -> None:
    found = {
        match[2]: pkgutil.resolve_name(f"autocast.{match[0]}") for match in _NAME.finditer(code)
    }
    names = found | {"day": date.fromisoformat, "Path": Path}
    if re.search(r"\bstore\b", code):
        names["store"] = pkgutil.resolve_name("autocast.common.settings:open_store")()
    seconds, peak = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = eval(_NAME.sub(r"\2", code), names)
    for each in result if isinstance(result, list) else [result]:
        if getattr(each, "failed", None):
            sys.exit(f"Work was left undone: {each}")
    if isinstance(result, Sized) and not len(result):
        sys.exit("The call returned nothing.")
    print(json.dumps({"cpu_seconds": seconds, "peak_mb": peak * 1024 / 1e6}))


if __name__ == "__main__":
    main(sys.argv[1])

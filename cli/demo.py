"""`autocast demo`"""

from __future__ import annotations

import os
import shlex
from typing import TYPE_CHECKING

from autocast.cli.options import Json, Root
from autocast.cli.output import print_reports, print_rows, print_text

if TYPE_CHECKING:
    from autocast.common.store import Store


def demo(root: Root = None, as_json: Json = False) -> None:
    """Run the whole pipeline on a small fictional sample, offline, into ./autocast-demo."""
    from autocast.cli.prefect_runs import reports_of, starting_prefect
    from autocast.common.settings import open_store
    from autocast.pipeline.demo import DEFAULT_ROOT, claim_store

    store = open_store(root or os.environ.get("AUTOCAST_ROOT") or DEFAULT_ROOT)
    claim_store(store)
    # Settings that were made for a real store, such as its languages, would drop the sample.
    for name in [name for name in os.environ if name.upper().startswith("AUTOCAST_")]:
        del os.environ[name]
    with starting_prefect():
        from autocast.flows.demo import demo as demo_flow

    reports = reports_of(lambda: demo_flow(store.root))
    if as_json:
        print_reports(reports, as_json)
        return
    # The flows check some stages twice, and the second time there is nothing to tell.
    print_reports([report for report in reports if report.built or report.failed], as_json)
    _show(store)


def _show(store: Store) -> None:
    from autocast.cli.status import print_status
    from autocast.common.extras import has_extra
    from autocast.models.evaluation import evaluate, printable_rows
    from autocast.pipeline.demo import RELEASE, showcase
    from autocast.pipeline.status import status

    print_text(f"\nThe store in {store.root}, all of it fiction:")
    print_status([stage for stage in status(store) if stage.done], as_json=False)
    shown = showcase(store)
    print_text("\n{question_id}: {text} It resolved {answer}.".format_map(shown.question))
    print_text(f"Its twin: {shown.question['twin']}")
    print_rows(shown.days, as_json=False)
    print_text(
        'Never retrieved for it: "{title}", which claims {claimed} '
        "but was crawled on {crawled}.".format_map(shown.backdated)
    )
    scores = [row for row in evaluate(store, RELEASE) if row["view"] == "last"]
    print_text("\nScores on the test split, which is far too small to mean anything:")
    print_rows(printable_rows(scores, intervals=False), as_json=False)
    if not has_extra("models"):
        print_text("With the `models` extra installed, the demo also trains tiny models.")
    root = f"--root {shlex.quote(store.root)}"
    print_text(
        "\nLook around:\n"
        f'  autocast search "airship ferry" --as-of 2020-03-19 {root}\n'
        f"  autocast report {root}\n"
        "Build a real day of CC-NEWS, which streams some 30 files of 1 GB:\n"
        "  autocast rebuild --from 2025-01-15 --to 2025-01-15 --root autocast-data"
    )

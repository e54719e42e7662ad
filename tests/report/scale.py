"""Time the report of a large made-up store, and its list in Chromium. The store is kept in WORK.

python -m tests.report.scale WORK [100000]
"""

import random
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

import vqa_pipe
from benchmarks.scale import measure
from tests.report.stores import write_store
from tests.report.test_browser import QUIET
from vqa_pipe.pipeline.store.part import Source

WRITE = "import sys; from vqa_pipe.reporting.stage import report; report(*sys.argv[1:])"
TIMED = """(step) => {
  const began = performance.now(), search = document.getElementById("search");
  if (step.startsWith("[")) document.querySelector(step).click();
  else search.value = step, search.dispatchEvent(new Event("input"));
  document.body.offsetHeight;
  return performance.now() - began;
}"""


def main(work, count="100000"):
    store, out = Path(work, "big.zarr"), Path(work, "big-report").absolute()
    if not store.exists():
        lengths = random.Random(0).choices([4.0, 6.0, 9.0, 12.0, 20.0, 30.0], k=int(count))
        ids = (f"camera-{number // 1000:03}/clip-{number:06}" for number in range(int(count)))
        sources = (Source(at, at, duration=each) for at, each in zip(ids, lengths, strict=True))
        failures = (
            Source(f"bad/{number}", cause="truncated", detail="it ends early") for number in range(500)
        )
        write_store(store, sources, failures)
        vqa_pipe.segment(store, method="windows", window=3)
    print("write", measure("-c", WRITE, store, out))
    print(f"size {sum(file.stat().st_size for file in out.rglob('*')) / 1e6:.1f} MB")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split()).new_page()
        page.goto((out / "index.html").as_uri())
        print(f"open {page.evaluate('performance.now()'):.0f} ms")
        for step in ("c", "kettle clip-09", "clip-054321", "", "[data-sort=seconds]", "[id=later]"):
            print(f"{step!r} {page.evaluate(TIMED, step):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])

import json
import os
import runpy
import signal
import tempfile
import time
from pathlib import Path

import pytest

# Ray reads these as it is imported. They keep it on the loopback address, and from reporting its use.
os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0")

import pyarrow.parquet
import ray
import smtguard

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "ray_data.py"))
RECORDS = [
    {"id": n, "solution": f"{n} * 3 = {n * 3 + n % 2}\n#### {n * 3}" if n % 50 else None, "truth": str(n * 3)}
    for n in range(600)
]


@pytest.fixture(scope="module", autouse=True)
def two_workers():
    # Ray's sockets need a short path.
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        # Without this file, Ray asks the metadata address of each cloud whether it runs there.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("HOME", home)
        ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=200 << 20, _temp_dir=home)
        yield
        ray.shutdown()


def assert_equal_to_one_process(rows):
    reports = [smtguard.verify("trace", record["solution"], {"answer": record["truth"]}) for record in RECORDS]
    assert {report.verdict for report in reports} == {"proved", "refuted", "error"}
    expected = [
        {**record, "verdict": report.verdict, "report": {**report.to_dict(), "micros": 0}}
        for record, report in zip(RECORDS, reports, strict=True)
    ]
    rows = [{**row, "report": {**json.loads(row["report"]), "micros": 0}} for row in rows]
    assert sorted(rows, key=lambda row: row["id"]) == expected


@pytest.mark.parametrize("name", ["records.jsonl", "records.parquet"])
def test_the_results_equal_those_of_one_process(tmp_path, name):
    (tmp_path / "records.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), tmp_path / "records.parquet")
    flags = ["--kind", "trace", "--artifact", "solution", "--spec", "answer=truth"]
    EXAMPLE["main"]([str(tmp_path / name), str(tmp_path / "out"), *flags])
    assert_equal_to_one_process(pyarrow.parquet.read_table(tmp_path / "out").to_pylist())


def test_killing_one_of_two_workers_loses_no_record(tmp_path):
    def die_once(batch):
        """Waits until two workers hold checked records. The one that gets record 0 first is killed with them."""
        (tmp_path / f"worker-{os.getpid()}").touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.glob("worker-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        if 0 in batch["id"].to_pylist() and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(len(list(tmp_path.glob("worker-*")))))
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    checked = EXAMPLE["verified"](
        ray.data.from_items(RECORDS, override_num_blocks=12), "trace", "solution", {"answer": "truth"}
    )
    rows = checked.map_batches(die_once, batch_format="pyarrow", batch_size=256).take_all()
    assert int((tmp_path / "killed").read_text()) >= 2
    assert_equal_to_one_process(rows)

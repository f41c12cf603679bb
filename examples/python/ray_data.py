"""Checks one column of a JSONL or Parquet data set with Ray Data, and writes it as Parquet with its verdicts.

    python ray_data.py solutions.jsonl checked/ --kind trace --artifact solution --spec answer=ground_truth

Ray schedules the work, and repeats what a lost worker had in hand. Set RAY_ADDRESS to use a cluster, whose nodes each
need smtguard installed.
"""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import pyarrow
import ray
import smtguard


def verified(
    records: "ray.data.Dataset", kind: smtguard.Kind, artifact: str, spec: Mapping[str, str]
) -> "ray.data.Dataset":
    """Adds the columns `verdict` and `report`. `artifact` names a column, and `spec` one for each field of the spec."""

    def check(batch: Any) -> Any:
        reports = [
            smtguard.verify(kind, row[artifact], {field: row[at] for field, at in spec.items() if row[at] is not None})
            for row in batch.to_pylist()
        ]
        batch = batch.append_column("verdict", pyarrow.array([report.verdict for report in reports], "string"))
        return batch.append_column("report", pyarrow.array([json.dumps(one.to_dict()) for one in reports], "string"))

    return records.map_batches(check, batch_format="pyarrow", batch_size=256)


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="a JSONL file, or a Parquet file or folder")
    parser.add_argument("output", help="the folder to write")
    parser.add_argument("--kind", required=True, choices=get_args(smtguard.Kind))
    parser.add_argument("--artifact", required=True, metavar="COLUMN")
    parser.add_argument("--spec", action="append", default=[], metavar="FIELD=COLUMN")
    args = parser.parse_args(words)

    is_jsonl = os.path.splitext(args.source)[1].lower() in (".jsonl", ".json")
    records = ray.data.read_json(args.source) if is_jsonl else ray.data.read_parquet(args.source)
    spec = {field: column or field for field, _, column in (pair.partition("=") for pair in args.spec)}
    verified(records, args.kind, args.artifact, spec).write_parquet(args.output)


if __name__ == "__main__":
    main()

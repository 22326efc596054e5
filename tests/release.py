"""release.py PROGRAM: what release 0.2.0 read and wrote still opens whole, and its summaries lose no key."""

import csv
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROGRAM = sys.argv[1]
RELEASE = Path(__file__).parent / "support/release-0.2.0"


def list_keys(value: Any, prefix: str = "") -> set[str]:
    """The dotted paths of all keys. The elements of a list share theirs."""
    if isinstance(value, list):
        return set().union(*(list_keys(item, prefix) for item in value))
    if isinstance(value, dict):
        return set().union(*({prefix + key} | list_keys(item, f"{prefix}{key}.") for key, item in value.items()))
    return set()


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


class Release(unittest.TestCase):
    def run_program(self, *arguments: str | Path) -> Path:
        output_directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subprocess.run([PROGRAM, *arguments, "--out", output_directory, "--quiet"], check=True)
        return output_directory

    def test_problem_files_give_the_same_keys_and_totals(self) -> None:
        for name, expected in json.loads((RELEASE / "summaries.json").read_text()).items():
            with self.subTest(name):
                summary = json.loads((self.run_program("run", RELEASE / name) / "summary.json").read_text())
                self.assertEqual(set(expected["keys"]) - list_keys(summary), set())
                total = expected["total_source"]
                self.assertAlmostEqual(summary["total_source"]["value"], total["value"], delta=2 * total["std"])

    def test_a_model_of_version_2_predicts_what_it_did(self) -> None:
        self.assertEqual(json.loads((RELEASE / "model.json").read_text())["version"], 2)
        expected = read_rows(RELEASE / "predictions.csv")
        found = read_rows(self.run_program("predict", RELEASE / "model.json", "--at", RELEASE / "predictions.csv") / "predictions.csv")
        self.assertEqual(len(found), len(expected))
        for found_row, expected_row in zip(found, expected):
            for column, text in expected_row.items():
                self.assertAlmostEqual(float(found_row[column]), float(text), delta=1e-5 * (1 + abs(float(text))))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

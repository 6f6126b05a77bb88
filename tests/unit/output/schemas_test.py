"""Checks the JSON outputs against docs/schemas. Usage: schemas_test.py PRINT_SAMPLE"""

import json
import subprocess
import sys
import unittest
from pathlib import Path

import jsonschema

SCHEMAS = Path(__file__).resolve().parents[3] / "docs" / "schemas"


def validator(name):
    path = SCHEMAS / f"{name}.schema.json"
    schema = json.loads(path.read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema, resolver=jsonschema.RefResolver(path.as_uri(), schema))


def sample(name):
    return subprocess.check_output([sys.argv[1], name]).decode("ascii")


class Schemas(unittest.TestCase):
    def test_reports_and_calls_are_valid(self):
        validator("report").validate(json.loads(sample("json")))
        validator("report").validate(json.loads(sample("empty-json")))
        lines = sample("calls").splitlines()
        self.assertEqual(len(lines), 20)
        for line in lines:
            validator("call").validate(json.loads(line))

    def test_figures_agree(self):
        report = json.loads(sample("json"))
        for table in ("procedures", "peers", "concurrency"):
            self.assertEqual(sum(row["calls"] for row in report[table]), report["totals"]["calls"])
        for row in report["procedures"]:
            self.assertEqual(sum(count for _, count in row["histogram"]["buckets"]), row["answered"])
            self.assertEqual(sum(row["phases_ns"].values()), row["total_ns"])
        self.assertEqual(report["locks"][0]["call_wait_ns"], 8 * 900_000_000)
        self.assertEqual(report["quality"]["lost_events"], 1234)

    def test_findings_and_holders_link_to_the_call_to_blame(self):
        report = json.loads(sample("json"))
        self.assertEqual([finding["id"] for finding in report["findings"]],
                         ["deadlock", "slow_storage", "lock_convoy"])
        rename = report["locks"][0]["holders"][0]["call"]
        self.assertEqual((rename["procedure"], rename["xid"]), ("RENAME", 77))
        self.assertEqual(report["findings"][1]["evidence"]["examples"][0], rename)
        self.assertEqual(report["deadlocks"][0]["threads"][0]["holder"]["call"], rename)

    def test_the_profile_is_null_unless_asked_for(self):
        self.assertIsNone(json.loads(sample("empty-json"))["profile"])
        stacks = json.loads(sample("json"))["profile"]["stacks"]
        self.assertEqual([(row["program"], row["procedure"], row["samples"]) for row in stacks],
                         [("nfs", "WRITE", 3), (None, None, 1)])

    def test_names_from_the_target_stay_text(self):
        report = json.loads(sample("json"))
        self.assertEqual(report["source"]["processes"][1]["name"], 'bad\ufffd"\x1b')
        self.assertEqual(report["blocked_threads"][0]["name"], 'bad\ufffd"\x1b')

    def test_a_missing_key_or_wrong_type_is_refused(self):
        report = json.loads(sample("json"))
        check = validator("report")
        for part, key in ((report, "findings"), (report["totals"], "calls"), (report["locks"][0], "holders"),
                          (report["quality"], "resyncs"), (report["slowest"][0], "xid")):
            with self.subTest(key):
                value = part.pop(key)
                self.assertFalse(check.is_valid(report))
                part[key] = str(value)
                self.assertFalse(check.is_valid(report))
                part[key] = value


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])

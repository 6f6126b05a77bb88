"""Run by scripts/try-arm64: Ganesha's convoy has its holder, its stacks, and names read from machine code."""

import re

from labs import scenarios
from labs.self_check import Answers, assert_convoy_is_explained
from labs.tracer import Tracer


def test_the_check_passes(ganesha):
    assert Answers("--pid", ganesha.pid).having("failure") == set()


def test_the_lock_and_its_holder_are_named(ganesha_on_disk, hooks):
    with Tracer(ganesha_on_disk.pid) as trace:
        convoy = scenarios.convoy(ganesha_on_disk)
    print(trace.summary)

    assert_convoy_is_explained(trace.report)
    lock = trace.report["locks"][0]
    assert (lock["name"], lock["calls_delayed"]) == ("~content_lock", len(convoy.lookups))
    assert "~mdc_get_parent" in lock["waiters"][0]["stack"]
    sentence = r"for entry->content_lock in ~mdc_get_parent \(mdcache_helpers\.c:\d+\), held by RENAME"
    assert re.search(sentence, " ".join(trace.summary.split()))
    assert "renameat" in {wait.get("system_call") for wait in trace.one(procedure="RENAME")["waits"]}

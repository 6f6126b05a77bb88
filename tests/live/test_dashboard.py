"""The Grafana dashboard's queries, put to a real Prometheus as Grafana would put them."""

import json
import math
import re
import time

import pytest

from labs import nfs, prometheus, scenarios
from labs.ganesha import Ganesha
from labs.process import wait_until
from labs.serve import Serve

DASHBOARD = json.loads((prometheus.SHIPPED / "rpcscope-dashboard.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
STALL = 1.2


def graph(target, instances, start):
    """The lines that one query draws since `start`: the finite values under each legend."""
    expression = (target["expr"].replace("$__rate_interval", "4s")
                  .replace("$instance", json.dumps(instances)[1:-1]))
    found = prometheus.api("query_range", query=expression, start=start, end=time.time(), step="0.5")
    lines = {}
    for series in found["result"]:
        legend = re.sub(r"\{\{(\w+)\}\}", lambda name: series["metric"].get(name[1], ""),
                        target["legendFormat"]).strip()
        assert legend and legend not in lines, target
        lines[legend] = [float(value) for _, value in series["values"] if math.isfinite(float(value))]
    return {legend: values for legend, values in lines.items() if values}


def test_the_panels_fit_together():
    assert len({panel["id"] for panel in DASHBOARD["panels"]}) == len(DASHBOARD["panels"])
    cells = [(box["x"] + x, box["y"] + y) for box in (panel["gridPos"] for panel in DASHBOARD["panels"])
             for x in range(box["w"]) for y in range(box["h"])]
    assert len(set(cells)) == len(cells) and max(x for x, _ in cells) == 23
    assert {panel["datasource"]["uid"] for panel in PANELS.values()} == {"${datasource}"}
    for target in (target for panel in PANELS.values() for target in panel["targets"]):
        selectors = re.findall(r"rpcscope_\w+(\{.*?\})?", target["expr"])
        assert selectors and all('instance=~"$instance"' in selector for selector in selectors), target


def test_every_query_draws_the_stall_on_the_server_that_had_it(ganesha_on_disk):
    with Ganesha(second=True) as other, Serve("-p", ganesha_on_disk.pid, "--per-peer", 10) as stalled, \
            Serve("-p", other.pid) as healthy, prometheus.running(stalled.address, healthy.address):
        start = time.time()
        everywhere = VARIABLES["instance"]["allValue"]

        def peaks(title, instances=re.escape(stalled.address)):
            return {legend: max(values) for target in PANELS[title]["targets"]
                    for legend, values in graph(target, instances, start).items()}

        def stall_is_drawn():
            # A rate needs a series that was there before it grew, so the stall may have to be repeated.
            scenarios.convoy(ganesha_on_disk, seconds=STALL)
            for server in (ganesha_on_disk, other):
                server.connect().call(nfs.lookup(server.mount(), "absent"))
            return (peaks("Slowest procedures").get("nfs3 RENAME")
                    and peaks("Calls waiting for a lock").get("~content_lock (rwlock)", 0) > 1
                    and peaks("Calls in flight")[stalled.address] >= 9
                    and peaks("Blocked threads").get("lock", 0) >= 8
                    and f"{stalled.address} slow_storage" in peaks("Findings"))

        wait_until(lambda: prometheus.query("sum(up)") == [2], "Prometheus to scrape both")
        wait_until(stall_is_drawn, "the stall to be drawn")
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", VARIABLES["instance"]["query"]).groups()
        offered = prometheus.api(f"label/{label}/values", **{"match[]": metric})
        assert set(offered) == {stalled.address, healthy.address}
        for panel in PANELS.values():
            for target in panel["targets"]:
                assert graph(target, everywhere, start), target
                assert not graph(target, "absent", start), target

        assert peaks("Slowest procedures")["nfs3 RENAME"] > STALL
        assert peaks("Latency")["99th percentile"] > STALL
        assert peaks("Oldest call in flight")[stalled.address] > 0
        phases, locks = peaks("Calls in each phase"), peaks("Calls waiting for a lock")
        assert sorted(phases, key=phases.get)[-2:] == ["io", "lock"]
        assert max(locks, key=locks.get) == "~content_lock (rwlock)"
        assert peaks("Errors")["nfs NFS3ERR_NOENT"] > 0 and peaks("Calls served")["nfs3 LOOKUP"] > 0
        assert peaks("Busiest clients")["127.0.0.1"] > 1
        for title in ("Processes traced", "Time traced"):
            assert peaks(title, everywhere) == pytest.approx({stalled.address: 1, healthy.address: 1})
        assert peaks("Calls in flight", re.escape(healthy.address)).keys() == {healthy.address}
        assert "~content_lock (rwlock)" not in peaks("Calls waiting for a lock", re.escape(healthy.address))

"""The demo: traces a private Ganesha on CephFS while the OSD and then the MDS stall."""

from functools import partial

from . import ceph, ceph_scenarios, demo, load
from .ganesha import Ganesha
from .scenarios import hold


def work(cluster: ceph.Cluster, server: Ganesha) -> None:
    print("1. Two clients make quick calls to another export throughout.", flush=True)
    with load.bystanders(server):
        print(f"2. The OSD at {ceph.ADDRESSES['osd']} stalls under four WRITEs.", flush=True)
        with ceph_scenarios.stalled(cluster, "osd", server, ceph_scenarios.writes(server)):
            hold(1)
        print(f"3. The MDS at {ceph.ADDRESSES['mds']} stalls under a CREATE.\n", flush=True)
        with ceph_scenarios.stalled(cluster, "mds", server, ceph_scenarios.creates(server)):
            hold(1)


def main() -> int:
    with ceph.Cluster() as cluster, cluster.ganesha() as server:
        print("\nStarted a private Ceph cluster, and an NFS-Ganesha that exports it.")
        return demo.trace(server.pid, partial(work, cluster, server))


if __name__ == "__main__":
    demo.run(main)

"""The same binary on other kernels. Each is booted once, and runs a selection of tests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from labs import nested, vm

EVERYWHERE = ["nested/kernel_client.py", "nested/openafs.py", "test_probe_build.py"]
# scripts/fetch-kernels must know each of these. The slowest come first.
GUEST_TESTS = {
    "sid": [*EVERYWHERE, "nested/preemption.py", "nested/kernel_tls.py"],
    "5.10": [*EVERYWHERE, "nested/clock_step.py"],
    "6.1": EVERYWHERE,
    "6.12": EVERYWHERE,
    "sid-rt": ["nested/real_time.py"],
}
GUEST_MODULES = ["nfsv3", "nfsv4", "loop", "ext4", "veth"]
# The kernel asks for these by an alias, so nothing lists them as needed.
CIPHERS = {"sid": ["tls", "gcm", "ctr"], "sid-rt": []}
OLDER_CIPHERS = ["crc32c_generic"]
GUESTS_AT_ONCE = 2


@pytest.fixture(scope="module")
def guests(request, tmp_path_factory):
    """Starts the guests of all the selected tests. Each gives its console's text."""
    versions = [item.callspec.params["version"] for item in request.session.items
                if item.module is request.module]
    with ThreadPoolExecutor(GUESTS_AT_ONCE) as pool:
        yield {version: pool.submit(vm.run_in_guest, version, nested.pytest_command(*GUEST_TESTS[version]),
                                    tmp_path_factory.mktemp("guest"),
                                    GUEST_MODULES + CIPHERS.get(version, OLDER_CIPHERS))
               for version in versions if not vm.obstacle(version)}


@pytest.mark.parametrize("version", GUEST_TESTS)
def test_on_linux(version, guests):
    if obstacle := vm.obstacle(version):
        pytest.skip(obstacle)
    console = guests[version].result()
    print(console)
    assert f"Linux {vm.release_of(version)}" in console

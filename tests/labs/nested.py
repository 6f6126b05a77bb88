"""Runs tests that need surroundings of their own, such as another kernel."""

import sys

from .paths import BUILD, RPCSCOPE, SOURCE


def pytest_command(*tests: str) -> list[str]:
    """The command for tests named relative to tests/live. They must all pass: a skip would go unseen."""
    return ["env", "CI=true", f"RPCSCOPE_BUILD={BUILD}", f"RPCSCOPE_BINARY={RPCSCOPE}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable, "-B", "-m", "pytest", "--color=no",
            "--tb=short", "--durations=10", *(f"{SOURCE}/tests/live/{test}" for test in tests)]

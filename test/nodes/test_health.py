"""Message statistics on `/diagnostics`."""

from types import SimpleNamespace

import pytest

pytest.importorskip("diagnostic_msgs", reason="needs ROS 2")

from hmm_imitation.nodes.runtime import health


def test_a_stream_slower_than_the_reports_is_receiving_until_its_timeout(monkeypatch):
    clock = {"now": 100.0}
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock["now"]))
    monitor, results = health.HealthMonitor(logger=None), []
    assert not monitor.is_receiving("views")
    monitor.record_message("views")
    for _ in range(4):
        clock["now"] += 0.9
        results.append(monitor.is_receiving("views"))
        monitor.build_status(health.OK, "running", {})
    assert results == [True, True, True, False]

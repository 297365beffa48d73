import math

import pytest

from svmbench.store import describe_machine, machine

VERSION_1 = {
    "own": "5:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/\n",
    "memory/memory.limit_in_bytes": "9223372036854771712\n",
    "memory/job/memory.limit_in_bytes": "536870912\n",
    "memory/job/step/memory.limit_in_bytes": "1073741824\n",
    "cpu/cpu.cfs_quota_us": "-1\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "cpu/job/step/cpu.cfs_quota_us": "150000\n",
    "cpu/job/step/cpu.cfs_period_us": "100000\n",
}
VERSION_2 = {
    "own": "0::/job/step\n",
    "job/memory.max": "536870912\n",
    "job/step/memory.max": "max\n",
    "job/cpu.max": "max 100000\n",
    "job/step/cpu.max": "150000 100000\n",
}
CONTAINER = {"own": "0::/\n", "memory.max": "536870912\n", "cpu.max": "150000 100000\n"}


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2, CONTAINER])
def test_the_tightest_cgroup_limit_is_recorded_and_obeyed(cgroups, files):
    cgroups(files)
    record = describe_machine()
    assert (record["cpu_limit"], record["memory_limit_gb"]) == (1.5, 0.5)
    assert machine.free_memory.__wrapped__() <= 2**29


def test_no_limit(cgroups):
    cgroups({name: text for name, text in VERSION_1.items() if "job" not in name})
    assert machine.memory_limit() == machine.cpu_limit() == math.inf


def test_instruction_sets_in_force_are_named(monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "haswell")
    monkeypatch.setattr(machine, "_processor_field", lambda name: "fpu avx2 aes avx512f")
    record = describe_machine()
    assert record["instruction_sets"] == "avx2 avx512f"
    assert "NUMBA_CPU_NAME=haswell" in record["instruction_limits"]


@pytest.mark.parametrize("core", ["neoverse-n1", "apple-m2"])
def test_processor_without_a_model_name_is_identified_by_its_core(monkeypatch, core):
    monkeypatch.setattr(machine, "_processor_field", lambda name: "")
    monkeypatch.delenv("PROCESSOR_IDENTIFIER", raising=False)
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: core)
    assert describe_machine()["cpu"] == core

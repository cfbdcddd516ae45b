import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
import xarray as xr

import riskcurve
from fake_plan import FakePlan, assert_same_bits, draws
from riskcurve.errors import InputError, RunError
from riskcurve.store.format import StopReason
from riskcurve.store.slots import State
from riskcurve.store.values import Snapshot
from riskcurve.store.writing import open_store


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.h5"


def store_for(plan, path):
    return open_store(path, plan.layout, replicates=plan.replicates, state_bytes=plan.state_bytes)


def snapshot(done, data):
    return Snapshot(0, done, StopReason.UNFINISHED, {}, {}, State(done, data))


def test_xarray_needs_no_help(out):
    FakePlan(100, keep=True).run(out)
    with xr.open_datatree(out, engine="h5netcdf") as tree:
        assert set(tree.children) == {"m"}
        assert set(tree.variables) == {"n", "replicates_done", "stop_reason"}
        assert list(tree["stop_reason"].values) == ["replicates"] * 3
        assert tree["m/v/error"].dims == ("n", "kind", "scaled")
        assert tree["m/v/scaled"].dtype == tree["m/heavy_tail"].dtype == bool
        assert list(tree["m/kind"].values) == ["a", "ü"]
        assert tree["m/failed"].attrs["message"] == "it broke: é"
        assert all("long_name" in v.attrs for node in tree.subtree for v in node.variables.values())
        assert np.isnan(tree["m/v/error"]).all()
        np.testing.assert_array_equal(tree["m/replicate_risk"][2, 1], -draws(2, 0, 100))
    assert list(out.parent.iterdir()) == [out]


def test_a_study_without_data_axes_has_scalars(out):
    result = FakePlan(5, cells=1).run(out)
    assert result["replicates_done"].item() == 5 and result["stop_reason"].item() == "replicates"


def test_a_torn_state_gives_way_to_the_one_before(out):
    plan = FakePlan(1000)
    with store_for(plan, out) as store:
        store.save([snapshot(64, b"first")])
        store.save([snapshot(128, b"the later")])
        assert store.values.state(0) == State(128, b"the later")
    out.write_bytes(out.read_bytes().replace(b"the later", b"the lat\0\0"))
    with store_for(plan, out) as store:
        assert store.values.state(0) == State(64, b"first")
        store.save([snapshot(192, b"third")])
    assert b"first" in out.read_bytes()


@pytest.mark.parametrize("extend", [False, True])
def test_a_failure_at_any_write_loses_nothing(tmp_path, monkeypatch, extend):
    """The disk fills up half-way through each write in turn."""
    unbroken, real_write = FakePlan(200, cells=2, keep=True).run(tmp_path / "unbroken.h5"), os.pwrite
    for failing in range(1000):
        out, writes = tmp_path / f"{failing}.h5", iter(range(failing))
        plan = FakePlan(100 if extend else 200, cells=2, keep=True)
        with store_for(plan, out) as store:
            store.save([])
        if extend:
            plan.run(out)

        def write(descriptor, data, offset, writes=writes):
            if next(writes, None) is None:
                real_write(descriptor, data[: len(data) // 32 * 16], offset)
                raise OSError(28, "No space left on device")
            return real_write(descriptor, data, offset)

        with monkeypatch.context() as patch:
            patch.setattr(os, "pwrite", write)
            try:
                FakePlan(200, cells=2, keep=True).run(out)
                break
            except RunError as error:
                assert "No space left" in str(error)
        with h5py.File(out) as file:
            assert file["replicates_done"][()].min() >= (100 if extend else 0)
        assert_same_bits(FakePlan(200, cells=2, keep=True).run(out), unbroken)
    assert 10 < failing < 999


def test_readers_and_the_writer_never_meet(out):
    plan = FakePlan(100)
    with store_for(plan, out) as store:
        store.save([])
        reader = f"import h5py; assert h5py.File({str(out)!r})['replicates_done'][0] == 0"
        subprocess.run([sys.executable, "-c", reader], check=True)
        with pytest.raises(RunError, match="another run"):
            plan.run(out, overwrite=True)
    with xr.open_datatree(out, engine="h5netcdf"):
        assert plan.run(out)["replicates_done"][0] == 100
        assert FakePlan(300).run(out)["replicates_done"][0] == 300


@pytest.mark.parametrize(
    ("other", "mention"),
    [
        (FakePlan(100, sigma=0.4), "data.sigma is 0.3 there and 0.4 here"),
        (FakePlan(100, riskcurve_version="2"), "riskcurve_version"),
        (FakePlan(100, table_sha256="ab"), "table_sha256"),
        (FakePlan(100, cells=1), "another order"),
        (FakePlan(99), "already holds 100"),
    ],
)
def test_another_study_leaves_the_file_untouched(out, other, mention):
    FakePlan(100).run(out)
    before = out.read_bytes()
    with pytest.raises(InputError, match=mention):
        other.run(out)
    assert out.read_bytes() == before and list(out.parent.iterdir()) == [out]
    assert other.run(out, overwrite=True)["replicates_done"].max() == other.replicates


def test_files_that_are_not_whole_results_are_named(out):
    def refused(mention):
        before = out.read_bytes()
        for attempt in (riskcurve.load, FakePlan(100).run):
            with pytest.raises(InputError, match=f"out.h5.*{mention}"):
                attempt(out)
        assert out.read_bytes() == before

    FakePlan(100).run(out)
    with h5py.File(out, "r+") as file:
        file.attrs["format_version"] = 2
    refused("Upgrade")
    out.write_bytes(out.read_bytes()[:3000])
    refused("damaged")
    h5py.File(out, "w").close()
    refused("not a riskcurve result")
    out.write_text("notes")
    refused("not an HDF5 file")


def test_places_that_cannot_be_written(tmp_path):
    with pytest.raises(InputError, match="not a plain file"):
        FakePlan(5).run(tmp_path, overwrite=True)
    with pytest.raises(InputError, match="cannot write in"):
        FakePlan(5).run(tmp_path / "absent" / "out.h5")


def test_a_file_too_large_is_refused_before_it_is_made(out, monkeypatch):
    with pytest.raises(InputError, match="the limit is 1,000"):
        FakePlan(10**12, keep=True).run(out)
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 10**6}))
    with pytest.raises(RunError, match="MB free"):
        FakePlan(10**6, keep=True).run(out)
    assert not list(out.parent.iterdir())


def test_replacing_keeps_the_link_and_the_permissions(out, tmp_path):
    FakePlan(100).run(out)
    out.chmod(0o600)
    (link := tmp_path / "link.h5").symlink_to(out)
    FakePlan(200).run(link)
    assert link.is_symlink() and out.stat().st_mode & 0o777 == 0o600
    assert riskcurve.load(out)["replicates_done"][0] == 200

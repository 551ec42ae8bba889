import csv
import json
import os
import socket
from threading import Event

import dask
import numpy as np
import pytest
import shapely
from command_line import BOW_TIE, ELL, contents, fem_flow, write_features
from distributed import LocalCluster, get_worker

import fem_flow as ff
from fem_flow.cli import workers
from fem_flow.cli.each import Batch

SHAPES = {
    "../escape": ELL,
    "Bow\x1b[2J": BOW_TIE,
    "=1+1": shapely.MultiPolygon([shapely.box(0, 0, 2, 1), shapely.box(5, 0, 6, 1)]),
    "Twin": ELL,
}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    return write_features(tmp_path_factory.mktemp("each") / "shapes.geojson", SHAPES)


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster:
        yield cluster.scheduler_address


def sample(shapes, *options, status=3):
    return fem_flow("sample", shapes, "--each", "--planar", "-n", 20, "--seed", 7, *options, status=status)


def test_samples_do_not_depend_on_the_workers(shapes, scheduler):
    result = sample(shapes, "--workers", 1)
    assert sample(shapes, "--workers", 2).stdout == result.stdout
    assert sample(shapes, "--scheduler", scheduler).stdout == result.stdout
    assert "Feature 1 ('Bow\\x1b[2J') failed" in result.stderr
    _, *rows = csv.reader(result.stdout.splitlines())
    assert [row[2:] for row in rows[::20]] == [["0", "../escape"], ["2", "'=1+1"], ["3", "Twin"]]
    points = np.array([row[:2] for row in rows], float).reshape(3, 20, 2)
    assert shapely.contains_xy(ELL, *points[[0, 2]].T).all()
    assert shapely.contains_xy(SHAPES["=1+1"], *points[1].T).all()
    assert (points[0] != points[2]).all()
    alone = sample(shapes, "--select", "Twin", "--scheduler", scheduler, status=0)
    assert alone.stdout.splitlines()[1:] == result.stdout.splitlines()[-20:]


def test_maps_are_numbered_and_do_not_depend_on_the_workers(shapes, scheduler, tmp_path):
    for folder, *options in ("local", "--workers", 1), ("dask", "--scheduler", scheduler):
        fem_flow("map", shapes, "--each", "--planar", "--cells", 100, "-o", tmp_path / folder, *options, status=3)
    assert {path.name for path in tmp_path.iterdir()} == {"dask", "local"}
    assert contents(tmp_path / "local") == contents(tmp_path / "dask")
    rows = list(csv.DictReader((tmp_path / "local" / "maps.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == ["map_0000_0.npz", "", "map_0002_0.npz", "map_0002_1.npz", "map_0003_0.npz"]
    assert "(0.5, 0.5)" in rows.pop(1)["error"]
    for row, area in zip(rows, [3, 2, 1, 3], strict=True):
        g = ff.load_map(tmp_path / "local" / row["file"])
        assert (g.domain.volume, g.lipschitz) == pytest.approx((area, float(row["lipschitz"])))


def test_a_malformed_feature_costs_only_itself(shapes, scheduler, tmp_path):
    document = json.loads(shapes.read_text())
    document["features"][0]["geometry"]["coordinates"] = [[[0, 0], [1, 1]]]
    document["features"][2]["geometry"] = None
    (file := tmp_path / "malformed.geojson").write_text(json.dumps(document))
    result = sample(file, "--scheduler", scheduler)
    assert "3 of 4 features failed" in result.stderr
    assert result.stdout.count("Twin") == 20


def test_nothing_is_replaced_if_every_feature_fails(shapes, scheduler, tmp_path):
    (tmp_path / "p.csv").write_text("earlier")
    sample(shapes, "--select", 1, "--scheduler", scheduler, "-o", tmp_path / "p.csv", status=1)
    assert contents(tmp_path) == {"p.csv": b"earlier"}


def test_a_process_that_dies_loses_only_its_job():
    with workers.local_processes(1) as (submit, _):
        before, fatal, after = submit(abs, -1), submit(os._exit, 1), submit(abs, -2)
        assert (before.result(), after.result()) == (1, 2)
        assert "died" in str(fatal.exception())


def test_a_scheduler_that_does_not_answer_is_named(shapes, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"No Dask scheduler answers at {address}" in sample(shapes, "--scheduler", address, status=1).stderr


def hang_on_the_twin(number, domain):
    if number == 3:
        get_worker().twin_began.set()
        get_worker().released.wait(60)
    return domain.volume


@pytest.mark.parametrize(("lost", "words"), [("scheduler", "no longer answers"), ("workers", "lost all its workers")])
def test_a_lost_cluster_ends_the_batch_with_what_is_finished(shapes, monkeypatch, lost, words):
    monkeypatch.setattr(workers, "LOST_SECONDS", 0.5)
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 2)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})  # or closing the cluster takes long
    with impatient, LocalCluster(processes=False, n_workers=1, threads_per_worker=2, **options) as cluster:
        (worker,) = cluster.workers.values()
        worker.twin_began, worker.released = Event(), Event()
        choices = {"workers": None, "scheduler": cluster.scheduler_address, "planar": True, "select": None}
        batch = Batch.of(shapes, choices)
        outcomes = batch.run(hang_on_the_twin)
        finished = [next(outcomes)[2] for _ in range(3)]
        assert worker.twin_began.wait(30)
        cluster.sync(worker.close, executor_wait=False)
        if lost == "scheduler":
            cluster.sync(cluster.scheduler.close)
        ((_, name, reason),) = outcomes
        worker.released.set()
    assert finished[::2] == pytest.approx([3, 3]) and batch.failed == {1, 3}
    assert name == "Twin" and words in reason

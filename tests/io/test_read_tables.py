"""Outlines and points from text tables, and points from other files."""

import json
import tracemalloc

import meshio
import numpy as np
import pytest

import fem_flow as ff
from fem_flow.core.errors import FileError
from fem_flow.io.read.points import point_chunks, point_rows, read_points

POINTS = np.array([[0.5, -1.25], [1200.5, 0], [3, 4.75]])
TABLES = {
    "plain": "0.5,-1.25\n1200.5,0\n3,4.75",
    "header and mark": "\ufeffX,Y\r\n0.5,-1.25\r\n1200.5,0\r\n3,4.75\r\n",
    "decimal commas": "x;y\n0,5;-1,25\n1.200,5;0\n3;4,75\n",
    "quoted": '"x","y"\n"0,5","−1,25"\n"1 200,5","0"\n"3","4,75"\n',
    "tabs": "0,5\t-1,25\n1200,5\t0\n3\t4,75\n",
    "spaces": "# x y\n  5e-1  -1.25\n1200.5 0\n 3 4.75 \n",
    "title and blanks": "Survey 7, May 2024\n\nx (m),y (m)\n0.5,-1.25\n,\n1200.5,0\n\n3,4.75\nDrawn by hand\n",
    "title alone": "Plot 12\n0.5, -1.25\n1200.5, 0\n3, 4.75\n",
    "extra columns": 'note,n,y,POINT_X\n"a,\nb",7,-1.25,0.5\n\0,7,0,1200.5\nc,9,4.75,3\n',
    "index and heights": "1,0.5,-1.25,0\n2,1200.5,0,0\n3,3,4.75,0\n",
    "two-line note": 'id,note,x,y\n1,"a\nb",0.5,-1.25\n2,,1200.5,0\n3,,3,4.75\n',
    "labels": "#1,0.5,-1.25\n#2,1200.5,0\n#3,3,4.75\n",
    "pandas": ",0,1\n0,0.5,-1.25\n1,1200.5,0\n2,3,4.75\n",
    "fenced": "```csv\nx,y\n０．５,-1.25\n1200.5,0\n3,4.75\n```",
    "joined": "x,y\n0.5,-1.25\nx,y\n1200.5,0\n3,4.75\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_every_way_to_save_a_table_gives_the_same_points(tmp_path, text):
    file = tmp_path / "table.csv"
    file.write_bytes(text.encode())
    assert read_points(file, 2).tolist() == POINTS.tolist()
    assert np.concatenate(list(point_chunks(file, 2, size=1))).tolist() == POINTS.tolist()
    assert ff.read_domain(file).volume == pytest.approx(3598.4375)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y\n", "No line holds 2 numbers"),
        ("0,5,1,5\n2,5,3,25\n4,5,7,75\n", "4 columns of numbers"),
        ("x,y\n1,2\n2,5,3,5\n", "Line 3.* 4 cells"),
        ("x,y\n1,2\n3,\n5,6\n", "Line 3.* ''"),
        ("1,two\n3,4\n5,6\n", "Line 1.* 'two'"),
        ("x,y\n1,2\n#N/A,4\n5,6\n", "Line 3.* '#N/A'"),
        ("x,y\n1,2\nsecond ring\n5,6\n", "Line 3.* not a point"),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "Line 4.* summary"),
        ("x\ty\n1,234\t5\n", "decimals or thousands"),
        ("x;y\n1,5;2.5\n", "one decimal mark"),
        ("x,y,x\n1,2,3\n", "Rename one"),
        ("x,y\n1,2\nnan,4\n", "Point 1 .* NaN"),
    ],
)
def test_an_ambiguous_table_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(FileError, match=words):
        read_points(tmp_path / "table.csv", 2)


def test_a_header_of_latitude_and_longitude_means_the_globe(tmp_path):
    (tmp_path / "plot.csv").write_text("Latitude,Longitude\n0,0\n0,2\n1,2\n1,0\n")
    domain = ff.read_domain(tmp_path / "plot.csv")
    assert domain.geographic and domain.bounds[1].tolist() == [2, 1]
    assert ff.read_domain(tmp_path / "plot.csv", planar=True).volume == pytest.approx(2)


def test_points_from_other_formats(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(POINTS, dtype=">f4"))
    meshio.write_points_cells(tmp_path / "a.vtu", np.pad(POINTS, ((0, 0), (0, 1))), [("vertex", [[0], [1], [2]])])
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "MultiPoint", "coordinates": POINTS.tolist()}))
    for file in tmp_path.iterdir():
        assert read_points(file, 2).tolist() == POINTS.tolist()
    with pytest.raises(FileError, match="2 coordinates, not 3"):
        read_points(tmp_path / "a.npy", 3)


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", POINTS.astype(object))
    with pytest.raises(FileError, match="objects"):
        read_points(tmp_path / "a.npy", 2)


@pytest.mark.parametrize("name", ["a.npy", "a.csv"])
def test_points_stream_with_every_digit(tmp_path, name):
    points = np.random.default_rng(0).normal(size=(60_000, 3))
    np.save(tmp_path / name, points) if name == "a.npy" else np.savetxt(tmp_path / name, points, delimiter=",")
    chunks = point_chunks(tmp_path / name, 3, size=1000)
    assert (next(chunks) == points[:1000]).all()
    tracemalloc.start()
    same = [(chunk == points[1000 * k : 1000 * (k + 1)]).all() for k, chunk in enumerate(chunks, 1)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same == [True] * 59 and peak < points.nbytes / 2


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "a.csv").write_text(text, encoding)
    return tmp_path / "a.csv"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_labels_are_data_in_any_encoding(tmp_path, encoding):
    labels = ["#A1", "Tür 8°", "Total station", "# old peg"]
    rows = [f"{label};{x};{y}" for label, (x, y) in zip(labels, [(0, 0), (3, 0), (3, 2), (0, 2)], strict=True)]
    file = written(tmp_path, "\n".join(["Straße;x;y", *rows]), encoding)
    assert ff.read_domain(file).volume == pytest.approx(6)
    assert next(point_rows(file, 2))[1]["Straße"].tolist() == labels


@pytest.mark.parametrize("header", ["Latitud,Longitud", "Breitengrad,Längengrad", "LAT_DD,LONG_DD", "широта,долгота"])
def test_latitude_is_known_in_other_languages(tmp_path, header):
    domain = ff.read_domain(written(tmp_path, f"{header}\n0,0\n0,2\n1,2\n"))
    assert domain.geographic and domain.bounds[1].tolist() == [2, 1]


def rows(ring, label=""):
    return "".join(f"{label}{x},{y}\n" for x, y in ring)


SQUARE, HOLE, FAR = [(0, 0), (4, 0), (4, 4), (0, 4)], [(1, 1), (2, 1), (2, 2), (1, 2)], [(9, 0), (9, 2), (7, 0)]
ELL = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
SHAPES = {
    "blank lines": ("\n".join(map(rows, [SQUARE, HOLE, FAR])), [17]),
    "closed rings": ("x,y\n" + "\n".join(rows([*ring, ring[0]]) for ring in (SQUARE, FAR)), [18]),
    "closed rings alone": ("".join(rows([*ring, ring[0]]) for ring in (SQUARE, HOLE, FAR)), [17]),
    "a stray blank line": (rows(ELL[:3]) + "\n" + rows(ELL[3:]), [3]),
    "a column of rings": ("ring,x,y\n" + rows(SQUARE, "1,") + rows(HOLE, "2,"), [15]),
    "a column of names": ("name,part,x,y\n" + rows(SQUARE, "a,0,") + rows(HOLE, "a,1,") + rows(FAR, "b,0,"), [15, 2]),
    "a column of neither": ("surveyor,x,y\n" + rows(ELL[:3], "A,") + rows(ELL[3:], "B,"), [3]),
    "WKT": ('n,area,WKT\na,9,"POLYGON ((0 0, 2 0, 0 1, 0 0))"\nb,8,"MULTIPOLYGON (((5 0, 9 0, 5 1, 5 0)))"\n', [1, 2]),
    "bare WKT": ("geom;a;b\nPOLYGON ((0 0, 2 0, 0 1, 0 0));5;6\n", [1]),
    "WKT under a title": ('Plots\nid,WKT\n1,"POLYGON ((0 0, 2 0, 0 1, 0 0))"\nTotal,\n', [1]),
    "WKT alone": ("POLYGON ((0 0, 2 0, 0 1, 0 0))\n", [1]),
}


@pytest.mark.parametrize(("text", "areas"), SHAPES.values(), ids=SHAPES)
def test_a_table_may_hold_several_rings_or_features(tmp_path, text, areas):
    assert [feature.domain().volume for feature in ff.read_features(written(tmp_path, text))] == pytest.approx(areas)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Breite,Länge\n0,0\n0,2\n1,2\n", "degrees or flat"),
        (rows([(1, 1), (0, 1), (0, 0), (1, 0)]) + "\n" + rows([(5, 0), (6, 0), (6, 1), (5, 1)]), "one ring, or 2"),
    ],
)
def test_an_ambiguous_shape_is_refused_by_name(tmp_path, text, words):
    with pytest.raises(FileError, match=words):
        ff.read_domain(written(tmp_path, text))

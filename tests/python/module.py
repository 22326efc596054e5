"""module.py PROGRAM: tries the package `sourcefit` as a user would, beside the command line."""

import datetime
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from typing import Any

import meshio
import numpy as np
import openpyxl
import sourcefit

PROGRAM = sys.argv[1]
SOURCE = Path(__file__).parents[2]
SCREENED = {"equation": {"reaction": 1}, "fit": {"prior": "smooth"}}


def square(side: int = 16) -> tuple[Any, Any]:
    """The nodes and the quadrilaterals of the unit square."""
    index = np.arange((side + 1) ** 2).reshape(side + 1, -1)
    nodes = np.c_[index.ravel() % (side + 1), index.ravel() // (side + 1)] / side
    return nodes, np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1).reshape(-1, 4)


def readings(count: int = 200, dimension: int = 2) -> tuple[Any, Any]:
    """Of u = 1 + cos πx, whose source for c = 1 is 1 + (1 + π²)·cos πx."""
    random = np.random.default_rng(0)
    points = random.random((count, dimension))
    return points, 1 + np.cos(np.pi * points[:, 0]) + 0.01 * random.standard_normal(count)


class Module(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, *arguments: str) -> Any:
        subprocess.run([PROGRAM, *arguments, "--out", "cli", "--quiet"], cwd=self.folder, check=True)
        return json.loads((self.folder / "cli/summary.json").read_text())

    def table(self, header: str, *columns: Any) -> str:
        np.savetxt(self.folder / "table.csv", np.column_stack(columns), delimiter=",", header=header, comments="")
        return "table.csv"

    def test_arrays_give_the_numbers_of_the_command_line(self) -> None:
        (nodes, cells), (points, values) = square(), readings()
        result = sourcefit.recover(SCREENED, nodes=nodes, cells=cells, points=points, values=values, sigma=0.01)
        meshio.write_points_cells(self.folder / "mesh.vtu", np.c_[nodes, 0 * nodes[:, 0]], [("quad", cells)])
        summary = self.command("run", "--mesh", "mesh.vtu", "--data", self.table("x,y,u", points, values), "--reaction", "1",
                               "--set", "fit.prior=smooth", "--set", "measurements.sigma=0.01")
        self.assertEqual(result.summary.keys(), summary.keys())
        for key in ("finding", "mesh", "fit", "total_source", "sources"):
            self.assertEqual(result.summary[key], summary[key])
        written = meshio.read(self.folder / "cli/result.vtu")
        np.testing.assert_array_equal(result.fields["source"], written.point_data["source"].ravel())
        np.testing.assert_array_equal(result.cells, written.cells[0].data)
        truth = 1 + (1 + np.pi**2) * np.cos(np.pi * result.nodes[:, 0])
        self.assertLess(np.linalg.norm(result.fields["source"] - truth), 0.1 * np.linalg.norm(truth))
        result.write(self.folder / "python")
        self.assertEqual((self.folder / "python/result.vtu").read_bytes(), (self.folder / "cli/result.vtu").read_bytes())

    def test_a_named_case_and_its_meshio_mesh_give_the_same(self) -> None:
        summary = self.command("run", "thermocouples")
        self.assertEqual(sourcefit.recover("thermocouples").summary["sources"], summary["sources"])
        result = sourcefit.recover(SOURCE / "problems/thermocouples.toml", mesh=meshio.read(SOURCE / "meshes/plate.msh"))
        self.assertEqual(result.summary["region_sources"], summary["region_sources"])

    def test_cell_sets_and_fields_serve_as_regions_boundaries_and_coefficients(self) -> None:
        nodes, cells = square()
        edge = np.c_[np.arange(16), np.arange(1, 17)]
        mesh = meshio.Mesh(nodes, [("line", edge), ("quad", cells)], point_data={"k": np.ones(len(nodes))},
                           cell_sets={"floor": [np.arange(16), None], "left": [None, np.flatnonzero(nodes[cells[:, 0], 0] < 0.5)]})
        points, values = readings()
        problem = {"equation": {"reaction": {"field": "k"}}, "boundary": [{"on": "floor", "type": "insulated"}], "fit": {"prior": "smooth"}}
        summary = sourcefit.recover(problem, mesh=mesh, points=points, values=values).summary
        self.assertAlmostEqual(summary["region_sources"]["left"]["value"], 0.5 + (1 + np.pi**2) / np.pi, delta=0.1)
        self.assertIn("floor", summary["boundary"][0])

    def test_samples_have_the_stated_spread(self) -> None:
        points, values = readings(60, 1)
        result = sourcefit.recover({**SCREENED, "domain": {"box": np.array([[0, 1]])}}, points=points[:, 0], values=values)
        draws = result.sample(1000, seed=1)
        self.assertEqual(draws.shape, (1000, len(result.nodes)))
        np.testing.assert_allclose(draws.std(axis=0), result.fields["source_std"], rtol=0.2)
        self.assertLess(np.max(np.abs(draws.mean(axis=0) - result.fields["source"]) / result.fields["source_std"]), 0.2)
        np.testing.assert_array_equal(draws, result.sample(1000, seed=1))

    def test_columns_and_times_are_frames(self) -> None:
        points, values = readings(60, 1)
        problem = {**SCREENED, "domain": {"box": [[0, 1]]}}
        wide = sourcefit.recover(problem, points=points, values=np.c_[values, 3 * values])
        long = sourcefit.recover(problem, points=np.r_[points, points], values=np.r_[values, 3 * values], times=np.repeat([0, 5], 60))
        for result in (wide, long):
            np.testing.assert_allclose([frame.summary["total_source"]["value"] for frame in result.frames], [1, 3], rtol=0.02)

    def test_suggest_gives_the_places_of_the_command_line(self) -> None:
        self.command("run", "rod")
        self.command("suggest", "rod", "--count", "3")
        written = np.loadtxt(self.folder / "cli/suggested.csv", delimiter=",", skiprows=1)
        result = sourcefit.recover("rod")
        found = result.suggest(3)
        np.testing.assert_array_equal(np.c_[found.points, found.source_std[1:]], written[:, :2])
        with self.assertWarnsRegex(UserWarning, "outside the mesh"):
            self.assertEqual(result.suggest(1, candidates=[7, 0.5]).points.tolist(), [[0.5]])
        with self.assertRaisesRegex(ValueError, "1 finite coordinates"):
            result.suggest(1, candidates=[[0.5, 0.5]])

    def test_a_transient_has_a_history_and_snapshots(self) -> None:
        # u = t·(1 + cos πx) starts from 0, and its source adds up to 1.
        times, places = (grid.ravel() for grid in np.meshgrid(np.linspace(0.1, 1, 10), np.linspace(0.05, 0.95, 12)))
        values = np.random.default_rng(0).normal(times * (1 + np.cos(np.pi * places)), 0.002)
        problem = {"domain": {"box": [[0, 1]]}, "equation": {"capacity": 1, "initial": 0, "start": 0}, "fit": {"prior": "smooth"}}
        result = sourcefit.recover(problem, points=places, values=values, times=times)
        np.testing.assert_allclose(result.history["total"], 1, atol=0.05)
        result.write(self.folder)
        written = np.genfromtxt(self.folder / "history.csv", delimiter=",", names=True)
        for name in ("time", "total", "total_std"):
            np.testing.assert_array_equal(result.history[name], written[name])
        middle = result.snapshots[4]
        self.assertAlmostEqual(middle.time, 0.5)
        np.testing.assert_allclose(middle.fields["source"], 1 + (1 + np.pi**2 / 2) * np.cos(np.pi * result.nodes[:, 0]), atol=0.4)
        self.assertTrue(np.all(np.diff(result.suggest(2).source_std) < 0))

    def test_dates_durations_and_a_loggers_array_give_the_same_history(self) -> None:
        seconds, points = 60.0 * np.arange(1, 11), np.linspace(0.05, 0.95, 12)
        log = np.random.default_rng(0).normal(np.outer(seconds / 600, 1 + np.cos(np.pi * points)), 0.002)
        start = datetime.datetime.fromisoformat("2025-04-03 23:55:00")
        durations = seconds.astype("m8[s]")
        dates = np.datetime64(start) + durations

        def fit(origin: Any, **arrays: Any) -> Any:
            equation = {"capacity": 600, "initial": 0, "start": origin}
            return sourcefit.recover({"domain": {"box": [[0, 1]]}, "equation": equation, "fit": {"prior": "smooth"}}, **arrays).history

        expected = fit(0, points=np.tile(points, 10), values=log.ravel(), times=np.repeat(seconds, 12))
        np.testing.assert_allclose(expected["total"], 1, atol=0.05)
        zone = datetime.timezone(datetime.timedelta(hours=-5))
        for origin, times, values in [
                (start, dates.astype("M8[ns]"), log), (np.datetime64(start, "ns"), dates.tolist(), log.T),
                (start, [date.replace(tzinfo=zone) for date in dates.tolist()], log),
                (datetime.timedelta(0), durations.astype("m8[ms]"), log), (0, durations.tolist(), log)]:
            history = fit(origin, points=points, values=values, times=times)
            np.testing.assert_array_equal(history["time"], seconds)
            np.testing.assert_allclose(history["total"], expected["total"], rtol=1e-6)
        with self.assertRaisesRegex(ValueError, "may be sensors or times"):
            fit(0, points=points[:10], values=log[:, :10], times=seconds)

    def test_a_workbook_reads_as_its_csv_does(self) -> None:
        points, values = readings(40, 1)
        dates = [datetime.datetime.fromisoformat("2025-04-03 23:59:30") + datetime.timedelta(minutes=k // 20) for k in range(40)]
        rows: list[list[Any]] = [["when", "x", "u"], *([date, round(points[k % 20, 0], 9), round(values[k], 9)] for k, date in enumerate(dates))]
        (self.folder / "table.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        workbook = openpyxl.Workbook()
        workbook.active.append(["Rod; second run"])
        sheet = workbook.create_sheet("Data")
        for row in [["A title"], [], *rows]:
            sheet.append(row)
        workbook.save(self.folder / "table.xlsx")
        expected, found = (self.command("run", "--data", name, "--set", "fit.prior=smooth") for name in ("table.csv", "table.xlsx"))
        self.assertEqual([frame["total_source"] for frame in found["frames"]], [frame["total_source"] for frame in expected["frames"]])
        self.assertEqual(re.findall(r'timestep="(.*?)"', (self.folder / "cli/result.pvd").read_text()), ["1743724770", "1743724830"])
        sheet["C9"] = "warm"
        workbook.save(self.folder / "table.xlsx")
        with self.assertRaisesRegex(ValueError, 'table.xlsx:9: "warm"'):
            sourcefit.recover({"measurements": {"file": self.folder / "table.xlsx"}})
        workbook.copy_worksheet(sheet)
        workbook.save(self.folder / "table.xlsx")
        with self.assertRaisesRegex(ValueError, "both hold a table"):
            sourcefit.recover({"measurements": {"file": self.folder / "table.xlsx"}})

    def test_bad_input_raises_value_error(self) -> None:
        (nodes, cells), (points, values) = square(), readings()
        good = {"problem": SCREENED, "nodes": nodes, "cells": cells, "points": points, "values": values}
        cases: list[tuple[dict[str, Any], str]] = [
            ({"problem": {"equation": {"reactoin": 1}}}, "nearest known key"), ({"problem": "absent"}, "cannot read"),
            ({"cells": cells + 1}, "Number them from 0"), ({"cells": cells / 1}, "integers"), ({"cells": None}, "both nodes and cells"),
            ({"nodes": nodes * np.nan}, "finite"), ({"values": values[1:]}, "199 rows"), ({"points": points.T}, "200 columns"),
            ({"points": 1000 * points}, "outside the mesh"), ({"sigma": -1}, "positive"), ({"points": None, "values": None}, "no measurements")]
        for change, words in cases:
            with self.subTest(words), self.assertRaisesRegex(ValueError, words):
                sourcefit.recover(**{**good, **change})

    def test_regress_gives_the_numbers_of_the_command_line(self) -> None:
        inputs, response = readings(80, 3)
        model = sourcefit.regress(inputs, response)
        summary = self.command("regress", self.table("x0,x1,x2,y", inputs, response), "--response", "y")
        self.assertEqual(model.summary["importance"], summary["importance"])
        written = np.loadtxt(self.folder / "cli/predictions.csv", delimiter=",", skiprows=1)
        np.testing.assert_array_equal(np.c_[inputs, model.predict(inputs), model.gradient(inputs)], written)
        np.testing.assert_allclose(model.gradient({"x0": [0.5]}), [[-np.pi, 0, 0]], rtol=0.05)
        with self.assertWarnsRegex(UserWarning, "outside the range"):
            model.predict([[5, 0, 0]])
        with self.assertRaisesRegex(ValueError, "fitted to 3"):
            model.predict(inputs[:, :2])

    def test_other_threads_run_meanwhile_and_ctrl_c_stops_a_fit(self) -> None:
        # The timer's thread needs the interpreter's lock to fire at all.
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        points, values = readings()
        start = time.monotonic()
        with self.assertRaises(KeyboardInterrupt):
            sourcefit.recover({"fit": {"estimator": "network", "members": 256}}, points=points, values=values)
        self.assertLess(time.monotonic() - start, 10)

    def test_the_manual_runs(self) -> None:
        blocks = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/python.md").read_text(), re.DOTALL)
        subprocess.run([sys.executable, "-B", "-c", "".join(blocks)], cwd=self.folder, check=True)
        self.assertTrue((self.folder / "out/report.html").exists())

    def test_the_process_is_left_as_it_was(self) -> None:
        script = """if True:
            import ctypes, locale, os, resource, numpy
            blas, libc = ctypes.CDLL("libopenblas.so.0"), ctypes.CDLL(None)
            def environment():
                entries = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
                return [entries[k] for k in range(next(k for k in range(10**6) if not entries[k]))]
            blas.openblas_set_num_threads(3)
            before = environment(), len(os.listdir("/proc/self/task"))
            import sourcefit
            assert (environment(), len(os.listdir("/proc/self/task"))) == before
            assert blas.openblas_get_num_threads() == 3
            # Gmsh meshes the outline, and multigrid starts MPI for the large box.
            def get_state():
                return sorted(environment()), locale.setlocale(locale.LC_ALL), resource.getrlimit(resource.RLIMIT_STACK)
            locale.setlocale(locale.LC_ALL, "C.UTF-8")
            before = get_state()
            open("kite.csv", "w").write("x,y\\n0,0\\n1,0\\n2,2\\n0,1\\n")
            for domain in {"outline": "kite.csv", "cell_size": 0.1}, {"box": [[0, 1]] * 3, "cell_size": 0.0285, "degree": 1}:
                sourcefit.recover({"domain": domain, "equation": {"reaction": 1}, "truth": {"source": "cos(pi * x)"},
                                   "measurements": {"count": 20, "noise": 0.1}, "fit": {"prior": "smooth"}})
                assert get_state() == before
            assert blas.openblas_get_num_threads() == 3
        """
        subprocess.run([sys.executable, "-B", "-c", script], cwd=self.folder, check=True)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[2:])

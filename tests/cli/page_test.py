"""What Chromium renders of `starling report --html` agrees with the profile. check_profile takes any profile."""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import profiles
from browser import CHROMIUM, Browser
from profiles import printable, profile_of, random_profile, rank_entry

sys.path.append(str(Path(__file__).parent.parent / "debugging"))
from traces import Trace

MOST_CELLS = 256
MOST_RANK_ROWS = 32
LEAST_SCALE_RATIO = 4
PAINTED = """canvas => {
  const {width, height} = canvas, {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
  const pixel = (_, at) => [Math.floor(at / width), at % width, data.slice(4 * at, 4 * at + 4).join()];
  return Array.from({length: width * height}, pixel).filter((_, at) => data[4 * at + 3] > 0);
}"""

expect = unittest.TestCase()


def painted(browser, canvas):
    return {(row, column): colour for row, column, colour in browser.each(canvas, PAINTED)[0]}


def choose(browser, value):
    browser.click(f"label:has([value={value}])")


def check_map(browser, profile, kind, measure):
    """Only the cells of pairs that communicate are painted, each in the legend's colour for its logarithm."""
    choose(browser, kind)
    choose(browser, measure)
    block = math.ceil(len(profile["ranks"]) / MOST_CELLS)
    cells = Counter()
    for (sender, receiver), pair in profiles.matrix(profile, kind).items():
        cells[sender // block, receiver // block] += pair[measure]
    colours = painted(browser, "#map")
    expect.assertEqual(set(colours), set(cells))
    values = {value for value in cells.values() if value > 0}
    if len(values) > 1:
        scale, high = painted(browser, "#scale"), max(values)
        low = min(*values, math.ceil(high / LEAST_SCALE_RATIO))
        for cell, value in cells.items():
            level = 255 * math.log(max(value, low) / low) / math.log(high / low)
            expect.assertIn(colours[cell], (scale[0, math.floor(level + 1e-9)], scale[0, min(math.ceil(level), 255)]))


def check_times(browser, profile):
    ranks = profile["ranks"]
    longest = max(max(entry["seconds"], entry["mpi_seconds"]) for entry in ranks) or 1
    if len(ranks) <= MOST_RANK_ROWS:
        expected = [[str(entry["rank"]), printable(entry["host"])] for entry in ranks]
        expect.assertEqual([row[:2] for row in browser.rows("#ranks")], expected)
        drawn = browser.each("#ranks .inside", "bar => bar.offsetWidth / bar.parentNode.offsetWidth")
    else:
        busiest = max(ranks, key=lambda entry: entry["mpi_seconds"])
        expect.assertEqual(browser.rows("#ranks")[0][0], str(busiest["rank"]))
        [drawn] = browser.each(
            "#times-inside",
            f"""path => Array.from({{length: {len(ranks)}}}, (_, rank) => {{
              let height = 0;
              for (let step = 0.5; step > 0.001; step /= 2)
                if (path.isPointInFill(new DOMPoint(rank + 0.5, 1 - height - step))) height += step;
              return height;
            }})""",
        )
    for entry, fraction in zip(ranks, drawn, strict=True):
        expect.assertAlmostEqual(fraction, entry["mpi_seconds"] / longest, delta=0.01)


def check_tables(browser, profile):
    if browser.texts("#all-procedures:not([hidden])"):
        browser.click("#all-procedures")
    procedures = [[printable(name), f"{total['calls']:,}"] for name, total in profiles.procedures(profile)]
    expect.assertEqual([row[:5:4] for row in browser.rows("#procedures")], procedures or [["None"]])
    sizes = [[profiles.bytes_text(least), f"{calls:,}"] for least, calls in profiles.sizes(profile)]
    expect.assertEqual([row[::3] for row in browser.rows("#sizes")], sizes or [["None"]])


def check_sites(browser, profile):
    for table in ("sites", "delays"):
        if browser.texts(f"#all-{table}:not([hidden])"):
            browser.click(f"#all-{table}")
    sites = [
        [printable(profile["sites"][number]["location"]), f"{total['calls']:,}"]
        for number, total in profiles.sites(profile)
    ]
    expect.assertCountEqual([row[1::5] for row in browser.rows("#sites-section:not([hidden]) #sites")], sites)
    expect.assertEqual(len(browser.texts("#timeline-section:not([hidden])")), "traceEvents" in profile)


def check_profile(browser, starling, path, screenshot=None):
    """Writes the profile's page beside it, and asserts that it shows the profile. The page is left open.

    with Browser() as browser:
        check_profile(browser, "build/bin/starling", "run.json")
    """
    profile, page = json.loads(Path(path).read_text()), Path(path).with_suffix(".html").resolve()
    subprocess.run([starling, "report", path, "--html", page], check=True, stdout=subprocess.DEVNULL)
    browser.open(page)
    expect.assertEqual(browser.faults(), [])
    if screenshot:
        browser.screenshot(screenshot)
    expect.assertEqual(browser.texts("#facts dd")[0], f"{len(profile['ranks']):,}")
    for kind in reversed(profiles.KINDS):
        for measure in ("messages", "bytes"):
            check_map(browser, profile, kind, measure)
    check_times(browser, profile)
    check_tables(browser, profile)
    check_sites(browser, profile)
    expect.assertNotRegex(browser.texts("main")[0], r"NaN|undefined|Infinity")
    expect.assertTrue(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"))
    expect.assertEqual(browser.faults(), [])
    expect.assertEqual(browser.requests(), [page.as_uri()])


PREFIX = Path(os.environ["STARLING"]).parent.parent

MELT = """
lattice fcc 0.8
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 2 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix 1 all nve
run 100
"""


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser().__enter__()
        cls.addClassCleanup(cls.browser.__exit__)

    def show(self, profile, name="run.json"):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_text(json.dumps(profile))
            check_profile(self.browser, os.environ["STARLING"], Path(folder, name))

    def read_cell(self, row, column, side):
        self.browser.point("#map", (column + 0.5) / side, (row + 0.5) / side)
        return self.browser.texts("#map-readout")[0].splitlines()

    def test_random_profiles(self):
        for count in (1, 4, 33, 301, 1024):
            with self.subTest(ranks=count):
                self.show(random_profile(count, count))

    def test_call_sites_and_delays(self):
        profile = profiles.with_sites(random_profile(1, 12), 1)
        self.show(profile)
        expected = [(f"rank {ranks.most_common(1)[0][0]}", where) for where, ranks in profiles.delays(profile)]
        self.assertEqual([(row[0].split(" (")[0], row[1]) for row in self.browser.rows("#delays")], expected)
        shares = self.browser.each("#sites .bar div", "bar => bar.firstChild.offsetWidth / bar.offsetWidth")
        sites = profiles.sites(profile)
        for share, (_, total) in zip(shares, sites, strict=True):
            self.assertAlmostEqual(share, total["waiting"] / sites[0][1]["seconds"], delta=0.01)

    def read_timeline(self, across, down):
        self.browser.point("#timeline", across, down)
        return self.browser.texts("#timeline-readout")[0].partition(": ")[2]

    def is_painted(self, across, down):
        pixel = f"getImageData({across} * canvas.width, {down} * canvas.height, 1, 1)"
        return self.browser.each("#timeline", f"canvas => canvas.getContext('2d').{pixel}.data[3] > 0")[0]

    def test_the_timeline_zooms(self):
        """Rank 0 makes a long call and then 5,000 short ones, each with a message to rank 1's one call."""
        times = [50_000 + 10 * turn for turn in range(5000)]
        calls = [(0, 0, 0, 25_000), (1, 2, 50_000, 50_000), *((0, 1, time, 2) for time in times)]
        messages = [(0, time + 1, 1, time + 3) for time in times]
        self.show(profiles.with_trace(profiles.with_sites(random_profile(0, 2), 0), calls, messages))

        def view():
            return self.browser.texts("#timeline-view")[0]

        whole = "From 0 ms to 100 ms: 5,000 messages, whose arrows appear as you zoom in."
        self.assertEqual(view(), whole)
        self.assertEqual(self.browser.texts("#track-axis span"), ["rank 0", "rank 1"])
        self.assertEqual(self.read_timeline(0.1, 0.25), "MPI_Send at MPI_Send:7, for 25 ms")
        self.assertEqual(self.read_timeline(0.4, 0.25), "outside MPI, after MPI_Send at MPI_Send:7")
        self.assertEqual([self.is_painted(x, y) for y in (0.25, 0.75) for x in (0.1, 0.4, 0.9)], [1, 0, 0, 0, 0, 1])
        self.assertTrue(self.is_painted(0.9, 0.39))

        self.browser.drag("#timeline", 0.7, 0.72)
        self.assertRegex(view(), r"^From (69\.9|70\.0)\d ms to (71\.9|72\.0)\d ms: (19|20)\d messages\.$")
        self.assertTrue(any(self.is_painted(across / 100, 0.5) for across in range(10, 90)))
        self.browser.click("#later")
        self.assertRegex(view(), r"^From (70\.9|71\.0)")
        self.browser.click("#closer")
        self.assertRegex(view(), r": (4[89]|5[012]) messages")
        self.browser.click("#whole-run")
        self.assertEqual((view(), self.browser.faults()), (whole, []))

    @unittest.skipUnless(shutil.which("lmp") and (PREFIX / "lib/starling/openmpi").exists(), "needs LAMMPS")
    def test_lammps_on_eight_ranks(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "lammps.json")
            command = [PREFIX / "bin/mpiexec", "-n", "8", "--trace", path, "lmp", "-log", "none"]
            subprocess.run(command, input=MELT, text=True, check=True, stdout=subprocess.DEVNULL, timeout=120)
            check_profile(self.browser, os.environ["STARLING"], path)
            trace = Trace(path)
        sent = sum(messages for entry in trace.whole["ranks"] for _, messages, _ in entry["point_to_point"])
        self.assertEqual(len(trace.messages), sent)
        self.assertIn(f": {sent:,} messages", self.browser.texts("#timeline-view")[0])
        # The ranks divide the box in two along each axis.
        self.assertEqual(
            set(painted(self.browser, "#map")), {(rank, rank ^ bit) for rank in range(8) for bit in (1, 2, 4)}
        )

    def test_four_ranks_have_their_figures_written_out(self):
        ranks = [rank_entry(rank, seconds=2, mpi_seconds=0.5) for rank in range(4)]
        ranks[1]["point_to_point"] = [[0, 5, 0], [2, 1, 16], [3, 1000, 4096]]
        self.show(profile_of(ranks))
        self.assertEqual(self.browser.texts("#cell-labels span"), ["0 B", "16 B", "4 KiB"])
        self.assertEqual(self.browser.texts("#scale-labels span"), ["16 B", "256 B", "4 KiB"])
        self.assertEqual(self.browser.texts("#to-axis span"), ["0", "1", "2", "3"])
        self.assertEqual(self.read_cell(1, 3, 4), ["from rank 1 on n0", "to rank 3 on n0", "4 KiB in 1,000 messages"])
        self.assertEqual(self.browser.rows("#heaviest")[0], ["1", "3", "1,000", "4 KiB"])
        self.assertEqual(self.browser.rows("#ranks")[2][3:], ["500 ms", "1.5 s", "25.0%"])

    def test_one_pair_among_1024_ranks_can_be_found(self):
        ranks = [rank_entry(rank, seconds=2) for rank in range(1024)]
        ranks[1023] |= {"point_to_point": [[1, 3, 96]], "mpi_seconds": 0.5}
        self.show(profile_of(ranks))
        self.assertGreaterEqual(self.browser.each("#map", "map => map.clientWidth / map.width")[0], 2)
        self.assertEqual(
            self.read_cell(255, 0, 256), ["from ranks 1020\u20131023", "to ranks 0\u20133", "96 B in 3 messages"]
        )
        for _ in range(2):
            self.browser.click("#map", 0.002, 0.998)
        self.assertEqual(list(painted(self.browser, "#map")), [(15, 1)])
        self.assertEqual(self.read_cell(15, 1, 16), ["from rank 1023 on n31", "to rank 1 on n0", "96 B in 3 messages"])
        self.browser.click("#zoom-out")
        self.assertEqual(list(painted(self.browser, "#map")), [(127, 1)])
        self.browser.point("#times", 1023.5 / 1024)
        self.assertEqual(self.browser.texts("#time-readout"), ["rank 1023 on n31: 500 ms inside, 1.5 s outside"])

    def test_nothing_was_recorded(self):
        self.show(profile_of([rank_entry(rank) for rank in range(40)]))
        self.assertEqual(self.browser.texts("#traffic-total"), ["There was no point-to-point traffic."])

    def test_gpu_buffers_have_a_column(self):
        self.show(profiles.gpu_profile())
        self.assertEqual(self.browser.texts("#on-gpu:not([hidden])"), ["on GPU"])
        self.assertEqual([row[7] for row in self.browser.rows("#procedures")], ["37.5%", "0.0%"])
        self.assertEqual(self.browser.texts("#facts dd")[-1], "25.0%")

    def test_names_stay_text(self):
        names = [printable(name) for name in profiles.HOSTILE_NAMES]
        self.show(profiles.hostile_profile(), "<img src=x>.json")
        self.assertEqual(self.browser.texts("h1"), ["<img src=x>.json"])
        self.assertEqual(self.browser.texts("#programs"), [f"{', '.join(names[:3])} and 5 more"])
        self.assertEqual(self.browser.texts("footer"), [f"Recorded by Starling {names[0]}"])
        for rank, name in enumerate(names):
            self.assertEqual(self.read_cell(rank, 0, len(names))[0], f"from rank {rank} on {name}")
        for rank, name in enumerate(names):
            self.assertEqual(self.read_timeline(0.5, (rank + 0.5) / len(names)), f"{name} at {name}:7, for 10 µs")
        self.assertEqual(self.browser.each("script, img", "node => node.tagName"), ["SCRIPT", "SCRIPT"])
        self.assertIsNone(self.browser.evaluate("window.broken"))

    def test_the_map_follows_the_theme(self):
        profile = random_profile(2, 4)
        self.show(profile)
        self.addCleanup(self.browser.prefer, "light")
        looks = []
        for scheme in ("light", "dark"):
            self.browser.prefer(scheme)
            background = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            looks.append((background, painted(self.browser, "#map")))
            check_map(self.browser, profile, "point_to_point", "bytes")
        for light, dark in zip(*looks, strict=True):
            self.assertNotEqual(light, dark)


if __name__ == "__main__":
    if not CHROMIUM:
        print("There is no chromium on PATH. Run ./dev packages chromium")
        sys.exit(77)
    unittest.main(verbosity=2)

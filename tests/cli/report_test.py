"""`starling report` adds a profile up as a naive model does, and refuses a damaged one in plain words."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import profiles
from profiles import bytes_text, profile_of, random_profile, rank_entry

STARLING = Path(os.environ["STARLING"]).resolve()
MOST = 2**64 - 1


class Report(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.file = self.folder / "run.json"
        self.save(random_profile(0, 4))

    def save(self, profile, **options):
        self.file.write_text(json.dumps(profile, **options))

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run([STARLING, "report", *arguments], cwd=self.folder, check=False, **options)

    def output(self, *arguments):
        result = self.start(*arguments)
        self.assertEqual((result.returncode, result.stderr), (0, b""))
        return result.stdout.decode()

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def complaint(self, *arguments, **options):
        """Returns the one line of an error. The command must have printed and changed nothing else."""
        before = self.contents()
        result = self.start(*arguments, **options)
        self.assertEqual(result.returncode, 1)
        self.assertFalse(result.stdout)
        self.assertEqual(self.contents(), before)
        self.assertRegex(result.stderr.decode(), r"\Astarling: [^\x00-\x1f]{1,400}\n\Z")
        return result.stderr.decode()


class Figures(Report):
    def tables(self):
        blocks = self.output("run.json").split("\n\n")[1:]
        return [[re.split(r"  +", line.strip()) for line in block.splitlines()[1:]] for block in blocks]

    def test_random_profiles_against_the_model(self):
        for seed in range(40):
            with self.subTest(seed=seed):
                profile = random_profile(seed, (2, 3, 5, 17, 70)[seed % 5])
                self.save(profile, sort_keys=seed % 2 == 1, indent=seed % 3 or None)
                self.check_csv(profile)
                self.check_summary(profile)

    def test_call_sites_and_delays_against_the_model(self):
        for seed in range(10):
            with self.subTest(seed=seed):
                profile = profiles.with_sites(random_profile(seed, (1, 5, 40)[seed % 3]), seed)
                self.save(profile)
                sites, delays = self.tables()[2:4]
                for row, (number, total) in zip(sites, profiles.sites(profile)[:10], strict=False):
                    self.assertEqual(row[3], f"{total['calls']:,}")
                    self.assertIn(profiles.site_text(profile, number) + " in ", row[5])
                for row, (where, ranks) in zip(delays, profiles.delays(profile)[:5], strict=True):
                    others = rf" \(.*%\) and {len(ranks) - 1} more" if len(ranks) > 1 else ""
                    self.assertRegex(row[2], f"^rank {ranks.most_common(1)[0][0]}{others}, {where}$")

    def check_csv(self, profile):
        expected = [
            f"{kind},{sender},{receiver},{pair['messages']},{pair['bytes']}"
            for kind in profiles.KINDS
            for (sender, receiver), pair in profiles.matrix(profile, kind).items()
        ]
        self.assertEqual(self.output("run.json", "--csv").splitlines(), ["kind,from,to,messages,bytes", *expected])

    def check_summary(self, profile):
        times, procedures, traffic, sizes = self.tables()
        inside = [entry["mpi_seconds"] for entry in profile["ranks"]]
        self.assertEqual(times[0][2], f"{100 * sum(inside) / sum(e['seconds'] for e in profile['ranks']):.1f}%")
        self.assertIn(f"rank {inside.index(min(inside))} on", times[1][3])
        self.assertIn(f"rank {inside.index(max(inside))} on", times[2][3])
        self.assertEqual(
            [row[1:] for row in procedures[:10]],
            [
                [
                    f"{100 * total['seconds'] / sum(inside):.1f}%",
                    f"{total['calls']:,}",
                    bytes_text(total["bytes"]),
                    name,
                ]
                for name, total in profiles.procedures(profile)[:10]
            ],
        )
        for row, kind in zip(traffic, profiles.KINDS, strict=True):
            pairs = profiles.matrix(profile, kind).values()
            messages, size = (sum(pair[measure] for pair in pairs) for measure in ("messages", "bytes"))
            self.assertEqual(row[1:4], [f"{messages:,}", bytes_text(size), f"{len(pairs):,}"])
        expected = [[bytes_text(least), f"{calls:,}"] for least, calls in profiles.sizes(profile)]
        self.assertEqual([row[:2] for row in sizes], expected)

    def test_a_read_counts_from_the_target(self):
        self.save(
            profile_of([rank_entry(0, one_sided_read=[[1, 1, 64]]), rank_entry(1, one_sided_written=[[0, 2, 8]])])
        )
        self.assertEqual(self.output("--csv", "run.json").splitlines()[1:], ["one_sided,1,0,3,72"])

    def test_counts_keep_all_64_bits(self):
        self.save(profile_of([rank_entry(0, collective=[[0, MOST, MOST]], sizes=[[2**63, MOST]])]))
        self.assertIn(f"collective,0,0,{MOST},{MOST}\n", self.output("run.json", "--csv"))
        self.assertIn(["collective", f"{MOST:,}", "16 EiB", "1", "0 to 0, 16 EiB"], self.tables()[2])

    def test_nothing_was_recorded(self):
        self.save(profile_of([rank_entry(0)]))
        self.assertIn("1 rank on 1 host ran for 0 s: ./lmp\n", self.output("run.json"))
        self.assertEqual(self.tables()[0][0], ["0 s", "0 s", "-", "mean"])

    def test_threads_spend_more_than_the_wall_time(self):
        self.save(profile_of([rank_entry(0, seconds=0.25, mpi_seconds=1)]))
        self.assertEqual(self.tables()[0][0], ["1 s", "0 s", "400.0%", "mean"])

    def test_gpu_buffers_have_a_column_only_if_there_were_any(self):
        self.assertNotIn("GPU", self.output("run.json"))
        self.save(profiles.gpu_profile())
        expected = [["2 KiB", "37.5%", "MPI_Send"], ["1 KiB", "0.0%", "MPI_Bcast"]]
        self.assertEqual([row[3:] for row in self.tables()[1]], expected)
        self.assertIn("25.0% of all procedures' bytes were in GPU buffers.\n", self.output("run.json"))

    def test_unknown_keys_are_ignored(self):
        expected = self.output("run.json")
        profile = random_profile(0, 4)
        for holder in (profile, profile["ranks"][1], *profile["ranks"][2]["procedures"].values()):
            holder["later"] = {"ranks": [None, True, {"version": -2.5}]}
        self.save(profile)
        self.assertEqual(self.output("run.json"), expected)

    def test_names_cannot_command_the_terminal(self):
        for name in profiles.HOSTILE_NAMES:
            procedures = {name: {"calls": 1, "bytes": 0, "seconds": 0}}
            self.save(profile_of([rank_entry(0, host=name, program=name, procedures=procedures)]))
            summary = self.output("run.json")
            self.assertEqual(summary.count(profiles.printable(name) + "\n"), 4, summary)

    def test_names_cannot_end_the_script_or_reach_a_spreadsheet(self):
        plain = self.output("run.json", "--html", "/dev/fd/1")
        self.assertTrue(plain.endswith("</html>\n"))
        self.save(profiles.hostile_profile())
        self.assertEqual(self.output("run.json", "--html", "/dev/fd/1").count("<"), plain.count("<"))
        self.check_csv(profiles.hostile_profile())

    def test_the_page_grows_with_the_pairs(self):
        count = 20_000
        self.save(profile_of([rank_entry(rank, collective=[[(rank + 1) % count, 1, 8]]) for rank in range(count)]))
        self.assertLess(len(self.output("run.json", "--html", "/dev/fd/1")), 100 * count)


class Destinations(Report):
    def test_options_go_before_or_after_the_file(self):
        for words, page in {
            "--html run.json": "run.html",
            "run.json --html": "run.html",
            "run.json --html out.html": "out.html",
            "--html out.html run.json": "out.html",
            "--html=out.html run.json": "out.html",
        }.items():
            with self.subTest(words):
                self.assertEqual(self.output(*words.split()), f"Wrote {page}\n")
                self.assertEqual({path.name for path in self.folder.iterdir()}, {"run.json", page})
                self.assertTrue((self.folder / page).read_text().endswith("</html>\n"))
                (self.folder / page).unlink()

    def test_a_profile_is_never_overwritten(self):
        (self.folder / "run.html").symlink_to("run.json")
        os.link(self.file, self.folder / "hard.html")
        for words in ("run.json --html ./run.json", "run.json --html", "run.json --html hard.html"):
            self.assertIn("is the profile itself", self.complaint(*words.split()))
        (self.folder / "other.json").write_text("{}")
        self.assertIn("other.json is named like a profile", self.complaint("--html", "other.json", "run.json"))
        self.assertEqual(self.output("--html", "hard.html"), "Wrote hard.html.html\n")

    def test_a_link_to_the_page_stays_a_link(self):
        (self.folder / "old.html").write_text("old")
        (self.folder / "run.html").symlink_to("old.html")
        self.output("run.json", "--html")
        self.assertIn("</html>", (self.folder / "old.html").read_text())

    def test_a_failed_write_leaves_the_old_page(self):
        def limit_files():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

        (self.folder / "run.html").write_text("old")
        self.assertIn("cannot write run.html", self.complaint("run.json", "--html", preexec_fn=limit_files))
        self.assertIn("cannot write no/page.html: No such", self.complaint("run.json", "--html", "no/page.html"))
        with Path("/dev/full").open("w") as full:
            self.assertIn("cannot write to standard output", self.complaint("run.json", "--csv", stdout=full))

    def test_wrong_usage(self):
        self.assertIn("name a profile", self.complaint("--html"))
        result = self.start("run.json", "--csv", "--html")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn(b"excludes", result.stderr)


class Damage(Report):
    def assert_refused(self, words):
        for view in ((), ("--csv",), ("--html",)):
            self.assertIn(f"run.json: {words}", self.complaint("run.json", *view))

    def test_no_file(self):
        self.file.unlink()
        self.assert_refused("No such file")
        self.file.mkdir()
        self.assert_refused("Is a directory")
        self.assertIn(r"cannot read \u001b\xff:", self.complaint(b"\x1b\xff"))

    def test_files_that_are_no_profile(self):
        whole = self.file.read_bytes()
        for content, words in [
            (b"", "the file is empty"),
            (b'{"ranks":[{},{"collective":[[1,', "ranks[1].collective[0]: the file is cut short after 31 bytes"),
            (b"{\n\x1b[2J }", "this is not valid JSON (line 2, column 1"),
            (b'{"a":["\xff"]}', "a: this is not valid JSON"),
            (b'{"a":[1e999]}', "a: this is not valid JSON (the number that ends at byte 11 is too large)"),
            (whole + whole, "this is not valid JSON"),
            (whole + b"\0junk", "this is not valid JSON"),
            (b"[" * 1_000_000, "[0]" * 31 + ": this is nested more than 32 deep"),
            (b"[]", "this is not a profile"),
            (b'{"format":"other"}', "this is not a profile"),
            (b'{"ranks":7,"version":2,"format":"starling-profile"}', "this profile has version 2, but"),
            (whole.replace(b'"host"', b'"host":"a","host"'), "ranks[0].host: this key appears twice"),
        ]:
            with self.subTest(words):
                self.file.write_bytes(content)
                self.assert_refused(words)

    def test_wrong_values_at_the_top(self):
        for key, value, words in [
            ("version", "1", "version: expected a whole number"),
            ("version", 0, "version: versions start at 1"),
            ("ranks", {}, "ranks: expected a list, but found an object"),
            ("ranks", [], "ranks: there are no ranks"),
            ("ranks", [None], "ranks[0]: expected an object, but found null"),
            ("ranks", [{"rank": 0}], 'ranks[0]: "host" is missing'),
        ]:
            with self.subTest(words):
                self.save(profile_of([rank_entry(0)]) | {key: value})
                self.assert_refused(words)

    def test_wrong_values_about_sites_and_events(self):
        site = {"procedure": "MPI_Send", "location": "a.c:1", "function": "main"}
        call = {"ph": "X", "name": "MPI_Send", "args": {"at": ""}, "pid": 0, "tid": 1, "ts": 0, "dur": 1}
        for fields, events, words in [
            ({"sites": [[1, 1, 1, 1, 0, 0]]}, [], "ranks[0].sites[0][0]: there is no site 1: the file has 1 site"),
            ({"sites": [[0, 1, 1, 1, 2, 0]]}, [], "ranks[0].sites[0][4]: this exceeds the 1 seconds"),
            ({"delays": [{"in": 3, "seconds": 1}]}, [], "ranks[0].delays[0].in: there is no site 3"),
            ({"finalized": 1}, [], "ranks[0].finalized: expected true or false, but found 1"),
            ({}, [call | {"pid": 1}], "traceEvents[0].pid: there is no rank 1"),
            ({}, [call | {"dur": -1}], "traceEvents[0].dur: expected 0 to"),
            ({}, [call, call | {"ph": "f", "id": 1}], "traceEvents[1]: no earlier event starts this message"),
            ({}, [call | {"ph": "s", "id": 1}], "traceEvents[0]: this thread has a message but no calls"),
        ]:
            with self.subTest(words):
                entry = rank_entry(0, sites=[], delays=[]) | fields
                self.save(profile_of([entry]) | {"sites": [site], "traceEvents": events})
                self.assert_refused(words)

    def test_wrong_values_in_a_rank(self):
        whole = "expected a whole number from 0 to 2^64 - 1, but found"
        overflow = "this takes the job's total past 2^64 - 1"
        one = {"calls": 1, "bytes": 1, "seconds": 1}
        first = rank_entry(0, procedures={"MPI_Put": one}, sizes=[[8, 1]], one_sided_written=[[1, 1, 1]])
        for key, value, words in [
            ("rank", 0, ": expected 1, but found 0"),
            ("host", 7, ": expected a string, but found 7"),
            ("seconds", -1, ": expected 0 to 1e+15 seconds, but found -1"),
            ("seconds", True, ": expected a number, but found true"),
            ("mpi_seconds", 1e308, ": expected 0 to 1e+15 seconds"),
            ("procedures", {"\x1b": {}}, r'.\u001b: "calls" is missing'),
            ("procedures", {"x" * 9999: 1}, f".{'x' * 100}...: expected an object"),
            ("procedures", {"MPI_Put": one | {"calls": MOST}}, f".MPI_Put.calls: {overflow}"),
            ("procedures", {"MPI_Put": one | {"bytes": MOST}}, f".MPI_Put.bytes: {overflow}"),
            ("procedures", {"MPI_Put": one | {"device_bytes": 2}}, ".MPI_Put.device_bytes: this exceeds the 1 bytes"),
            ("sizes", [[3, 1]], "[0]: 3 is neither 0 nor a power of two"),
            ("sizes", [[0, 1], [0, 1]], "[1]: size 0 is repeated or out of order"),
            ("sizes", [[8, MOST]], f"[0][1]: {overflow}"),
            ("collective", [[0, 1]], "[0]: expected [rank, messages, bytes], but found a list of 2"),
            ("collective", [[2, 1, 1]], "[0]: there is no rank 2"),
            ("collective", [[1, 1, 1], [0, 1, 1]], "[1]: rank 0 is repeated or out of order"),
            ("collective", [[0, -1, 1]], f"[0][1]: {whole} -1"),
            ("collective", [[0, 1, 1.5]], f"[0][2]: {whole} 1.5"),
            ("collective", [[0, 1, MOST + 1]], f"[0][2]: {whole} 1.8"),
            ("one_sided_read", [[0, 1, MOST]], f"[0][2]: {overflow}"),
        ]:
            with self.subTest(key + words):
                self.save(profile_of([first, rank_entry(1) | {key: value}]))
                self.assert_refused(f"ranks[1].{key}{words}")

    def test_random_damage(self):
        chance = random.Random(1)
        whole = self.file.read_bytes()
        for at in chance.sample(range(1, len(whole)), 100):
            with self.subTest(at=at):
                self.file.write_bytes(whole[:at])
                self.assertIn(f"cut short after {at:,} byte", self.complaint("run.json"))
                self.file.write_bytes(whole[:at] + bytes([chance.choice(b'\0\xff"[]{},:-.e9')]) + whole[at + 1 :])
                if self.start("run.json").returncode != 0:
                    self.assertIn("run.json: ", self.complaint("run.json"))


if __name__ == "__main__":
    unittest.main()

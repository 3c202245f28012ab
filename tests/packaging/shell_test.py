"""The man pages, the completions and the environment module."""

import re
import unittest

from workspace import BUILD, Workspace, needs


class ManPages(Workspace):
    def page(self, name):
        text = (BUILD / f"share/man/man1/{name}.1").read_text()
        return set(re.findall(r"[-\w:+]+", re.sub(r"\\f[BIR]", " ", text).replace("\\-", "-")))

    def options(self, command):
        lines = re.findall(r"^ +(-[-\w]+(?:, *-[-\w]+)*)", self.shell(f"{command} --help"), re.MULTILINE)
        return {option.strip() for line in lines for option in line.split(",")}

    def test_every_command_has_a_page_that_names_it(self):
        for command in (BUILD / "bin").iterdir():
            self.assertIn(command.name, self.page(command.name))

    def test_every_option_is_there(self):
        self.assertIn("-prepend-rank", self.options("mpiexec"))
        self.assertEqual(self.options("mpiexec") - self.page("mpiexec"), set())

        subcommands = re.findall(r"^  ([a-z]+)  ", self.shell("starling --help"), re.MULTILINE)
        self.assertIn("info", subcommands)
        for subcommand in subcommands:
            self.assertEqual({subcommand, *self.options(f"starling {subcommand}")} - self.page("starling"), set())

        topics = re.findall(r"(\w+)(?:,| or|$)", self.shell("mpicc --showme:what", code=1).partition("Ask for")[2])
        self.assertIn("version", topics)
        self.assertEqual({f"--showme:{topic}" for topic in topics} - self.page("mpicc"), set())

    @needs("groff")
    def test_they_are_sound_roff(self):
        self.assertEqual(self.shell("for page in $prefix/share/man/man1/*; do groff -man -ww -z $page; done"), "")


class Completion(Workspace):
    def completions(self, line):
        """What bash is told when Tab is pressed at the end of the line."""
        command, *_, current = line.split(" ")
        script = f"""source "$prefix/share/bash-completion/completions/{command}"
            COMP_LINE='{line}' COMP_POINT={len(line)} COMP_WORDS=({line}) COMP_CWORD={line.count(" ")}
            set +e; $(complete -p {command} | grep -o '_starling[a-z_]*') {command} '{current}'
            echo "${{COMPREPLY[@]}}" """
        return sorted(self.shell(script).split())

    def test_mpiexec(self):
        (self.folder / "maps").mkdir()
        for line, completions in {
            "mpiexec --b": ["--bind-to"],
            "mpirun -n 2 -host a:2,b -ho": ["-host", "-hosts"],
            "mpiexec -bind-to n": ["node", "none", "numa"],
            "mpiexec --map-by s": ["slot", "socket"],
            "mpiexec -wdir ma": ["maps"],
            "mpiexec -n ": [],
            "mpiexec -env A B --mca c d -genv E=F --timeout=3 --check --ki": ["--kill-after"],
            "mpiexec --n 2 starlin": ["starling"],
            "mpiexec ./solver --b": [],
            "mpiexec ./solver -n : -app": ["-appnum"],
        }.items():
            with self.subTest(line):
                self.assertEqual(self.completions(line), completions)

    def test_starling(self):
        self.assertEqual(self.completions("starling "), ["doctor", "env", "info", "report", "status"])
        self.assertEqual(self.completions("starling report --h"), ["--help", "--html"])
        self.assertEqual(self.completions("starling report ru"), [])


class Module(Workspace):
    @needs("modulecmd", "man")
    def test_it_loads_through_a_link_and_unloads(self):
        script = f"""mkdir -p modules/starling; ln -s '{BUILD}'/share/modulefiles/starling/* modules/starling
            export MODULEPATH=$PWD/modules; unset MANPATH; before=$PATH
            eval "$(modulecmd bash load starling)"
            command -v mpicc; echo "$MPI_HOME"; man -w mpiexec; [[ $(manpath 2>/dev/null) == *:/usr/share/man* ]]
            eval "$(modulecmd bash unload starling)"
            [[ $PATH == "$before" ]]"""
        expected = f"{BUILD}/bin/mpicc\n{BUILD}\n{BUILD}/share/man/man1/mpiexec.1\n"
        self.assertEqual(self.shell(script, prefix=None), expected)


unittest.main(verbosity=2)

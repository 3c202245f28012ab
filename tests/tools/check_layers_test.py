"""The layer check accepts a well-ordered tree, and names each way of breaking the order."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL = Path(__file__).resolve().parents[2] / "tools" / "check_layers.py"


def check(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run([sys.executable, TOOL, folder], capture_output=True, text=True, check=False)


class LayerCheck(unittest.TestCase):
    def test_includes_that_point_down_pass(self):
        result = check(
            {
                "bindings/abi.hpp": '#include <mpi.h>\n#include "tool/variables.hpp"\n#include "base/error.hpp"\n',
                "transport/shm/ring.cpp": '#include "transport/shm/ring.hpp"\n#include <sys/mman.h>\n',
                "launcher/main.cpp": '#include "job/job.hpp"\n#include "launcher/options/plan.hpp"\n',
                "coll/sequence/forms.hpp": '#include "coll/shm/segment.hpp"\n#include "coll/slice.hpp"\n',
            }
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_each_breach_fails_with_its_place(self):
        for name, line, reason in [
            ("pt2pt/protocols/send.cpp", '#include "coll/sequence/collective_comm.hpp"', "coll/ is not below it"),
            ("transport/shm/ring.hpp", "  #  include <pt2pt/peers/peer.hpp>", "pt2pt/ is not below it"),
            ("progress/wait.cpp", '#include "diagnosis/watchdog.hpp"', "diagnosis/ is not below it"),
            ("coll/shm/segment.cpp", '#include "coll/sequence/forms.hpp"', "coll/sequence/ is not below it"),
            ("launcher/stdio/stdio_pipe.cpp", '#include "launcher/launch.hpp"', "launcher/ is not below it"),
            ("io/file.cpp", '#include "rma/window.hpp"', "rma/ is not below it"),
            ("launcher/main.cpp", '#include "datatype/buffer.hpp"', "datatype/ is not below it"),
            ("bindings/abi.hpp", '#include "cli/report.hpp"', "cli/ is not below it"),
            ("comm/info.cpp", "#include <mpi.h>", "only bindings/"),
            ("base/text.cpp", '#include "base/../job/job.hpp"', "as a path from src/"),
            ("base/text.cpp", '#include "text.hpp"', "as a path from src/"),
        ]:
            with self.subTest(name=name, line=line):
                result = check({name: f"// A comment.\n{line}\n"})
                self.assertEqual(result.returncode, 1)
                self.assertIn(f"{name}:2: ", result.stderr)
                self.assertIn(reason, result.stderr)

    def test_an_unknown_folder_or_an_empty_tree_fails(self):
        self.assertIn("extras is no layer", check({"extras/thing.cpp": ""}).stderr)
        self.assertIn("coll/extras is no layer", check({"coll/extras/thing.cpp": ""}).stderr)
        self.assertEqual(check({}).returncode, 1)


if __name__ == "__main__":
    unittest.main()

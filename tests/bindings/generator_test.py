"""The generator, on a small table of its own."""

import unittest

from c_header import define, prototypes
from entry_points import body_of, entry_point, functions_of
from table import TableError, Vocabulary, read_chapter, read_constants

VOCABULARY = Vocabulary("""
[kinds]
comm         in   MPI_Comm         object(@)
comm         out  MPI_Comm*        handle(@)
request      out  MPI_Request*     handle(@)
info.hints   in   MPI_Info         hints(@)
count        in   {int|MPI_Count}  count(@)
count.int    in   int              count(@)
buffer       in   const void*      buffer(@, @count)
buffer.any   in   const void*      located(buffer(@, @count), ^)
buffer       out  void*            buffer(@, @count)
rank         in   int              rank(@, $comm)
range[]      in   int[3]           ranges(@, #)
integer      in   int              $
hen          in   int              hen($egg)
egg          in   int              egg($hen)
[modifiers]
intra  intra(%, ~)
[subjects]
comm  in  find($)
[names]
buffer  sendbuf recvbuf
""")


def read(entries):
    return read_chapter(f"# Title\n{entries}", VOCABULARY)


def body(entry):
    return body_of(read(f"anytime {entry}").procedures[0])[:-1]


class Table(unittest.TestCase):
    def test_a_collective_with_a_count_has_six_forms(self):
        procedures = read(
            "collective Fold(sendbuf, out recvbuf,\n    count, comm)\n  fold(sendbuf, recvbuf)"
        ).procedures
        forms = {each.name: each for each in procedures}
        self.assertEqual(list(forms), ["Fold", "Fold_c", "Ifold", "Ifold_c", "Fold_init", "Fold_init_c"])
        self.assertEqual([each.name for each in forms["Fold_init"].parameters[-3:]], ["comm", "info", "request"])
        self.assertEqual(
            forms["Ifold"].statements,
            (
                "resolve_aliasing(sendbuf, recvbuf, comm)",
                "request = coll::start<coll::fold>("
                "collective_call_of(call, comm, coll::CallIdentity(coll::CollectiveKind::fold)), "
                "sendbuf, recvbuf)",
            ),
        )

    def test_prototypes(self):
        self.assertEqual(
            prototypes(read("A(count) f(count)\nB(n:count.int, r:range[n]) f(r)\nC() returns double: 1"), "MPI_"),
            "/* Title */\nint MPI_A(int count);\nint MPI_A_c(MPI_Count count);\n"
            "int MPI_B(int n, int r[][3]);\ndouble MPI_C(void);",
        )

    def test_constants(self):
        groups = read_constants("[int: Ranks]\nA=-1 B=2\n[MPI_Op]\nC=3 X_F=5\n[enum E]\nD=4")
        self.assertEqual(
            [define(group) for group in groups],
            [
                "/* Ranks */\n#define MPI_A (-1)\n#define MPI_B 2",
                "/* MPI_Op */\n#define MPI_C STARLING_CAST(MPI_Op, 3)\n#define MPIX_F STARLING_CAST(MPI_Op, 5)",
                "typedef enum E {\n  MPI_D = 4\n} E;",
            ],
        )

    def test_mistakes_are_explained(self):
        for entry, words in [
            ("\n\nA(x:colour) f(x)", "line 4: there is no in kind 'colour' for x"),
            ("A(out rank) f(rank)", "no out kind 'rank'"),
            ("A(comm shiny) f(comm)", "no modifier 'shiny'"),
            ("A(comm)", "an entry is"),
            ("A(sendbuf) f(sendbuf)", "MPI_A: sendbuf needs an input of kind 'count'"),
            ("A(r:range[n]) f(r)", "needs another parameter as its length"),
            ("A(out comm) comm::f()", "comm is never written"),
            ("A(hen, egg) f(hen)", "needs its own result"),
            ("A(comm) returns int: f(comm)", "can check nothing"),
        ]:
            with self.subTest(entry), self.assertRaisesRegex(TableError, words):
                entry_point(read(entry).procedures[0])


class EntryPoints(unittest.TestCase):
    def test_a_whole_one(self):
        self.assertEqual(
            entry_point(read("A(rank, unused:integer, comm intra) f(rank)").procedures[0]),
            "int PMPI_A(int given_rank, int, MPI_Comm given_comm) try {\n"
            "  comm::require_running();\n"
            '  const tool::Call call("MPI_A");\n'
            '  auto&& comm = intra(object(Argument(given_comm, "comm")), "comm");\n'
            '  auto&& rank = rank(Argument(given_rank, "rank"), comm);\n'
            "  f(rank);\n"
            "  return Abi::success;\n"
            "} catch (const std::exception& error) {\n"
            '  return raise_error("MPI_A", error, find(given_comm));\n'
            "}\n"
            'decltype(PMPI_A) MPI_A __attribute__((weak, alias("PMPI_A")));\n',
        )

    def test_each_buffer_takes_the_count_that_follows_it(self):
        self.assertEqual(
            body("A(sendbuf, m:count, out recvbuf, n:count) f(sendbuf, recvbuf)")[:-1],
            [
                'auto&& sendbuf = buffer(Argument(given_sendbuf, "sendbuf"), Argument(given_m, "m"))',
                'auto&& recvbuf = buffer(Argument(given_recvbuf, "recvbuf"), Argument(given_n, "n"))',
            ],
        )

    def test_outputs_come_last_and_are_nobodys_partner(self):
        self.assertEqual(
            body("A(old:comm, rank, out new:comm, n:count) new = f(rank, n)")[1:-1],
            [
                'auto&& rank = rank(Argument(given_rank, "rank"), old)',
                'auto&& n = count(Argument(given_n, "n"))',
                'auto&& new = handle(Argument(given_new, "new"))',
            ],
        )

    def test_an_argument_that_is_not_used_is_still_checked(self):
        self.assertEqual(body("A(comm) comm::f()"), ['object(Argument(given_comm, "comm"))', "comm::f()"])

    def test_a_fast_one_locates_buffers_only_on_the_general_path(self):
        chapter = read("fast A\nA(sendbuf:buffer.any, count) f(sendbuf)")
        general, *twins = functions_of(chapter.procedures)
        self.assertRegex(general, r"(?s)void do_a\(.*MPI_Count.*call\(procedure, return_address\).*located\(")
        for name, twin in zip(("MPI_A", "MPI_A_c"), twins, strict=True):
            self.assertRegex(twin, rf'(?s)needs_general_path.*do_a\(given_sendbuf, given_count, "{name}".*on_host\(')
            self.assertNotIn("located", twin)

    def test_the_form_is_told(self):
        plain, large = (body_of(each)[2] for each in read("A(count) f(count, form)").procedures)
        self.assertTrue(plain.endswith("CountForm::plain") and large.endswith("CountForm::large_count"))


if __name__ == "__main__":
    unittest.main()

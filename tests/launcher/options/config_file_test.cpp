// The files of -configfile and --app, and rankfiles.
#include <gtest/gtest.h>

#include "launcher/options/rankfile.hpp"
#include "parsing.hpp"

namespace starling::launcher {
namespace {

TEST(ConfigFile, ReadsEverySpelling) {
  for (const char* text : {"-n 2 a 1\n-n 3 b", "\xef\xbb\xbf-n\t2  a 1\r\n\r\n# not this\r\n -n 3 b # nor this\r\n",
                           "-n 2 \\\n  a 1\r-n 3 \\ \r\nb\\", "-n 2 a 1 : -n 3 b",
                           "//one\n-n 2 a 1 # x\\\n-n 3 b // two", "-n 2\na '1'\n-n \"3\" b"}) {
    EXPECT_EQ(test::outcome_of("-configfile f", text), "n=2 run=[a,1] : n=3 run=[b]") << text;
  }
  EXPECT_EQ(test::outcome_of("--app f", R"(a 'b c' "it's" d#e '#' "" $F)"), "run=[a,b c,it's,d#e,#,,$F]");
}

TEST(ConfigFile, TakesDefaultsFromTheCommandLine) {
  EXPECT_EQ(test::outcome_of("-wdir d --app f -host a -l", "x\n-wdir e x\n-host b x"),
            "prefix=[%r] hosts=[a*1] wdir=d : wdir=e : hosts=[b*1] wdir=d");
  EXPECT_EQ(test::outcome_of("-host a -x A=0 --app f", "-genv B 1\n-host b -x A=1 x\nx"),
            "hosts=[b*1] $A=0 $B=1 $A=1 : $A=0 $B=1");
}

TEST(ConfigFile, NamesTheLineThatIsWrong) {
  EXPECT_EQ(test::outcome_of("--app f", "a\r\n\r\n-bogus \\\n b"), "!f, line 3: unknown option -bogus");
  EXPECT_EQ(test::outcome_of("--app f", "# one\na 'b"), "!f, line 2: the quote ' is not closed");
  EXPECT_EQ(test::outcome_of("--app f", "--app f"), "!f, line 1: --app may be given only once");
  EXPECT_EQ(test::outcome_of("--app f", "-n 2\n# a"), "!f names no program");
  EXPECT_EQ(test::outcome_of("--app f", "a\n-n 2"), "!f, line 2: no program follows the options");
}

TEST(Rankfile, ReadsEverySpelling) {
  constexpr auto logical = CpuNumbering::logical;
  for (const char* text : {"rank 0=a slot=1:0-2\nrank 1=b slot=3,5",
                           "\xef\xbb\xbf# mine\r\nRANK\t1 = b  Slot = 3, 5 # two\r\n\r\nrank0=a slot=1 : 0-2\r\n",
                           "rank 0=+n0 slot=1:0-2\rrank 1=+N1 slots=3;5"}) {
    const std::map<int, RankPlace> places = parse_rankfile(text, "f", {{"a"}, {"A"}, {"b"}});
    ASSERT_EQ(places.size(), 2) << text;
    EXPECT_EQ(places.at(0).host + places.at(1).host, "ab");
    EXPECT_EQ(places.at(0).cpus, (CpuList{{logical, 0, 2, 1}}));
    EXPECT_EQ(places.at(1).cpus, (CpuList{{logical, 3, 3}, {logical, 5, 5}}));
  }
}

TEST(Rankfile, NamesTheLineThatIsWrong) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"a slots=4", "f, line 1: \"a slots=4\" is not understood"},
      {"rank 0=a\n\nrank 0=b", "f, line 3: rank 0 has been placed"},
      {"rank -1=a", "\"-1\" is not a rank's number"},
      {"rank 0=slot=1", "is not a host's name"},
      {"rank 0=-oX slot=1", "is not a host's name"},
      {"rank 0=+n1 slot=0", "none of the job's 1 hosts"},
      {"rank 0=a core=1", "\"core=1\" is not understood"},
      {"rank 0=a slot=", "\"\" is not a number"},
      {"rank 0=a slot=1 2", "\"1 2\" is not a number"},
      {"rank 0=a slot=x:1", "\"x\" is not the number of a socket"},
      {"# nothing", "places no rank"},
  };
  for (const auto& [text, wanted] : cases) {
    try {
      parse_rankfile(text, "f", {{"a"}});
      ADD_FAILURE() << text;
    } catch (const base::Error& error) {
      EXPECT_NE(std::string_view(error.what()).find(wanted), std::string_view::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace starling::launcher

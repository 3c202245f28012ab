#include "launcher/options/command_line.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/system_file.hpp"
#include "launcher/options/option_table.hpp"

namespace starling::launcher {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;
using Variables = std::vector<job::Variable>;

CommandLine parse(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) words.push_back(base::take_field(text, ' '));
  return parse_command_line(words);
}

std::string complaint_about(std::string_view text) {
  try {
    parse(text);
  } catch (const base::Error& error) {
    return error.what();
  }
  return "none";
}

TEST(CommandLine, TakesEverySpellingOfTheCount) {
  for (const char* text : {"-n 4 a", "-np 4 a", "--np 4 a", "--n 4 a", "-c 4 a", "--np=4 a", "-n 9 -n 4 a"}) {
    EXPECT_EQ(parse(text).plan.size(), 4) << text;
  }
  EXPECT_EQ(parse("a").plan.size(), 1);
}

TEST(CommandLine, LeavesTheProgramsOwnArgumentsAlone) {
  EXPECT_EQ(parse("a -n 2 --help -- x:y").plan.applications.at(0).program.command,
            (Words{"a", "-n", "2", "--help", "--", "x:y"}));
  EXPECT_EQ(parse("-l -- -odd 1").plan.applications.at(0).program.command, (Words{"-odd", "1"}));
}

TEST(CommandLine, KeepsApplicationsApart) {
  const Plan plan = parse("-n 2 -wdir /w -env A 1 a x : -genv G=2 -path p:q b : -np 3 -env G 3 c").plan;
  ASSERT_EQ(plan.applications.size(), 3);
  EXPECT_EQ(plan.size(), 6);
  EXPECT_EQ(plan.applications[0].program.command, (Words{"a", "x"}));
  EXPECT_EQ(plan.applications[0].program.directory, "/w");
  EXPECT_EQ(plan.applications[0].program.variables, (Variables{{"G", "2"}, {"A", "1"}}));
  EXPECT_EQ(plan.applications[1].ranks, 1);
  EXPECT_EQ(plan.applications[1].program.directory, "");
  EXPECT_EQ(plan.applications[1].program.search_path, "p:q");
  EXPECT_EQ(plan.applications[2].program.variables, (Variables{{"G", "2"}, {"G", "3"}}));
}

TEST(CommandLine, TakesVariablesInBothForms) {
  EXPECT_EQ(parse("-x A=1=2 -x B -x C= -genv D -4 --genv=E=5 -env F g=h a").plan.applications.at(0).program.variables,
            (Variables{{"A", "1=2"}, {"C", ""}, {"D", "-4"}, {"E", "5"}, {"F", "g=h"}}));
}

/// The last value that each program is given for A, or "-" where it inherits.
Words values_of_a(std::string_view text) {
  Words values;
  for (const Application& application : parse(text).plan.applications) {
    values.emplace_back("-");
    for (const job::Variable& variable : application.program.variables) {
      if (variable.name == "A") values.back() = variable.value;
    }
  }
  return values;
}

TEST(CommandLine, ExportsToOneProgramAfterAColonAndToAllBeforeIt) {
  EXPECT_EQ(values_of_a("-x A=1 a : -x A=2 b : c"), (Words{"1", "2", "1"}));
  EXPECT_EQ(values_of_a("a : -x A=2 -x A=3 b : c"), (Words{"-", "3", "-"}));
  EXPECT_EQ(values_of_a("-x A=1 a : -x A b : -x B c"), (Words{"1", "-", "1"}));
  EXPECT_EQ(values_of_a("a : -x A=2 b : -genv A 3 c"), (Words{"3", "2", "3"}));
  EXPECT_EQ(values_of_a("-env A 1 -x A=2 a : -env A 3 -x A=4 b"), (Words{"1", "3"}));
}

TEST(CommandLine, TakesNoOptionForAMissingValue) {
  const std::string help = help_text();
  int options = 0;
  for (std::string_view lines = help; !lines.empty();) {
    // A line of the help has the spellings, and then the values, if any, after a single space.
    std::string_view line = base::take_field(lines, '\n');
    if (!line.starts_with("  -")) continue;
    line.remove_prefix(2);
    std::string_view option = base::take_field(line, ' ');
    while (option.ends_with(',')) option = base::take_field(line, ' ');
    if (line.starts_with(' ')) continue;
    ++options;
    for (const char* next : {"-n", "--np=2", "--unknown", ":", "--"}) {
      const std::string complaint = complaint_about(base::format("{} {} 2 a", option, next));
      EXPECT_TRUE(complaint.starts_with(base::format("{} needs", option))) << complaint;
      EXPECT_NE(complaint.find(base::format("before \"{}\"", next)), std::string::npos) << complaint;
    }
  }
  EXPECT_GE(options, 20);
}

TEST(CommandLine, TakesValuesThatBeginWithADash) {
  EXPECT_EQ(parse("--wdir=-n a").plan.applications.at(0).program.directory, "-n");
  EXPECT_EQ(values_of_a("-env A -O2 a : -env A=-n b : -env A=: c"), (Words{"-O2", "-n", ":"}));
}

TEST(CommandLine, ReadsTheOtherOptions) {
  const Plan plan = parse("--oversubscribe --mca btl self --allow-run-as-root -l --timeout 1.5 --kill-after=0 a").plan;
  EXPECT_EQ(plan.output.prefix, "[%r] ");
  EXPECT_EQ(plan.timeout, 1500ms);
  EXPECT_EQ(plan.kill_after, 0ms);
  EXPECT_EQ(plan.applications.at(0).program.command, Words{"a"});
  EXPECT_EQ(parse("--timeout 0 a").plan.timeout, std::nullopt);
  EXPECT_EQ(parse("-n 2 --help").action, CommandLine::Action::help);
  EXPECT_EQ(parse("-version").action, CommandLine::Action::version);
}

TEST(CommandLine, GivesTheToolsTheirSettings) {
  EXPECT_EQ(parse("--check --check=fatal --trace /t a").plan.applications.at(0).program.variables,
            (Variables{{"STARLING_CHECK", "1"}, {"STARLING_CHECK", "fatal"}, {"STARLING_TRACE", "/t"}}));
  EXPECT_NE(complaint_about("--check=loud a").find("no value but \"fatal\""), std::string::npos);
}

TEST(CommandLine, NamesWhatIsWrong) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "no program is named"},
      {"-n 2", "no program is named"},
      {"a :", "no program is named after \":\""},
      {"-l  a", "the program's name is empty"},
      {"--frobnicate a", "unknown option --frobnicate"},
      {"- a", "unknown option -"},
      {"-n", "-n needs COUNT"},
      {"--mca btl", "--mca needs NAME VALUE"},
      {"--profile -n 2 a", "--profile needs FILE before \"-n\""},
      {"--mca btl -n 2 a", "--mca needs NAME VALUE before \"-n\""},
      {"-genv A --np=2 a", "before \"--np=2\""},
      {"-env A : a", "before \":\""},
      {"-n 0 a", "-n needs a number from 1 to 1,000,000, not \"0\""},
      {"-np 2x a", "-np needs a number from 1 to 1,000,000, not \"2x\""},
      {"-n 99999999999 a", "not \"99999999999\""},
      {"-n 1000000 a : b", "a job has at most 1,000,000 ranks"},
      {"--tag-output=yes a", "--tag-output takes no value"},
      {"-x =1 a", "-x needs a variable's name"},
      {"--timeout nan a", "--timeout needs a number of seconds"},
      {"--timeout -1 a", "--timeout needs a number of seconds"},
      {"--bind-to rack a", "--bind-to is \"rack\", but it must be one of: hwthread, core"},
      {"--bind-to cpu-list:ordered a", "needs --cpu-list"},
      {"--cpu-set 3-1 a", "--cpu-set: \"3-1\" is not a number or a rising range"},
      {"--map-by core:wide a", "a modifier of --map-by is \"wide\""},
      {"--map-by core:PE=0 a", "--map-by PE needs a number"},
  };
  for (const auto& [text, wanted] : cases) {
    const std::string complaint = complaint_about(text);
    EXPECT_NE(complaint.find(wanted), std::string::npos) << text << " gave: " << complaint;
  }
}

TEST(CommandLine, GivesAValidPlanOrAnErrorForAnyWords) {
  const std::vector<std::string_view> vocabulary{"-n", "2",  ":", "--", "a",        "a",     "-env",    "K=V",
                                                 "-x", "-l", "",  "=",  "--map-by", "ppr:2", "--np=-1", "--mca"};
  std::mt19937 random(1);
  int plans = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<std::string_view> words(random() % 8);
    for (std::string_view& word : words) word = vocabulary[random() % vocabulary.size()];
    try {
      const Plan plan = parse_command_line(words).plan;
      ++plans;
      ASSERT_GE(plan.size(), 1);
      for (const Application& application : plan.applications) ASSERT_NE(application.program.command.at(0), "");
    } catch (const base::Error& error) {
      ASSERT_EQ(error.error_class(), ErrorClass::arg);
    }
  }
  EXPECT_GT(plans, 500);
}

}  // namespace
}  // namespace starling::launcher

#include "launcher/stdio/line_merger.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "base/system_file.hpp"

namespace starling::launcher {
namespace {

constexpr std::size_t large_limit = 1 << 20;
constexpr int sources = 5;
using Texts = std::array<std::string, sources>;

std::string tag_of(int source) { return "[" + std::to_string(source) + "] "; }

TEST(LineMerger, PrintsAPromptAtOnceAndHoldsTheOthers) {
  LineMerger merger(nullptr, large_limit);
  merger.add(0, "size? ");
  EXPECT_EQ(merger.take(), "size? ");
  merger.add(1, "one\ntw");
  merger.add(2, "three\n");
  EXPECT_EQ(merger.take(), "");
  EXPECT_TRUE(merger.contended());
  merger.add(0, "7\nnext");
  EXPECT_EQ(merger.take(), "7\none\nthree\ntw");
  merger.add(1, "o\n");
  EXPECT_EQ(merger.take(), "o\nnext");
  EXPECT_FALSE(merger.contended());
}

TEST(LineMerger, EndsAnUnfinishedLineOnlyForAnotherSource) {
  LineMerger merger(nullptr, large_limit);
  merger.add(0, "last");
  merger.finish(0);
  merger.finish(1);
  EXPECT_EQ(merger.take(), "last");
  merger.add(2, "more\n");
  EXPECT_EQ(merger.take(), "\nmore\n");
}

TEST(LineMerger, MakesTheOwnerGiveWayWhenTooMuchWaits) {
  LineMerger merger(tag_of, 4);
  merger.add(0, "ab");
  merger.add(1, "cde\n");
  EXPECT_EQ(merger.take(), "[0] ab");
  merger.add(LineMerger::launcher, "f\n");
  merger.add(0, "g\n");
  EXPECT_EQ(merger.take(), "\n[1] cde\nf\n[0] g\n");
}

/// Source N writes only the Nth letter and newlines, in pieces of random size. Returns what each wrote.
Texts feed_randomly(LineMerger& merger, std::mt19937& random, bool releases) {
  Texts written;
  std::array<bool, sources> finished{};
  for (int step = 0; step < 200; ++step) {
    const int source = static_cast<int>(random() % sources);
    if (finished[source]) continue;
    std::string piece(random() % 12, static_cast<char>('a' + source));
    for (char& letter : piece) letter = random() % 6 == 0 ? '\n' : letter;
    merger.add(source, piece);
    written[source] += piece;
    finished[source] = random() % 50 == 0;
    if (finished[source]) merger.finish(source);
    if (releases && random() % 10 == 0) merger.release();
  }
  for (int source = 0; source < sources; ++source) merger.finish(source);
  EXPECT_FALSE(merger.contended());
  return written;
}

/// Sorts tagged lines back to their sources.
Texts untangle(std::string_view merged) {
  Texts texts;
  while (!merged.empty()) {
    const std::string_view line = base::take_field(merged, '\n');
    EXPECT_TRUE(line.starts_with('[') && line.substr(2, 2) == "] ") << line;
    (texts.at(line[1] - '0') += line.substr(4)) += '\n';
  }
  return texts;
}

TEST(LineMerger, KeepsEveryLineWholeAndInOrder) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    LineMerger merger(tag_of, large_limit);
    Texts written = feed_randomly(merger, random, false);
    for (std::string& text : written) text += text.empty() || text.ends_with('\n') ? "" : "\n";
    ASSERT_EQ(untangle(merger.take()), written);
  }
}

TEST(LineMerger, NeverMixesOrLosesTextWhenOwnersGiveWay) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    LineMerger merger(tag_of, random() % 40);
    Texts written = feed_randomly(merger, random, true);
    Texts printed = untangle(merger.take());
    for (std::string& text : written) std::erase(text, '\n');
    for (std::string& text : printed) std::erase(text, '\n');
    ASSERT_EQ(printed, written);
  }
}

TEST(LineMerger, PassesALoneSourcesBytesUnchangedAndAtOnce) {
  std::mt19937 random(3);
  LineMerger merger(nullptr, 0);
  for (int round = 0; round < 500; ++round) {
    std::string piece(random() % 300, '\0');
    for (char& byte : piece) byte = static_cast<char>(random());
    merger.add(3, piece);
    ASSERT_EQ(merger.take(), piece);
  }
}

}  // namespace
}  // namespace starling::launcher

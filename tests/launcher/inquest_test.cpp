// The orders of events that whole jobs reach only by chance.
#include "launcher/inquest.hpp"

#include <gtest/gtest.h>

namespace starling::launcher {
namespace {

using job::Standing;
using Action = Inquest::Conclusion::Action;

Standing blocked(std::uint64_t balance = 0) { return {.balance = balance, .state = Standing::State::blocked}; }

class TwoRanks : public testing::Test {
 protected:
  int question_after(const Standing& first, const Standing& second) {
    inquest.heard(0, first, "");
    inquest.heard(1, second, "");
    return inquest.take_question().value_or(0);
  }

  std::optional<Action> after_answer(int rank, int question, Standing standing) {
    standing.question = question;
    inquest.heard(rank, standing, "in MPI_Recv");
    const std::optional<Inquest::Conclusion> conclusion = inquest.take_conclusion();
    return conclusion ? std::optional(conclusion->action) : std::nullopt;
  }

  Layout layout{.hosts = {"here"}, .runs = {{.host = 0, .ranks = 2}}};
  Inquest inquest{2, layout};
};

TEST_F(TwoRanks, AreNotAskedWhileAFrameIsOnItsWay) {
  EXPECT_EQ(question_after(blocked(5), blocked()), 0);
  EXPECT_NE(question_after(blocked(5), blocked(-5)), 0);
}

TEST_F(TwoRanks, AreJudgedByTheirAnswersToTheLatestQuestionAlone) {
  const int first = question_after(blocked(), blocked());
  EXPECT_EQ(after_answer(0, first, blocked(9)), std::nullopt);
  EXPECT_EQ(after_answer(1, first, blocked()), std::nullopt);
  const int second = question_after(blocked(9), blocked(-9));
  EXPECT_EQ(after_answer(0, second, blocked(9)), std::nullopt);
  EXPECT_EQ(after_answer(1, first, blocked(-9)), std::nullopt);
  EXPECT_EQ(inquest.take_question(), std::nullopt);
  EXPECT_EQ(after_answer(1, second, blocked(-9)), std::nullopt);
  EXPECT_NE(inquest.take_question(), std::nullopt);
}

TEST_F(TwoRanks, AreAskedOnceMoreWhenTheirAnswersProveADeadlock) {
  inquest.ask();
  for (const std::optional<Action> action : {std::optional<Action>(), std::optional(Action::end_job)}) {
    const int question = inquest.take_question().value_or(0);
    EXPECT_EQ(after_answer(0, question, blocked()), std::nullopt);
    EXPECT_EQ(after_answer(1, question, blocked()), action);
  }
}

TEST_F(TwoRanks, AreWarnedOnceIfHelpMayCome) {
  Standing hopeful = blocked();
  hopeful.may_be_helped = 1;
  EXPECT_EQ(question_after(hopeful, hopeful), 0);
  hopeful.long_idle = 1;
  const int question = question_after(hopeful, hopeful);
  EXPECT_EQ(after_answer(0, question, hopeful), std::nullopt);
  EXPECT_EQ(after_answer(1, question, hopeful), Action::none);
  EXPECT_EQ(question_after(hopeful, hopeful), 0);
}

TEST_F(TwoRanks, OweAnswersOnlyWhileTheyAreInMpi) {
  EXPECT_TRUE(inquest.answered());
  inquest.initialized(0, 100);
  inquest.initialized(1, 101);
  inquest.ask();
  after_answer(0, inquest.take_question().value_or(0), {});
  EXPECT_FALSE(inquest.answered());
  inquest.heard(1, {.state = Standing::State::finished}, "");
  EXPECT_TRUE(inquest.answered());
  inquest.initialized(1, 102);
  EXPECT_FALSE(inquest.answered());
  inquest.exited(1);
  EXPECT_TRUE(inquest.answered());
}

TEST_F(TwoRanks, OneThatIsSlowToAnswerIsStillKnownToWait) {
  inquest.initialized(0, 100);
  inquest.initialized(1, 101);
  inquest.heard(0, blocked(), "");
  inquest.ask();
  EXPECT_NE(inquest.status().find("100 on here, waiting in MPI, but"), std::string::npos) << inquest.status();
  EXPECT_NE(inquest.status().find("101 on here, running"), std::string::npos) << inquest.status();
}

TEST_F(TwoRanks, OneThatHasFinishedCountsOnlyOnceItHasExited) {
  EXPECT_EQ(question_after(blocked(-3), {.balance = 3, .state = Standing::State::finished}), 0);
  inquest.exited(1);
  EXPECT_EQ(after_answer(0, inquest.take_question().value_or(0), blocked(-3)), std::nullopt);
  EXPECT_EQ(after_answer(0, inquest.take_question().value_or(0), blocked(-3)), Action::end_job);
}

}  // namespace
}  // namespace starling::launcher

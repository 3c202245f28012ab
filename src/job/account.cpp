#include "job/account.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "job/guests.hpp"

namespace starling::job {
namespace {

// Each stands before and after what it marks.
constexpr char rank_mark = '\1';
constexpr char detail_mark = '\2';

constexpr std::size_t most_ranges = 12;
constexpr std::size_t most_states_alike = 8;

/// Two ranks that wait for each other are easier to read about one by one.
constexpr std::size_t fewest_in_a_pattern = 3;

using Ranks = std::vector<int>;

/// With each marked part replaced by what `change` makes of it.
std::string rewrite(std::string_view text, char mark, auto change) {
  std::string result;
  while (!text.empty()) {
    result += base::take_field(text, mark);
    if (!text.empty()) result += change(base::take_field(text, mark));
  }
  return result;
}

std::string without_details(std::string_view account) {
  return rewrite(account, detail_mark, [](std::string_view) { return ""; });
}

/// With the ranks in it counted from this one, the shorter way round.
std::string as_pattern(std::string_view account, int rank, int job_size) {
  return rewrite(account, rank_mark, [&](std::string_view number) -> std::string {
    int distance = (base::parse_number<int>(number).value_or(0) % job_size - rank + job_size) % job_size;
    if (distance > job_size / 2) distance -= job_size;
    return distance == 0 ? "r" : base::format("r{:+}", distance);
  });
}

std::string as_ranges(const Ranks& ranks) {
  std::string text;
  std::size_t ranges = 0;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (++ranges > most_ranges)
      return base::format("{} and {} more", text, base::grouped(static_cast<std::int64_t>(ranks.size() - first)));
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += base::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += base::format("-{}", ranks[last]);
  }
  return text;
}

struct State {
  Ranks ranks;
  std::string account;
  bool pattern = false;
};

std::vector<State> states_of(const std::map<int, std::string>& accounts, int job_size) {
  std::map<std::string, Ranks> alike;
  for (const auto& [rank, account] : accounts) alike[without_details(account)].push_back(rank);

  std::vector<State> states;
  std::map<std::string, Ranks> patterns;
  for (const auto& [gist, ranks] : alike) {
    if (ranks.size() == 1) {
      patterns[as_pattern(gist, ranks.front(), job_size)].push_back(ranks.front());
      continue;
    }
    const std::string& first = accounts.at(ranks.front());
    const bool same = std::ranges::all_of(ranks, [&](int rank) { return accounts.at(rank) == first; });
    states.push_back({ranks, same ? first : gist});
  }
  for (auto& [pattern, ranks] : patterns) {
    std::ranges::sort(ranks);
    if (ranks.size() >= fewest_in_a_pattern) {
      states.push_back({ranks, pattern, true});
    } else {
      for (const int rank : ranks) states.push_back({{rank}, accounts.at(rank)});
    }
  }
  std::ranges::sort(states, {}, [](const State& state) { return state.ranks.front(); });
  return states;
}

std::string as_lines(const State& state) {
  std::string lines = base::format("  rank{} {}{}: ", state.ranks.size() > 1 ? "s" : "", as_ranges(state.ranks),
                                   state.pattern ? " (each as r)" : "");
  for (const char letter : plain(state.account)) letter == '\n' ? lines += "\n      " : lines += letter;
  return lines + '\n';
}

}  // namespace

std::string mention(Process process) {
  if (is_guest(process)) return base::format("rank {} of another job", passport_of(process).name.rank);
  return base::format("rank {0}{1}{0}", rank_mark, static_cast<int>(process));
}

std::string as_detail(std::string_view text) { return base::format("{0}{1}{0}", detail_mark, text); }

std::string plain(std::string_view account) {
  std::string text(account);
  std::erase_if(text, [](char letter) { return letter == rank_mark || letter == detail_mark; });
  return text;
}

std::string fold(const std::map<int, std::string>& accounts_by_rank, int job_size) {
  struct Opening {
    std::size_t states = 0;
    Ranks left_out;
  };
  std::map<std::string, Opening> openings;
  std::string lines;
  for (const State& state : states_of(accounts_by_rank, job_size)) {
    const std::string gist = without_details(state.account);
    Opening& opening = openings[gist.substr(0, gist.find(','))];
    if (++opening.states <= most_states_alike) {
      lines += as_lines(state);
    } else {
      opening.left_out.insert(opening.left_out.end(), state.ranks.begin(), state.ranks.end());
    }
  }
  for (auto& [words, opening] : openings) {
    std::ranges::sort(opening.left_out);
    if (!opening.left_out.empty()) lines += as_lines({opening.left_out, words + ", likewise"});
  }
  return lines;
}

}  // namespace starling::job

#include "transport/fallback.hpp"

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/host_name.hpp"

namespace starling::transport {

std::string choice_of(job::Process process) {
  const std::vector<std::byte> card = job::look_up(process);
  const std::size_t length = card.empty() ? 0 : std::to_integer<std::size_t>(card.back());
  if (length == 0 || length >= card.size()) return "has another release of Starling";
  return base::printable({reinterpret_cast<const char*>(&card.back()) - length, length});
}

void publish_card(std::span<const std::byte> card, std::string_view network, std::string_view cause) {
  std::string sentence = base::format("on {} uses {}", base::host_name(), network);
  if (!cause.empty()) sentence += base::format(" [{}]", cause);
  const std::size_t room = std::min<std::size_t>(job::largest_card - card.size() - 1, 255);
  if (sentence.size() > room) sentence.replace(room - 4, std::string::npos, "...]");

  std::vector<std::byte> whole(card.begin(), card.end());
  for (const char letter : sentence) whole.push_back(static_cast<std::byte>(letter));
  whole.push_back(static_cast<std::byte>(sentence.size()));
  job::publish(whole);
}

void report_disagreement(job::Process other) {
  const int own = job::current().rank;
  fail(ErrorClass::other,
       "rank {} {}, but rank {} {}. All hosts must have the same network, release of Starling and byte order. "
       "FI_PROVIDER chooses one provider for all, and STARLING_FABRIC=off has all use TCP",
       own, choice_of(job::Process{own}), static_cast<int>(other), choice_of(other));
}

void warn_of_fallback_to_tcp(const job::Job& job, std::string_view cause) {
  if (job.rank != 0) return;
  const std::string warning = base::format(
      "starling: {} has a fabric device, but this job uses TCP, which is much slower: {}. If that is intended, set "
      "STARLING_FABRIC=off\n",
      base::host_name(), cause);
  std::fputs(warning.c_str(), stderr);
}

}  // namespace starling::transport

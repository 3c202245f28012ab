#include "cli/doctor/link_measurement.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include "base/clock.hpp"
#include "base/system_file.hpp"
#include "comm/world.hpp"
#include "pt2pt/operations.hpp"
#include "transport/address.hpp"
#include "transport/tcp/socket.hpp"

namespace starling::cli::doctor {
namespace {

using Word = std::uint64_t;

constexpr int most_pings = 500;
constexpr int least_pings = 5;
constexpr double ping_seconds = 0.05;

/// Messages grow from the shortest length to the longest, unless one takes so long that the link must be slow.
constexpr std::size_t shortest_words = 4096 / sizeof(Word);
constexpr std::size_t longest_words = (4 << 20) / sizeof(Word);
constexpr double slow_transfer_seconds = 0.1;

/// The last length is repeated this often, or for this long.
constexpr int most_transfers = 8;
constexpr double transfer_seconds = 0.25;

/// A process that has waited for a CPU for more than this share of a test does not trust its times.
constexpr double contended_share = 0.1;

double seconds_since(base::Clock::time_point start) {
  return std::chrono::duration<double>(base::Clock::now() - start).count();
}

/// The time for which this thread has been ready to run but has not run. It is zero if the kernel does not count it.
double seconds_in_run_queue() {
  const std::string text = base::read_system_file("/proc/thread-self/schedstat");
  std::string_view fields = text;
  base::take_field(fields, ' ');
  return static_cast<double>(base::parse_number<std::uint64_t>(base::take_field(fields, ' ')).value_or(0)) * 1e-9;
}

/// A probe has one peer, so any connected IP socket that it has leads there, be it Starling's or a provider's.
std::string interface_of_connection() {
  constexpr int most_descriptors = 256;
  const std::vector<transport::NetworkInterface> interfaces = transport::list_interfaces();
  for (int socket = STDERR_FILENO + 1; socket < most_descriptors; ++socket) {
    if (transport::tcp::remote_address(socket).port == 0) continue;
    const auto found = std::ranges::find(interfaces, transport::tcp::local_address(socket).address,
                                         &transport::NetworkInterface::address);
    if (found != interfaces.end()) return found->name;
  }
  return "";
}

/// Words differ by place and by message, so data that is misplaced or stale is noticed too.
Word word_at(Word message, std::size_t index) { return ((message << 32) + index + 1) * 0x9e37'79b9'7f4a'7c15; }

class LinkTest {
 public:
  explicit LinkTest(int peer) : peer_(peer), leads_(comm::world().rank() < peer) {}

  Measurement run(const std::function<void(const Measurement&)>& on_short_messages) && {
    // The first exchange makes the connection, and so is not timed. Both ends send, so that each learns
    // for itself why it cannot reach the other, and need not wait for the timeout.
    send_word(0);
    receive_word();
    result_.interface = interface_of_connection();

    // The two kinds of message are watched apart, since contention during the short test would vanish in the sum.
    watch_contention([&] {
      for (const bool own_turn : {leads_, !leads_}) own_turn ? time_pings() : echo_pings();
    });
    on_short_messages(result_);
    data_.resize(longest_words);
    watch_contention([&] {
      for (const bool own_turn : {leads_, !leads_}) own_turn ? time_transfers() : check_transfers();
    });
    return result_;
  }

 private:
  void watch_contention(const std::function<void()>& work) {
    const double waited = seconds_in_run_queue();
    const auto start = base::Clock::now();
    work();
    result_.contended |= seconds_in_run_queue() - waited > contended_share * seconds_since(start);
  }

  void send(std::span<const Word> words) const {
    pt2pt::send(comm::world(), Buffer::of_values(words), peer_, {0}, pt2pt::SendMode::standard);
  }

  void receive(std::span<Word> words) const {
    const request::Outcome outcome = pt2pt::receive(comm::world(), Buffer::of_values(words), peer_, 0);
    if (outcome.error) throw base::Error(*outcome.error);
  }

  void send_word(Word word) const { send({&word, 1}); }

  Word receive_word() const {
    Word word = 0;
    receive({&word, 1});
    return word;
  }

  void time_pings() {
    result_.latency = std::numeric_limits<double>::max();
    const auto first = base::Clock::now();
    for (int ping = 0; ping < least_pings || (ping < most_pings && seconds_since(first) < ping_seconds); ++ping) {
      const auto start = base::Clock::now();
      send_word(word_at(0, ping));
      result_.wrong_words += receive_word() != word_at(0, ping) ? 1 : 0;
      result_.latency = std::min(result_.latency, seconds_since(start) / 2);
    }
    send_word(0);
  }

  void echo_pings() const {
    while (const Word word = receive_word()) send_word(word);
  }

  /// Returns the seconds that the transfer took. The peer says when it is ready, so its checking is not timed.
  double transfer(std::size_t words) {
    ++messages_;
    for (std::size_t index = 0; index < words; ++index) data_[index] = word_at(messages_, index);
    send_word(words);
    receive_word();
    const auto start = base::Clock::now();
    send({data_.data(), words});
    receive_word();
    return seconds_since(start);
  }

  /// Only the last length counts, because a traffic shaper lets short bursts through at full speed.
  void time_transfers() {
    std::size_t words = shortest_words;
    double best = transfer(words);
    while (words < longest_words) {
      // One slow transfer may be chance, so it takes a second to stop the growth.
      if (best > slow_transfer_seconds) best = std::min(best, transfer(words));
      if (best > slow_transfer_seconds) break;
      words *= 4;
      best = transfer(words);
    }
    const auto start = base::Clock::now();
    for (int count = 0; count < most_transfers && seconds_since(start) < transfer_seconds; ++count) {
      best = std::min(best, transfer(words));
    }
    send_word(0);
    result_.bandwidth = static_cast<double>(words * sizeof(Word)) / best;
  }

  void check_transfers() {
    while (const Word words = receive_word()) {
      if (words > data_.size()) fail(ErrorClass::other, "the length of a message arrived wrong");
      ++messages_;
      send_word(0);
      receive({data_.data(), words});
      send_word(0);
      for (std::size_t index = 0; index < words; ++index) {
        result_.wrong_words += data_[index] != word_at(messages_, index) ? 1 : 0;
      }
    }
  }

  int peer_;
  bool leads_;
  Word messages_ = 0;
  std::vector<Word> data_;
  Measurement result_;
};

}  // namespace

Measurement test_link(int peer, const std::function<void(const Measurement&)>& on_short_messages) {
  return LinkTest(peer).run(on_short_messages);
}

}  // namespace starling::cli::doctor

// One-sided frames, with the strips that stand in for a target's datatype: at a target, and as answers to an origin.
#include "engine.hpp"
#include "message/progress.hpp"
#include "rma/channel.hpp"
#include "rma/server.hpp"

namespace starling::fuzz {
namespace {

using rma::Verb;

/// Two ranges of it are attached, and no frame may change the rest.
constexpr Bytes window_size = 4096;
constexpr std::array<rma::Range, 2> attached{{{64, 936}, {1024, 3000}}};

struct Issue {
  std::uint16_t size;
  std::uint8_t verb;
  std::uint8_t options;  ///< A bit each for gaps at the target, gaps at the origin, a lock and a confirmation.
};

class FuzzedWindow {
 public:
  explicit FuzzedWindow(bool dynamic) : channel_(engine_.scope(), 1, dynamic) {
    for (const auto [offset, size] : attached) memory_.attach(reinterpret_cast<void*>(offset), size);
    current = this;
    message::serve_one_sided([](const transport::Frame& frame) { current->hear(frame); });
  }
  FuzzedWindow(const FuzzedWindow&) = delete;
  ~FuzzedWindow() {
    engine_.end_receives();
    for (const auto [offset, size] : attached) std::memset(&bytes_[offset], 0, size);
    require(all_are({}, bytes_));
  }

  bool play(Input input) {
    return engine_.play(input, [this](int /*own*/, Input& rest) { issue(rest.take<Issue>()); });
  }

 private:
  static inline FuzzedWindow* current = nullptr;

  struct alignas(rma::Gate) GateRoom {
    rma::Gate gate{2};
    std::uint64_t waiting;
  };

  void hear(const transport::Frame& frame) {
    auto heading = std::bit_cast<rma::Heading>(frame.header);
    heading.sender = 1;
    const bool for_origin = heading.verb == Verb::answer || heading.verb == Verb::refusal;
    for_origin ? channel_.hear(heading, frame.payload) : server_.serve(heading, frame.payload);
  }

  void issue(Issue wish) {
    Engine::Operation& operation = engine_.operations.emplace_back();
    const Bytes size = 1 + wish.size % 512;
    Buffer target = operation.buffers.emplace_back(size, wish.options & 1).get();
    target.address = 0;
    rma::Access access{static_cast<Verb>(wish.verb % 4), target};
    if (access.verb != Verb::get) access.data = operation.buffers.emplace_back(size, wish.options & 2).get();
    if (rma::fetches(access.verb)) access.result = operation.buffers.emplace_back(size, wish.options & 2).get();
    const auto claim = wish.options & 4 ? std::optional(rma::Claim::Kind::shared) : std::nullopt;
    operation.request = channel_.issue(engine_.scope(), access, claim);
    if (wish.options & 8) channel_.unlock();
  }

  std::vector<std::byte> bytes_ = std::vector<std::byte>(window_size);
  Engine engine_;
  rma::Memory memory_{bytes_.data(), 0};
  GateRoom room_;
  rma::Server server_{engine_.scope(), memory_, room_.gate};
  rma::Channel channel_;
};

bool run_one_sided(std::string_view bytes) {
  Input input(bytes);
  return FuzzedWindow(input.take<std::uint8_t>() % 2 == 1).play(input);
}

Seeds one_sided_seeds() {
  using rma::Strip;
  const auto frame = [](Verb verb, std::uint32_t strips, const std::string& payload, auto... detail) {
    const datatype::Element integer{datatype::Family::c_integer, datatype::Format::int32, {}, 4};
    const rma::Heading heading{0,       1,    strips,
                               integer, verb, static_cast<std::uint8_t>((0 + ... + static_cast<int>(detail)))};
    return frame_event(message::FrameKind::one_sided, message::to_header(heading), payload);
  };
  const auto issue = [](Verb verb, std::uint16_t size, std::uint8_t options) {
    return bytes_of(Event::first_own,
                    Issue{static_cast<std::uint16_t>(size - 1), static_cast<std::uint8_t>(verb), options});
  };
  const std::string strips = bytes_of(Strip{64, 0, 4, 1}, Strip{1024, -100, 4, 3});
  const std::string data(16, 'd');
  const std::string range = bytes_of(rma::Range{1024, 100});
  const std::string answer = frame(Verb::answer, 0, "");
  const message::Envelope long_put{.mark{}, .source = 1, .tag = static_cast<int>(rma::Tag::long_put)};
  return {
      '\0' + frame(Verb::put, 2, strips + data) + frame(Verb::get, 2, strips) + frame(Verb::check, 2, strips),
      '\0' + frame(Verb::accumulate, 2, strips + data, rma::Operator::sum) +
          frame(Verb::get_accumulate, 2, strips + data, rma::Operator::max) +
          frame(Verb::compare_and_swap, 1, bytes_of(Strip{64, 0, 4, 1}, 1, 0), rma::Operator::replace),
      '\0' + frame(Verb::lock, 0, "") + frame(Verb::long_get, 0, range) + frame(Verb::long_put, 0, range) +
          frame_event(message::FrameKind::eager, message::to_header(long_put), data) + frame(Verb::ping, 0, "") +
          frame(Verb::unlock, 0, "") + frame(Verb::wake, 0, ""),
      '\0' + issue(Verb::get, 16, 4 | 2) + answer + frame(Verb::answer, 0, data) + issue(Verb::put, 500, 8) + answer,
      '\1' + issue(Verb::get_accumulate, 100, 1) + frame(Verb::refusal, 0, "", Verb::check) + answer,
  };
}

const Registration one_sided_harness({"one_sided_frames", run_one_sided, one_sided_seeds});

}  // namespace
}  // namespace starling::fuzz

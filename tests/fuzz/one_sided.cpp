// One-sided frames, with the iovecs that stand in for a target's datatype: at a target, and as replies to an origin.
#include "engine.hpp"
#include "progress/engine.hpp"
#include "pt2pt/engine.hpp"
#include "rma/origin_channel.hpp"
#include "rma/server.hpp"

namespace starling::fuzz {
namespace {

using rma::Opcode;

/// Two ranges of the window are attached, and no frame may change the rest.
constexpr Bytes window_size = 4096;
constexpr std::array<rma::WindowRange, 2> attached{{{64, 936}, {1024, 3000}}};

struct IssueCommand {
  std::uint16_t size;
  std::uint8_t opcode;
  std::uint8_t options;  ///< A bit each for gaps at the target, gaps at the origin, a lock and a confirmation.
};

class FuzzedWindow final : private pt2pt::ActiveMessageHandler {
 public:
  FuzzedWindow(bool dynamic, bool atomic_instructions)
      : control_(*new(&storage_) rma::RegionControl{{atomic_instructions ? 8U : 0U, true}, {}, false, {}, {2, 0}}),
        channel_(engine_.comm(), 1, dynamic, errors_) {
    for (const auto [offset, size] : attached) memory_.attach(reinterpret_cast<void*>(offset), size);
    pt2pt::engine().attach(*this);
  }
  FuzzedWindow(const FuzzedWindow&) = delete;
  ~FuzzedWindow() {
    engine_.end_receives();
    for (const auto [offset, size] : attached) std::memset(&bytes_[offset], 0, size);
    require(all_are({}, bytes_));
  }

  bool play(Input input) {
    return engine_.play(input, [this](int /*own*/, Input& rest) { issue(rest.take<IssueCommand>()); });
  }

 private:
  void on_active_message(const transport::Frame& frame) override {
    auto header = std::bit_cast<rma::RmaHeader>(frame.header);
    header.sender = 1;
    const bool for_origin = header.opcode == Opcode::reply || header.opcode == Opcode::refusal;
    for_origin ? channel_.handle_frame(header, frame.payload) : server_.serve(header, frame.payload);
  }

  void issue(IssueCommand command) {
    Engine::Operation& operation = engine_.operations.emplace_back();
    const Bytes size = 1 + command.size % 512;
    Buffer target = operation.buffers.emplace_back(size, command.options & 1).get();
    target.address = 0;
    rma::RmaAccess access{static_cast<Opcode>(command.opcode % 4), target};
    if (access.opcode != Opcode::get) access.data = operation.buffers.emplace_back(size, command.options & 2).get();
    if (rma::fetches(access.opcode)) access.result = operation.buffers.emplace_back(size, command.options & 2).get();
    const auto lock_mode = command.options & 4 ? std::optional(rma::LockMode::shared) : std::nullopt;
    operation.request = channel_.issue(engine_.comm(), access, lock_mode);
    if (command.options & 8) channel_.unlock();
  }

  std::vector<std::byte> bytes_ = std::vector<std::byte>(window_size);
  rma::AccessErrors errors_;
  Engine engine_;
  alignas(rma::RegionControl) std::array<std::byte, 2 * sizeof(rma::RegionControl)> storage_;
  rma::RegionControl& control_;
  rma::ExposedMemory memory_{0, control_.attachments};
  rma::Server server_{
      engine_.comm(), {.control = &control_, .remote_base = reinterpret_cast<std::uintptr_t>(bytes_.data())}, memory_};
  rma::OriginChannel channel_;
};

bool run_one_sided(std::string_view bytes) {
  Input input(bytes);
  const auto options = input.take<std::uint8_t>();
  return FuzzedWindow((options & 1) != 0, (options & 2) != 0).play(input);
}

Seeds one_sided_seeds() {
  using rma::StridedIovec;
  const auto frame = [](Opcode opcode, std::uint32_t iovecs, const std::string& payload, auto... detail) {
    const datatype::Element integer{datatype::TypeFamily::c_integer, datatype::Format::int32, {}, 4};
    const rma::RmaHeader header{0,       1,      iovecs,
                                integer, opcode, static_cast<std::uint8_t>((0 + ... + static_cast<int>(detail)))};
    return frame_event(pt2pt::FrameKind::active_message, pt2pt::to_header(header), payload);
  };
  const auto issue = [](Opcode opcode, std::uint16_t size, std::uint8_t options) {
    return bytes_of(Event::first_own,
                    IssueCommand{static_cast<std::uint16_t>(size - 1), static_cast<std::uint8_t>(opcode), options});
  };
  const std::string iovecs = bytes_of(StridedIovec{64, 0, 4, 1}, StridedIovec{1024, -100, 4, 3});
  const std::string data(16, 'd');
  const std::string range = bytes_of(rma::WindowRange{1024, 100});
  const std::string reply = frame(Opcode::reply, 0, "");
  const pt2pt::Envelope long_put{.flags{}, .source = 1, .tag = static_cast<int>(rma::WindowTag::long_put)};
  return {
      '\0' + frame(Opcode::put, 2, iovecs + data) + frame(Opcode::get, 2, iovecs) + frame(Opcode::check, 2, iovecs),
      '\0' + frame(Opcode::accumulate, 2, iovecs + data, rma::Operator::sum) +
          frame(Opcode::get_accumulate, 2, iovecs + data, rma::Operator::max) +
          frame(Opcode::compare_and_swap, 1, bytes_of(StridedIovec{64, 0, 4, 1}, 1, 0), rma::Operator::replace),
      '\2' + frame(Opcode::get_accumulate, 2, iovecs + data, rma::Operator::sum) +
          frame(Opcode::compare_and_swap, 1, bytes_of(StridedIovec{64, 0, 4, 1}, 1, 0), rma::Operator::replace),
      '\0' + frame(Opcode::lock, 0, "") + frame(Opcode::long_get, 0, range) + frame(Opcode::long_put, 0, range) +
          frame_event(pt2pt::FrameKind::eager, pt2pt::to_header(long_put), data) + frame(Opcode::ping, 0, "") +
          frame(Opcode::unlock, 0, "") + frame(Opcode::wake, 0, ""),
      '\0' + issue(Opcode::get, 16, 4 | 2) + reply + frame(Opcode::reply, 0, data) + issue(Opcode::put, 500, 8) + reply,
      '\1' + issue(Opcode::get_accumulate, 100, 1) + frame(Opcode::refusal, 0, "", Opcode::check) + reply,
  };
}

const Registration one_sided_harness({"one_sided_frames", run_one_sided, one_sided_seeds});

}  // namespace
}  // namespace starling::fuzz

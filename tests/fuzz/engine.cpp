#include "engine.hpp"

#include <cstdlib>
#include <deque>
#include <set>

#include "datatype/constructors.hpp"
#include "progress/engine.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"
#include "transport/fabric/open.hpp"

namespace starling::fuzz {
namespace {

constexpr job::Process other_rank{1};
constexpr int most_events = 24;
constexpr Bytes guard_size = 64;
constexpr std::byte untouched{0xa5};

class MockNetwork final : public transport::Network, public transport::Link {
 public:
  MockNetwork() : Link({.eager = frame_capacity, .fragment = 256}) {}

  /// False if the frame is refused, which ends a real job.
  bool deliver(const transport::Frame& frame) {
    try {
      handler_(frame);
      return true;
    } catch (const base::Error&) {
      return false;
    }
  }

  /// The source is read only now, as late as a real network might read it.
  void end_write(bool succeeded) {
    if (writes.empty()) return;
    const auto [from, observer] = writes.front();
    writes.pop_front();
    payload_.assign(from.begin(), from.end());
    observer->write_ended(succeeded);
  }

  /// The buffer is written only now, as late as a real network might write it.
  void end_read(bool succeeded) {
    if (reads.empty()) return;
    const auto [to, observer] = reads.front();
    reads.pop_front();
    std::ranges::fill(to, std::byte{1});
    observer->read_ended(succeeded);
  }

  bool blocked = false;
  std::deque<std::pair<std::span<std::byte>, transport::ReadObserver*>> reads;
  std::deque<std::pair<std::span<const std::byte>, transport::WriteObserver*>> writes;

 private:
  [[nodiscard]] std::string name() const override { return "mock"; }
  Link& link_to(job::Process /*process*/) override { return *this; }
  bool poll(Handler handle) override {
    handler_ = handle;
    return false;
  }
  std::optional<Sleep> prepare_to_sleep() override { return std::nullopt; }
  std::optional<job::Process> silent_peer() override { return std::nullopt; }
  bool quiesce() override { return true; }

  std::byte* reserve(std::uint32_t size) override {
    require(size <= frame_capacity);
    payload_ = std::vector<std::byte>(std::max(size, 1U));
    return blocked ? nullptr : payload_.data();
  }
  void commit(transport::FrameKind /*kind*/, const transport::FrameHeader& /*header*/, std::uint32_t size) override {
    require(!blocked && size <= payload_.size());
  }
  void push() override {}
  [[nodiscard]] bool has_unsent_frames() const override { return false; }
  std::unique_ptr<transport::MemoryRegistration> register_memory(std::span<std::byte> /*memory*/) override {
    return std::make_unique<transport::MemoryRegistration>(transport::RemoteMemory{});
  }
  void write(std::span<const std::byte> from, transport::RemoteMemory /*to*/,
             transport::WriteObserver& observer) override {
    writes.emplace_back(from, &observer);
  }
  std::unique_ptr<transport::MemoryRegistration> register_for_reading(std::span<const std::byte> memory) override {
    if (memory.size() % 2 == 1) return nullptr;
    return std::make_unique<transport::MemoryRegistration>(transport::RemoteMemory{});
  }
  void read(transport::RemoteMemory /*from*/, std::span<std::byte> to, transport::ReadObserver& observer) override {
    reads.emplace_back(to, &observer);
  }

  Handler handler_ = nullptr;
  std::vector<std::byte> payload_;
};

MockNetwork* network = nullptr;

struct Pair final : pt2pt::PointToPointComm {
  Pair() : PointToPointComm({}, 0, base::make<job::Group>(job::Process{0}, 2), {}, 0) {}
};

}  // namespace

std::string frame_event(pt2pt::FrameKind kind, const transport::FrameHeader& header, const std::string& payload) {
  return bytes_of(Event::frame, kind, header) + block_of(payload);
}

UserBuffer::UserBuffer(Bytes size, bool gapped) : memory_((gapped ? 2 : 1) * size + 2 * guard_size, untouched) {
  buffer_ = Buffer::of_bytes(&memory_[guard_size], size);
  if (!gapped) return;
  type_ = datatype::make_resized(datatype::byte_type(), 0, 2, datatype::CountForm::plain);
  type_->commit();
  buffer_.type = type_.get();
}

UserBuffer::~UserBuffer() {
  if (!type_) std::memset(&memory_[guard_size], std::to_integer<int>(untouched), buffer_.count);
  for (Bytes at = 0; type_ && at < buffer_.count; ++at) memory_[guard_size + 2 * at] = untouched;
  require(all_are(untouched, memory_));
}

Engine::Engine() {
  if (!progress::started()) {
    ::setenv("STARLING_TRANSPORT", "fabric", 1);
    job::Job job;
    job.size = 2;
    // Like the library's own engines, these last until the process exits.
    static auto* const progress_engine = new progress::ProgressEngine(job);
    [[maybe_unused]] static const auto* const message_engine = new pt2pt::MessageEngine(*progress_engine, job);
    progress::advance(progress::Effort::thorough);
  }
  comm_ = base::make<Pair>();
}

bool Engine::play(Input input, const std::function<void(int, Input&)>& act) {
  for (int events = 0; !input.empty() && events < most_events; ++events) {
    const auto event = input.take<Event>();
    if (event == Event::frame) {
      const auto kind = input.take<transport::FrameKind>();
      const auto header = input.take<transport::FrameHeader>();
      if (!network->deliver({other_rank, kind, header, input.take_block(frame_capacity)})) return false;
    }
    if (event == Event::poll) progress::advance();
    if (event == Event::block_link) network->blocked = !network->blocked;
    if (event == Event::end_write || event == Event::fail_write) network->end_write(event == Event::end_write);
    if (event == Event::end_read || event == Event::fail_read) network->end_read(event == Event::end_read);
    if (event >= Event::first_own) act(static_cast<int>(event) - static_cast<int>(Event::first_own), input);
    operations.remove_if([](const Operation& each) { return !each.request || each.request->complete(); });
  }
  return true;
}

void Engine::end_receives() {
  std::vector<pt2pt::MatchKey> posted;
  comm_->matcher().for_each_posted([&](const pt2pt::PostedReceive& receive) { posted.push_back(receive.key()); });
  for (const auto [source, tag] : posted) {
    const pt2pt::Envelope envelope{.flags{}, .source = std::max(source, 0), .tag = std::max(tag, 0)};
    require(network->deliver(
        {other_rank, static_cast<transport::FrameKind>(pt2pt::FrameKind::eager), pt2pt::to_header(envelope), {}}));
  }
}

Engine::~Engine() {
  end_receives();
  // A real job would end here. Instead, this releases the engine's reference to each unfinished transfer.
  pt2pt::Peer& peer = pt2pt::peer_of(other_rank);
  network->blocked = false;
  peer.outgoing().flush();  // This ends the eager sends, which are not among the peer's transfers.
  std::set<const request::Request*> unfinished;
  const auto note = [&](const request::Request& request) { unfinished.insert(&request); };
  peer.transfers().sends().for_each(note);
  peer.transfers().receives().for_each(note);
  for (const Operation& operation : operations) {
    const auto* transfer = dynamic_cast<const pt2pt::Transfer*>(operation.request.get());
    if (transfer && !transfer->complete()) note(*transfer);
  }
  for (const request::Request* request : unfinished) request->release();
  for (const Ref<pt2pt::Matcher>& matcher : pt2pt::engine().matchers().all()) {
    while (pt2pt::UnexpectedMessage* message = matcher->find_unexpected({pt2pt::any_source, pt2pt::any_tag}))
      matcher->take_unexpected(*message);
  }
  network->writes.clear();
  network->reads.clear();
  std::destroy_at(&peer);
  std::construct_at(&peer, progress::engine().transports(), other_rank, 8 * frame_capacity);
  progress::advance();
}

/// The linker's --wrap puts this in the place of transport::fabric::open.
std::unique_ptr<transport::Network>
open_mock_network(const job::Job& job, transport::fabric::FabricRequirements requirements) asm(
    "__wrap__ZN8starling9transport6fabric4openERKNS_3job3JobENS1_18FabricRequirementsE");

std::unique_ptr<transport::Network> open_mock_network(const job::Job& /*job*/,
                                                      transport::fabric::FabricRequirements /*requirements*/) {
  auto made = std::make_unique<MockNetwork>();
  network = made.get();
  return made;
}

}  // namespace starling::fuzz

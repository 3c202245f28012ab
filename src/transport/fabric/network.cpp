// The fabric transport: one endpoint, with receive buffers that any peer may fill.
#include <unistd.h>

#include <algorithm>

#include "job/network_namespace.hpp"
#include "transport/fabric/link_table.hpp"
#include "transport/fabric/offers.hpp"
#include "transport/fabric/open.hpp"
#include "transport/fabric/rma_endpoint.hpp"
#include "transport/fallback.hpp"

namespace starling::transport::fabric {
namespace {

/// A provider does not signal when it would accept an operation that it has refused, so a sleeper retries this often.
constexpr std::chrono::milliseconds retry_pause{1};

/// How often a sleeper with a CPU of its own polls a provider that cannot wake it. The kernel adds up to 50
/// microseconds.
constexpr std::chrono::microseconds short_polling_interval{100};

std::string describe(const Endpoint& endpoint) {
  if (is_software(endpoint.provider())) return std::string(endpoint.provider());
  return base::format("{} on {}", endpoint.provider(), endpoint.domain());
}

class Network final : public transport::Network {
 public:
  Network(const job::Job& job, Owned<fi_info> offer, PinningLimits limits);
  ~Network() override { context_.endpoint.stop(); }

  [[nodiscard]] const Card& card() const { return card_; }
  [[nodiscard]] bool is_over_sockets() const { return is_software(context_.endpoint.provider()); }

  [[nodiscard]] std::string name() const override { return base::format("fabric ({})", describe(context_.endpoint)); }
  Link& link_to(job::Process process) override { return links_[process]; }
  transport::RmaEndpoint* rma_endpoint() override { return rma_.is_usable() ? &rma_ : nullptr; }
  bool poll(Handler handle) override;
  std::optional<Sleep> prepare_to_sleep() override;
  bool quiesce() override;
  [[nodiscard]] std::optional<job::Process> silent_peer() override;

 private:
  void complete(const CompletionEntry& completion, Handler handle);
  [[noreturn]] void report_failed_injection(int error);
  void post_receives();
  void check_targets();
  bool resume_links();
  void read_completions();
  [[nodiscard]] bool is_time_to_quiesce() const {
    return context_.quiescing && base::Clock::now() >= quiesce_again_at_;
  }

  LinkContext context_;
  PacketPool receive_buffers_{context_.endpoint, OperationKind::receive};
  Card card_;
  Authenticator authenticator_;
  LinkTable links_;
  RmaEndpoint rma_;
  std::vector<Link*> resuming_;
  std::chrono::microseconds polling_interval_;

  // A sleeper finds these, and leaves them for the next poll.
  std::array<CompletionEntry, Endpoint::max_completions> completions_{};
  std::size_t unhandled_completions_ = 0;
  bool resumed_ = false;

  base::Clock::time_point quiesce_again_at_;
};

Network::Network(const job::Job& job, Owned<fi_info> offer, PinningLimits limits)
    : context_(job, std::move(offer), limits),
      card_{.secret = random_bytes(),
            .network_namespace = job::network_namespace_id(),
            .ip_address = context_.endpoint.ip_address().value_or(IpAddress{}),
            .reaches_device_memory = context_.endpoint.reaches_device_memory()},
      authenticator_(card_.secret, job.size),
      links_(context_, job.size),
      rma_(context_, links_, limits.exposed_bytes),
      polling_interval_(job.oversubscribed ? retry_pause : short_polling_interval) {
  context_.endpoint.provider().copy(card_.provider.data(), card_.provider.size());
  ::gethostname(card_.host.data(), card_.host.size());  // A truncated name will do.
  context_.endpoint.get_address(card_.address);
  post_receives();
}

void Network::post_receives() {
  while (receive_buffers_.spare() > 0) {
    PacketBuffer& buffer = receive_buffers_.take();
    const ssize_t result = context_.endpoint.receive(buffer.bytes, receive_buffers_.descriptor(), buffer);
    if (result == -FI_EAGAIN) return receive_buffers_.give_back(buffer);
    check(result, "post a receive");
  }
}

/// A software provider reports a failed write only to the sender, so the receiver has to check its buffer before the
/// provider makes progress. By now the CTS has left, so the check takes no time from the transfer.
void Network::check_targets() {
  for (const WriteTarget& target : context_.unchecked_targets) {
    if (!target.region.expired() && !context_.memory_check.allows(BufferAccess::write, target.memory)) {
      report_bad_buffer(BufferAccess::write, target.memory, target.writer);
    }
  }
  context_.unchecked_targets.clear();
}

void Network::read_completions() {
  const auto held = context_.endpoint.lock();
  check_targets();
  // Receive buffers are reposted here and not after each packet, so that reposting does not delay a reply.
  post_receives();
  context_.registrations.release_freed();
  if (unhandled_completions_ == 0) unhandled_completions_ = context_.endpoint.read_completions(completions_);
}

bool Network::poll(Handler handle) {
  read_completions();
  const std::size_t count = std::exchange(unhandled_completions_, 0);
  for (const CompletionEntry& completion : std::span(completions_).first(count)) complete(completion, handle);
  const bool resumed_earlier = std::exchange(resumed_, false);
  return resume_links() || resumed_earlier || count > 0 || is_time_to_quiesce();
}

void Network::complete(const CompletionEntry& completion, Handler handle) {
  OperationContext* const operation = completion.operation;
  if (!operation) {
    for (Link& link : links_) link.check_send_buffers();
    // In a job that tolerates failures, the launcher will say who has gone.
    if (!context_.quiescing && !job::tolerates_failures()) report_failed_injection(completion.error);
  } else if (operation->kind == OperationKind::one_sided) {
    rma_.complete(*operation, completion.error);
  } else if (operation->kind != OperationKind::receive) {
    operation->link->complete(*operation, completion.error);
  } else {
    // A failed receive (too long or cut off) has no known sender, and may be from outside the job. It counts as empty.
    auto& buffer = static_cast<PacketBuffer&>(*operation);
    const auto bytes = buffer.bytes.first(std::min(completion.size, buffer.bytes.size()));
    if (const std::optional<Packet> packet = authenticator_.authenticate(bytes)) {
      link_to(packet->frame.sender).receive(*packet, handle);
    }
    receive_buffers_.give_back(buffer);
  }
}

/// libfabric does not say where an injected packet was going. But the first to a peer is the likeliest to fail.
void Network::report_failed_injection(int error) {
  constexpr int most_named = 4;
  std::string suspects;
  for (int count = 0; const Link& link : links_) {
    if (!link.is_unanswered() || ++count > most_named) continue;
    suspects += (suspects.empty() ? ". There has been no answer from " : ", ") + link.describe_peer();
  }
  fail(ErrorClass::other, "cannot send over the fabric, to a rank that libfabric does not name: {}{}",
       library().describe(error), suspects);
}

bool Network::resume_links() {
  bool any = rma_.is_stalled() && rma_.resume();
  if (const auto held = context_.endpoint.lock(); !context_.stalled.empty()) resuming_.swap(context_.stalled);
  for (Link* link : resuming_) any |= link->resume();
  resuming_.clear();
  return any;
}

std::optional<Network::Sleep> Network::prepare_to_sleep() {
  read_completions();
  resumed_ |= resume_links();
  if (unhandled_completions_ > 0 || resumed_ || is_time_to_quiesce()) return std::nullopt;
  const auto held = context_.endpoint.lock();
  std::optional<Sleep> sleep = context_.endpoint.prepare_to_sleep(polling_interval_);
  if (sleep && !sleep->limit &&
      (!context_.stalled.empty() || rma_.is_stalled() || receive_buffers_.spare() > 0 || context_.quiescing)) {
    sleep->limit = retry_pause;
  }
  return sleep;
}

bool Network::quiesce() {
  context_.quiescing = true;
  quiesce_again_at_ = base::Clock::now() + std::chrono::seconds(1);  // Links may be waiting for a timeout.
  bool quiescent = true;
  for (Link& link : links_) quiescent &= link.quiesce();
  context_.quiescing = !quiescent;
  if (const auto held = context_.endpoint.lock(); quiescent) context_.registrations.clear();
  return quiescent;
}

std::optional<job::Process> Network::silent_peer() {
  const auto link = std::ranges::find_if(links_, &Link::is_unanswered);
  return link == links_.end() ? std::nullopt : std::optional(link->process());
}

}  // namespace

std::unique_ptr<transport::Network> open(const job::Job& job, FabricRequirements requirements) {
  const int ranks_on_host = job.hosts.neighbours(job::Process{job.rank})->size();
  const std::size_t pinnable = pinnable_host_bytes(ranks_on_host);
  const PinningLimits limits{.cached_bytes = may_cache_host_memory() ? pinnable : 0,
                             .readable_bytes = pinnable,
                             .exposed_bytes = exposable_host_bytes(ranks_on_host)};
  std::unique_ptr<Network> network;
  std::string failure;
  try {
    failure = open_best_offer(job, requirements, [&](Owned<fi_info> offer) {
      network = std::make_unique<Network>(job, std::move(offer), limits);
    });
  } catch (const base::Error& error) {
    throw UnavailableError(error.what());
  }
  if (network->is_over_sockets() && !requirements.single_host && !provider_is_named() && !is_switched_off() &&
      has_hardware()) {
    warn_of_fallback_to_tcp(job, failure.empty() ? "libfabric offers no provider for the device" : failure);
  }
  publish_card(std::as_bytes(std::span(&network->card(), 1)), network->name(), failure);
  return network;
}

std::string probe(FabricRequirements requirements) {
  const job::Job job;
  std::string opened;
  open_best_offer(job, requirements, [&](Owned<fi_info> offer) { opened = describe(Endpoint(std::move(offer))); });
  return opened;
}

}  // namespace starling::transport::fabric

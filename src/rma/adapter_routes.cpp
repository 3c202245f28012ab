#include "rma/adapter_routes.hpp"

#include <algorithm>

#include "job/rank_report.hpp"
#include "progress/engine.hpp"
#include "progress/wait_reasons.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

/// Each run of the target's memory is an operation of its own, while one frame carries thousands. So the adapters take
/// an access only if it has few runs, or if they have this many bytes on average. Both figures are modelled, on an
/// operation that costs the origin as much as a few hundred bytes of a frame do.
constexpr Bytes few_runs = 16;
constexpr Bytes shortest_mean_run = 512;

bool has_long_runs(const RmaAccess& access) {
  Bytes runs_left = std::max(few_runs, access.size() / shortest_mean_run);
  return for_each_run(access.target, access.size(), [&](WindowRange /*run*/) { return --runs_left >= 0; });
}

auto lock_network() { return base::Lock(progress::engine().transports().network_mutex()); }

bool is_on_node(job::Process process) {
  return progress::engine().transports().shared_memory().index_of(process).has_value();
}

void wait_for_adapter(job::Process process, auto condition) {
  progress::wait_until(
      [&] {
        const auto held = lock_network();
        return condition();
      },
      [&](progress::WaitReasons& reasons) { reasons.add("the adapter of " + job::format_rank(process)); });
}

}  // namespace

std::unique_ptr<AdapterRoutes> AdapterRoutes::open(pt2pt::PointToPointComm& comm, const WindowRegion& own,
                                                   AccessErrors& errors) {
  transport::RmaEndpoint* endpoint = progress::engine().transports().rma_endpoint();
  if (!endpoint) return nullptr;
  bool spans_hosts = false;
  for (int rank = 0; rank < comm.peer_group().size() && !spans_hosts; ++rank) {
    const job::Process process = comm.peer_group()[rank];
    spans_hosts = !job::is_connected_process(process) && !is_on_node(process);
  }
  if (!spans_hosts) return nullptr;

  auto routes = std::make_unique<AdapterRoutes>(*endpoint, comm, errors);
  const bool is_shared = static_cast<bool>(transport::shm::locate(own.base, own.size));
  const auto held = lock_network();
  routes->is_origin_ = endpoint->prepare();
  if (own.base && own.size > 0) {
    routes->registration_ = endpoint->expose({own.base, static_cast<std::size_t>(own.size)}, is_shared);
  }
  return routes;
}

AdapterRoutes::~AdapterRoutes() {
  const auto held = lock_network();
  routes_.clear();
  registration_.reset();
}

AdapterAnnouncement AdapterRoutes::announcement(bool wants_atomics) const {
  const auto held = lock_network();
  return {.region = registration_ ? registration_->remote : transport::RemoteMemory{},
          .exposed = registration_ != nullptr,
          .wants_atomics = wants_atomics,
          .can_do_atomics = is_origin_ && endpoint_.has_atomics()};
}

void AdapterRoutes::learn(std::span<const AdapterAnnouncement> announcements, std::span<WindowRegion> regions) {
  const auto ranks = static_cast<int>(regions.size());
  bool all_can_do_atomics = true;
  routes_.resize(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const bool in_this_job = !job::is_connected_process(process_of(rank));
    all_can_do_atomics &= in_this_job && announcements[rank].can_do_atomics != 0;
    if (is_origin_ && in_this_job && announcements[rank].exposed != 0)
      routes_[rank].region = announcements[rank].region;
  }
  bool any_on_node = false;
  for (int rank = 0; rank < ranks && all_can_do_atomics; ++rank) {
    regions[rank].uses_adapter_atomics = routes_[rank].region && announcements[rank].wants_atomics != 0;
    any_on_node |= regions[rank].uses_adapter_atomics && is_on_node(process_of(rank));
  }
  // An access within a host never waits for its target, and so must find the connection made.
  for (int rank = 0; rank < ranks && any_on_node; ++rank) {
    if (is_on_node(process_of(rank))) connect(rank);
  }
}

bool AdapterRoutes::suits(int rank, const RmaAccess& access) {
  if (!routes_[rank].region || access.device() || is_on_node(process_of(rank)) || !has_long_runs(access)) return false;
  const auto held = lock_network();
  return endpoint_.connect(process_of(rank));
}

void AdapterRoutes::connect(int rank) {
  wait_for_adapter(process_of(rank), [&] { return endpoint_.connect(process_of(rank)); });
}

Ref<request::Request> AdapterRoutes::issue(base::Object& owner, int rank, const RmaAccess& access) {
  Ref<request::Request> pending;
  bool is_backed_up = false;
  {
    const auto held = lock_network();
    auto& [region, channel] = routes_[rank];
    if (!channel) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only an exposed region is accessed.
      channel = std::make_unique<AdapterChannel>(endpoint_, rank, process_of(rank), *region, errors_);
      used_.push_back(channel.get());
    }
    pending = channel->issue(owner, access);
    is_backed_up = channel->is_backed_up();
  }
  // A long run of accesses must read its completions, or the accesses would only pile up.
  if (is_backed_up) progress::advance(progress::Effort::thorough);
  return pending;
}

void AdapterRoutes::complete(std::optional<int> rank, FlushCompletion completion) {
  for (std::size_t number = 0; !rank || number == 0; ++number) {
    AdapterChannel* channel = nullptr;
    AdapterChannel::AccessCount issued{};
    {
      const auto held = lock_network();
      channel = rank ? routes_[*rank].channel.get() : number < used_.size() ? used_[number] : nullptr;
      if (!channel) return;
      issued = channel->issued();
    }
    wait_for_adapter(channel->process(), [&] { return channel->reached(issued, completion); });
  }
}

}  // namespace starling::rma

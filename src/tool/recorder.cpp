#include "tool/recorder.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <new>

#include "base/host_name.hpp"
#include "base/own_code.hpp"
#include "job/job.hpp"
#include "progress/wait_timer.hpp"
#include "pt2pt/traffic.hpp"

namespace starling::tool::profile {
namespace {

using recording::host_time;

/// Beyond this, new call sites are told apart only by their procedures, for which the rest of the table has room.
constexpr std::size_t most_located_sites = recording::most_sites - 1024;

base::Frame caller_of(const base::CallSite& site) {
  if (!site.return_address) return base::frame_of(site);
  return base::exported_frame_at(reinterpret_cast<std::uintptr_t>(site.return_address) -
                                 1);  // This is within the call.
}

std::size_t events_offset() { return recording::events_offset(job::current().size); }

recording::Header& make_header(void* address, const Files& files, recording::ClockReading reading) {
  using recording::Header;
  return *new (address) Header{.identity = {.job = job::current().id},
                               .rank = job::current().rank,
                               .job_size = job::current().size,
                               .host = decltype(Header::host)(base::host_name().c_str()),
                               .program = decltype(Header::program)(program_invocation_name),
                               .profile_file = decltype(Header::profile_file)(files.profile),
                               .trace_file = decltype(Header::trace_file)(files.trace),
                               .first_reading = reading,
                               .last_reading = reading,
                               .sample_offset = reading.offset,
                               .samples = recording::SampleLog(host_time() + reading.offset)};
}

}  // namespace

template <typename Item>
std::span<Item> Recorder::items_at(std::size_t offset, std::size_t count) const {
  return {reinterpret_cast<Item*>(static_cast<std::byte*>(mapping_.address()) + offset), count};
}

Recorder::Recorder(const Files& files, std::size_t trace_share, recording::ClockReading reading)
    : file_(base::make_memory_file("starling-recording")),
      mapping_(file_, events_offset() + Tracer::most_events(trace_share) * sizeof(recording::Event)),
      header_(make_header(mapping_.address(), files, reading)),
      sites_(items_at<recording::Site>(recording::sites_offset, recording::most_sites)),
      sampler_(header_, sites_),
      traffic_(header_, items_at<recording::PeerTraffic>(recording::peers_offset, job::current().size)),
      tracer_(header_, items_at<recording::Event>(events_offset(), Tracer::most_events(trace_share)), trace_share) {}

void Recorder::open() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(open_, true)) set_running(true);
  header_.finalized = 0;
}

void Recorder::close() {
  const std::lock_guard lock(mutex_);
  open_ = false;
  set_running(false);
  header_.finalized = 1;
}

void Recorder::close_in_finalize() {
  const std::lock_guard lock(mutex_);
  const recording::Sample call = header_.current;
  open_ = false;
  set_running(false);
  if (call.in_call()) header_.current = {.activity = recording::Sample::Activity::working, .site = call.site};
}

void Recorder::set_paused(bool paused) {
  const std::lock_guard lock(mutex_);
  if (open_) set_running(!paused);
}

void Recorder::set_running(bool wanted) {
  if (running_.exchange(wanted) == wanted) return;
  pt2pt::Traffic::readers += wanted ? 1 : -1;
  progress::WaitTimer::readers += wanted ? 1 : -1;  // Then no wait bypasses the observer for long.
  WaitObserver::current = wanted ? this : nullptr;
  const Nanoseconds now = host_time();
  if (wanted) {
    traffic_.skip();
    sampler_.resume(now);
    header_.resumed = now;
  } else {
    traffic_.copy();
    sampler_.pause(now);
    header_.time += now - std::exchange(header_.resumed, 0);
  }
}

void Recorder::set_first_reading(recording::ClockReading reading) {
  const std::lock_guard lock(mutex_);
  header_.first_reading = header_.last_reading = reading;
}

void Recorder::set_finalized(recording::ClockReading last_reading) {
  const std::lock_guard lock(mutex_);
  header_.last_reading = last_reading;
  header_.finalized = 1;
}

void Recorder::set_written() {
  const std::lock_guard lock(mutex_);
  header_.identity.written = 1;
}

std::size_t Recorder::SiteHash::operator()(const base::CallSite& site) const {
  const std::hash<const void*> hash;
  return hash(site.procedure) + 31 * (hash(site.return_address) ^ hash(site.python));
}

SiteNumber Recorder::number_of(const base::CallSite& site) {
  const std::lock_guard lock(mutex_);
  const auto known = numbers_.find(site);
  return known != numbers_.end() ? known->second : numbers_[site] = add_site(site);
}

SiteNumber Recorder::add_site(const base::CallSite& site) {
  const base::Frame caller = header_.site_count < most_located_sites ? caller_of(site) : base::Frame{};
  const std::array<std::string, 3> text{site.procedure, base::location_of(caller), caller.function};
  const auto [place, is_new] = numbers_by_text_.try_emplace(text, static_cast<SiteNumber>(header_.site_count));
  if (is_new) {
    using recording::Site;
    sites_[header_.site_count] = {decltype(Site::procedure)(text[0]), decltype(Site::location)(text[1]),
                                  decltype(Site::function)(text[2]), decltype(Site::object)(caller.object),
                                  caller.offset};
    std::atomic_signal_fence(std::memory_order_release);  // The process may be killed between any two stores.
    ++header_.site_count;
  }
  return place->second;
}

void Recorder::enter(SiteNumber site, Nanoseconds start, bool nested) {
  const std::lock_guard lock(mutex_);
  if (running() && !nested) sampler_.enter(site, start);
}

void Recorder::leave(SiteNumber site, Nanoseconds start, bool nested) {
  const std::lock_guard lock(mutex_);
  if (!open_) return;
  const Nanoseconds end = host_time();
  recording::Site& totals = site_at(site);
  ++totals.calls;
  totals.time += end - start;
  tracer_.add_call(site, totals, start, end);
  if (nested) return;
  header_.time_in_mpi += end - start;
  sampler_.leave(end);
  if (running()) traffic_.copy_if_cheap(end);
}

void Recorder::count_bytes(SiteNumber site, Volume volume) {
  site_at(site).bytes += volume.size;
  site_at(site).device_bytes += volume.on_device;
}

void Recorder::start(const Operation& operation) {
  if (operation.receives && !operation.reads) return;
  const bool counts_reads = operation.read.size > 0 || (operation.reads && operation.receives);
  const Volume volume = counts_reads ? operation.read : operation.written;
  const std::lock_guard lock(mutex_);
  if (operation.destination != pt2pt::no_process) tracer_.add_send(operation, running());
  if (!running()) return;
  count_bytes(operation.site, volume);
  if (operation.communicates) ++header_.sizes[std::bit_width(static_cast<std::uint64_t>(volume.size))];
}

void Recorder::complete(const Operation& operation, const request::Status& status) {
  if (!operation.receives) return;
  const std::lock_guard lock(mutex_);
  if (operation.comm && status.source >= 0 && !status.cancelled) {
    const job::Process sender = operation.comm->peer_group()[status.source];
    tracer_.add_receive(operation, sender, status, running());
    sampler_.note_sender(sender);
  }
  if (!running() || operation.reads) return;
  count_bytes(operation.site, {status.size, std::min(status.size, operation.written.on_device)});
}

void Recorder::after_work() {
  const std::lock_guard lock(mutex_);
  sampler_.after_work(host_time());
}

void Recorder::after_idling(const progress::Waiter& waiter, bool may_sleep) {
  const Nanoseconds now = host_time();
  std::unique_lock lock(mutex_);
  if (!sampler_.wants_reason(now, may_sleep)) return;
  lock.unlock();  // An event's callback may call MPI while it holds a lock that the description needs.
  const Awaited awaited = awaited_by(waiter);
  lock.lock();
  sampler_.after_idling(now, awaited, may_sleep);
  if (may_sleep && running()) traffic_.copy_if_cheap(now);
}

}  // namespace starling::tool::profile

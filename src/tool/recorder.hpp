// Keeps this rank's recording (recording/layout.hpp) up to date. Any thread may call it, at any thread level.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "base/call_site.hpp"
#include "base/descriptor.hpp"
#include "base/mapping.hpp"
#include "progress/wait_observer.hpp"
#include "recording/layout.hpp"
#include "tool/profiled_call.hpp"
#include "tool/sampler.hpp"
#include "tool/tracer.hpp"
#include "tool/traffic_copier.hpp"

namespace starling::tool::profile {

/// Absolute paths, either of which may be empty.
struct Files {
  std::string profile;
  std::string trace;
};

/// A process has at most one. It is never destroyed, because a program may call MPI from its exit handlers.
class Recorder final : public progress::WaitObserver {
 public:
  static inline constinit std::atomic<Recorder*> current = nullptr;

  /// `trace_share` is how many bytes of the trace this rank may fill. The recorder is closed at first.
  Recorder(const Files& files, std::size_t trace_share, recording::ClockReading reading);

  [[nodiscard]] const base::Descriptor& file() const { return file_; }

  /// A recorder is open while the program is using MPI. It is running if it is open and not paused.
  void open();
  /// For the end of the last session.
  void close();
  /// For the start of MPI_Finalize. The rank counts as being in that call from now on.
  void close_in_finalize();
  void set_paused(bool paused);
  [[nodiscard]] bool running() const { return running_.load(std::memory_order_relaxed); }

  void set_first_reading(recording::ClockReading reading);
  /// For when every rank has reached MPI_Finalize.
  void set_finalized(recording::ClockReading last_reading);

  /// Tells whoever else holds the file that the job has written its own profile and trace.
  void set_written();

  SiteNumber number_of(const base::CallSite& site);

  void enter(SiteNumber site, Nanoseconds start, bool nested);
  void leave(SiteNumber site, Nanoseconds start, bool nested);
  void start(const Operation& operation);
  void complete(const Operation& operation, const request::Status& status);

  void after_work() override;
  void after_idling(const progress::Waiter& waiter, bool may_sleep) override;

 private:
  struct SiteHash {
    std::size_t operator()(const base::CallSite& site) const;
  };

  template <typename Item>
  [[nodiscard]] std::span<Item> items_at(std::size_t offset, std::size_t count) const;
  SiteNumber add_site(const base::CallSite& site);
  recording::Site& site_at(SiteNumber number) { return sites_[static_cast<std::size_t>(number)]; }
  void count_bytes(SiteNumber site, Volume volume);
  void set_running(bool wanted);

  std::mutex mutex_;  ///< Guards all below. It is locked before the peers' locks.
  base::Descriptor file_;
  base::Mapping mapping_;
  recording::Header& header_;
  std::span<recording::Site> sites_;
  Sampler sampler_;
  TrafficCopier traffic_;
  Tracer tracer_;
  std::unordered_map<base::CallSite, SiteNumber, SiteHash> numbers_;
  std::map<std::array<std::string, 3>, SiteNumber> numbers_by_text_;  ///< Sites without a location are shared.
  bool open_ = false;
  std::atomic<bool> running_ = false;
};

}  // namespace starling::tool::profile

// What a window needs in order to use a fabric's adapters: the registration of this rank's region, the other regions'
// keys, and an AdapterChannel for each target that has been accessed. These functions take the network's lock.
//
// Nothing orders an adapter's operation with respect to frames, and the standard asks for no order between puts and
// gets within an epoch. So the synchronisation calls keep the two ways apart: they complete the adapters' operations
// before they send anything, and no operation is posted before the target's lock has been granted.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pt2pt/communicator.hpp"
#include "rma/adapter_channel.hpp"
#include "rma/region.hpp"

namespace starling::rma {

/// What a rank tells the others when a window is made.
struct AdapterAnnouncement {
  transport::RemoteMemory region;
  std::uint16_t exposed = 0;  ///< Whether `region` is valid.
  std::uint16_t wants_atomics = 0;
  std::uint32_t can_do_atomics = 0;
};

class AdapterRoutes {
 public:
  /// Registers `own` if it can. Returns null unless this rank has a suitable fabric, and the window spans hosts.
  static std::unique_ptr<AdapterRoutes> open(pt2pt::PointToPointComm& comm, const WindowRegion& own,
                                             AccessErrors& errors);

  AdapterRoutes(transport::RmaEndpoint& endpoint, pt2pt::PointToPointComm& comm, AccessErrors& errors)
      : endpoint_(endpoint), comm_(comm), errors_(errors) {}
  AdapterRoutes(const AdapterRoutes&) = delete;
  AdapterRoutes& operator=(const AdapterRoutes&) = delete;
  ~AdapterRoutes();

  /// `wants_atomics` says that the window's hint suits atomics.
  [[nodiscard]] AdapterAnnouncement announcement(bool wants_atomics) const;

  /// Takes every rank's announcement, and marks the regions whose words only the adapters may update. If there are any,
  /// it waits for the other ranks of this host to do the same.
  void learn(std::span<const AdapterAnnouncement> announcements, std::span<WindowRegion> regions);

  /// Whether a put or a get to another host is best left to the adapters, and can be now.
  [[nodiscard]] bool suits(int rank, const RmaAccess& access);

  /// Waits until the adapter can reach a rank whose region is exposed.
  void connect(int rank);

  /// See AdapterChannel::issue.
  Ref<request::Request> issue(base::Object& owner, int rank, const RmaAccess& access);

  /// Waits for the accesses so far, to one target or to all.
  void complete(std::optional<int> rank, FlushCompletion completion);

 private:
  struct Route {
    std::optional<transport::RemoteMemory> region;
    std::unique_ptr<AdapterChannel> channel;
  };

  [[nodiscard]] job::Process process_of(int rank) const { return comm_.peer_group()[rank]; }

  transport::RmaEndpoint& endpoint_;
  pt2pt::PointToPointComm& comm_;
  AccessErrors& errors_;
  bool is_origin_ = false;
  std::unique_ptr<transport::MemoryRegistration> registration_;
  std::vector<Route> routes_;
  std::vector<AdapterChannel*> used_;
};

}  // namespace starling::rma

// The fabric, the domain, and the domain's address vector and completion queue.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_errno.h>

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "provider.hpp"
#include "wire.hpp"

namespace fabric_stand_in {

/// Each object derives from libfabric's structure, whose first member is its fid.
template <typename Object>
Object& object_of(fid* handle) {
  return *static_cast<Object*>(reinterpret_cast<typename Object::Handle*>(handle));
}

/// A table of functions in which `fill` sets those that the stand-in has. A call to any other crashes.
template <typename Table>
Table* table_of(auto fill) {
  static Table table = [&] {
    Table made{};
    made.size = sizeof made;
    fill(made);
    return made;
  }();
  return &table;
}

class Region;

struct Domain : fid_domain {
  using Handle = fid_domain;

  explicit Domain(const fi_info& info);

  [[nodiscard]] bool has_mr_mode(int bit) const { return (mr_mode & bit) != 0; }

  const Provider& provider;
  std::uint64_t capabilities;
  std::uint64_t mode;
  int mr_mode;
  std::size_t job;  ///< A hash of the provider's job variable.
  bool shares_receive_queue = variable("FI_OFI_RXM_USE_SRX") == "1";
  bool removal_closes_connections = provider.has_queue_for_each_peer && variable("FI_AV_REMOVE_CLEANUP") == "1";
  Wire wire;
  std::map<std::uint64_t, Region*> regions;  ///< By key.
  int children = 0;                          ///< The objects that must be closed before the domain.
};

/// Keeps a domain from closing.
class Child {
 public:
  explicit Child(Domain& its_domain) : domain(its_domain) { ++domain.children; }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { --domain.children; }

  Domain& domain;
};

/// What fi_getname gives. It is as long as efa's address, which is the longest.
struct Address {
  sockaddr_in wire;
  std::uint64_t job;
  std::array<char, 8> provider;
};

struct AddressVector : fid_av, Child {
  using Handle = fid_av;

  explicit AddressVector(Domain& its_domain);

  std::vector<fi_addr_t> wire_peers;  ///< The index is the application's fi_addr_t.
};

struct CompletionQueue : fid_cq, Child {
  using Handle = fid_cq;

  CompletionQueue(Domain& its_domain, fi_wait_obj its_wait_object);
  ~CompletionQueue();

  struct Entry {
    void* context;
    std::size_t size;
    int error;
    std::function<void()> on_read;  ///< The operation's resources are the provider's until its entry is read.
  };

  fi_wait_obj wait_object;
  int silent_descriptor = -1;
  std::deque<Entry> entries;
};

}  // namespace fabric_stand_in

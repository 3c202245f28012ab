// The memory that pending operations will write, so that two which would write the same byte are found.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "check/findings.hpp"
#include "datatype/buffer.hpp"

namespace starling::check {

/// For as long as this exists, the buffers are the call's. Making it reports any overlap: within a buffer, between two
/// of them, or with another reservation. Their datatypes must outlast it.
class Reservation {
 public:
  Reservation(std::span<const Buffer> buffers, const CallSite& site);
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation();

  struct Claim {
    Buffer buffer;
    std::uintptr_t end;  ///< Of the stretch of memory that holds it.
    const Reservation* owner;
    std::size_t index;  ///< Among its owner's buffers.
  };
  /// By the start of that stretch.
  using Claims = std::multimap<std::uintptr_t, Claim>;

 private:
  void report_clash(const Claim& own, const Claim& other, std::uintptr_t address) const;

  CallSite site_;
  std::vector<Claims::iterator> claims_;
};

}  // namespace starling::check

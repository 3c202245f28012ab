// Registered memory as the layers above the transport hold it.
#pragma once

#include <memory>
#include <span>

#include "transport/fabric/registrar.hpp"

namespace starling::transport::fabric {

/// What may still be registered for a use that lasts for any time, such as a send that waits for its receive.
struct PinningAllowance {
  [[nodiscard]] bool allows(std::size_t size) const { return regions > 0 && size <= bytes; }

  std::size_t bytes;
  int regions = 256;
};

class RegionRegistration : public MemoryRegistration {
 public:
  RegionRegistration(const std::byte* start, std::shared_ptr<MemoryRegion> region)
      : MemoryRegistration(region->name_of(start)), region_(std::move(region)) {}

 protected:
  [[nodiscard]] const MemoryRegion& region() const { return *region_; }

 private:
  std::shared_ptr<MemoryRegion> region_;
};

/// Make one under the endpoint's lock, which guards the allowance.
class CountedRegistration final : public RegionRegistration {
 public:
  CountedRegistration(std::span<const std::byte> memory, std::shared_ptr<MemoryRegion> region,
                      PinningAllowance& allowance)
      : RegionRegistration(memory.data(), std::move(region)), size_(memory.size()), allowance_(allowance) {
    allowance_.bytes -= size_;
    --allowance_.regions;
  }
  ~CountedRegistration() override {
    const auto held = region().lock();
    allowance_.bytes += size_;
    ++allowance_.regions;
  }

 private:
  std::size_t size_;
  PinningAllowance& allowance_;
};

}  // namespace starling::transport::fabric

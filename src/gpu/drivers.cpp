#include "gpu/drivers.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "base/shared_library.hpp"
#include "gpu/cuda/driver.hpp"

namespace starling::gpu {
namespace {

struct VendorRow {
  std::string_view name;
  const char* library;
  std::unique_ptr<Driver> (*make_driver)(const base::SharedLibrary& library);
};

/// In the order of Vendor.
constexpr auto vendors = std::to_array<VendorRow>({{"cuda", "libcuda.so.1", cuda::make_driver}});

/// The drivers are never destroyed. No lock guards them, since a library's constructor may call MPI while it holds the
/// dynamic linker's.
constinit std::array<std::atomic<Driver*>, vendors.size()> drivers{};
constinit std::atomic<std::uint64_t> loads_examined = 0;

bool has_driver(const std::atomic<Driver*>& driver) { return driver != nullptr; }

Driver& adopt(std::size_t vendor, const base::SharedLibrary& library) {
  std::unique_ptr<Driver> made = vendors[vendor].make_driver(library);
  Driver* earlier = nullptr;
  return drivers[vendor].compare_exchange_strong(earlier, made.get()) ? *made.release() : *earlier;
}

void look_for_drivers() {
  if (std::ranges::all_of(drivers, has_driver)) return;
  const std::uint64_t loads = LoadWatch::loads();
  if (loads == loads_examined) return;
  for (std::size_t vendor = 0; vendor < vendors.size(); ++vendor) {
    if (const auto library = base::SharedLibrary::if_loaded(vendors[vendor].library)) adopt(vendor, *library);
  }
  loads_examined = loads;
}

}  // namespace

std::string_view name_of(Vendor vendor) { return vendors[static_cast<std::size_t>(vendor)].name; }

void watch_for_drivers(const LoadWatch& watch) {
  // The end of the list is found first, so that a driver is either found now or comes after that end.
  const LoadWatch::End end = watch.permanent_end();
  look_for_drivers();
  if (std::ranges::none_of(drivers, has_driver)) LoadWatch::watch(end);
}

Location locate(std::uintptr_t address) {
  look_for_drivers();
  for (Driver* driver : drivers) {
    if (const Location location = driver ? driver->locate(address) : Location(); location.kind != MemoryKind::system) {
      return location;
    }
  }
  return {};
}

void drop_caches() {
  for (Driver* driver : drivers) {
    if (driver) driver->drop_caches();
  }
}

Driver* loaded_driver(Vendor vendor) {
  look_for_drivers();
  return drivers[static_cast<std::size_t>(vendor)];
}

Driver& load(Vendor vendor) {
  const auto index = static_cast<std::size_t>(vendor);
  Driver* driver = drivers[index];
  if (!driver) driver = &adopt(index, base::SharedLibrary(vendors[index].library));
  driver->require_complete();
  return *driver;
}

bool supports(Vendor vendor) try {
  load(vendor);
  return true;
} catch (const base::Error&) {
  return false;
}

}  // namespace starling::gpu

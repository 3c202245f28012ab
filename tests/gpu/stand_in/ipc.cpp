// Handles with which other processes map memory from cuMemAlloc.
//
// Freeing memory that another process has mapped is undefined by the driver's manual, but every cache of mappings does
// it, and the real driver keeps the old memory for the mapping. So does the stand-in.
#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "address_space.hpp"

namespace stand_in {
namespace {

static_assert(sizeof(SharedStorage) <= sizeof(IpcMemHandle));

/// The exporting process, the serial number of its storage, and the id of the context that opened the handle.
using ImportKey = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>;

struct Import {
  ImportKey key;
  int opens;
};

/// An entry stays behind if its context is destroyed, and is then never found again.
struct Imports {
  std::map<ImportKey, DevicePointer> addresses;
  std::map<std::uint64_t, Import> by_buffer_id;
};

DevicePointer open_import(const SharedStorage& shared, const Context& context) {
  Imports& imports = the<Imports>();
  const ImportKey key{shared.process, shared.serial_number, context.id};
  if (const auto known = imports.addresses.find(key); known != imports.addresses.end()) {
    ++imports.by_buffer_id.at(address_space().starting_at(known->second)->id).opens;
    return known->second;
  }
  Storage storage = import_storage(shared);
  require(can_map(context.gpu, shared.gpu), Result::peer_access_unsupported);
  const Allocation& mapping = address_space().add(
      {Allocation::Kind::imported, address_space().reserve(shared.size), std::move(storage), &context, context.gpu});
  imports.by_buffer_id.emplace(mapping.id, Import{key, 1});
  return imports.addresses[key] = mapping.range.start;
}

}  // namespace

STAND_IN_EXPORT Result cuIpcGetMemHandle(IpcMemHandle* handle, DevicePointer address) {
  return call(__func__, [&] {
    current_context();
    const Allocation* memory = address_space().starting_at(address);
    require(memory != nullptr && memory->kind == Allocation::Kind::device);
    const SharedStorage shared = share(memory->storage);
    output(handle) = {};
    std::memcpy(handle, &shared, offsetof(SharedStorage, gpu) + sizeof shared.gpu);
  });
}

STAND_IN_EXPORT Result cuIpcOpenMemHandle_v2(DevicePointer* address, IpcMemHandle handle, unsigned flags) {
  return call(__func__, [&] {
    const Context& context = current_context();
    SharedStorage shared{};
    std::memcpy(&shared, &handle, sizeof shared);
    require(address != nullptr && flags == ipc_lazy_enable_peer_access && shared.size > 0);
    *address = open_import(shared, context);
  });
}

STAND_IN_EXPORT Result cuIpcCloseMemHandle(DevicePointer address) {
  return call(__func__, [&] {
    const Context& context = current_context();
    const Allocation* mapping = address_space().starting_at(address);
    require(mapping != nullptr && mapping->kind == Allocation::Kind::imported);
    require(mapping->context == &context, Result::invalid_context);
    Imports& imports = the<Imports>();
    Import& entry = imports.by_buffer_id.at(mapping->id);
    if (--entry.opens > 0) return;
    imports.addresses.erase(entry.key);
    imports.by_buffer_id.erase(mapping->id);
    address_space().remove(*mapping);
  });
}

STAND_IN_EXPORT int stand_in_open_ipc_mappings() {
  const std::unique_lock lock = lock_driver();
  const auto is_imported = [](const auto& entry) { return entry.second.kind == Allocation::Kind::imported; };
  return static_cast<int>(std::ranges::count_if(address_space().all(), is_imported));
}

}  // namespace stand_in

// The constants and structures are those of Lustre's lustre_user.h, whose names the comments give. All are in the
// host's byte order.
#include "io/lustre.hpp"

#include <linux/limits.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "io/system_call.hpp"
#include "io/view.hpp"

namespace starling::io::lustre {
namespace {

constexpr unsigned long set_stripe_request = _IOW('f', 154, long);  // LL_IOC_LOV_SETSTRIPE
constexpr const char* layout_attribute = "lustre.lov";              // XATTR_LUSTRE_LOV

constexpr std::uint32_t plain_magic = 0x0BD10BD0;      // LOV_USER_MAGIC_V1
constexpr std::uint32_t pool_magic = 0x0BD30BD0;       // LOV_USER_MAGIC_V3
constexpr std::uint32_t composite_magic = 0x0BD60BD0;  // LOV_USER_MAGIC_COMP_V1
constexpr std::uint32_t extension_flag = 0x40;         // LCME_FL_EXTENSION

constexpr Bytes stripe_size_step = 1 << 16;  // LOV_MIN_STRIPE_SIZE
constexpr Count most_stripes = 2000;         // LOV_MAX_STRIPE_COUNT
constexpr Count highest_ost = 0xffdf;        // LOV_V1_INSANE_STRIPE_INDEX
constexpr std::uint16_t any_ost = 0xffff;    // LOV_OFFSET_DEFAULT

/// This is lov_user_md_v1. An Object for each stripe may follow it, and with `pool_magic` a pool's name comes first.
struct PlainHeader {
  std::uint32_t magic = plain_magic;
  std::uint32_t pattern = 0;
  std::array<std::uint64_t, 2> id{};
  std::uint32_t stripe_size = 0;
  std::int16_t stripe_count = 0;
  std::uint16_t first_ost = any_ost;
};
constexpr std::size_t pool_name_size = 16;

/// This is lov_user_ost_data_v1.
struct Object {
  std::array<std::uint32_t, 5> id_and_generation;
  std::uint32_t ost;
};

/// This is lov_comp_md_v1, which its entries follow.
struct CompositeHeader {
  std::uint32_t magic;
  std::array<std::uint16_t, 5> size_generation_and_flags;
  std::uint16_t entries;
  std::array<std::uint16_t, 8> rest;
};

/// This is lov_comp_md_entry_v1. `offset` and `size` locate a plain layout within the composite one.
struct CompositeEntry {
  std::uint32_t id;
  std::uint32_t flags;
  std::uint64_t start;
  std::uint64_t end;
  std::uint32_t offset;
  std::uint32_t size;
  std::array<std::uint32_t, 4> rest;
};

static_assert(sizeof(PlainHeader) == 32 && sizeof(Object) == 24);
static_assert(sizeof(CompositeHeader) == 32 && sizeof(CompositeEntry) == 48);

using Record = std::span<const std::byte>;

template <typename T>
std::optional<T> field_at(Record record, std::size_t offset) {
  if (offset + sizeof(T) > record.size()) return std::nullopt;
  T value;
  std::memcpy(&value, &record[offset], sizeof value);
  return value;
}

std::optional<Striping> parse_plain(Record record) {
  const auto header = field_at<PlainHeader>(record, 0);
  if (!header || (header->magic != plain_magic && header->magic != pool_magic) || header->stripe_size == 0) {
    return std::nullopt;
  }
  // A component has no objects until it is first written, or if its data is on the metadata server.
  const auto first = field_at<Object>(record, sizeof *header + (header->magic == pool_magic ? pool_name_size : 0));
  return Striping{header->stripe_size, header->stripe_count, first ? Count{first->ost} : -1};
}

FileLayout parse_composite(Record record, const CompositeHeader& header) {
  const auto limited = [](std::uint64_t offset) {
    return static_cast<Bytes>(std::min<std::uint64_t>(offset, offset_limit));
  };
  FileLayout layout;
  for (std::size_t index = 0; index < header.entries; ++index) {
    const auto entry = field_at<CompositeEntry>(record, sizeof header + index * sizeof(CompositeEntry));
    if (!entry || std::size_t{entry->offset} + entry->size > record.size()) return {};
    const ByteRange extent{limited(entry->start), limited(entry->end)};
    if (!layout.empty() && extent.start < layout.back().extent.end) break;  // The next mirror begins here.
    // In a self-extending layout, this is the space into which the previous component will grow.
    if ((entry->flags & extension_flag) != 0 && !layout.empty()) {
      layout.back().extent.end = extent.end;
    } else if (const auto striping = parse_plain(record.subspan(entry->offset, entry->size))) {
      layout.push_back({extent, *striping});
    }
  }
  return layout;
}

/// Leaves out the values that Lustre would refuse, since one of them would make it refuse the others too.
PlainHeader request_for(const Striping& wanted) {
  PlainHeader request;
  if (wanted.unit % stripe_size_step == 0 && std::in_range<std::uint32_t>(wanted.unit)) {
    request.stripe_size = static_cast<std::uint32_t>(wanted.unit);
  }
  request.stripe_count = static_cast<std::int16_t>(std::min(wanted.factor, most_stripes));
  if (wanted.first_ost >= 0 && wanted.first_ost <= highest_ost) {
    request.first_ost = static_cast<std::uint16_t>(wanted.first_ost);
  }
  return request;
}

/// Returns whether the file now has a layout. The request is a copy because the client overwrites it.
bool try_to_set(const Storage& storage, PlainHeader request) {
  // An empty request would replace the folder's default layout with a plain one.
  if (request.stripe_size == 0 && request.stripe_count == 0 && request.first_ost == any_ost) return false;
  return retry_on_eintr([&] { return ::ioctl(storage.descriptor(), set_stripe_request, &request); }) >= 0 ||
         errno == EEXIST;
}

}  // namespace

void set_striping(const Storage& storage, const Striping& wanted) {
  if (storage.file_system() != FileSystem::lustre) return;
  PlainHeader request = request_for(wanted);
  if (try_to_set(storage, request)) return;
  // Only the server knows which OSTs exist.
  if (std::exchange(request.first_ost, any_ost) != any_ost && try_to_set(storage, request)) return;
  // An ordinary open gives the file its folder's default layout.
  const base::Descriptor reopened(::open(storage.name().c_str(), O_WRONLY | O_CLOEXEC));
}

// Unlike this attribute, LL_IOC_LOV_GETSTRIPE is not told the size of its buffer, and overruns one that is too short
// for a composite layout.
FileLayout layout_of(const Storage& storage) {
  if (storage.file_system() != FileSystem::lustre) return {};
  std::vector<std::byte> record(XATTR_SIZE_MAX);
  const ssize_t size =
      retry_on_eintr([&] { return ::fgetxattr(storage.descriptor(), layout_attribute, record.data(), record.size()); });
  record.resize(std::max<ssize_t>(size, 0));
  if (const auto striping = parse_plain(record)) return {{{0, offset_limit}, *striping}};
  const auto header = field_at<CompositeHeader>(record, 0);
  return header && header->magic == composite_magic ? parse_composite(record, *header) : FileLayout{};
}

}  // namespace starling::io::lustre

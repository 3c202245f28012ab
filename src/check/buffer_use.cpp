#include "check/buffer_use.hpp"

#include <valgrind/memcheck.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.hpp"
#include "check/addressability.hpp"
#include "check/padding.hpp"
#include "check/signatures.hpp"
#include "datatype/device_copy.hpp"

namespace starling::check {
namespace {

std::size_t mix(std::size_t sum, std::span<const std::byte> bytes) {
  return sum * 31 + std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::size_t mix(std::size_t sum, const Buffer& buffer) {
  if (buffer.size() > 0 && buffer.addressable()) return mix(sum, std::span(buffer.data(), buffer.size()));
  if (buffer.device) {
    datatype::StagedReader reader(buffer, 0, buffer.size());
    for (Bytes offset = 0; offset < buffer.size();) {
      const std::span piece = reader.read(offset);
      sum = mix(sum, piece);
      offset += std::ssize(piece);
    }
    return sum;
  }
  std::array<std::byte, 4096> packed;
  for (Bytes offset = 0; offset < buffer.size(); offset += std::ssize(packed)) {
    const auto piece = std::span(packed).first(std::min<Bytes>(packed.size(), buffer.size() - offset));
    datatype::pack(buffer, offset, piece);
    sum = mix(sum, piece);
  }
  return sum;
}

/// Empty if there are no buffers, or if a GPU's driver fails, which must not change what the program sees.
std::optional<std::size_t> checksum_of(const std::vector<Buffer>& buffers) try {
  if (buffers.empty()) return std::nullopt;
  std::size_t sum = 0;
  for (const Buffer& buffer : buffers) sum = mix(sum, buffer);
  VALGRIND_MAKE_MEM_DEFINED(&sum, sizeof sum);  // A program may send bytes that it has not initialised.
  return sum;
} catch (const gpu::Error&) {
  return std::nullopt;
}

}  // namespace

void BufferUse::keep_datatypes() {
  for (const std::vector<Buffer>* buffers : {&reads, &writes}) {
    for (const Buffer& buffer : *buffers) {
      if (buffer.type->predefined() || (!types_.empty() && types_.back().get() == buffer.type)) continue;
      types_.emplace_back(buffer.type);
      check_padding(*buffer.type, site_);
    }
  }
}

const char* BufferUse::name_of(const std::vector<Buffer>& buffers) const {
  if (&buffers == &reads) return one_sided ? "origin buffer" : "send buffer";
  return one_sided ? "result buffer" : "receive buffer";
}

void BufferUse::check_addressable(const std::vector<Buffer>& buffers) const {
  if (const std::optional<std::string> fault = find_unaddressable(buffers)) {
    report(FindingKind::unaddressable, site_,
           [&] { return base::format("the {} {}. Check its address, count and datatype", name_of(buffers), *fault); });
  }
}

void BufferUse::start() {
  check_addressable(reads);
  check_addressable(writes);
  if (!writes.empty()) pending_write_.emplace(writes, site_, name_of(writes), readable_early);
  check_not_being_written(reads, site_, name_of(reads), pending_write_ ? &*pending_write_ : nullptr);
}

void BufferUse::watch_reads() { read_checksum_ = checksum_of(reads); }

void BufferUse::watch_results() { result_checksum_ = checksum_of(writes); }

void BufferUse::check_unchanged(const std::vector<Buffer>& buffers, std::optional<std::size_t> expected) const {
  if (!expected) return;
  const bool has_gone = find_unaddressable(buffers).has_value();
  if (!has_gone && checksum_of(buffers).value_or(*expected) == *expected) return;
  report(FindingKind::changed_buffer, site_, [&] {
    return base::format("the {} was {} before {} had completed the operation", name_of(buffers),
                        has_gone ? "freed" : "changed", describe(base::current_call_site()));
  });
}

void BufferUse::finish() {
  const std::lock_guard lock(mutex_);
  check_unchanged(reads, std::exchange(read_checksum_, std::nullopt));
  check_unchanged(writes, std::exchange(result_checksum_, std::nullopt));
  pending_write_.reset();
}

bool BufferUse::in_progress() const {
  const std::lock_guard lock(mutex_);
  return read_checksum_ || result_checksum_ || pending_write_;
}

void BufferUse::check_signature(const request::Outcome& outcome) const {
  // The sender's signature covers its whole message, so a truncated message is compared as if the receive buffer were
  // long enough.
  const request::Status& status = outcome.status;
  const auto* truncation = dynamic_cast<const request::Truncation*>(outcome.error.get());
  const Bytes sent_size = truncation ? truncation->sent : status.size;
  const SignatureCode sent(status.flags.detail() & request::HeaderFlags::signature_mask);
  if (sent.bits() == 0 || writes.empty() || sent.agrees_with({writes.front(), sent_size})) return;
  report(FindingKind::signature, site_, [&] {
    return base::format("the type signatures differ: rank {} sent {} with tag {}, but that is received as {}",
                        status.source, sent.describe(sent_size), status.tag,
                        describe_signature(writes.front(), status.size));
  });
}

}  // namespace starling::check

#include "check/buffer_use.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.hpp"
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

}  // namespace

void BufferUse::keep_datatypes() {
  for (const std::vector<Buffer>* buffers : {&reads, &writes}) {
    for (const Buffer& buffer : *buffers) {
      if (!buffer.type->predefined()) types_.emplace_back(buffer.type);
    }
  }
}

void BufferUse::start() {
  if (!writes.empty()) pending_write_.emplace(writes, site_);
}

void BufferUse::checksum_reads() {
  if (!reads.empty()) read_checksum_ = checksum();
}

void BufferUse::finish(const request::Outcome& outcome) {
  if (read_checksum_ && checksum().value_or(*read_checksum_) != *read_checksum_) {
    report(FindingKind::changed_buffer, site_, [] {
      return base::format("the send buffer was changed before {} had completed the operation",
                          describe(base::current_call_site()));
    });
  }
  pending_write_.reset();
  read_checksum_.reset();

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

std::optional<std::size_t> BufferUse::checksum() const try {
  std::size_t sum = 0;
  for (const Buffer& buffer : reads) sum = mix(sum, buffer);
  return sum;
} catch (const gpu::Error&) {
  return std::nullopt;
}

}  // namespace starling::check

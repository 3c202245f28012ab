#include "recovery/message.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <iterator>
#include <type_traits>

#include "base/error.hpp"

namespace starling::recovery {
namespace {

/// The two lists of members follow this.
struct FixedPart {
  Context context;
  std::uint64_t number;
  std::uint64_t decided_below;
  std::array<std::uint32_t, 2> flags;
  std::uint32_t ended_count;
  std::uint16_t kind;
  std::uint8_t revoked;
  std::uint8_t tolerant;
};
static_assert(std::has_unique_object_representations_v<FixedPart>);

[[noreturn]] void refuse_message() {
  fail(ErrorClass::intern, "a message of an agreement or a revocation is malformed");
}

std::vector<int> decode_members(std::span<const std::byte> bytes) {
  std::vector<int> members(bytes.size() / sizeof(int));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(members)).begin());
  if (std::ranges::adjacent_find(members, std::greater_equal()) != members.end()) refuse_message();
  return members;
}

Message decode(std::span<const std::byte> bytes) {
  if (bytes.size() < sizeof(FixedPart) || bytes.size() % sizeof(int) != 0) refuse_message();
  FixedPart fixed{};
  std::memcpy(&fixed, bytes.data(), sizeof fixed);
  const std::span lists = bytes.subspan(sizeof fixed);
  const std::size_t ended_size = fixed.ended_count * sizeof(int);
  if (ended_size > lists.size() || fixed.kind > static_cast<unsigned>(MessageKind::not_here)) refuse_message();
  return {static_cast<MessageKind>(fixed.kind), fixed.context, fixed.number,
          Value{fixed.flags, fixed.decided_below, fixed.revoked != 0, fixed.tolerant != 0,
                decode_members(lists.first(ended_size)), decode_members(lists.subspan(ended_size))}};
}

}  // namespace

void Value::merge(const Value& other) {
  flags = {flags[0] & other.flags[0], flags[1] & other.flags[1]};
  decided_below = std::min(decided_below, other.decided_below);
  revoked |= other.revoked;
  tolerant &= other.tolerant;
  std::vector<int> either;
  std::ranges::set_union(ended, other.ended, std::back_inserter(either));
  ended = std::move(either);
  std::erase_if(acknowledged, [&](int member) { return !std::ranges::binary_search(other.acknowledged, member); });
}

void Value::add_ended(int member) {
  const auto place = std::ranges::lower_bound(ended, member);
  if (place == ended.end() || *place != member) ended.insert(place, member);
}

std::vector<std::byte> encode(const Message& message) {
  const Value& value = message.value;
  const FixedPart fixed{message.context,
                        message.number,
                        value.decided_below,
                        value.flags,
                        static_cast<std::uint32_t>(value.ended.size()),
                        static_cast<std::uint16_t>(message.kind),
                        value.revoked,
                        value.tolerant};
  std::vector<std::byte> bytes(sizeof fixed + (value.ended.size() + value.acknowledged.size()) * sizeof(int));
  std::memcpy(bytes.data(), &fixed, sizeof fixed);
  const auto rest = std::ranges::copy(std::as_bytes(std::span(value.ended)), bytes.begin() + sizeof fixed).out;
  std::ranges::copy(std::as_bytes(std::span(value.acknowledged)), rest);
  return bytes;
}

std::optional<Message> Reassembler::add(Process sender, std::size_t total, std::span<const std::byte> piece) {
  std::vector<std::byte>& bytes = partial_[sender];
  bytes.insert(bytes.end(), piece.begin(), piece.end());
  if (bytes.size() < total) return std::nullopt;
  const auto whole = partial_.extract(sender);
  if (whole.mapped().size() != total) refuse_message();
  return decode(whole.mapped());
}

}  // namespace starling::recovery

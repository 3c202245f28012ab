#include "launcher/events/tree_message.hpp"

#include "base/error.hpp"

namespace starling::launcher {
namespace {

constexpr std::size_t header_size = 8 * base::wire_number_size;

}  // namespace

void put_frame(std::string& bytes, const TreeMessage& message) {
  if (message.bytes.size() > largest_message) {
    fail(ErrorClass::arg, "the job's description is larger than {} MiB", largest_message >> 20);
  }
  for (const std::int32_t number :
       {static_cast<std::int32_t>(message.kind), message.subject, message.value, message.detail, message.origin}) {
    put_number(bytes, number);
  }
  put_long_number(bytes, message.serial);
  put_number(bytes, static_cast<std::int32_t>(message.bytes.size()));
  bytes += message.bytes;
  bytes += '\n';
}

std::optional<TreeMessage> take_frame(std::string_view& bytes) {
  if (bytes.size() < header_size) return std::nullopt;
  std::string_view rest = bytes;
  TreeMessage message{static_cast<TreeMessage::Kind>(take_number(rest)), take_number(rest), take_number(rest),
                      take_number(rest)};
  message.origin = take_number(rest);
  message.serial = take_long_number(rest);
  const auto size = static_cast<std::uint32_t>(take_number(rest));
  if (message.kind < TreeMessage::Kind::heartbeat || message.kind > TreeMessage::Kind::exited ||
      size > largest_message) {
    fail_garbled();
  }
  if (rest.size() <= size) return std::nullopt;
  if (rest[size] != '\n') fail_garbled();
  message.bytes = rest.substr(0, size);
  bytes = rest.substr(size + 1);
  return message;
}

}  // namespace starling::launcher

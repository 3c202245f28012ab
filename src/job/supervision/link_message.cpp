#include "job/supervision/link_message.hpp"

#include "base/wire_format.hpp"

namespace starling::job {

std::string LinkMessage::frame() const {
  std::string frame;
  for (const std::int32_t number : {static_cast<std::int32_t>(kind), value, detail}) base::put_number(frame, number);
  base::put_text(frame, bytes);
  return frame;
}

std::optional<LinkMessage> LinkMessage::take_frame(std::string_view& stream) {
  // Replies come closest to this. At worst they have eight bytes for each rank.
  constexpr std::size_t most_bytes = 64 << 20;
  if (stream.size() < 4 * base::wire_number_size) return std::nullopt;
  std::string_view rest = stream;
  LinkMessage message{static_cast<Kind>(base::take_number_up_to(rest, static_cast<int>(Kind::status))),
                      base::take_number_up_to(rest, INT32_MAX), base::take_number_up_to(rest, INT32_MAX)};
  const std::size_t size = base::take_number_up_to(rest, most_bytes);
  if (rest.size() < size) return std::nullopt;
  message.bytes = rest.substr(0, size);
  stream = rest.substr(size);
  return message;
}

}  // namespace starling::job

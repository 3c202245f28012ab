#include "launcher/events/notice_message.hpp"

namespace starling::launcher {

void put_name(std::string& bytes, job::ProcessName name) {
  put_long_number(bytes, name.job);
  put_number(bytes, static_cast<std::int32_t>(name.rank));
}

job::ProcessName take_name(std::string_view& bytes) { return {take_long_number(bytes), take_number(bytes)}; }

TreeMessage notices_message(std::span<const job::Notice> notices) {
  TreeMessage message{TreeMessage::Kind::notices};
  for (const job::Notice& notice : notices) {
    put_name(message.bytes, notice.process);
    put_number(message.bytes, notice.fate == job::Fate::finalized ? 1 : 0);
  }
  return message;
}

std::vector<job::Notice> notices_in(const TreeMessage& message) {
  std::vector<job::Notice> notices;
  for (std::string_view rest = message.bytes; !rest.empty();) {
    const job::ProcessName process = take_name(rest);
    notices.push_back({process, take_number(rest) != 0 ? job::Fate::finalized : job::Fate::failed});
  }
  return notices;
}

}  // namespace starling::launcher

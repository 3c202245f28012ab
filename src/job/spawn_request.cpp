#include "job/spawn_request.hpp"

#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::job {

// Each field is text that ends with a zero. The environment is last, and so needs no count.
std::string SpawnRequest::encode() const {
  std::string bytes;
  const auto put = [&bytes](const std::string& field) { bytes.append(field).push_back('\0'); };
  for (const std::string& field : {std::to_string(job), folder, std::to_string(file_mask)}) put(field);
  put(std::to_string(arguments.size()));
  for (const std::string& word : arguments) put(word);
  for (const std::string& entry : environment) put(entry);
  return bytes;
}

SpawnRequest SpawnRequest::decode(std::string_view bytes) {
  const auto take = [&bytes] {
    if (!bytes.ends_with('\0')) fail(ErrorClass::intern, "a request to spawn a job is cut short");
    return std::string(base::take_field(bytes, '\0'));
  };
  const auto take_number = [&take] {
    const std::optional<std::uint64_t> number = base::parse_number<std::uint64_t>(take());
    if (!number) fail(ErrorClass::intern, "a request to spawn a job is garbled");
    return *number;
  };
  SpawnRequest request;
  request.job = take_number();
  request.folder = take();
  request.file_mask = static_cast<int>(take_number());
  for (std::uint64_t count = take_number(); count > 0; --count) request.arguments.push_back(take());
  while (!bytes.empty()) request.environment.push_back(take());
  return request;
}

}  // namespace starling::job

#include "launcher/schedulers/slurm_gres.hpp"

#include <utility>

#include "base/system_file.hpp"
#include "launcher/options/host_list.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/stdio/helper_command.hpp"

namespace starling::launcher {
namespace {

constexpr std::pair first_release_with_external_launcher{23, 11};

/// The text is like "slurm 22.05.8".
std::pair<int, int> release_in(std::string_view text) {
  base::take_field(text, ' ');
  const int year = base::parse_number<int>(base::take_field(text, '.')).value_or(0);
  return {year, base::parse_number<int>(base::take_field(text, '.')).value_or(0)};
}

/// Turns "gpu:a100:2(IDX:0,3),disk(CNT:50)" into "gpu:a100:2,disk:50".
std::string request_for(std::string_view held) {
  std::string request;
  while (!held.empty()) {
    request += base::take_field(held, '(');
    const std::string_view detail = base::take_field(held, ')');
    if (detail.starts_with("CNT:")) request += detail.substr(detail.find(':'));
  }
  return request;
}

}  // namespace

GresByNode gres_to_request(std::string_view job_id) try {
  if (release_in(output_of({"scontrol", "--version"})) >= first_release_with_external_launcher) return {};
  return parse_job_gres(output_of({"scontrol", "--details", "show", "job", std::string(job_id)}), job_id);
} catch (const base::Error&) {
  return {};
}

GresByNode parse_job_gres(std::string_view text, std::string_view job_id) {
  GresByNode gres;
  for (bool in_job = false; !text.empty();) {
    const std::vector<std::string_view> words = split_at_blanks(base::take_field(text, '\n'));
    if (words.empty()) continue;
    std::string_view first = words.front();
    std::string_view last = words.back();
    const std::string_view key = base::take_field(first, '=');
    if (key == "JobId") in_job = first == job_id;
    if (!in_job || key != "Nodes" || base::take_field(last, '=') != "GRES" || last.empty()) continue;
    for (std::string& node : expand_slurm_nodes(first)) gres.try_emplace(std::move(node), request_for(last));
  }
  return gres;
}

}  // namespace starling::launcher

// A profile, read from an anonymous file and shown in each of the three ways.
#include <unistd.h>

#include "base/mapping.hpp"
#include "cli/report/views.hpp"
#include "harness.hpp"

namespace starling::fuzz {
namespace {

bool run_profile(std::string_view text) {
  const base::Descriptor file = base::make_memory_file("profile");
  require(::write(file.get(), text.data(), text.size()) == std::ssize(text));
  const cli::Profile profile = cli::read_profile(base::format("/proc/self/fd/{}", file.get()));

  std::size_t pairs = 0;
  for (const cli::Profile::Traffic& traffic : profile.traffic) {
    for (const cli::Profile::Pair& pair : traffic.pairs) require(std::max(pair.from, pair.to) < profile.ranks.size());
    pairs += traffic.pairs.size();
  }
  require(std::cmp_equal(std::ranges::count(cli::csv(profile), '\n'), pairs + 1));
  // No name can command a terminal, or add to the page's markup.
  require(std::ranges::none_of(cli::summary(profile), [](unsigned char byte) { return byte < ' ' && byte != '\n'; }));
  const auto tags_in = [](const cli::Profile& shown) {
    const std::string page = cli::page(shown, "title");
    std::size_t tags = 0;
    for (std::size_t at = page.find('<'); at != std::string::npos; at = page.find('<', at + 1)) ++tags;
    return tags;
  };
  static const std::size_t own_tags = tags_in({});
  require(tags_in(profile) == own_tags);
  return true;
}

Seeds profile_seeds() {
  return {R"({"format":"starling-profile","version":1,"starling":"0.1.0","ranks":[
{"rank":0,"host":"<a>","program":"x\u001b\u202e","seconds":2.5,"mpi_seconds":1e-3,"sizes":[[0,1],[1024,7]],
"procedures":{"MPI_Send":{"calls":8,"bytes":7168,"seconds":0.001}},"point_to_point":[[1,8,7168]],"collective":[],
"one_sided_written":[[1,1,8]],"one_sided_read":[]},
{"rank":1,"host":"b","program":"y","seconds":0,"mpi_seconds":0,"sizes":[],"procedures":{},"point_to_point":[],
"collective":[[0,2,18446744073709551615]],"one_sided_written":[],"one_sided_read":[[0,1,4]],"other":[null,true,-1]}]})",
          R"({"traceEvents":[{"ph":"X","name":"<b>","args":{"at":"a.c:1"},"pid":0,"tid":1,"ts":0.5,"dur":2},
{"ph":"s","id":1,"pid":0,"tid":1,"ts":1},{"ph":"f","id":1,"pid":0,"tid":1,"ts":2},{"ph":"i"}],
"format":"starling-profile","version":1,"starling":"","sites":[{"procedure":"<a>","location":"\n","function":"f"}],
"ranks":[{"rank":0,"host":"a","program":"x","seconds":2,"mpi_seconds":1,"finalized":false,"sizes":[],"procedures":{},
"sites":[[0,1,8,1,0.5,0.25]],"delays":[{"after":0,"before":0,"seconds":1},{"in":0,"seconds":2}],"point_to_point":[],
"collective":[],"one_sided_written":[],"one_sided_read":[]}]})"};
}

const Registration profile_harness({"profile", run_profile, profile_seeds});

}  // namespace
}  // namespace starling::fuzz

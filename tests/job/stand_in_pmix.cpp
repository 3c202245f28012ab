// A libpmix with no server, whose ranks share a folder instead. It prints each call that would be a request to the
// server in PMIx 5.0.7 and later, as a line of standard error that begins with "request".
//
//   STAND_IN_FOLDER    where values and fences are kept
//   STAND_IN_NODES     the ranks of each node, such as "0,1;2,3"
//   STAND_IN_ANL_MAP   the map that Slurm gives, and other launchers do not
//   STAND_IN_OLD       if it is set, a get ignores the node that it names, as before PMIx 4
#include <pmix.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

const std::string folder = std::getenv("STAND_IN_FOLDER");
const std::string own_rank = std::getenv("PMIX_RANK");
const std::vector<std::string> nodes = split(std::getenv("STAND_IN_NODES"), ';');

void request(const char* name) { std::fprintf(stderr, "request %s\n", name); }

std::string own_peers() {
  return *std::ranges::find_if(nodes, [](const auto& node) { return std::ranges::count(split(node, ','), own_rank); });
}

std::string peers_on(const char* node) { return nodes.at(std::stoi(node + 1)); }

std::size_t job_size() {
  std::size_t size = 0;
  for (const std::string& node : nodes) size += split(node, ',').size();
  return size;
}

pmix_value_t& new_value(pmix_value_t** result, pmix_data_type_t type) {
  *result = static_cast<pmix_value_t*>(std::calloc(1, sizeof(pmix_value_t)));
  (*result)->type = type;
  return **result;
}

const pmix_info_t* find_info(std::span<const pmix_info_t> qualifiers, std::string_view key) {
  const auto found = std::ranges::find_if(qualifiers, [&](const pmix_info_t& info) { return info.key == key; });
  return found == qualifiers.end() ? nullptr : &*found;
}

/// The client has these from its start.
bool get_job_fact(std::string_view key, std::span<const pmix_info_t> qualifiers, pmix_value_t** result) {
  const char* map = std::getenv("STAND_IN_ANL_MAP");
  if (key == PMIX_JOB_SIZE || key == PMIX_LOCAL_SIZE) {
    new_value(result, PMIX_UINT32).data.uint32 = key == PMIX_JOB_SIZE ? job_size() : split(own_peers(), ',').size();
  } else if (key == PMIX_ANL_MAP && map) {
    new_value(result, PMIX_STRING).data.string = ::strdup(map);
  } else if (key == PMIX_LOCAL_PEERS) {
    const pmix_info_t* node = std::getenv("STAND_IN_OLD") ? nullptr : find_info(qualifiers, PMIX_HOSTNAME);
    const std::string peers = node ? peers_on(node->value.data.string) : own_peers();
    new_value(result, PMIX_STRING).data.string = ::strdup(peers.c_str());
  } else {
    return false;
  }
  return true;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
pmix_status_t PMIx_Init(pmix_proc_t* self, pmix_info_t* /*info*/, std::size_t /*count*/) {
  request("init");
  self->rank = std::stoi(own_rank);
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Finalize(const pmix_info_t* /*info*/, std::size_t /*count*/) {
  request("finalize");
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Abort(int /*status*/, const char* /*text*/, pmix_proc_t* /*processes*/, std::size_t /*count*/) {
  request("abort");
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Put(pmix_scope_t /*scope*/, const char* key, pmix_value_t* value) {
  std::ofstream(folder + "/" + own_rank + key) << std::string_view(value->data.bo.bytes, value->data.bo.size);
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Commit() {
  request("commit");
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Fence(const pmix_proc_t* /*processes*/, std::size_t /*count*/, const pmix_info_t* /*info*/,
                         std::size_t /*info_count*/) {
  request("fence");
  static int fences = 0;
  const std::string file = folder + "/fence" + std::to_string(fences++);
  std::ofstream(file, std::ios::app) << '.';
  while (std::filesystem::file_size(file) < job_size()) ::usleep(5000);
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Get(const pmix_proc_t* process, const char* key, const pmix_info_t* info, std::size_t count,
                       pmix_value_t** result) {
  if (process->rank == PMIX_RANK_WILDCARD && get_job_fact(key, {info, count}, result)) return PMIX_SUCCESS;
  if (find_info({info, count}, PMIX_OPTIONAL)) return PMIX_ERR_NOT_FOUND;
  request("get");
  const std::ifstream file(folder + "/" + std::to_string(process->rank) + key);
  if (!file) return PMIX_ERR_NOT_FOUND;
  std::ostringstream stream;
  stream << file.rdbuf();
  const std::string bytes = stream.str();
  pmix_byte_object_t& object = new_value(result, PMIX_BYTE_OBJECT).data.bo;
  object.bytes = static_cast<char*>(std::malloc(bytes.size()));
  object.size = bytes.copy(object.bytes, bytes.size());
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Resolve_nodes(const char* /*job*/, char** list) {
  request("resolve_nodes");
  std::string names = "n0";
  for (std::size_t node = 1; node < nodes.size(); ++node) names += ",n" + std::to_string(node);
  *list = ::strdup(names.c_str());
  return PMIX_SUCCESS;
}

pmix_status_t PMIx_Resolve_peers(const char* node, const char* /*job*/, pmix_proc_t** processes, std::size_t* count) {
  request("resolve_peers");
  const std::vector<std::string> ranks = split(peers_on(node), ',');
  *count = ranks.size();
  *processes = static_cast<pmix_proc_t*>(std::calloc(ranks.size(), sizeof(pmix_proc_t)));
  for (std::size_t index = 0; index < ranks.size(); ++index) (*processes)[index].rank = std::stoi(ranks[index]);
  return PMIX_SUCCESS;
}

const char* PMIx_Error_string(pmix_status_t /*status*/) { return "the stand-in has refused"; }
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

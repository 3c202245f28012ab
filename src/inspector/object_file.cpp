#include "inspector/object_file.hpp"

#include "inspector/symbols.hpp"

namespace starling::inspector {
namespace {

const Dwfl_Callbacks file_callbacks{.find_elf = ::dwfl_build_id_find_elf,
                                    .find_debuginfo = ::dwfl_standard_find_debuginfo,
                                    .section_address = nullptr,
                                    .debuginfo_path = nullptr};

}  // namespace

ObjectFile::ObjectFile(const char* path) : session_(::dwfl_begin(&file_callbacks), ::dwfl_end) {
  if (!session_) return;
  object_ = ::dwfl_report_elf(session_.get(), path, path, /*fd=*/-1, /*base=*/0, /*add_p_vaddr=*/true);
  ::dwfl_report_end(session_.get(), nullptr, nullptr);
}

base::Frame ObjectFile::frame_at(std::uint64_t offset) const {
  Dwarf_Addr start = 0;
  ::dwfl_module_info(object_, nullptr, &start, nullptr, nullptr, nullptr, nullptr, nullptr);
  return frames_at(object_, start + offset).front();
}

}  // namespace starling::inspector

#include "job/notice_log.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <climits>

#include "base/error.hpp"
#include "base/mapping.hpp"

namespace starling::job {
namespace {

/// The room for notices beyond one for each rank. Pages cost nothing until they are written.
constexpr std::size_t spare_entries = 1 << 21;

}  // namespace

NoticeLog::NoticeLog(std::uint64_t job_id, int job_size) : file_(base::make_memory_file("starling-notices")) {
  base::extend_file(file_, file_size(job_size), 0);
  map(file_, file_size(job_size), PROT_READ | PROT_WRITE);
  header_->job_id = job_id;
  header_->job_size = job_size;
}

NoticeLog::NoticeLog(const base::Descriptor& file) {
  struct stat status{};
  base::checked(::fstat(file.get(), &status), "ask for the size of mpiexec's notices");
  map(file, status.st_size, PROT_READ);
}

NoticeLog::~NoticeLog() { ::munmap(header_, size_); }

std::size_t NoticeLog::entries_offset(int job_size) {
  return sizeof(Header) + (job_size + job_size % 2) * sizeof(std::int32_t);
}

std::size_t NoticeLog::file_size(int job_size) {
  return entries_offset(job_size) + (job_size + spare_entries) * sizeof(Entry);
}

void NoticeLog::map(const base::Descriptor& file, std::size_t size, int protection) {
  void* address = ::mmap(nullptr, size, protection, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) base::fail_system("map mpiexec's notices");
  ::madvise(address, size, MADV_DONTDUMP);
  header_ = static_cast<Header*>(address);
  size_ = size;
}

std::atomic<std::int32_t>* NoticeLog::ended_rounds() const {
  return reinterpret_cast<std::atomic<std::int32_t>*>(header_ + 1);
}

NoticeLog::Entry* NoticeLog::entries() const {
  return reinterpret_cast<Entry*>(reinterpret_cast<std::byte*>(header_) + entries_offset(header_->job_size));
}

std::optional<int> NoticeLog::round_of(ProcessName process) const {
  const std::uint64_t round = process.job - header_->job_id;
  if (round == 0 || round > INT_MAX || process.rank < 0 || process.rank >= header_->job_size) return std::nullopt;
  return static_cast<int>(round);
}

bool NoticeLog::append(const Notice& notice) {
  const std::optional<int> round = round_of(notice.process);
  if (round ? has(notice.process) : !other_jobs_processes_.insert(notice.process).second) return false;
  const std::uint32_t index = header_->count;
  if (index == header_->job_size + spare_entries) {
    fail(ErrorClass::no_mem, "{} processes have ended, which is all that a job can keep track of",
         base::grouped(index));
  }
  entries()[index] = {notice.process.job, static_cast<std::int32_t>(notice.process.rank),
                      static_cast<std::int32_t>(notice.fate)};
  // The table comes first, so that has() is true of every notice that a reader has counted.
  if (round) ended_rounds()[notice.process.rank] = *round;
  header_->count = index + 1;
  return true;
}

Notice NoticeLog::at(std::uint32_t index) const {
  const Entry& entry = entries()[index];
  return {{entry.job, entry.rank}, static_cast<Fate>(entry.fate)};
}

bool NoticeLog::has(ProcessName process) const {
  if (const std::optional<int> round = round_of(process)) return ended_rounds()[process.rank] >= *round;
  for (std::uint32_t index = header_->count; index-- > 0;) {
    if (at(index).process == process) return true;
  }
  return false;
}

}  // namespace starling::job

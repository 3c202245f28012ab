// libstarling_audit.so, which LD_AUDIT names. The dynamic loader consults it before it searches for any library, and it
// substitutes Starling's library for every library of an MPI. See rtld-audit(7).
//
// It refuses an MPI's library that Starling does not supply, and a second ABI in one process. An auditor gets its own
// copy of any library that it uses, so this one uses none. The loader calls it with the loader's lock held.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <unistd.h>

#include "launcher/abi/freestanding.h"
#include "launcher/abi/static_tls.h"

/// The folder of each ABI's libraries, relative to this library's folder.
static const char* const abi_folders[] = {"mpich/", "openmpi/", "../"};

/// How the names of the MPIs' libraries begin.
static const char* const mpi_names[] = {
    "libmpi.so",    "libmpich.so",    "libmpi_abi.so", "libmpi_abi_",     "libmpifort.so", "libmpichfort.so",
    "libmpicxx.so", "libmpichcxx.so", "libmpi_cxx.so", "libmpi_mpifh.so", "libmpi_usempi",
};

/// How the names of the programs begin that describe another MPI. They need that MPI's own library.
static const char* const tool_names[] = {"ompi_info", "oshmem_info", "mpichversion", "mpivars", "impi_info"};

enum { longest_chain_of_links = 40 };

static char own_folder[PATH_MAX];
static char answer[PATH_MAX];
static const char* answered_abi;  ///< The ABI of the last answer, which the loader may not go on to load.
static const char* loaded_abi;

static char** program_arguments;
static char** program_environment;

/// In the `running` stage, the libraries that the program is linked to are loaded, and its code may have run.
static enum { loading_auditors, loading_program, running } stage;

static bool exists(const char* path) { return system_call(SYS_faccessat, AT_FDCWD, (long)path, F_OK, 0) == 0; }

static char* refuse(const char* name, const char* reason) {
  static char line[PATH_MAX];
  const char* const pieces[] = {"starling: refusing to load ", name, ": ", reason, "\n"};
  char* end = line;
  for (size_t i = 0; i < sizeof pieces / sizeof *pieces; ++i) end = append(line, end, pieces[i]);
  system_call(SYS_write, STDERR_FILENO, (long)line, end - line, 0);
  return NULL;
}

static bool starts_with_any(const char* text, const char* const* starts, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if (after(text, starts[i])) return true;
  }
  return false;
}

static bool belongs_to_mpi(const char* file) {
  return starts_with_any(file, mpi_names, sizeof mpi_names / sizeof *mpi_names);
}

static bool describes_another_mpi(const char* program) {
  return program && starts_with_any(last_part(program), tool_names, sizeof tool_names / sizeof *tool_names);
}

/// Returns the folder that has Starling's replacement for this file, and leaves the replacement's path in `answer`.
/// Returns null if there is none. Only the first number of a version counts, and a name without a version does not
/// identify the ABI.
static const char* find_supplied(const char* file) {
  for (size_t i = 0; i < sizeof abi_folders / sizeof *abi_folders; ++i) {
    char* name = append(answer, append(answer, answer, own_folder), abi_folders[i]);
    append(answer, name, file);
    while (*name && !after(name, ".so.")) ++name;
    if (!*name) return NULL;
    for (name += sizeof ".so." - 1; *name && *name != '.';) ++name;
    *name = '\0';
    if (exists(answer)) return abi_folders[i];
  }
  return NULL;
}

/// Follows a chain of symbolic links, and applies find_supplied() to each name until one identifies the ABI.
static const char* find_supplied_through_links(const char* link) {
  static char path[PATH_MAX];
  static char target[PATH_MAX];
  append(path, path, link);
  for (int step = 0; step < longest_chain_of_links; ++step) {
    const long length = system_call(SYS_readlinkat, AT_FDCWD, (long)path, (long)target, PATH_MAX - 1);
    if (length <= 0) break;
    target[length] = '\0';
    append(path, target[0] == '/' ? path : last_part(path), target);
    const char* abi = find_supplied(last_part(path));
    if (abi) return abi;
  }
  return NULL;
}

/// The loader does not tell an auditor its own path, so this reads it from LD_AUDIT.
static void find_own_folder(char** environment) {
  for (; *environment; ++environment) {
    char* end = own_folder;
    for (const char* list = after(*environment, "LD_AUDIT="); list && *list; ++list) {
      if (*list == ':' || end == own_folder + PATH_MAX - 1) {
        end = own_folder;
      } else if (after(list, "libstarling_audit.so")) {
        *end = '\0';
        return;
      } else {
        *end++ = *list;
      }
    }
  }
}

__attribute__((constructor)) static void initialize(int count, char** arguments, char** environment) {
  (void)count;
  program_arguments = arguments;
  program_environment = environment;
  find_own_folder(environment);
}

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

/// Called with the name that was asked for, and then with each path that the loader is about to try.
char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
  (void)cookie, (void)flag;
  const char* file = last_part(name);
  if (!belongs_to_mpi(file) || describes_another_mpi(program_arguments[0])) return (char*)name;
  answered_abi = find_supplied(file);
  if (!answered_abi) {
    if (file == name || !exists(name)) return (char*)name;
    answered_abi = find_supplied_through_links(name);
  }
  if (!answered_abi) return refuse(name, "it is part of another MPI, and Starling has no library to take its place");
  if (loaded_abi && loaded_abi != answered_abi) {
    return refuse(name, "this process has loaded an MPI library with another ABI. Its parts must all be built for one");
  }
  return answer;
}

/// The loader says when it has loaded a set of libraries, before it runs their constructors.
void la_activity(uintptr_t* cookie, unsigned flag) {
  (void)cookie;
  if (flag == LA_ACT_CONSISTENT && stage == loading_program) stage = running;
}

unsigned la_objopen(struct link_map* map, Lmid_t lmid, uintptr_t* cookie) {
  (void)cookie;
  if (lmid == LM_ID_BASE && stage != running) {
    stage = loading_program;
    reserve_static_tls(map, program_arguments, program_environment);
  }
  if (belongs_to_mpi(last_part(map->l_name))) loaded_abi = answered_abi;
  return 0;  // No symbol is to be audited, so calls cost nothing.
}

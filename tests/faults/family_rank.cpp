// Takes the steps in its arguments, on a communicator that begins as the world and grows with each spawn or connection.
// A step that begins with "R:" is only for rank R of that communicator. The arguments after "--" are the children's.
//
//   spawn=N[@HOST]  Shrink, spawn N processes, and merge with them.
//   unspawnable@HOST  A spawn on that host must fail.
//   accept=FILE, connect=FILE  Merge with an unrelated job, through a port whose name is in the file.
//   dead=R          A receive from rank R must fail because it has died.
//   survivors=N     Shrink, which must leave N ranks.
//   wait=FILE       Wait outside MPI until the file exists.
//   ready           Print the rank and the process id.
//   where           Print the rank, the host, the CPUs, the working folder, the file mask and $INHERITED.
//   move=FOLDER     Change the last three of those.
//   say=TEXT, die, abort=CODE, exit=CODE (after MPI_Finalize)
#include <mpi.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace {

MPI_Comm current = MPI_COMM_WORLD;
std::string step;

void require(bool condition) {
  if (condition) return;
  std::fprintf(stderr, "the step %s has gone wrong\n", step.c_str());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

void require_class(int code, int expected) {
  MPI_Error_class(code, &code);
  require(code == expected);
}

int own_rank() {
  int rank = 0;
  MPI_Comm_rank(current, &rank);
  return rank;
}

int shrink() {
  require(MPIX_Comm_shrink(current, &current) == MPI_SUCCESS);
  int size = 0;
  MPI_Comm_size(current, &size);
  return size;
}

/// The agreement lets every rank finish merging before any dies.
void merge(MPI_Comm both, bool high) {
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  require(MPI_Intercomm_merge(both, high, &current) == MPI_SUCCESS);
  int flag = 1;
  MPIX_Comm_agree(current, &flag);
}

int spawn(int count, char** arguments, MPI_Comm& both) {
  shrink();
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  if (const std::size_t at = step.find('@'); at != std::string::npos) MPI_Info_set(info, "host", &step[at + 1]);
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  const int code = MPI_Comm_spawn(program.c_str(), arguments, count, info, 0, current, &both, MPI_ERRCODES_IGNORE);
  MPI_Info_free(&info);
  return code;
}

void wait_for(const std::string& file) {
  while (!std::filesystem::exists(file)) ::usleep(2000);
}

MPI_Comm accept(const std::string& file) {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  if (own_rank() == 0) {
    MPI_Open_port(MPI_INFO_NULL, port.data());
    std::ofstream(file + ".new") << port.data();
    std::filesystem::rename(file + ".new", file);
  }
  MPI_Comm both = MPI_COMM_NULL;
  require(MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, current, &both) == MPI_SUCCESS);
  return both;
}

MPI_Comm connect(const std::string& file) {
  wait_for(file);
  std::string port;
  std::ifstream(file) >> port;
  MPI_Comm both = MPI_COMM_NULL;
  require(MPI_Comm_connect(port.c_str(), MPI_INFO_NULL, 0, current, &both) == MPI_SUCCESS);
  return both;
}

std::string status_field(const std::string& name) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != name) {
  }
  status >> word;
  return word;
}

void print_where() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  const char* inherited = std::getenv("INHERITED");
  std::printf("where %d %s %s %s %s %s\n", own_rank(), host.data(), status_field("Cpus_allowed_list:").c_str(),
              std::filesystem::current_path().c_str(), status_field("Umask:").c_str(), inherited ? inherited : "-");
}

void move_to(const std::string& folder) {
  std::filesystem::current_path(folder);
  ::umask(027);
  ::setenv("INHERITED", "yes", 1);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(current, MPI_ERRORS_RETURN);
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_get_parent(&both);
  if (both != MPI_COMM_NULL) merge(both, true);

  int steps_end = 1;
  while (steps_end < argc && std::string(argv[steps_end]) != "--") ++steps_end;
  char** children = argv + std::min(steps_end + 1, argc);
  int exit_code = 0;
  for (int index = 1; index < steps_end; ++index) {
    step = argv[index];
    if (step[1] == ':' && step[0] - '0' != own_rank()) continue;
    if (step[1] == ':') step.erase(0, 2);
    const std::string name = step.substr(0, step.find_first_of("=@"));
    const std::string value = step.substr(std::min(name.size() + 1, step.size()));
    if (name == "spawn") {
      require(spawn(std::stoi(value), children, both) == MPI_SUCCESS);
      merge(both, false);
    } else if (name == "unspawnable") {
      require_class(spawn(1, children, both), MPI_ERR_SPAWN);
    } else if (name == "accept") {
      merge(accept(value), false);
    } else if (name == "connect") {
      merge(connect(value), true);
    } else if (name == "dead") {
      require_class(MPI_Recv(nullptr, 0, MPI_BYTE, std::stoi(value), 0, current, MPI_STATUS_IGNORE),
                    MPIX_ERR_PROC_FAILED);
    } else if (name == "survivors") {
      require(shrink() == std::stoi(value));
    } else if (name == "wait") {
      wait_for(value);
    } else if (name == "ready") {
      std::printf("ready %d as %d\n", own_rank(), ::getpid());
    } else if (name == "where") {
      print_where();
    } else if (name == "move") {
      move_to(value);
    } else if (name == "say") {
      std::puts(value.c_str());
    } else if (name == "die") {
      std::raise(SIGKILL);
    } else if (name == "abort") {
      MPI_Abort(current, std::stoi(value));
    } else {
      require(name == "exit");
      exit_code = std::stoi(value);
    }
    std::fflush(stdout);
  }
  return MPI_Finalize() == MPI_SUCCESS ? exit_code : EXIT_FAILURE;
}

// Tests, on two ranks, what differs between a foreign ABI and Starling's, and the procedures that only those ABIs have.

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../bindings/check.h"

/// Looks the procedure up in the library, since an older header may not declare it, or may have a macro for it.
#define FIND(variable, name, result, ...) \
  result (*(variable))(__VA_ARGS__);      \
  *(void**)&(variable) = dlsym(dlopen(NULL, RTLD_NOW), #name)

static int rank;

static int class_of(int code) {
  int error_class = -1;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static void ranks_tags_and_statuses(void) {
  int values[3] = {rank, rank, rank};
  int count = 0;
  int cancelled = 0;
  MPI_Status status;
  MPI_Sendrecv_replace(values, 3, MPI_INT, 1 - rank, 7, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(values[2] == 1 - rank && status.MPI_SOURCE == 1 - rank && status.MPI_TAG == 7 && count == 3);
  MPI_Recv(values, 3, MPI_INT, MPI_PROC_NULL, 7, MPI_COMM_WORLD, &status);
  CHECK(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
  CHECK(class_of(MPI_Recv(values, 1, MPI_INT, 0, -2, MPI_COMM_WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_TAG);

  const MPI_Count huge = ((MPI_Count)5 << 32) + 3;
  MPI_Count elements = 0;
  MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
  MPI_Fint again[sizeof status / sizeof(MPI_Fint)];
  MPI_Status modern;
  MPI_Status_set_cancelled(&status, 1);
  MPI_Status_set_elements_x(&status, MPI_BYTE, huge);
  FIND(status_f2f08, MPI_Status_f2f08, int, const MPI_Fint*, void*);
  FIND(status_f082f, MPI_Status_f082f, int, const void*, MPI_Fint*);
  FIND(status_c2f08, MPI_Status_c2f08, int, const MPI_Status*, void*);
  FIND(status_f082c, MPI_Status_f082c, int, const void*, MPI_Status*);
  MPI_Status_c2f(&status, fortran);
  status_f2f08(fortran, &modern);
  memset(&status, 0, sizeof status);
  status_f082c(&modern, &status);
  memset(&modern, 0, sizeof modern);
  status_c2f08(&status, &modern);
  status_f082f(&modern, again);
  memset(&status, 0, sizeof status);
  MPI_Status_f2c(again, &status);
  MPI_Get_elements_x(&status, MPI_BYTE, &elements);
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(elements == huge && cancelled && status.MPI_SOURCE == MPI_PROC_NULL);
}

#define ROUND_TRIP(Kind, Type, handle)              \
  do {                                              \
    FIND(c2f, MPI_##Kind##_c2f, MPI_Fint, Type);    \
    FIND(f2c, MPI_##Kind##_f2c, Type, MPI_Fint);    \
    CHECK(f2c(c2f(handle)) == (handle));            \
    CHECK(c2f(handle) == MPI_##Kind##_c2f(handle)); \
  } while (0)

// Debian's Open MPI does not declare these. Only 8 bytes are sent, so the receive's buffer need not be as large
// as it says.
static void partitioned_counts(void) {
  FIND(psend_init, MPI_Psend_init, int, void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
       MPI_Request*);
  FIND(precv_init, MPI_Precv_init, int, void*, int, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Info,
       MPI_Request*);
  FIND(pready, MPI_Pready, int, int, MPI_Request);
  const MPI_Count high_half = (MPI_Count)1 << 32;
  char sent[8] = "1234567";
  char received[8] = "";
  MPI_Request requests[2];
  CHECK(class_of(psend_init(sent, 1, 8 - high_half, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests)) ==
        MPI_ERR_COUNT);
  psend_init(sent, 1, 8, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
  precv_init(received, 1, high_half + 4, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
  MPI_Startall(2, requests);
  pready(0, requests[0]);
  for (int side = 0; side < 2; ++side) {
    CHECK(MPI_Wait(&requests[side], MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MPI_Request_free(&requests[side]);
  }
  CHECK(strcmp(received, sent) == 0);
}

static void handles(void) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  ROUND_TRIP(Comm, MPI_Comm, copy);
  ROUND_TRIP(Comm, MPI_Comm, MPI_COMM_SELF);
  ROUND_TRIP(Errhandler, MPI_Errhandler, MPI_ERRORS_RETURN);
  ROUND_TRIP(File, MPI_File, MPI_FILE_NULL);
  ROUND_TRIP(Group, MPI_Group, MPI_GROUP_EMPTY);
  ROUND_TRIP(Info, MPI_Info, MPI_INFO_ENV);
  ROUND_TRIP(Message, MPI_Message, MPI_MESSAGE_NO_PROC);
  ROUND_TRIP(Op, MPI_Op, MPI_MAXLOC);
  ROUND_TRIP(Request, MPI_Request, MPI_REQUEST_NULL);
  ROUND_TRIP(Type, MPI_Datatype, MPI_DOUBLE_INT);
  ROUND_TRIP(Win, MPI_Win, MPI_WIN_NULL);

  int size = 0;
  MPI_Comm stale = copy;
  MPI_Comm_free(&copy);
  CHECK(copy == MPI_COMM_NULL && class_of(MPI_Comm_size(stale, &size)) == MPI_ERR_COMM);
  // No invalid handle may be dereferenced, or be taken for the standard ABI's MPI_INT, which is 521.
  const intptr_t garbage[] = {0, -1, 521, 2 * 521 + 1, (int)0xc0000209, 0x12345678, (intptr_t)MPI_COMM_WORLD};
  for (size_t i = 0; i < sizeof garbage / sizeof *garbage; ++i) {
    CHECK(class_of(MPI_Type_size((MPI_Datatype)garbage[i], &size)) == MPI_ERR_TYPE);
  }
}

static void error_codes(void) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  const int code = MPI_Send(NULL, 0, MPI_INT, 9, 0, MPI_COMM_WORLD);
  MPI_Error_string(code, text, &length);
  CHECK(class_of(code) == MPI_ERR_RANK && code <= MPI_ERR_LASTCODE && strstr(text, "MPI_Send: dest is 9"));
#ifdef OPEN_MPI
  CHECK(code == MPI_ERR_RANK);
#endif

  int added_class = 0;
  int added_code = 0;
  int found = 0;
  int* last = NULL;
  MPI_Add_error_class(&added_class);
  MPI_Add_error_code(added_class, &added_code);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, (void*)&last, &found);
  CHECK(added_class > MPI_ERR_LASTCODE && class_of(added_code) == added_class && found && *last == added_class);
}

static void constants_in_contents(void) {
  // 19 is the standard ABI's MPI_DISTRIBUTE_DFLT_DARG.
  const int sizes[] = {100, 4};
  const int distributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK};
  const int arguments[] = {19, MPI_DISTRIBUTE_DFLT_DARG};
  const int grid[] = {2, 1};
  MPI_Datatype type;
  MPI_Datatype old;
  int size = 0;
  int integers[12];
  MPI_Type_create_darray(2, 0, 2, sizes, distributions, arguments, grid, MPI_ORDER_FORTRAN, MPI_CHAR, &type);
  MPI_Type_size(type, &size);
  MPI_Type_get_contents(type, 12, 0, 1, integers, NULL, &old);
  CHECK(size == 3 * 19 * 4 && old == MPI_CHAR && integers[11] == MPI_ORDER_FORTRAN);
  CHECK(memcmp(&integers[5], distributions, sizeof distributions) == 0);
  CHECK(memcmp(&integers[7], arguments, sizeof arguments) == 0);
  MPI_Type_free(&type);
}

static void attributes(void) {
  int keyvals[2];
  int found = 0;
  void* value = NULL;
  MPI_Comm copy;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyvals[0], NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyvals[1], NULL);
  for (int i = 0; i < 2; ++i) MPI_Comm_set_attr(MPI_COMM_WORLD, keyvals[i], &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  for (int i = 0; i < 2; ++i) {
    MPI_Comm_get_attr(copy, keyvals[i], (void*)&value, &found);
    CHECK(found == (i == 0) && value == &rank);
  }
  MPI_Comm_free(&copy);

  MPI_Comm_copy_attr_function* const duplicate = MPI_COMM_DUP_FN;
  CHECK(duplicate(MPI_COMM_WORLD, keyvals[0], NULL, keyvals, (void*)&value, &found) == MPI_SUCCESS);
  CHECK(found && value == keyvals);
}

/// As PETSc does it: a rank detaches its memory without waiting for the other's access.
static void early_detach(void) {
  int cells[2] = {0, 0};
  const int value = 5;
  MPI_Aint own = (MPI_Aint)cells;
  MPI_Aint other = 0;
  MPI_Win window;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  for (int i = 0; i < 2; ++i) {
    MPI_Win_attach(window, &cells[i], sizeof(int));
    MPI_Win_detach(window, &cells[i]);
  }
  MPI_Sendrecv(&own, 1, MPI_AINT, 1 - rank, 0, &other, 1, MPI_AINT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 2; ++i) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
    MPI_Put(&value, 1, MPI_INT, 1 - rank, other + i * (MPI_Aint)sizeof(int), 1, MPI_INT, window);
    CHECK(class_of(MPI_Win_unlock(1 - rank, window)) == (i == 1 ? MPI_SUCCESS : MPI_ERR_RMA_RANGE));
  }
  MPI_Win_free(&window);
  CHECK(cells[0] == 0 && cells[1] == value);
}

static void tool_values(void) {
  int provided = -1;
  int verbosity = -1;
  int binding = -1;
  int variable_class = -1;
  int index = -1;
  char name[100];
  int length = sizeof name;
  MPI_Datatype type;
  MPI_T_pvar_session session;
  CHECK(MPI_T_pvar_get_num(&index) == MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_SERIALIZED, &provided);
  MPI_T_pvar_get_info(0, name, &length, &verbosity, &variable_class, &type, NULL, NULL, NULL, &binding, NULL, NULL,
                      NULL);
  CHECK(provided == MPI_THREAD_SERIALIZED || provided == MPI_THREAD_MULTIPLE);
  CHECK(verbosity == MPI_T_VERBOSITY_TUNER_BASIC &&
        (binding == MPI_T_BIND_MPI_COMM || binding == MPI_T_BIND_NO_OBJECT));
  CHECK(MPI_Type_size(type, &length) == MPI_SUCCESS);
  CHECK(MPI_T_pvar_get_index(name, variable_class, &index) == MPI_SUCCESS && index == 0);
  MPI_T_pvar_session_create(&session);
  CHECK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES) == MPI_SUCCESS);
  MPI_T_pvar_session_free(&session);
  CHECK(session == MPI_T_PVAR_SESSION_NULL);
  MPI_T_finalize();
}

/// Debian's headers lack most of these datatypes' names, so this gives their values in Fortran.
static void short_floats(void) {
  const struct {
    MPI_Fint handle;
    int count;
    uint16_t term;  // This is 1.5, and the sum is 3.
    uint16_t sum;
  } types[] = {
#ifdef OPEN_MPI
      {74, 2, 0x3e00, 0x4200},
      {75, 1, 0x3e00, 0x4200},
      {76, 1, 0x3e00, 0x4200},
#else
      {0x4c000246, 2, 0x3e00, 0x4200},
      {0x4c00024c, 2, 0x3fc0, 0x4040},
#endif
  };
  for (size_t i = 0; i < sizeof types / sizeof *types; ++i) {
    uint16_t numbers[2] = {types[i].term, types[i].term};
    MPI_Allreduce(MPI_IN_PLACE, numbers, types[i].count, MPI_Type_f2c(types[i].handle), MPI_SUM, MPI_COMM_WORLD);
    CHECK(numbers[0] == types[i].sum && numbers[1] == types[i].sum);
  }
}

static void extensions(void) {
  FIND(query_cuda_support, MPIX_Query_cuda_support, int, void);
  FIND(abi_get_version, MPI_Abi_get_version, int, int*, int*);
  int version[2];
  abi_get_version(&version[0], &version[1]);
  CHECK(version[0] == -1);
  const int has_driver = dlopen("libcuda.so.1", RTLD_LAZY) != NULL;
  CHECK(query_cuda_support() == has_driver);
#ifdef OPEN_MPI
  FIND(query_rocm_support, MPIX_Query_rocm_support, int, void);
  CHECK(query_rocm_support() == 0);
#else
  FIND(query_hip_support, MPIX_Query_hip_support, int, void);
  FIND(query_ze_support, MPIX_Query_ze_support, int, void);
  FIND(isend_enqueue, MPIX_Isend_enqueue, int, void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
  FIND(irecv_enqueue, MPIX_Irecv_enqueue, int, void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
  FIND(waitall_enqueue, MPIX_Waitall_enqueue, int, int, MPI_Request*, MPI_Status*);
  MPI_Request request;
  int supported = -1;
  CHECK(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported) == MPI_SUCCESS && supported == has_driver);
  CHECK(query_hip_support() == 0 && query_ze_support() == 0);
  CHECK(class_of(isend_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request)) == MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK(class_of(irecv_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request)) == MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK(class_of(waitall_enqueue(1, &request, MPI_STATUSES_IGNORE)) == MPI_ERR_UNSUPPORTED_OPERATION);
#endif
}

static void fault_tolerance(void) {
#ifdef OPEN_MPI
  enum { revoked = 77, key = 12 };
  int* tolerant = NULL;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, (void*)&tolerant, &found);
  CHECK(found && *tolerant == 0);
#else
  enum { revoked = 103 };
#endif
  FIND(comm_revoke, MPIX_Comm_revoke, int, MPI_Comm);
  FIND(comm_agree, MPIX_Comm_agree, int, MPI_Comm, int*);
  FIND(comm_ishrink, MPIX_Comm_ishrink, int, MPI_Comm, MPI_Comm*, MPI_Request*);
  MPI_Comm comm;
  MPI_Comm survivors;
  MPI_Request request;
  char text[MPI_MAX_ERROR_STRING];
  int number = rank == 0 ? 3 : 6;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (rank == 0) comm_revoke(comm);
  CHECK(MPI_Barrier(comm) == revoked && class_of(revoked) == revoked && class_of(revoked - 2) == revoked - 2);
  CHECK(comm_agree(comm, &number) == MPI_SUCCESS && number == 2);
  MPI_Error_string(revoked, text, &number);
  CHECK(strstr(text, "MPIX_ERR_REVOKED, most recently in MPI_Barrier: ") == text);
  comm_ishrink(comm, &survivors, &request);
  CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && MPI_Barrier(survivors) == MPI_SUCCESS);
  MPI_Comm_free(&survivors);
  MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int number = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &number);
  CHECK(number == MPI_THREAD_FUNNELED);
  MPI_Get_library_version(version, &number);
  CHECK(strncmp(version, "Starling", 8) == 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);

  ranks_tags_and_statuses();
  partitioned_counts();
  handles();
  error_codes();
  constants_in_contents();
  attributes();
  early_detach();
  tool_values();
  short_floats();
  extensions();
  fault_tolerance();
  return MPI_Finalize();
}

// The standard ABI, with the common blocks of Starling's own mpif.h and modules.
#include "bindings/fortran/own_procedures.hpp"

namespace starling::fortran {

struct Numbers {
  MPI_Status status_ignore, statuses_ignore;
  Integer bottom, in_place, automatic_buffer, unweighted, weights_empty, error_codes_ignore;
};

struct Letters {
  char no_arguments, no_argument_lists;
};

// The names have no underscore in them, so no compiler adds two.
SHARED_STORAGE Numbers numbers_underscore __asm__("mpinumbers_");
SHARED_STORAGE Numbers numbers_lower __asm__("mpinumbers");
SHARED_STORAGE Numbers numbers_upper __asm__("MPINUMBERS");
SHARED_STORAGE Letters letters_underscore __asm__("mpiletters_");
SHARED_STORAGE Letters letters_lower __asm__("mpiletters");
SHARED_STORAGE Letters letters_upper __asm__("MPILETTERS");

namespace {

template <typename Member>
constexpr Sentinel in_each(Member Numbers::* member) {
  return {{&(numbers_underscore.*member), &(numbers_lower.*member), &(numbers_upper.*member)}};
}

constexpr Sentinel in_each(char Letters::* member) {
  return {{&(letters_underscore.*member), &(letters_lower.*member), &(letters_upper.*member)}};
}

}  // namespace

constinit const Sentinels sentinels{
    .bottom = in_each(&Numbers::bottom),
    .in_place = in_each(&Numbers::in_place),
    .automatic_buffer = in_each(&Numbers::automatic_buffer),
    .status_ignore = in_each(&Numbers::status_ignore),
    .statuses_ignore = in_each(&Numbers::statuses_ignore),
    .error_codes_ignore = in_each(&Numbers::error_codes_ignore),
    .unweighted = in_each(&Numbers::unweighted),
    .weights_empty = in_each(&Numbers::weights_empty),
    .no_arguments = in_each(&Letters::no_arguments),
    .no_argument_lists = in_each(&Letters::no_argument_lists),
};

const int keyval_offset = 0;

}  // namespace starling::fortran

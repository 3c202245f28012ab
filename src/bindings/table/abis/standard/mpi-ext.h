/* Starling's extensions to MPI, for programs that look for them where Open MPI has them.
 *
 * mpi.h declares the extensions themselves, because many programs include this file only if their MPI is Open MPI.
 */
#ifndef STARLING_MPI_EXT_H
#define STARLING_MPI_EXT_H

#include "mpi.h"

/* Each of these says that an extension's names are declared. Only its query says whether it works on this machine. */
#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_CUDA 1
#define OMPI_HAVE_MPI_EXT_ROCM 1
#define OMPI_HAVE_MPI_EXT_SHORTFLOAT 1

#endif

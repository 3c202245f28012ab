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
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ISHRINK 1

/* The names that fault tolerance has in the MPI Forum's drafts. mpi.h has those of the error classes. */
#define MPI_FT MPIX_FT
#define MPI_Comm_revoke MPIX_Comm_revoke
#define MPI_Comm_is_revoked MPIX_Comm_is_revoked
#define MPI_Comm_get_failed MPIX_Comm_get_failed
#define MPI_Comm_ack_failed MPIX_Comm_ack_failed
#define MPI_Comm_agree MPIX_Comm_agree
#define MPI_Comm_iagree MPIX_Comm_iagree
#define MPI_Comm_shrink MPIX_Comm_shrink
#define MPI_Comm_ishrink MPIX_Comm_ishrink

#endif

"""mpi4py with CuPy's arrays and PyTorch's tensors, on a real GPU. Run it under mpiexec, with two ranks or more."""

import os
import tempfile
import unittest

from mpi4py import MPI  # This initialises MPI before anything has loaded the driver.

os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"  # Tensors then come from the virtual-memory calls.

import cupy
import numpy
import torch

WORLD = MPI.COMM_WORLD
RANK, SIZE = WORLD.rank, WORLD.size
LEFT, RIGHT = (RANK - 1) % SIZE, (RANK + 1) % SIZE
LENGTHS = (1, 1000, 100_003, 3_000_000)


def values(rank, length, dtype="f8"):
    return numpy.random.default_rng([rank, length]).uniform(-1, 1, length).astype(dtype)


def on_gpu(array):
    """MPI knows no streams, so the program waits for its own work."""
    result = cupy.asarray(array)
    cupy.cuda.get_current_stream().synchronize()
    return result


def assert_same(actual, expected):
    numpy.testing.assert_array_equal(cupy.asnumpy(actual), expected)


class DeviceMemory(unittest.TestCase):
    def allocator(self):
        return cupy.get_default_memory_pool().malloc

    def setUp(self):
        self.enterContext(cupy.cuda.using_allocator(self.allocator()))

    def test_a_ring_of_messages(self):
        for length in LENGTHS:
            received = on_gpu(numpy.zeros(length))
            WORLD.Sendrecv(on_gpu(values(RANK, length)), RIGHT, recvbuf=received, source=LEFT)
            assert_same(received, values(LEFT, length))

    def test_a_face_of_an_array(self):
        shape = (40, 50, 60)
        face = MPI.DOUBLE.Create_subarray(shape, (38, 48, 2), (1, 1, 3)).Commit()
        received = on_gpu(numpy.zeros(shape))
        WORLD.Sendrecv([on_gpu(values(RANK, received.size)), 1, face], RIGHT, recvbuf=[received, 1, face], source=LEFT)
        face.Free()
        expected = numpy.zeros(shape)
        expected[1:39, 1:49, 3:5] = values(LEFT, received.size).reshape(shape)[1:39, 1:49, 3:5]
        assert_same(received, expected)

    def test_sums_have_the_bits_of_the_hosts(self):
        for dtype in ("f2", "f4", "f8", "c16"):
            for length in LENGTHS:
                mine = values(RANK, length, dtype)
                expected, total = numpy.empty_like(mine), on_gpu(mine)
                datatype = MPI.Datatype.fromcode(mine.dtype.char)
                if datatype == MPI.DATATYPE_NULL:
                    self.assertEqual(dtype, "f2")  # The MPI that mpi4py was built with had no name for it.
                    continue
                WORLD.Allreduce(mine, expected)
                WORLD.Allreduce(MPI.IN_PLACE, total)
                assert_same(total, expected)

    def test_alltoall(self):
        for length in LENGTHS[:3]:
            received = on_gpu(numpy.zeros(SIZE * length))
            WORLD.Alltoall(on_gpu(values(RANK, SIZE * length)), received)
            blocks = [values(rank, SIZE * length).reshape(SIZE, length)[RANK] for rank in range(SIZE)]
            assert_same(received, numpy.concatenate(blocks))

    def test_a_window(self):
        length = LENGTHS[2]
        memory, operand = on_gpu(values(RANK, length)), on_gpu(values(RANK + SIZE, length))
        window = MPI.Win.Create(memory, memory.itemsize, comm=WORLD)
        window.Fence()
        window.Accumulate(operand, RIGHT)
        window.Fence()
        window.Free()
        assert_same(memory, values(RANK, length) + values(LEFT + SIZE, length))

    def test_a_file(self):
        length = LENGTHS[2]
        with tempfile.TemporaryDirectory() as folder:
            file = MPI.File.Open(WORLD, WORLD.bcast(f"{folder}/data"), MPI.MODE_CREATE | MPI.MODE_RDWR)
            file.Write_at_all(8 * length * RANK, on_gpu(values(RANK, length)))
            file.Sync()
            WORLD.Barrier()
            file.Sync()
            read = on_gpu(numpy.zeros(length))
            file.Read_at(8 * length * LEFT, read)
            file.Close()
        assert_same(read, values(LEFT, length))


class ManagedMemory(DeviceMemory):
    def allocator(self):
        return cupy.cuda.malloc_managed


class PoolMemory(DeviceMemory):
    def allocator(self):
        return cupy.cuda.malloc_async


class PyTorch(unittest.TestCase):
    def test_a_tensor_of_several_allocations(self):
        length = 20_000_000
        tensor = torch.arange(length, dtype=torch.int32, device="cuda") + RANK
        torch.cuda.synchronize()
        WORLD.Sendrecv_replace(tensor, RIGHT, source=LEFT)
        WORLD.Allreduce(MPI.IN_PLACE, tensor)
        expected = torch.arange(length, dtype=torch.int32) * SIZE + SIZE * (SIZE - 1) // 2
        self.assertTrue(torch.equal(tensor.cpu(), expected))


class Support(unittest.TestCase):
    def test_this_is_starling_and_it_has_found_the_driver(self):
        on_gpu(numpy.zeros(1))
        self.assertIn("Starling", MPI.Get_library_version())
        self.assertIn("cuda", WORLD.Get_info()["mpi_memory_alloc_kinds"].split(","))


if __name__ == "__main__":
    unittest.main()

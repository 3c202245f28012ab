// What device_test.F90 needs of the driver.
#include "cuda_driver.hpp"

extern "C" {

void* device_allocate(std::size_t size) {
  cuda_driver::DevicePointer address = 0;
  cuda_driver::driver().use_gpu(0);
  cuda_driver::driver().mem_alloc(&address, size);
  return reinterpret_cast<void*>(address);
}

void device_copy(void* to, const void* from, std::size_t size) {
  cuda_driver::driver().copy_and_wait(cuda_driver::address_of(to), cuda_driver::address_of(from), size);
}
}

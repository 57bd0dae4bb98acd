// Starts HIP, does one program's work and waits for it. The status is 0 if every call succeeded.
#include "probe.h"

int hipGetDeviceCount(int *count);
int hipMalloc(void **memory, size_t size);
int hipDeviceSynchronize(void);

int main(void) {
    int devices;
    void *memory;
    MUST(hipGetDeviceCount(&devices));
    MUST(hipMalloc(&memory, 16 << 20));
    work(memory);
    MUST(hipDeviceSynchronize());
    // The pretend GPU reads its queues for ever, so the runtime must not get to free them.
    _exit(0);
}

// Brings no code for the GPU. HIP fills the memory with a kernel of its own.
#include "probe.h"

int hipMemset(void *memory, int value, size_t size);

void work(char *memory) { MUST(hipMemset(memory, 1, 1 << 20)); }

// What the programs share. They declare ROCm's functions themselves, so that they build without its headers.
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

// Every library of ROCm returns 0 for success.
#define MUST(call) must(#call, call)

static inline void must(const char *call, int status) {
    if (status == 0) return;
    fprintf(stderr, "%s returned %d\n", call, status);
    _exit(1);
}

// Each program defines this. It gets 16 MiB of the GPU's memory.
void work(char *memory);

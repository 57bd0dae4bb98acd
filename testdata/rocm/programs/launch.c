// Launches the kernel of each of the program's BUNDLES, of which there are at most three.
#include "probe.h"

int launch_0(char *memory), launch_1(char *memory), launch_2(char *memory);

void work(char *memory) {
    MUST(launch_0(memory));
#if BUNDLES > 1
    MUST(launch_1(memory));
#endif
#if BUNDLES > 2
    MUST(launch_2(memory));
#endif
}
